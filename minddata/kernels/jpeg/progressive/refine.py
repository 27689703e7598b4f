"""Read the scans that add one bit to their coefficients. The arguments are as described in `first.py`.

In a band, a symbol skips some coefficients that are still zero, and gives the next such one its first bit. Then comes a
*correction* bit for each nonzero coefficient that it has passed. libjpeg steps through the coefficients to find those.
Here a block is a mask of its nonzero coefficients, so a symbol takes a few instructions however far it goes. A block's
corrections are collected in one word, and added all at once.
"""

import numpy as np
from llvmlite import ir

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, uint8_at
from minddata.kernels.compiler.parts import inlined, part
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.bits import count_ones, deposit, mirrored, rarely, rotated, trailing_zeros, unsigned
from minddata.kernels.jpeg.progressive.layout import LOOKUP_BITS
from minddata.kernels.jpeg.progressive.symbols import END_OF_BAND, look_up, low_bits, word_at

MAX_STEP = 57 - LOOKUP_BITS  # After a step of up to this many bits, a loaded word still has enough for the next lookup.


@part
def refine_dc(scan: Struct, cells: Array, start: int, stop: int) -> bool:
    stream, phases, low_bit = uint8_at(scan.stream, scan.stream_size), scan.phases, scan.low_bit
    if scan.position + (stop - start) * phases > scan.end:
        return False
    for phase in range(phases):
        position, cell, step = scan.position + phase, scan.cell[phase], scan.cell_step[phase]
        for unit in range(start, stop):
            cells[unsigned(cell + unit * step)] |= (stream[unsigned(position >> 3)] >> (~position & 7) & 1) << low_bit
            position += phases
    scan.position += (stop - start) * phases
    return True


@vector_code
def nonzero_mask(cells: Memory, block: Vector) -> Vector:
    return block.holding(block.builder.bitcast(cells.load(block * 64, 64).compare("!=", 0), block.raw.type))


@vector_code
def add_to_magnitudes(cells: Memory, block: Vector, mask: Vector, amount: Vector) -> None:
    values, amounts = cells.load(block * 64, 64), amount.astype(np.int16).repeat(64)
    grown = values + (amounts * -1).where(values.compare("<", 0), amounts)
    cells.store(block * 64, grown.where(mask.builder.bitcast(mask.raw, ir.VectorType(ir.IntType(1), 64)), values))


@inlined
def long_bits(stream: Array, position: int, count: int) -> int:
    """Up to 63 bits, which one word of the stream may not hold."""
    half = count >> 1
    high, low = rotated(word_at(stream, position), half), rotated(word_at(stream, position + half), count - half)
    return low_bits(high, half) << count - half | low_bits(low, count - half)


@part
def read_refinements(scan: Struct, cells: Array, masks: Array, corrections: Array, start: int, stop: int) -> bool:
    """Write the new coefficients, and leave each block's corrections in a word, with the last one lowest."""
    stream, position, table = uint8_at(scan.stream, scan.stream_size), scan.position, scan.tables[scan.component[0]]
    first, low_bit, ended_blocks = scan.first, scan.low_bit, scan.ended_blocks
    width = scan.last + 1 - first
    ahead = word_at(stream, position)
    for block in range(start, stop):
        mask = masks[unsigned(block)]
        bits, left, length = 0, count_ones(mask), 0
        word = word_at(stream, position)
        if ended_blocks:
            ended_blocks -= 1
        else:
            # Bit 0 of `still_zero` is for `cell`.
            still_zero, cell = low_bits(~mask >> first, width), 64 * block + first
            end = cell + width
            while cell < end:
                length, zeros, size = look_up(table, ahead, word)
                if rarely(length == 0):
                    return False
                if zeros == END_OF_BAND:
                    ended_blocks = low_bits(rotated(word, length), size) + ~(-1 << size)
                    break
                # Skip `zeros` of the zero coefficients to find the new one. Each nonzero one passed has a correction.
                distance = trailing_zeros(deposit(1 << zeros, still_zero))
                passed, step = distance - zeros, length - zeros + distance
                ahead = rotated(word, step)
                new_bits = low_bits(ahead, passed & 63)
                if rarely(step > MAX_STEP):
                    if distance == 64:
                        return False
                    new_bits, ahead = long_bits(stream, position + length, passed), word_at(stream, position + step)
                cells[unsigned(cell + distance)] = 2 * (rotated(word, length) & size) - size << low_bit
                bits, left, position = bits << passed | new_bits, left - passed, position + step
                still_zero, cell = still_zero >> 1 >> distance, cell + distance + 1
                word, length = word_at(stream, position), 0
        ahead = rotated(word, length + left)
        new_bits = low_bits(ahead, left)
        if rarely(length + left > MAX_STEP):
            new_bits, ahead = long_bits(stream, position + length, left), word_at(stream, position + length + left)
        corrections[unsigned(block)] = bits << left | new_bits
        position += length + left
        if rarely(position > scan.end):
            return False
    scan.position, scan.ended_blocks = position, ended_blocks
    return True


@part
def find_nonzero(scan: Struct, cells: Array, masks: Array, start: int, stop: int) -> None:
    band = (2 << scan.last) - (1 << scan.first)
    for block in range(start, stop):
        masks[unsigned(block)] = nonzero_mask(cells, block) & band


@part
def correct(scan: Struct, cells: Array, masks: Array, corrections: Array, start: int, stop: int) -> None:
    """Apply each block's correction bits to the coefficients in its mask."""
    amount = 1 << scan.low_bit
    for block in range(start, stop):
        mask = masks[unsigned(block)]
        in_order = rotated(mirrored(corrections[unsigned(block)]), count_ones(mask))
        add_to_magnitudes(cells, block, deposit(in_order, mask), amount)
