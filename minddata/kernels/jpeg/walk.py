"""Skip blocks without decoding them: one at a time and exactly, or in four places at once on a guess."""

from typing import Any

from minddata.core.types import Array
from minddata.kernels.jit import stage
from minddata.kernels.jpeg.bits import inlined, peek, rarely, unsigned
from minddata.kernels.jpeg.huffman import END_OF_BLOCK, read_symbol, step_over
from minddata.kernels.jpeg.layout import LOOKUP_BITS, PHASE_STATES, TRAIL_SIZE, Record

BROKEN = 0  # In place of a block's end, which is never bit 0.
STEPS_PER_REFILL = 3
REFILLS_PER_CHECK = 4
TRAIL_CAPACITY = TRAIL_SIZE - (STEPS_PER_REFILL + 1) * REFILLS_PER_CHECK

Lane = tuple[int, int, int]  # Bit position, state, and the next index in `trails`.


@inlined
def look_up(work: Record, state: int, bits: Any) -> int:
    return work.steps[work.table_of[unsigned(state)] + (bits >> 64 - LOOKUP_BITS)] | 0  # type: ignore[no-any-return]


@stage
def slow_step(header: Record, work: Record, state: int, bits: Any) -> int:
    """The step over one symbol that the lookup does not settle, or 0 if it is invalid."""
    phase, done = state // PHASE_STATES, state % PHASE_STATES
    length, symbol = read_symbol(work.codes[header.ac_slot[phase] if done else header.dc_slot[phase]], bits)
    return step_over(length, symbol, done > 0) if length and done < 64 else 0


@stage
def walk_mcu(stream: Array, header: Record, work: Record, starts: Array, block: int, end: int) -> int:
    """From `starts[block]`, note where each block of an MCU ends. Returns the last, or BROKEN, or a bit past `end`."""
    position = starts[block] | 0
    for phase in range(header.mcu_blocks):
        state = phase * PHASE_STATES
        while not work.ends_block[unsigned(state)]:
            bits = peek(stream, position)
            step = look_up(work, state, bits)
            if rarely(step == 0):
                step = slow_step(header, work, state, bits)
                if step == 0:
                    return BROKEN
            position += step & 255
            state += step >> 8
        if position > end:
            break
        starts[block + phase + 1] = position
    return int(position)


@inlined
def take(work: Record, lane: Lane, step: int) -> Lane:
    """Without a branch: the position is noted after every step, and kept if the block has ended."""
    position, state, index = lane
    position += step & 255
    state = work.settled[unsigned(state)] + (step >> 8)
    work.trails[unsigned(index)] = position
    return position, state, index + work.ends_block[unsigned(state)]


@inlined
def stride(stream: Array, header: Record, work: Record, lane: Lane) -> Lane:
    """Take the steps that one refill allows. A step of 0 changes nothing, so one test at the end finds it."""
    bits = peek(stream, lane[0])
    step = 0
    for _ in range(STEPS_PER_REFILL):
        step = look_up(work, lane[1], bits)
        bits <<= unsigned(step & 63)
        lane = take(work, lane, step)
    if rarely(step == 0):
        step = slow_step(header, work, lane[1], peek(stream, lane[0]))
        lane = take(work, lane, step if step else END_OF_BLOCK << 8 | 1)
        if step == 0:
            work.trails[lane[2] - 1] = BROKEN
    return lane


@inlined
def set_out(work: Record, number: int) -> Lane:
    work.trails[number * TRAIL_SIZE] = work.route_start[number]
    return work.route_start[number], 0, number * TRAIL_SIZE + 1


@inlined
def rein_in(lane: Lane, number: int, end: int) -> Lane:
    """Keep a lane that waits for the others inside the stream and its trail. What it notes there is never used."""
    return min(lane[0], end + 1), lane[1], min(lane[2], number * TRAIL_SIZE + TRAIL_CAPACITY)


@stage
def scout(stream: Array, header: Record, work: Record, end: int) -> None:
    """Walk four routes, each as if an MCU began at its start, and leave a trail of block starts for each.

    One walk spends its time waiting for table lookups that depend on each other. Four overlap.
    """
    zero = end & 0
    a, b, c, d = set_out(work, zero), set_out(work, zero + 1), set_out(work, zero + 2), set_out(work, zero + 3)
    goal = work.route_end
    while a[0] < goal[0] or b[0] < goal[1] or c[0] < goal[2] or d[0] < goal[3]:
        for _ in range(REFILLS_PER_CHECK):
            a = stride(stream, header, work, a)
            b = stride(stream, header, work, b)
            c = stride(stream, header, work, c)
            d = stride(stream, header, work, d)
        a, b = rein_in(a, zero, end), rein_in(b, zero + 1, end)
        c, d = rein_in(c, zero + 2, end), rein_in(d, zero + 3, end)
    work.trail_end[0], work.trail_end[1], work.trail_end[2], work.trail_end[3] = a[2], b[2], c[2], d[2]
