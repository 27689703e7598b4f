"""The affine warp, nearest or bilinear, with source coordinates rounded as by OpenCV 4.11's `warpAffine`.

An output pixel may come from anywhere, so the source is first copied with four bytes to a pixel and a border of the
fill colour. A coordinate outside the source is then simply clamped onto that border. Each output row takes two passes:
`_locate` writes every pixel's source address and weights to a table, and `_read` gathers and blends the pixels.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at, uint32_at
from minddata.kernels.compiler.instructions import multiply_high, multiply_pairs, pack
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.vectors import Memory, Vector, cases, loop, shuffle, vector_code
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.lines import merge_channels, split_channels
from minddata.kernels.places import BITS, FRACTION_BITS, WHOLE, fixed, half_step
from minddata.kernels.program import Rectangle
from minddata.kernels.rows import as_source, row_of
from minddata.kernels.upright_warp import upright_warp

PIXEL_BYTES = 4
# Prefetch for the output row this far ahead. A tilted row crosses too many source rows for the hardware prefetcher.
ROWS_AHEAD = 4
# LANES pixels are located at once. The pairs of neighbours of GROUP pixels fill one vector.
LANES, GROUP = 8, 4
# The table has these lines, with an int64 for each pixel of a row. The steps are a column's share of the coordinates.
X_STEPS, Y_STEPS, ADDRESSES, ACROSS_WEIGHTS, DOWN_WEIGHTS = TABLE_LINES = range(5)
TABLE_SIZE = len(TABLE_LINES)

WarpInput = tuple[int, int, int, int, int]
"""The bordered source: the address of its first pixel, the bytes from row to row, and its height, width and fill."""


@compact
def _bordered(image: Struct, fill: int) -> WarpInput:
    """Copy the image with a border of fill: one pixel above and to the left, and two below and to the right."""
    height, width = image.height, image.width
    spare, length = spare_rows(image, PIXEL_BYTES), width + 3
    address = memory_beside(image, PIXEL_BYTES * length * (height + 3))
    pixels, stride = uint32_at(address, length * (height + 3)), PIXEL_BYTES * length
    for y in range(height):  # With fewer than four channels, a pixel's other bytes hold garbage.
        merge_channels(
            row_of(image, y, spare), image.step, width, PIXEL_BYTES, 1, address + (y + 1) * stride + PIXEL_BYTES
        )
        pixels[(y + 1) * length] = pixels[(y + 2) * length - 2] = pixels[(y + 2) * length - 1] = fill
    for x in range(length):
        pixels[x] = pixels[(height + 1) * length + x] = pixels[(height + 2) * length + x] = fill
    return address + stride + PIXEL_BYTES, stride, height, width, fill


@vector_code
def _locate(
    table: Memory,
    count: Vector,
    first: Vector,
    stop: Vector,
    start: Vector,
    stride: Vector,
    height: Vector,
    width: Vector,
    x: Vector,
    y: Vector,
    linear: Vector,
) -> None:
    for blends in cases(linear, (0, 1)):
        bits = FRACTION_BITS * blends
        for index in loop(first, stop, LANES):
            across, down = (
                ((table.load(count * line + index, LANES) + origin) >> BITS - bits)
                .maximum(-1 << bits)
                .minimum(side * (1 << bits))
                for line, origin, side in ((X_STEPS, x, width), (Y_STEPS, y, height))
            )
            row = (down >> bits).astype(np.int32).astype(np.int64) * stride.astype(np.int32)
            table.store(count * ADDRESSES + index, row + (across >> bits) * PIXEL_BYTES + start)
            if blends:
                # Each weight takes 16 bits, repeated for the four channels. The weight across is two bytes, for the
                # left and the right pixel. The weight down is that of the lower row.
                left_and_right = (across & WHOLE - 1) * 255 + WHOLE
                lower, lanes = (down & WHOLE - 1) * (1 << 15 - FRACTION_BITS), [lane & -4 for lane in range(4 * LANES)]
                for line, weights in (ACROSS_WEIGHTS, left_and_right), (DOWN_WEIGHTS, lower):
                    table.store(count * line + index, weights.view(np.int16).pinned()[lanes].view(np.int64))


def _gathered(words: list[Vector]) -> Vector:
    """Like `stack`, for words in memory. Loading each into every lane and blending spares the shuffle units."""
    count = len(words)
    result, *others = (word.repeat(count).pinned() for word in words)
    for lane, other in enumerate(others, 1):
        result = shuffle(result, other, [index + count * (index == lane) for index in range(count)]).pinned()
    return result


def _blended(table: Memory, count: Vector, index: Vector, stride: Vector) -> Vector:
    addresses = [table[count * ADDRESSES + index + pixel] for pixel in range(GROUP)]
    across, down = (table.load(count * line + index, GROUP) for line in (ACROSS_WEIGHTS, DOWN_WEIGHTS))
    order = [8 * pixel + channel + side for pixel in range(GROUP) for channel in range(4) for side in (0, PIXEL_BYTES)]
    rows = []
    for offset in 0, stride:
        neighbours = _gathered([(address + offset).memory().view(np.int64)[0] for address in addresses])
        rows.append(multiply_pairs(neighbours.view(np.uint8)[order].pinned(), across.view(np.int8)))
    upper, lower = rows
    return (upper + multiply_high((lower - upper) * 2, down.view(np.int16)) + WHOLE // 2) >> FRACTION_BITS


@vector_code
def _read(
    table: Memory,
    count: Vector,
    first: Vector,
    stop: Vector,
    stride: Vector,
    ahead: Vector,
    linear: Vector,
    pixels: Vector,
) -> None:
    out = pixels.memory().view(np.uint32)
    for blends in cases(linear, (0, 1)):
        for index in loop(first, stop, LANES):
            (table[count * ADDRESSES + index] + ahead).memory().prefetch(0)
            if blends:
                levels = pack(*(_blended(table, count, index + half, stride) for half in (0, GROUP)))
                out.store(index, levels.view(np.uint64)[0, 2, 1, 3].view(np.uint32))
            for pixel in range(0 if blends else LANES):
                out.store(index + pixel, table[count * ADDRESSES + index + pixel].memory().view(np.uint32)[0])


@vector_code
def _fill(pixels: Vector, index: Vector, fill: Vector) -> None:
    pixels.memory().view(np.uint32).store(index, fill.repeat(LANES))


@inlined
def _are_outside(steps: Array, index: int, origin: int, side: int) -> bool:
    """Whether the LANES pixels from `index` on all lie beyond the same edge of the source."""
    one_end, other_end = steps[index] + origin, steps[index + LANES - 1] + origin
    return bool(max(one_end, other_end) < -1 << BITS or min(one_end, other_end) >= side << BITS)


@part
def _warp_row(source: WarpInput, table: Array, x: int, y: int, ahead: int, is_linear: int, pixels: int) -> None:
    (start, stride, height, width, fill), count = source, len(table) // TABLE_SIZE
    first, stop, x_steps, y_steps = 0, count, table[X_STEPS * count :], table[Y_STEPS * count :]
    while first < stop and (_are_outside(x_steps, first, x, width) or _are_outside(y_steps, first, y, height)):
        _fill(pixels, first, fill)
        first += LANES
    while first < stop and (
        _are_outside(x_steps, stop - LANES, x, width) or _are_outside(y_steps, stop - LANES, y, height)
    ):
        stop -= LANES
        _fill(pixels, stop, fill)
    _locate(table, count, first, stop, start, stride, height, width, x, y, is_linear)
    _read(table, count, first, stop, stride, ahead, is_linear, pixels)


@compact
def warp(image: Struct, matrix: Array, is_linear: int, fill: int, corner: tuple[int, int], window: Rectangle) -> Struct:
    """See `Program.warp`."""
    if matrix[1] == matrix[3] == 0 and matrix[0] > 0 and matrix[4] > 0:
        return upright_warp(as_source(image), matrix, is_linear, fill, corner, window)
    top, left, height, width = window
    source = _bordered(image, fill)
    # `split_channels` below always writes four lines, so with fewer channels the last row spills into the extra rows.
    result = blank_after(image, height + PIXEL_BYTES - 1, width, image.channels)
    result.height, count, half = height, result.step, half_step(is_linear)
    table = int64_at(memory_beside(image, 8 * TABLE_SIZE * count), TABLE_SIZE * count)
    pixels = memory_beside(image, PIXEL_BYTES * count)
    ahead = int(ROWS_AHEAD * matrix[4]) * source[1] + int(ROWS_AHEAD * matrix[1]) * PIXEL_BYTES
    for x in range(count):
        table[X_STEPS * count + x] = fixed(matrix[0] * (left + x)) + half - (corner[1] << BITS)
        table[Y_STEPS * count + x] = fixed(matrix[3] * (left + x)) + half - (corner[0] << BITS)
    for row in range(height):
        x, y = fixed(matrix[1] * (top + row) + matrix[2]), fixed(matrix[4] * (top + row) + matrix[5])
        _warp_row(source, table, x, y, ahead, is_linear, pixels)
        split_channels(pixels, count, PIXEL_BYTES, stored_row(result, row), result.step)
    return result
