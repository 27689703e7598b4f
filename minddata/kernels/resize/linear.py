"""OpenCV's bilinear resize of uint8, bit for bit: each output pixel blends two pixels in each of two rows."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import allocating, inlined
from minddata.kernels.compiler.vectors import (
    Memory,
    Vector,
    cases,
    loop,
    multiply_high,
    multiply_pairs,
    pack,
    shuffle,
    vector_code,
)
from minddata.kernels.resize.lines import NOT_COVERED, Geometry, keep_alive, source_lines

ONE = 1 << 11  # a weight of 1
LANES = 4  # per pixel, whatever its channels
GROUP = 8  # output pixels per turn of the loop
# The pixels of a group that each of its two vectors holds: the order that `pack` puts right.
HALVES = ((0, 1, 4, 5), (2, 3, 6, 7))
PLACES = (0, 1, 4, 5, 2, 3, 6, 7)  # where each pixel of a group is in `HALVES`
EVERY_LANE = 0x0001_0001_0001_0001


@inlined
def _taps(size: int, resized_size: int, index: int) -> tuple[int, int, int]:
    """The first of an output pixel's two source pixels on one axis, which may be -1, and the weights of both."""
    position = np.float32((index + 0.5) * (1.0 / (resized_size / size)) - 0.5)
    first = np.floor(position)
    fraction = position - first
    return int(first), int(np.rint((np.float32(1) - fraction) * ONE)), int(np.rint(fraction * ONE))


@inlined
def _split(first_weight: int, second_weight: int) -> tuple[int, int]:
    """Split each weight as 16 * coarse + fine, since bytes multiply fastest. Return both pairs, once for each lane."""
    first, second = min(first_weight >> 4, 127), min(second_weight >> 4, 127)
    coarse = first + 256 * second
    fine = (first_weight - 16 * first) + 256 * (second_weight - 16 * second)
    return coarse * EVERY_LANE, fine * EVERY_LANE


def _gather(words: list[Vector]) -> Vector:
    """Like `stack`, for words in memory. Loading each into every lane and blending spares the shuffle units."""
    count = len(words)
    result, *others = (word.repeat(count).pinned() for word in words)
    for lane, other in enumerate(others, 1):
        result = shuffle(result, other, [index + count * (index == lane) for index in range(count)]).pinned()
    return result


def _blend_across(row: Memory, offsets: list[Vector], coarse: Vector, fine: Vector, channels: int) -> Vector:
    """Blend each of four pixels with its right neighbour, to 15 bits. One 8-byte load holds both."""
    neighbours = _gather([(row + offset).view(np.int64)[0] for offset in offsets]).view(np.uint8)
    order = [8 * pixel + lane + side for pixel in range(4) for lane in range(LANES) for side in (0, channels)]
    pairs = neighbours[order].pinned()
    return multiply_pairs(pairs, coarse) + (multiply_pairs(pairs, fine) >> 4)


def _store_group(out: Memory, levels: Vector, channels: int) -> None:
    """Drop the lanes that hold no channel. Each half is stored whole, and the next store overwrites the excess."""
    kept = [LANES * pixel + channel for pixel in range(4) for channel in range(channels)]
    kept += kept[-1:] * (16 - len(kept))
    levels = levels[kept + [16 + lane for lane in kept]].pinned()
    out.store(0, levels[:16])
    out.store(4 * channels, levels[16:])


@vector_code
def _blend_row(
    upper: Vector,
    lower: Vector,
    upper_weight: Vector,
    lower_weight: Vector,
    offsets: Memory,
    coarse_weights: Memory,
    fine_weights: Memory,
    ties_to_even: Vector,
    out: Memory,
    start: Vector,
    width: Vector,
    channel_count: Vector,
) -> None:
    for channels in cases(channel_count, (1, 2, 3, 4)):
        for x in loop(0, width, GROUP):
            halves = []
            for half, pixels in enumerate(HALVES):
                own_offsets = [offsets[x + pixel] for pixel in pixels]
                coarse, fine = (table.load(x + 4 * half, 4).view(np.int8) for table in (coarse_weights, fine_weights))
                total = multiply_high(_blend_across(upper.memory(), own_offsets, coarse, fine, channels), upper_weight)
                total += multiply_high(_blend_across(lower.memory(), own_offsets, coarse, fine, channels), lower_weight)
                if channels == 2:
                    total -= ((total >> 2) + 1) & ties_to_even
                halves.append((total + 2) >> 2)
            _store_group(out + start + x * channels, pack(*halves), channels)


@allocating
def resize_linear(source: Array, geometry: Geometry, out: Array) -> None:
    """See `Program.resize`. `out` is flat, and has the room that `result_array` has."""
    source_top, source_left, height, width, resized_height, resized_width, top, left, out_height, out_width = geometry
    source_height, source_width, channels = source.shape
    columns = (out_width + GROUP - 1) // GROUP * GROUP
    offsets, coarse, fine = np.empty(columns, np.int64), np.empty(columns, np.int64), np.empty(columns, np.int64)
    for x in range(columns):
        first, first_weight, second_weight = _taps(width, resized_width, left + min(x, out_width - 1))
        if not 0 <= first < width - 1:  # Past an edge, OpenCV reweights columns but only repeats rows.
            first, first_weight, second_weight = max(first, 0), ONE, 0
        if first < source_left or first + (second_weight > 0) >= source_left + source_width:
            raise ValueError(NOT_COVERED)
        offsets[x] = (first - source_left) * channels
        place = x - x % GROUP + PLACES[x % GROUP]
        coarse[place], fine[place] = _split(first_weight, second_weight)

    # OpenCV halves an image by averaging. That gives the same pixels, except that two channels round ties to even.
    ties_to_even = height == 2 * resized_height and width == 2 * resized_width
    spare, rows = source_lines(source, 0, 0, source_height)
    stride = out_width * channels
    for y in range(out_height):
        first, first_weight, second_weight = _taps(height, resized_height, top + y)
        upper = max(first, 0) - source_top
        lower = min(first + 1, height - 1) - source_top if second_weight else upper
        if upper < 0 or lower >= source_height:
            raise ValueError(NOT_COVERED)
        _blend_row(
            rows[upper],
            rows[lower],
            first_weight,
            second_weight,
            offsets,
            coarse,
            fine,
            ties_to_even,
            out,
            y * stride,
            out_width,
            channels,
        )
    keep_alive(spare)
