"""Blur and sharpen."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from minddata.core.arguments import integer, number, one_or, pair
from minddata.core.each import any_of
from minddata.core.stages import Blurring, Picture, Stage
from minddata.core.types import Array
from minddata.transforms.colour.adjust import MAX_FACTOR, Factor
from minddata.transforms.colour.base import ColourOp, blend, each_channel

MAX_KERNEL_SIZE = 4095
SIGMAS_THAT_COUNT = 6
"""A kernel is cut off this many sigmas from its middle, because weights further out are lost in float32."""
WEIGHT_STEPS = 256
OPENCV_VECTOR_LENGTH = 32
"""`cv2.sepFilter2D` computes this many values at once, and rounds the leftover values of a row differently."""
SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def _odd(value: Any) -> Any:
    if integer(1, MAX_KERNEL_SIZE)(value) % 2 == 0:
        raise ValueError("must be odd")
    return int(value)


KernelSize = Annotated[int | Sequence[int], one_or(_odd, 2)]


class GaussianBlur(ColourOp):
    """Blur with a Gaussian kernel. Pairs are (width, height). Without `sigma`, it is 0.15 * kernel width + 0.35.

    >>> GaussianBlur(3)(np.uint8([[0, 0, 100, 0, 0]])).tolist()
    [[0, 24, 52, 24, 0]]
    """

    kernel_size: KernelSize
    sigma: Annotated[float | Sequence[float], one_or(number(0, MAX_FACTOR), 2)] | None = None

    def _recolour(self, x: Array) -> Array:
        size, (across, down) = pair(self.kernel_size), self._sigmas()
        return filtered(lambda image: cv2.GaussianBlur(image, size, sigmaX=across, sigmaY=down), x)

    def _sigmas(self) -> tuple[float, float]:
        given = self.sigma if isinstance(self.sigma, Sequence) else [self.sigma]
        sigmas = [sigma or 0.15 * side + 0.35 for sigma, side in zip(given, pair(self.kernel_size), strict=False)]
        return sigmas[0], sigmas[-1]

    def _stage(self, x: Picture) -> Stage:
        across, down = map(_weights_of_8_bits, pair(self.kernel_size), self._sigmas())
        return Blurring(across, down, "OpenCV blur")


@functools.lru_cache(16)
def _weights_of_8_bits(side: int, sigma: float) -> Array:
    """The weights that `cv2.GaussianBlur` uses for uint8.

    They are rounded to 8 bits from the outside in, and each carries its rounding error on to the next.
    """
    half, error = [], 0.0
    for exact in cv2.getGaussianKernel(side, sigma).ravel().tolist()[: side // 2]:
        wanted = exact * WEIGHT_STEPS + error
        error = wanted - round(wanted)
        half.append(round(wanted) / WEIGHT_STEPS)
    return np.array([*half, 1 - 2 * sum(half), *reversed(half)], np.float32)


class BlurInFloats(ColourOp, register=False):
    """torchvision's blur, which rounds only the result. For uint8, `cv2.GaussianBlur` also rounds its weights."""

    kernel_size: tuple[int, int]
    sigma: float

    def _recolour(self, x: Array) -> Array:
        across, down = self._weights()
        if x.dtype == np.uint8:  # This gives the same pixels without allocating an image of floats.
            return filtered(lambda image: cv2.sepFilter2D(image, -1, across, down), x)
        blurred = filtered(lambda image: cv2.sepFilter2D(image, cv2.CV_32F, across, down), x)
        return blurred if x.dtype.kind == "f" else np.rint(blurred, out=blurred).astype(x.dtype)

    def _weights(self) -> list[Array]:
        longest = 2 * math.ceil(SIGMAS_THAT_COUNT * self.sigma) + 1
        return [cv2.getGaussianKernel(min(side, longest), self.sigma, cv2.CV_32F).ravel() for side in self.kernel_size]

    def _stage(self, x: Picture) -> Stage:
        across, down = self._weights()
        if any_of(x.size[1] % OPENCV_VECTOR_LENGTH) or _may_be_summed_as_integers([*across.tolist(), *down.tolist()]):
            return Stage()
        return Blurring(across, down, "OpenCV float blur")


def _may_be_summed_as_integers(weights: list[float]) -> bool:
    """Whether `cv2.sepFilter2D` may switch to integer sums, and so round differently.

    It switches if every weight is almost a multiple of 1/256. That makes no difference if the weights do not blur.
    """
    steps = [weight * WEIGHT_STEPS for weight in weights]
    return all(abs(step - round(step)) < 0.001 for step in steps) and any(
        0.5 < step < WEIGHT_STEPS - 0.5 for step in steps
    )


class AdjustSharpness(ColourOp):
    """Blur (0), keep (1) or sharpen (above 1) an image. Its outermost pixels stay as they are.

    >>> AdjustSharpness(0)(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]])).tolist()
    [[0, 0, 0], [0, 50, 0], [0, 0, 0]]
    """

    sharpness_factor: Factor

    def _recolour(self, x: Array) -> Array:
        smooth = x.copy()
        smooth[1:-1, 1:-1] = filtered(lambda image: cv2.filter2D(image, -1, SMOOTH), x)[1:-1, 1:-1]
        return blend(smooth, x, self.sharpness_factor, base_last=True)

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "sharpness", self.sharpness_factor)


class PillowSharpness(AdjustSharpness, register=False):
    """`AdjustSharpness` that gives Pillow's pixels on a PIL image. MindSpore's op gives OpenCV's there too."""

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageEnhance.Sharpness(image).enhance(self.sharpness_factor)


def filtered(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x).reshape(x.shape) if x.shape[2] <= 4 else each_channel(function, x)
