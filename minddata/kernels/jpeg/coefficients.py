"""Decode the coefficients of blocks that `locate_blocks` has found and checked."""

from typing import Any

from minddata.core.types import Array
from minddata.kernels.compiler.parts import inlined, part
from minddata.kernels.jpeg.bits import peek, rarely, trailing_zeros, unsigned
from minddata.kernels.jpeg.huffman import Step, read_symbol, step_over
from minddata.kernels.jpeg.layout import LANES, LOOKUP_BITS, QUADS, STALLED, SYMBOLS_PER_REFILL, Record

LAST_ROW = 63 * QUADS

# The bits at hand, the position they were read from, and the quad of the tile last written. The bits end in a 1 that
# moves up as they are used, so the position needs no update between refills.
Lane = tuple[Any, int, int]


@inlined
def slow_coefficient(code: Record, bits: Any) -> tuple[int, Step]:
    """The value of a coefficient that the lookup does not settle, and the step over it as an AC one."""
    length, symbol = read_symbol(code, bits)
    size = symbol & 15
    magnitude = bits << unsigned(length) >> 1 >> 63 - size | 0
    is_negative = magnitude < 1 << size >> 1
    return magnitude - ((1 << size) - 1 if is_negative else 0), step_over(length, symbol, True)


@part
def read_dc(stream: Array, header: Record, work: Record, starts: Array, dc: Array, first: int, last: int) -> None:
    """Sum the DC differences of the located blocks into `dc`, and move each start on to the AC coefficients."""
    mcu_blocks, phase = header.mcu_blocks, 0
    for component in range(header.components):
        code, run = work.codes[header.dc_slot[phase]], header.across[component] * header.down[component]
        for restart in range(first - first % header.interval_blocks, last, header.interval_blocks):
            block, stop = restart + phase, min(restart + header.interval_blocks, last)
            total = seen = 0
            while block < stop:
                bits = peek(stream, starts[unsigned(block)])
                entry = bits >> 64 - LOOKUP_BITS
                length, difference = code.length[entry] | 0, (bits >> (code.shift[entry] & 63)) + code.bias[entry]
                if rarely(length == 0):
                    difference, (length, _) = slow_coefficient(code, bits)
                total += difference
                dc[unsigned(block)] = total
                starts[unsigned(block)] += length
                seen += 1
                block += 1 if seen & run - 1 else mcu_blocks - run + 1  # `run` is 1, 2 or 4.
        phase += run


@inlined
def refill(stream: Array, lane: Lane) -> Lane:
    bits, position, quad = lane
    position += trailing_zeros(bits)
    return peek(stream, position) | unsigned(1), position, min(quad, LAST_ROW + QUADS - 1)


@inlined
def read_ac(code: Record, work: Record, column: int, lane: Lane) -> Lane:
    """Without a branch: a symbol that the lookup does not settle uses no bits, and marks the lane as STALLED."""
    bits, position, quad = lane
    entry = bits >> 64 - LOOKUP_BITS
    quad += code.advance[entry]
    work.tile[unsigned(quad * LANES + column)] = (bits >> (code.shift[entry] & 63)) + code.bias[entry]
    return bits << unsigned(code.length[entry] & 63), position, quad


@inlined
def read_stalled(stream: Array, code: Record, work: Record, column: int, lane: Lane) -> Lane:
    bits, position, quad = lane
    if quad < STALLED:
        return lane
    position += trailing_zeros(bits)
    value, (length, advance) = slow_coefficient(code, peek(stream, position))
    quad = (quad & STALLED - 1) + advance * QUADS
    work.tile[unsigned(quad * LANES + column)] = value
    return unsigned(1), position + length, quad


@part
def read_tile(stream: Array, code: Record, work: Record, count: int) -> None:
    """Decode the AC coefficients of `count` blocks, rounded up to four, from `tile_starts` into the zeroed `tile`.

    Four blocks advance together, which overlaps their lookups and leaves one unpredictable branch for all four. A block
    that has ended reads on through whatever follows it, into rows of the tile that nobody uses.
    """
    starts, empty = work.tile_starts, unsigned(1)
    for quad in range((count + LANES - 1) // LANES):
        first = quad * LANES
        a, b = (empty, starts[first], quad), (empty, starts[first + 1], quad)
        c, d = (empty, starts[first + 2], quad), (empty, starts[first + 3], quad)
        while min(min(a[2], b[2]), min(c[2], d[2])) < LAST_ROW:
            a, b, c, d = refill(stream, a), refill(stream, b), refill(stream, c), refill(stream, d)
            for _ in range(SYMBOLS_PER_REFILL):
                a = read_ac(code, work, 0, a)
                b = read_ac(code, work, 1, b)
                c = read_ac(code, work, 2, c)
                d = read_ac(code, work, 3, d)
            if rarely(a[2] | b[2] | c[2] | d[2] >= STALLED):
                a, b = read_stalled(stream, code, work, 0, a), read_stalled(stream, code, work, 1, b)
                c, d = read_stalled(stream, code, work, 2, c), read_stalled(stream, code, work, 3, d)
