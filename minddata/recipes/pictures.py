"""An image in whichever form a caller holds it, as the file or the pixels that a recipe starts with."""

import inspect
import io
from typing import Any

import numpy as np
from PIL import Image

from minddata.codecs.orientation import ORIENTATION_TAG, TURNS, make_upright
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.transforms.values.decode import Decode

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


def is_file_object(value: object) -> bool:
    return callable(getattr(value, "read", None))


def name_of(file: object) -> str | None:
    """A file object's name, if it has one. An upload or a temporary file has none, or only a descriptor's number."""
    name = getattr(file, "name", None) if is_file_object(file) else None
    return name if isinstance(name, str) else None


def content_of(file: Any) -> bytes:
    """Read from the file's current position. A seekable file is put back there, so `to_source` can follow `predict`."""
    try:
        return _content_of(file)
    except DataError as error:
        error.file = name_of(file)
        raise
    except Exception as error:  # A closed file, a broken connection or a damaged archive: each has its own class.
        raise DataError(f"the file object cannot be read: {error}", file=name_of(file)) from error


def _content_of(file: Any) -> bytes:
    if inspect.iscoroutinefunction(file.read):
        raise DataError("the file object must be awaited. Pass `await file.read()`, or an upload's `.file`")
    start = file.tell() if hasattr(file, "seekable") and file.seekable() else None
    try:
        content = "" if isinstance(file, io.TextIOBase) else file.read()
    except UnicodeDecodeError:
        content = ""
    finally:
        if start is not None:
            file.seek(start)
    if isinstance(content, str):
        raise DataError('the file object is open in text mode. Open it with "rb"')
    if content:
        return bytes(content)
    if start is None:
        raise DataError("the stream is empty, or has been read already. To use it twice, keep its bytes")
    raise DataError("the file object has been read to its end. Call seek(0) first" if start else "the file is empty")


def as_decoded(image: object, decode: Decode) -> Array | None:
    """The image's own RGB pixels, if `decode` would give just those for its file. Otherwise None."""
    if decode.mode != "rgb" or decode.to_pil:
        return None
    if isinstance(image, Image.Image) and image.mode == "RGB" and not image.has_transparency_data:
        orientation = _orientation(image)
        image = make_upright(np.asarray(image), orientation if decode.apply_orientation else 1)
    if type(image) is np.ndarray and image.dtype == np.uint8 and image.shape[2:] == (3,):
        return image if 0 < image.size <= 3 * decode.max_pixels else None
    return None


def file_of(image: Image.Image) -> Array:
    """The image as a lossless file, so that `Decode` alone deals with palettes, alpha, depth and orientation."""
    file, exif = io.BytesIO(), Image.Exif()
    exif[ORIENTATION_TAG] = _orientation(image)
    if image.mode == "I" and image.format == "PPM":  # Pillow holds the 16 bits of such a file in 32.
        image = image.convert("I;16")
    if image.mode in _PNG_MODES:
        # Save a copy, because saving changes an image's attributes.
        image.copy().save(file, "PNG", compress_level=0, exif=exif)
    elif image.mode.startswith(("I", "F")):
        Image.fromarray(np.asarray(image)).save(file, "TIFF", exif=exif)
    else:
        image.convert("RGBA" if image.has_transparency_data else "RGB").save(file, "PNG", compress_level=0, exif=exif)
    return np.frombuffer(file.getbuffer(), np.uint8)


def pixels_of(file: Array, spec: TensorSpec) -> Array:
    """Decode a file to the channels and depth of `spec`, for a recipe that takes pixels."""
    shape = spec.shape or ()
    if spec.dtype is not None and spec.dtype != np.uint8:
        decode = Decode(mode="unchanged")
    elif len(shape) == 2 or shape[2:] == (1,):
        decode = Decode(mode="gray")
    else:
        decode = Decode(mode="rgba" if shape[2:] == (4,) else "rgb")
    pixels: Array = decode(file)
    return pixels[..., 0] if len(shape) == 2 and pixels.shape[2] == 1 else pixels


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation. The image is loaded first, because Pillow turns a TIFF as it loads, and drops the tag."""
    try:
        image.load()
        orientation = image.getexif().get(ORIENTATION_TAG, 1)
    except Exception as error:  # On a damaged file, Pillow raises exceptions of nearly every class.
        raise DataError(f"the PIL image cannot be read: {error}") from error
    return orientation if orientation in TURNS else 1
