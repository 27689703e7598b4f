"""libjpeg's accurate integer inverse DCT, on 16 blocks at once: one block per vector element.

The 16 blocks make a *tile*, which has a row for each of the 64 coefficients and a column for each block.

libjpeg's C and SIMD versions agree only while no intermediate overflows. Here every step saturates instead, so any
overflow leaves some sample far out of range (the transform preserves energy), and one test of the samples finds it.
"""

from functools import reduce
from operator import add, sub

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.instructions import has_wide_vectors, interleave, multiply_pairs, pack, transposed
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, cases, join, loop, shuffle, vector_code
from minddata.kernels.jpeg.layout import BLOCK_CELLS, TILE_BLOCKS

# For each coefficient in the file's zigzag order, where its row starts in a tile.
ZIGZAG = sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8))
TILE_ROWS = np.array(ZIGZAG) * TILE_BLOCKS

# libjpeg's butterflies multiplied out, which is exact in integers: cosines times 2**13 * sqrt(2).
WEIGHTS_0_4 = ((8192, 8192), (8192, -8192))
WEIGHTS_2_6 = ((10703, 4433), (4433, -10704))
WEIGHTS_1_3 = ((11363, 9633), (9633, -2259), (6437, -11362), (2260, -6436))
WEIGHTS_5_7 = ((6437, 2260), (-11362, -6436), (2261, 9633), (9633, -11363))
COLUMN_SHIFT, ROW_SHIFT = 11, 18
CENTER = 128
MCU_SIZES = {1: (1, 3, 4, 6), 2: (4, 6)}  # The possible blocks in an MCU, by how many a component has across it.
# While samples stay this close to CENTER, neither libjpeg's 16-bit sums nor its 10-bit range table can wrap.
MAX_SWING = 500


def transform(inputs: list[Vector], shift: int, center: int) -> list[Vector]:
    """The 8-point transform, from int16 to int16."""
    pairs = {(a, b): interleave(inputs[a], inputs[b]) for a, b in ((0, 4), (2, 6), (1, 3), (5, 7))}
    rounding = (1 << shift - 1) + (center << shift)
    outputs = {}
    # In this order few values are alive at once, so that they fit the registers.
    for index, mirror in ((0, 3), (1, 2)):
        base = [multiply_pairs(half, WEIGHTS_0_4[index]) + rounding for half in pairs[0, 4]]
        turn = [multiply_pairs(half, WEIGHTS_2_6[index]) for half in pairs[2, 6]]
        for point, combine in ((index, add), (mirror, sub)):
            even = list(map(combine, base, turn))
            odd = [
                multiply_pairs(first, WEIGHTS_1_3[point]) + multiply_pairs(second, WEIGHTS_5_7[point])
                for first, second in zip(pairs[1, 3], pairs[5, 7], strict=True)
            ]
            outputs[point] = pack(*(half >> shift for half in map(add, even, odd)))
            outputs[7 - point] = pack(*(half >> shift for half in map(sub, even, odd)))
    return [outputs[point] for point in range(8)]


def _rows_per_vector() -> int:
    return 2 if has_wide_vectors() else 1


def gather(cells: Memory, first: Vector, starts: list[int], quantizers: Memory, rows: Memory, tile: Memory) -> None:
    """Dequantize 16 blocks into a tile. They are at these `starts`, counted from cell `first`."""
    half, count = TILE_BLOCKS // 2, 8 * _rows_per_vector()
    for index in loop(0, first.like(64), count):
        blocks = [(cells + first + index).load(at, count) for at in starts]
        both = join(quantizers.load(index, count), quantizers.load(index, count))
        squares = transposed([join(blocks[block], blocks[block + half]) * both for block in range(half)])
        for row, values in enumerate(squares):
            for start in range(0, count, 8):
                lanes = [*range(start, start + 8), *range(count + start, count + start + 8)]
                tile.store(rows[index + (start + row)], values.pinned()[lanes])


