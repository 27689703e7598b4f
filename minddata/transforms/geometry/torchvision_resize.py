"""What torchvision's `Resize` does and ours does not: its `max_size`, and PyTorch's arithmetic on tensors."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np

from minddata.core.arguments import MAX_SIDE, SideOrSize, integer, pair
from minddata.core.composite import Composite
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Resampling
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.resize import Resize, blends, not_too_thin

REACHES = {Inter.BILINEAR: 1, Inter.BICUBIC: 2}
MAX_FRACTION_BITS, WEIGHT_LIMIT = 22, 1 << 15
"""For uint8 PyTorch keeps weights in int16, with as many bits after the point as the largest leaves room for."""


class TorchvisionResize(Composite):
    """torchvision's antialiased `Resize`. The long side is capped at `max_size`, or set to it if there is no `size`.

    It gives Pillow's pixels or, with `as_tensor`, torchvision v2's for a tensor. `as_tensor` is not fused.

    >>> TorchvisionResize(8, max_size=12)(np.zeros((10, 40), np.uint8)).shape
    (3, 12)
    """

    _takes_draft = True

    size: SideOrSize | None
    interpolation: Inter = Inter.BILINEAR
    max_size: Annotated[int, integer(1, MAX_SIDE)] | None = None
    _: KW_ONLY
    as_tensor: bool = False

    def _check(self) -> None:
        if not (self.size or self.max_size):
            raise ValueError("needs a size or a max_size")
        if self.size and self.max_size and (not isinstance(self.size, int) or self.max_size <= self.size):
            raise ValueError("max_size goes with a size for the short side, and must be larger than that")
        if self.as_tensor and self.interpolation not in REACHES:
            raise ValueError("a tensor is resized only with bilinear or bicubic interpolation")

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._resize(x, *x.size)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        resized: TensorSpec = self._resize(x, x.height or 1, x.width or 1).output_spec(x)
        is_known = isinstance(self.size, tuple) or None not in (x.height, x.width)
        return resized if is_known else resized.with_size(None, None)

    def _resize(self, x: TensorSpec, height: int, width: int) -> Transform:
        size = self._target(max(height, 1), max(width, 1))
        if self.as_tensor and blends(self.interpolation, x):
            return _ResizeTensor._of(size=size, interpolation=self.interpolation)
        return Resize._of(size=size, interpolation=self.interpolation, antialias=True)

    def _target(self, height: int, width: int) -> tuple[int, int]:
        if isinstance(self.size, Sequence):
            return pair(self.size)
        short, long = sorted((height, width))
        if self.size:
            short, long = self.size, self.size * long // short
        if self.max_size and (long > self.max_size or not self.size):
            short, long = max(self.max_size * short // long, 1), self.max_size
        return not_too_thin((height, width), (long, short) if width <= height else (short, long))


class _ResizeTensor(ImageTransform):
    size: tuple[int, int]
    interpolation: Inter

    def compute(self, x: Array) -> Array:
        """Resize the width, then the height. Each pass runs down the first axis, where NumPy moves whole rows."""
        pixels = np.asarray(x)
        for length in self.size[::-1]:
            pixels = _resampled(np.ascontiguousarray(pixels.swapaxes(0, 1)), length, REACHES[self.interpolation])
        return pixels

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.dtype not in (np.uint8, np.float32) or 0 in (x.shape or ()):
            raise ValueError(f"as_tensor takes an image of uint8 or float32, but got {x}")
        return x.with_size(*self.size)

    def _stage(self, x: Picture) -> Resampling:
        return Resampling(*self.size, None)

    def _for_mask(self, x: TensorSpec, fill: float) -> Transform:
        return Resize._of(size=self.size, interpolation=Inter.NEAREST, antialias=True)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        return self._of(size=tuple(factor * side for side in self.size), interpolation=self.interpolation)


def _resampled(x: Array, length: int, reach: int) -> Array:
    if length == len(x):
        return x
    rows, weights, bits = _taps(len(x), length, reach, x.dtype == np.uint8)
    total = np.full((length, *x.shape[1:]), (1 << bits) // 2, weights.dtype)
    for row, weight in zip(rows, weights, strict=True):
        total += x[row] * weight[:, None, None]
    return (total >> bits).clip(0, 255).astype(np.uint8) if x.dtype == np.uint8 else total


@functools.lru_cache(64)
def _taps(old: int, new: int, reach: int, in_integers: bool) -> tuple[Array, Array, int]:
    """For each tap and each new row: the old row and its weight. Also the weights' bits after the point."""
    real: Any = np.float64 if in_integers else np.float32
    scale = real(old) / real(new)
    stretch, centres = max(scale, real(1)), (np.arange(new, dtype=real) + real(0.5)) * scale
    first, end = ((centres + side * reach * stretch + 0.5).astype(np.intp).clip(0, old) for side in (-1, 1))
    rows = first + np.arange((end - first).max())[:, None]
    distance = abs((rows.astype(real) - centres + real(0.5)) * (1 / stretch))
    weights = np.where(rows < end, (1 - distance).clip(0) if reach == 1 else _cubic(distance), 0)
    rows, weights = rows.clip(0, old - 1), weights / weights.sum(0)
    if not in_integers:
        return rows, weights, 0
    largest = float(weights.max())
    bits = max(bits for bits in range(MAX_FRACTION_BITS + 1) if math.floor(largest * 2**bits + 0.5) < WEIGHT_LIMIT)
    return rows, (weights * 2**bits + np.copysign(0.5, weights)).astype(np.int32), bits


def _cubic(distance: Array) -> Array:
    """Keys' kernel with a = -0.5."""
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * -0.5
    return np.where(distance < 1, near, np.where(distance < 2, far, 0))
