"""OpenCV's bilinear resize of uint8, bit for bit: each output pixel blends two pixels in each of two rows.

Rows are blended across as they are read, and the last two are kept. One shuffle picks the pairs of pixels for eight
results out of 16 bytes. Where those lie further apart, they are picked in several *pieces*.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Record, int64_at, records_of, uint8_at
from minddata.kernels.compiler.instructions import multiply_high, multiply_pairs, pack, pick_bytes, runs
from minddata.kernels.compiler.parts import compact, inlined, part, raising
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Vector, cases, join, loop, vector_code
from minddata.kernels.image import RESIZED, image_at, memory_beside, new_image, source_row, spare_rows
from minddata.kernels.resize import NOT_COVERED, Geometry

ONE = 1 << 11  # A weight of 1.
HALF, GROUP = 8, 16  # Results in 16 bytes, and in a vector.
VECTOR, NO_PICK = 32, 128
# A group's taps: a vector of coarse weights and one of fine ones, and for each piece its picks and two offsets.
COARSE, FINE, PIECES = 0, VECTOR, 2 * VECTOR
PIECE_BYTES = 2 * VECTOR

RESIZER = np.dtype(
    [
        ("source", "i8"),
        ("spare", "i8"),
        ("taps", "i8"),
        ("pieces", "i8"),
        ("blended", "i8", 2),  # The addresses of an even and an odd source row, after the blend across.
        ("held", "i8", 2),  # Their numbers.
        ("ties_to_even", "i8"),
        ("source_top", "i8"),
        ("top", "i8"),
        ("height", "i8"),
        ("scale", "f8"),
    ]
)
RESIZER_BYTES = RESIZER.itemsize
resizer_at = records_of(RESIZER)


@inlined
def _scale(size: int, resized_size: int) -> float:
    return 1.0 / (resized_size / size)


@inlined
def _taps(scale: float, index: int) -> tuple[int, int, int]:
    """The first of an output pixel's two source pixels on one axis, which may be -1, and the weights of both."""
    position = np.float32((index + 0.5) * scale - 0.5)
    first = np.floor(position)
    fraction = position - first
    return int(first), int(np.rint((np.float32(1) - fraction) * ONE)), int(np.rint(fraction * ONE))


@inlined
def _rows(resizer: Record, y: int) -> tuple[int, int, int, int]:
    """Two rows of the source, and their weights. Past an edge, OpenCV reweights columns but only repeats rows."""
    first, upper_weight, lower_weight = _taps(resizer.scale, resizer.top + y)
    upper = max(first, 0)
    lower = min(first + 1, resizer.height - 1) if lower_weight else upper
    return upper - resizer.source_top, lower - resizer.source_top, upper_weight, lower_weight


@raising
def _columns(source: Record, geometry: Geometry, columns: Array) -> None:
    """Three words for each result: its first source pixel, and both weights."""
    _, source_left, _, width, _, resized_width, _, left, _, out_width = geometry
    scale = _scale(width, resized_width)
    for x in range(len(columns) // 3):
        first, first_weight, second_weight = _taps(scale, left + min(x, out_width - 1))
        if not 0 <= first < width - 1:
            first, first_weight, second_weight = max(first, 0), ONE, 0
        if first < source_left or first + (second_weight > 0) >= source_left + source.width:
            raise ValueError(NOT_COVERED)
        columns[3 * x], columns[3 * x + 1], columns[3 * x + 2] = first - source_left, first_weight, second_weight


@compact
def _count_pieces(columns: Array) -> int:
    size = HALF
    for x in range(len(columns) // 3):
        while columns[3 * x] - columns[3 * (x & -size)] >= 15:
            size >>= 1
    return HALF // size


@compact
def _lay_out(columns: Array, pieces: int, address: int, size: int) -> None:
    """Each weight is split as 16 * coarse + fine, since bytes multiply fastest."""
    taps, offsets, shift = uint8_at(address, size), int64_at(address, size // 8), 3 - (pieces >> 1) + (pieces >> 3)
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


@raising
def resize_linear(source: Record, geometry: Geometry) -> Record:
    """See `Program.resize`. The source is one that `source_row` reads."""
    source_top, _, height, width, resized_height, resized_width, top, _, out_height, out_width = geometry
    image = new_image(source.side, source.other_side, RESIZED, out_height, out_width, source.channels)
    image.start = memory_beside(image, RESIZER_BYTES)
    resizer = resizer_at(image.start)
    resizer.source, resizer.spare = source.address, spare_rows(source, 1)
    resizer.source_top, resizer.top, resizer.height = source_top, top, height
    resizer.scale = _scale(height, resized_height)
    if _rows(resizer, 0)[0] < 0 or _rows(resizer, out_height - 1)[1] >= source.height:
        raise ValueError(NOT_COVERED)
    # OpenCV halves an image by averaging. That gives the same pixels, but for ties where the channels are unusual.
    is_halved = height == 2 * resized_height and width == 2 * resized_width
    resizer.ties_to_even = is_halved and (source.channels == 2 or source.channels > 4)
    for parity in range(2):
        resizer.blended[parity], resizer.held[parity] = spare_rows(image, 2), -1
    columns = int64_at(memory_beside(image, 24 * image.step), 3 * image.step)
    _columns(source, geometry, columns)
    resizer.pieces = _count_pieces(columns)
    size = image.step // GROUP * (PIECES + resizer.pieces * PIECE_BYTES)
    resizer.taps = memory_beside(image, size)
    _lay_out(columns, resizer.pieces, resizer.taps, size)
    return image


@vector_code
def _blend_across(
    row: Vector, step: Vector, channels: Vector, taps: Vector, piece_count: Vector, out: Vector, out_step: Vector
) -> None:
    """To 15 bits."""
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
            eights = pack(*halves).view(np.uint64)  # From each half in turn.
            out.memory().store(x, join(eights[0::2], eights[1::2]).view(np.uint8))


@part
def _blended_row(image: Record, y: int) -> int:
    resizer = resizer_at(image.start)
    source, out = image_at(resizer.source), resizer.blended[y & 1]
    if resizer.held[y & 1] != y:
        resizer.held[y & 1] = y
        row = source_row(source, y, resizer.spare)
        _blend_across(row, source.step, source.channels, resizer.taps, resizer.pieces, out, image.step)
    return int(out)


@part
def resized_row(image: Record, y: int, out: int) -> int:
    resizer = resizer_at(image.start)
    upper, lower, upper_weight, lower_weight = _rows(resizer, y)
    upper, lower = _blended_row(image, upper), _blended_row(image, lower)
    _blend_down(upper, lower, upper_weight, lower_weight, resizer.ties_to_even, out, image.channels * image.step)
    return out
