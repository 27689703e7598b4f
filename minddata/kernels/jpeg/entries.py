"""Finds an *entry* for each of the window's rows of MCUs: the bit position and DC values from which to decode it.

Entries are found by walking the scan, or recalled from the seek index. For each row, the index has a few entries in the
row's left half, which is where most windows begin. An entry there is one word: the three DCs, and above them the bit
position.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int32_at, int64_at, uint8_at, uint32_at
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.jpeg import index as seek
from minddata.kernels.jpeg.bits import peek, rarely, shifted_out, unsigned
from minddata.kernels.jpeg.coefficients import slow_coefficient
from minddata.kernels.jpeg.layout import ENTRY_WORDS, LOOKUP_BITS, TABLE_SIZE
from minddata.kernels.jpeg.locate import locate_blocks, may_have_hole
from minddata.kernels.jpeg.statuses import SOUND
from minddata.kernels.jpeg.steps import build_walk
from minddata.kernels.jpeg.unstuff import PADDING
from minddata.kernels.scratch import take

# The index keeps one entry for each BYTES_PER_ENTRY of a file, up to MOST_ENTRIES, but always one for each row.
MOST_ENTRIES, BYTES_PER_ENTRY = 144, 512
DC_BITS = 12
DC_OFFSET = 1 << DC_BITS - 1
INDEXED_BYTES = 2048, 1 << 64 - 3 * DC_BITS - 3  # A smaller file gains nothing, and a larger one's positions overflow.

Blocks = tuple[Array, Array]  # For each block: the bit at which it starts, and its DC.


@part
def read_dc(stream: Array, work: Struct, blocks: Blocks, first: int, last: int) -> None:
    """Sum the DC differences of the located blocks."""
    header, (starts, dc) = work.header, blocks
    mcu_blocks, phase = header.mcu_blocks, 0
    for component in range(header.components):
        slot, run = header.dc_slot[phase], header.across[component] * header.down[component]
        for restart in range(first - first % header.interval_blocks, last, header.interval_blocks):
            block, stop = restart + phase, min(restart + header.interval_blocks, last)
            total = seen = 0
            while block < stop:
                bits = peek(stream, starts[unsigned(block)])
                entry = unsigned(slot * TABLE_SIZE) + (bits >> 64 - LOOKUP_BITS)
                difference = int(np.int16(shifted_out(bits, work.scale[entry]) + work.bias[entry])) | 0
                if rarely(work.scale[entry] == 1):
                    difference, _ = slow_coefficient(work.codes[slot], bits, False)
                total += difference
                dc[unsigned(block)] = total
                seen += 1
                block += 1 if seen & run - 1 else mcu_blocks - run + 1  # `run` is 1, 2 or 4.
        phase += run


@inlined
def entry_at(header: Struct, blocks: Blocks, row: int, column: int) -> tuple[int, int, int, int]:
    """The entry for an MCU: the bit at which it starts, and each component's DC before it."""
    starts, dc = blocks
    block = (row * header.mcu_columns + column) * header.mcu_blocks
    if block % header.interval_blocks == 0:
        return starts[block] | 0, 0, 0, 0
    if header.components == 1:
        return starts[block] | 0, dc[block - 1] | 0, 0, 0
    return starts[block] | 0, dc[block - 3] | 0, dc[block - 2] | 0, dc[block - 1] | 0


@compact
def remember(header: Struct, blocks: Blocks, kept: Array, spacing: int) -> bool:
    """Pack every row's entries, `spacing` MCUs apart, into `kept` for the index. False if a DC does not fit DC_BITS."""
    count = len(kept) // header.mcu_rows
    for row in range(header.mcu_rows):
        for place in range(count):
            word, luma, blue, red = entry_at(header, blocks, row, place * spacing)
            for value in luma, blue, red:
                if not -DC_OFFSET <= value < DC_OFFSET:
                    return False
                word = word << DC_BITS | value + DC_OFFSET
            kept[row * count + place] = word
    return True


