"""TIFF and BigTIFF: the first page."""

import struct
from enum import IntEnum

import numpy as np

from minddata.codecs.conversion import straighten_alpha
from minddata.codecs.header import Header, corrupt, truncated, unsupported
from minddata.codecs.libraries import DecoderError, imdecode
from minddata.codecs.orientation import TURNS, make_upright
from minddata.core.types import Array


class Tag(IntEnum):
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    ROWS_PER_STRIP = 278
    STRIP_SIZES = 279
    PLANAR = 284
    PREDICTOR = 317
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_SIZES = 325
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339
    DNG_VERSION = 50706


Tags = dict[int, Array]

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_PREMULTIPLIED, _STRAIGHT = 1, 2
_SEPARATE_PLANES = 2
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3
_NO_PREDICTOR, _DIFFERENCES = 1, 2
_BYTE_COMPRESSIONS = (1, 5, 8, 32773, 32946)  # None, LZW, Deflate, PackBits, Deflate: blind to what a pixel is.
_PILLOW_COMPRESSIONS = (34925, 50000)  # LZMA, Zstandard.
_INTEGER_TYPES = {1: "u1", 3: "u2", 4: "u4", 8: "u2", 9: "u4", 16: "u8"}
_LONG = 4
_LARGEST_SPARE_TILE = 2**24
_KNOWN_TAGS = frozenset(Tag)


def _layout(data: Array) -> tuple[str, str, str]:
    """The struct codes of the byte order, of an offset and of a directory's length."""
    order = "<" if data[0] == ord("I") else ">"
    return (order, "Q", "Q") if ord("+") in data.data[2:4] else (order, "I", "H")


def _read_tags(data: Array) -> Tags:
    view = data.data
    order, offset_code, length_code = _layout(data)
    offset = struct.Struct(order + offset_code)
    entry = struct.Struct(order + "HH" + 2 * offset_code)
    directory = min(offset.unpack_from(view, offset.size)[0], len(view))
    (length,) = struct.unpack_from(order + length_code, view, directory)
    first = directory + struct.calcsize(length_code)
    tags: Tags = {}
    for position in range(first, first + min(length, 2**16) * entry.size, entry.size):
        tag, type_code, count, pointer = entry.unpack_from(view, position)
        if tag in _KNOWN_TAGS and tag not in tags and type_code in _INTEGER_TYPES and count:
            dtype = np.dtype(order + _INTEGER_TYPES[type_code])
            size = count * dtype.itemsize
            start = pointer if size > offset.size else position + entry.size - offset.size
            if start + size > len(view):
                raise truncated("tiff")
            tags[tag] = np.frombuffer(view, dtype, count, start)
    return tags


def _value(tags: Tags, tag: Tag, default: int = 1) -> int:
    return int(tags[tag][0]) if tag in tags else default


def probe(data: Array) -> Header:
    tags = _read_tags(data)
    photometric, samples, bits = (_value(tags, tag) for tag in (Tag.PHOTOMETRIC, Tag.SAMPLES, Tag.BITS))
    if Tag.DNG_VERSION in tags or data.data[8:10] == b"CR":
        raise unsupported("a camera's raw file (develop it to TIFF or JPEG first)")
    height, width = _value(tags, Tag.HEIGHT, 0), _value(tags, Tag.WIDTH, 0)
    if _value(tags, Tag.TILE_WIDTH) * _value(tags, Tag.TILE_HEIGHT) > max(_LARGEST_SPARE_TILE, 4 * height * width):
        raise corrupt("tiff")
    if _ends_early(data, tags):  # OpenCV would leave the rest of some kinds black.
        raise truncated("tiff")
    extras = tags[Tag.EXTRA_SAMPLES].tolist() if Tag.EXTRA_SAMPLES in tags else [_STRAIGHT] * (samples in (2, 4))
    if photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO):
        has_alpha = samples in (2, 4) and extras[-1] in (_PREMULTIPLIED, _STRAIGHT)
        colors = samples - has_alpha if samples - has_alpha in (1, 3) else 0
    else:
        colors = 3
        has_alpha = photometric == _RGB and samples > 3 and extras[:1] in ([_PREMULTIPLIED], [_STRAIGHT])
    orientation = _value(tags, Tag.ORIENTATION)
    orientation = orientation if orientation in TURNS else 1
    kind, has_palette = _kind(tags), photometric == _PALETTE
    return Header("tiff", height, width, orientation, has_alpha, colors, kind, has_palette, bits, bands=samples)


def _kind(tags: Tags) -> str:
    photometric, samples, bits, compression = (
        _value(tags, tag) for tag in (Tag.PHOTOMETRIC, Tag.SAMPLES, Tag.BITS, Tag.COMPRESSION)
    )
    is_unsigned = _value(tags, Tag.SAMPLE_FORMAT) == _UNSIGNED
    is_planar = _value(tags, Tag.PLANAR) == _SEPARATE_PLANES and samples > 1
    is_plain = (photometric, samples) in ((_BLACK_IS_ZERO, 1), (_RGB, 3), (_YCBCR, 3))
    if compression not in _PILLOW_COMPRESSIONS:
        if is_plain and is_unsigned and (bits == 8 or (bits <= 16 and bits not in (2, 4) and not is_planar)):
            return "ordinary"
        if (photometric, samples, bits) == (_WHITE_IS_ZERO, 1, 1):
            return "ordinary"
    if photometric <= _RGB and bits in (8, 16, 32, 64) and compression in _BYTE_COMPRESSIONS:
        return "bands"
    if photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB) and samples <= 5:
        if (bits <= 8 and is_unsigned) or (bits == 16 and photometric == _CMYK and not is_planar):
            return "unusual"
        if (photometric, samples) == (_BLACK_IS_ZERO, 1) and (bits, is_unsigned) != (32, True):
            return "unusual"
    raise unsupported(
        f"a TIFF with {samples} channel(s) of {bits} bits, colour model {photometric} and compression {compression}"
    )


