"""An image file's bytes to pixels."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from minddata.codecs.orientation import make_upright
from minddata.codecs.signatures import image_format, why_no_image
from minddata.core.errors import BadFileError
from minddata.core.types import Array

MAX_PIXELS = 2**28
MODES = ("rgb", "bgr", "gray", "rgba", "unchanged", "index")


class Header(NamedTuple):
    format: str
    height: int
    width: int
    orientation: int
    has_alpha: bool


def probe(data: Array) -> Header:
    name = image_format(data.data)
    if name is None:
        raise BadFileError(why_no_image(data[:256].tobytes()))
    try:
        image = Image.open(io.BytesIO(data.data))
        return Header(name, image.height, image.width, image.getexif().get(274) or 1, image.has_transparency_data)
    except OSError:
        raise BadFileError("truncated or corrupt") from None


def decode(
    data: Array,
    *,
    mode: str = "rgb",
    apply_orientation: bool = True,
    background: tuple[int, int, int] | None = None,
    max_pixels: int = MAX_PIXELS,
    reduction: int = 1,
) -> Array:
    header = probe(data)
    if header.height * header.width > max_pixels:
        raise BadFileError("too large")
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | {1: 0, 2: 16, 4: 32, 8: 64}[reduction]
    pixels = cv2.imdecode(data, flags)
    if pixels is None:
        raise BadFileError("truncated or corrupt")
    if mode != "rgb" or background is not None:
        raise NotImplementedError(mode)
    return np.ascontiguousarray(make_upright(pixels, header.orientation if apply_orientation else 1))
