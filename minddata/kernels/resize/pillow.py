"""Pillow's antialiased resize of uint8, bit for bit: one pass per axis, each rounded to uint8.

A weighted sum of whole rows vectorizes well, and one of neighbouring pixels does not. So the pass across works on a
strip of rows at a time, transposed. Between the passes only the rows still needed are kept, in a ring.
"""

import math

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, float64_at, int32_at, int64_at
from minddata.kernels.compiler.instructions import pack, runs
from minddata.kernels.compiler.parts import compact, inlined, part, raising
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, loop, shuffle, vector_code
from minddata.kernels.image import blank_after, memory_beside
from minddata.kernels.program import PILLOW_BICUBIC, PILLOW_BILINEAR
from minddata.kernels.resize import NOT_COVERED, Geometry
from minddata.kernels.rows import row_of
from minddata.kernels.strips import BLOCK, STRIP, rows_to_columns, squares

BITS = 22  # A weight's fraction bits.
# A row of a table of taps describes one output pixel: its first source pixel, their number, and then their weights.
FIRST, COUNT, WEIGHTS = range(3)

Taps = tuple[Array, int, int, int]
"""The table, the length of its rows, the first source pixel needed, and how many are. FIRST counts from that pixel."""


@inlined
def _filter(method: int, x: float) -> float:
    if x >= method:
        return 0.0
    if method == PILLOW_BILINEAR:
        return 1.0 - x
    if method == PILLOW_BICUBIC:
        return (1.5 * x - 2.5) * x * x + 1 if x < 1 else (((x - 5) * x + 8) * x - 4) * -0.5
    near, far = x * math.pi, x / 3 * math.pi
    return (math.sin(near) / near) * (math.sin(far) / far) if x else 1.0


@compact
def _taps(image: Struct, method: int, size: int, resized_size: int, start: int, count: int) -> Taps:
    scale = np.float64(np.float32(size)) / resized_size
    stretch = max(scale, 1.0)
    reach = 0.5 if size == resized_size else method * stretch
    most = min(int(2 * reach) + 2, size)
    exact, length = float64_at(memory_beside(image, 8 * most), most), WEIGHTS + most
    taps = int32_at(memory_beside(image, 4 * count * length), count * length)
    origin = end = max(int((start + 0.5) * scale - reach + 0.5), 0)
    for index in range(count):
        centre, row = (start + index + 0.5) * scale, index * length
        first, end = max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), size)
        taps[row + FIRST], taps[row + COUNT] = first - origin, end - first
        total = 0.0
        for tap in range(end - first):
            exact[tap] = _filter(method, abs((first + tap - centre + 0.5) * (1.0 / stretch)))
            total += exact[tap]
        for tap in range(end - first):
            weight = exact[tap] / total
            taps[row + WEIGHTS + tap] = int(weight * (1 << BITS) + (-0.5 if weight < 0 else 0.5))
    return taps, length, origin, end - origin


def _widened(levels: Vector, quarter: int) -> Vector:
    """A quarter of each BLOCK of bytes as int32, in one shuffle. `pack` puts the four quarters back in order."""
    zero = len(levels)
    lanes = [block + 4 * quarter + lane for block in range(0, len(levels), BLOCK) for lane in range(4)]
    order = [index for lane in lanes for index in (lane, zero, zero, zero)]
    return shuffle(levels, levels.like(0), order).pinned().view(np.int32)


