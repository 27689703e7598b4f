"""Huffman tables, and the slow way to read a symbol, which works for codes of any length.

A symbol is a run of zeros and the size of the magnitude bits that follow its code.
"""

from typing import Any

from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.layout import SLOTS, SPILL

END_OF_BLOCK = 128
SIXTEEN_ZEROS = 0xF0

Step = tuple[int, int]
"""A move over one or more symbols, as (length, advance). Two steps are joined by adding them.

The length counts bits. The advance counts coefficients, plus END_OF_BLOCK if the last symbol ends the block.
"""


@vector_code
def first_above(limits: Memory, pattern: Vector) -> Vector:
    return limits.load(0, 16).first(">", pattern)


@inlined
def read_symbol(code: Struct, bits: Any) -> tuple[int, int]:
    """The length of the code that `bits` start with, and its symbol. The length is 0 if there is no such code."""
    index = first_above(code.limit, bits >> 48)
    if index == 16:
        return 0, 0
    return index + 1, code.symbols[code.offset[index] + (bits >> 63 - index) & 255] | 0


@inlined
def signed(magnitude: int, size: int) -> int:
    """The coefficient for a magnitude of `size` bits (JPEG's EXTEND). A first bit of 0 means a negative number."""
    largest = ~(-1 << size)
    return magnitude - (largest & 2 * magnitude - largest >> 63)


@inlined
def step_over(length: int, symbol: int, is_ac: bool) -> Step:
    size = symbol & 15
    ends_block = is_ac and size == 0 and symbol != SIXTEEN_ZEROS
    return length + size, END_OF_BLOCK if ends_block else (symbol >> 4) + 1


@vector_code
def fill(table: Memory, start: Vector, value: Vector) -> None:
    """Set SPILL entries from `start` on. Callers fill in rising order, so later calls overwrite any excess."""
    table.store(start, value.astype(table.dtype).repeat(SPILL))


@compact
def build_code(header: Struct, slot: int, code: Struct) -> None:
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
def slots_in_use(header: Struct) -> int:
    used = 0
    for phase in range(header.mcu_blocks):
        used |= 1 << header.dc_slot[phase] | 1 << header.ac_slot[phase]
    return used


@compact
def build_codes(header: Struct, work: Struct) -> None:
    for slot in range(SLOTS):
        if slots_in_use(header) >> slot & 1:
            build_code(header, slot, work.codes[slot])
