"""Transposes a *strip* of 32 lines, so that each of its columns fills one vector."""

from minddata.core.types import Array
from minddata.kernels.compiler.instructions import transposed
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Vector, join, loop, vector_code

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
    """Transpose `width` bytes, from `offset` on, of the STRIP rows whose addresses are in `rows`.

    The columns go to `out`, `stride` bytes apart. Their number is rounded up to a multiple of BLOCK.
    """
    _to_columns(rows, offset, width, out, stride)
