"""MindSpore 1.x's Python image ops: for PIL images up to `ToTensor`, and for channels-first arrays after it.

A name whose meaning has not changed is imported from `minddata.transforms`. Every other name is a function that builds
the old behaviour from today's ops.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minddata import transforms as today
from minddata.core.absent import no_attribute
from minddata.core.arguments import boolean, checked
from minddata.core.transform import Transform
from minddata.transforms import (
    HWC2CHW,
    AdjustGamma,
    AutoContrast,
    Border,
    CenterCrop,
    Equalize,
    FiveCrop,
    Grayscale,
    HsvToRgb,
    Inter,
    Invert,
    LinearTransformation,
    MixUp,
    RandomAffine,
    RandomColor,
    RandomColorAdjust,
    RandomErasing,
    RandomGrayscale,
    RandomHorizontalFlip,
    RandomLighting,
    RandomPerspective,
    RandomResizedCrop,
    RandomRotation,
    RandomSharpness,
    RandomVerticalFlip,
    Resize,
    RgbToHsv,
    TenCrop,
    ToPIL,
    UniformAugment,
)
from minddata.vision.c_transforms import Pad, RandomCrop

__all__ = [
    "HWC2CHW",
    "AdjustGamma",
    "AutoContrast",
    "Border",
    "CenterCrop",
    "Cutout",
    "Decode",
    "Equalize",
    "FiveCrop",
    "Grayscale",
    "HsvToRgb",
    "Inter",
    "Invert",
    "LinearTransformation",
    "MixUp",
    "Normalize",
    "NormalizePad",
    "Pad",
    "RandomAffine",
    "RandomColor",
    "RandomColorAdjust",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomLighting",
    "RandomPerspective",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSharpness",
    "RandomVerticalFlip",
    "Resize",
    "RgbToBgr",
    "RgbToHsv",
    "TenCrop",
    "ToPIL",
    "ToTensor",
    "ToType",
    "UniformAugment",
]


def Decode() -> Transform:
    """Turn an image file's bytes into an RGB PIL image.

    >>> Decode()(b"P6 2 1 255 abcdef").size
    (2, 1)
    """
    return today.Decode(to_pil=True)


class _DivideBy255(today.RescaleExactly, register=False):
    """`RescaleExactly` that refuses the same value ranges as `ToTensor`. It is shown and saved as `RescaleExactly`."""

    _objection = today.ToTensor._objection


_DivideBy255.__name__ = "RescaleExactly"


def ToTensor(output_type: Any = "float32") -> Transform:
    """Turn an HWC image into a CHW one and divide by 255, where today's op multiplies by 1/255.

    >>> ToTensor()([[[0, 255]]]).tolist()
    [[[0.0]], [[1.0]]]
    """
    cast = [] if today.ToTensor(output_type).output_type == "float32" else [today.TypeCast(output_type)]
    return today.Compose([today.PILToTensor(), _DivideBy255(1 / 255), *cast])


def ToType(output_type: Any) -> Transform:
    """`TypeCast`."""
    return today.ToType(output_type)


def Normalize(mean: Sequence[float], std: Sequence[float], *, is_hwc: bool = False) -> Transform:
    """Normalize the result of `ToTensor`: the channels come first, and `mean` and `std` are on the scale of 0 to 1.

    >>> Normalize([0.5, 0], [0.25, 1])([[[1.0]], [[1.0]]]).tolist()
    [[[2.0]], [[1.0]]]
    """
    return today.Normalize(mean, std, is_hwc)


def NormalizePad(
    mean: Sequence[float], std: Sequence[float], dtype: Any = "float32", *, is_hwc: bool = False
) -> Transform:
    """`Normalize`, then append one channel of zeros."""
    return today.NormalizePad(mean, std, dtype, is_hwc)


def RgbToBgr(is_hwc: bool = False) -> Transform:
    """Swap red and blue. The image says where its channels are, as for every op, so `is_hwc` has no effect."""
    checked("RgbToBgr: is_hwc", is_hwc, boolean)
    return today.ConvertColor(today.ConvertMode.COLOR_RGB2BGR)


def Cutout(length: int, num_patches: int = 1, *, is_hwc: bool = False) -> Transform:
    """Zero `num_patches` squares, each around a random place in a channels-first image.

    >>> Cutout(4)([[[1, 1], [1, 1]]]).tolist()
    [[[0, 0], [0, 0]]]
    """
    return today.CutOut(length, num_patches, is_hwc, centered=True)


__path__: list[str] = []  # With a `__path__`, a failed `from ... import` reaches the finder in core/absent.py.

if not TYPE_CHECKING:

    def __getattr__(name):
        no_attribute(__name__, name)
