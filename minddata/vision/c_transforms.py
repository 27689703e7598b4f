"""MindSpore 1.x's C++ image ops.

A name whose meaning has not changed is imported from `minddata.transforms`. Every other name is a function that builds
the old behaviour from today's ops. The C++ ops follow OpenCV for any input, so `ToNumpy` goes first wherever today's op
would follow Pillow for a PIL image.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from minddata import transforms as today
from minddata.core.absent import no_attribute
from minddata.core.arguments import FillValue, SideOrSize, boolean, checked, is_sequence
from minddata.core.slips import refusing_two_sides
from minddata.core.transform import Transform
from minddata.transforms import (
    HWC2CHW,
    AdjustGamma,
    AutoAugment,
    AutoAugmentPolicy,
    Border,
    BoundingBoxAugment,
    ConvertColor,
    ConvertMode,
    Crop,
    CutMixBatch,
    CutOut,
    GaussianBlur,
    HorizontalFlip,
    ImageBatchFormat,
    Inter,
    Invert,
    MixUpBatch,
    Normalize,
    NormalizePad,
    RandomAdjustSharpness,
    RandomAutoContrast,
    RandomCropDecodeResize,
    RandomEqualize,
    RandomHorizontalFlip,
    RandomHorizontalFlipWithBBox,
    RandomInvert,
    RandomLighting,
    RandomPosterize,
    RandomResizedCropWithBBox,
    RandomSelectSubpolicy,
    RandomSharpness,
    RandomSolarize,
    RandomVerticalFlip,
    RandomVerticalFlipWithBBox,
    Rescale,
    Rotate,
    SliceMode,
    SlicePatches,
    UniformAugment,
    VerticalFlip,
)
from minddata.transforms.arguments import Ratio, Scale
from minddata.transforms.geometry.padding import Sides
from minddata.transforms.geometry.resize import RANDOM_INTERPOLATIONS

__all__ = [
    "HWC2CHW",
    "AdjustGamma",
    "AutoAugment",
    "AutoAugmentPolicy",
    "AutoContrast",
    "Border",
    "BoundingBoxAugment",
    "CenterCrop",
    "ConvertColor",
    "ConvertMode",
    "Crop",
    "CutMixBatch",
    "CutOut",
    "Decode",
    "Equalize",
    "GaussianBlur",
    "HorizontalFlip",
    "ImageBatchFormat",
    "Inter",
    "Invert",
    "MixUpBatch",
    "Normalize",
    "NormalizePad",
    "Pad",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomAutoContrast",
    "RandomColor",
    "RandomColorAdjust",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomCropWithBBox",
    "RandomEqualize",
    "RandomHorizontalFlip",
    "RandomHorizontalFlipWithBBox",
    "RandomInvert",
    "RandomLighting",
    "RandomPosterize",
    "RandomResize",
    "RandomResizeWithBBox",
    "RandomResizedCrop",
    "RandomResizedCropWithBBox",
    "RandomRotation",
    "RandomSelectSubpolicy",
    "RandomSharpness",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomVerticalFlipWithBBox",
    "Rescale",
    "Resize",
    "ResizeWithBBox",
    "RgbToBgr",
    "Rotate",
    "SliceMode",
    "SlicePatches",
    "SoftDvppDecodeRandomCropResizeJpeg",
    "SoftDvppDecodeResizeJpeg",
    "UniformAugment",
    "VerticalFlip",
]


def Decode(rgb: bool = True) -> Transform:
    """Turn an image file's bytes into an array of RGB, or else of BGR.

    >>> Decode(rgb=False)(b"P6 1 1 255 abc").tolist()
    [[[99, 98, 97]]]
    """
    return today.Decode(mode="rgb" if checked("Decode: rgb", rgb, boolean) else "bgr")


def RgbToBgr() -> Transform:
    """Swap red and blue."""
    return ConvertColor(ConvertMode.COLOR_RGB2BGR)


def Resize(size: SideOrSize, interpolation: Inter = Inter.LINEAR) -> Transform:
    """`Resize`. With one number for the short side, the long side is rounded to the nearest pixel, not down.

    >>> Resize(2)([[0.0] * 7] * 4).shape
    (2, 4)
    """
    return _on_arrays(_rounded(today.Resize(size, interpolation)))


def RandomResize(size: SideOrSize) -> Transform:
    """`Resize` with NEAREST, BILINEAR, BICUBIC or AREA."""
    op = today.RandomResize(size)
    if not isinstance(op.size, int):
        return op
    return _on_arrays(today.RandomChoice([_rounded(today.Resize(size, each)) for each in RANDOM_INTERPOLATIONS]))


def ResizeWithBBox(size: SideOrSize, interpolation: Inter = Inter.LINEAR) -> Transform:
    """`Resize` of an image and its boxes."""
    op = today.ResizeWithBBox(size, interpolation)
    return _with_boxes(Resize(size, interpolation)) if isinstance(op.size, int) else op


def RandomResizeWithBBox(size: SideOrSize) -> Transform:
    """`RandomResize` of an image and its boxes."""
    op = today.RandomResizeWithBBox(size)
    return _with_boxes(RandomResize(size)) if isinstance(op.size, int) else op


def SoftDvppDecodeResizeJpeg(size: SideOrSize) -> Transform:
    """`Decode` and `Resize`, as MindSpore 1.8 replaced this op. The pixels are not those of Ascend's decoder."""
    return today.Compose([Decode(), _rounded(today.Resize(size))])


