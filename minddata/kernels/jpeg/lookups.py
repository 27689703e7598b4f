"""Builds the lookup tables with which `coefficients` decodes. `layout.WORK` describes an entry's fields.

A table is indexed by the stream's next bits. An entry of a *single* lookup reads one symbol with its magnitude. Most
symbols are short, so an entry of a *joined* lookup also reads the whole symbols that come before its last one. Their
coefficients are the entry's *head*: four cells (places for coefficients), which are stored at once. A joined lookup is
built by prepending each symbol to a *short* lookup, which is indexed by the bits that the symbol leaves.

An entry that cannot read its symbol *stalls* the reader, which then takes a slow path.
"""

import numpy as np

from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.vectors import Memory, Vector, loop, vector_code
from minddata.kernels.jpeg.huffman import END_OF_BLOCK, fill, signed, slots_in_use, step_over
from minddata.kernels.jpeg.layout import (
    AC_SLOTS,
    BLOCK_CELLS,
    CHUNK_MCUS,
    JOINED_LOOKUPS,
    LAST,
    LOOKUP_BITS,
    LOOKUP_SIZE,
    SHORT_LOOKUPS,
    SLOTS,
    SPILL,
    STALLED,
    STALLS,
    TABLE_SIZE,
)

LOOKUPS_PER_REFILL = 3
MAX_LENGTH = 57 // LOOKUPS_PER_REFILL  # The most bits that an entry may consume, since a refill gives 57.
HEAD_CELLS = 4
JOINED_FILE_BYTES = 8192  # In a smaller file, joined lookups save less time than building them takes.
FEWEST_BITS = 3  # The smallest short lookup has this many bits, so that its entries fill a vector.
VECTOR = 1 << FEWEST_BITS


@compact
def fill_lookup(work: Struct, start: int, end: int, skip: int, advance: int, length: int, bias: int) -> None:
    for entry in range(start, end, SPILL):
        fill(work.skip, entry, skip)
        fill(work.advance, entry, advance)
        fill(work.scale, entry, 1 << length)
        fill(work.bias, entry, bias)
        fill(work.head, entry, 0)


@vector_code
def prepend_symbol(
    skips: Memory,
    advances: Memory,
    scales: Memory,
    biases: Memory,
    heads: Memory,
    target: Vector,
    source: Vector,
    count: Vector,
    own_advance: Vector,
    own_scale: Vector,
    pattern: Vector,
    value: Vector,
) -> None:
    """Copy `count` entries from `source` to `target`, with one symbol put in front of each.

    Where the result would not fit one entry, the new entry reads that symbol alone. `pattern` is the symbol's code and
    magnitude bits, and `value` is its coefficient.
    """
    spare_bits = own_advance * -8 + 8 * HEAD_CELLS  # Bits left in the head after this symbol's zeros and value.
    for index in loop(0, count, VECTOR):
        skip, advance, scale, bias, head = (
            field.load(source + index, VECTOR) for field in (skips, advances, scales, biases, heads)
        )
        fits = (head >> spare_bits | skip & STALLED | scale * own_scale >> MAX_LENGTH + 1).compare("==", 0)
        advance = advance.where(skip.compare("==", LAST), advance + own_advance)
        head = (head * 0x100 | value & 0xFF) * (spare_bits.like(1 << 8 * HEAD_CELLS - 8) >> spare_bits)
        skips.store(target + index, skip.where(fits, 0))
        advances.store(target + index, advance.where(fits, own_advance))
        scales.store(target + index, scale.where(fits, 1) * own_scale)
        biases.store(target + index, (bias - scale.astype(np.int16) * pattern).where(fits, value - pattern))
        heads.store(target + index, head.where(fits, 0))


@vector_code
def store_head(cells: Memory, start: Vector, heads: Memory, entry: Vector) -> None:
    # One instruction loads and widens eight bytes, where four would take two.
    wide = (heads + entry).view(np.int8).load(0, 8).astype(np.int16).pinned()
    cells.store(start, wide[:HEAD_CELLS])


@inlined
def joined_lookup(slot: int) -> int:
    return JOINED_LOOKUPS + (slot - AC_SLOTS) * TABLE_SIZE


@inlined
def short_lookup(bits: int) -> int:
    return SHORT_LOOKUPS + (1 << bits) + bits * SPILL


