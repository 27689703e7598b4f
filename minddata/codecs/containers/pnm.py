"""PBM, PGM and PPM."""

import re

import numpy as np

from minddata.codecs.header import Header
from minddata.codecs.libraries import DecoderError, read_with_opencv
from minddata.core.types import Array

_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d{1,10}+)"
_HEADER = re.compile(rb"P[14]" + 2 * _NUMBER + rb"\s|P[2356]" + 3 * _NUMBER + rb"\s")


def _fields(data: Array) -> tuple[int, int, int, int]:
    """Width, height, the value of white, and where the pixels start."""
    match = _HEADER.match(data.data)
    if match is None:
        raise DecoderError
    width, height, white, *_ = [int(number) for number in match.groups() if number] + [1]
    return width, height, white, match.end()


def probe(data: Array) -> Header:
    width, height, white, _ = _fields(data)
    if not 0 < white < 2**16:
        raise DecoderError
    variant = chr(data[1])
    header = Header("pnm", height, width, colors=3 if variant in "36" else 1)
    return header._replace(bits=1) if variant in "14" else header._replace(white=white)


def is_cut(data: Array) -> bool:
    if _HEADER.match(data.data) is None:
        return len(data) < 16
    width, height, white, start = _fields(data)
    samples = width * height * (3 if chr(data[1]) in "36" else 1)
    if chr(data[1]) in "123":
        return len(data[start:].tobytes().split()) < samples
    return len(data) - start < (-(-width // 8) * height if chr(data[1]) == "4" else samples * (1 + (white > 255)))


def read(data: Array, header: Header) -> Array:
    """The stored values. OpenCV gets a header of its liking: it scales text files whose white is under 255."""
    width, height, white, start = _fields(data)
    limit = b"" if header.bits == 1 else b"%d\n" % max(white, 255)
    content = b"".join([data.data[:2], b"\n%d %d\n" % (width, height), limit, data.data[start:]])
    if chr(data[1]) in "123":
        content += b"\n"
    return read_with_opencv(np.frombuffer(content, np.uint8), header)
