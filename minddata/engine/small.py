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

from minddata.core.arguments import pair
from minddata.core.composite import Composite
from minddata.core.random import FIRST_MULTIPLIER, MASK, SECOND_MULTIPLIER, STEP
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

    def moved(self, images: Sequence[Array], keys: Sequence[int]) -> Array:
        """The samples with these keys after every move, as one (count, height, width, channels) array."""
        batch = np.concatenate(images).reshape(len(images), *with_channel_axis(images[0]).shape)
        for op, op_key, spec in self._moves:
            if op_key is None:
                for plain in op.choose(spec, NO_DRAWS) if isinstance(op, Composite) else (op,):
                    batch = _move(plain, batch)
            else:
                batch = _move_at_random(op, spec, batch, np.array(keys, np.uint64) ^ np.uint64(op_key))
        return batch

    def paint(self, images: Array, out: Array) -> None:
        """Write what `moved` returned into a batch of `spec`."""
        (count, height, width, channels), table = images.shape, self._table
        tall = _tall(images)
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


def _move_at_random(op: Any, spec: TensorSpec, batch: Array, keys: Array) -> Array:
    """What the op's `choose` does with the stream of each key."""
    if not isinstance(op, RandomCrop):
        flip = HorizontalFlip._of() if isinstance(op, RandomHorizontalFlip) else VerticalFlip._of()
        if (chosen := _bits(keys, 1) >> 11 < op.prob * 2.0**53).any():
            batch[chosen] = _move(flip, batch[chosen])
        return batch
    pads, spare_height, spare_width = op._pads(*spec.size)
    for pad in pads:
        batch = _move(pad, batch)
    (height, width), (count, padded_height, _, channels) = pair(op.size), batch.shape
    tops, lefts = _integers(_bits(keys, 1), spare_height + 1), _integers(_bits(keys, 2), spare_width + 1)
    rows = batch.reshape(count, padded_height, -1)  # Whole rows copy far faster than pixels do.
    windows = np.lib.stride_tricks.sliding_window_view(rows, (height, width * channels), (1, 2))  # type: ignore[call-overload,unused-ignore]
    return np.array(windows[np.arange(count), tops, lefts * channels]).reshape(count, height, width, channels)


def _bits(keys: Array, draw: int) -> Array:
    """`derive` for each key."""
    bits = keys + np.uint64((draw + 1) * STEP & MASK)
    bits = (bits ^ bits >> 30) * FIRST_MULTIPLIER
    bits = (bits ^ bits >> 27) * SECOND_MULTIPLIER
    return np.asarray(bits ^ bits >> 31)


def _integers(bits: Array, count: int) -> Array:
    """`bits * count >> 64`, in halves that do not overflow."""
    return np.asarray((bits >> 32) * count + ((bits & 0xFFFFFFFF) * count >> 32) >> 32, np.intp)


def _move(op: Transform, batch: Array) -> Array:
    if isinstance(op, Crop):
        top, left, height, width = op._window()
        return batch[:, top : top + height, left : left + width]
    if isinstance(op, HorizontalFlip):
        return cv2.flip(_tall(batch), 1).reshape(batch.shape)
    if isinstance(op, VerticalFlip):
        return batch[:, ::-1]
    if isinstance(op, Resize):
        return np.array([with_channel_axis(Resize._compute(op, image)) for image in batch])
    if not (isinstance(op, Pad) and op.padding_mode == Border.CONSTANT):
        return np.array([op._apply((image,), NO_DRAWS)[0] for image in batch])
    frame, (rows, columns) = _frame(op.padding, op.fill_value, batch.shape[1:])
    padded = np.repeat(frame[None], len(batch), 0)
    padded[:, rows, columns] = batch
    return padded


def _tall(batch: Array) -> Array:
    return np.ascontiguousarray(batch).reshape(-1, *batch.shape[2:])


@functools.lru_cache(64)
def _frame(padding: Any, fill: Any, shape: tuple[int, ...]) -> tuple[Array, tuple[slice, slice]]:
    """A blank image with that border, and where the image goes."""
    pad = Pad._of(padding=padding, fill_value=fill)
    left, top, _, _ = pad._sides() or ()
    (frame,) = pad._apply((np.zeros(shape, np.uint8),), NO_DRAWS)
    return np.asarray(frame), (slice(top, top + shape[0]), slice(left, left + shape[1]))
