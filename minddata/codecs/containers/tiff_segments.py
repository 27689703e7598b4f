"""A TIFF page's strips or tiles, unpacked into no more memory than the page declares.

Without imagecodecs, tifffile has no LZW and inflates without a limit. So Pillow's libtiff decompresses, and
imagecodecs is needed only for what libtiff there lacks.
"""

import io
import itertools
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from minddata.codecs.containers.tiff import LERC, UNCOMPRESSED
from minddata.codecs.containers.tiff_pages import Page, numbers
from minddata.codecs.header import Header, unsupported
from minddata.codecs.libraries import DecoderError, read_with_pillow
from minddata.core.types import Array

_NO_PREDICTOR, _FLOAT_PREDICTOR = 1, 3
_LOWEST_BIT_FIRST = 2
_BYTES_AT_ONCE = 8 << 20
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def unpacked(data: Array, page: Page) -> Iterator[Any]:
    """What `page.decode` gives for each segment: its samples, its place and its shape."""
    compression, is_reversed = page.compression, page.fillorder == _LOWEST_BIT_FIRST
    predictor = _NO_PREDICTOR if compression == UNCOMPRESSED else page.predictor  # As in libtiff.
    if compression == LERC and predictor != _NO_PREDICTOR:
        raise unsupported("a TIFF with LERC compression and a predictor, which its readers disagree on")
    page.compression, page.fillorder = UNCOMPRESSED, 1  # From here on, tifffile gets only plain bytes.
    page.predictor = _NO_PREDICTOR if predictor == _FLOAT_PREDICTOR else predictor

    def stored(index: int, size: int) -> bytes:
        # Cap the length: compression never doubles the size, but every segment may claim the whole file.
        length = size if compression == UNCOMPRESSED else min(page.databytecounts[index], 2 * size + 4096)
        if not (length and (start := page.dataoffsets[index])):
            raise DecoderError
        content = data[start : start + length].tobytes()
        return content.translate(_REVERSED_BITS) if is_reversed else content

    for shape, indices in _batches(page):
        contents: Any = [stored(index, math.prod(shape) * page.dtype.itemsize) for index in indices]
        if compression == LERC:
            contents = [_from_lerc(content, page, shape) for content in contents]
        elif compression != UNCOMPRESSED:
            contents = _decompressed(contents, compression, shape[0], shape[1] * shape[2] * page.dtype.itemsize)
        if predictor == _FLOAT_PREDICTOR:
            contents = _without_float_predictor(contents, page, shape)
        yield from map(page.decode, contents, indices)


def _batches(page: Page) -> Iterator[tuple[tuple[int, ...], list[int]]]:
    """The rows, columns and samples of some segments, and their numbers. A plane's last strip may have fewer rows."""
    for shape, alike in itertools.groupby(range(math.prod(page.chunked)), lambda index: page.decode(None, index)[2]):
        count = max(_BYTES_AT_ONCE // (math.prod(shape) * page.dtype.itemsize), 1)
        while indices := list(itertools.islice(alike, count)):
            yield (shape[0] * shape[1], *shape[2:]), indices


def _decompressed(contents: list[bytes], compression: int, rows: int, row_bytes: int) -> Array:
    """Decompress segments by passing them off as the strips of an 8-bit grey TIFF, which Pillow reads correctly."""
    import tifffile

    file, shape = io.BytesIO(), (len(contents) * rows, row_bytes)
    # tifffile copies strips that are bytes already, but only under the name of a compression that it can write.
    tifffile.imwrite(file, iter(contents), shape=shape, dtype="u1", rowsperstrip=rows, compression="zlib")
    file.seek(0)
    with tifffile.TiffFile(file) as grey:
        grey.pages.first.tags["Compression"].overwrite(compression)
    pixels = read_with_pillow(np.frombuffer(file.getbuffer(), np.uint8), Header("tiff", *shape, colors=1))
    return pixels.reshape(len(contents), -1)


def _without_float_predictor(contents: Array, page: Page, shape: tuple[int, ...]) -> Array:
    """Undo TIFF's floating-point predictor.

    A stored row holds differences between bytes: the first bytes of all its numbers, then the second bytes, and so on.
    """
    if page.dtype.kind != "f":
        raise DecoderError
    size = page.dtype.itemsize
    rows = contents.reshape(-1, shape[1] * size, shape[2]).cumsum(axis=1, dtype=np.uint8)
    values = np.ascontiguousarray(rows.reshape(len(rows), size, -1).swapaxes(1, 2)).view(f">u{size}")
    return values.astype(f"{page.parent.byteorder}u{size}").view(np.uint8).reshape(contents.shape)


def _from_lerc(content: bytes, page: Page, shape: tuple[int, ...]) -> bytes:
    """Decode a LERC segment. tifffile would ignore its mask, where GDAL keeps NaN and an alpha of only 0 and 255."""
    try:
        import imagecodecs
    except ImportError:
        raise ImportError('a TIFF with LERC compression needs imagecodecs: pip install "minddata[tiff]"') from None

    rows, columns, samples = shape
    if outer := numbers(page, "LercParameters")[1]:
        decompress = {1: imagecodecs.zlib_decode, 2: imagecodecs.zstd_decode}[outer]
        content = bytes(decompress(content, out=2 * math.prod(shape) * page.dtype.itemsize + 4096))
    signature, version, depth = struct.unpack_from("<6si12xi", content)
    depth = depth if version >= 4 else 1
    if signature != b"Lerc2 " or depth > samples:
        raise DecoderError
    is_float = page.dtype.kind == "f"
    # Floats whose bands have different masks are stored band by band.
    values = np.zeros((samples if is_float and depth == 1 else 1, rows, columns, depth), page.dtype)
    unit_axes = tuple(axis for axis in (0, 3) if values.shape[axis] == 1)
    _, mask = imagecodecs.lerc_decode(content, masks=True, out=values.squeeze(unit_axes))
    is_valid = np.broadcast_to(True if mask is None else mask, values.shape[:3])
    if is_float:
        values[~is_valid] = np.nan
    elif depth == samples - 1:
        values = np.concatenate([values, is_valid[..., None] * np.uint8(255)], axis=3)
    return np.moveaxis(values, 0, 2).tobytes()
