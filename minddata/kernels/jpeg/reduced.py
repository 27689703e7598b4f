"""libjpeg's reduced inverse DCTs, which make 4x4, 2x2 or 1x1 samples of a block. As in `idct`, 16 blocks at once.

Large coefficients can cancel out here, so the samples would not show an overflow. The coefficients are tested too.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.instructions import interleave, multiply_pairs, pack
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, cases, loop, shuffle, vector_code
from minddata.kernels.jpeg.idct import CENTER, COLUMN_SHIFT, MAX_SWING, ROW_SHIFT, coefficient, swing
from minddata.kernels.jpeg.layout import TILE_BLOCKS

# By size, for each output in the first half: the weights of pairs of inputs, on a scale that gives input 0 a weight of
# 2**16 / size. The output that mirrors it has the odd inputs negated.
WEIGHTS: dict[int, list[dict[tuple[int, int], tuple[int, int]]]] = {
    4: [
        {(2, 6): (15137, -6270), (1, 3): (20995, 7373), (5, 7): (-4926, -4176)},
        {(2, 6): (-15137, 6270), (1, 3): (8697, -17799), (5, 7): (11893, -1730)},
    ],
    2: [{(1, 3): (29692, -10426), (5, 7): (6967, -5906)}],
    1: [{}],
}
# With dequantized coefficients up to this, the first pass fits 16 bits and the second 32. Real pixels give about 1024.
MAX_COEFFICIENT = 1500


def used_inputs(size: int) -> list[int]:
    return [0, *(index for pair in WEIGHTS[size][0] for index in pair)]


def transform(inputs: dict[int, Vector], size: int, shift: int, center: int) -> list[Vector]:
    """From 8 points to `size`, int16 to int16. `shift` is that of the full transform."""
    shift += (8 // size).bit_length() - 1
    rounding = (1 << shift - 1) + (center << shift)
    base = [multiply_pairs(half, (1, 0)) * (2**16 // size) + rounding for half in interleave(inputs[0], inputs[0])]
    outputs = {}
    for point, weights in enumerate(WEIGHTS[size]):
        own, mirrored = list(base), list(base)
        for (a, b), pair in weights.items():
            for side, half in enumerate(interleave(inputs[a], inputs[b])):
                term = multiply_pairs(half, pair)
                own[side] += term
                mirrored[side] = mirrored[side] - term if a % 2 else mirrored[side] + term
        outputs[point] = pack(*(half >> shift for half in own))
        outputs[size - 1 - point] = pack(*(half >> shift for half in mirrored))
    return [outputs[point] for point in range(size)]


def side_by_side(columns: list[Vector]) -> Vector:
    """From one vector per column to the samples of each block together."""
    if len(columns) == 1:
        return columns[0]
    even, odd = side_by_side(columns[0::2]), side_by_side(columns[1::2])
    return shuffle(even, odd, [index + side for index in range(len(even)) for side in (0, len(even))])


def is_beyond(vectors: list[Vector], center: int, distance: int) -> Vector:
    """For each block, 1 if a value lies more than `distance` from `center`, and otherwise 0."""
    return (swing(vectors, center).maximum(distance) - distance).minimum(1)


@vector_code
def reduce_blocks(
    tile: Memory, half_done: Memory, block_size: Vector, planes: Memory, start: Vector, stride: Vector
) -> Vector:
    """Transform the tile. Returns the first block with a coefficient or a sample out of range, or 16."""
    faults = Variable(tile.load(0, TILE_BLOCKS) * 0)
    for size in cases(block_size, WEIGHTS):
        used = used_inputs(size)
        for column in loop(0, start.like(8)):
            is_used = start.like(sum(1 << index for index in used)) >> column & 1
            for _ in cases(is_used, [1]):
                inputs = {row: coefficient(tile, column + 8 * row) for row in used}
                faults.value += is_beyond(list(inputs.values()), 0, MAX_COEFFICIENT)
                for row, values in enumerate(transform(inputs, size, COLUMN_SHIFT, 0)):
                    half_done.store((column + 8 * row) * TILE_BLOCKS, values)
        for line in loop(0, start.like(size)):
            inputs = {index: coefficient(half_done, line * 8 + index) for index in used}
            samples = transform(inputs, size, ROW_SHIFT, CENTER)
            faults.value += is_beyond(samples, CENTER, MAX_SWING)
            planes.store(start + line * stride, side_by_side([sample.saturate(np.uint8) for sample in samples]))
    return faults.value.first(">", 0)


@part
def reduce_tile(work: Struct, size: int, planes: Array, start: int, stride: int) -> int:
    """Turn the tile into `size` rows of samples. Returns the first block for which libjpeg's result might differ."""
    return reduce_blocks(work.tile, work.half_done, size, planes, start, stride)
