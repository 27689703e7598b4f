"""What cameras and files do to a picture: noise, blur and compression."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

import cv2
import numpy as np

from minddata.core.arguments import integer, number, pair
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import ValueRange
from minddata.transforms.arguments import one_or_interval
from minddata.transforms.augment.random_colour import RandomColourOp
from minddata.transforms.colour.base import ColourOp, LevelOp, white
from minddata.transforms.colour.blur import BlurInFloats, GaussianBlur, KernelSize, filtered
from minddata.transforms.values.objections import WIDE
from minddata.transforms.values.rounding import rounded_to

MAX_MOTION, MAX_SIGMA = 255, 500


class _AddNoise(LevelOp):
    sigma: float
    per_channel: bool
    key: int
    drawn_from: tuple[float, float]
    """The range that `sigma` was drawn from. `_objection` judges the range, so a refusal does not depend on a draw."""

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        shape = x.shape if self.per_channel else (*x.shape[:2], 1)
        noise = np.random.default_rng(self.key).standard_normal(shape, np.float32)
        noisy: Array = x + noise * np.float32(self.sigma * (white - black) / 255)
        return noisy

    def _on_integers(self, x: Array) -> Array:
        return rounded_to(x.dtype, self._on_floats(x, 0, white(x)))

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        low, high = self.drawn_from
        if x.value_range and given.white and given.span < WIDE and 0 < high < 0.5:
            return (
                f"sigma counts in levels of which white has 255, so {high:g} adds next to nothing. For that much noise "
                f"on values of {given}, use sigma=({low * 255 / given.span:.4g}, {high * 255 / given.span:.4g})"
            )
        # Without a known white, a sigma this small is used unscaled.
        if not (x.known_range and given.white) and high <= 1:
            return None
        return super()._objection(x, given)


_AddNoise.__name__ = "GaussianNoise"  # Errors and profiles show this name.


class GaussianNoise(RandomColourOp):
    """Add normal noise with a deviation from the range `sigma`, in levels of which white has 255.

    Floats of unknown range get the noise unscaled.

    >>> GaussianNoise(0)(np.uint8([[1, 2]])).tolist()
    [[1, 2]]
    """

    _plain = _AddNoise

    sigma: Annotated[Any, one_or_interval(number(0, 1e6))] = (3.0, 7.0)
    per_channel: bool = True

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        sigma = rng.uniform(*self.sigma)
        return [_AddNoise._of(sigma=sigma, per_channel=self.per_channel, key=rng.bits(), drawn_from=self.sigma)]


class _Streak(ColourOp):
    length: int
    radians: float

    def _recolour(self, x: Array) -> Array:
        """Average along a line through the kernel's middle, so that the image does not shift."""
        reach, cos, sin = self.length // 2, math.cos(self.radians), math.sin(self.radians)
        steps = np.arange(-reach, reach + 1) / max(abs(cos), abs(sin))
        kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
        kernel[np.rint(steps * sin).astype(int) + reach, np.rint(steps * cos).astype(int) + reach] = 1 / len(steps)
        return filtered(lambda image: cv2.filter2D(image, -1, kernel), x)


class MotionBlur(RandomColourOp):
    """Blur along a line in a random direction, with an odd length from the range `kernel_size`.

    >>> int(np.count_nonzero(MotionBlur(3)(np.pad([[90.0]], 2))))
    3
    """

    _plain = _Streak

    kernel_size: Annotated[Any, one_or_interval(integer(1, MAX_MOTION))] = (3, 7)

    def _check(self) -> None:
        if not self._lengths():
            raise ValueError("kernel_size must be odd, or a range that holds an odd number")

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [_Streak._of(length=rng.choice(self._lengths()), radians=rng.uniform(0, math.pi))]

    def _lengths(self) -> range:
        low, high = self.kernel_size
        return range(low if low % 2 else low + 1, high + 1, 2)


class RandomGaussianBlur(RandomColourOp):
    """`GaussianBlur` with a `sigma` from this range, and a kernel that reaches three times as far.

    With a `kernel_size` (width, height) it is torchvision's `GaussianBlur`.

    >>> RandomGaussianBlur(0.5)(np.uint8([[0, 0, 0, 100, 0, 0, 0]])).tolist()
    [[0, 0, 11, 79, 11, 0, 0]]
    """

    _plain = GaussianBlur

    sigma: Annotated[Any, one_or_interval(number(0, MAX_SIGMA, above=True))] = (0.1, 2.0)
    _: KW_ONLY
    kernel_size: KernelSize | None = None

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        sigma = rng.uniform(*self.sigma)
        if self.kernel_size:
            return [BlurInFloats._of(kernel_size=pair(self.kernel_size), sigma=sigma)]
        return [GaussianBlur._of(kernel_size=2 * math.ceil(3 * sigma) + 1, sigma=sigma)]


class _Compress(ColourOp):
    _dtypes = (np.dtype("uint8"),)
    _needs_rgb = True

    quality: int

    def _recolour(self, x: Array) -> Array:
        _, file = cv2.imencode(".jpg", x[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.quality])
        channels = cv2.IMREAD_COLOR_RGB if x.shape[2] == 3 else cv2.IMREAD_GRAYSCALE
        return np.asarray(cv2.imdecode(file, channels)).reshape(x.shape)


class JpegCompression(RandomColourOp):
    """Save as a JPEG with a `quality` from this range, and decode that.

    >>> JpegCompression(1)(np.uint8([[128, 130]])).tolist()
    [[128, 128]]
    """

    _plain = _Compress

    quality: Annotated[Any, one_or_interval(integer(1, 100))] = (50, 95)

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        low, high = self.quality
        return [_Compress._of(quality=low + rng.integer(high - low + 1))]
