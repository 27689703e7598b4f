"""Brightness, contrast and saturation: each blends the image with a flat level, or with its own grey."""

import numpy as np

from minddata.kernels.compiler.instructions import multiply_add, rounded
from minddata.kernels.compiler.vectors import Variable, Vector, cases, loop, vector_code

LANES = 16
OWN_GREY = -1  # In place of a flat level: blend each pixel with its own grey.
# For OpenCV and then for Pillow: the weights of red, green and blue in grey, and the weights' fraction bits.
GREY = ((9798, 19235, 3735), 15), ((19595, 38470, 7471), 16)


def read_rgb(row: Vector, step: Vector, x: Vector) -> list[Vector]:
    return [(row + step * channel).memory().load(x, LANES).astype(np.int32) for channel in range(3)]


def write_rgb(row: Vector, step: Vector, x: Vector, rgb: list[Vector]) -> None:
    for channel, levels in enumerate(rgb):
        (row + step * channel).memory().store(x, levels.saturate(np.uint8))


def grey(rgb: list[Vector], by_pillow: int) -> Vector:
    weights, bits = GREY[by_pillow]
    return (rgb[0] * weights[0] + rgb[1] * weights[1] + rgb[2] * weights[2] + (1 << bits - 1)) >> bits


def weights_of(factor_bits: Vector) -> tuple[Vector, Vector]:
    """The float32 weights of the base and of the image, 1 - factor and factor, from the bits of a float64 factor."""
    factor = factor_bits.view(np.float64).astype(np.float32).repeat(LANES)
    return factor.like(1) - factor, factor


def weighted(first: Vector, first_weight: Vector, second: Vector, second_weight: Vector) -> Vector:
    """OpenCV's `addWeighted`."""
    return rounded(multiply_add(first.astype(np.float32), first_weight, second.astype(np.float32) * second_weight))


def pillow_blend(base: Vector, levels: Vector, factor: Vector) -> Vector:
    base = base.astype(np.float32)
    return (base + factor * (levels.astype(np.float32) - base)).astype(np.int32)


@vector_code
def blend_row(
    row: Vector, step: Vector, width: Vector, level: Vector, factor_bits: Vector, pillow: Vector, out: Vector
) -> None:
    rest, factor = weights_of(factor_bits)
    for by_pillow in cases(pillow, (0, 1)):
        for has_own_grey in cases(level.minimum(0), (OWN_GREY, 0)):
            for x in loop(0, width, LANES):
                rgb = read_rgb(row, step, x)
                base = (grey(rgb, by_pillow) if has_own_grey else rgb[0].like(level)).astype(np.float32)
                if by_pillow:
                    rgb = [pillow_blend(base, levels, factor) for levels in rgb]
                else:
                    rgb = [weighted(base, rest, levels, factor) for levels in rgb]
                write_rgb(out, step, x, rgb)


@vector_code
def sum_grey(row: Vector, step: Vector, width: Vector, pillow: Vector) -> Vector:
    lanes = width.astype(np.int32).repeat(LANES).like(tuple(range(LANES)))
    total = Variable(lanes * 0)
    for by_pillow in cases(pillow, (0, 1)):
        for x in loop(0, width, LANES):
            total.value += grey(read_rgb(row, step, x), by_pillow).where(lanes.compare("<", width - x), 0)
    return total.value.astype(np.int64).across("add")
