"""Read, write and measure images outside a pipeline. The enums are here too, as in MindSpore."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from minddata import codecs
from minddata.codecs.conversion import WHITE
from minddata.core.arguments import checked, integer, member
from minddata.core.errors import DataError
from minddata.core.exits import ends_before_exit
from minddata.core.tensor import from_user, spec_of
from minddata.core.types import Array
from minddata.transforms.colour.base import GREY_OR_RGB_MODES
from minddata.transforms.enums import (
    AutoAugmentPolicy,
    Border,
    ConvertMode,
    ImageBatchFormat,
    ImageReadMode,
    Inter,
    SliceMode,
)

__all__ = [
    "AutoAugmentPolicy",
    "Border",
    "ConvertMode",
    "ImageBatchFormat",
    "ImageReadMode",
    "Inter",
    "SliceMode",
    "encode_jpeg",
    "encode_png",
    "get_image_num_channels",
    "get_image_size",
    "read_file",
    "read_image",
    "write_file",
    "write_jpeg",
    "write_png",
]

FileName = str | os.PathLike[str] | Array

DECODE_MODES = {ImageReadMode.UNCHANGED: "unchanged", ImageReadMode.GRAYSCALE: "gray", ImageReadMode.COLOR: "rgb"}


@ends_before_exit
def encode_jpeg(image: Any, quality: int = 75) -> Array:
    """The bytes of a JPEG file, as a 1-D uint8 array, for a grey or RGB uint8 image. `quality` is 1 to 100.

    >>> encode_jpeg(np.zeros((8, 8, 3), np.uint8))[:2].tobytes().hex()
    'ffd8'
    """
    return codecs.encode_jpeg(_pixels(image), checked("quality", quality, integer(1, 100)))


@ends_before_exit
def encode_png(image: Any, compression_level: int = 6) -> Array:
    """The bytes of a PNG file, as a 1-D uint8 array, for a grey, RGB or RGBA image of uint8 or uint16.

    >>> encode_png(np.zeros((8, 8), np.uint8))[1:4].tobytes()
    b'PNG'
    """
    return codecs.encode_png(_pixels(image), checked("compression_level", compression_level, integer(0, 9)))


def get_image_num_channels(image: Any) -> int:
    """The number of channels of an array or a PIL image.

    >>> get_image_num_channels(np.zeros((4, 5)))
    1
    """
    return spec_of(_image(image)).channels or 0


def get_image_size(image: Any) -> list[int]:
    """[height, width] of an array or a PIL image.

    >>> get_image_size(np.zeros((4, 5, 3)))
    [4, 5]
    """
    return list(spec_of(_image(image)).size)


def read_file(filename: FileName) -> Array:
    """A file's bytes as a 1-D uint8 array. In a `map` it reads a column of paths."""
    try:
        return codecs.read_bytes(Path(_path(filename))).copy()
    except DataError as error:
        error.file = _path(filename)
        raise


@ends_before_exit
def read_image(filename: FileName, mode: ImageReadMode | str = ImageReadMode.UNCHANGED) -> Array:
    """An image file's pixels as (height, width, channels). GRAYSCALE and COLOR give upright uint8 pixels, on white.

    UNCHANGED gives them as they are stored: with their depth and alpha, and not turned by EXIF orientation.
    """
    channels = DECODE_MODES[checked("mode", mode, member(ImageReadMode))]
    try:
        data, is_upright = read_file(filename), channels != "unchanged"
        pixels = codecs.decode(data, mode=channels, apply_orientation=is_upright, background=WHITE, all_pages=None)
    except DataError as error:
        error.file = _path(filename)
        raise
    return np.require(pixels, requirements="W")


def write_file(filename: FileName, data: Any) -> None:
    """Write bytes, or a 1-D uint8 array, to a file."""
    content = from_user(data)
    if content.dtype != np.uint8 or content.ndim != 1:
        raise TypeError(f"data must be bytes or a 1-D uint8 array, but is {spec_of(content)}")
    Path(_path(filename)).write_bytes(content.tobytes())


def write_jpeg(filename: FileName, image: Any, quality: int = 75) -> None:
    """Write what `encode_jpeg` gives to a file."""
    write_file(filename, encode_jpeg(image, quality))


def write_png(filename: FileName, image: Any, compression_level: int = 6) -> None:
    """Write what `encode_png` gives to a file."""
    write_file(filename, encode_png(image, compression_level))


def _path(filename: FileName) -> str:
    """The path as a string. In a `map`, a path arrives as an array that holds one string."""
    if not isinstance(filename, np.ndarray):
        return os.fspath(filename)
    if filename.size != 1 or filename.dtype.kind not in "US":
        raise TypeError(f"filename must be one path, but is {spec_of(filename)}")
    return os.fsdecode(filename.item())


def _image(value: Any) -> Array:
    image = from_user(value)
    if image.dtype.kind not in "biuf" or image.ndim == 0:
        raise TypeError(f"image must be an array or a PIL image, but is {type(value).__name__}")
    return image


def _pixels(value: Any) -> Array:
    image = _image(value)
    spec = spec_of(image)
    if spec.pil and spec.pil.name not in GREY_OR_RGB_MODES:
        raise DataError(f'needs a grey or RGB image, but got a PIL image of mode "{spec.pil.name}". Convert it first.')
    return np.asarray(np.moveaxis(image, 0, -1) if spec.layout == "CHW" else image)
