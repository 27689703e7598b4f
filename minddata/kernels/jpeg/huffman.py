"""Huffman codes: reading any symbol, and the lookups that read the common ones faster.

A symbol is a run of zeros and the size of the magnitude bits that follow its code.
"""

from typing import Any

from minddata.kernels.compiler.arrays import Record
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.layout import (
    AC_SLOTS,
    BLOCK_CELLS,
    CHUNK_MCUS,
    LAST,
    LOOKUP_BITS,
    LOOKUP_SIZE,
    SLOTS,
    SPILL,
    STALLED,
    STALLS,
    TABLE_SIZE,
)

END_OF_BLOCK = 128
SIXTEEN_ZEROS = 0xF0
SYMBOLS_PER_REFILL = 3
MAX_VALUE_LENGTH = 57 // SYMBOLS_PER_REFILL  # So that the 57 bits of a refill last.

Step = tuple[int, int]
"""The bits of one or more symbols, and their coefficients plus END_OF_BLOCK. Steps thus add up."""


@vector_code
def first_above(limits: Memory, pattern: Vector) -> Vector:
    return limits.load(0, 16).first(">", pattern)


@inlined
def read_symbol(code: Record, bits: Any) -> tuple[int, int]:
    """The length of the code that `bits` start with, and its symbol. The length is 0 if there is no such code."""
    index = first_above(code.limit, bits >> 48)
    if index == 16:
        return 0, 0
    return index + 1, code.symbols[code.offset[index] + (bits >> 63 - index) & 255] | 0


@inlined
def step_over(length: int, symbol: int, is_ac: bool) -> Step:
    size = symbol & 15
    ends_block = is_ac and size == 0 and symbol != SIXTEEN_ZEROS
    return length + size, END_OF_BLOCK if ends_block else (symbol >> 4) + 1


@vector_code
def fill(table: Memory, start: Vector, value: Vector) -> None:
    table.store(start, value.astype(table.dtype).repeat(SPILL))


@compact
def build_code(header: Record, slot: int, code: Record) -> None:
    """Fill a CODE record. `read_codes` has made sure that the patterns fit their space."""
    pattern = index = 0
    for length in range(1, 17):
        code.offset[length - 1] = index - pattern
        index += header.code_counts[16 * slot + length - 1]
        pattern += header.code_counts[16 * slot + length - 1]
        code.limit[length - 1] = pattern << 16 - length
        pattern <<= 1
    for place in range(index):
        code.symbols[place] = header.symbols[256 * slot + place]


@compact
def fill_lookup(work: Record, start: int, end: int, skip: int, advance: int, length: int, bias: int) -> None:
    for entry in range(start, end, SPILL):
        fill(work.skip, entry, skip)
        fill(work.advance, entry, advance)
        fill(work.scale, entry, 1 << length)
        fill(work.bias, entry, bias)


@compact
def build_lookup(header: Record, slot: int, work: Record, largest_size: int) -> None:
    """Fill the lookup for one Huffman table. It stalls at a long symbol, and at a magnitude of over `largest_size`."""
    entry = slot * TABLE_SIZE
    pattern = index = 0
    for length in range(1, LOOKUP_BITS + 1):
        entries = 1 << LOOKUP_BITS - length
        for _ in range(header.code_counts[16 * slot + length - 1]):
            symbol = header.symbols[256 * slot + index]
            size, (total, advance) = symbol & 15, step_over(length, symbol, slot >= AC_SLOTS)
            advance += 0 if slot >= AC_SLOTS else STALLED  # A DC follows the block before and its stalled cells.
            if advance == END_OF_BLOCK:
                fill_lookup(work, entry, entry + entries, LAST, 0, length, -pattern)
            elif size and (entries == 1 or total > MAX_VALUE_LENGTH or size > largest_size):
                fill_lookup(work, entry, entry + entries, STALLED, 0, 0, 0)
            else:  # The bias depends on the sign, which is the bit after the code.
                positive, bias = entry + entries // 2, -(pattern << size)
                fill_lookup(work, entry, positive, 0, advance, total, bias + 1 - (1 << size))
                fill_lookup(work, positive, entry + entries, 0, advance, total, bias)
            entry += entries
            pattern += 1
            index += 1
        pattern <<= 1
    fill_lookup(work, entry, slot * TABLE_SIZE + LOOKUP_SIZE, STALLED, 0, 0, 0)


@compact
def slots_in_use(header: Record) -> int:
    used = 0
    for phase in range(header.mcu_blocks):
        used |= 1 << header.dc_slot[phase] | 1 << header.ac_slot[phase]
    return used


@compact
def build_codes(header: Record, work: Record) -> None:
    for slot in range(SLOTS):
        if slots_in_use(header) >> slot & 1:
            build_code(header, slot, work.codes[slot])


@compact
def build_lookups(header: Record, work: Record) -> None:
    """Build what the lanes read coefficients with. Whatever a lookup gives can be dequantized in 16 bits."""
    largest_size = 15
    for component in range(header.components):
        for index in range(64):
            while (header.quantizers[64 * header.quantizer_slot[component] + index] | 0) << largest_size > 1 << 15:
                largest_size -= 1
    for slot in range(SLOTS):
        if slots_in_use(header) >> slot & 1:
            build_lookup(header, slot, work, largest_size if slot >= AC_SLOTS else 15)
    fill_lookup(work, STALLS, STALLS + LOOKUP_SIZE, STALLED, 0, 0, 0)
    blocks = CHUNK_MCUS * header.mcu_blocks
    for block in range(-1, blocks):
        start, ac_slot = (block + 1) * BLOCK_CELLS, header.ac_slot[block % header.mcu_blocks]
        for cell in range(0, BLOCK_CELLS, SPILL):
            fill(work.lookup_at, start + cell, ac_slot * TABLE_SIZE if cell < STALLED else STALLS)
        dc_slot = header.dc_slot[(block + 1) % header.mcu_blocks]
        work.lookup_at[start + LAST] = dc_slot * TABLE_SIZE if block + 1 < blocks else STALLS
