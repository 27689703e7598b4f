"""Tables of the address at which each line of an image starts, so that vector loops need no case for its edges."""

import numpy as np
from numba.core import cgutils

from minddata.core.types import Array
from minddata.kernels.parts import allocating
from minddata.kernels.vectors import Memory, Vector, vector_code

STRIP = 32  # rows that are transposed together, and bytes in a vector
SLACK = 64  # more than a vector loop reads or writes past the end of a line
NOT_COVERED = "resize_window: the source does not cover the pixels that source_span names."


@vector_code
def copy_bytes(to: Memory, source: Memory, start: Vector, count: Vector) -> None:
    """``to[:count] = source.flat[start : start + count]``, which Numba is slow to compile."""
    cgutils.raw_memcpy(to.builder, to.raw, (source + start).raw, count.raw, 1)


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
        copy_bytes(memory, source, safe_rows * stride, copied)
    for line in range(count):
        row = min(top + line, height - 1)
        base = np.int64(source.ctypes.data) if row < safe_rows else np.int64(memory.ctypes.data) - safe_rows * stride
        lines[line] = base + row * stride + left * channels
    return memory, lines


@allocating
def new_lines(count: int, stride: int, ring: int) -> tuple[Array, Array]:
    """Memory for `count` lines that take turns in `ring` places, and their addresses.

    So that the last strip can be a whole one, a strip of further lines shares one more place, and the memory has
    room for a strip of further vectors.
    """
    memory, lines = np.empty((ring + 1) * stride + STRIP * STRIP, np.uint8), np.empty(count + STRIP, np.int64)
    for line in range(count + STRIP):
        if ring <= line < count:
            lines[line] = lines[line - ring]
        else:
            lines[line] = np.int64(memory.ctypes.data) + min(line, ring) * stride
    return memory, lines
