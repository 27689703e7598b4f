"""Masks, boxes and keypoints that follow their image."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal, get_args

import numpy as np

from minddata.core.arguments import one_of, optional, sequence
from minddata.core.composite import Composite, Ops, infer_all
from minddata.core.errors import DataError, as_data_error
from minddata.core.ops import Sample, range_after
from minddata.core.random import RandomStream
from minddata.core.spec import UNKNOWN, Shape, TensorSpec
from minddata.core.tensor import mark, spec_of, without_pil_mark
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.core.value_range import ValueRange
from minddata.transforms.annotations.boxes import BoxFormat, from_corners, move_boxes, move_points, to_corners
from minddata.transforms.control.outcomes import Nesting
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.fill import stored_value

Role = Literal["image", "mask", "boxes", "labels", "keypoints"]

COCO_VISIBILITIES = (-1, 0, 1, 2)
"""-1 is what `CocoDataset` pads with."""


class Together(Nesting):
    """Run `transforms` on an image, and move its masks, boxes and keypoints with it. `roles` names each input.

    Boxes are clipped, and dropped with their labels when nothing is left. `box_format` says how they are written.
    Masks take the nearest pixel, and `mask_fill` where the image is filled. Colour ops touch only the image.

    >>> from minddata.transforms import Crop
    >>> op = Together([Crop((0, 2), (2, 2))], ["image", "boxes", "labels"], box_format="xyxy")
    >>> image, boxes, labels = op(np.zeros((2, 4)), [[0, 0, 1, 1], [1, 0, 3, 2]], ["cat", "dog"])
    >>> boxes.tolist(), labels.tolist()
    ([[0.0, 0.0, 1.0, 2.0]], ['dog'])
    """

    transforms: Ops
    roles: Annotated[Sequence[Role], sequence(one_of(get_args(Role)))]
    _: KW_ONLY
    box_format: Annotated[BoxFormat | None, optional(one_of(get_args(BoxFormat)))] = None
    mask_fill: int = 0

    def _check(self) -> None:
        if "image" not in self.roles:
            raise ValueError('one of the roles must be "image"')
        if self.roles.count("boxes") > 1:
            raise ValueError('only one of the roles may be "boxes"')
        if "labels" in self.roles and "boxes" not in self.roles:
            raise ValueError('"labels" has a row for each box, but there are no "boxes". Leave that column out')
        if "boxes" in self.roles and not self.box_format:
            raise ValueError(f"say how the boxes are written: box_format is one of {', '.join(get_args(BoxFormat))}")
        for op in self.transforms:
            for part in op._walk():
                if not isinstance(part, Composite):
                    _check_declared(part)

    def one_to_one(self) -> bool:
        return len(self.roles) == 1

    def _infer(self, specs: Specs) -> Specs:
        columns = self._named(specs)
        images = {
            index: (infer_all(self.transforms, (x,)) or (UNKNOWN,))[0]
            for index, (role, x) in enumerate(columns)
            if role == "image"
        }
        first = images[min(images)]
        size = (first.height, first.width) if first.shape else (None, None)
        return tuple(images.get(index) or self._spec(role, x, size) for index, (role, x) in enumerate(columns))

    def _range_after(self, given: ValueRange | None, warns: bool) -> ValueRange | None:
        return range_after(self.transforms, given, warns=warns) if self.roles[0] == "image" else None

    def _named(self, inputs: Sequence[Any]) -> list[tuple[Role, Any]]:
        if len(inputs) != len(self.roles):
            raise ValueError(f"roles names {len(self.roles)} inputs, but there are {len(inputs)}")
        for role, x in zip(self.roles, inputs, strict=True):
            if role in ("image", "mask") and len(x.shape or ()) > 3:
                raise ValueError(f"the {role} has the shape {x.shape} of a batch. Map this op before batch")
        return list(zip(self.roles, inputs, strict=True))

    def _spec(self, role: Role, x: TensorSpec, size: tuple[int | None, int | None]) -> TensorSpec:
        """What becomes of an input other than an image, when the image ends at `size`."""
        if x.dtype is None or x.shape is None:
            return UNKNOWN
        if role == "mask":
            mask = Decode(mode="index").output_spec(x) if len(x.shape) == 1 else x
            stored_value(self.mask_fill, mask)
            return mask.with_size(*size)
        shape = x.shape
        if role == "labels":
            if not shape:
                raise ValueError(f"labels need a row for each box, but are {x}")
            return replace(x, shape=(None, *shape[1:]))
        least, ranks = (4, (2,)) if role == "boxes" else (2, (2, 3))
        shape = (0, least) if shape == (0,) else shape  # What an empty list comes to.
        if len(shape) not in ranks or (shape[-1] is not None and shape[-1] < least) or x.dtype.kind not in "iuf":
            raise ValueError(f"{role} must be numbers in rows of {least} or more, but are {x}")
        rank = 3 if role == "keypoints" and _may_be_flat(shape) else len(shape)
        shape = (None, *shape[1:]) if self._per_box(role, rank) else shape
        return TensorSpec(np.float64 if x.dtype == np.float64 else np.float32, shape, name=x.name)

    def _per_box(self, role: Role, rank: int) -> bool:
        return role in ("boxes", "labels") or (role == "keypoints" and rank == 3 and "boxes" in self.roles)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        try:
            sample = _Annotated(self, values)
            sample.run(self.transforms, rng)
            return sample.finished()
        except DataError:
            raise
        except Exception as error:
            raise as_data_error(error, type(self).__name__) from error


class _Annotated(Sample):
    """The inputs of one call of `Together`, as they move. Choices are made for the first image."""

    def __init__(self, owner: Together, values: Values) -> None:
        self.owner = owner
        self.columns = list(values)
        self.specs = {
            index: owner._spec(role, spec_of(x), (None, None))
            for index, (role, x) in enumerate(owner._named(values))
            if role != "image"
        }
        self.size: tuple[int, int] | None = None
        self.boxes = np.empty((0, 4))
        self.kept = np.arange(0)
        super().__init__((values[owner.roles.index("image")],))

    def file(self) -> None:
        """A draft would shift the pixels against the mask."""

    def _places(self, role: Role) -> list[int]:
        return [index for index, other in enumerate(self.owner.roles) if other == role]

    def take(self, op: Transform, rng: RandomStream) -> None:
        _check_declared(op)
        x = self.spec()
        if isinstance(op, Decode):
            for index in self._places("mask"):
                if self.columns[index].ndim == 1:
                    decode = replace(op, to_pil=False, mode="index", background=None)
                    (self.columns[index],) = decode._apply((self.columns[index],), rng)
        elif self.size is None:
            self._start()
        for index in self._places("image"):
            (self.columns[index],) = op._apply((self.columns[index],), rng)
        self.values = (self.columns[self._places("image")[0]],)
        stage = op._stage(x)
        if stage and len(x.shape or ()) > 1 and (matrix := stage.matrix(x.size)) is not None:
            for_mask = op._for_mask(x, self.owner.mask_fill)
            for index in self._places("mask"):
                (self.columns[index],) = for_mask._apply((self.columns[index],), rng)
            self._move(matrix)

    def _start(self) -> None:
        """Check that the inputs belong together, now that the image is decoded."""
        pictures = [*self._places("image"), *self._places("mask")]
        size = spec_of(self.columns[pictures[0]]).size
        for index in pictures:
            x = spec_of(self.columns[index])
            if x.size != size:
                raise ValueError(f"the image is {size[0]} x {size[1]}, but input {index + 1} is {x}")
        for index in self._places("mask"):
            self.columns[index] = without_pil_mark(self.columns[index])
        for index in [*self._places("boxes"), *self._places("keypoints")]:
            rows, columns = np.array(self.columns[index], float), (self.specs[index].shape or ())[-1] or 0
            self.columns[index] = rows if rows.ndim > 1 else rows.reshape(0, columns)
        for index in self._places("keypoints"):
            self.columns[index] = _unflattened(self.columns[index])
        for index in self._places("boxes"):
            self.boxes = to_corners(self.columns[index], self.owner.box_format or "xyxy", size)
            self.kept = np.arange(len(self.boxes))
        for index in self._rows():
            if len(self.columns[index]) != len(self.boxes):
                role = self.owner.roles[index]
                raise ValueError(f"there are {len(self.boxes)} boxes, but {len(self.columns[index])} rows of {role}")
        self._move(np.eye(3))

    def _rows(self) -> list[int]:
        """The inputs that have a row for each box."""
        return [index for index in self.specs if self.owner._per_box(self.owner.roles[index], self.columns[index].ndim)]

    def _move(self, matrix: Array) -> None:
        self.size = spec_of(self.columns[self._places("image")[0]]).size
        if len(self.boxes):
            boxes, left = move_boxes(self.boxes, matrix, self.size)
            self.boxes, self.kept = boxes[left], self.kept[left]
        for index in self._places("keypoints"):
            points = self.columns[index]
            places = points[..., :2] = move_points(points[..., :2], matrix)
            points[~((places >= 0) & (places <= self.size[::-1])).all(-1), 2:3] = 0

    def finished(self) -> Values:
        if self.size is None:
            self._start()
        for index in self._rows():
            self.columns[index] = self.columns[index][self.kept]
        for index in self._places("keypoints"):
            points = self.columns[index]
            self.columns[index] = points.reshape(len(points), *(self.specs[index].shape or ())[1:])
        for index in self._places("boxes"):
            self.columns[index][:, :4] = from_corners(self.boxes, self.owner.box_format or "xyxy", self.size or (0, 0))
        for index, spec in self.specs.items():
            self.columns[index] = mark(self.columns[index].astype(spec.dtype, copy=False), spec)
        return tuple(self.columns)


def _may_be_flat(shape: Shape) -> bool:
    """Whether a row of keypoints could be COCO's: x, y and visibility of one joint after another."""
    return len(shape) == 2 and (shape[1] is None or (shape[1] > 3 and shape[1] % 3 == 0))


def _unflattened(points: Array) -> Array:
    if not _may_be_flat(points.shape):
        return points
    if np.isin(points[:, 2::3], COCO_VISIBILITIES).all():
        return points.reshape(len(points), points.shape[1] // 3, 3)
    warnings.warn(
        f"Together: taking each row of {points.shape[1]} values as one keypoint, since not every third value is one of "
        "COCO's visibilities. If a row holds several, reshape to (n, k, 3) or (n, k, 2).",
        stacklevel=1,
    )
    return points


def _check_declared(op: Transform) -> None:
    if not op.pointwise and type(op)._stage is Transform._stage:
        raise ValueError(f"it is not known where {op!r} moves pixels. If it moves none, map it over the image alone")
