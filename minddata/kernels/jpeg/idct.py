"""libjpeg's accurate integer inverse DCT, on 16 blocks at once: one block per vector element, so nothing is transposed.

Its C and SIMD versions agree only while no intermediate overflows. Here every step saturates instead, so an overflow
anywhere leaves some sample far out of range (the transform preserves energy), and one test of the samples finds it.
"""

from functools import reduce
from operator import add, sub

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.compiler.vectors import Memory, Vector, interleave, multiply_pairs, pack, shuffle, vector_code
from minddata.kernels.jpeg.layout import TILE_BLOCKS, Record

# The place in the file's zigzag order of each coefficient, row by row.
ZIGZAG = np.argsort(sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8)))

# libjpeg's butterflies multiplied out, which is exact in integers: cosines times 2**13 * sqrt(2).
WEIGHTS_0_4 = ((8192, 8192), (8192, -8192))
WEIGHTS_2_6 = ((10703, 4433), (4433, -10704))
WEIGHTS_1_3 = ((11363, 9633), (9633, -2259), (6437, -11362), (2260, -6436))
WEIGHTS_5_7 = ((6437, 2260), (-11362, -6436), (2261, 9633), (9633, -11363))
COLUMN_SHIFT, ROW_SHIFT = 11, 18
CENTER = 128
MAX_SWING = 500  # Around CENTER. Within it, libjpeg's 16-bit sums cannot wrap, nor can its 10-bit range table.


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


def dequantize(tile: Memory, quantizers: Memory, limits: Memory, table: Vector, index: Vector) -> Vector:
    """One coefficient of each block, saturated."""
    limit = limits[table + index].repeat(TILE_BLOCKS)
    return tile.load(index * TILE_BLOCKS, TILE_BLOCKS).minimum(limit).maximum(limit * -1) * quantizers[table + index]


def swing(vectors: list[Vector], center: int) -> Vector:
    """For each block, how far its furthest value lies from `center`."""
    lowest, highest = reduce(Vector.minimum, vectors), reduce(Vector.maximum, vectors)
    return (highest - center).maximum(lowest * -1 + center)


@vector_code
def transform_column(
    tile: Memory, zigzag: Memory, quantizers: Memory, limits: Memory, table: Vector, half_done: Memory, column: Vector
) -> None:
    """Dequantize and transform one column of each block, and leave zeros in its place."""
    inputs = []
    for row in range(8):
        index = zigzag[column + 8 * row]
        inputs.append(dequantize(tile, quantizers, limits, table, index))
        tile.store(index * TILE_BLOCKS, inputs[-1] * 0)
    for row, values in enumerate(transform(inputs, COLUMN_SHIFT, 0)):
        half_done.store((column + 8 * row) * TILE_BLOCKS, values)


@vector_code
def transform_row(half_done: Memory, row: Vector, planes: Memory, start: Vector) -> Vector:
    """Write one row of each block, side by side. Returns the first block with a sample out of range."""
    inputs = [half_done.load((row * 8 + column) * TILE_BLOCKS, TILE_BLOCKS) for column in range(8)]
    samples = transform(inputs, ROW_SHIFT, CENTER)
    # From one vector per column to the 8 bytes of each block together. The digits name the columns.
    x04, x15, x26, x37 = (pack(samples[column], samples[column + 4]) for column in range(4))
    x01, x45 = (pairs.view(np.uint16) for pairs in interleave(x04, x15))
    x23, x67 = (pairs.view(np.uint16) for pairs in interleave(x26, x37))
    blocks: list[Vector] = []
    for x0123, x4567 in zip(interleave(x01, x23), interleave(x45, x67), strict=True):
        blocks += interleave(x0123.view(np.uint32), x4567.view(np.uint32))
    for index in (0, 2):
        first, second = blocks[index].view(np.uint8), blocks[index + 1].view(np.uint8)
        planes.store(start + 16 * index, shuffle(first, second, [*range(16), *range(32, 48)]))
        planes.store(start + 16 * index + 64, shuffle(first, second, [*range(16, 32), *range(48, 64)]))
    return swing(samples, CENTER).first(">", MAX_SWING)


@compact
def limit_coefficients(header: Record, work: Record) -> None:
    """Note the largest coefficients that can be dequantized in 16 bits."""
    for index in range(len(header.quantizers)):
        quantizer = header.quantizers[index]
        work.coefficient_limits[index] = 0x7FFF // quantizer if quantizer > 1 else 0x7FFF


@part
def transform_tile(header: Record, work: Record, component: int, planes: Array, start: int, stride: int) -> bool:
    """Turn the tile into 8 rows of samples, and zero it. False if libjpeg's result might differ."""
    table = 64 * header.quantizer_slot[component]
    for column in range(8):
        transform_column(work.tile, ZIGZAG, header.quantizers, work.coefficient_limits, table, work.half_done, column)
    in_range = True
    for row in range(8):
        in_range &= transform_row(work.half_done, row, planes, start + row * stride) == TILE_BLOCKS
    return in_range
