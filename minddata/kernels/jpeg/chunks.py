"""Hands rows of MCUs to the four lanes of `coefficients`, and turns what they decode into samples.

A lane decodes its row in *chunks* of up to CHUNK_MCUS. When a chunk is done, its DC differences are summed, and its
blocks are dequantized and transformed, a *tile* of TILE_BLOCKS at a time.
"""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at, uint8_at
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, cases, loop, vector_code
from minddata.kernels.jpeg.coefficients import MAX_DEQUANTIZED, cell_before, read_chunks
from minddata.kernels.jpeg.idct import TILE_ROWS, gather_tile, transform_tile
from minddata.kernels.jpeg.layout import (
    BLOCK_CELLS,
    CHUNK_MCUS,
    ENTRY_WORDS,
    LANE_CELLS,
    LANES,
    LAST,
    STALLED,
    TILE_BLOCKS,
)
from minddata.kernels.jpeg.reduced import reduce_tile
from minddata.kernels.jpeg.unstuff import PADDING
from minddata.kernels.jpeg.window import KEPT_MCU_ROWS, row_start


@compact
def reset_lanes(work: Struct) -> None:
    work.next_row = work.ready_rows = work.first_row
    for number in range(LANES):
        lane = work.lanes[number]
        lane.position, lane.cell, lane.is_busy = 0, STALLED, 0


@inlined
def first_cell(work: Struct, number: int) -> int:
    """The place in `cells` of the first DC of a lane's chunk."""
    return number * LANE_CELLS + cell_before(work.header, work.lanes[number].count) - LAST + BLOCK_CELLS


@vector_code
def clear_blocks(cells: Memory, first: Vector, count: Vector) -> None:
    for block in loop(0, count):
        cells.store(first + block * BLOCK_CELLS, first.like(0).astype(cells.dtype).repeat(64))


@compact
def start_chunk(work: Struct, number: int, column: int) -> None:
    """Give a lane the chunk from `column` on. MCUs left of the window make separate chunks, read only for their DCs."""
    lane = work.lanes[number]
    end = work.first_column if column < work.first_column else work.last_column + 1
    lane.column, lane.count = column, min(end - column, CHUNK_MCUS)
    lane.cell, lane.is_busy = cell_before(work.header, lane.count), STALLED
    if column >= work.first_column:
        clear_blocks(work.cells, first_cell(work, number), lane.count * work.header.mcu_blocks)


@compact
def start_row(work: Struct, number: int) -> None:
    lane, entries = work.lanes[number], int64_at(work.entries, (work.last_row + 1 - work.first_row) * ENTRY_WORDS)
    entry = (work.next_row - work.first_row) * ENTRY_WORDS
    lane.row, lane.position = work.next_row, entries[entry]
    for component in range(work.header.components):
        lane.dc[component] = entries[entry + 1 + component]
    work.next_row += 1
    start_chunk(work, number, work.entry_column)


@vector_code
def _sum_component(
    cells: Memory, first: Vector, mcus: Vector, mcu_cells: Vector, blocks: Vector, totals: Memory, component: Vector
) -> Vector:
    """Replace one component's DC differences with their running sums. Each MCU has `blocks` blocks of the component.

    Returns the OR of the sums' magnitudes, with negative sums counted as one less. The caller bounds the DCs by it.
    """
    total, bits = Variable(totals[component]), Variable(first * 0)
    for run in cases(blocks, (1, 2, 4)):
        for mcu in loop(0, mcus):
            own = cells + first + mcu * mcu_cells
            for block in range(run):
                total.value += own[block * BLOCK_CELLS]
                own.store(block * BLOCK_CELLS, total.value)
                bits.value |= total.value ^ total.value >> 63
    totals.store(component, total.value)
    return bits.value


