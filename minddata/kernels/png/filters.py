"""Undoes the filters of a strip of 32 rows at once, whichever filter each row has.

A filter predicts a byte from the pixels to the left, above and above left, so one row cannot use vectors. But if each
row of a strip lags one pixel behind the row above it, a column of the strip needs only earlier columns. So the strip is
turned into columns, with a lane for each row, and those are restored from left to right and turned back.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Vector, loop, shuffle, vector_code
from minddata.kernels.png.facts import AVERAGE, PAETH, SUB, UP
from minddata.kernels.strips import STRIP, rows_to_columns

MAX_PIXEL_BYTES = 4
COLUMNS_BEFORE = 2 * MAX_PIXEL_BYTES * STRIP
"""Bytes of zeros before the first column, which stand for what lies left of the image."""


def _excess(a: Vector, b: Vector) -> Vector:
    """`a - b`, or 0 where that is negative."""
    return a.maximum(b) - b


def _paeth(left: Vector, above: Vector, corner: Vector) -> Vector:
    """The neighbour that is nearest to `left + above - corner`, without leaving 8 bits.

    That sum lies `to_high` above the lower of `left` and `above`, and `to_low` below the higher.
    """
    low, high = left.minimum(above), left.maximum(above)
    to_low, to_high = _excess(corner, low), _excess(high, corner)
    is_low, is_high = to_high.compare("<=", _excess(to_low, to_high)), to_low.compare("<=", _excess(to_high, to_low))
    return low.where(is_low, high.where(is_high, corner))


def _from_above(column: Vector) -> Vector:
    """Each lane gets the byte of the row above its own."""
    return shuffle(column * 0, column, range(STRIP - 1, 2 * STRIP - 1))


@vector_code
def _restore(columns: Vector, count: Vector, pixel_bytes: Vector, filters: Vector) -> None:
    memory, kinds, pixel = columns.memory(), filters.memory().load(0, STRIP), pixel_bytes * STRIP
    is_sub, is_up, is_average, is_paeth = (kinds.compare("==", kind) for kind in (SUB, UP, AVERAGE, PAETH))
    for at in loop(0, count * STRIP, STRIP):
        left = memory.load(at - pixel, STRIP)
        above, corner = _from_above(left), _from_above(memory.load(at - pixel * 2, STRIP))
        average = ((left.astype(np.uint16) + above) >> 1).astype(np.uint8)
        simple = average.where(is_average, above.where(is_up, left.where(is_sub, 0)))
        memory.store(at, memory.load(at, STRIP) + _paeth(left, above, corner).where(is_paeth, simple))


@part
def unfilter(strip: int, stride: int, count: int, pixel_bytes: int, filters: int, columns: int, rows: Array) -> None:
    """Unfilter `count` bytes of each of STRIP lines, in place. Line n must start with n pixels of zeros, as its lag.

    `filters` is the address of a byte for each line. `columns` is spare memory for COLUMNS_BEFORE and the strip, and
    `rows` for an address for each line. `count` is a multiple of STRIP.
    """
    set_bytes(columns, 0, COLUMNS_BEFORE)
    first = columns + COLUMNS_BEFORE
    for line in range(STRIP):
        rows[line] = strip + line * stride
    rows_to_columns(rows, 0, count, first, STRIP)
    _restore(first, count, pixel_bytes, filters)
    for line in range(STRIP):
        rows[line] = first + line * STRIP
    for x in range(0, count, STRIP):
        rows_to_columns(rows, x * STRIP, STRIP, strip + x, stride)
