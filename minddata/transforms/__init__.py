"""Every op, the enums they take, and the base classes for ops of your own."""

from minddata.core.composite import RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.transform import Transform
from minddata.transforms.compose import Compose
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
from minddata.transforms.normalize import Normalize, NormalizePad, Rescale, ToTensor
from minddata.transforms.padding import DynamicPad, Pad, PadEnd, PadToMultiple, PadToSize, PadToWindow, make_padding
from minddata.transforms.quantize import Dequantize, Quantize
from minddata.transforms.resize import Letterbox, Resize

__all__ = [
    "HWC2CHW",
    "AutoAugmentPolicy",
    "Border",
    "CenterCrop",
    "Compose",
    "ConvertMode",
    "Crop",
    "Decode",
    "Dequantize",
    "DynamicPad",
    "HorizontalFlip",
    "ImageBatchFormat",
    "ImageReadMode",
    "ImageTransform",
    "Inter",
    "Letterbox",
    "Normalize",
    "NormalizePad",
    "Pad",
    "PadEnd",
    "PadToMultiple",
    "PadToSize",
    "PadToWindow",
    "Quantize",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomTransform",
    "RandomVerticalFlip",
    "Relational",
    "Rescale",
    "Resize",
    "SliceMode",
    "ToTensor",
    "Transform",
    "TypeCast",
    "VerticalFlip",
    "ZerosLike",
    "make_padding",
]
