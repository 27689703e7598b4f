"""libjpeg's "fancy" chroma upsampling and its conversion from YCbCr to RGB, a row at a time."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.instructions import interleave, multiply_high, multiply_pairs, pack, runs
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Vector, loop, vector_code

RUN = 32  # Pixels per step. Rows of samples have that much to spare at both ends.

# libjpeg's factors times 2**16, less whole multiples of the chroma so that they fit 16 bits.
RED_FROM_CR = 91881 - 65536
BLUE_FROM_CB = 116130 - 2 * 65536
GREEN_FROM_CB_CR = (-22554, -46802 + 65536)


@vector_code
def upsample_run(
    planes: Memory, near: Vector, far: Vector, target: Vector, even: Vector, odd: Vector, reach: Vector
) -> None:
    """Make RUN chroma samples from half as many. The nearer sample weighs 3 to 1, first down and then across.

    `even` and `odd` are the rounding terms for the left and the right output of each sample. `reach` is the distance to
    the neighbours across: 1 interpolates, and 0 repeats each sample.
    """
    left, middle, right = (
        planes.load(near + shift, RUN // 2).astype(np.uint16) * 3 + planes.load(far + shift, RUN // 2).astype(np.uint16)
        for shift in (reach * -1, 0, reach)
    )
    first, second = (middle * 3 + left + even) >> 4, (middle * 3 + right + odd) >> 4
    planes.store(target, (first | second * 256).view(np.uint8))


@part
def upsample_row(planes: Array, near: int, far: int, target: int, count: int, is_420: bool, reach: int) -> None:
    """Make `count` samples at `target` from half as many at `near`. For 4:2:2, `far` is `near`."""
    even, odd = (8, 7) if is_420 else (4, 8)
    for done in range(0, count, RUN):
        upsample_run(planes, near + (done >> 1), far + (done >> 1), target + done, even, odd, reach)


def scale(chroma: Vector, factor: int) -> Vector:
    """`(chroma * factor + 2**15) >> 16`, from the high half of a 16-bit product."""
    return (multiply_high(chroma + chroma, factor) + 1) >> 1


def to_rgb(rows: list[Vector]) -> list[Vector]:
    widened = [[half.view(np.int16) for half in interleave(row, row * 0)] for row in rows]
    halves = []
    for y, cb, cr in zip(*widened, strict=True):
        cb, cr = cb - 128, cr - 128
        low, high = ((multiply_pairs(pairs, GREEN_FROM_CB_CR) + (1 << 15)) >> 16 for pairs in interleave(cb, cr))
        green = y - cr + pack(low, high)
        halves.append((y + cr + scale(cr, RED_FROM_CR), green, y + cb + cb + scale(cb, BLUE_FROM_CB)))
    return [pack(low, high) for low, high in zip(*halves, strict=True)]


@vector_code
def convert_row(
    planes: Memory, luma: Vector, blue: Vector, red: Vector, out: Memory, step: Vector, count: Vector
) -> None:
    """Write `count` pixels from the Y, Cb and Cr samples at those places, as lines that are `step` apart."""
    for x, size in runs(count):
        for channel, levels in enumerate(to_rgb([planes.load(row + x, size) for row in (luma, blue, red)])):
            out.store(step * channel + x, levels)


@vector_code
def repeat_row(planes: Memory, luma: Vector, out: Memory, step: Vector, count: Vector) -> None:
    for x in loop(0, count, RUN):
        for channel in range(3):
            out.store(step * channel + x, planes.load(luma + x, RUN))
