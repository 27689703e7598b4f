"""Sharpens a stored image by blending it with a smoothed copy. The outermost pixels of the copy are not smoothed."""

import numpy as np

from minddata.kernels.colour.blend import LANES, pillow_blend, weighted, weights_of
from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.instructions import multiply_high
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Vector, cases, loop, vector_code
from minddata.kernels.image import blank_after, stored_row

THIRTEENTH = 5042  # 2**16 / 13, rounded up. `multiply_high` by it equals `// 13` for every 3 x 3 sum.


@vector_code
def _sharpen_line(
    line: Vector, stride: Vector, width: Vector, end: Vector, factor_bits: Vector, pillow: Vector, out: Vector
) -> None:
    """The pixels after the first and before `end` are smoothed."""
    rest, factor = weights_of(factor_bits)
    for by_pillow in cases(pillow, (0, 1)):
        for x in loop(0, width, LANES):
            around = [
                (line + stride * down).memory().load(x + across, LANES) for down in (-1, 0, 1) for across in (-1, 0, 1)
            ]
            own = around[4].astype(np.int16)
            smooth = multiply_high(sum(around, own * 4 + 6), THIRTEENTH)
            places = x.astype(np.uint32).repeat(LANES) + tuple(range(LANES))
            smooth = smooth.where((places - 1).compare("<", end - 1), own)
            levels = pillow_blend(smooth, own, factor) if by_pillow else weighted(own, factor, smooth, rest)
            out.memory().store(x, levels.saturate(np.uint8))


@part
def sharpen(image: Struct, factor_bits: int, by_pillow: int) -> Struct:
    result = blank_after(image, image.height, image.width, image.channels)
    for y in range(image.height):
        stride, end = (image.stride, max(image.width - 1, 1)) if 0 < y < image.height - 1 else (0, 1)
        for channel in range(image.channels):
            line, out = stored_row(image, y) + channel * image.step, stored_row(result, y) + channel * result.step
            _sharpen_line(line, stride, image.width, end, factor_bits, by_pillow, out)
    return result
