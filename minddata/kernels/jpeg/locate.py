"""Find the bit at which each block starts, and check every symbol on the way.

Huffman codes fall back into step by themselves: a walk from a wrong place soon lands on the start of a real MCU, and
is right from there on. So scouts set out from arbitrary places, and the exact walk adopts a scout's trail from the
MCU at which it meets it. A trail that is never met costs time, not correctness.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.jpeg.bits import peek, unsigned
from minddata.kernels.jpeg.layout import LANES, TRAIL_SIZE
from minddata.kernels.jpeg.statuses import BAD_CODE, ENDS_EARLY, HOLE_BYTES, LEFT_OVER, SOUND, STRAY_BYTES
from minddata.kernels.jpeg.unstuff import MARKER_BITS
from minddata.kernels.jpeg.walk import BROKEN, TRAIL_CAPACITY, run_scouts, walk_mcu

MIN_ROUTE_MCUS = 8  # On a shorter route the scout would seldom fall into step.
ZEROED_BITS = 126  # The shortest that a full block can be: 63 AC coefficients of two bits each.
MAX_ROUTE_BLOCKS = TRAIL_CAPACITY // 2  # A route's blocks are only estimated, so leave room for twice as many.


@compact
def follow_trail(
    stream: Array, header: Struct, work: Struct, starts: Array, scout: int, block: int, stop: int, end: int
) -> int:
    """Walk exactly from `block` until the walk meets the scout's trail, and then copy the trail to `starts`.

    Returns the block that was reached, which is the first of an MCU.
    """
    index = scout * TRAIL_SIZE
    while block < stop and index < work.trail_end[scout]:
        if work.trails[index] < starts[block]:
            index += header.mcu_blocks
        elif work.trails[index] > starts[block]:
            if not BROKEN < walk_mcu(stream, header, work, starts, block, end) <= end:
                break
            block += header.mcu_blocks
        else:
            count, most = 0, min(stop - block, work.trail_end[scout] - index - 1)
            while count < most and BROKEN < work.trails[unsigned(index + count + 1)] <= end:
                count += 1
                starts[unsigned(block + count)] = work.trails[unsigned(index + count)]
            block += count - count % header.mcu_blocks
            break
    return block


@compact
def has_left_over(stream: Array, position: int, end: int) -> bool:
    """Whether whole bytes of data follow the last block. Some cameras pad with a constant, which is harmless."""
    for index in range(position + 7 >> 3, end >> 3):  # noqa: SIM110
        if 0 < stream[index] < 0xFF:
            return True
    return False


@compact
def has_zeroed_block(stream: Array, starts: Array, blocks: int) -> bool:
    """Whether a long block is all zero bits. One coefficient over and over is a hole in the file, not a picture."""
    for block in range(blocks):
        position, end = starts[block] | 0, starts[block + 1] | 0
        if end - position >= ZEROED_BITS:
            while position < end and peek(stream, position) >> 64 - min(end - position, 56) == 0:
                position += 56
            if position >= end:
                return True
    return False


@compact
def may_have_hole(stream: Array, header: Struct, last_bit: int, end: int) -> bool:
    """True for every scan in which `codecs.jpeg_damage` would find a zeroed stretch. Its blocks end at `last_bit`."""
    # If the code of all zeros means the end of a block in every AC table, then zeros can be a flat area.
    zeros_are_flat = True
    for phase in range(header.mcu_blocks):
        zeros_are_flat &= header.symbols[256 * header.ac_slot[phase]] == 0
    # Such zeros count as a hole only if data is left over. The limit is lower here, since unstuffing drops bytes.
    if zeros_are_flat and end - last_bit < 8 * STRAY_BYTES // 4:
        return False
    # At this spacing, some word falls within any run of HOLE_BYTES zeros, even if unstuffing dropped the first zero.
    for position in range(0, last_bit, 8 * (HOLE_BYTES - 8)):  # noqa: SIM110
        if peek(stream, position) == 0:
            return True
    return False


@compact
def is_followed_by_stray_bytes(stream: Array, header: Struct, work: Struct, starts: Array, end: int) -> bool:
    """Whether the scan is whole, and the data left after it is no part of the picture. It overwrites `starts`.

    Damage that puts a scan out of step leaves the picture's own last MCUs, which end where the data ends.
    """
    position: int = starts[header.blocks] | 0
    if not is_padded(stream, position):
        return False
    while BROKEN < position <= end - 8:
        starts[0] = position
        position = walk_mcu(stream, header, work, starts, 0, end)
    return not (BROKEN < position <= end and is_padded(stream, position))


@inlined
def is_padded(stream: Array, position: int) -> bool:
    """Whether ones fill the rest of the byte, as they do after a scan's last block."""
    ones = (1 << (-position & 7)) - 1
    return bool(stream[position >> 3] & ones == ones)


@compact
def locate_blocks(
    stream: Array, bounds: Array, header: Struct, work: Struct, starts: Array, first: int, last: int
) -> int:
    """Fill `starts` from the restart before block `first` up to block `last`, and return a status.

    Both blocks must begin an MCU. `bounds` has the bit at which each restart interval starts.
    """
    work.has_odd_padding = False
    first_interval, last_interval = first // header.interval_blocks, (last - 1) // header.interval_blocks
    # Restart intervals are routes with known starts, unless they are too long for a trail.
    by_interval = last_interval > first_interval and header.interval_blocks < TRAIL_CAPACITY
    for interval in range(first_interval, last_interval + 1):
        block = interval * header.interval_blocks
        interval_stop = min(block + header.interval_blocks, header.blocks)
        stop, end = min(interval_stop, last), bounds[interval + 1] - MARKER_BITS
        starts[block] = bounds[interval]
        if by_interval:
            turn = (interval - first_interval) % LANES
            if turn == 0:
                for scout in range(LANES):
                    route = min(interval + scout, last_interval)
                    work.route_start[scout], work.route_end[scout] = bounds[route], bounds[route + 1] - MARKER_BITS
                run_scouts(stream, header, work, work.route_end[LANES - 1])
            block = follow_trail(stream, header, work, starts, turn, block, stop, end)
        while block < stop:
            position = walk_mcu(stream, header, work, starts, block, end)
            if not BROKEN < position <= end:
                return ENDS_EARLY if position > end else BAD_CODE
            block += header.mcu_blocks
            route_blocks = min((stop - block) // LANES, MAX_ROUTE_BLOCKS)
            if route_blocks >= MIN_ROUTE_MCUS * header.mcu_blocks:
                route_bits = (end - position) * route_blocks // (interval_stop - block)
                for scout in range(LANES):
                    work.route_start[scout] = position + scout * route_bits
                    work.route_end[scout] = position + (scout + 1) * route_bits
                run_scouts(stream, header, work, end)
                for scout in range(LANES):
                    block = follow_trail(stream, header, work, starts, scout, block, stop, end)
        if stop == interval_stop and has_left_over(stream, starts[stop], end):
            return LEFT_OVER
        if stop < last and peek(stream, starts[stop]) >> 64 - MARKER_BITS != (1 << MARKER_BITS) - 1:
            work.has_odd_padding = True
    return SOUND
