"""Decode coefficients in one pass, in four places at once.

One stream of bits spends its time waiting for lookups that depend on each other, so four *lanes* take turns, each in a
row of MCUs of its own. They are interleaved scalar readers, not SIMD lanes.

A lane's *cell* is the index of the coefficient that it wrote last. The cell also selects the next lookup table (see
`lookups`), so a lane goes from block to block without a branch. Anything rare *stalls* the lane: the lookup sets the
STALLED bit in its cell, and it stays put until `read_stalled` deals with it. The causes are a long symbol, a restart,
and the end of the lane's *chunk* of MCUs. A short chunk starts at a later cell, so that all chunks end at the same one.
"""

from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint32_at
from minddata.kernels.compiler.parts import inlined, part
from minddata.kernels.jpeg.bits import peek, rarely, shifted_out, trailing_zeros, unsigned
from minddata.kernels.jpeg.huffman import END_OF_BLOCK, Step, read_symbol, signed, step_over
from minddata.kernels.jpeg.layout import BLOCK_CELLS, CHUNK_MCUS, LANE_CELLS, LAST, LOOKUP_BITS, STALLED
from minddata.kernels.jpeg.lookups import LOOKUPS_PER_REFILL, store_head
from minddata.kernels.jpeg.unstuff import PADDING

MAX_DEQUANTIZED = 0x7FFF

# A lane's state in registers: its next bits, and its cell. The bits end in a sentinel 1 that moves up as they are used.
# The zeros below it count the used bits, so the lane's position needs no update between refills.
Reader = tuple[Any, Any]


@inlined
def cell_before(header: Struct, mcus_left: int) -> int:
    """A lane's cell when its chunk has so many MCUs to go."""
    return int((CHUNK_MCUS - mcus_left) * header.mcu_blocks * BLOCK_CELLS + LAST)


@inlined
def slow_coefficient(code: Struct, bits: Any, is_ac: bool) -> tuple[int, Step]:
    """The value of a coefficient that the lookup does not settle, and its step, of length 0 for an invalid code."""
    length, symbol = read_symbol(code, bits)
    size = symbol & 15
    magnitude = bits << unsigned(length) >> 1 >> 63 - size | 0
    return signed(magnitude, size), step_over(length, symbol, is_ac)


@inlined
def restart(work: Struct, lane: Struct, cell: int) -> bool:
    """Move a lane that has met a marker on to the interval that its next MCU begins. False if there is none."""
    header = work.header
    block = (lane.row * header.mcu_columns + lane.column) * header.mcu_blocks
    block += (cell - cell_before(header, lane.count)) // BLOCK_CELLS
    start = uint32_at(work.bounds, header.intervals + 1)[block // header.interval_blocks] | 0
    is_ahead: bool = start > lane.position
    lane.position = start
    return is_ahead


@part
def read_stalled(stream: Array, work: Struct, number: int, stalled_cell: int) -> int:
    """Take a stalled lane over one symbol or restart by the slow path, and return its new cell.

    The lane stays stalled at its chunk's end, and at anything wrong.
    """
    header, lane, cell = work.header, work.lanes[number], stalled_cell - STALLED
    if cell == cell_before(header, 0) or lane.position >> 3 > len(stream) - PADDING:
        return stalled_cell
    is_ac = cell & LAST != LAST
    phase = np.uint32(cell // BLOCK_CELLS - is_ac) % np.uint32(header.mcu_blocks)
    code = work.codes[header.ac_slot[phase] if is_ac else header.dc_slot[phase]]
    value, (length, advance) = slow_coefficient(code, peek(stream, lane.position), is_ac)
    if length == 0:
        return cell if not is_ac and restart(work, lane, cell) else stalled_cell
    lane.position += length
    if advance == END_OF_BLOCK:
        return cell | LAST
    cell += advance if is_ac else advance + STALLED
    quantizer = header.quantizers[64 * header.quantizer_slot[header.component[phase]] + (cell & LAST)]
    if cell & STALLED or (is_ac and abs(value) * quantizer > MAX_DEQUANTIZED):
        return stalled_cell
    work.cells[number * LANE_CELLS + cell] = value
    return cell


@inlined
def refill(stream: Array, lane: Struct, reader: Reader) -> Reader:
    lane.position += trailing_zeros(reader[0])
    return peek(stream, lane.position) | unsigned(1), reader[1]


@inlined
def read(work: Struct, number: int, reader: Reader) -> Reader:
    """Decode one lookup entry's symbols for lane `number`. Multiplying by `scale` shifts their bits out."""
    bits, cell = reader
    entry = np.uint32(work.lookup_at[cell] + (bits >> 64 - LOOKUP_BITS))  # A 32-bit sum is one instruction.
    store_head(work.cells, cell + unsigned(number * LANE_CELLS + 1), work.head, entry)
    cell = (cell | work.skip[entry]) + work.advance[entry]
    scale = unsigned(work.scale[entry])
    work.cells[unsigned(number * LANE_CELLS) + cell] = shifted_out(bits, scale) + work.bias[entry]
    return bits * scale, cell


@inlined
def load_reader(lane: Struct) -> Reader:
    return unsigned(1), unsigned(lane.cell)


@inlined
def save_reader(lane: Struct, reader: Reader) -> None:
    lane.position += trailing_zeros(reader[0])
    lane.cell = reader[1]


@inlined
def is_stalled(lane: Struct, reader: Reader) -> Any:
    return reader[1] & unsigned(lane.is_busy)


@part
def read_chunks(stream: Array, work: Struct) -> int:
    """Let all lanes decode, until one that is busy stays stalled. Returns its number."""
    first, second, third, fourth = work.lanes[0], work.lanes[1], work.lanes[2], work.lanes[3]
    while True:
        a, b, c, d = load_reader(first), load_reader(second), load_reader(third), load_reader(fourth)
        while True:
            a, b = refill(stream, first, a), refill(stream, second, b)
            c, d = refill(stream, third, c), refill(stream, fourth, d)
            for _ in range(LOOKUPS_PER_REFILL):
                a, b, c, d = read(work, 0, a), read(work, 1, b), read(work, 2, c), read(work, 3, d)
            if rarely(is_stalled(first, a) | is_stalled(second, b) | is_stalled(third, c) | is_stalled(fourth, d) > 0):
                break
        save_reader(first, a)
        save_reader(second, b)
        save_reader(third, c)
        save_reader(fourth, d)
        stalled = first.cell & first.is_busy | (second.cell & second.is_busy) << 1
        stalled |= (third.cell & third.is_busy) << 2 | (fourth.cell & fourth.is_busy) << 3
        while stalled:
            number = trailing_zeros(stalled // STALLED)
            lane = work.lanes[unsigned(number)]
            lane.cell = read_stalled(stream, work, number, lane.cell)
            if lane.cell & STALLED:
                return number
            stalled &= stalled - 1
