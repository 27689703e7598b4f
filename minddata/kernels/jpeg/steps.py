"""Builds the tables for `walk`, which skips a scan's symbols without decoding them.

A table is indexed by the stream's next bits, and gives a *step*: how many bits and coefficients to move on. A *single*
table skips one AC symbol, a *multiple* table as many as the bits show, and an *opening* table a block's DC symbol and
the AC symbols after it. The last two are built by prepending each symbol to a *short* table, which is indexed by the
bits that the symbol leaves.
"""

from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.bits import unsigned
from minddata.kernels.jpeg.huffman import END_OF_BLOCK, fill, step_over
from minddata.kernels.jpeg.layout import (
    AC_SLOTS,
    LOOKUP_BITS,
    LOOKUP_SIZE,
    MULTIPLE_STEPS,
    NO_STEPS,
    OPENING_STEPS,
    PHASE_STATES,
    SHORT_STEPS,
    SINGLE_STEPS,
    SPILL,
    TABLE_SIZE,
)

# A step of several symbols covers at most this many coefficients. A full block has no end symbol, so within this
# distance of its end the walk takes single symbols.
MAX_SPAN = 12
STEPS_PER_REFILL = 3
# The magnitude of a step's last symbol may reach beyond the lookup's bits. This limit on its size makes the 57 bits of
# a refill last for STEPS_PER_REFILL lookups.
MAX_STEP_MAGNITUDE = (57 - LOOKUP_BITS) // (STEPS_PER_REFILL - 1) - LOOKUP_BITS
STEP_VECTOR = 16


@vector_code
def prepend_step(
    lengths: Memory, advances: Memory, target: Vector, source: Vector, length: Vector, advance: Vector
) -> None:
    """Write one symbol's step joined to each of a vector of steps, or alone where the two span too much."""
    joined = advances.load(source, STEP_VECTOR) + advance
    fits = (joined & END_OF_BLOCK - 1).compare("<=", MAX_SPAN)
    lengths.store(target, (lengths.load(source, STEP_VECTOR) + length).where(fits, length))
    advances.store(target, joined.where(fits, advance))


@inlined
def clear_steps(work: Struct, start: int, end: int) -> None:
    for entry in range(start, end, SPILL):
        fill(work.step_length, entry, 0)
        fill(work.step_advance, entry, 0)


@inlined
def short_steps(bits: int) -> int:
    return SHORT_STEPS + (1 << bits) + bits * SPILL


@compact
def build_steps(header: Struct, slot: int, work: Struct, table: int, bits: int, joins: bool) -> None:
    """Fill a table of steps for a lookup of `bits` bits, with 0 where those do not settle a symbol.

    If it `joins`, each symbol is followed by the step for the bits that remain, from the shorter tables.
    """
    lengths, advances = work.step_length, work.step_advance
    entry, index = table, 0
    for code_length in range(1, bits + 1):
        entries = 1 << bits - code_length
        for _ in range(header.code_counts[16 * slot + code_length - 1]):
            symbol = header.symbols[256 * slot + index]
            length = advance = 0
            if symbol & 15 <= MAX_STEP_MAGNITUDE:
                length, advance = step_over(code_length, symbol, slot >= AC_SLOTS)
            source, mask = NO_STEPS, 0
            if joins and length < bits and 0 < advance < END_OF_BLOCK:
                source, mask = short_steps(bits - length), (1 << bits - length) - 1
            for offset in range(0, entries, STEP_VECTOR):
                prepend_step(lengths, advances, entry + offset, source + (offset & mask), length, advance)
            entry += entries
            index += 1
    clear_steps(work, entry, table + (1 << bits))
    for entry in range(table, table + STEP_VECTOR - (1 << bits)):  # A table shorter than a vector repeats to fill one.
        lengths[entry + (1 << bits)], advances[entry + (1 << bits)] = lengths[entry], advances[entry]


@compact
def build_states(header: Struct, work: Struct, phase: int, opening: int) -> None:
    """Fill the tables of the walk's state machine for the block at place `phase` in the MCU.

    A state is `phase * PHASE_STATES` plus the advances of the steps taken in this block. `opening` is the offset of the
    table for the block's first step.
    """
    base = phase * PHASE_STATES
    ac_table = (header.ac_slot[phase] - AC_SLOTS) * TABLE_SIZE
    before = (phase if phase else header.mcu_blocks) * PHASE_STATES - PHASE_STATES
    # A state past the 64th coefficient is an error, and stays where it is.
    for done in range(END_OF_BLOCK):
        table = MULTIPLE_STEPS if done + MAX_SPAN < 64 else SINGLE_STEPS
        if done != 64:
            work.table_of[unsigned(base + done)] = table + ac_table if done < 64 else NO_STEPS
            work.settled[unsigned(base + done)] = base + done
            work.ends_block[unsigned(base + done)] = 0
    work.table_of[base] = opening
    # The states that end the block before act as the start of this one.
    for done in range(END_OF_BLOCK, PHASE_STATES, SPILL):
        fill(work.table_of, before + done, opening)
        fill(work.settled, before + done, base)
        fill(work.ends_block, before + done, 1)
    work.table_of[before + 64] = opening
    work.settled[before + 64] = base
    work.ends_block[before + 64] = 1


@compact
def build_walk(header: Struct, work: Struct) -> None:
    """Build every table of steps that the current scan uses."""
    clear_steps(work, NO_STEPS, NO_STEPS + LOOKUP_SIZE)
    # Neighbouring phases mostly share their tables.
    last_dc = last_ac = opening = -1
    for phase in range(header.mcu_blocks):
        dc_slot, ac_slot = header.dc_slot[phase], header.ac_slot[phase]
        if ac_slot != last_ac:
            for fewer in range(1, LOOKUP_BITS):
                build_steps(header, ac_slot, work, short_steps(fewer), fewer, True)
            build_steps(header, ac_slot, work, MULTIPLE_STEPS + (ac_slot - AC_SLOTS) * TABLE_SIZE, LOOKUP_BITS, True)
            build_steps(header, ac_slot, work, SINGLE_STEPS + (ac_slot - AC_SLOTS) * TABLE_SIZE, LOOKUP_BITS, False)
        if ac_slot != last_ac or dc_slot != last_dc:
            opening = OPENING_STEPS + header.component[phase] * TABLE_SIZE
            build_steps(header, dc_slot, work, opening, LOOKUP_BITS, True)
        build_states(header, work, phase, opening)
        last_dc, last_ac = dc_slot, ac_slot
