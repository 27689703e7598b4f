"""Computes one window of a resized uint8 image, with the pixels of OpenCV or Pillow."""

from collections.abc import Callable

import numpy as np

from minddata.core.types import Array
from minddata.kernels.resize.linear import resize_linear
from minddata.kernels.resize.pillow import BICUBIC, BILINEAR, LANCZOS, resize_pillow

__all__ = [
    "LINEAR",
    "PILLOW_BICUBIC",
    "PILLOW_BILINEAR",
    "PILLOW_LANCZOS",
    "matches",
    "resize_window",
    "source_span",
]

LINEAR, PILLOW_BILINEAR, PILLOW_BICUBIC, PILLOW_LANCZOS = 0, BILINEAR, BICUBIC, LANCZOS
TRIAL_SIZE = 24, 72
# Builds of OpenCV have routines of their own for whole factors, and for each range of scales.
TRIAL_RESULTS = (17, 49), (11, 29), (5, 3), (37, 101), (24, 50), (12, 36), (8, 24), (6, 18), (48, 144), (96, 288)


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
    """The window (top, left, out_height, out_width) of a `height` x `width` image after it is resized.

    `source` is C-contiguous (h, w, 1 to 4) uint8, and holds the image from (source_top, source_left) on. It must cover
    the window's `source_span` on both axes, and may reach past the image on any side. Channels are resized apart: as
    in Pillow's RGB and CMYK modes, not its RGBA.

    >>> image = np.array([[[0], [100], [200], [240]]], np.uint8)
    >>> source_span(LINEAR, 4, 8, 3, 2)
    (1, 2)
    >>> resize_window(image[:, 1:3], 0, 1, 1, 4, 1, 8, 0, 3, 1, 2, LINEAR).ravel()
    array([125, 175], dtype=uint8)
    """
    if not (0 <= top < top + out_height <= resized_height and 0 <= left < left + out_width <= resized_width):
        raise ValueError("resize_window: the window is empty or reaches outside the resized image.")
    if not (source.size and source.shape[2] <= 4 and height > 0 and width > 0):
        raise ValueError("resize_window: the image must have pixels, of 1 to 4 channels.")
    geometry = source_top, source_left, height, width, resized_height, resized_width, top, left, out_height, out_width
    return resize_linear(source, *geometry) if method == LINEAR else resize_pillow(source, *geometry, method)


def matches(method: int, resize: Callable[[Array, tuple[int, int]], Array]) -> bool:
    """Compile or load the kernel, and try it against `resize`: libraries round differently from build to build."""
    rng = np.random.default_rng(0)
    for channels in (1, 2, 3, 4):
        image = rng.integers(0, 256, (*TRIAL_SIZE, channels), np.uint8)
        for height, width in TRIAL_RESULTS:
            ours = resize_window(image, 0, 0, *TRIAL_SIZE, height, width, 0, 0, height, width, method)
            if ours.tobytes() != resize(image, (height, width)).tobytes():
                return False
    return True
