"""Compares each kernel with the installed OpenCV or Pillow, whose rounding varies with the build and the processor."""

import functools
import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from minddata import transforms as T
from minddata.core.ops import NO_DRAWS, apply_all
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.planner import Planner
from minddata.transforms.augment.random_colour import _BrightenOnce
from minddata.transforms.colour.blur import BlurInFloats, PillowSharpness
from minddata.transforms.control.draft import reduced
from minddata.transforms.geometry.warp import Warp

SIZE = 24, 72
# Builds of OpenCV have routines of their own for whole factors, and for each range of scales.
NEW_SIZES = (17, 49), (11, 29), (5, 3), (37, 101), (24, 50), (12, 36), (8, 24), (6, 18), (48, 144), (96, 288)
RESIZES = {
    "OpenCV BILINEAR": functools.partial(T.Resize, interpolation=T.Inter.BILINEAR),
    "Pillow BILINEAR": functools.partial(T.Resize, interpolation=T.Inter.BILINEAR, antialias=True),
    "Pillow BICUBIC": functools.partial(T.Resize, interpolation=T.Inter.BICUBIC, antialias=True),
    "Pillow LANCZOS": functools.partial(T.Resize, interpolation=T.Inter.ANTIALIAS),
    "OpenCV NEAREST": functools.partial(T.Resize, interpolation=T.Inter.NEAREST),
    "Pillow NEAREST": functools.partial(T.Resize, interpolation=T.Inter.NEAREST, antialias=True),
}
FACTORS = 0.1, 0.7, 1.3, 1.5
"""With these factors many blends land exactly on a half, where the order of the roundings shows."""
NEAR_TIES = (116, 154, 44), (118, 209, 61), (53, 75, 101), (197, 115, 160), (38, 72, 199), (54, 253, 222)
"""Six of the 92 colours whose round trip through HSV differs on a processor without fused multiply-add."""
SCALES_AND_SHEARS = (2, 10), (0.7, 0)
"""A warp without a turn or a shear has a kernel of its own."""
MATRICES = (0.8, -0.6, 9.3, 0.6, 0.8, -20), (1, 0.3, 0, 0, 1, 0), (1, 0, 0, 0, 1, -2.1), (0.1, 0, 0.05, 0, 0.7, 0.65)
"""With tenths, many of Pillow's coordinates and blends land very near a whole number, where every rounding shows."""
OTHERS: dict[str, list[Transform]] = {
    "brightness": [_BrightenOnce(factor) for factor in FACTORS],
    "contrast": [T.AdjustContrast(factor) for factor in FACTORS],
    "saturation": [T.AdjustSaturation(factor) for factor in FACTORS],
    "sharpness": [PillowSharpness(factor) for factor in FACTORS],
    "hue": [T.AdjustHue(factor) for factor in (0, -0.1, 0.3, 0.5)],
    "auto contrast": [T.AutoContrast()],
    "equalize": [T.Equalize()],
    "NEAREST warp": [T.Rotate(33, fill_value=9), *(T.Affine(0, (0.25, 0), *own) for own in SCALES_AND_SHEARS)],
    "BILINEAR warp": [
        T.Rotate(33, T.Inter.LINEAR, fill_value=9),
        *(T.Affine(0, (0.25, 0), scale, shear, T.Inter.LINEAR) for scale, shear in SCALES_AND_SHEARS),
    ],
    "blur": [T.GaussianBlur(side, sigma) for side, sigma in ((1, 1), (3, 0.8), (5, 1.1), (7, 0.3), (11, 2))],
    "float blur": [BlurInFloats((side, side), sigma) for side, sigma in ((3, 0.8), (5, 1.1), (23, 1.9), (23, 2))],
}


def method_agrees(method: str) -> bool:
    return all(_agrees(op, image) for op, image in _trials(method))


def decoder_agrees(reduction: int) -> bool:
    """Whether the JPEG kernel gives OpenCV's pixels. It may not, if OpenCV was built with another libjpeg."""
    noise = _noise(3)[:, :37].repeat(2, 0)[:35]
    files = (
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, *options])[1]
        for image, *options in (
            (noise[..., 0], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
            (noise[1:, 1:], cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420),
            (noise, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420, cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        )
    )
    return all(_agrees(reduced(T.Decode(), reduction), file) for file in files)


def _trials(method: str) -> Iterator[tuple[Transform, Array]]:
    if resize := RESIZES.get(method):
        return ((resize(size), _noise(channels)) for size in NEW_SIZES for channels in (1, 2, 3, 4))
    library, name = method.split(" ", 1)
    images = [_noise(3), _noise(3)[:7, :14] // 2 + 30, np.array([NEAR_TIES], np.uint8)]
    if name.endswith("blur"):
        images = [_noise(3)[:, :64], _noise(1)[:, :32], _stripes()]
    if library == "Pillow":
        images = [apply_all([T.ToPIL()], (image,))[0] for image in images]
        if name.endswith("warp"):
            style = SIZE, T.Inter[name.split()[0]], 9
            return itertools.product([Warp((*matrix, 0, 0, 1), *style, by_pillow=True) for matrix in MATRICES], images)
    return itertools.product(OTHERS[name], images)


def _noise(channels: int) -> Array:
    return np.random.default_rng(0).integers(0, 256, (*SIZE, channels), np.uint8)


def _stripes() -> Array:
    """Stripes that each alternate two colours. A wide blur of them often lands on a half, where rounding shows."""
    return np.tile(_noise(3)[:, :2].repeat(16, 0), (1, 16, 1))


def _agrees(op: Transform, given: Array) -> bool:
    planner = Planner((given,), backend := Compiled())
    planner.run([op], NO_DRAWS)
    if not isinstance(canvas := planner.values[0], Canvas):
        return False
    declined = backend.paint([(canvas, ours := backend.empty(canvas), None)])
    return not declined and ours.tobytes() == apply_all([op], (given,))[0].tobytes()
