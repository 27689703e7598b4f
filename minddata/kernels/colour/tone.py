"""The lookup tables that stretch or equalize one channel of a stored image."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at
from minddata.kernels.compiler.parts import compact
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, loop, vector_code
from minddata.kernels.image import memory_beside, stored_row
from minddata.kernels.lines import RUN
from minddata.kernels.lookup import LEVELS

# Neighbouring pixels count into separate histograms. They are often equal, and would wait for each other's stores.
TALLIES = 4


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
def stretch(image: Struct, channel: int, by_pillow: int, table: Array) -> None:
    high, low = divmod(_extremes(image.start + channel * image.step, image.stride, image.height, image.width), LEVELS)
    scale = 255 / max(high - low, 1)
    for level in range(LEVELS):
        if by_pillow:
            stretched = int(level * scale - low * scale)
        else:
            stretched = int(np.float32(level) * np.float32(scale) - np.float32(low) * np.float32(scale))
        table[level] = max(min(stretched, 255), 0) if high > low else level


@vector_code
def _tally(line: Vector, width: Vector, counts: Memory) -> None:
    whole = width & -TALLIES
    for start, stop, tallies in (width * 0, whole, TALLIES), (whole, width, 1):
        for x in loop(start, stop, tallies):
            for tally in range(tallies):
                own, level = counts + tally * LEVELS, line.memory()[x + tally]
                own.store(level, own[level] + 1)


@compact
def _histogram(image: Struct, channel: int) -> int:
    """The address of the channel's histogram: an int64 count for each level."""
    address = memory_beside(image, 8 * TALLIES * LEVELS)
    set_bytes(address, 0, 8 * TALLIES * LEVELS)
    counts = int64_at(address, TALLIES * LEVELS)
    for y in range(image.height):
        _tally(stored_row(image, y) + channel * image.step, image.width, counts)
    for level in range(LEVELS):
        counts[level] += counts[LEVELS + level] + counts[2 * LEVELS + level] + counts[3 * LEVELS + level]
    return address


@compact
def equalize(image: Struct, channel: int, by_pillow: int, table: Array) -> None:
    """Fill `table` to equalize a channel. OpenCV's total leaves out the darkest level, and Pillow's the brightest."""
    counts, darkest, brightest = int64_at(_histogram(image, channel), LEVELS), 0, 0
    for count in counts:
        darkest, brightest = darkest if darkest else count, count if count else brightest
    rest, below = image.height * image.width - (brightest if by_pillow else darkest), 0
    for level in range(LEVELS):
        spread, share = level, rest // 255
        if by_pillow and share:
            spread = (below + share // 2) // share
        below += counts[level]
        if not by_pillow and rest:
            spread = int(np.rint(np.float32(max(below - darkest, 0)) * (np.float32(255) / np.float32(rest))))
        table[level] = min(spread, 255)
