"""The symbols of a progressive scan, and the lookups that read them.

Readers load a fresh word of the stream for every symbol, but look the symbol up in what is left of the word before.
So the load and the lookup overlap, and no branch decides when to refill.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.jpeg.bits import peek, rarely, unsigned
from minddata.kernels.jpeg.huffman import SIXTEEN_ZEROS, build_code, fill, read_symbol
from minddata.kernels.jpeg.layout import AC_SLOTS, SPILL
from minddata.kernels.jpeg.progressive.layout import LOOKUP_BITS, LOOKUP_SIZE

END_OF_BAND = 64
GUARD_BYTES = 48
"""This many bytes of ones follow each scan. Ones are never a valid code, so a reader needs no test for the end."""

HuffmanSymbol = tuple[int, int, int]
"""A symbol as (length, zeros, size).

`length` counts all its bits, and is 0 for an invalid symbol. `zeros` is the run of zero coefficients that it skips, or
END_OF_BAND. `size` counts the bits after its code, which hold a magnitude or the length of an end-of-band run.
"""


@inlined
def word_at(stream: Array, position: int) -> int:
    return int(peek(stream, position) | 0)


@inlined
def low_bits(word: int, count: int) -> int:
    return word & ~(-1 << count)


@inlined
def symbol_of(table: Struct, code_length: int, byte: int) -> HuffmanSymbol:
    zeros, size = byte >> 4, byte & 15
    if table.is_ac and size == 0 and byte != SIXTEEN_ZEROS:
        return code_length + zeros, END_OF_BAND, zeros
    return code_length + size if code_length and size <= table.largest_size else 0, zeros, size


@part
def long_symbol(table: Struct, word: int) -> HuffmanSymbol:
    code_length, byte = read_symbol(table.code, unsigned(word))
    return symbol_of(table, code_length, byte)


@inlined
def look_up(table: Struct, ahead: int, word: int) -> HuffmanSymbol:
    """The next symbol. Both words begin with it, but only LOOKUP_BITS bits of `ahead` count."""
    entry = unsigned(ahead) >> 64 - LOOKUP_BITS
    if rarely(table.length[entry] == 0):
        return long_symbol(table, word)
    return table.length[entry] | 0, table.zeros[entry] | 0, table.size[entry] | 0


@compact
def build_table(header: Struct, slot: int, table: Struct) -> None:
    table.is_ac = slot >= AC_SLOTS
    table.largest_size = 1 if header.known_bit else 15 - header.low_bit  # So that a coefficient fits 16 bits.
    build_code(header, slot, table.code)
    start = index = 0
    for code_length in range(1, LOOKUP_BITS + 1):
        for _ in range(header.code_counts[16 * slot + code_length - 1]):
            length, zeros, size = symbol_of(table, code_length, header.symbols[256 * slot + index])
            end = start + (LOOKUP_SIZE >> code_length)
            for entry in range(start, end, SPILL):
                fill(table.length, entry, length)
                fill(table.zeros, entry, zeros)
                fill(table.size, entry, size)
            start, index = end, index + 1
    for entry in range(start, LOOKUP_SIZE, SPILL):
        fill(table.length, entry, 0)
