"""Runs a `Program`. Each step's function takes its operands and the image so far, and returns the next image."""

from minddata.core.types import Array
from minddata.kernels.colour.blur import blur
from minddata.kernels.colour.recolour import recolour
from minddata.kernels.compiler.arrays import Struct, float64_at, int64_at, to_fixed_tuple, uint8_at
from minddata.kernels.compiler.jit import integers, kernel, writes
from minddata.kernels.compiler.parts import compact, raising
from minddata.kernels.compiler.system import CLOCK, nanoseconds, start_of
from minddata.kernels.image import INTERLEAVED, JPEG, PNG, SHEET, blank_after, new_image, stored_row
from minddata.kernels.jpeg.decoder import open_jpeg
from minddata.kernels.paint import fill_around, paint
from minddata.kernels.pillow_warp import pillow_warp
from minddata.kernels.png.reader import open_png
from minddata.kernels.program import (
    BLUR,
    CROP,
    DECODE,
    LINEAR,
    NEAREST,
    OPERANDS,
    PILLOW_WARP,
    PIXELS,
    RECOLOUR,
    RESIZE,
    SCRATCH,
    TILED,
    TRANSPOSE,
    UNFILTER,
    WARP,
)
from minddata.kernels.resize.linear import resize_linear
from minddata.kernels.resize.pillow import resize_pillow
from minddata.kernels.rows import as_source, stored
from minddata.kernels.scratch import emptied
from minddata.kernels.transpose import transpose
from minddata.kernels.warp import warp


@compact
def _begin(step: int, operands: Array, memory: Array, seek_index: int, declined: int) -> Struct:
    """Run a step that begins an image. The word at address `declined` is set if the JPEG decoder declines the file."""
    side, other_side = emptied(memory[0]), emptied(memory[1])
    int64_at(declined, 1)[0] = False
    if step == PIXELS:
        start, stride, height, width, channels = to_fixed_tuple(operands, 5)
        image = new_image(side.start, other_side.start, INTERLEAVED, height, width, channels)
        image.start, image.stride = start, stride
        return image
    if step == UNFILTER:
        rows, row_bytes, bits, samples, channels, background, top, left, height, width = to_fixed_tuple(operands, 10)
        image = new_image(side.start, other_side.start, PNG, height, width, channels)
        image.start = open_png(rows, (row_bytes, bits, samples), background, (top, left, height, width), side)
        return image
    if step == TILED:
        image = new_image(side.start, other_side.start, SHEET, operands[0], operands[1], operands[2])
        image.start = start_of(operands[3:])
        return image
    file, size, reduction, top, left, height, width = to_fixed_tuple(operands, 7)
    image = new_image(side.start, other_side.start, JPEG, height, width, 3)
    image.start = open_jpeg(uint8_at(file, size), reduction, (top, left, height, width), seek_index, side)
    image.declined, int64_at(declined, 1)[0] = declined, image.start == 0
    return image


@raising
def _check_window(top: int, left: int, height: int, width: int, whole_height: int, whole_width: int) -> None:
    if not (0 <= top < top + height <= whole_height and 0 <= left < left + width <= whole_width):
        raise ValueError("the window is empty or reaches outside its image.")


@compact
def _crop(operands: Array, source: Struct) -> Struct:
    top, left, height, width = to_fixed_tuple(operands, 4)
    _check_window(top, left, height, width, source.height, source.width)
    image = stored(source)
    image.start, image.height, image.width = stored_row(image, top) + left, height, width
    return image


@compact
def _resize(operands: Array, image: Struct) -> Struct:
    method, geometry = operands[0], to_fixed_tuple(operands[1:], 10)
    _, _, old_height, old_width, new_height, new_width, top, left, height, width = geometry
    _check_window(0, 0, 1, 1, old_height, old_width)
    _check_window(top, left, height, width, new_height, new_width)
    if LINEAR < method < NEAREST:  # Pillow's filters.
        return resize_pillow(image, geometry, method)
    return resize_linear(as_source(image), geometry, method)


@raising
def _paint(operands: Array, image: Struct) -> Struct:
    flip_rows, flip_columns, table, fill, out = to_fixed_tuple(operands, 5)
    height, width, channels, itemsize, channels_first, top, left, streams = to_fixed_tuple(operands[5:], 8)
    _check_window(top, left, image.height, image.width, height, width)
    if itemsize != 1 and (not table or out == SCRATCH or (itemsize != 2 and itemsize != 4)):
        raise ValueError("paint: the output's values must have 1, 2 or 4 bytes.")
    result, stride, channel_step = image, width * channels * itemsize, 0
    if out == SCRATCH:
        result = blank_after(image, height, width, channels)
        out, stride, channel_step = result.start, result.stride, result.step
    elif channels_first or channels == 1:
        stride, channel_step = width * itemsize, height * width * itemsize
    target = out, height, width, channels, itemsize, stride, channel_step, streams
    if fill:
        fill_around(image, fill, target, top, left)
    paint(image, flip_rows, flip_columns, table, target, top, left)
    return result


@compact
def _next(step: int, operands: Array, image: Struct) -> Struct:
    floats = float64_at(start_of(operands), len(operands))
    if step == TRANSPOSE:
        return transpose(image, operands[0], operands[1]) if operands[2] else image
    if step == CROP:
        return _crop(operands, image)
    if step == RESIZE:
        return _resize(operands, image)
    if step == RECOLOUR:
        return recolour(image, operands[0], floats[1])
    if step == WARP:
        corner, window = to_fixed_tuple(operands[8:], 2), to_fixed_tuple(operands[10:], 4)
        return warp(image, floats, operands[6] == LINEAR, operands[7], corner, window)
    if step == PILLOW_WARP:
        return pillow_warp(image, floats, operands[6], operands[7], to_fixed_tuple(operands[8:], 4))
    if step == BLUR:
        return blur(image, operands[0], operands[1], operands[2], operands[3], operands[4])
    return _paint(operands, image)


@kernel(memory=writes(2), words=integers(1, readonly=True), declined=integers(1), step_times=integers(1))
def execute(memory: Array, words: Array, seek_index: int, declined: Array, step_times: Array) -> int:
    """Run the program in `words`, and set each image's flag in `declined` if the JPEG decoder gives up on it.

    Unless `step_times` is empty, each step's nanoseconds are added to `step_times[step]`.
    """
    side = emptied(memory[0]).start
    image, at, number = new_image(side, side, INTERLEAVED, 0, 0, 0), 0, -1
    while at < len(words):
        step, before = words[at], nanoseconds(CLOCK) if len(step_times) else 0
        operands = words[at + 1 : at + 1 + OPERANDS[step]]
        at += 1 + len(operands)
        if step <= DECODE:
            number += 1
            image = _begin(step, operands, memory, seek_index, start_of(declined) + 8 * number)
        elif not declined[number]:
            image = _next(step, operands, image)
        if len(step_times):
            if not declined[number] and step >= DECODE:  # Compute the rows here, or a later step gets their time.
                image = stored(image)
            step_times[step] += nanoseconds(CLOCK) - before
    return 0
