"""PBM, PGM and PPM."""

import re

import numpy as np

from minddata.codecs.header import Header
from minddata.codecs.libraries import DecoderError, read_with_opencv
from minddata.core.types import Array

_BITMAPS, _IN_COLOR, _AS_TEXT = b"14", b"36", b"123"  # By the digit after the file's "P".
_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d{1,10}+)"
_HEADER = re.compile(rb"P[14]" + 2 * _NUMBER + rb"\s|P[2356]" + 3 * _NUMBER + rb"\s")


def _fields(data: Array) -> tuple[int, int, int, int]:
    """Width, height, the value of white, and where the pixels start."""
    match = _HEADER.match(data.data)
    if match is None:
        raise DecoderError
    width, height, *white = (int(number) for number in match.groups() if number)
    return width, height, white[0] if white else 1, match.end()


def probe(data: Array) -> Header:
    width, height, white, _ = _fields(data)
    if not 0 < white < 2**16:
        raise DecoderError
    if data[1] in _BITMAPS:
        return Header("pnm", height, width, colors=1, bits=1)
    return Header("pnm", height, width, colors=3 if data[1] in _IN_COLOR else 1, white=white)


def is_cut(data: Array) -> bool:
    if _HEADER.match(data.data) is None:
        return len(data) < 16
    width, height, white, start = _fields(data)
    samples = width * height * (3 if data[1] in _IN_COLOR else 1)
    if data[1] in _AS_TEXT:
        return len(data[start:].tobytes().split()) < samples
    if data[1] in _BITMAPS:
        return len(data) - start < -(-width // 8) * height
    return len(data) - start < samples * (2 if white > 255 else 1)


def read(data: Array, header: Header) -> Array:
    """The stored values. The header is rewritten first, because OpenCV scales text files whose white is under 255."""
    width, height, white, start = _fields(data)
    limit = b"" if header.bits == 1 else b"%d\n" % max(white, 255)
    content = b"".join([data.data[:2], b"\n%d %d\n" % (width, height), limit, data.data[start:]])
    if data[1] in _AS_TEXT:
        content += b"\n"
    return read_with_opencv(np.frombuffer(content, np.uint8), header)
