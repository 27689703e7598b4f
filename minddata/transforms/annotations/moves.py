"""A record of the geometric ops in one call of `Together`, which is replayed on the instances at the end."""

import numpy as np

from minddata.core.ops import Runner
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Distortion, Size
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.enums import Border


class Moves:
    def __init__(self) -> None:
        self._steps: list[tuple[Array | Distortion, Size]] = []
        self._ops: list[tuple[Transform, TensorSpec]] = []

    def __bool__(self) -> bool:
        return bool(self._steps)

    def add(self, op: Transform, x: TensorSpec, move: Array | Distortion, size: Size) -> None:
        """Record that the op made an image of `size` from `x`, by this matrix or distortion."""
        self._steps.append((move, size))
        self._ops.append((op, x))

    def of_outlines(self, instances: Instances) -> Instances:
        if self._steps and not instances.keeps_corners and all(_keeps_pixels(move) for move, _ in self._steps):
            instances = instances.as_drawn()
        for move, size in self._steps:
            instances = instances.bent(move.move) if isinstance(move, Distortion) else instances.moved(move, size)
        return instances

    def of_masks(self, masks: Array, is_wanted: Array, size: Size, image: Runner, rng: RandomStream) -> Array:
        """Run each wanted mask through the ops, on a runner of the same kind as the image's. The others stay empty."""
        ops = [_without_border(op._for_mask(x, 0)) for op, x in self._ops]
        moved = np.zeros((len(masks), *size), masks.dtype)
        for number in np.flatnonzero(is_wanted):
            track = image.beside(np.asarray(masks[number]))
            track.run(ops, rng)
            moved[number] = track.array()
        return moved


def _without_border(op: Transform) -> Transform:
    """The op with a constant border, because an object's reflection in the border is no part of that object."""
    return op._with(padding_mode=Border.CONSTANT) if hasattr(op, "padding_mode") else op


def _keeps_pixels(move: Array | Distortion) -> bool:
    """Whether each pixel goes to one whole pixel, as in a crop, a pad, a flip or a quarter turn."""
    if isinstance(move, Distortion):
        return False
    rows = move.tolist()
    is_whole = all(min(value % 1, -value % 1) < 1e-9 for row in rows for value in row)
    return is_whole and sum(abs(round(value)) for row in rows for value in row[:2]) == 2
