"""BMP."""

from minddata.codecs.header import Header
from minddata.codecs.libraries import open_with_pillow, read_with_pillow
from minddata.core.types import Array

_HEADER_SIZE_AT, _BITS_AT = 14, 28
_OS2_HEADER_SIZE = 12


def probe(data: Array) -> Header:
    image = open_with_pillow(data, "bmp")
    is_ordinary = data[_HEADER_SIZE_AT] != _OS2_HEADER_SIZE and data[_BITS_AT] == 24
    return Header(
        "bmp",
        image.height,
        image.width,
        has_alpha=image.mode == "RGBA",
        colors=1 if image.mode in ("1", "L") else 3,
        kind="ordinary" if is_ordinary else "not 24-bit",
        has_palette=image.mode == "P",
        bits=1 if image.mode == "1" else 8,
    )


def read(data: Array, header: Header) -> Array:
    pixels = read_with_pillow(data, header)
    if header.has_alpha and not pixels[..., 3].any():  # Some programs declare alpha and never fill it in.
        pixels[..., 3] = 255
    return pixels


def is_cut(data: Array) -> bool:
    return len(data) < int.from_bytes(data.data[2:6], "little")
