"""Writes a window of a uint8 image into a batch: flip, lookup table and layout in one pass."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.jit import kernel


@kernel
def paint(
    source: Array,
    source_top: int,
    source_left: int,
    height: int,
    width: int,
    flip_rows: bool,
    flip_columns: bool,
    table: Array,
    channels_first: bool,
    out: Array,
    top: int,
    left: int,
) -> None:
    """Write a window of `source`, flipped as asked, through `table` into `out` at (top, left)."""
    for y in range(height):
        row = source_top + (height - 1 - y if flip_rows else y)
        for channel in range(len(table)):
            for x in range(width):
                column = source_left + (width - 1 - x if flip_columns else x)
                level = source[row, column, channel] if channel < source.shape[2] else 0
                if channels_first:
                    out[channel, top + y, left + x] = table[channel, level]
                else:
                    out[top + y, left + x, channel] = table[channel, level]


def warm_up() -> None:
    """Compile or load the kernel."""
    for dtype in (np.uint8, np.uint16, np.uint32):
        source, table, out = np.zeros((1, 1, 1), np.uint8), np.zeros((1, 256), dtype), np.zeros((1, 1, 1), dtype)
        paint(source, 0, 0, 1, 1, False, False, table, False, out, 0, 0)
