"""Turn the coefficients of a row of MCUs into samples."""

import numpy as np

from minddata.kernels.compiler.arrays import Struct, int16_at, uint8_at
from minddata.kernels.compiler.parts import compact
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, loop, vector_code
from minddata.kernels.jpeg.chunks import repeat_edges, store_tile
from minddata.kernels.jpeg.coefficients import MAX_DEQUANTIZED
from minddata.kernels.jpeg.idct import TILE_ROWS, gather
from minddata.kernels.jpeg.layout import TILE_BLOCKS
from minddata.kernels.jpeg.progressive.scans import line_start


@vector_code
def largest_dequantized(cells: Memory, start: Vector, stop: Vector, quantizers: Memory) -> Vector:
    """The largest magnitude in the blocks from `start` to `stop`."""
    largest = Variable(start.like(0).astype(np.uint16).repeat(64))
    for cell in loop(start * 64, stop * 64, 64):
        values = cells.load(cell, 64)
        largest.value = largest.value.maximum(values.maximum(values * -1))
    return (largest.value.astype(np.uint32) * quantizers.load(0, 64)).across("umax")


@vector_code
def gather_neighbours(cells: Memory, block: Vector, quantizers: Memory, rows: Memory, tile: Memory) -> None:
    gather(cells, block * 64, list(range(0, 64 * TILE_BLOCKS, 64)), quantizers, rows, tile)


@compact
def transform_mcu_row(work: Struct, frame: Struct, mcu_row: int) -> bool:
    """Transform the window's blocks. False if libjpeg's samples might differ."""
    header, planes = work.header, uint8_at(work.planes, work.planes_size)
    for component in range(header.components):
        across, down = header.across[component], header.down[component]
        quantizers = header.quantizers[64 * header.quantizer_slot[component] :]
        start, stop = work.first_column * across, (work.last_column + 1) * across
        for line in range(down):
            cells = int16_at(frame.cells + 2 * line_start(frame, component, line), frame.line_cells)
            if largest_dequantized(cells, start, stop, quantizers) > MAX_DEQUANTIZED:
                return False
            for block in range(start, stop, TILE_BLOCKS):
                gather_neighbours(cells, block, quantizers, TILE_ROWS, work.tile)
                if not store_tile(work, planes, component, mcu_row * down + line, block, stop - block):
                    return False
    if header.halved_across:
        repeat_edges(work, mcu_row, planes)
    return True
