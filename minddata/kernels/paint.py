"""Writes an image into the output array: flip, lookup table and layout in one pass. See `Program.paint`."""

from minddata.kernels.compiler.arrays import Struct
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.system import copy_bytes, finish_stores, set_bytes
from minddata.kernels.image import memory_beside, spare_rows
from minddata.kernels.lines import merge_channels, reverse, write_line
from minddata.kernels.lookup import LEVELS, PREPARED_BYTES, look_up, prepare
from minddata.kernels.rows import row_of

Destination = tuple[int, int, int, int, int, int, int, int]
"""The output array: its address, height, width and channels, the bytes of one value, the bytes from row to row and
from channel to channel (0 if the channels are interleaved), and whether to write it with non-temporal stores."""


@inlined
def _pixel_bytes(target: Destination) -> int:
    _, _, _, channels, itemsize, _, channel_step, _ = target
    return itemsize if channel_step else channels * itemsize


@part
def paint(
    image: Struct, flip_rows: int, flip_columns: int, table: int, target: Destination, top: int, left: int
) -> None:
    start, _, _, channels, itemsize, stride, channel_step, streams = target
    width, size = image.width, image.width * _pixel_bytes(target)
    step = image.step * itemsize if table else image.step
    spare, mirrored, zeros = spare_rows(image, 1), memory_beside(image, image.step), memory_beside(image, image.step)
    lines, merged = memory_beside(image, channels * step), memory_beside(image, channels * step)
    prepared = memory_beside(image, channels * PREPARED_BYTES)
    set_bytes(zeros, 0, image.step)
    for channel in range(channels if table else 0):
        prepare(table + channel * LEVELS * itemsize, itemsize, prepared + channel * PREPARED_BYTES)
    for y in range(image.height):
        row = row_of(image, y, spare)
        out = start + (top + (image.height - 1 - y if flip_rows else y)) * stride + left * _pixel_bytes(target)
        for channel in range(channels):
            line, own = row + channel * image.step if channel < image.channels else zeros, lines + channel * step
            if flip_columns:
                reverse(line, width, mirrored if table else own)
                line = mirrored if table else own
            if table:
                look_up(prepared + channel * PREPARED_BYTES, itemsize, line, width, own)
                line = own
            if channel_step:
                write_line(out + channel * channel_step, line, size, streams)
        if not channel_step:
            merge_channels(lines if table or flip_columns else row, step, width, channels, itemsize, merged)
            write_line(out, merged, size, streams)
    if streams:
        finish_stores(0)


@compact
def fill_around(image: Struct, fill: int, target: Destination, top: int, left: int) -> None:
    """Give every pixel of the target that the image does not cover the values at `fill`."""
    start, height, width, channels, _, stride, channel_step, streams = target
    pixel = _pixel_bytes(target)
    size, right = width * pixel, (left + image.width) * pixel
    line = memory_beside(image, size)
    for plane in range(channels if channel_step else 1):
        copy_bytes(line, fill + plane * pixel, pixel)
        done = pixel
        while done < size:
            copy_bytes(line + done, line, min(done, size - done))
            done *= 2
        for y in range(height):
            out = start + plane * channel_step + y * stride
            if top <= y < top + image.height:
                write_line(out, line, left * pixel, streams)
                write_line(out + right, line, size - right, streams)
            else:
                write_line(out, line, size, streams)