@compact
def recall(work: Struct, kept: Array, spacing: int, entries: Array) -> None:
    """Fill `entries` from the index's `kept` words, with each row's last entry at or before the window's left edge."""
    count = len(kept) // work.header.mcu_rows
    place = min(work.first_column // spacing, count - 1)
    work.entry_column = place * spacing
    for row in range(work.first_row, work.last_row + 1):
        word, entry = unsigned(kept[row * count + place]), (row - work.first_row) * ENTRY_WORDS
        for field in range(ENTRY_WORDS - 1, 0, -1):
            entries[entry + field] = (word & (1 << DC_BITS) - 1) - DC_OFFSET
            word >>= unsigned(DC_BITS)
        entries[entry] = min(word | 0, 8 * (work.stream_size - PADDING))  # Stay in bounds even after a hash collision.


@compact
def locate_rows(work: Struct, blocks: Blocks, first_row: int, last_row: int) -> bool:
    """Fill `blocks` for these rows of MCUs.

    False at anything irregular in those rows, or at a sign of a cut or a hole anywhere in the file.
    """
    header = work.header
    stream, bounds = uint8_at(work.stream, work.stream_size), uint32_at(work.bounds, header.intervals + 1)
    row_blocks = header.mcu_columns * header.mcu_blocks
    first, last = first_row * row_blocks, (last_row + 1) * row_blocks
    starts, _ = blocks
    build_walk(header, work)
    # Only a walk to the last block shows that the scan is whole. With restarts it can leap to the last interval.
    tail = (header.intervals - 1) * header.interval_blocks
    stop = last if last <= tail else header.blocks
    if locate_blocks(stream, bounds, header, work, starts, first, stop) != SOUND or work.has_odd_padding:
        return False
    if stop < header.blocks and locate_blocks(stream, bounds, header, work, starts, tail, header.blocks) != SOUND:
        return False
    if may_have_hole(stream, header, starts[header.blocks] | 0, bounds[header.intervals] | 0):
        return False
    read_dc(stream, work, blocks, first, last)
    return True


@compact
def find_entries(data: Array, work: Struct, index: int, scratch: Struct) -> bool:
    """Fill `work.entries` for the window's rows. `index` is the address of a seek index, or 0. False if irregular."""
    header, rows = work.header, work.last_row + 1 - work.first_row
    work.entries = take(scratch, 8 * ENTRY_WORDS * rows)
    entries = int64_at(work.entries, ENTRY_WORDS * rows)
    count = max(min(MOST_ENTRIES, len(data) // BYTES_PER_ENTRY) // header.mcu_rows, 1)
    count = min(count, (header.mcu_columns + 3) // 4)
    spacing, words = max(header.mcu_columns // (2 * count), 1), count * header.mcu_rows
    key, is_kept = 0, index != 0 and INDEXED_BYTES[0] <= len(data) < INDEXED_BYTES[1]
    if is_kept:
        key = seek.key_of(index, data)
        found = seek.find(index, key, words)
        if found:
            recall(work, int64_at(found, words), spacing, entries)
            return True
        is_kept = seek.has_room(index, words)
    starts, dc = take(scratch, 4 * header.blocks + 4), take(scratch, 4 * header.blocks)
    blocks = uint32_at(starts, header.blocks + 1), int32_at(dc, header.blocks)
    if not locate_rows(
        work, blocks, 0 if is_kept else work.first_row, header.mcu_rows - 1 if is_kept else work.last_row
    ):
        return False
    kept = int64_at(take(scratch, 8 * words), words)
    if is_kept and remember(header, blocks, kept, spacing):
        seek.add(index, key, kept)
    work.entry_column = work.first_column
    for row in range(rows):
        for field, value in enumerate(entry_at(header, blocks, work.first_row + row, work.first_column)):
            entries[row * ENTRY_WORDS + field] = value
    return True
