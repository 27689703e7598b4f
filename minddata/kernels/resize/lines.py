"""Tables of the address at which each line of an image starts, so that vector loops need no case for its edges."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import allocating
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.compiler.vectors import Memory, vector_code

STRIP = 32  # rows that are transposed together, and bytes in a vector
SLACK = 64  # more than a vector loop reads or writes past the end of a line
NOT_COVERED = "resize: the source does not cover the pixels that source_span names."

Geometry = tuple[int, int, int, int, int, int, int, int, int, int]
"""The corner, both sizes and the window of `Program.resize`."""


@vector_code
def keep_alive(array: Memory) -> None:
    """Numba frees an array after its last mention, and does not know that a table of lines points into it."""


@allocating
def source_lines(source: Array, top: int, left: int, count: int) -> tuple[Array, Array]:
    """Memory to keep alive, and the addresses of `count` rows of `source` from (top, left), repeating its last.

    No vector may be read past the end of `source`, so the rows near the end are copies.
    """
    height, width, channels = source.shape
    stride = width * channels
    safe_rows = max(height - (SLACK + stride - 1) // stride, 0)
    copied = (height - safe_rows) * stride
    memory, lines = np.empty(copied + SLACK, np.uint8), np.empty(count, np.int64)
    if top + count > safe_rows:
        copy_bytes(memory, 0, source, safe_rows * stride, copied)
    for line in range(count):
        row = min(top + line, height - 1)
        base = np.int64(source.ctypes.data) if row < safe_rows else np.int64(memory.ctypes.data) - safe_rows * stride
        lines[line] = base + row * stride + left * channels
    return memory, lines


@allocating
def lines_in(memory: Array, count: int, stride: int, ring: int) -> Array:
    """The addresses of `count` lines that take turns in `ring` places of `memory`.

    So that the last strip can be a whole one, a strip of further lines shares one more place, and the memory must have
    room for a strip of further vectors.
    """
    lines = np.empty(count + STRIP, np.int64)
    for line in range(count + STRIP):
        if ring <= line < count:
            lines[line] = lines[line - ring]
        else:
            lines[line] = np.int64(memory.ctypes.data) + min(line, ring) * stride
    return lines


@allocating
def new_lines(count: int, stride: int, ring: int) -> tuple[Array, Array]:
    """Memory to keep alive, and `lines_in` it."""
    memory = np.empty((ring + 1) * stride + STRIP * STRIP, np.uint8)
    return memory, lines_in(memory, count, stride, ring)
