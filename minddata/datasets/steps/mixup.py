"""The step that blends two annotated rows, and keeps the objects of both."""

from typing import Any

import numpy as np

from minddata.core.random import RandomStream
from minddata.core.tensor import mark, spec_of
from minddata.datasets.iteration.node import Node
from minddata.datasets.roles import FOR_EACH_OBJECT
from minddata.datasets.steps.mixing import WithOnePartner
from minddata.engine.run.rows import Row
from minddata.transforms.values.rounding import rounded_to

SPREAD = 0.062
"""The standard deviation of Beta(32, 32), from which YOLO's recipes draw the row's share. It is close to a normal."""


class Mixup(WithOnePartner):
    name = "mixup"

    def __init__(self, node: Node, prob: float) -> None:
        roles = node.moving_roles()
        if masks := [name for name, role in roles.items() if role == "mask"]:
            raise ValueError(
                f'mixup: a blended pixel has two labels, but "{masks[0]}" holds one. Leave it out with project'
            )
        if not set(roles.values()) & set(FOR_EACH_OBJECT):
            raise ValueError(
                "mixup is for rows with boxes, keypoints or instances: name those with with_roles. For class labels, "
                "map MixUpBatch after batch"
            )
        super().__init__(node, prob)

    def _mixed(self, row: Row, partner: Row, rng: RandomStream) -> Row:
        share, values = min(max(rng.normal(0.5, SPREAD), 0), 1), list(row.values)
        columns: Any = zip(self._roles, row.values, partner.values, strict=True)
        for column, (role, own, other) in enumerate(columns):
            if role == "image":
                spec = self._common_spec(role, [own, other], spec_of(own).size, row)
                exact = np.result_type(own.dtype, np.float32)
                blend = np.multiply(own, share, dtype=exact) + np.multiply(other, 1 - share, dtype=exact)
                values[column] = mark(rounded_to(own.dtype, blend), spec)
            elif role:
                values[column] = self._all_objects(role, [own, other], row)
        return Row(tuple(values), row.origin)
