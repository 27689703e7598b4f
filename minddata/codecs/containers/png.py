"""PNG."""

import struct
from collections.abc import Iterator

import numpy as np

from minddata.codecs.header import Header, corrupt, unsupported
from minddata.codecs.libraries import imdecode, read_palette_indices
from minddata.codecs.orientation import exif_orientation
from minddata.core.types import Array
from minddata.kernels.png.facts import GREY, GREY_ALPHA, PALETTE, RGBA

SIGNATURE_BYTES = 8
_CHUNK_START = struct.Struct(">I4s")


def walk(view: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's name and its bytes, with length and checksum. The walk stops at a chunk that is cut or misnamed."""
    position, name = SIGNATURE_BYTES, b""
    while position + 12 <= len(view) and name != b"IEND":
        length, name = _CHUNK_START.unpack_from(view, position)
        if not name.isalpha() or position + 12 + length > len(view):
            return
        yield name, view[position : (position := position + 12 + length)]


def _chunks(view: memoryview) -> dict[bytes, memoryview]:
    """The content of the first chunk of each type. EXIF may follow the pixels, so the walk goes to the end."""
    chunks: dict[bytes, memoryview] = {}
    for name, chunk in walk(view):
        if name not in chunks:
            chunks[name] = chunk[8:-4]
    return chunks


def probe(data: Array) -> Header:
    first, width, height, bits, color_type = struct.unpack_from(">4sIIBB", data.data, 12)
    if first == b"CgBI":
        raise unsupported("a PNG in Apple's own variant (CgBI), as found in iOS apps")
    if first != b"IHDR" or bits not in (1, 2, 4, 8, 16):
        raise corrupt("png")
    chunks = _chunks(data.data)
    orientation = exif_orientation(chunks[b"eXIf"]) if b"eXIf" in chunks else 1
    has_alpha = color_type in (GREY_ALPHA, RGBA) or b"tRNS" in chunks
    colors = 1 if color_type in (GREY, GREY_ALPHA) else 3
    if b"IEND" not in chunks:
        kind = "broken"
    elif b"acTL" in chunks:
        kind = "animated"
    else:
        kind = "keyed grey" if color_type == GREY and has_alpha else "ordinary"
    return Header("png", height, width, orientation, has_alpha, colors, kind, color_type == PALETTE, bits)


def read_indices(data: Array, header: Header) -> Array:
    """The palette indices. Optional chunks are removed first: Pillow refuses a fault in one, which OpenCV ignores."""
    needed = bytearray(data.data[:SIGNATURE_BYTES])
    for name, chunk in walk(data.data):
        if name.isupper():
            needed += chunk
    return read_palette_indices(np.frombuffer(needed, np.uint8), header)


def palette(data: Array) -> bytes:
    return bytes(_chunks(data.data).get(b"PLTE", b""))


def is_cut(data: Array) -> bool:
    return b"IEND" not in data[:-4].tobytes()


def read_keyed_grey(data: Array, header: Header) -> Array:
    """Grey and alpha, from a grey PNG in which one value stands for transparent."""
    grey = imdecode(data)[..., :1]
    white = np.iinfo(grey.dtype).max
    key = int.from_bytes(_chunks(data.data)[b"tRNS"][:2]) * (white // (2**header.bits - 1))
    return np.concatenate([grey, (grey != key) * grey.dtype.type(white)], axis=2)
