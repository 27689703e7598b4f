"""Pixels to JPEG, PNG and WebP files."""

import cv2
import numpy as np

from minddata.core.errors import DataError
from minddata.core.types import Array

_JPEG_MAX_SIDE = 65_500
_PNG_MAX_SIDE = 1_000_000
_WEBP_MAX_SIDE = 16_383


def encode_jpeg(image: Array, quality: int) -> Array:
    """A grey or RGB uint8 image as the bytes of a JPEG file."""
    _check(image, "JPEG", ("uint8",), (1, 3), _JPEG_MAX_SIDE)
    return _encode(image, ".jpg", [cv2.IMWRITE_JPEG_QUALITY, quality])


def encode_png(image: Array, compression_level: int) -> Array:
    """A grey, RGB or RGBA image, uint8 or uint16, as the bytes of a PNG file."""
    _check(image, "PNG", ("uint8", "uint16"), (1, 3, 4), _PNG_MAX_SIDE)
    return _encode(image, ".png", [cv2.IMWRITE_PNG_COMPRESSION, compression_level])


def encode_webp(image: Array, quality: int) -> Array:
    """A grey, RGB or RGBA uint8 image as the bytes of a lossy WebP file."""
    _check(image, "WebP", ("uint8",), (1, 3, 4), _WEBP_MAX_SIDE)
    return _encode(image, ".webp", [cv2.IMWRITE_WEBP_QUALITY, quality])


def _check(image: Array, name: str, dtypes: tuple[str, ...], channels: tuple[int, ...], max_side: int) -> None:
    if image.dtype not in dtypes:
        raise DataError(f"{name} holds {' or '.join(dtypes)} pixels, not {image.dtype}. Scale and cast them first.")
    if image.ndim != 2 and (image.ndim != 3 or image.shape[2] not in channels):
        counts = " or ".join(map(str, channels))
        raise DataError(f"{name} needs an (H, W) or (H, W, C) image with C of {counts}, not shape {image.shape}.")
    if not all(1 <= side <= max_side for side in image.shape[:2]):
        raise DataError(f"a {name} image has 1 to {max_side:,} pixels a side, but this one's shape is {image.shape}.")


def _encode(image: Array, extension: str, parameters: list[int]) -> Array:
    if image.ndim == 3 and image.shape[2] > 1:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    succeeded, encoded = cv2.imencode(extension, image, parameters)
    if not succeeded:
        raise DataError(f"an image of shape {image.shape} could not be encoded.")
    return np.ravel(encoded)
