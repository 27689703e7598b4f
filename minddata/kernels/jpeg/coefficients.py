"""Decode the coefficients of blocks that `locate_blocks` has found and checked."""

from typing import Any

from minddata.core.types import Array
from minddata.kernels.jit import stage
from minddata.kernels.jpeg.bits import inlined, peek, rarely, trailing_zeros, unsigned
from minddata.kernels.jpeg.huffman import read_symbol, step_over
from minddata.kernels.jpeg.layout import LANES, LOOKUP_BITS, MAX_COMPONENTS, QUADS, SYMBOLS_PER_REFILL, Record

LAST_ROW = 63 * QUADS

# The bits at hand, the position they were read from, and the quad of the tile last written. The bits end in a 1 that
# moves up as they are used, so the position needs no update between refills.
Lane = tuple[Any, int, int]


@stage
def slow_coefficient(code: Record, bits: Any) -> tuple[int, int]:
    """The value of a coefficient that the lookup does not settle, and the step over it as an AC one."""
    length, symbol = read_symbol(code, bits)
    size = symbol & 15
    magnitude = bits << unsigned(length) >> 1 >> 63 - size | 0
    is_negative = magnitude < 1 << size >> 1
    return magnitude - ((1 << size) - 1 if is_negative else 0), step_over(length, symbol, size >= 0)


@stage
def read_dc(stream: Array, header: Record, work: Record, starts: Array, dc: Array, first: int, last: int) -> None:
    """Sum the DC differences of the located blocks into `dc`, and move each start on to the AC coefficients."""
    mcu_blocks = header.mcu_blocks
    for restart in range(first - first % header.interval_blocks, last, header.interval_blocks):
        for component in range(MAX_COMPONENTS):
            work.predictions[component] = 0
        phase = 0
        for block in range(restart, min(restart + header.interval_blocks, last)):
            code = work.codes[unsigned(header.dc_slot[phase])]
            bits = peek(stream, starts[unsigned(block)] | 0)
            entry = bits >> 64 - LOOKUP_BITS
            length, difference = code.length[entry] | 0, (bits >> (code.shift[entry] & 63)) + code.bias[entry]
            if rarely(length == 0):
                difference, step = slow_coefficient(code, bits)
                length = step & 255
            component = unsigned(header.component[phase])
            work.predictions[component] += difference
            dc[unsigned(block)] = work.predictions[component]
            starts[unsigned(block)] += length
            phase = phase + 1 if phase + 1 < mcu_blocks else 0


@inlined
def refill(stream: Array, lane: Lane) -> Lane:
    bits, position, quad = lane
    position += trailing_zeros(bits)
    return peek(stream, position) | unsigned(1), position, min(quad, LAST_ROW + QUADS - 1)


@inlined
def read_ac(stream: Array, code: Record, work: Record, column: int, lane: Lane) -> Lane:
    bits, position, quad = lane
    entry = bits >> 64 - LOOKUP_BITS
    length = code.length[entry]
    if rarely(length == 0):
        position += trailing_zeros(bits)
        value, step = slow_coefficient(code, peek(stream, position))
        position += step & 255
        bits = peek(stream, position) | unsigned(1)
        quad += min(step >> 8, 63) * QUADS
    else:
        value = (bits >> (code.shift[entry] & 63)) + code.bias[entry]
        bits <<= unsigned(length & 63)
        quad += code.advance[entry]
    work.tile[unsigned(quad * LANES + column)] = value
    return bits, position, quad


@stage
def read_tile(stream: Array, code: Record, work: Record, count: int) -> None:
    """Decode the AC coefficients of `count` blocks, rounded up to four, from `tile_starts` into the zeroed `tile`.

    Four blocks advance together, which overlaps their lookups and leaves one unpredictable branch for all four. A block
    that has ended reads on through whatever follows it, into rows of the tile that nobody uses.
    """
    starts, empty, zero = work.tile_starts, unsigned(1), count & 0
    for quad in range((count + LANES - 1) // LANES):
        first = quad * LANES
        a, b = (empty, starts[first], quad), (empty, starts[first + 1], quad)
        c, d = (empty, starts[first + 2], quad), (empty, starts[first + 3], quad)
        while min(min(a[2], b[2]), min(c[2], d[2])) < LAST_ROW:
            a, b, c, d = refill(stream, a), refill(stream, b), refill(stream, c), refill(stream, d)
            for _ in range(SYMBOLS_PER_REFILL):
                a = read_ac(stream, code, work, zero, a)
                b = read_ac(stream, code, work, zero + 1, b)
                c = read_ac(stream, code, work, zero + 2, c)
                d = read_ac(stream, code, work, zero + 3, d)
