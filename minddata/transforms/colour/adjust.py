"""Brightness, contrast, saturation, hue and gamma."""

from typing import Annotated, Any, ClassVar

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from minddata.core.arguments import number
from minddata.core.stages import Picture, Stage
from minddata.core.types import Array
from minddata.core.value_range import UNIT
from minddata.transforms.colour.base import ColourOp, LevelOp, as_rows, blend, grey, look_up, white

MAX_FACTOR = 1 << 24
Factor = Annotated[float, number(0, MAX_FACTOR)]


class AdjustBrightness(ColourOp):
    """Multiply every value by a factor: 0 gives black, 1 the same image.

    >>> AdjustBrightness(1.5)(np.uint8([[10, 200]])).tolist()
    [[15, 255]]
    """

    pointwise: ClassVar[bool] = True

    brightness_factor: Factor

    def _recolour(self, x: Array) -> Array:
        if x.dtype == np.uint8:
            return cv2.convertScaleAbs(as_rows(x), alpha=min(self.brightness_factor, 255)).reshape(x.shape)
        return blend(np.zeros_like(x), x, self.brightness_factor)

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageEnhance.Brightness(image).enhance(self.brightness_factor)

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "brightness", self.brightness_factor)


class AdjustContrast(ColourOp):
    """Scale each value's distance from the image's mean grey: 0 gives plain grey, 1 the same image.

    >>> AdjustContrast(2)(np.uint8([[90, 110]])).tolist()
    [[80, 120]]
    """

    _needs_rgb = True

    contrast_factor: Factor

    def _recolour(self, x: Array) -> Array:
        mean = cv2.mean(grey(x))[0]
        return blend(np.full_like(x, mean if x.dtype.kind == "f" else round(mean)), x, self.contrast_factor)

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageEnhance.Contrast(image).enhance(self.contrast_factor)

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "contrast", self.contrast_factor)


class AdjustSaturation(ColourOp):
    """Scale each pixel's distance from its own grey: 0 gives a grey image, 1 the same image.

    >>> AdjustSaturation(0)(np.uint8([[[255, 0, 0]]])).tolist()
    [[[76, 76, 76]]]
    """

    _needs_rgb = True

    saturation_factor: Factor

    def _recolour(self, x: Array) -> Array:
        return x if x.shape[2] == 1 else blend(cv2.cvtColor(grey(x), cv2.COLOR_GRAY2RGB), x, self.saturation_factor)

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        return ImageEnhance.Color(image).enhance(self.saturation_factor)

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "saturation", self.saturation_factor)


class AdjustHue(ColourOp):
    """Turn every colour round the colour wheel, by -0.5 to 0.5 of a full turn.

    >>> AdjustHue(0.5)(np.float32([[[1, 0, 0]]])).round(3).tolist()
    [[[0.0, 1.0, 1.0]]]
    """

    _needs_rgb = True

    hue_factor: Annotated[float, number(-0.5, 0.5)]

    def _recolour(self, x: Array) -> Array:
        if x.shape[2] == 1:
            return x
        if x.dtype == np.uint8:
            return cv2.cvtColor(self._turn(cv2.cvtColor(x, cv2.COLOR_RGB2HSV_FULL)), cv2.COLOR_HSV2RGB_FULL)
        # HSV has no room for negative values, and a hue stays the same when grey is added.
        darkest = x.min(axis=2, keepdims=True).astype(np.float32)
        hsv = cv2.cvtColor(x - darkest, cv2.COLOR_RGB2HSV)
        hsv[..., 0] = (hsv[..., 0] + 360 * self.hue_factor) % 360
        turned: Array = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) + darkest
        return turned if x.dtype.kind == "f" else turned.round()

    def _by_pillow(self, image: Image.Image) -> Image.Image:
        if image.mode == "L":
            return image
        return Image.frombytes("HSV", image.size, self._turn(np.asarray(image.convert("HSV"))).tobytes()).convert("RGB")

    def _stage(self, x: Picture) -> Stage:
        return self._recolouring(x, "hue", self.hue_factor)

    def _turn(self, hsv: Array) -> Array:
        row = np.zeros(hsv.shape[1] * 3, np.uint8)
        row[::3] = int(self.hue_factor * 255) % 256
        turned: Array = as_rows(hsv) + row  # uint8 wraps round, as a hue does.
        return turned.reshape(hsv.shape)


class AdjustGamma(LevelOp):
    """Compute `gain * x ** gamma` with black as 0 and white as 1, and clip to those. A gamma above 1 darkens.

    >>> AdjustGamma(2)(np.uint8([[0, 128, 255]])).tolist()
    [[0, 64, 255]]
    """

    pointwise: ClassVar[bool] = True
    _usual_range = UNIT

    gamma: Factor
    gain: Annotated[float, number(-MAX_FACTOR, MAX_FACTOR)] = 1

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            share = np.clip(self.gain * np.maximum((x - black) / (white - black), 0) ** self.gamma, 0, 1)
        result: Array = share * (white - black) + black
        return result

    def _on_integers(self, x: Array) -> Array:
        # Scale white to just under 256, so that cutting off the fraction gives every level an equal share.
        return look_up(np.linspace(0, 1, white(x) + 1) ** self.gamma * (white(x) + 0.999) * self.gain, x)
