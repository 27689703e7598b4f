"""The image ops, their enums and the file helpers, under MindSpore's `dataset.vision` names."""

from typing import TYPE_CHECKING

from minddata.transforms import (
    HWC2CHW,
    AutoAugmentPolicy,
    Border,
    CenterCrop,
    ConvertMode,
    Crop,
    Decode,
    HorizontalFlip,
    ImageBatchFormat,
    ImageReadMode,
    Inter,
    Letterbox,
    Normalize,
    NormalizePad,
    Pad,
    PadToMultiple,
    PadToSize,
    PadToWindow,
    RandomCrop,
    RandomCropDecodeResize,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Rescale,
    Resize,
    SliceMode,
    ToTensor,
    VerticalFlip,
)
from minddata.vision import transforms as transforms
from minddata.vision.absent import explain_absent

__all__ = [
    "HWC2CHW",
    "AutoAugmentPolicy",
    "Border",
    "CenterCrop",
    "ConvertMode",
    "Crop",
    "Decode",
    "HorizontalFlip",
    "ImageBatchFormat",
    "ImageReadMode",
    "Inter",
    "Letterbox",
    "Normalize",
    "NormalizePad",
    "Pad",
    "PadToMultiple",
    "PadToSize",
    "PadToWindow",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Rescale",
    "Resize",
    "SliceMode",
    "ToTensor",
    "VerticalFlip",
]

if not TYPE_CHECKING:  # A type checker would take every misspelt name for one that exists.
    __getattr__ = explain_absent
