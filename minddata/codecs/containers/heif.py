"""AVIF and HEIC, which share a container."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from minddata.codecs.conversion import straighten_alpha
from minddata.codecs.header import Header, unsupported
from minddata.codecs.libraries import DecoderError, library_errors, open_with_pillow, read_with_opencv, read_with_pillow
from minddata.codecs.orientation import upright_size
from minddata.core.types import Array

# EXIF orientations. The row is the quarter turns anticlockwise; the column is no mirror, top-bottom or left-right.
_ORIENTATIONS = ((1, 4, 2), (8, 5, 7), (3, 2, 4), (6, 7, 5))
_HIGH_DEPTH_FLAG, _TWELVE_BIT_FLAG, _MONOCHROME_FLAG = 0x40, 0x20, 0x10


def _boxes(view: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's name and content. Raises `struct.error` at one that runs past the end."""
    position = 0
    while position < len(view):
        size, name = struct.unpack_from(">I4s", view, position)
        start = position + 8
        if size == 1:
            (size,) = struct.unpack_from(">Q", view, start)
            start += 8
        position = max(start, position + size) if size else len(view)
        if position > len(view):
            raise struct.error
        yield name, view[start:position]


def _find(view: memoryview, wanted: bytes) -> memoryview:
    return next((content for name, content in _boxes(view) if name == wanted), view[:0])


def _properties(data: Array) -> dict[bytes, memoryview]:
    """The properties of the primary image, by name. A pure animation has none."""
    meta = _find(data.data, b"meta")[4:]
    primary, section = int.from_bytes(_find(meta, b"pitm")[4:]), _find(meta, b"iprp")
    listed, links = dict(enumerate(_boxes(_find(section, b"ipco")), 1)), _find(section, b"ipma")
    if not links:
        return {}
    version, flags, count = struct.unpack_from(">B2xBI", links)
    entry = struct.Struct(">IB" if version else ">HB")
    code, index_mask = ("H", 0x7FFF) if flags & 1 else ("B", 0x7F)
    position = 8
    for _ in range(count):
        item, length = entry.unpack_from(links, position)
        indices = struct.Struct(f">{length}{code}")
        if item == primary:
            masked = (index & index_mask for index in indices.unpack_from(links, position + entry.size))
            return dict(listed[index] for index in masked if index in listed)
        position += entry.size + indices.size
    return {}


def _orientation(properties: dict[bytes, memoryview]) -> int:
    """The container alone says how to turn the image; an EXIF tag there only repeats it."""
    mirror = 1 + int.from_bytes(properties[b"imir"]) % 2 if b"imir" in properties else 0
    return _ORIENTATIONS[int.from_bytes(properties.get(b"irot", b"")) % 4][mirror]


def _crop(properties: dict[bytes, memoryview], height: int, width: int) -> tuple[slice, slice]:
    """The rows and columns of the "clean aperture": the part of the coded image that is the picture."""
    if b"clap" not in properties:
        return slice(0, height), slice(0, width)
    terms = struct.unpack_from(">IIIIiIiI", properties[b"clap"])
    if 0 in terms[1::2]:
        raise DecoderError
    columns, rows, right, down = (above / below for above, below in zip(terms[::2], terms[1::2], strict=True))
    top, left = int((height - rows) / 2 + down), int((width - columns) / 2 + right)
    if not (0 <= top <= height - round(rows) and 0 <= left <= width - round(columns)):
        raise DecoderError
    return slice(top, top + round(rows)), slice(left, left + round(columns))


def colour_codes(data: Array) -> tuple[int, int] | None:
    """The numbers of the primaries and of the transfer function (ITU-T H.273), which can stand in for a profile."""
    box = _properties(data).get(b"colr", b"")
    return (int.from_bytes(box[4:6]), int.from_bytes(box[6:8])) if box[:4] == b"nclx" else None


def is_cut(data: Array) -> bool:
    try:
        return b"mdat" not in dict(_boxes(data.data))
    except struct.error:
        return True


def probe_avif(data: Array) -> Header:
    image = open_with_pillow(data, "avif")
    properties = _properties(data)
    rows, columns = _crop(properties, image.height, image.width)
    flags = int.from_bytes(properties.get(b"av1C", b"")[2:3])
    return Header(
        "avif",
        rows.stop - rows.start,
        columns.stop - columns.start,
        _orientation(properties),
        has_alpha=image.has_transparency_data,
        colors=1 if flags & _MONOCHROME_FLAG else 3,
        bits=12 if flags & _TWELVE_BIT_FLAG else 10 if flags & _HIGH_DEPTH_FLAG else 8,
    )


def read_avif(data: Array, header: Header) -> Array:
    pixels = read_with_pillow(data, header)
    return pixels[_crop(_properties(data), *pixels.shape[:2])]


def read_deep_avif(data: Array, header: Header) -> Array:
    """All 10 or 12 bits, of which Pillow gives 8. OpenCV has them, but gets the range of monochrome wrong."""
    if header.colors == 1 or not cv2.haveImageWriter(".avif"):
        return read_avif(data, header)
    pixels = read_with_opencv(data, header)
    return _fill_16_bits(pixels[_crop(_properties(data), *pixels.shape[:2])], header.bits)


def _fill_16_bits(pixels: Array, bits: int) -> Array:
    """Scale `bits`-bit values to 16 bits. The highest bits are repeated below, so that white becomes 65535."""
    if pixels.dtype != np.uint16:
        return pixels
    return (pixels << (16 - bits)) | (pixels >> (2 * bits - 16))


def _open_heic(data: Array) -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise unsupported('HEIC needs an extra package. Install it with: pip install "minddata[heif]"') from None
    with library_errors():
        file = pillow_heif.open_heif(io.BytesIO(data.data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
        return file[file.primary_index]


def probe_heic(data: Array) -> Header:
    image = _open_heic(data)
    orientation = _orientation(_properties(data))
    height, width = upright_size(image.size[1], image.size[0], orientation)  # libheif gives the turned size.
    colors = 3 if image.mode.startswith("RGB") else 1
    return Header("heic", height, width, orientation, image.has_alpha, colors, bits=image.info["bit_depth"])


def heic_profile(data: Array) -> bytes | None:
    profile: bytes | None = _open_heic(data).info.get("icc_profile")
    return profile


def read_heic(data: Array, header: Header) -> Array:
    """Upright pixels: libheif always turns them."""
    image = _open_heic(data)
    with library_errors():
        pixels = _fill_16_bits(np.atleast_3d(np.array(image))[:, : image.size[0]], header.bits)
    return straighten_alpha(pixels, header.colors) if image.premultiplied_alpha else pixels
