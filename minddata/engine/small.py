"""Ops on a whole batch of tiny images, where Python's cost for each sample outweighs the pixels.

Every size is known beforehand, so crops, flips, pads and resizes run without their checks. The pointwise ops that
follow them are one table, which is applied to the whole batch. None of it needs the compiled kernels.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from minddata.core.composite import Composite
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine import tail as tails
from minddata.engine.canvas import with_channel_axis
from minddata.engine.chain import NO_DRAWS, Chain
from minddata.transforms.crop import CenterCrop, Crop, RandomCrop
from minddata.transforms.enums import Border, Inter
from minddata.transforms.flip import HorizontalFlip, RandomHorizontalFlip, RandomVerticalFlip, VerticalFlip
from minddata.transforms.padding import Pad
from minddata.transforms.resize import Resize

MAX_PIXELS = 64 * 64
MOVES = (
    CenterCrop,
    Crop,
    HorizontalFlip,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    Resize,
    VerticalFlip,
)

Move = tuple[Transform, int | None, TensorSpec]
"""An op, the key of its draws, and the spec of its input."""


class SmallImages:
    def __init__(self, moves: Sequence[Move], size: tuple[int, int], tail: tails.Tail) -> None:
        self.spec = tails.spec_at(tail, *size)
        self.draws = any(key is not None for _, key, _ in moves)
        self._moves = moves
        self._channels_first = tail.channels_first
        self._table = tail.table.view({1: np.uint8, 2: np.uint16, 4: np.int32}[tail.table.itemsize])

    @classmethod
    def plan(cls, chains: Sequence[Chain], spec: TensorSpec) -> "SmallImages | None":
        """None unless the chains are moves and then pointwise ops, on images that are and stay tiny."""
        if not _is_small(spec):
            return None
        moves: list[Move] = []
        tail = tails.blank((spec.shape or ())[2:], None, None)
        for op, key, _ in (step for chain in chains for step in chain._steps):
            if op.pointwise and key is None and (longer := tails.extended(tail, op)) and not longer.spec.pil:
                tail = longer
            elif type(op) in MOVES and tail.is_blank and not (isinstance(op, Pad) and op._sides() is None):
                after = op.output_spec(spec)
                if not _is_small(after):
                    return None
                if not (isinstance(op, Resize) and op.interpolation == Inter.BILINEAR and after.size == spec.size):
                    moves.append((op, key, spec))
                spec = after
            else:
                return None
        return cls(moves, spec.size, tail)

    def moved(self, image: Array, key: int) -> Array:
        image = with_channel_axis(image)
        for op, op_key, spec in self._moves:
            if isinstance(op, Composite):
                for chosen in op.choose(spec, NO_DRAWS if op_key is None else RandomStream(key ^ op_key)):
                    image = _move(chosen, image)
            else:
                image = _move(op, image)
        return image

    def paint(self, images: Sequence[Array], out: Array) -> None:
        """Write what `moved` returned into a batch of `spec`."""
        count, (height, width, channels), table = len(images), images[0].shape, self._table
        tall = np.concatenate(images)
        if self._channels_first:
            planes = out.view(table.dtype).reshape(count, -1, height, width).swapaxes(0, 1)
        else:
            planes = np.moveaxis(out.view(table.dtype).reshape(count, height, width, -1), 3, 0)
        for channel, (plane, levels) in enumerate(zip(planes, table, strict=True)):
            if channel < channels:
                plane[...] = cv2.LUT(cv2.extractChannel(tall, channel), levels).reshape(plane.shape)
            else:
                plane[...] = levels[0]


def _is_small(spec: TensorSpec) -> bool:
    shape: Any = spec.shape or ()
    if (
        spec.dtype != np.uint8
        or len(shape) not in (2, 3)
        or not all(shape)
        or spec.layout == "CHW"
        or spec.quantization
    ):
        return False
    return bool(math.prod(shape[:2]) <= MAX_PIXELS and math.prod(shape[2:]) <= 4)


def _move(op: Transform, image: Array) -> Array:
    if not isinstance(op, Pad):
        return with_channel_axis(type(op)._compute(op, image))
    if op.padding_mode != Border.CONSTANT:
        return np.asarray(op._apply((image,), NO_DRAWS)[0])
    frame, inside = _frame(op.padding, op.fill_value, image.shape)
    padded = frame.copy()
    padded[inside] = image
    return padded


@functools.lru_cache(64)
def _frame(padding: Any, fill: Any, shape: tuple[int, ...]) -> tuple[Array, tuple[slice, slice]]:
    """A blank image with that border, and where the image goes."""
    pad = Pad._of(padding=padding, fill_value=fill)
    left, top, _, _ = pad._sides() or ()
    (frame,) = pad._apply((np.zeros(shape, np.uint8),), NO_DRAWS)
    return np.asarray(frame), (slice(top, top + shape[0]), slice(left, left + shape[1]))
