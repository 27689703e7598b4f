"""Every op, the enums they take, and the base classes for ops of your own."""

from typing import TYPE_CHECKING

from minddata.core import absent as _absent
from minddata.core.composite import RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.transform import Transform
from minddata.transforms.blur import AdjustSharpness, GaussianBlur
from minddata.transforms.calls import Call
from minddata.transforms.choices import RandomApply, RandomChoice, RandomOrder, RandomSelectSubpolicy, UniformAugment
from minddata.transforms.colour import AdjustBrightness, AdjustContrast, AdjustGamma, AdjustHue, AdjustSaturation
from minddata.transforms.colour_space import ConvertColor, Grayscale, HsvToRgb, RgbToHsv
from minddata.transforms.compose import Compose
from minddata.transforms.conditions import And, HasAspect, HasChannels, HasDType, HasHeight, HasWidth, Not, Or
from minddata.transforms.crop import (
    CenterCrop,
    Crop,
    RandomCrop,
    RandomCropDecodeResize,
    RandomResizedCrop,
    ResizedCrop,
)
from minddata.transforms.decode import Decode
from minddata.transforms.enums import (
    AutoAugmentPolicy,
    Border,
    ConvertMode,
    ImageBatchFormat,
    ImageReadMode,
    Inter,
    Relational,
    SliceMode,
)
from minddata.transforms.erase import CutOut, Erase, RandomErasing
from minddata.transforms.fit import CenterCropOrPad, PadWithMask, RescaleExactly, ResizeBy, ResizeCapped, ResizeToFit
from minddata.transforms.flip import HorizontalFlip, RandomHorizontalFlip, RandomVerticalFlip, VerticalFlip
from minddata.transforms.flow import If, Repeat, Switch, While
from minddata.transforms.general import Concatenate, Duplicate, Fill, Mask, OneHot, Slice, Unique
from minddata.transforms.layout import HWC2CHW, TypeCast, ZerosLike
from minddata.transforms.linear import LinearTransformation
from minddata.transforms.mix import CutMixBatch, MixUp, MixUpBatch
from minddata.transforms.normalize import Normalize, NormalizePad, Rescale, ToTensor
from minddata.transforms.padding import DynamicPad, Pad, PadEnd, PadToMultiple, PadToSize, PadToWindow, make_padding
from minddata.transforms.patches import FiveCrop, SlicePatches, TenCrop
from minddata.transforms.pil import ToNumpy, ToPIL, ToType
from minddata.transforms.policies import AutoAugment, RandAugment, TrivialAugmentWide
from minddata.transforms.quantize import Dequantize, Quantize
from minddata.transforms.random_colour import (
    RandomAdjustSharpness,
    RandomAutoContrast,
    RandomColor,
    RandomColorAdjust,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomLighting,
    RandomPosterize,
    RandomSharpness,
    RandomSolarize,
)
from minddata.transforms.resize import Letterbox, RandomResize, Resize
from minddata.transforms.together import Together
from minddata.transforms.tone import AutoContrast, Equalize, Invert, Posterize, Solarize
from minddata.transforms.warp import Affine, Perspective, RandomAffine, RandomPerspective, RandomRotation, Rotate
from minddata.transforms.with_bbox import (
    BoundingBoxAugment,
    RandomCropWithBBox,
    RandomHorizontalFlipWithBBox,
    RandomResizedCropWithBBox,
    RandomResizeWithBBox,
    RandomVerticalFlipWithBBox,
    ResizeWithBBox,
)

__all__ = [
    "HWC2CHW",
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustGamma",
    "AdjustHue",
    "AdjustSaturation",
    "AdjustSharpness",
    "Affine",
    "And",
    "AutoAugment",
    "AutoAugmentPolicy",
    "AutoContrast",
    "Border",
    "BoundingBoxAugment",
    "Call",
    "CenterCrop",
    "CenterCropOrPad",
    "Compose",
    "Concatenate",
    "ConvertColor",
    "ConvertMode",
    "Crop",
    "CutMixBatch",
    "CutOut",
    "Decode",
    "Dequantize",
    "Duplicate",
    "DynamicPad",
    "Equalize",
    "Erase",
    "Fill",
    "FiveCrop",
    "GaussianBlur",
    "Grayscale",
    "HasAspect",
    "HasChannels",
    "HasDType",
    "HasHeight",
    "HasWidth",
    "HorizontalFlip",
    "HsvToRgb",
    "If",
    "ImageBatchFormat",
    "ImageReadMode",
    "ImageTransform",
    "Inter",
    "Invert",
    "Letterbox",
    "LinearTransformation",
    "Mask",
    "MixUp",
    "MixUpBatch",
    "Normalize",
    "NormalizePad",
    "Not",
    "OneHot",
    "Or",
    "Pad",
    "PadEnd",
    "PadToMultiple",
    "PadToSize",
    "PadToWindow",
    "PadWithMask",
    "Perspective",
    "Posterize",
    "Quantize",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutoContrast",
    "RandomChoice",
    "RandomColor",
    "RandomColorAdjust",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomCropWithBBox",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomHorizontalFlipWithBBox",
    "RandomInvert",
    "RandomLighting",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResize",
    "RandomResizeWithBBox",
    "RandomResizedCrop",
    "RandomResizedCropWithBBox",
    "RandomRotation",
    "RandomSelectSubpolicy",
    "RandomSharpness",
    "RandomSolarize",
    "RandomTransform",
    "RandomVerticalFlip",
    "RandomVerticalFlipWithBBox",
    "Relational",
    "Repeat",
    "Rescale",
    "RescaleExactly",
    "Resize",
    "ResizeBy",
    "ResizeCapped",
    "ResizeToFit",
    "ResizeWithBBox",
    "ResizedCrop",
    "RgbToHsv",
    "Rotate",
    "Slice",
    "SliceMode",
    "SlicePatches",
    "Solarize",
    "Switch",
    "TenCrop",
    "ToNumpy",
    "ToPIL",
    "ToTensor",
    "ToType",
    "Together",
    "Transform",
    "TrivialAugmentWide",
    "TypeCast",
    "UniformAugment",
    "Unique",
    "VerticalFlip",
    "While",
    "ZerosLike",
    "make_padding",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        _absent.no_attribute(__name__, name)


from minddata.transforms import transforms as transforms  # It reads `__all__`, so it comes last.
