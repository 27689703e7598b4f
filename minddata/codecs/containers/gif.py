"""GIF."""

from minddata.codecs.header import Header
from minddata.codecs.libraries import open_with_pillow
from minddata.core.types import Array


def probe(data: Array) -> Header:
    image = open_with_pillow(data, "gif")
    return Header("gif", image.height, image.width, has_alpha=image.has_transparency_data, has_palette=True)


def is_cut(data: Array) -> bool:
    return data[-2:].tobytes() != b"\0;"