@part
def sum_dc(work: Struct, number: int) -> bool:
    """Turn the chunk's differences into DCs. False if one may not fit 16 bits once it is dequantized."""
    header, lane, start = work.header, work.lanes[number], first_cell(work, number)
    interval, mcu_cells, done = header.restart_interval, header.mcu_blocks * BLOCK_CELLS, 0
    while done < lane.count:
        since = (lane.row * header.mcu_columns + lane.column + done) % interval if interval else 1
        count, first = min(lane.count - done, interval - since) if interval else lane.count, start + done * mcu_cells
        for component in range(header.components):
            run = header.across[component] * header.down[component]
            lane.dc[component] *= since > 0
            bits = _sum_component(work.cells, first, count, mcu_cells, run, lane.dc, component)
            if (bits + 1) * header.quantizers[64 * header.quantizer_slot[component]] > MAX_DEQUANTIZED + 1:
                return False
            first += run * BLOCK_CELLS
        done += count
    return True


@compact
def store_tile(work: Struct, planes: Array, component: int, row: int, column: int, count: int) -> bool:
    """Transform the tile, whose first block is at this row and column of its component's blocks.

    False if libjpeg's samples might differ for any of the first `count` blocks.
    """
    size, stride = 1 << work.header.block_shift[component], work.plane_stride
    place = row_start(work, component, size * row) + size * column
    sound = transform_tile(work, planes, place, stride) if size == 8 else reduce_tile(work, size, planes, place, stride)
    return bool(sound >= min(count, TILE_BLOCKS))


@compact
def transform_chunk(work: Struct, number: int, planes: Array) -> bool:
    """Dequantize and transform a lane's chunk into `planes`. False if libjpeg's samples might differ."""
    header, lane, start = work.header, work.lanes[number], first_cell(work, number)
    for component in range(header.components):
        across, down = header.across[component], header.down[component]
        quantizers = header.quantizers[64 * header.quantizer_slot[component] :]
        for row in range(lane.row * down, lane.row * down + down):
            for left in range(0, lane.count * across, TILE_BLOCKS):
                first = start + (left >> across - 1) * header.mcu_blocks * BLOCK_CELLS
                gather_tile(work.cells, first, across, header.mcu_blocks, quantizers, TILE_ROWS, work.tile)
                if not store_tile(
                    work, planes, component, row, lane.column * across + left, lane.count * across - left
                ):
                    return False
            start += across * BLOCK_CELLS
    return True


@compact
def repeat_edges(work: Struct, mcu_row: int, planes: Array) -> None:
    """Repeat the chroma's first and last sample one place outwards, because upsampling reads past the image's edges."""
    header = work.header
    size = 1 << header.block_shift[1]
    left, right = size * work.first_column, min(header.width + 1 >> 1, size * work.last_column + size)
    for component in range(1, 3):
        for row in range(size * mcu_row, size * mcu_row + size):
            start = row_start(work, component, row)
            planes[start + left - 1], planes[start + right] = planes[start + left], planes[start + right - 1]


@compact
def decode_next(work: Struct, planes: Array) -> bool:
    """Decode until at least one more row of MCUs is in `planes`. False at anything irregular.

    No lane may get so far ahead that it overwrites the last finished row, which upsampling still needs.
    """
    mcu_row = work.ready_rows
    stream, last_allowed = uint8_at(work.stream, work.stream_size), min(work.last_row, mcu_row + KEPT_MCU_ROWS - 2)
    while True:
        work.ready_rows = work.next_row
        for number in range(LANES):
            if not work.lanes[number].is_busy and work.next_row <= last_allowed:
                start_row(work, number)
            if work.lanes[number].is_busy:
                work.ready_rows = min(work.ready_rows, work.lanes[number].row)
        if work.ready_rows > mcu_row:
            return True
        number = read_chunks(stream, work)
        lane = work.lanes[number]
        if lane.cell != cell_before(work.header, 0) + STALLED or lane.position >> 3 > len(stream) - PADDING:
            return False
        if not sum_dc(work, number) or (lane.column >= work.first_column and not transform_chunk(work, number, planes)):
            return False
        if lane.column + lane.count <= work.last_column:
            start_chunk(work, number, lane.column + lane.count)
        else:
            lane.is_busy = 0
            if work.header.halved_across:
                repeat_edges(work, lane.row, planes)
