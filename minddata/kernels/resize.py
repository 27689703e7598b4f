"""Computes one window of a resized uint8 image, with the pixels of OpenCV or Pillow."""

import cv2
import numpy as np
from numba import types

from minddata.core.types import Array
from minddata.kernels.jit import kernel
from minddata.kernels.resize_weights import (
    LINEAR,
    PILLOW_BICUBIC,
    PILLOW_BILINEAR,
    PILLOW_BITS,
    PILLOW_LANCZOS,
    linear_tap,
    pillow_taps,
)
from minddata.kernels.signature import READ_ONLY_IMAGE, compiled_once

__all__ = [
    "LINEAR",
    "PILLOW_BICUBIC",
    "PILLOW_BILINEAR",
    "PILLOW_LANCZOS",
    "matches_opencv",
    "resize_window",
    "source_span",
]


def source_span(method: int, size: int, resized_size: int, start: int, count: int) -> tuple[int, int]:
    """The first source pixel, and their number, that `count` output pixels from `start` need on one axis."""
    if size == resized_size:
        return start, count
    scale = size / resized_size
    reach = (method * scale if scale > 1 else method) or 1
    reach += size * 2e-7  # OpenCV and Pillow round positions and sizes to float32.
    first = int((start + 0.5) * scale - reach + 0.5)
    end = int((start + count - 0.5) * scale + reach + 0.5)
    first = first if first > 0 else 0
    return first, (end if end < size else size) - first


def resize_window(
    source: Array,
    source_top: int,
    source_left: int,
    height: int,
    width: int,
    resized_height: int,
    resized_width: int,
    top: int,
    left: int,
    out_height: int,
    out_width: int,
    method: int,
) -> Array:
    """A window of a `height` x `width` image resized; `source` holds the part from (source_top, source_left)."""
    out = np.empty((out_height, out_width, source.shape[2]), np.uint8)
    _load()(source, source_top, source_left, height, width, resized_height, resized_width, top, left, method, out)
    return out


@kernel
def _resize(source, source_top, source_left, height, width, resized_height, resized_width, top, left, method, out):  # type: ignore[no-untyped-def]
    out_height, out_width, channels = out.shape
    if method == LINEAR:
        halves = channels == 2 and height == 2 * resized_height and width == 2 * resized_width
        for y in range(out_height):
            y0, y1, b0, b1 = linear_tap(height, resized_height, top + y, False)
            upper, lower = source[y0 - source_top], source[(y1 if b1 else y0) - source_top]
            for x in range(out_width):
                x0, x1, a0, a1 = linear_tap(width, resized_width, left + x, True)
                x0, x1 = x0 - source_left, (x1 if a1 else x0) - source_left
                for c in range(channels):
                    total = (upper[x0, c] * a0 + upper[x1, c] * a1 >> 4) * b0 >> 16
                    total += (lower[x0, c] * a0 + lower[x1, c] * a1 >> 4) * b1 >> 16
                    out[y, x, c] = total + (1 + (total >> 2 & 1) if halves else 2) >> 2
        return
    rows_first = height - resized_height > max(0, 2 * (width - resized_width))
    down, across = np.empty(height, np.int64), np.empty(width, np.int64)
    for y in range(out_height):
        y0, rows = pillow_taps(method, height, resized_height, top + y, down)
        for x in range(out_width):
            x0, columns = pillow_taps(method, width, resized_width, left + x, across)
            for c in range(channels):
                total = 1 << PILLOW_BITS - 1
                for i in range(columns if rows_first else rows):
                    part = 1 << PILLOW_BITS - 1
                    for j in range(rows if rows_first else columns):
                        row, column = (j, i) if rows_first else (i, j)
                        weight = down[j] if rows_first else across[j]
                        part += source[y0 + row - source_top, x0 + column - source_left, c] * weight
                    total += min(max(part >> PILLOW_BITS, 0), 255) * (across[i] if rows_first else down[i])
                out[y, x, c] = min(max(total >> PILLOW_BITS, 0), 255)


_load = compiled_once(_resize, READ_ONLY_IMAGE, *[types.int64] * 9, types.uint8[:, :, ::1])


def matches_opencv() -> bool:
    """Compile or load the kernels, and check `LINEAR` against the installed OpenCV, whose rounding varies by build."""
    noise = np.random.default_rng(0).integers(0, 256, 24 * 46 * 4, np.uint8)
    for channels in (1, 2, 3, 4):
        image = noise[: 24 * 46 * channels].reshape(24, 46, channels)
        for height, width in ((17, 29), (12, 23), (37, 61), (48, 92), (5, 3)):
            ours = resize_window(image, 0, 0, 24, 46, height, width, 0, 0, height, width, LINEAR)
            if ours.tobytes() != cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR).tobytes():
                return False
    return True