@vector_code
def _blend_lines(
    lines: Memory, taps: Memory, taps_width: Vector, out_lines: Memory, start: Vector, stop: Vector, length: Vector
) -> None:
    for index in loop(start, stop):
        own_taps = taps + index * taps_width
        own_lines, count, out = lines + own_taps[FIRST], own_taps[COUNT].astype(np.int64), out_lines[index].memory()
        for x, size in runs(length):
            sums = [Variable(x.like(1 << BITS - 1).astype(np.int32).repeat(size // 4)) for _ in range(4)]
            for tap in loop(0, count):
                levels = own_lines[tap].memory().load(x, size).pinned()
                for quarter, total in enumerate(sums):
                    total.value += _widened(levels, quarter) * own_taps[tap + WEIGHTS]
            a, b, c, d = (total.value >> BITS for total in sums)
            out.store(x, pack(pack(a, b), pack(c, d)))


@part
def _blend(lines: Array, taps: Taps, out_lines: Array, start: int, stop: int, length: int) -> None:
    """Make each of the output lines from `start` to `stop` the weighted sum of its source lines."""
    table, table_width, _, _ = taps
    _blend_lines(lines, table, table_width, out_lines, start, stop, length)


@vector_code
def _columns_to_rows(columns: Vector, stride: Vector, rows: Memory, offset: Vector, width: Vector) -> None:
    for y in loop(0, width.like(STRIP), BLOCK):
        for x in loop(0, width, STRIP):
            for index, row in enumerate(
                squares([(columns + (x + column) * stride + y).memory() for column in range(STRIP)])
            ):
                rows[y + index].memory().store(offset + x, row)


@compact
def _ring(image: Struct, count: int, size: int, places: int) -> tuple[Array]:
    """The addresses of `count` lines in a ring buffer that has room for `places` lines of `size` bytes.

    STRIP more addresses follow, all of one spare line, so that a whole strip can start at any line.
    """
    lines = int64_at(memory_beside(image, 8 * (count + STRIP)), count + STRIP)
    start = memory_beside(image, (min(places, count) + 1) * size)
    for line in range(count + STRIP):
        lines[line] = lines[line - places] if places <= line < count else start + min(line, places, count) * size
    return (lines,)


@compact
def _read(image: Struct, top: int, rows: Array, start: int, stop: int) -> int:
    """Read rows `start` to `stop`, counted from `top`, and put their addresses in `rows`. Returns the next to read."""
    for y in range(start, stop):
        rows[y] = row_of(image, top + y, rows[y])
    return max(start, stop)


@part
def _across(
    rows: Array, image: Struct, left: int, taps: Taps, columns: tuple[Array, Array], out_rows: Array, result: Struct
) -> None:
    """Resize a strip of rows horizontally: transpose it, blend whole columns, and transpose it back.

    `columns` has the columns' addresses before and after the blend. A column holds one vector for each channel.
    """
    (before, after), size = columns, STRIP * image.channels
    for channel in range(image.channels):
        rows_to_columns(rows, channel * image.step + left, taps[3], before[0] + channel * STRIP, size)
    _blend(before, taps, after, 0, result.width, size)
    for channel in range(image.channels):
        _columns_to_rows(after[0] + channel * STRIP, size, out_rows, channel * result.step, result.width)


@inlined
def _end(taps: Taps, index: int) -> int:
    """The source pixel after the last that this output pixel needs."""
    table, width, _, _ = taps
    return int(table[index * width + FIRST] + table[index * width + COUNT])


@raising
def resize_pillow(image: Struct, geometry: Geometry, method: int) -> Struct:
    """See `Program.resize`."""
    source_top, source_left, height, width, resized_height, resized_width, top, left, out_height, out_width = geometry
    down = _taps(image, method, height, resized_height, top, out_height)
    across = _taps(image, method, width, resized_width, left, out_width)
    span_top, span_height, span_left, span_width = down[2] - source_top, down[3], across[2] - source_left, across[3]
    if min(span_top, span_left) < 0 or span_top + span_height > image.height or span_left + span_width > image.width:
        raise ValueError(NOT_COVERED)
    result = blank_after(image, out_height, out_width, image.channels)
    row_size, column_size = image.channels * image.step, image.channels * STRIP
    (before,) = _ring(image, span_width + BLOCK, column_size, span_width + BLOCK)
    (after,) = _ring(image, result.step, column_size, result.step)
    (out_rows,) = _ring(image, out_height, result.stride, 1)
    for y in range(out_height):
        out_rows[y] = result.start + y * result.stride
    done = 0
    # The order of the passes shows in the pixels. Like the plain op, this follows Pillow 13.
    if height - resized_height > max(2 * (width - resized_width), 0):  # Down first.
        (rows,), (halfway,) = _ring(image, span_height, row_size, down[1]), _ring(image, out_height, row_size, STRIP)
        for y in range(out_height):
            done = _read(image, span_top, rows, done, _end(down, y))
            _blend(rows, down, halfway, y, y + 1, row_size)
            if y % STRIP == STRIP - 1 or y == out_height - 1:
                _across(
                    halfway[y & -STRIP :], image, span_left, across, (before, after), out_rows[y & -STRIP :], result
                )
        return result
    (rows,) = _ring(image, span_height, row_size, STRIP)
    (halfway,) = _ring(image, span_height, result.stride, down[1] + STRIP)
    for y in range(0, span_height, STRIP):
        _read(image, span_top, rows, y, min(y + STRIP, span_height))
        _across(rows[y:], image, span_left, across, (before, after), halfway[y:], result)
        start = done
        while done < out_height and _end(down, done) <= y + STRIP:
            done += 1
        _blend(halfway, down, out_rows, start, done, result.stride)
    return result
