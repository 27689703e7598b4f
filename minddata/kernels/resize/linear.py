"""OpenCV's bilinear resize of uint8, bit for bit: each output pixel blends two pixels in each of two rows.

Source rows are blended across as they are read, and the last two are kept for the blend down. One byte shuffle picks
the pairs of source pixels for eight outputs from a 16-byte load. If the pairs lie further apart, the eight are split
into 2, 4 or 8 *pieces*, each with its own load and shuffle.

A nearest-neighbour resize uses the same code, with all the weight on one pixel.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at, records_of, to_fixed_tuple, uint8_at
from minddata.kernels.compiler.instructions import multiply_high, multiply_pairs, pack, pick_bytes, runs
from minddata.kernels.compiler.parts import compact, part, raising
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Vector, cases, join, loop, vector_code
from minddata.kernels.image import RESIZED, image_at, memory_beside, new_image, source_row, spare_rows
from minddata.kernels.program import LINEAR, NEAREST, PILLOW_NEAREST
from minddata.kernels.resize import NOT_COVERED, Geometry

ONE = 1 << 11  # A weight of 1.
HALF, GROUP = 8, 16  # The int16 results in half a vector, and in a whole one.
VECTOR, NO_PICK = 32, 128  # The bytes in a vector, and the shuffle index that gives 0.
# Byte offsets in a group's taps: a vector of coarse weights, a vector of fine weights, and then the pieces. A piece has
# a vector of shuffle indexes, and then the source offsets of its two 16-byte loads.
COARSE, FINE, PIECES = 0, VECTOR, 2 * VECTOR
PIECE_BYTES = 2 * VECTOR

RESIZER = np.dtype(
    [
        ("source", "i8"),
        ("spare", "i8"),
        ("taps", "i8"),
        ("pieces", "i8"),
        ("blended", "i8", 2),  # The addresses of an even and an odd source row, after the blend across.
        ("held", "i8", 2),  # Which source rows `blended` holds.
        ("ties_to_even", "i8"),
        ("rows", "i8"),
    ]
)
RESIZER_BYTES = RESIZER.itemsize
resizer_at = records_of(RESIZER)


@compact
def _taps(
    image: Struct, method: int, size: int, resized_size: int, start: int, count: int, length: int
) -> tuple[Array]:
    """Three words for each output on one axis: its first source pixel, and the weights of that pixel and the next.

    The `count` outputs from `start` on are padded to `length` by repeating the last.
    """
    taps = int64_at(memory_beside(image, 24 * length), 3 * length)
    scale, stride = 1.0 / (resized_size / size), np.float64(np.float32(size)) / resized_size
    place = stride / 2
    for _ in range(start if method == PILLOW_NEAREST else 0):  # Pillow sums the strides, rounding errors included.
        place += stride
    for index in range(length):
        own = start + min(index, count - 1)
        first, weight, second_weight = min(int(own * scale if method == NEAREST else place), size - 1), ONE, 0
        if method == LINEAR:
            position = np.float32((own + 0.5) * scale - 0.5)
            fraction = position - np.floor(position)
            first = int(np.floor(position))
            weight, second_weight = int(np.rint((np.float32(1) - fraction) * ONE)), int(np.rint(fraction * ONE))
        taps[3 * index], taps[3 * index + 1], taps[3 * index + 2] = first, weight, second_weight
        place += stride if index < count - 1 else 0.0
    return (taps,)


@raising
def _columns(source: Struct, geometry: Geometry, method: int, length: int) -> tuple[Array]:
    _, source_left, _, width, _, resized_width, _, left, _, out_width = geometry
    (columns,) = _taps(source, method, width, resized_width, left, out_width, length)
    for at in range(0, len(columns), 3):
        if not 0 <= columns[at] < width - 1:  # Past an edge, OpenCV reweights columns but only repeats rows.
            columns[at], columns[at + 1], columns[at + 2] = max(columns[at], 0), ONE, 0
        columns[at] -= source_left
        if columns[at] < 0 or columns[at] + (columns[at + 2] > 0) >= source.width:
            raise ValueError(NOT_COVERED)
    return (columns,)


@raising
def _rows(source: Struct, geometry: Geometry, method: int) -> int:
    """The address of four words for each result: two rows of the source, and their weights."""
    source_top, _, height, _, resized_height, _, top, _, out_height, _ = geometry
    (taps,) = _taps(source, method, height, resized_height, top, out_height, out_height)
    address = memory_beside(source, 32 * out_height)
    rows = int64_at(address, 4 * out_height)
    for y in range(out_height):
        upper = max(taps[3 * y], 0) - source_top
        lower = min(taps[3 * y] + 1, height - 1) - source_top if taps[3 * y + 2] else upper
        if upper < 0 or lower >= source.height:
            raise ValueError(NOT_COVERED)
        rows[4 * y], rows[4 * y + 1], rows[4 * y + 2], rows[4 * y + 3] = upper, lower, taps[3 * y + 1], taps[3 * y + 2]
    return address


@compact
def _count_pieces(columns: Array) -> int:
    """Into how many equal pieces eight results must be cut, for each piece's pixels to lie within 16 bytes."""
    size = HALF
    for x in range(len(columns) // 3):
        while columns[3 * x] - columns[3 * (x & -size)] >= 15:
            size >>= 1
    return HALF // size


@compact
def lay_out_taps(image: Struct, columns: Array) -> tuple[int, int]:
    """Arrange the taps of `columns` for `blend_across`. Returns their address and the number of pieces.

    Each weight is split as 16 * coarse + fine, because multiplying bytes is fastest.
    """
    pieces = _count_pieces(columns)
    size = image.step // GROUP * (PIECES + pieces * PIECE_BYTES)
    address = memory_beside(image, size)
    taps, offsets = uint8_at(address, size), int64_at(address, size // 8)
    shift = 3 - (pieces >> 1) + (pieces >> 3)  # A piece has 2**shift results.
    set_bytes(address, NO_PICK, size)
    for x in range(len(columns) // 3):
        group, lane = x // GROUP * (PIECES + pieces * PIECE_BYTES), x % GROUP
        piece, offset = group + PIECES + (x % HALF >> shift) * PIECE_BYTES, columns[3 * (x >> shift << shift)]
        offsets[(piece + VECTOR) // 8 + lane // HALF] = offset
        for side in range(2):
            weight, place = columns[3 * x + 1 + side], 2 * lane + side
            coarse = min(weight >> 4, 127)
            taps[group + COARSE + place], taps[group + FINE + place] = coarse, weight - 16 * coarse
            taps[piece + place] = columns[3 * x] - offset + side
    return address, pieces


@compact
def resize_linear(source: Struct, geometry: Geometry, method: int) -> Struct:
    """Set up a resize for `resized_row`. See `Program.resize`. `source_row` must be able to read the source."""
    _, _, height, width, resized_height, resized_width, _, _, out_height, out_width = geometry
    image = new_image(source.side, source.other_side, RESIZED, out_height, out_width, source.channels)
    image.start = memory_beside(image, RESIZER_BYTES)
    resizer = resizer_at(image.start)
    resizer.source, resizer.spare = source.address, spare_rows(source, 1)
    resizer.rows = _rows(source, geometry, method)
    # OpenCV halves an image by averaging. The pixels are the same, except that 2 or over 4 channels round ties to even.
    is_halved = method == LINEAR and height == 2 * resized_height and width == 2 * resized_width
    resizer.ties_to_even = is_halved and (source.channels == 2 or source.channels > 4)
    for parity in range(2):
        resizer.blended[parity], resizer.held[parity] = spare_rows(image, 2), -1
    (columns,) = _columns(source, geometry, method, image.step)
    resizer.taps, resizer.pieces = lay_out_taps(image, columns)
    return image


@vector_code
def _blend_across(
    row: Vector, step: Vector, channels: Vector, taps: Vector, piece_count: Vector, out: Vector, out_step: Vector
) -> None:
    """Resize one row horizontally, to int16 with 7 fraction bits."""
    for pieces in cases(piece_count, (1, 2, 4, 8)):
        for x in loop(0, out_step, GROUP):
            group = taps.memory() + x * ((PIECES + pieces * PIECE_BYTES) // GROUP)
            coarse, fine = (group.load(start, VECTOR).view(np.int8) for start in (COARSE, FINE))
            own = [group + (PIECES + piece * PIECE_BYTES) for piece in range(pieces)]
            picks = [piece.load(0, VECTOR) for piece in own]
            starts = [[row + (piece + VECTOR).view(np.int64)[half] for half in range(2)] for piece in own]
            for channel in loop(0, channels):
                pairs = picks[0] * 0
                for places, halves in zip(picks, starts, strict=True):
                    pairs |= pick_bytes(join(*(half.memory().load(channel * step, 16) for half in halves)), places)
                blended = multiply_pairs(pairs, coarse) + (multiply_pairs(pairs, fine) >> 4)
                out.memory().view(np.int16).store(channel * out_step + x, blended)


@part
def blend_across(row: int, step: int, channels: int, taps: int, pieces: int, out: int, out_step: int) -> None:
    _blend_across(row, step, channels, taps, pieces, out, out_step)


@vector_code
def _blend_down(
    upper: Vector, lower: Vector, upper_weight: Vector, lower_weight: Vector, ties: Vector, out: Vector, count: Vector
) -> None:
    for to_even in cases(ties, (0, 1)):
        for x, size in runs(count):
            halves = []
            for start in x, x + size // 2:
                total = multiply_high(upper.memory().view(np.int16).load(start, size // 2), upper_weight)
                total += multiply_high(lower.memory().view(np.int16).load(start, size // 2), lower_weight)
                halves.append((total - (((total >> 2) + 1) & to_even) + 2) >> 2)
            eights = pack(*halves).view(np.uint64)  # `pack` alternates between the halves, 8 bytes at a time.
            out.memory().store(x, join(eights[0::2], eights[1::2]).view(np.uint8))


@part
def _blended_row(image: Struct, y: int) -> int:
    resizer = resizer_at(image.start)
    source, out = image_at(resizer.source), resizer.blended[y & 1]
    if resizer.held[y & 1] != y:
        resizer.held[y & 1] = y
        row = source_row(source, y, resizer.spare)
        blend_across(row, source.step, source.channels, resizer.taps, resizer.pieces, out, image.step)
    return int(out)


@part
def resized_row(image: Struct, y: int, out: int) -> int:
    resizer = resizer_at(image.start)
    upper, lower, upper_weight, lower_weight = to_fixed_tuple(int64_at(resizer.rows + 32 * y, 4), 4)
    upper, lower = _blended_row(image, upper), _blended_row(image, lower)
    _blend_down(upper, lower, upper_weight, lower_weight, resizer.ties_to_even, out, image.channels * image.step)
    return out
