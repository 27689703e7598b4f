"""Skips blocks without decoding them, to find where each starts. `steps` builds the tables, and `locate` calls this.

`walk_mcu` is the exact walk, from a known start. `run_scouts` is faster: four *scouts* walk at once from starts that
may be guesses, and each leaves a *trail* of the block starts that it passes.
"""

from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import inlined, part
from minddata.kernels.jpeg.bits import peek, rarely, unsigned
from minddata.kernels.jpeg.huffman import END_OF_BLOCK, Step, read_symbol, step_over
from minddata.kernels.jpeg.layout import LOOKUP_BITS, PHASE_STATES, TRAIL_SIZE
from minddata.kernels.jpeg.steps import STEPS_PER_REFILL

BROKEN = 0  # In place of a block's end, which is never bit 0.
REFILLS_PER_CHECK = 8
TRAIL_CAPACITY = TRAIL_SIZE - (STEPS_PER_REFILL + 1) * REFILLS_PER_CHECK

# The bit position, the state, the next index in `trails`, the bits at hand, and the length of the last step.
Scout = tuple[int, int, int, Any, int]


@inlined
def look_up(work: Struct, state: int, bits: Any) -> Step:
    entry = np.uint32(work.table_of[unsigned(state)] + (bits >> 64 - LOOKUP_BITS))  # A 32-bit sum is one instruction.
    return work.step_length[entry] | 0, work.step_advance[entry] | 0


@inlined
def slow_step(header: Struct, work: Struct, state: int, bits: Any) -> Step:
    """The step over one symbol that the lookup does not settle. Its length is 0 if the symbol is invalid."""
    phase, done = state // PHASE_STATES, state % PHASE_STATES
    length, symbol = read_symbol(work.codes[header.ac_slot[phase] if done else header.dc_slot[phase]], bits)
    return step_over(length, symbol, done > 0) if length and done < 64 else (0, 0)


@part
def walk_mcu(stream: Array, header: Struct, work: Struct, starts: Array, block: int, end: int) -> int:
    """Walk the MCU that begins at `starts[block]`, and write the end of each of its blocks to `starts`.

    Returns the bit at which the MCU ends, BROKEN at an invalid symbol, or a bit past `end` if the data runs out.
    """
    position: int = starts[block] | 0
    for phase in range(header.mcu_blocks):
        state = phase * PHASE_STATES
        while not work.ends_block[unsigned(state)]:
            bits = peek(stream, position)
            length, advance = look_up(work, state, bits)
            if rarely(length == 0):
                length, advance = slow_step(header, work, state, bits)
                if length == 0:
                    return BROKEN if position + 16 <= end else end + 1
            position += length
            state += advance
        if position > end:
            break
        starts[block + phase + 1] = position
    return position


@inlined
def take_step(work: Struct, scout: Scout, step: Step) -> Scout:
    """Move a scout on, without a branch: its position is always written to the trail, and kept if a block has ended."""
    position, state, index, bits, _ = scout
    length, advance = step
    position += length
    state = work.settled[unsigned(state)] + advance
    work.trails[unsigned(index)] = position
    return position, state, index + work.ends_block[unsigned(state)], bits << unsigned(length & 63), length


@inlined
def fast_step(work: Struct, scout: Scout) -> Scout:
    return take_step(work, scout, look_up(work, scout[1], scout[3]))


@inlined
def refill(stream: Array, header: Struct, work: Struct, scout: Scout) -> Scout:
    """Load a scout's next bits, after stepping over any symbol that the tables could not settle.

    The tables give such a symbol a step of length 0, so the scout waits at it until this call. An invalid symbol is
    marked BROKEN in the trail, and the scout goes on with a new block at the next bit.
    """
    if rarely(scout[4] == 0):
        step = slow_step(header, work, scout[1], peek(stream, scout[0]))
        scout = take_step(work, scout, step if step[0] else (1, END_OF_BLOCK))
        if step[0] == 0:
            work.trails[scout[2] - 1] = BROKEN
    return scout[0], scout[1], scout[2], peek(stream, scout[0]), 1


@inlined
def start_scout(work: Struct, number: int) -> Scout:
    work.trails[number * TRAIL_SIZE] = work.route_start[number]
    return work.route_start[number], 0, number * TRAIL_SIZE + 1, unsigned(0), 1


@inlined
def clamp(scout: Scout, number: int, end: int) -> Scout:
    """Stop a scout that finished early from running off the stream or its trail. What it notes there is never used."""
    return min(scout[0], end + 1), scout[1], min(scout[2], number * TRAIL_SIZE + TRAIL_CAPACITY), scout[3], scout[4]


@part
def run_scouts(stream: Array, header: Struct, work: Struct, end: int) -> None:
    """Walk four routes, each as if an MCU began at its start, and leave a trail of block starts for each.

    One walk spends its time waiting for table lookups that depend on each other. Four overlap.
    """
    a, b, c, d = start_scout(work, 0), start_scout(work, 1), start_scout(work, 2), start_scout(work, 3)
    goal = work.route_end
    while a[0] < goal[0] or b[0] < goal[1] or c[0] < goal[2] or d[0] < goal[3]:
        for _ in range(REFILLS_PER_CHECK):
            a, b = refill(stream, header, work, a), refill(stream, header, work, b)
            c, d = refill(stream, header, work, c), refill(stream, header, work, d)
            for _ in range(STEPS_PER_REFILL):
                a, b, c, d = fast_step(work, a), fast_step(work, b), fast_step(work, c), fast_step(work, d)
        a, b = clamp(a, 0, end), clamp(b, 1, end)
        c, d = clamp(c, 2, end), clamp(d, 3, end)
    work.trail_end[0], work.trail_end[1], work.trail_end[2], work.trail_end[3] = a[2], b[2], c[2], d[2]
