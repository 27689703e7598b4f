"""The tables that stretch or equalize one channel of a stored image."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Record, int64_at
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, loop, vector_code
from minddata.kernels.image import memory_beside, stored_row
from minddata.kernels.lines import RUN
from minddata.kernels.lookup import LEVELS

TALLIES = 4  # Neighbours are often equal, and a count cannot go up again until its last store is done.


@vector_code
def _extremes(start: Vector, stride: Vector, height: Vector, width: Vector) -> Vector:
    """The lowest level, plus 256 times the highest."""
    first = start.memory()[0].repeat(RUN)
    lowest, highest = Variable(first), Variable(first)
    for y in loop(0, height):
        for x in loop(0, width, RUN):
            is_inside = first.like(tuple(range(RUN))).compare("<", (width - x).minimum(RUN))
            levels = (start + y * stride).memory().load(x, RUN).where(is_inside, first)
            lowest.value, highest.value = lowest.value.minimum(levels), highest.value.maximum(levels)
    return highest.value.across("umax").astype(np.int64) * LEVELS + lowest.value.across("umin")


@compact
def stretch(image: Record, channel: int, table: Array) -> None:
    high, low = divmod(_extremes(image.start + channel * image.step, image.stride, image.height, image.width), LEVELS)
    scale = np.float32(255 / max(high - low, 1))
    for level in range(LEVELS):
        table[level] = (
            max(min(int(np.float32(level) * scale - np.float32(low) * scale), 255), 0) if high > low else level
        )


@vector_code
def _tally(line: Vector, width: Vector, counts: Memory) -> None:
    whole = width & -TALLIES
    for start, stop, tallies in (width * 0, whole, TALLIES), (whole, width, 1):
        for x in loop(start, stop, tallies):
            for tally in range(tallies):
                own, level = counts + tally * LEVELS, line.memory()[x + tally]
                own.store(level, own[level] + 1)


@part
def equalize(image: Record, channel: int, table: Array) -> None:
    address = memory_beside(image, 8 * TALLIES * LEVELS)
    set_bytes(address, 0, 8 * TALLIES * LEVELS)
    counts = int64_at(address, TALLIES * LEVELS)
    for y in range(image.height):
        _tally(stored_row(image, y) + channel * image.step, image.width, counts)
    darkest = above = 0
    for level in range(LEVELS):
        count = counts[level] + counts[LEVELS + level] + counts[2 * LEVELS + level] + counts[3 * LEVELS + level]
        darkest, above = (darkest, above + count) if darkest else (count, 0)
        rest = image.height * image.width - darkest
        table[level] = (
            min(int(np.rint(np.float32(above) * (np.float32(255) / np.float32(rest)))), 255) if rest else level
        )
