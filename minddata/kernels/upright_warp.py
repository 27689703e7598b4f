"""A warp that only scales and shifts. It gives the pixels of `warp`, but row by row, as a linear resize does.

All pixels of a column are read at the same x, and all those of a row at the same y. So each row of the source is
blended across once, and each result is a blend down of two such rows. OpenCV rounds only the sum of all four products,
and so does this.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, int64_at, records_of
from minddata.kernels.compiler.instructions import multiply_high, pack, runs
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.compiler.vectors import Vector, join, vector_code
from minddata.kernels.image import WARPED, image_at, memory_beside, new_image, source_row, spare_rows
from minddata.kernels.places import BITS, FRACTION_BITS, WHOLE, fixed, half_step
from minddata.kernels.program import Rectangle
from minddata.kernels.resize.linear import ONE, blend_across, lay_out_taps
from minddata.kernels.sheet import fill_row

BORDER = 3  # Pixels of fill in each line of the source: one before it, and two after it.
WARPER = np.dtype(
    [
        ("source", "i8"),
        ("spare", "i8"),
        ("fill", "i8"),
        ("bordered", "i8"),  # The address of the source's latest row, between its borders.
        ("taps", "i8"),
        ("pieces", "i8"),
        ("blended", "i8", 2),  # The addresses of an even and an odd row, after the blend across.
        ("held", "i8", 2),  # Which source rows `blended` holds.
        ("rows", "i8"),  # The address of a table with each output row's y in the source, in fixed point.
    ]
)
WARPER_BYTES = WARPER.itemsize
warper_at = records_of(WARPER)


@compact
def _rounded(place: int, is_linear: int, corner: int, side: int) -> int:
    """Round a coordinate to FRACTION_BITS, counted from the border before the source, and clamp it to the borders."""
    dropped = BITS - FRACTION_BITS * is_linear
    place = (place + half_step(is_linear)) >> dropped << dropped >> BITS - FRACTION_BITS
    return min(max(place + (1 - corner) * WHOLE, 0), (side + 1) * WHOLE)


@compact
def upright_warp(
    source: Struct, matrix: Array, is_linear: int, fill: int, corner: tuple[int, int], window: Rectangle
) -> Struct:
    """Set up the warp for `warped_row`. The matrix must not rotate or mirror, and `source_row` must read the source."""
    top, left, height, width = window
    image = new_image(source.side, source.other_side, WARPED, height, width, source.channels)
    image.start = memory_beside(image, WARPER_BYTES)
    warper = warper_at(image.start)
    warper.source, warper.spare, warper.fill = source.address, spare_rows(source, 1), fill
    warper.bordered = memory_beside(image, source.channels * (source.width + BORDER))
    fill_row(warper.bordered, source.channels, source.width + BORDER, fill)
    for parity in range(2):
        warper.blended[parity], warper.held[parity] = spare_rows(image, 2), -1
    columns = int64_at(memory_beside(image, 24 * image.step), 3 * image.step)
    for x in range(image.step):
        place = fixed(matrix[0] * (left + min(x, width - 1))) + fixed(matrix[2])
        first, share = divmod(_rounded(place, is_linear, corner[1], source.width), WHOLE)
        weight = share * (ONE // WHOLE)
        columns[3 * x], columns[3 * x + 1], columns[3 * x + 2] = first, ONE - weight, weight
    warper.taps, warper.pieces = lay_out_taps(image, columns)
    warper.rows = memory_beside(image, 8 * height)
    for y in range(height):
        place = fixed(matrix[4] * (top + y) + matrix[5])
        int64_at(warper.rows, height)[y] = _rounded(place, is_linear, corner[0], source.height)
    return image


@part
def _blended_row(image: Struct, y: int) -> int:
    """The address of source row `y` after the blend across. Row 0 is the border above the source."""
    warper = warper_at(image.start)
    source, out = image_at(warper.source), warper.blended[y & 1]
    if warper.held[y & 1] != y:
        warper.held[y & 1], length = y, source.width + BORDER
        if 0 < y <= source.height:
            row = source_row(source, y - 1, warper.spare)
            for channel in range(source.channels):
                copy_bytes(warper.bordered + channel * length + 1, row + channel * source.step, source.width)
        else:
            fill_row(warper.bordered, source.channels, length, warper.fill)
        blend_across(warper.bordered, length, source.channels, warper.taps, warper.pieces, out, image.step)
    return int(out)


@vector_code
def _blend_down(upper: Vector, lower: Vector, share: Vector, out: Vector, count: Vector) -> None:
    """Blend two rows to bytes, with a weight of `share` / WHOLE for the lower one.

    The rows have 7 fraction bits, of which the last two are 0. Their blend is cut to 6 before the final rounding.
    """
    for x, size in runs(count):
        halves = []
        for start in x, x + size // 2:
            above, below = (row.memory().view(np.int16).load(start, size // 2) for row in (upper, lower))
            halves.append(((above >> 1) + multiply_high(below - above, share * (1 << 15 - FRACTION_BITS)) + 32) >> 6)
        eights = pack(*halves).view(np.uint64)  # `pack` alternates between the halves, 8 bytes at a time.
        out.memory().store(x, join(eights[0::2], eights[1::2]).view(np.uint8))


@part
def warped_row(image: Struct, y: int, out: int) -> int:
    first, share = divmod(int64_at(warper_at(image.start).rows, image.height)[y], WHOLE)
    upper = _blended_row(image, first)
    lower = _blended_row(image, first + 1) if share else upper
    _blend_down(upper, lower, share, out, image.channels * image.step)
    return out
