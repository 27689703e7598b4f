"""Rows into columns, a strip at a time."""

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Record, int64_at
from minddata.kernels.compiler.instructions import transposed
from minddata.kernels.compiler.parts import compact, part
from minddata.kernels.compiler.vectors import Memory, Vector, join, loop, vector_code
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.rows import row_of

STRIP = 32  # Rows that are transposed together, and bytes in a vector.
BLOCK = STRIP // 2  # The side of a square that is transposed in registers.


def squares(lines: list[Memory]) -> list[Vector]:
    """Turn STRIP lines of BLOCK bytes into BLOCK vectors, as two squares side by side."""
    return transposed([join(lines[line].load(0, BLOCK), lines[line + BLOCK].load(0, BLOCK)) for line in range(BLOCK)])


@vector_code
def _to_columns(rows: Memory, offset: Vector, width: Vector, out: Vector, stride: Vector) -> None:
    for x in loop(0, width, BLOCK):
        for index, column in enumerate(squares([rows[row].memory() + (offset + x) for row in range(STRIP)])):
            out.memory().store((x + index) * stride, column)


@part
def rows_to_columns(rows: Array, offset: int, width: int, out: int, stride: int) -> None:
    """From `offset` on in the strip of rows at these addresses. It writes a whole number of BLOCKs of columns."""
    _to_columns(rows, offset, width, out, stride)


@compact
def transpose(image: Record, flip_rows: int, flip_columns: int) -> Record:
    """Swap the axes, and then flip."""
    result = blank_after(image, image.width + BLOCK, image.height, image.channels)
    result.height = image.width
    spare, rows = spare_rows(image, STRIP), int64_at(memory_beside(image, 8 * STRIP), STRIP)
    for place in range(STRIP):
        rows[place] = spare
    for y in range(image.height):
        x = image.height - 1 - y if flip_columns else y
        rows[x % STRIP] = row_of(image, y, spare + x % STRIP * image.channels * image.step)
        if x % STRIP == (0 if flip_columns else STRIP - 1) or y == image.height - 1:
            for channel in range(image.channels):
                out = result.start + channel * result.step + (x & -STRIP)
                rows_to_columns(rows, channel * image.step, image.width, out, result.stride)
    if flip_rows:
        result.start, result.stride = stored_row(result, result.height - 1), -result.stride
    return result