@vector_code
def gather_tile(
    cells: Memory, first: Vector, across: Vector, mcu_size: Vector, quantizers: Memory, rows: Memory, tile: Memory
) -> None:
    """Gather blocks that lie side by side in the image. Each MCU of `mcu_size` blocks holds `across` of them."""
    for own in cases(across, MCU_SIZES):
        for size in cases(mcu_size, MCU_SIZES[own]):
            starts = [(block // own * size + block % own) * BLOCK_CELLS for block in range(TILE_BLOCKS)]
            gather(cells, first, starts, quantizers, rows, tile)


def coefficient(tile: Memory, index: Vector, count: int = 1) -> Vector:
    return tile.load(index * TILE_BLOCKS, count * TILE_BLOCKS)


def swing(vectors: list[Vector], center: int) -> Vector:
    """For each block, how far its furthest value lies from `center`."""
    lowest, highest = reduce(Vector.minimum, vectors), reduce(Vector.maximum, vectors)
    return (highest - center).maximum(lowest * -1 + center)


def store_rows(samples: list[Vector], planes: Memory, start: Vector, stride: Vector) -> None:
    """Write a row of each block, side by side, and with wide vectors the next row too."""
    # From one vector per column to the 8 bytes of each block together. The digits name the columns.
    x04, x15, x26, x37 = (pack(samples[column], samples[column + 4]) for column in range(4))
    x01, x45 = (pairs.view(np.uint16) for pairs in interleave(x04, x15))
    x23, x67 = (pairs.view(np.uint16) for pairs in interleave(x26, x37))
    blocks: list[Vector] = []
    for x0123, x4567 in zip(interleave(x01, x23), interleave(x45, x67), strict=True):
        blocks += interleave(x0123.view(np.uint32), x4567.view(np.uint32))
    for index in (0, 2):
        first, second = blocks[index].view(np.uint8).pinned(), blocks[index + 1].view(np.uint8).pinned()
        for eight in range(len(first) // 16):
            lanes = [side + 16 * eight + lane for side in (0, len(first)) for lane in range(16)]
            planes.store(start + stride * (eight // 2) + (16 * index + 64 * (eight % 2)), shuffle(first, second, lanes))


@vector_code
def transform_blocks(tile: Memory, half_done: Memory, planes: Memory, start: Vector, stride: Vector) -> Vector:
    """Transform the tile's columns and then its rows. Returns the first block with a sample out of range, or 16."""
    count = _rows_per_vector()
    for column in loop(0, start.like(8), count):
        inputs = [coefficient(tile, column + 8 * row, count) for row in range(8)]
        for row, values in enumerate(transform(inputs, COLUMN_SHIFT, 0)):
            for own in range(count):  # Each column's rows together, as the second pass loads them.
                half_done.store(((column + own) * 8 + row) * TILE_BLOCKS, values[own * TILE_BLOCKS :][:TILE_BLOCKS])
    grey = start.like(CENTER).astype(np.int16).repeat(count * TILE_BLOCKS)
    lowest, highest = Variable(grey), Variable(grey)
    for line in loop(0, start.like(8), count):
        samples = transform([coefficient(half_done, line + 8 * index, count) for index in range(8)], ROW_SHIFT, CENTER)
        store_rows(samples, planes, start + line * stride, stride)
        lowest.value = reduce(Vector.minimum, samples, lowest.value)
        highest.value = reduce(Vector.maximum, samples, highest.value)
    swings = swing([lowest.value, highest.value], CENTER)
    return swings[:TILE_BLOCKS].maximum(swings[-TILE_BLOCKS:]).first(">", MAX_SWING)


@part
def transform_tile(work: Struct, planes: Array, start: int, stride: int) -> int:
    """Turn the tile into 8 rows of samples. Returns the first block for which libjpeg's result might differ."""
    return transform_blocks(work.tile, work.half_done, planes, start, stride)
