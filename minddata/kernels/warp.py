"""The affine warp that takes the nearest pixel, with places rounded as by OpenCV 4.11's `warpAffine`."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Record, int64_at, uint8_at
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.vectors import Memory, Vector, cases, loop, vector_code
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.program import Rectangle

BITS = 10  # Of a place, after the point.
LANES = 8


@inlined
def _fixed(place: float) -> int:
    return int(np.rint(place * (1 << BITS)))


@vector_code
def _find(
    xs: Memory,
    ys: Memory,
    count: Vector,
    x: Vector,
    y: Vector,
    width: Vector,
    height: Vector,
    start: Vector,
    stride: Vector,
    outside: Vector,
    found: Memory,
) -> None:
    for index in loop(0, count, LANES):
        column, row = (
            ((steps.load(index, LANES) + first) >> BITS).view(np.uint64) for steps, first in ((xs, x), (ys, y))
        )
        address = row.astype(np.int32).astype(np.int64) * stride.astype(np.int32) + column + start
        found.store(index, address.where(column.compare("<", width), outside).where(row.compare("<", height), outside))


@vector_code
def _pick(found: Memory, count: Vector, channel_count: Vector, step: Vector, out: Vector, out_step: Vector) -> None:
    for channels in cases(channel_count, (1, 2, 3, 4)):
        for index in loop(0, count):
            pixel = found[index].memory()
            for channel, level in enumerate([pixel[step * channel] for channel in range(channels)]):
                (out + out_step * channel).memory().store(index, level)


@part
def _warp_row(
    image: Record, across: tuple[Array, Array, Array], x: int, y: int, outside: int, result: Record, row: int
) -> None:
    xs, ys, found = across
    _find(xs, ys, result.width, x, y, image.width, image.height, image.start, image.stride, outside, found)
    _pick(found, result.width, image.channels, image.step, stored_row(result, row), result.step)


@compact
def warp(image: Record, matrix: Array, fill: int, window: Rectangle) -> Record:
    """See `Program.warp`. The image is stored."""
    top, left, height, width = window
    result, outside = blank_after(image, height, width, image.channels), spare_rows(image, 1)
    for channel in range(image.channels):
        uint8_at(outside + channel * image.step, 1)[0] = fill >> 8 * channel
    count = result.step
    xs, ys = int64_at(memory_beside(image, 8 * count), count), int64_at(memory_beside(image, 8 * count), count)
    found, half = int64_at(memory_beside(image, 8 * count), count), 1 << BITS - 1
    for x in range(width):
        xs[x], ys[x] = _fixed(matrix[0] * (left + x)) + half, _fixed(matrix[3] * (left + x)) + half
    for row in range(height):
        x, y = _fixed(matrix[1] * (top + row) + matrix[2]), _fixed(matrix[4] * (top + row) + matrix[5])
        _warp_row(image, (xs, ys, found), x, y, outside, result, row)
    return result
