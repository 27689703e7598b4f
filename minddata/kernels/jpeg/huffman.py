"""Huffman codes: reading any symbol, and the lookup tables that read the common ones faster.

A symbol is a run of zeros and the size of the magnitude bits that follow its code. A *step* skips one or more symbols:
its length counts their bits, and its advance their coefficients, plus END_OF_BLOCK. Steps thus add up.
"""

from typing import Any

from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code
from minddata.kernels.jpeg.bits import unsigned
from minddata.kernels.jpeg.layout import (
    AC_SLOTS,
    LOOKUP_BITS,
    LOOKUP_SIZE,
    MULTIPLE_STEPS,
    NO_STEPS,
    OPENING_STEPS,
    PHASE_STATES,
    QUADS,
    SHORT_STEPS,
    SINGLE_STEPS,
    SLOTS,
    SPILL,
    STALLED,
    SYMBOLS_PER_REFILL,
    TABLE_SIZE,
    Record,
)

END_OF_BLOCK = 128
SIXTEEN_ZEROS = 0xF0
# A step of several symbols covers at most this many coefficients. A full block has no end symbol, so within this
# distance of its end the walk takes single symbols.
MAX_SPAN = 12
STEPS_PER_REFILL = 3
# So that the 57 bits of a refill last. The magnitude of a step's last symbol may reach beyond the lookup.
MAX_VALUE_LENGTH = 57 // SYMBOLS_PER_REFILL
MAX_STEP_MAGNITUDE = (57 - LOOKUP_BITS) // (STEPS_PER_REFILL - 1) - LOOKUP_BITS
STEP_VECTOR = 16

Step = tuple[int, int]  # length, advance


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


@inlined
def stall(code: Record, entry: int) -> None:
    fill(code.length, entry, 0)
    fill(code.advance, entry, STALLED)


@compact
def build_code(header: Record, slot: int, code: Record) -> None:
    """Fill a CODE record. `read_codes` has made sure that the patterns fit their space."""
    for entry in range(0, LOOKUP_SIZE, SPILL):
        stall(code, entry)
    pattern = index = 0
    for length in range(1, 17):
        code.offset[length - 1] = index - pattern
        for _ in range(header.code_counts[16 * slot + length - 1]):
            symbol = code.symbols[index] = header.symbols[256 * slot + index]
            size = symbol & 15
            sign_bits = min(size, 1)  # The bias depends on the sign, so the lookup must include that bit.
            spare_bits = LOOKUP_BITS - length - sign_bits
            advance = min(step_over(length, symbol, slot >= AC_SLOTS)[1], 63)
            if spare_bits >= 0 and length + size <= MAX_VALUE_LENGTH:
                for is_positive in range(1 + sign_bits):
                    bias = -(pattern << size) - (0 if is_positive else (1 << size) - 1)
                    start = (pattern << sign_bits | is_positive) << spare_bits
                    filled = start + (1 << spare_bits)
                    for entry in range(start, filled, SPILL):
                        fill(code.length, entry, length + size)
                        fill(code.shift, entry, 64 - length - size)
                        fill(code.advance, entry, advance * QUADS)
                        fill(code.bias, entry, bias)
                stall(code, filled)
            pattern += 1
            index += 1
        code.limit[length - 1] = pattern << 16 - length
        pattern <<= 1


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
def clear_steps(work: Record, start: int, end: int) -> None:
    for entry in range(start, end, SPILL):
        fill(work.step_length, entry, 0)
        fill(work.step_advance, entry, 0)


@inlined
def short_steps(bits: int) -> int:
    return SHORT_STEPS + (1 << bits) + bits * SPILL


@compact
def build_steps(header: Record, slot: int, work: Record, table: int, bits: int, joins: bool) -> None:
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
def build_states(header: Record, work: Record, phase: int, opening: int) -> None:
    """The walk's state is `phase * PHASE_STATES` plus the advances of the steps taken in this block."""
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
def build_tables(header: Record, work: Record) -> None:
    """Build every table that the current scan uses."""
    clear_steps(work, NO_STEPS, NO_STEPS + LOOKUP_SIZE)
    used = 0
    for phase in range(header.mcu_blocks):
        used |= 1 << header.dc_slot[phase] | 1 << header.ac_slot[phase]
    for slot in range(SLOTS):
        if used >> slot & 1:
            build_code(header, slot, work.codes[slot])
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
