"""Checks a PNG's chunks and gathers its pixel data. A file that strays from the standard is left to OpenCV.

A seek index remembers the files that have proved sound, so that their checksums are not computed again.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import int64_at
from minddata.kernels.compiler.jit import integers, kernel, reads, writes
from minddata.kernels.compiler.parts import compact
from minddata.kernels.compiler.system import copy_bytes, start_of
from minddata.kernels.jpeg import index as seek
from minddata.kernels.png.checksum import crc32
from minddata.kernels.png.facts import GREY, GREY_ALPHA, PALETTE, RGB, RGBA

IHDR, PLTE, IDAT, IEND = (int.from_bytes(name) for name in (b"IHDR", b"PLTE", b"IDAT", b"IEND"))
TRANSPARENCY, EXIF, BACKGROUND = (int.from_bytes(name) for name in (b"tRNS", b"eXIf", b"bKGD"))
ANIMATION = tuple(int.from_bytes(name) for name in (b"acTL", b"fcTL", b"fdAT"))
LOWER_CASE = 0x20
IS_OPTIONAL, IS_RESERVED = LOWER_CASE << 24, LOWER_CASE << 8  # Bits of a chunk's name.
FIRST_CHUNK, SECOND_CHUNK = 8, 33
FRAMING = 12  # A chunk has its length and its name before its content, and its CRC after it.
MAX_SIDE = 65535
MAX_OPTIONAL_BYTES = 1 << 20  # OpenCV refuses a file with a chunk that is a few times longer than this.
LEAST_INDEXED_BYTES = 256


@compact
def _number(data: Array, at: int) -> int:
    return int(data[at] << 24 | data[at + 1] << 16 | data[at + 2] << 8 | data[at + 3]) | 0


@compact
def _is_supported(data: Array) -> bool:
    """Whether the header is that of an image of at most 8 bits which is not interlaced."""
    if len(data) < SECOND_CHUNK or _number(data, FIRST_CHUNK) != 13 or _number(data, FIRST_CHUNK + 4) != IHDR:
        return False
    width, height, bits, kind = _number(data, 16), _number(data, 20), data[24] | 0, data[25] | 0
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE) or data[26] | data[27] | data[28]:
        return False
    if kind in (GREY, PALETTE):
        return bool(0 < bits <= 8 and not bits & bits - 1)
    return bool(bits == 8 and kind in (RGB, GREY_ALPHA, RGBA))


@compact
def _is_harmless(name: int, length: int, colour_type: int) -> bool:
    """Whether a chunk changes nothing that OpenCV does."""
    for shift in range(0, 32, 8):
        if not ord("a") <= (name >> shift & 255 | LOWER_CASE) <= ord("z"):
            return False
    if name == BACKGROUND:
        return length == (1 if colour_type == PALETTE else 6 if colour_type & RGB else 2)
    is_animated = name in ANIMATION
    return name & (IS_OPTIONAL | IS_RESERVED) == IS_OPTIONAL and length <= MAX_OPTIONAL_BYTES and not is_animated


@kernel(data=reads(1), packed=writes(1), facts=integers(1))
def gather(data: Array, index: int, packed: Array, facts: Array) -> int:
    """Copy the deflated pixels to `packed`, and write the file's `Facts` to `facts`. Returns 0 to decline the file.

    `packed` must be as long as the file. The caller checks the signature. `index` is the address of a seek index, or 0.
    """
    if not _is_supported(data) or len(packed) < len(data):
        return 0
    bits, colour_type = data[24] | 0, data[25] | 0
    key = seek.key_of(index, data) if index and len(data) >= LEAST_INDEXED_BYTES else 0
    is_known = key != 0 and seek.find(index, key, 0) != 0
    at, name, size, palette, transparency, exif = FIRST_CHUNK, 0, 0, 0, 0, 0
    while name != IEND:
        if at + FRAMING > len(data) or at + FRAMING + _number(data, at) > len(data):
            return 0
        before, length, name, content = name, _number(data, at), _number(data, at + 4), at + 8
        if not is_known and crc32(data, at + 4, content + length) != _number(data, content + length):
            return 0
        if name == IDAT:
            is_sound = before == IDAT or not size
            copy_bytes(start_of(packed) + size, start_of(data) + content, length)
            size += length
        elif name == PLTE:
            is_sound = colour_type == PALETTE and not (palette or size or length % 3) and 0 < length <= 3 << bits
            palette = content
        elif name == TRANSPARENCY:
            is_sound = palette > 0 and not (transparency or size) and 0 < 3 * length <= _number(data, palette - 8)
            transparency = content
        else:
            is_sound = at == FIRST_CHUNK or (name == IEND and not length) or _is_harmless(name, length, colour_type)
            exif = content if name == EXIF and not exif else exif
        if not is_sound or (name == IDAT and not size):
            return 0
        at += FRAMING + length
    found = _number(data, 20), _number(data, 16), bits, colour_type, size, palette, transparency, exif, key
    for place, value in enumerate(found):
        facts[place] = value
    facts[len(found)] = is_known
    return int(size > 0 and (palette > 0) == (colour_type == PALETTE))


@kernel()
def remember(index: int, key: int) -> int:
    """Note that the file with this key is sound."""
    if seek.has_room(index, 0):
        seek.add(index, key, int64_at(index, 0))
    return 0
