"""Blur and sharpen."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import cv2
import numpy as np

from minddata.core.arguments import integer, number, one_or, pair
from minddata.core.stages import Picture, Stage
from minddata.core.types import Array
from minddata.transforms.colour.adjust import MAX_FACTOR, Factor
from minddata.transforms.colour.base import ColourOp, blend, each_channel

MAX_KERNEL_SIZE = 4095
SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13


def _odd(value: Any) -> Any:
    if integer(1, MAX_KERNEL_SIZE)(value) % 2 == 0:
        raise ValueError("must be odd")
    return int(value)


class GaussianBlur(ColourOp):
    """Blur with a Gaussian kernel. Pairs are (width, height). Without `sigma`, it is 0.15 * kernel width + 0.35.

    >>> GaussianBlur(3)(np.uint8([[0, 0, 100, 0, 0]])).tolist()
    [[0, 24, 52, 24, 0]]
    """

    kernel_size: Annotated[int | Sequence[int], one_or(_odd, 2)]
    sigma: Annotated[float | Sequence[float], one_or(number(0, MAX_FACTOR), 2)] | None = None

    def _recolour(self, x: Array) -> Array:
        size = pair(self.kernel_size)
        given = self.sigma if isinstance(self.sigma, Sequence) else [self.sigma]
        sigmas = [sigma or 0.15 * side + 0.35 for sigma, side in zip(given, size, strict=False)]
        return filtered(lambda image: cv2.GaussianBlur(image, size, sigmaX=sigmas[0], sigmaY=sigmas[-1]), x)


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


def filtered(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x).reshape(x.shape) if x.shape[2] <= 4 else each_channel(function, x)
