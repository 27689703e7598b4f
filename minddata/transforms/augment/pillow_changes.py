"""The changes that torchvision's and timm's policies draw from. On a PIL image each gives Pillow's pixels."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.augment.random_colour import _BrightenOnce
from minddata.transforms.colour.adjust import AdjustContrast, AdjustSaturation
from minddata.transforms.colour.base import ColourOp, look_up, white
from minddata.transforms.colour.blur import PillowSharpness
from minddata.transforms.colour.tone import AutoContrast, Equalize, Invert, Posterize, Solarize
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.rotate import RandomRotation
from minddata.transforms.geometry.warp import pillow_warp

WITHOUT_AMOUNT = {"AutoContrast": AutoContrast(), "Equalize": Equalize(), "Invert": Invert()}


class _LiftDarkHalf(ColourOp):
    pointwise: ClassVar[bool] = True
    _uses_white = True

    levels: int

    def _recolour(self, x: Array) -> Array:
        table = np.arange(white(x) + 1)
        table[: len(table) // 2] += self.levels * (white(x) // 255)
        return look_up(table, x)


def side_along(name: str, size: tuple[int, int]) -> int:
    """The width for a change such as "TranslateX", and the height for "TranslateY"."""
    height, width = size
    return width if name.endswith("X") else height


def pillow_change(
    name: str, amount: float, x: TensorSpec, interpolation: Inter, fill_value: float | Sequence[float]
) -> list[Transform]:
    """The ops for the change of this name.

    Depending on the change, `amount` is a slope, pixels, degrees, a factor, the bits to keep or a level. A shear keeps
    the top left corner in place.
    """
    matrices = {
        "ShearX": (1, amount, 0, 0, 1, 0),
        "ShearY": (1, 0, 0, amount, 1, 0),
        "TranslateX": (1, 0, amount, 0, 1, 0),
        "TranslateY": (1, 0, 0, 0, 1, amount),
    }
    if name in matrices:
        return [pillow_warp(x, matrices[name], interpolation, fill_value)]
    match name:
        case "Rotate":
            return [RandomRotation._of(degrees=(amount, amount), resample=interpolation, fill_value=fill_value)]
        case "Brightness":
            return [_BrightenOnce._of(brightness_factor=amount)]
        case "Color":
            return [AdjustSaturation._of(saturation_factor=amount)]
        case "Contrast":
            return [AdjustContrast._of(contrast_factor=amount)]
        case "Sharpness":
            return [PillowSharpness._of(sharpness_factor=amount)]
        case "Posterize":
            return [Posterize._of(bits=max(int(amount), 0))] if amount < 8 else []
        case "Solarize":
            return [Solarize._of(threshold=(amount, amount))] if amount <= 255 else []
        case "SolarizeAdd":
            return [_LiftDarkHalf._of(levels=int(amount))]
    return [WITHOUT_AMOUNT[name]]
