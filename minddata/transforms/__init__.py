"""Every op, the enums they take, and the base classes for ops of your own."""

from typing import TYPE_CHECKING

from minddata.core import absent as _absent
from minddata.core.composite import RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.transform import Transform
from minddata.transforms.annotations.together import Together
from minddata.transforms.annotations.with_bbox import (
    BoundingBoxAugment,
    RandomCropWithBBox,
    RandomHorizontalFlipWithBBox,
    RandomResizedCropWithBBox,
    RandomResizeWithBBox,
    RandomVerticalFlipWithBBox,
    ResizeWithBBox,
)
from minddata.transforms.augment.degrade import GaussianNoise, JpegCompression, MotionBlur, RandomGaussianBlur
from minddata.transforms.augment.erase import CutOut, Erase, RandomErasing
from minddata.transforms.augment.mix import CutMixBatch, MixUp, MixUpBatch
from minddata.transforms.augment.photometric import RandomPhotometricDistort
from minddata.transforms.augment.policies import AutoAugment, RandAugment, TrivialAugmentWide
from minddata.transforms.augment.random_colour import (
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
from minddata.transforms.augment.timm_policy import TimmRandAugment
from minddata.transforms.colour.adjust import AdjustBrightness, AdjustContrast, AdjustGamma, AdjustHue, AdjustSaturation
from minddata.transforms.colour.blur import AdjustSharpness, GaussianBlur
from minddata.transforms.colour.spaces import ConvertColor, Grayscale, HsvToRgb, RgbToHsv
from minddata.transforms.colour.tone import CLAHE, AutoContrast, Equalize, Invert, Posterize, Solarize
from minddata.transforms.control.calls import Call
from minddata.transforms.control.choices import (
    RandomApply,
    RandomChoice,
    RandomOrder,
    RandomSelectSubpolicy,
    UniformAugment,
)
from minddata.transforms.control.compose import Compose
from minddata.transforms.control.conditions import And, HasAspect, HasChannels, HasDType, HasHeight, HasWidth, Not, Or
from minddata.transforms.control.flow import If, Repeat, Switch, While
from minddata.transforms.control.views import Views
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
from minddata.transforms.geometry.affine import Affine, RandomAffine
from minddata.transforms.geometry.crop import (
    CenterCrop,
    CenterCropOrPad,
    Crop,
    RandomCrop,
    RandomCropDecodeResize,
    RandomResizedCrop,
    ResizedCrop,
)
from minddata.transforms.geometry.distort import ElasticTransform, GridDistortion
from minddata.transforms.geometry.fit import PadWithMask, RandomScale, ResizeBy, ResizeCapped, ResizeLeast, ResizeToFit
from minddata.transforms.geometry.flip import HorizontalFlip, RandomHorizontalFlip, RandomVerticalFlip, VerticalFlip
from minddata.transforms.geometry.iou_crop import RandomIoUCrop
from minddata.transforms.geometry.padding import (
    DynamicPad,
    Pad,
    PadEnd,
    PadIfNeeded,
    PadToMultiple,
    PadToSize,
    PadToWindow,
    make_padding,
)
from minddata.transforms.geometry.patches import FiveCrop, SlicePatches, TenCrop
from minddata.transforms.geometry.perspective import Perspective, RandomPerspective
from minddata.transforms.geometry.resize import Letterbox, RandomResize, Resize
from minddata.transforms.geometry.rotate import RandomRotate90, RandomRotation, Rotate
from minddata.transforms.geometry.tiles import Tiles
from minddata.transforms.geometry.torchvision_resize import TorchvisionResize
from minddata.transforms.geometry.zoom import RandomShortestSize, RandomZoomOut, ScaleJitter
from minddata.transforms.values.clip import Clip
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.general import Concatenate, Duplicate, Fill, Mask, OneHot, Slice, Unique
from minddata.transforms.values.labels import ReduceLabels
from minddata.transforms.values.layout import HWC2CHW, TypeCast, ZerosLike
from minddata.transforms.values.linear import LinearTransformation
from minddata.transforms.values.normalize import Normalize, NormalizePad, Rescale, RescaleExactly, ToTensor
from minddata.transforms.values.pil import PILToTensor, ToNumpy, ToPIL, ToType
from minddata.transforms.values.quantize import Dequantize, Quantize
from minddata.transforms.values.ranges import AssumeRange, IgnoreRange

__all__ = [
    "CLAHE",
    "HWC2CHW",
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustGamma",
    "AdjustHue",
    "AdjustSaturation",
    "AdjustSharpness",
    "Affine",
    "And",
    "AssumeRange",
    "AutoAugment",
    "AutoAugmentPolicy",
    "AutoContrast",
    "Border",
    "BoundingBoxAugment",
    "Call",
    "CenterCrop",
    "CenterCropOrPad",
    "Clip",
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
    "ElasticTransform",
    "Equalize",
    "Erase",
    "Fill",
    "FiveCrop",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "GridDistortion",
    "HasAspect",
    "HasChannels",
    "HasDType",
    "HasHeight",
    "HasWidth",
    "HorizontalFlip",
    "HsvToRgb",
    "If",
    "IgnoreRange",
    "ImageBatchFormat",
    "ImageReadMode",
    "ImageTransform",
    "Inter",
    "Invert",
    "JpegCompression",
    "Letterbox",
    "LinearTransformation",
    "Mask",
    "MixUp",
    "MixUpBatch",
    "MotionBlur",
    "Normalize",
    "NormalizePad",
    "Not",
    "OneHot",
    "Or",
    "PILToTensor",
    "Pad",
    "PadEnd",
    "PadIfNeeded",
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
    "RandomGaussianBlur",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomHorizontalFlipWithBBox",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomLighting",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizeWithBBox",
    "RandomResizedCrop",
    "RandomResizedCropWithBBox",
    "RandomRotate90",
    "RandomRotation",
    "RandomScale",
    "RandomSelectSubpolicy",
    "RandomSharpness",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomTransform",
    "RandomVerticalFlip",
    "RandomVerticalFlipWithBBox",
    "RandomZoomOut",
    "ReduceLabels",
    "Relational",
    "Repeat",
    "Rescale",
    "RescaleExactly",
    "Resize",
    "ResizeBy",
    "ResizeCapped",
    "ResizeLeast",
    "ResizeToFit",
    "ResizeWithBBox",
    "ResizedCrop",
    "RgbToHsv",
    "Rotate",
    "ScaleJitter",
    "Slice",
    "SliceMode",
    "SlicePatches",
    "Solarize",
    "Switch",
    "TenCrop",
    "Tiles",
    "TimmRandAugment",
    "ToNumpy",
    "ToPIL",
    "ToTensor",
    "ToType",
    "Together",
    "TorchvisionResize",
    "Transform",
    "TrivialAugmentWide",
    "TypeCast",
    "UniformAugment",
    "Unique",
    "VerticalFlip",
    "Views",
    "While",
    "ZerosLike",
    "make_padding",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        return _absent.legacy_module(__name__, name)


from minddata.transforms import transforms as transforms
