"""Writes a window of a uint8 image into a batch: flip, lookup table and layout in one pass."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.jit import kernel, reads, writes
from minddata.kernels.vectors import Memory, Vector, cases, loop, stack, vector_code

LEVELS = 256
GROUP = 8  # pixels per turn of a vector loop
AHEAD = 2048  # bytes by which fetching the batch, which is seldom in cache, leads writing it
# For each number of channels that lie side by side in the output, the steps between source pixels that have a vector
# loop. A negative step flips, and a step of 0 stands for a channel that the source lacks.
VECTOR_STEPS = {1: (3, -3, 1, -1, 0), 3: (3, -3), 4: (3, -3)}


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
    """Write a `height` x `width` window of `source`, flipped as asked, through `table` into `out` at (top, left).

    `source` is (h, w, channels) uint8. `out` is (H, W, C), or (C, H, W) if `channels_first`, and `table` is (C, 256),
    both of one type of 1, 2 or 4 bytes. All are C-contiguous. Output channel c is ``table[c, source[..., c]]``, or
    ``table[c, 0]`` where the source has no such channel.

    >>> out = np.zeros((1, 1, 3), np.uint16)
    >>> table = np.arange(256, dtype=np.uint16)[None] * 100
    >>> paint(np.array([[[1], [2]]], np.uint8), 0, 0, 1, 2, False, True, table, True, out, 0, 1)
    >>> out
    array([[[  0, 200, 100]]], dtype=uint16)
    """
    window = source_top, source_left, height, width, flip_rows, flip_columns
    _paint(source, *window, table.view(np.uint8), channels_first, out.view(np.uint8), out.itemsize, top, left)


def warm_up() -> None:
    """Compile or load the kernel."""
    _paint.load()


def _paint_group(source: Memory, step: int, table: Memory, side_by_side: int, out: Memory) -> None:
    """Look values up one by one, as no vector instruction does it faster, but store 16 bytes at a time."""
    values = []
    for pixel in range(GROUP):
        for channel in range(side_by_side):
            level = source[pixel * step + channel] if channel < abs(step) else 0
            values.append((table + channel * LEVELS)[level])
    lanes = min(16 // table.dtype.itemsize, GROUP)
    for first in range(0, len(values), lanes):
        out.store(first, stack(values[first : first + lanes]))
    for line in range(0, len(values) * table.dtype.itemsize, 64):
        out.view(np.uint8).prefetch(AHEAD + line)


@vector_code
def _paint_groups(
    source: Memory,
    start: Vector,
    source_step: Vector,
    table: Memory,
    channel: Vector,
    channel_count: Vector,
    out: Memory,
    place: Vector,
    width: Vector,
    itemsize: Vector,
) -> None:
    for size in cases(itemsize, (1, 2, 4)):
        own_table, line = table.view(f"u{size}") + channel * LEVELS, out.view(f"u{size}") + place
        for side_by_side in cases(channel_count, VECTOR_STEPS):
            for step in cases(source_step, VECTOR_STEPS[side_by_side]):
                for x in loop(0, width, GROUP):
                    _paint_group(source + start + x * step, step, own_table, side_by_side, line + x * side_by_side)


@vector_code
def _paint_singly(
    source: Memory,
    start: Vector,
    step: Vector,
    table: Memory,
    channel: Vector,
    level_mask: Vector,
    out: Memory,
    place: Vector,
    out_step: Vector,
    first: Vector,
    width: Vector,
    itemsize: Vector,
) -> None:
    for size in cases(itemsize, (1, 2, 4)):
        own_table, line = table.view(f"u{size}") + channel * LEVELS, out.view(f"u{size}") + place
        for x in loop(first, width):
            line.store(x * out_step, own_table[level_mask & source[start + x * step]])


@kernel(source=reads(3), table=reads(2), out=writes(3))
def _paint(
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
    itemsize: int,
    top: int,
    left: int,
) -> None:
    """`table` and `out` come as bytes, so that one compiled version serves every type."""
    source_height, source_width, channels = source.shape
    if channels_first:
        out_channels, out_height, out_width = out.shape[0], out.shape[1], out.shape[2] // itemsize
        channel_step, out_step = out_height * out_width, 1
    else:
        out_height, out_width, out_channels = out.shape[0], out.shape[1], out.shape[2] // itemsize
        channel_step, out_step = 1, out_channels
    if min(height, width) <= 0:
        return
    if not (0 <= source_top <= source_height - height and 0 <= source_left <= source_width - width and channels):
        raise ValueError("paint: the window reaches outside the source.")
    if not (0 <= top <= out_height - height and 0 <= left <= out_width - width):
        raise ValueError("paint: the window reaches outside the output.")
    if table.shape[0] != out_channels or table.shape[1] != LEVELS * itemsize or itemsize > 4 or itemsize == 3:
        raise ValueError("paint: the table needs 256 values per output channel, of the output's 1, 2 or 4 bytes.")

    has_vector_loop = (channels == 3 and out_step <= 4 and out_step != 2) or (channels == 1 and out_step == 1)
    grouped = width & -GROUP if has_vector_loop else 0
    for y in range(height):
        row = source_top + (height - 1 - y if flip_rows else y)
        pixel = (row * source_width + source_left + (width - 1 if flip_columns else 0)) * channels
        for channel in range(out_channels):
            start, step, level_mask = pixel + channel, -channels if flip_columns else channels, LEVELS - 1
            if channel >= channels:
                start, step, level_mask = pixel, 0, 0
            place = ((top + y) * out_width + left) * out_step + channel * channel_step
            if channels_first or channel == 0:
                _paint_groups(source, start, step, table, channel, out_step, out, place, grouped, itemsize)
            _paint_singly(
                source, start, step, table, channel, level_mask, out, place, out_step, grouped, width, itemsize
            )
