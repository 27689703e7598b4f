"""What is known of an image before any pixel is decoded."""

from typing import NamedTuple

from minddata.core.errors import BadFileError

FORMAT_NAMES = {
    "jpeg": "JPEG",
    "png": "PNG",
    "webp": "WebP",
    "tiff": "TIFF",
    "bmp": "BMP",
    "gif": "GIF",
    "pnm": "PNM",
    "jpeg2000": "JPEG 2000",
    "avif": "AVIF",
    "heic": "HEIC",
}


class Header(NamedTuple):
    """An image's format, and its size as stored: before `orientation`, 1 to 8 as in EXIF, is applied."""

    format: str
    height: int
    width: int
    orientation: int = 1
    has_alpha: bool = False
    colors: int = 3  # The channels before alpha: 1 for grey, 3 for colour, 0 for bands that are neither.
    kind: str = "ordinary"  # `format` and `kind` together pick the reader.
    has_palette: bool = False
    bits: int = 8  # The bits of one stored channel value.
    white: int | None = None  # The value of white, where that is not the largest one of the dtype.
    bands: int = 0  # Stored channels, where there may be more than colour and alpha.


def truncated(format: str) -> BadFileError:
    return BadFileError(f"truncated: the {FORMAT_NAMES[format]} file ends before its image does")


def corrupt(format: str) -> BadFileError:
    return BadFileError(f"corrupt: the {FORMAT_NAMES[format]} file is damaged, or of a rare kind that cannot be read")


def unsupported(what: str) -> BadFileError:
    return BadFileError(f"unsupported: {what}")