@compact
def fill_joined(work: Struct, entry: int, pattern: int, size: int, advance: int, length: int, bits_left: int) -> None:
    """Fill a symbol's entries: for each of its magnitudes, prepend the symbol to the short lookup of `bits_left`."""
    source, count = short_lookup(bits_left), 1 << bits_left
    for magnitude in range(1 << size):
        prepend_symbol(
            work.skip,
            work.advance,
            work.scale,
            work.bias,
            work.head,
            entry + magnitude * count,
            source,
            count,
            advance,
            1 << length,
            pattern << size | magnitude,
            signed(magnitude, size),
        )


@compact
def build_lookup(header: Struct, slot: int, work: Struct, start: int, bits: int, largest_size: int) -> None:
    """Fill the lookup at offset `start`, which is indexed by `bits` bits, for the Huffman table in `slot`.

    Entries stall at a symbol that is too long, and at a magnitude of more than `largest_size` bits.
    """
    entry, joins = start, start >= JOINED_LOOKUPS
    pattern = index = 0
    for length in range(1, bits + 1):
        entries = 1 << bits - length
        for _ in range(header.code_counts[16 * slot + length - 1]):
            symbol = header.symbols[256 * slot + index]
            size, (total, advance) = symbol & 15, step_over(length, symbol, slot >= AC_SLOTS)
            # A DC is read from the last cell of the block before, so it must also pass that block's spare cells.
            advance += 0 if slot >= AC_SLOTS else STALLED
            if advance == END_OF_BLOCK:
                fill_lookup(work, entry, entry + entries, LAST, 0, length, -pattern)
            elif size and (entries == 1 or total > MAX_LENGTH or size > largest_size):
                fill_lookup(work, entry, entry + entries, STALLED, 0, 0, 0)
            elif joins and advance <= HEAD_CELLS and bits - total >= FEWEST_BITS:
                fill_joined(work, entry, pattern, size, advance, total, bits - total)
            else:  # The bias depends on the sign, which is the bit after the code.
                positive, bias = entry + entries // 2, -(pattern << size)
                fill_lookup(work, entry, positive, 0, advance, total, bias + 1 - (1 << size))
                fill_lookup(work, positive, entry + entries, 0, advance, total, bias)
            entry += entries
            pattern += 1
            index += 1
        pattern <<= 1
    fill_lookup(work, entry, start + (1 << bits), STALLED, 0, 0, 0)


@compact
def assign_lookups(header: Struct, work: Struct, joins: bool) -> None:
    """Say for each cell of a chunk which lookup reads the next symbol."""
    blocks = CHUNK_MCUS * header.mcu_blocks
    for block in range(-1, blocks):
        start, ac_slot = (block + 1) * BLOCK_CELLS, header.ac_slot[block % header.mcu_blocks]
        for cell in range(0, LAST, SPILL):
            fill(work.lookup_at, start + cell, joined_lookup(ac_slot) if joins else ac_slot * TABLE_SIZE)
        # A full block has no end symbol, so its last cells use the single lookup. A joined one could read past the end.
        fill(work.lookup_at, start + LAST - HEAD_CELLS, ac_slot * TABLE_SIZE)
        for cell in range(STALLED, BLOCK_CELLS, SPILL):
            fill(work.lookup_at, start + cell, STALLS)
        dc_slot = header.dc_slot[(block + 1) % header.mcu_blocks]
        work.lookup_at[start + LAST] = dc_slot * TABLE_SIZE if block + 1 < blocks else STALLS


@compact
def build_lookups(header: Struct, work: Struct, file_size: int) -> None:
    """Build all of a scan's lookups. They stall at any AC coefficient that might not fit 16 bits once dequantized."""
    largest_size, joins = 15, file_size >= JOINED_FILE_BYTES
    for component in range(header.components):
        for index in range(64):
            while (header.quantizers[64 * header.quantizer_slot[component] + index] | 0) << largest_size > 1 << 15:
                largest_size -= 1
    for slot in range(SLOTS):
        if slots_in_use(header) >> slot & 1:
            build_lookup(header, slot, work, slot * TABLE_SIZE, LOOKUP_BITS, largest_size if slot >= AC_SLOTS else 15)
            if joins and slot >= AC_SLOTS:
                for bits in range(FEWEST_BITS, LOOKUP_BITS - 1):  # A coefficient's symbol has at least two bits.
                    build_lookup(header, slot, work, short_lookup(bits), bits, largest_size)
                build_lookup(header, slot, work, joined_lookup(slot), LOOKUP_BITS, largest_size)
    fill_lookup(work, STALLS, STALLS + LOOKUP_SIZE, STALLED, 0, 0, 0)
    assign_lookups(header, work, joins)
