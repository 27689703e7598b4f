"""One call of `Together`. Images and masks go through ops, and boxes and keypoints are moved by arithmetic."""

import functools
from collections.abc import Iterable
from typing import Any, Literal, get_args

import numpy as np

from minddata.core.arguments import pair
from minddata.core.composite import RandomTransform
from minddata.core.ops import Runner
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec, is_encoded
from minddata.core.stages import Distortion, Size, Stage
from minddata.core.tensor import mark, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.annotations.boxes import checked_corners, fitted, from_corners, is_large, to_corners
from minddata.transforms.annotations.instances import Instances, frames_of
from minddata.transforms.annotations.moves import Moves
from minddata.transforms.annotations.objects import IDENTITY, Objects, check_can_mirror, swapped, unflattened
from minddata.transforms.annotations.rules import AnnotationRules, Role
from minddata.transforms.annotations.targets import Target
from minddata.transforms.geometry.iou_crop import CropByCentres, has_centres_in
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.labels import ReduceLabels
from minddata.transforms.values.normalize import Rescale


class Followed(Runner):
    """The runner that sends each op to an image, and moves the other inputs to match.

    Each input has a *track*: a runner of its own, which may plan its ops or compute them at once. An op that chooses
    other ops, such as a random one, chooses once, from the first image.
    """

    def __init__(self, rules: AnnotationRules, tracks: list[Runner]) -> None:
        super().__init__((None,))
        self._rules, self._tracks, self._indices = rules, tracks, _indices_by_role(rules.roles)
        self._images = [tracks[index] for index in self._indices["image"]]
        self._masks = [tracks[index] for index in self._indices["mask"]]
        self._specs = {
            index: rules.result_spec(role, x, (None, None))
            for index, (role, x) in enumerate(rules.with_roles([track.spec() for track in tracks]))
            if role not in ("image", "target")
        }
        self._rows = {index: _rows_of(tracks[index]) for index in self._specs if rules.roles[index] != "mask"}
        """The inputs that have a row for each object, by their index."""
        self._moves = Moves()
        self._objects: Objects | None = None
        self._targets: list[Target] = []
        self._in_random_op = False
        """Whether the ops that are running were chosen by a random op."""

    def spec(self) -> TensorSpec:
        return self._images[0].spec()

    def file(self) -> None:
        """Turn draft decoding off, because it would shift the image's pixels against the mask."""

    def annotation(self, role: Literal["boxes", "mask"]) -> Array | None:
        if role not in self._rules.roles:
            return None
        objects = self._objects = self._objects or self._start()
        return objects.seen_boxes() if role == "boxes" else self._masks[0].array()

    def run(self, ops: Iterable[Transform], rng: RandomStream) -> None:
        was_in_random_op = self._in_random_op
        for op in ops:
            self._in_random_op = was_in_random_op or isinstance(op, RandomTransform)
            super().run((op,), rng)
        self._in_random_op = was_in_random_op

    def take(self, op: Transform, rng: RandomStream) -> None:
        check_declared(op)
        x = self.spec()
        if isinstance(op, Decode):
            for mask in self._masks:
                if is_encoded(mask.spec()):
                    mask.take(_for_mask_files(op), rng)
            for index in self._indices["target"]:
                if is_encoded(self._tracks[index].spec()):
                    self._tracks[index].take(op, rng)
        elif self._objects is None:
            self._objects = self._start()
        for track in self._masks if isinstance(op, ReduceLabels) else self._images:
            track.take(op, rng)
        # A random `Rescale` is a colour augmentation, such as a gain or an inversion, so targets skip it.
        if not (self._in_random_op and isinstance(op, Rescale)):
            for target in self._targets:
                target.convert(op, x)
        if self._objects and not op.pointwise and (stage := op._stage(x)):
            self._follow(self._objects, op, stage, x, rng)

    def _follow(self, objects: Objects, op: Transform, stage: Stage, x: TensorSpec, rng: RandomStream) -> None:
        if isinstance(op, CropByCentres):
            (top, left), (height, width) = op.coordinates, pair(op.size)
            objects.keep_if(lambda boxes: has_centres_in(boxes, np.array([[left, top, left + width, top + height]]))[0])
        if isinstance(stage, Distortion):
            objects.bend(stage.move, x.size)
            self._moves.add(op, x, stage, x.size)
        elif (matrix := stage.matrix(x.size)) is not None:
            objects.move(matrix, size := self.spec().size)
            self._moves.add(op, x, matrix, size)
        else:
            return
        for mask in self._masks:
            mask.take(op._for_mask(x, self._rules.mask_fill), rng)
        for target in self._targets:
            target.move(op, x)

    def _start(self) -> Objects:
        """Check that the inputs match the decoded image and each other, and set up the targets, boxes and keypoints."""
        size, rows, rules = self.spec().size, self._rows, self._rules
        for index, (role, track) in enumerate(zip(rules.roles, self._tracks, strict=True)):
            if self._size_of(index) not in (None, size):
                raise ValueError(f"the image is {size[0]} x {size[1]}, but input {index + 1} is {track.spec()}")
            if role == "mask" and track.spec().pil:
                track.values = (without_pil_mark(track.array()),)
            elif role in ("boxes", "keypoints"):
                values = np.array(rows[index], float)
                if values.ndim == 1:  # An empty list does not say how long its rows are.
                    values = values.reshape(0, (self._specs[index].shape or [0])[-1] or 0)
                rows[index] = unflattened(values) if role == "keypoints" else values
            elif role == "corners":
                rows[index] = checked_corners(rows[index])
        self._targets = [Target(self._tracks[index], self.spec(), rules.mask_fill) for index in self._indices["target"]]
        boxes = [to_corners(rows[index], rules.box_format, size) for index in self._indices["boxes"]]
        corners = boxes[0] if boxes else np.empty((0, 4))
        for index in self._per_box():
            if len(rows[index]) != len(corners):
                raise ValueError(f"there are {len(corners)} boxes, but {len(rows[index])} rows of {rules.roles[index]}")
        keypoints = [rows[index] for index in self._indices["keypoints"]]
        oriented = [rows[index] for index in self._indices["corners"]]
        objects = Objects(
            corners, keypoints, oriented, frame_once=rules.frame_once, min_visibility=rules.min_visibility
        )
        objects.move(IDENTITY, size)
        return objects

    def _size_of(self, index: int) -> tuple[int, ...] | None:
        """The height and width of an input, if it has pixels."""
        role = self._rules.roles[index]
        if role in ("image", "mask"):
            return self._tracks[index].spec().size
        return self._rows[index].shape[1:] if role == "instances" and len(self._rows[index]) else None

    def _per_box(self) -> list[int]:
        """The inputs that have a row for each box."""
        rules = self._rules
        return [index for index, rows in self._rows.items() if rules.is_per_box(rules.roles[index], rows.ndim)]

    def finished(self, rng: RandomStream) -> tuple[Any, ...]:
        objects = self._objects or self._start()
        size, rows, rules = self.spec().size, self._rows, self._rules
        corners, is_kept = objects.finished(rules.min_size)
        per_box = self._per_box()
        for index in self._indices["instances"]:
            given = rows[index]
            rows[index] = self._moved_instances(given, is_kept if index in per_box else None, size, rng)
            if index in per_box and self._moves:
                self._fit_boxes(corners, is_kept, given, rows[index])
        for index in self._indices["boxes"]:
            rows[index][:, :4] = from_corners(corners, rules.box_format, size)
        for index in self._indices["keypoints"]:
            if rows[index].size and (objects.is_mirrored or rules.may_flip):
                check_can_mirror(rows[index].shape[-2], rules.flip_pairs)
            points = swapped(rows[index], rules.flip_pairs or (), is_mirrored=objects.is_mirrored)
            rows[index] = points.reshape(len(points), *(self._specs[index].shape or ())[1:])
        for index, x in self._specs.items():
            track = self._tracks[index]
            if index in rows:
                kept = rows[index][is_kept] if index in per_box and not is_kept.all() else rows[index]
                track.values = (kept if isinstance(kept, Instances) else mark(kept.astype(x.dtype, copy=False), x),)
            elif x.pil:  # A mask that came as a PIL image leaves as one.
                track.values = (mark(track.array(), x),)
        for target in self._targets:
            target.finish(self.spec())
        return tuple(track.values[0] for track in self._tracks)

    def _moved_instances(self, masks: Any, is_kept: Array | None, size: Size, rng: RandomStream) -> Instances | Array:
        if isinstance(masks, Instances):
            return self._moves.of_outlines(masks)
        is_wanted = np.ones(len(masks), bool) if is_kept is None else is_kept
        return self._moves.of_masks(masks, is_wanted, size, self._images[0], rng)

    def _fit_boxes(self, corners: Array, is_kept: Array, given: Instances | Array, moved: Instances | Array) -> None:
        """Fit each box to its instance mask. Drop the box if it is then too small, or the mask has lost all pixels."""
        frames = frames_of(moved)
        has_pixels = frames.any(1)
        if len(empty := np.flatnonzero(is_kept & ~has_pixels)):
            is_kept[empty] = ~frames_of(given[empty]).any(1)
        if self._rules.frame_once:
            corners[has_pixels] = fitted(corners[has_pixels], frames[has_pixels])
            is_kept &= is_large(corners, self._rules.min_size)


@functools.lru_cache(256)
def _indices_by_role(roles: tuple[Role, ...]) -> dict[Role, list[int]]:
    return {role: [index for index, other in enumerate(roles) if other == role] for role in get_args(Role)}


def _rows_of(track: Runner) -> Any:
    return track.values[0] if isinstance(track.values[0], Instances) else track.array()


def _for_mask_files(op: Decode) -> Decode:
    """A `Decode` for masks that orients and refuses files as `op` does. Its colour options do not apply to labels."""
    return Decode._of(mode="index", apply_orientation=op.apply_orientation, max_pixels=op.max_pixels, strict=op.strict)


def check_declared(op: Transform) -> None:
    if not op.pointwise and (type(op)._stage is Transform._stage or not op.one_to_one()):
        raise ValueError(f"it is not known where {op!r} moves pixels. If it moves none, map it over the image alone")
