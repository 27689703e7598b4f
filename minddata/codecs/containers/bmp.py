"""BMP."""

from minddata.codecs.header import Header
from minddata.codecs.libraries import open_with_pillow
from minddata.core.types import Array

_OS2_HEADER_SIZE = 12


def probe(data: Array) -> Header:
    image = open_with_pillow(data, "bmp")
    is_ordinary = data[14] != _OS2_HEADER_SIZE and data[28] == 24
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


def is_cut(data: Array) -> bool:
    return len(data) < int.from_bytes(data.data[2:6], "little")
