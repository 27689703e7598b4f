"""Writes a window of a uint8 image into a batch: flip, lookup table and layout in one pass."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import allocating
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.compiler.vectors import Memory, Vector, cases, loop, stack, vector_code
from minddata.kernels.program import Layout, Rectangle

LEVELS = 256
GROUP = 8  # pixels per turn of a vector loop
AHEAD = 2048  # bytes by which fetching the batch, which is seldom in cache, leads writing it
# For each number of channels that lie side by side in the output, the steps between source pixels that have a vector
# loop. A negative step flips, and a step of 0 stands for a channel that the source lacks.
VECTOR_STEPS = {1: (3, -3, 1, -1, 0), 3: (3, -3), 4: (3, -3)}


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


@allocating
def paint(
    source: Array,
    window: Rectangle,
    flip_rows: int,
    flip_columns: int,
    table: Array,
    out: Array,
    layout: Layout,
    place: Rectangle,
) -> None:
    """See `Program.paint`. `table` and `out` come as bytes, so that one compiled version serves every type."""
    source_height, source_width, channels = source.shape
    source_top, source_left, height, width = window
    out_height, out_width, out_channels, itemsize, channels_first = layout
    top, left, _, _ = place
    channel_step, out_step = (out_height * out_width, 1) if channels_first else (1, out_channels)
    if min(height, width) <= 0:
        return
    if not (0 <= source_top <= source_height - height and 0 <= source_left <= source_width - width and channels):
        raise ValueError("paint: the window reaches outside the source.")
    if not (0 <= top <= out_height - height and 0 <= left <= out_width - width):
        raise ValueError("paint: the window reaches outside the output.")
    if itemsize > 4 or itemsize == 3:
        raise ValueError("paint: the output's values must have 1, 2 or 4 bytes.")

    has_vector_loop = (channels == 3 and out_step <= 4 and out_step != 2) or (channels == 1 and out_step == 1)
    grouped = width & -GROUP if has_vector_loop else 0
    for y in range(height):
        row = source_top + (height - 1 - y if flip_rows else y)
        pixel = (row * source_width + source_left + (width - 1 if flip_columns else 0)) * channels
        for channel in range(out_channels):
            start, step, level_mask = pixel + channel, -channels if flip_columns else channels, LEVELS - 1
            if channel >= channels:
                start, step, level_mask = pixel, 0, 0
            first = ((top + y) * out_width + left) * out_step + channel * channel_step
            if channels_first or channel == 0:
                _paint_groups(source, start, step, table, channel, out_step, out, first, grouped, itemsize)
            _paint_singly(
                source, start, step, table, channel, level_mask, out, first, out_step, grouped, width, itemsize
            )


@allocating
def fill_around(fill: Array, out: Array, layout: Layout, place: Rectangle) -> None:
    """Give every pixel of `out` that lies outside `place` the values in `fill`. Both come as bytes."""
    out_height, out_width, channels, itemsize, channels_first = layout
    top, left, height, width = place
    planes, pixel = (channels, itemsize) if channels_first else (1, channels * itemsize)
    line = np.empty(out_width * pixel, np.uint8)
    for plane in range(planes):
        copy_bytes(line, 0, fill, plane * pixel, pixel)
        done = pixel
        while done < len(line):
            copy_bytes(line, done, line, 0, min(done, len(line) - done))
            done *= 2
        for y in range(out_height):
            start = (plane * out_height + y) * len(line)
            if top <= y < top + height:
                copy_bytes(out, start, line, 0, left * pixel)
                copy_bytes(out, start + (left + width) * pixel, line, 0, (out_width - left - width) * pixel)
            else:
                copy_bytes(out, start, line, 0, len(line))
