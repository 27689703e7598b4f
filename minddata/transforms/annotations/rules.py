"""The role of each input of a `Together`, and what shape and dtype each role takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from minddata.core.spec import UNKNOWN, TensorSpec, is_encoded
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.objects import check_can_mirror, may_be_flat
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.fill import stored_value

Role = Literal["image", "mask", "boxes", "labels", "keypoints", "instances", "corners", "target"]


@dataclass(frozen=True)
class AnnotationRules:
    """A `Together`'s arguments other than its ops, with the defaults filled in."""

    roles: tuple[Role, ...]
    box_format: BoxFormat
    mask_fill: float
    min_visibility: float
    min_size: float
    flip_pairs: Sequence[Sequence[int]] | None
    frame_once: bool
    may_flip: bool
    """Whether any of the ops can flip the image.

    Keypoints without `flip_pairs` are then refused for every row, flipped or not. Otherwise, skipping bad samples would
    silently drop just the flipped rows.
    """

    def with_roles(self, inputs: Sequence[TensorSpec]) -> list[tuple[Role, TensorSpec]]:
        if len(inputs) != len(self.roles):
            raise ValueError(f"roles names {len(self.roles)} inputs, but there are {len(inputs)}")
        for role, x in zip(self.roles, inputs, strict=True):
            if role in ("image", "mask", "target") and len(x.shape or ()) > 3:
                raise ValueError(f"the {role} has the shape {x.shape} of a batch. Map this op before batch")
        return list(zip(self.roles, inputs, strict=True))

    def result_spec(self, role: Role, x: TensorSpec, size: tuple[int | None, int | None]) -> TensorSpec:
        """What becomes of an input other than an image, when the image ends at `size`."""
        if x.dtype is None or x.shape is None:
            return x.with_size(*size) if role == "mask" and len(x.shape or ()) > 1 else UNKNOWN
        if role == "mask":
            mask = Decode(mode="index").output_spec(x) if is_encoded(x) else x
            stored_value(self.mask_fill, mask)
            return mask.with_size(*size)
        shape = x.shape
        if role == "instances":
            if len(shape) != 3 and shape != (0,):
                way_out = '. Ask for instances="map" in the last step that moves them' * (len(shape) == 2)
                raise ValueError(f"instances must be (n, height, width), but are {x}{way_out}")
            return TensorSpec(x.dtype, (None if "boxes" in self.roles else shape[0], *size), name=x.name)
        precise = np.float64 if x.dtype == np.float64 else np.float32
        if role == "corners":
            if (shape[1:] not in ((4, 2), (None, None)) and shape != (0,)) or x.dtype.kind not in "iuf":
                raise ValueError(f"corners must be (n, 4, 2) numbers, but are {x}")
            return TensorSpec(precise, (None if "boxes" in self.roles else shape[0], 4, 2), name=x.name)
        if role == "labels":
            if not shape:
                raise ValueError(f"labels need a row for each box, but are {x}")
            return replace(x, shape=(None, *shape[1:]))
        least, ranks = (4, (2,)) if role == "boxes" else (2, (2, 3))
        shape = (0, least) if shape == (0,) else shape  # An empty list arrives with the shape (0,).
        if len(shape) not in ranks or (shape[-1] is not None and shape[-1] < least) or x.dtype.kind not in "iuf":
            raise ValueError(f"{role} must be numbers in rows of {least} or more, but are {x}")
        if role == "keypoints" and self.may_flip and len(shape) == 3:
            check_can_mirror(shape[1] or 0, self.flip_pairs)
        rank = 3 if role == "keypoints" and may_be_flat(shape) else len(shape)
        shape = (None, *shape[1:]) if self.is_per_box(role, rank) else shape
        return TensorSpec(precise, shape, name=x.name)

    def is_per_box(self, role: Role, rank: int) -> bool:
        """Whether an input of this role and rank has a row for each box, which is dropped with its box."""
        if role in ("keypoints", "instances", "corners"):
            return rank == 3 and "boxes" in self.roles
        return role in ("boxes", "labels")
