"""Copies, splits and merges lines of bytes.

Lines in scratch memory have slack around them, so loops read and write them in whole vectors, past their ends.
"""

from itertools import product

from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.compiler.vectors import Vector, cases, join, loop, shuffle, vector_code
from minddata.kernels.scratch import CACHE_LINE

RUN = 32  # Pixels for each iteration of a vector loop.
ITEM_BYTES = 1, 2, 4


@vector_code
def _split_runs(pixels: Vector, width: Vector, channel_count: Vector, out: Vector, step: Vector) -> None:
    for channels in cases(channel_count, (3, 4)):
        for x in loop(0, width, RUN):
            start = x.minimum(width - RUN)
            levels = pixels.memory().load(start * channels, RUN * channels)
            for channel in range(channels):
                out.memory().store(step * channel + start, levels[channel::channels])


@vector_code
def _copy_items(
    source: Vector, source_step: Vector, out: Vector, out_step: Vector, count: Vector, size: Vector
) -> None:
    for itemsize in cases(size, ITEM_BYTES):
        for x in loop(0, count):
            out.memory().view(f"u{itemsize}").store(x * out_step, source.memory().view(f"u{itemsize}")[x * source_step])


@part
def split_channels(pixels: int, width: int, channels: int, out: int, step: int) -> None:
    """Split interleaved pixels into one line for each channel, `step` bytes apart.

    It never reads outside the pixels, because they may be in a user's array, which has no slack.
    """
    if channels == 1:
        copy_bytes(out, pixels, width)
    elif 3 <= channels <= 4 and width >= RUN:
        _split_runs(pixels, width, channels, out, step)
    else:
        for channel in range(channels):
            _copy_items(pixels + channel, channels, out + channel * step, 1, width, 1)


@vector_code
def _merge_runs(lines: Vector, step: Vector, width: Vector, channel_count: Vector, size: Vector, out: Vector) -> None:
    for channels in cases(channel_count, (3, 4)):
        for itemsize in cases(size, ITEM_BYTES):
            dtype, count = f"u{itemsize}", RUN // itemsize
            for x in loop(0, width, count):
                own = [(lines + step * channel).memory().view(dtype).load(x, count) for channel in range(channels)]
                order = [channel * count + pixel for pixel, channel in product(range(count), range(channels))]
                out.memory().view(dtype).store(x * channels, shuffle(join(*own[:2]), join(own[2], own[-1]), order))


@part
def merge_channels(lines: int, step: int, width: int, channels: int, itemsize: int, out: int) -> None:
    """Interleave the channels' lines, which are `step` bytes apart, into pixels at `out`."""
    if 3 <= channels <= 4:
        _merge_runs(lines, step, width, channels, itemsize, out)
    else:
        for channel in range(channels):
            _copy_items(lines + channel * step, 1, out + channel * itemsize, channels, width, itemsize)


@vector_code
def reverse(line: Vector, width: Vector, out: Vector) -> None:
    for x in loop(0, width, RUN):
        out.memory().store(x, line.memory().load(width - RUN - x, RUN)[::-1])


@vector_code
def _stream(out: Vector, line: Vector, start: Vector, stop: Vector) -> None:
    for x in loop(start, stop, CACHE_LINE):
        out.memory().stream(x, line.memory().load(x, CACHE_LINE))


@part
def write_line(out: int, line: int, size: int, streams: int) -> None:
    """Copy exactly `size` bytes. With `streams`, whole cache lines go by non-temporal stores, which skip the cache."""
    start = -out & CACHE_LINE - 1
    stop = start + (size - start & -CACHE_LINE)
    if not streams or stop <= start:
        copy_bytes(out, line, size)
        return
    if start:
        copy_bytes(out, line, start)
    _stream(out, line, start, stop)
    if stop < size:
        copy_bytes(out + stop, line + stop, size - stop)
