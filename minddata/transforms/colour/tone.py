"""Ops that give each level of a channel another level."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import cv2
import numpy as np
from PIL import Image, ImageOps

from minddata.core.arguments import integer, is_sequence, number, one_or, pair
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Stage
from minddata.core.types import Array
from minddata.core.value_range import ValueRange
from minddata.transforms.arguments import one_or_interval
from minddata.transforms.colour.base import FLOATS, INTEGERS, ColourOp, LevelOp, each_channel, look_up, white
from minddata.transforms.values.objections import WIDE


def _levels(value: Any) -> Any:
    return None if value is None else tuple(map(integer(0, 255), value if is_sequence(value) else [value]))


def _cutoff(value: Any) -> Any:
    if number(0)(value) >= 50:
        raise ValueError("must be below 50 (percent, cut from each end)")
    return float(value)


Cutoff = Annotated[float, _cutoff]
Levels = Annotated[int | Sequence[int] | None, _levels]


class Invert(LevelOp):
    """Swap black and white: `255 - x` for bytes, and `1 - x` after `ToTensor`.

    >>> Invert()(np.uint8([[0, 200]])).tolist()
    [[255, 55]]
    """

    pointwise: ClassVar[bool] = True

    def _on_integers(self, x: Array) -> Array:
        return white(x) - x

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        result: Array = (black + white) - x
        return result


class Posterize(ColourOp):
    """Keep only the highest `bits` bits of every value.

    >>> Posterize(2)(np.uint8([[63, 200]])).tolist()
    [[0, 192]]
    """

    pointwise: ClassVar[bool] = True
    _dtypes = INTEGERS
    _uses_white = True

    bits: Annotated[int, integer(0, 8)]

    def _recolour(self, x: Array) -> Array:
        return x & (white(x) - (white(x) >> self.bits))


class Solarize(LevelOp):
    """Invert the values from a threshold up, or those in a (low, high) range. Thresholds are on a scale of 0 to 255.

    >>> Solarize(128)(np.uint8([[100, 200]])).tolist()
    [[100, 55]]
    """

    pointwise: ClassVar[bool] = True

    threshold: Annotated[Any, one_or_interval(number(0, 255))]

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        low = self.threshold[0]
        if x.value_range and x.dtype in FLOATS and given.white and given.span < WIDE and 0 < low < 1:
            return (
                f"the threshold counts in levels of which white has 255, so {low:g} is all but black. "
                f"For that value in an image of {given}, write {(low - given.low) * 255 / given.span:.4g}"
            )
        return super()._objection(x, given)

    def _levels(self) -> tuple[float, float]:
        low, high = self.threshold
        return low, math.inf if low == high else high

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        low, high = self._levels()
        levels = x
        if np.any(black != 0) or np.any(white != 255):  # Rounding keeps a scaled level on its side of a threshold.
            levels = np.round((x - black) * (255 / (white - black)), 3)
        return np.where((levels >= low) & (levels <= high), (black + white) - x, x)

    def _on_integers(self, x: Array) -> Array:
        low, high = (end * (white(x) // 255) for end in self._levels())
        inside = (x >= math.ceil(low)) & (x <= int(min(high, white(x))))
        # Flipping every bit inverts a value, and is far quicker than `np.where`.
        return x ^ (inside * x.dtype.type(white(x)))  # type: ignore[no-any-return]


class AutoContrast(ColourOp):
    """Stretch each channel from black to white, not counting `cutoff` percent at each end, or the levels in `ignore`.

    >>> AutoContrast()(np.uint8([[100, 110, 151]])).tolist()
    [[0, 50, 255]]
    """

    _dtypes = INTEGERS
    _uses_white = True

    cutoff: Cutoff = 0.0
    ignore: Levels = None

    def _recolour(self, x: Array) -> Array:
        return each_channel(self._stretch, x)

    def _stretch(self, plane: Array) -> Array:
        if self.cutoff or self.ignore:
            counts = _histogram(plane)
            counts.reshape(256, -1)[np.array(self.ignore or (), int)] = 0
            running = counts.cumsum()
            cut = int(self.cutoff * running[-1] / 100)
            low, high = running.searchsorted([cut + 1, running[-1] - cut]).tolist()
        else:
            low, high, _, _ = cv2.minMaxLoc(plane)
        if high <= low:
            return plane
        # Compute in float32 and in this order, to round as MindSpore does.
        scale = np.float32(white(plane) / (high - low))
        return look_up(np.arange(white(plane) + 1, dtype=np.float32) * scale - low * scale, plane)

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageOps.autocontrast(image, self.cutoff, self.ignore)

    def _stage(self, x: Picture) -> Stage:
        return Stage() if self.cutoff or self.ignore else self._recolouring(x, "auto contrast")


class Equalize(ColourOp):
    """Spread each channel's levels so that its histogram is as flat as it can be.

    >>> Equalize()(np.uint8([[10, 11, 12, 90]])).tolist()
    [[0, 85, 170, 255]]
    """

    _dtypes = INTEGERS
    _uses_white = True

    def _recolour(self, x: Array) -> Array:
        return each_channel(cv2.equalizeHist if x.dtype == np.uint8 else _equalize_uint16, x)

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageOps.equalize(image)

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "equalize")


class CLAHE(ColourOp):
    """Equalize each of `tile_grid_size` (rows, columns) tiles, by at most `clip_limit`. Colours keep their tint.

    >>> CLAHE(40, 1)(np.uint8([[10, 11, 12, 90]])).tolist()
    [[64, 128, 191, 255]]
    """

    _dtypes = INTEGERS
    _uses_white = True
    _needs_rgb = True

    clip_limit: Annotated[float, number(0, 65536, above=True)] = 4.0
    tile_grid_size: Annotated[int | Sequence[int], one_or(integer(1, 64), 2)] = 8

    def _recolour(self, x: Array) -> Array:
        equalized = cv2.createCLAHE(self.clip_limit, pair(self.tile_grid_size)[::-1]).apply
        if x.shape[2] == 1:
            return equalized(x).reshape(x.shape)
        if x.dtype == np.uint8:
            there, back = cv2.COLOR_RGB2Lab, cv2.COLOR_Lab2RGB
        else:  # OpenCV has no Lab of 16 bits.
            there, back = cv2.COLOR_RGB2YCrCb, cv2.COLOR_YCrCb2RGB
        light, *tint = cv2.split(cv2.cvtColor(x, there))
        return cv2.cvtColor(cv2.merge([equalized(light), *tint]), back)


def _equalize_uint16(plane: Array) -> Array:
    running = _histogram(plane).cumsum()
    running -= running[plane.min()]
    return look_up(np.rint(running * (65535 / running[-1])), plane) if running[-1] else plane


def _histogram(plane: Array) -> Array:
    levels = white(plane) + 1
    return cv2.calcHist([plane], [0], None, [levels], [0, levels]).ravel().astype(np.int64)