def _ends_early(data: Array, tags: Tags) -> bool:
    pairs = ((Tag.STRIP_OFFSETS, Tag.STRIP_SIZES), (Tag.TILE_OFFSETS, Tag.TILE_SIZES))
    return any(
        int(tags[offsets][-1]) + int(tags[sizes][-1]) > len(data)
        for offsets, sizes in pairs
        if offsets in tags and sizes in tags
    )


def is_cut(data: Array) -> bool:
    try:
        return _ends_early(data, _read_tags(data))
    except struct.error:
        return True


def read_bands(data: Array, header: Header) -> Array:
    """Upright pixels of any number of channels, exactly as stored.

    OpenCV and Pillow drop, mix or scramble channels that are not plain RGB, but OpenCV reads every grey image
    right. So it is shown the same strips under a new directory that calls them grey.
    """
    tags = _read_tags(data)
    sample_format = _value(tags, Tag.SAMPLE_FORMAT)
    if sample_format not in (_UNSIGNED, _SIGNED, _FLOAT) or (sample_format, header.bits) == (_FLOAT, 8):
        raise unsupported("a TIFF whose samples are neither integers nor real numbers")
    dtype = np.dtype(f"{'uif'[sample_format - 1]}{header.bits // 8}")
    is_planar = header.bands == 1 or _value(tags, Tag.PLANAR) == _SEPARATE_PLANES
    pixels = (_read_planes if is_planar else _read_interleaved)(data, tags, header).view(dtype)
    if _value(tags, Tag.PHOTOMETRIC) == _WHITE_IS_ZERO:
        pixels[..., 0] = 1 - pixels[..., 0] if dtype.kind == "f" else ~pixels[..., 0]
    if header.has_alpha and _value(tags, Tag.EXTRA_SAMPLES, _STRAIGHT) == _PREMULTIPLIED:
        pixels = straighten_alpha(pixels, header.colors)
    return make_upright(pixels, header.orientation)


def _read_planes(data: Array, tags: Tags, header: Header) -> Array:
    lists = [tag for tag in (Tag.STRIP_OFFSETS, Tag.STRIP_SIZES, Tag.TILE_OFFSETS, Tag.TILE_SIZES) if tag in tags]
    if any(len(tags[tag]) % header.bands for tag in lists):
        raise DecoderError
    planes = [
        _read_as_grey(data, tags | {tag: tags[tag].reshape(header.bands, -1)[band] for tag in lists})
        for band in range(header.bands)
    ]
    return np.concatenate(planes, axis=2)


def _read_interleaved(data: Array, tags: Tags, header: Header) -> Array:
    """A row of W pixels of C channels is a grey row of W * C, except to the predictor, which is undone here."""
    predictor = _value(tags, Tag.PREDICTOR) if _value(tags, Tag.COMPRESSION) != 1 else _NO_PREDICTOR
    if predictor not in (_NO_PREDICTOR, _DIFFERENCES):
        raise unsupported("a TIFF with interleaved bands and the floating-point predictor")
    widths = {tag: np.array([_value(tags, tag) * header.bands]) for tag in (Tag.WIDTH, Tag.TILE_WIDTH) if tag in tags}
    grey = _read_as_grey(data, tags | widths | {Tag.PREDICTOR: np.array([_NO_PREDICTOR])})
    pixels = grey.reshape(header.height, header.width, header.bands).view(f"u{grey.itemsize}")
    if predictor == _DIFFERENCES:
        run = _value(tags, Tag.TILE_WIDTH, header.width)
        for left in range(0, header.width, run):
            part = pixels[:, left : left + run]
            np.cumsum(part, axis=1, dtype=part.dtype, out=part)
    return pixels


def _read_as_grey(data: Array, tags: Tags) -> Array:
    bits = _value(tags, Tag.BITS)
    grey = {Tag.PHOTOMETRIC: _BLACK_IS_ZERO, Tag.SAMPLES: 1, Tag.PLANAR: 1, Tag.ORIENTATION: 1, Tag.BITS: bits}
    grey[Tag.SAMPLE_FORMAT] = _FLOAT if bits > 16 else _UNSIGNED  # What every OpenCV reads; the bits stay the same.
    kept = {tag: values for tag, values in tags.items() if tag != Tag.EXTRA_SAMPLES}
    return imdecode(_with_directory(data, kept | {tag: np.array([value]) for tag, value in grey.items()}))


def _with_directory(data: Array, tags: Tags) -> Array:
    """A copy of the file whose only page is described by `tags`."""
    order, offset_code, length_code = _layout(data)
    offset = struct.Struct(order + offset_code)
    content = bytearray(data.data)
    directory = struct.pack(order + length_code, len(tags))
    for tag, values in sorted(tags.items()):
        field = values.astype(order + "u4").tobytes()
        if len(field) > offset.size:
            content += field
            field = offset.pack(len(content) - len(field))
        directory += struct.pack(f"{order}HH{offset_code}{offset.size}s", tag, _LONG, len(values), field)
    offset.pack_into(content, offset.size, len(content))
    content += directory + offset.pack(0)
    return np.frombuffer(content, np.uint8)
