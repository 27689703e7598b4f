"""Pillow's antialiased resize of uint8, bit for bit: one pass per axis, each rounded to uint8.

A weighted sum of whole rows vectorizes well, and one of neighbouring pixels does not. So the pass across works on a
strip of rows at a time, transposed. Between the passes only the rows still needed are kept, in a ring.
"""

import math

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import allocating, inlined
from minddata.kernels.compiler.vectors import Memory, Sum, Vector, interleave, join, loop, pack, shuffle, vector_code
from minddata.kernels.program import PILLOW_BICUBIC, PILLOW_BILINEAR
from minddata.kernels.resize.lines import NOT_COVERED, STRIP, Geometry, keep_alive, lines_in, new_lines, source_lines

BITS = 22  # of a weight, after the point
BLOCK = STRIP // 2  # the side of a square that is transposed in registers
AHEAD = 256  # bytes by which prefetching leads
# A vector's bytes in the order in which `pack` puts them back.
QUARTERS = [[half + start + lane for half in (0, BLOCK) for lane in range(4)] for start in range(0, BLOCK, 4)]
# A row of a table of taps describes one output pixel: its first source pixel, their number, and then their weights.
FIRST, COUNT, WEIGHTS = range(3)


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


@allocating
def _taps(method: int, size: int, resized_size: int, start: int, count: int) -> tuple[Array, int, int]:
    """The taps of `count` output pixels, and the span of source pixels, from whose first the taps count."""
    scale = np.float64(np.float32(size)) / resized_size
    stretch = max(scale, 1.0)
    reach = 0.5 if size == resized_size else method * stretch
    exact = np.empty(min(int(2 * reach) + 2, size), np.float64)
    taps = np.empty((count, WEIGHTS + len(exact)), np.int32)
    origin = end = max(int((start + 0.5) * scale - reach + 0.5), 0)
    for index in range(count):
        centre = (start + index + 0.5) * scale
        first, end = max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), size)
        taps[index, FIRST], taps[index, COUNT] = first - origin, end - first
        total = 0.0
        for tap in range(end - first):
            exact[tap] = _filter(method, abs((first + tap - centre + 0.5) * (1.0 / stretch)))
            total += exact[tap]
        for tap in range(end - first):
            weight = exact[tap] / total
            taps[index, WEIGHTS + tap] = int(weight * (1 << BITS) + (-0.5 if weight < 0 else 0.5))
    return taps, origin, end - origin


def _widened(levels: Vector, lanes: list[int]) -> Vector:
    """The given bytes as int32, in one shuffle."""
    zero = len(levels)
    order = [index for lane in lanes for index in (lane, zero, zero, zero)]
    return shuffle(levels, levels.like(0), order).pinned().view(np.int32)


@vector_code
def _blend(
    lines: Memory, taps: Memory, taps_width: Vector, out_lines: Memory, start: Vector, stop: Vector, length: Vector
) -> None:
    """Make each of the output lines from `start` to `stop` the weighted sum of its source lines."""
    for index in loop(start, stop):
        own_taps = taps + index * taps_width
        own_lines, count, out = lines + own_taps[FIRST], own_taps[COUNT].astype(np.int64), out_lines[index].memory()
        for x in loop(0, length, STRIP):
            sums = [Sum(x.like(1 << BITS - 1).astype(np.int32).repeat(len(lanes))) for lanes in QUARTERS]
            for tap in loop(0, count):
                levels = own_lines[tap].memory().load(x, STRIP).pinned()
                for total, lanes in zip(sums, QUARTERS, strict=True):
                    total.add(_widened(levels, lanes) * own_taps[tap + WEIGHTS])
            a, b, c, d = (total.total() >> BITS for total in sums)
            out.store(x, pack(pack(a, b), pack(c, d)))


def _transposed(lines: list[Memory]) -> list[Vector]:
    """Turn `STRIP` lines of `BLOCK` bytes into `BLOCK` vectors, as two squares side by side."""
    vectors = [join(lines[line].load(0, BLOCK), lines[line + BLOCK].load(0, BLOCK)) for line in range(BLOCK)]
    half = BLOCK // 2
    for _ in range(4):  # Interleaving each vector with the one half a square below, four times, transposes the square.
        vectors = [vector for line in range(half) for vector in interleave(vectors[line], vectors[line + half])]
    return vectors


@vector_code
def _rows_to_columns(rows: Memory, top: Vector, length: Vector, columns: Memory) -> None:
    for x in loop(0, length, BLOCK):
        # The CPU does not prefetch so many rows at once. A cache line lasts four turns, so each takes a quarter.
        for row in range(STRIP // 4):
            rows[top + ((x >> 4) & 3) * (STRIP // 4) + row].memory().prefetch(x + AHEAD)
        for index, column in enumerate(_transposed([rows[top + row].memory() + x for row in range(STRIP)])):
            columns.store((x + index) * STRIP, column)


@vector_code
def _columns_to_rows(columns: Memory, rows: Memory, top: Vector, length: Vector) -> None:
    last = (length - 1) & -STRIP
    for y in loop(0, top.like(STRIP), BLOCK):
        for back in loop(0, length, STRIP):
            x = last - back  # From the right, because a row's last vector spills into the start of the next row.
            for index, row in enumerate(_transposed([columns + y + (x + column) * STRIP for column in range(STRIP)])):
                rows[top + y + index].memory().store(x, row)


@allocating
def resize_pillow(source: Array, geometry: Geometry, method: int, out: Array) -> None:
    """See `Program.resize`. `out` is flat, and has the room that `result_array` has."""
    source_top, source_left, height, width, resized_height, resized_width, top, left, out_height, out_width = geometry
    source_height, source_width, channels = source.shape
    down, span_top, span_height = _taps(method, height, resized_height, top, out_height)
    across, span_left, span_width = _taps(method, width, resized_width, left, out_width)
    span_top, span_left = span_top - source_top, span_left - source_left
    if min(span_top, span_left) < 0 or span_top + span_height > source_height or span_left + span_width > source_width:
        raise ValueError(NOT_COVERED)
    span_length, out_length = span_width * channels, out_width * channels
    column_length = STRIP * channels

    spare, source_rows = source_lines(source, span_top, span_left, span_height + STRIP)
    columns, column_lines = new_lines(span_width, column_length, span_width)
    blended, blended_lines = new_lines(out_width, column_length, out_width)
    out_rows = lines_in(out, out_height, out_length, out_height)

    down_first = height - resized_height > max(2 * (width - resized_width), 0)
    if down_first:
        ring, ring_rows = new_lines(out_height, (span_length + STRIP - 1) & -STRIP, min(out_height, STRIP))
        strips_height, strips_from, strips_to = out_height, ring_rows, out_rows
    else:
        ring, ring_rows = new_lines(
            span_height, (out_length + STRIP - 1) & -STRIP, min(span_height, down.shape[1] + STRIP)
        )
        strips_height, strips_from, strips_to = span_height, source_rows, ring_rows

    done = 0
    for y in range(0, strips_height, STRIP):
        if down_first:
            _blend(source_rows, down, down.shape[1], ring_rows, y, min(y + STRIP, out_height), span_length)
        _rows_to_columns(strips_from, y, span_length, columns)
        _blend(column_lines, across, across.shape[1], blended_lines, 0, out_width, column_length)
        _columns_to_rows(blended, strips_to, y, out_length)
        if not down_first:
            start = done
            while done < out_height and down[done, FIRST] + down[done, COUNT] <= y + STRIP:
                done += 1
            _blend(ring_rows, down, down.shape[1], out_rows, start, done, out_length)
    keep_alive(spare)
    keep_alive(ring)
