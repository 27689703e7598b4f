"""The step that pastes another row's objects onto a row, as in Simple Copy-Paste (Ghiasi and others, 2021)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.tensor import mark
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.steps.mixing import PICTURES, WithOnePartner, channels_last
from minddata.engine.run.rows import Row
from minddata.transforms.annotations.boxes import fitted, from_corners, to_corners
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.objects import unflattened

SEEN, HIDDEN = 2, 1
"""COCO's visibility flags for a keypoint that is labelled."""


class CopyPaste(WithOnePartner):
    """Pasted objects keep their places, and come after the row's own."""

    name = "copy_paste"

    def __init__(self, node: Node, prob: float) -> None:
        roles = node.column_roles()
        if list(roles.values()).count("instances") != 1:
            raise ValueError(
                'copy_paste needs one column of instances to cut objects out by. Give YoloDataset task="segment" or '
                'CocoDataset task="Instances", or name the column with with_roles'
            )
        super().__init__(node, prob)
        self._instances = self._roles.index("instances")

    def _mixed(self, row: Row, partner: Row, rng: RandomStream) -> Row:
        objects = self._objects_of(partner)
        if not (chosen := self._chosen(objects, partner, rng)):
            return row
        stencil = objects[chosen].map() > 0
        values, others = self._behind(row, stencil), partner.values
        columns: Any = zip(self._roles, values, others, strict=True)
        for column, (role, own, other) in enumerate(columns):
            if role in PICTURES:
                spec = self._common_spec(role, [own, other], objects.size, row)
                values[column] = picture = mark(np.array(own), spec)
                channels_last(picture)[stencil] = channels_last(other)[stencil]
            elif role:
                values[column] = self._all_objects(role, [own, other[chosen]], row)
        return Row(tuple(values), row.origin)

    def _objects_of(self, row: Row) -> Instances:
        values: Sequence[Any] = row.values
        objects = Instances.of(values[self._instances])
        for name, role, value in zip(self.columns, self._roles, values, strict=True):
            if role and role not in PICTURES and len(value) != len(objects):
                cause = f'there are {len(objects)} instances, but {len(value)} rows of "{name}"'
                raise DataError(cause, op=self.name, file=row.origin)
        return objects

    def _chosen(self, objects: Instances, partner: Row, rng: RandomStream) -> list[int]:
        """A random choice of one or more of the objects that have pixels. Crowd regions are never chosen."""
        is_usable = objects.areas() > 0
        if "iscrowd" in self.columns and self._roles[column := self.columns.index("iscrowd")]:
            is_usable &= np.ravel(partner.values[column]) == 0  # type: ignore[arg-type]
        usable = rng.shuffled(np.flatnonzero(is_usable).tolist())
        return sorted(usable[: 1 + rng.integer(len(usable))])

    def _behind(self, row: Row, stencil: Array) -> list[Any]:
        """The row's values once the stencil covers its objects. An object with too little left visible is dropped."""
        before, values = self._objects_of(row), list[Any](row.values)
        after = before.behind(stencil)
        whole, left = before.areas(), after.areas()
        is_cut = left < whole
        is_kept = ~is_cut | ((left > 0) & (left >= self._min_visibility * whole))
        for column, (role, value) in enumerate(zip(self._roles, values, strict=True)):
            if role == "instances":
                value = after if isinstance(value, Instances) else value * ~stencil
            elif role == "boxes":
                value, box_format = np.array(value), self._op.box_format or "xyxy"
                corners = fitted(to_corners(value[is_cut], box_format, after.size), after.frames()[is_cut])
                value[is_cut, :4] = from_corners(corners, box_format, after.size)
            elif role == "keypoints":
                _hide(unflattened(value := np.array(value)), stencil)
            if role and role not in PICTURES:
                values[column] = value[is_kept]
        return values


def _hide(points: Array, stencil: Array) -> None:
    if points.shape[-1] > 2:
        places = np.nan_to_num(points)
        x, y = (places[..., axis].clip(0, side - 1).astype(int) for axis, side in enumerate(stencil.shape[::-1]))
        points[stencil[y, x] & (points[..., 2] == SEEN), 2] = HIDDEN
