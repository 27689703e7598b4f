"""JPEG."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from minddata.codecs.header import Header, corrupt, truncated, unsupported
from minddata.codecs.libraries import imdecode
from minddata.codecs.orientation import exif_orientation
from minddata.core.errors import BadFileError
from minddata.core.types import Array

END_OF_IMAGE = b"\xff\xd9"

_SCAN, _END, _APP1, _TABLES, _PROGRESSIVE = 0xDA, 0xD9, 0xE1, 0xC4, 0xC2
_HUFFMAN_FRAMES = 0xC0, 0xC1, _PROGRESSIVE
_AC_TABLE = 0x10
_TABLE_HEAD = 17  # A Huffman table's name, and how many codes it has of each length. Its symbols follow.
_KINDS = dict.fromkeys((0xC0, 0xC1, 0xC2, 0xC9, 0xCA), "ordinary") | {0xC3: "lossless"}
_UNSUPPORTED_KINDS = dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF), "hierarchical JPEG") | {
    0xCB: "lossless arithmetic-coded JPEG",
    0xF7: "JPEG-LS",
}
_NEXT_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_END_MARKER = re.compile(END_OF_IMAGE)
REDUCTION_FLAGS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,  # These only set the scale; the REDUCED_COLOR ones would ask for BGR.
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


class Scan(NamedTuple):
    """One pass over the image, in a file with Huffman codes."""

    start: int
    end: int
    """`start` and `end` are the offsets of the scan's compressed data in the file."""
    components: bytes
    band: range
    """The coefficients that the scan holds. A sequential scan has all 64."""
    is_refinement: bool
    has_last_bit: bool
    """Whether the scan leaves nothing for a refinement to add."""
    zeros_are_flat: bool
    """Whether zero bits spell "end of block" in each of its tables, so that a flat area is a run of zeros."""


def _segments(view: memoryview, position: int = 2) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, and where its content starts and ends, up to the next scan."""
    size = len(view)
    while position + 4 <= size:
        marker = view[position + 1]
        if view[position] != 0xFF or marker <= 1 or marker == 0xFF or 0xD0 <= marker <= 0xD8:
            found = _NEXT_MARKER.search(view, position)  # libjpeg steps over padding and stray bytes.
            position = found.start() if found else size
            continue
        start = position + 4
        position += 2 + (view[position + 2] << 8 | view[position + 3])
        if position > size:
            break
        yield marker, start, position
        if marker in (_SCAN, _END):
            return
    raise truncated("jpeg")


def probe(data: Array) -> Header:
    view = data.data
    frame, kind, orientation = None, "", 0
    for marker, start, end in _segments(view):
        if marker in _KINDS and frame is None:
            frame, kind = view[start:end], _KINDS[marker]
        elif marker == _APP1 and not orientation and bytes(view[start : min(start + 6, end)]) == b"Exif\0\0":
            orientation = exif_orientation(view[start + 6 : end])
        elif marker in _UNSUPPORTED_KINDS:
            raise unsupported(f"{_UNSUPPORTED_KINDS[marker]} (convert it to PNG)")
    if frame is None or len(frame) < 6:
        raise corrupt("jpeg")
    bits, height, width = frame[0], frame[1] << 8 | frame[2], frame[3] << 8 | frame[4]
    if bits != 8:
        raise unsupported(f"{bits}-bit JPEG (convert it to PNG or TIFF)")
    if height == 0:
        raise unsupported("a JPEG whose header gives no height (DNL)")
    colors = 1 if frame[5] == 1 else 3
    return Header("jpeg", height, width, orientation or 1, colors=colors, kind=kind)


def read_scans(content: bytes) -> tuple[bytes, list[Scan]]:
    """The frame's component ids and its scans, for a file known to decode. Both are empty without Huffman coding."""
    view, position, components, is_progressive = memoryview(content), 2, b"", False
    first_symbols: dict[int, bytes] = {}
    scans: list[Scan] = []
    with contextlib.suppress(BadFileError):  # The decoder has taken the file, so what has been read is enough.
        while view[position : position + 2] != END_OF_IMAGE:
            for marker, start, end in _segments(view, position):
                if marker in _HUFFMAN_FRAMES:
                    components, is_progressive = content[start + 6 : end : 3], marker == _PROGRESSIVE
                while marker == _TABLES and start + _TABLE_HEAD < end:
                    first_symbols[content[start]] = content[start + _TABLE_HEAD : start + _TABLE_HEAD + 1]
                    start += _TABLE_HEAD + sum(content[start + 1 : start + _TABLE_HEAD])
            if marker != _SCAN or not components or end - start < 6:
                break
            position = found.start() if (found := _NEXT_MARKER.search(content, end)) else len(content)
            first, last, bits = content[end - 3 : end] if is_progressive else (0, 63, 0)
            names, slots = content[start + 1 : end - 3 : 2], content[start + 2 : end - 3 : 2]
            is_flat = all(first_symbols.get(_AC_TABLE | slot & 15) == b"\0" for slot in slots)
            scans.append(Scan(end, position, names, range(first, last + 1), bits > 15, not bits & 15, is_flat))
    return components, scans


def is_cut(data: Array) -> bool:
    *_, (_, _, scan) = _segments(data.data)  # A thumbnail, which lies before the scan, has an end marker too.
    return _END_MARKER.search(data.data, scan) is None


def read(data: Array, header: Header, reduction: int) -> Array:
    channels = cv2.IMREAD_GRAYSCALE if header.colors == 1 else cv2.IMREAD_COLOR_RGB
    return imdecode(data, channels | cv2.IMREAD_IGNORE_ORIENTATION | REDUCTION_FLAGS[reduction])
