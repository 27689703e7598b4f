"""Every op, the enums they take, and the base classes for ops of your own."""

from minddata.core.composite import RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.transform import Transform
from minddata.transforms.blur import AdjustSharpness, GaussianBlur
from minddata.transforms.colour import AdjustBrightness, AdjustContrast, AdjustGamma, AdjustHue, AdjustSaturation
from minddata.transforms.colour_space import ConvertColor, Grayscale, HsvToRgb, RgbToHsv
from minddata.transforms.compose import Compose
from minddata.transforms.control import RandomApply, RandomChoice, RandomOrder, RandomSelectSubpolicy, UniformAugment
from minddata.transforms.crop import CenterCrop, Crop, RandomCrop, RandomCropDecodeResize, RandomResizedCrop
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
from minddata.transforms.flip import HorizontalFlip, RandomHorizontalFlip, RandomVerticalFlip, VerticalFlip
from minddata.transforms.layout import HWC2CHW, TypeCast, ZerosLike
from minddata.transforms.linear import LinearTransformation
from minddata.transforms.normalize import Normalize, NormalizePad, Rescale, ToTensor
from minddata.transforms.padding import DynamicPad, Pad, PadEnd, PadToMultiple, PadToSize, PadToWindow, make_padding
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
from minddata.transforms.resize import Letterbox, Resize
from minddata.transforms.tone import AutoContrast, Equalize, Invert, Posterize, Solarize
from minddata.transforms.warp import Affine, Perspective, RandomAffine, RandomPerspective, RandomRotation, Rotate

__all__ = [
    "HWC2CHW",
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustGamma",
    "AdjustHue",
    "AdjustSaturation",
    "AdjustSharpness",
    "Affine",
    "AutoAugment",
    "AutoAugmentPolicy",
    "AutoContrast",
    "Border",
    "CenterCrop",
    "Compose",
    "ConvertColor",
    "ConvertMode",
    "Crop",
    "Decode",
    "Dequantize",
    "DynamicPad",
    "Equalize",
    "GaussianBlur",
    "Grayscale",
    "HorizontalFlip",
    "HsvToRgb",
    "ImageBatchFormat",
    "ImageReadMode",
    "ImageTransform",
    "Inter",
    "Invert",
    "Letterbox",
    "LinearTransformation",
    "Normalize",
    "NormalizePad",
    "Pad",
    "PadEnd",
    "PadToMultiple",
    "PadToSize",
    "PadToWindow",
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
    "RandomEqualize",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomLighting",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSelectSubpolicy",
    "RandomSharpness",
    "RandomSolarize",
    "RandomTransform",
    "RandomVerticalFlip",
    "Relational",
    "Rescale",
    "Resize",
    "RgbToHsv",
    "Rotate",
    "SliceMode",
    "Solarize",
    "ToNumpy",
    "ToPIL",
    "ToTensor",
    "ToType",
    "Transform",
    "TrivialAugmentWide",
    "TypeCast",
    "UniformAugment",
    "VerticalFlip",
    "ZerosLike",
    "make_padding",
]