def SoftDvppDecodeRandomCropResizeJpeg(
    size: SideOrSize, scale: Scale = (0.08, 1.0), ratio: Ratio = (3 / 4, 4 / 3), max_attempts: int = 10
) -> Transform:
    """`RandomCropDecodeResize`, as MindSpore 1.8 replaced this op. The pixels are not those of Ascend's decoder."""
    return RandomCropDecodeResize(size, scale, ratio, max_attempts=max_attempts)


def Pad(padding: Sides, fill_value: FillValue = 0, padding_mode: Border = Border.CONSTANT) -> Transform:
    """`Pad`, where two numbers mean (left and top, right and bottom).

    >>> Pad((1, 0))([[7]]).tolist()
    [[0, 0], [0, 7]]
    """
    return today.Pad(_sides(padding), fill_value, padding_mode)


@refusing_two_sides
def RandomCrop(
    size: SideOrSize,
    padding: Sides | None = None,
    pad_if_needed: bool = False,
    fill_value: FillValue = 0,
    padding_mode: Border = Border.CONSTANT,
) -> Transform:
    """Today's op, except that two numbers for `padding` mean (left and top, right and bottom)."""
    return today.RandomCrop(size, **_padding_keywords(padding, pad_if_needed, fill_value, padding_mode))


@refusing_two_sides
def RandomCropWithBBox(
    size: SideOrSize,
    padding: Sides | None = None,
    pad_if_needed: bool = False,
    fill_value: FillValue = 0,
    padding_mode: Border = Border.CONSTANT,
) -> Transform:
    """Today's op, except that two numbers for `padding` mean (left and top, right and bottom)."""
    return today.RandomCropWithBBox(size, **_padding_keywords(padding, pad_if_needed, fill_value, padding_mode))


def CenterCrop(size: SideOrSize) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.CenterCrop(size))


def RandomResizedCrop(
    size: SideOrSize,
    scale: Scale = (0.08, 1.0),
    ratio: Ratio = (3 / 4, 4 / 3),
    interpolation: Inter = Inter.BILINEAR,
    max_attempts: int = 10,
) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.RandomResizedCrop(size, scale, ratio, interpolation, max_attempts))


def RandomAffine(
    degrees: Any,
    translate: Sequence[float] | None = None,
    scale: Sequence[float] | None = None,
    shear: Any = None,
    resample: Inter = Inter.NEAREST,
    fill_value: FillValue = 0,
) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.RandomAffine(degrees, translate, scale, shear, resample, fill_value))


def RandomRotation(
    degrees: Any,
    resample: Inter = Inter.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill_value: FillValue = 0,
) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.RandomRotation(degrees, resample, expand, center, fill_value))


def RandomColorAdjust(
    brightness: Any = (1, 1), contrast: Any = (1, 1), saturation: Any = (1, 1), hue: Any = (0, 0)
) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.RandomColorAdjust(brightness, contrast, saturation, hue))


def RandomColor(degrees: Sequence[float] = (0.1, 1.9)) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.RandomColor(degrees))


def AutoContrast(cutoff: float = 0.0, ignore: int | Sequence[int] | None = None) -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.AutoContrast(cutoff, ignore))


def Equalize() -> Transform:
    """Today's op, with a PIL image turned into an array first."""
    return _on_arrays(today.Equalize())


def _on_arrays(op: Transform) -> Transform:
    return today.Compose([today.ToNumpy(), op])


def _rounded(op: today.Resize) -> Transform:
    if not isinstance(op.size, int):
        return op
    return today.ResizeToFit(op.size, op.interpolation, cover=True, rounding="sam")  # "sam" rounds halves up.


def _with_boxes(op: Transform) -> Transform:
    return today.Together([op], ["image", "boxes"], box_format="xywh")


def _padding_keywords(padding: Any, pad_if_needed: bool, fill_value: FillValue, mode: Border) -> dict[str, Any]:
    """The padding arguments as keywords, so that the check for `RandomCrop(224, 224)` does not run a second time."""
    return {"padding": _sides(padding), "pad_if_needed": pad_if_needed, "fill_value": fill_value, "padding_mode": mode}


def _sides(padding: Any) -> Any:
    """Expand two numbers into (left, top, right, bottom). Any other value is left for the op to accept or refuse."""
    if is_sequence(padding) and len(padding) == 2 and not is_sequence(padding[0]):
        return padding[0], padding[0], padding[1], padding[1]
    return padding


__path__: list[str] = []  # With a `__path__`, a failed `from ... import` reaches the finder in core/absent.py.

if not TYPE_CHECKING:

    def __getattr__(name):
        no_attribute(__name__, name)
