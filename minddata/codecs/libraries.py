"""OpenCV and Pillow as readers. A reader gives (H, W, C) pixels at the file's depth, in RGB order, alpha last."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

import cv2
import numpy as np
from PIL import Image

from minddata.codecs.header import Header
from minddata.core.errors import BadFileError
from minddata.core.types import Array

_PILLOW_CLASSES = {
    "jpeg": "PIL.JpegImagePlugin:JpegImageFile",
    "png": "PIL.PngImagePlugin:PngImageFile",
    "webp": "PIL.WebPImagePlugin:WebPImageFile",
    "tiff": "PIL.TiffImagePlugin:TiffImageFile",
    "bmp": "PIL.BmpImagePlugin:BmpImageFile",
    "gif": "PIL.GifImagePlugin:GifImageFile",
    "jpeg2000": "PIL.Jpeg2KImagePlugin:Jpeg2KImageFile",
    "avif": "PIL.AvifImagePlugin:AvifImageFile",
}


class DecoderError(Exception):
    """A library gave up on the file. `decode` works out why."""


@contextmanager
def library_errors() -> Iterator[None]:
    """Turn a library's exceptions into `DecoderError`. On a damaged file, Pillow and libheif raise nearly any class."""
    try:
        yield
    except (BadFileError, ImportError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise BadFileError("too large: Pillow reads this kind of file, and it has more pixels than it allows") from None
    except Exception as error:
        raise DecoderError from error


def imdecode(data: Array, flags: int = cv2.IMREAD_UNCHANGED) -> Array:
    try:
        pixels = cv2.imdecode(data, flags)
    except cv2.error as error:
        raise MemoryError if error.code == cv2.Error.StsNoMem else DecoderError from error
    if pixels is None:
        raise DecoderError
    return pixels if pixels.ndim == 3 else pixels[..., None]


def read_with_opencv(data: Array, header: Header) -> Array:
    pixels = imdecode(data)
    channels = pixels.shape[2]
    if channels == 4 and header.colors == 1:
        return pixels[..., ::3]  # OpenCV widens grey with alpha to four channels.
    if channels < 3:
        return pixels
    if pixels.dtype not in (np.uint8, np.uint16, np.float32):
        return pixels[..., [2, 1, 0, 3][:channels]]
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if channels == 3 else cv2.COLOR_BGRA2RGBA, dst=pixels)


def open_with_pillow(data: Array, format: str) -> Image.Image:
    """The image, not yet decoded. `Image.open` would guess the format anew and apply Pillow's own pixel limit."""
    plugin = resolve_name(_PILLOW_CLASSES[format])
    with library_errors():
        image: Image.Image = plugin(io.BytesIO(data.data))
    return image


def _open_to_decode(data: Array, header: Header) -> Image.Image:
    image = open_with_pillow(data, header.format)
    if header.format == "tiff":  # Pillow applies its pixel limit here too, unless the image has its memory already.
        image.im = Image.new(image.mode, (header.width, header.height), None).im
    return image


def read_with_pillow(data: Array, header: Header) -> Array:
    image = _open_to_decode(data, header)
    mode = ("L" if header.colors == 1 else "RGB") + ("A" if header.has_alpha else "")
    with library_errors():
        keep = image.mode == mode or image.mode.startswith(("I", "F"))  # Converting deep grey would clip it.
        pixels = np.array(image if keep else image.convert(mode))
    return np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("="), copy=False))


def refuse(data: Array, header: Header) -> Array:
    raise DecoderError


def read_palette_indices(data: Array, header: Header) -> Array:
    with library_errors():
        return np.atleast_3d(np.array(_open_to_decode(data, header), np.uint8))
