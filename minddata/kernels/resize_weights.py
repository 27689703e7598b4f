"""Which source pixels each output pixel of one axis is made from, and their fixed-point weights."""

import math

import numpy as np

from minddata.core.types import Array
from minddata.kernels.jit import stage

# A Pillow method's number is the reach of its filter, in pixels to either side.
LINEAR, PILLOW_BILINEAR, PILLOW_BICUBIC, PILLOW_LANCZOS = range(4)
LINEAR_ONE = 1 << 11
PILLOW_BITS = 22


@stage
def linear_tap(size: int, resized_size: int, index: int, is_column: bool) -> tuple[int, int, int, int]:
    """OpenCV's two source pixels and their weights. Past an edge it reweights columns but only repeats rows."""
    position = np.float32((index + 0.5) * (1.0 / (resized_size / size)) - 0.5)
    first = int(np.floor(position))
    fraction = position - np.float32(first)
    if is_column and not 0 <= first < size - 1:
        fraction = np.float32(0)
    first_weight = int(np.rint((np.float32(1) - fraction) * np.float32(LINEAR_ONE)))
    second_weight = int(np.rint(fraction * np.float32(LINEAR_ONE)))
    return min(max(first, 0), size - 1), min(first + 1, size - 1), first_weight, second_weight


@stage
def _pillow_filter(method: int, x: float) -> float:
    x = abs(x)
    if x >= method:
        return 0.0
    if method == PILLOW_BILINEAR:
        return 1.0 - x
    if method == PILLOW_BICUBIC:
        return (1.5 * x - 2.5) * x * x + 1 if x < 1 else (((x - 5) * x + 8) * x - 4) * -0.5
    if x == 0:
        return 1.0
    near, far = x * math.pi, x / 3 * math.pi
    return (math.sin(near) / near) * (math.sin(far) / far)


@stage
def pillow_taps(method: int, size: int, resized_size: int, index: int, weights: Array) -> tuple[int, int]:
    """Fill `weights` for one output pixel; return its first source pixel and their number."""
    if size == resized_size:
        weights[0] = 1 << PILLOW_BITS
        return index, 1
    scale = np.float64(np.float32(size)) / resized_size
    stretch = max(scale, 1.0)
    centre = (index + 0.5) * scale
    first = max(int(centre - method * stretch + 0.5), 0)
    count = min(int(centre + method * stretch + 0.5), size) - first
    total = 0.0
    for tap in range(count):
        total += _pillow_filter(method, (first + tap - centre + 0.5) * (1.0 / stretch))
    for tap in range(count):
        weight = _pillow_filter(method, (first + tap - centre + 0.5) * (1.0 / stretch)) / total
        weights[tap] = int(weight * (1 << PILLOW_BITS) + (-0.5 if weight < 0 else 0.5))
    return first, count
