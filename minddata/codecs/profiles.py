"""From the colour profile that a file carries to sRGB."""

import functools
import io
import itertools
import struct
import warnings
from typing import Any

import numpy as np
from PIL import Image

from minddata.codecs.containers import heif
from minddata.codecs.header import Header, unsupported
from minddata.codecs.libraries import DecoderError, library_errors, open_with_pillow
from minddata.core.types import Array

MARKS = {"jpeg": b"ICC_PROFILE", "png": b"iCCP", "webp": b"ICCP", "tiff": b"", "jpeg2000": b"", "avif": b""}
"""The formats whose profile Pillow reads, each with bytes that a file must contain if it has a profile."""
MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
CUBE = np.array([list(itertools.product(range(0, 256, 15), repeat=3))], np.uint8)
"""A profile that moves none of these colours by more than a level counts as sRGB."""
PRIMARIES = {
    9: ((0.67348, 0.27904, -0.00193), (0.16566, 0.67534, 0.02998), (0.12505, 0.04561, 0.79684)),  # Rec. 2020
    12: ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)),  # Display P3
}
"""Red, green and blue as XYZ under D50, by the number that HEIC and AVIF files give in place of a profile."""
HDR_TRANSFERS = 16, 18  # PQ and HLG.


def transform_for(data: Array, header: Header) -> Any:
    """The Pillow transform from the file's profile to sRGB.

    None if it has no usable profile, or one that equals sRGB.
    """
    profile, mode = _embedded(data, header)
    if not profile and header.format in ("heic", "avif"):
        profile = _named(*heif.colour_codes(data) or (0, 0))
    transform = _transform(profile) if isinstance(profile, bytes) and profile else None
    suitable = ("CMYK",) if mode == "CMYK" else ("RGB", "L") if header.colors == 1 else ("RGB",)
    if transform and transform.input_mode not in suitable:
        _warn(f"it is for {transform.input_mode} pixels, but the image is {mode}")
        return None
    return transform


def _embedded(data: Array, header: Header) -> tuple[object, str]:
    """The file's ICC profile if it has one, and the Pillow mode of its pixels."""
    mode = "L" if header.colors == 1 else "RGB"
    if header.format == "heic":
        return heif.heic_profile(data), mode
    if header.format not in MARKS or MARKS[header.format] not in data.tobytes():
        return None, mode
    try:
        image = open_with_pillow(data, header.format)
    except DecoderError:  # Whether the file is bad is for its decoder to say.
        return None, mode
    return image.info.get("icc_profile"), image.mode


@functools.lru_cache(32)
def _named(primaries: int, transfer: int) -> bytes | None:
    """sRGB's profile with other primaries. The transfer functions other than HDR's are all close to sRGB's."""
    from PIL import ImageCms

    if transfer in HDR_TRANSFERS:
        raise unsupported("an HDR image, which to_srgb cannot convert (export it as SDR first)")
    if primaries not in PRIMARIES:
        return None
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, colour in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PRIMARIES[primaries], strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + len(tag))
        # The values follow the tag's 8-byte type field.
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in colour))
    return bytes(profile)


def in_srgb(transform: Any, data: Array, header: Header, rgba: Array) -> Array:
    """Convert `rgba` to sRGB in place. It holds the picture as decoded without its profile."""
    if transform.input_mode == "CMYK":  # `rgba` has lost the inks, so the file is decoded again.
        with library_errors():
            image = open_with_pillow(data, header.format)
            image.load()
        height, width = rgba.shape[:2]
        if image.size != (width, height):
            image = image.resize((width, height), Image.Resampling.BOX)
    else:
        image = Image.fromarray(np.ascontiguousarray(rgba[..., :3] if transform.input_mode == "RGB" else rgba[..., 0]))
    rgba[..., :3] = transform.apply(image)
    return rgba


@functools.lru_cache(32)
def _transform(profile: bytes) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode, srgb = MODES[source.profile.xcolor_space.strip()], ImageCms.createProfile("sRGB")
        # Threads share the transform, so LittleCMS's cache of the last pixel must be off.
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, KeyError, ValueError, ImageCms.PyCMSError):
        _warn("it is damaged, or of a rare kind")
        return None
    is_srgb = mode == "RGB" and abs(np.asarray(transform.apply(Image.fromarray(CUBE)), int) - CUBE).max() <= 1
    return None if is_srgb else transform


def _warn(cause: str) -> None:
    warnings.warn(f"to_srgb: taking an image as sRGB, and ignoring its colour profile: {cause}.", stacklevel=1)
