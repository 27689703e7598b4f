"""PNGs whose Huffman codes leave words unused. zlib refuses those, but ISA-L, which the window decoder uses, does not.

Such a file is sound if its checksums are right. So the plain path takes it too, by handing its rows on uncompressed.
"""

import zlib

import numpy as np
from isal import isal_zlib

from minddata.codecs.containers.png import SIGNATURE_BYTES, walk
from minddata.codecs.header import Header
from minddata.codecs.libraries import DecoderError
from minddata.core.types import Array

MOST_PIXEL_BYTES = 4


def repacked(data: Array, header: Header) -> Array:
    """The PNG with its rows stored uncompressed. Raises `DecoderError` unless unused code words are its only fault."""
    before, packed, after = bytearray(data.data[:SIGNATURE_BYTES]), bytearray(), bytearray()
    for name, chunk in walk(data.data):
        if name != b"IDAT":
            (after if packed else before).extend(chunk)
        elif after or zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            raise DecoderError
        else:
            packed += chunk[8:-4]
    limit, inflater = header.height * (1 + MOST_PIXEL_BYTES * header.width) + 1, isal_zlib.decompressobj()
    try:
        rows = inflater.decompress(packed, limit) if _has_unused_words(packed, limit) else b""
    except isal_zlib.error:  # type: ignore[misc]  # isal's stubs do not declare this as a class.
        raise DecoderError from None
    if not inflater.eof:
        raise DecoderError
    named = b"IDAT" + zlib.compress(rows, 0)
    framed = (len(named) - 4).to_bytes(4) + named + zlib.crc32(named).to_bytes(4)
    return np.frombuffer(before + framed + after, np.uint8)


def _has_unused_words(packed: bytearray, limit: int) -> bool:
    try:
        zlib.decompressobj().decompress(packed, limit)
    except zlib.error as error:
        return str(error).endswith(" set")  # As in "invalid distances set".
    return False
