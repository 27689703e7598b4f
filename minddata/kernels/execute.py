"""Runs a `Program`. Each step's function takes its operands, the image so far, and scratch memory for its result."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.jit import integers, kernel, writes
from minddata.kernels.compiler.parts import allocating
from minddata.kernels.compiler.system import CLOCK, bytes_at, nanoseconds, to_fixed_tuple
from minddata.kernels.jpeg.entry import decode_jpeg
from minddata.kernels.paint import LEVELS, fill_around, paint
from minddata.kernels.program import DECODE, LINEAR, OPERANDS, PIXELS, RESIZE, SCRATCH, SPILL_BYTES, TURN
from minddata.kernels.resize.linear import resize_linear
from minddata.kernels.resize.pillow import resize_pillow
from minddata.kernels.turn import turn


@allocating
def _memory(out: int, scratch: Array, height: int, row_bytes: int) -> Array:
    """For a step's result, with the room that `result_array` has."""
    size = (height + 1) * row_bytes + SPILL_BYTES
    if out != SCRATCH:
        return bytes_at(out, size)
    return scratch if size <= len(scratch) else np.empty(size, np.uint8)


@allocating
def _image(memory: Array, height: int, width: int, channels: int) -> Array:
    return memory[: height * width * channels].reshape(height, width, channels)


@allocating
def _pixels(operands: Array) -> Array:
    start, height, width, channels = to_fixed_tuple(operands, 4)
    return _image(bytes_at(start, height * width * channels), height, width, channels)


@allocating
def _decode(operands: Array, scratch: Array) -> Array:
    """An empty image if the file is irregular."""
    file, size, reduction, top, left, height, width, out = to_fixed_tuple(operands, 8)
    memory = _memory(out, scratch, height, 3 * width)
    is_sound = decode_jpeg(bytes_at(file, size), reduction, (top, left, height, width), memory[: 3 * height * width])
    return _image(memory, height if is_sound else 0, width, 3)


@allocating
def _turn(operands: Array, image: Array, scratch: Array) -> Array:
    swap_axes, flip_rows, flip_columns, out = to_fixed_tuple(operands, 4)
    height, width = (image.shape[1], image.shape[0]) if swap_axes else (image.shape[0], image.shape[1])
    result = _image(_memory(out, scratch, height, 3 * width), height, width, 3)
    turn(image, swap_axes, flip_rows, flip_columns, result)
    return result


@allocating
def _resize(operands: Array, image: Array, scratch: Array) -> Array:
    method, out, geometry = operands[0], operands[11], to_fixed_tuple(operands[1:], 10)
    _, _, old_height, old_width, new_height, new_width, top, left, height, width = geometry
    if not (0 <= top < top + height <= new_height and 0 <= left < left + width <= new_width):
        raise ValueError("resize: the window is empty or reaches outside the resized image.")
    if not (image.shape[2] <= 4 and old_height > 0 and old_width > 0):
        raise ValueError("resize: the image must have pixels, of 1 to 4 channels.")
    memory = _memory(out, scratch, height, width * image.shape[2])
    if method == LINEAR:
        resize_linear(image, geometry, memory)
    else:
        resize_pillow(image, geometry, method, memory)
    return _image(memory, height, width, image.shape[2])


@allocating
def _paint(operands: Array, image: Array, scratch: Array) -> Array:
    window, layout = to_fixed_tuple(operands, 4), to_fixed_tuple(operands[9:], 5)
    flip_rows, flip_columns, table, fill, out = to_fixed_tuple(operands[4:], 5)
    height, width, channels, itemsize, _ = layout
    place = operands[14], operands[15], window[2], window[3]
    row_bytes = width * channels * itemsize
    memory = _memory(out, scratch, height, row_bytes)[: height * row_bytes]
    paint(image, window, flip_rows, flip_columns, bytes_at(table, channels * LEVELS * itemsize), memory, layout, place)
    if fill:
        fill_around(bytes_at(fill, channels * itemsize), memory, layout, place)
    return _image(memory, height, width, channels * itemsize)


@kernel(words=integers(1, readonly=True), scratch=writes(2), declined=integers(1), laps=integers(1))
def execute(words: Array, scratch: Array, declined: Array, laps: Array) -> int:
    """Returns how many images it has declined, with their numbers in `declined`. Adds each step's time to `laps`."""
    image = _image(scratch[0], 0, 0, 0)
    at = images = count = side = 0
    before = nanoseconds(CLOCK)
    while at < len(words):
        step = words[at]
        operands = words[at + 1 : at + 1 + OPERANDS[step]]
        at += 1 + len(operands)
        side = 1 - side
        if step == PIXELS or step == DECODE:  # noqa: SIM109
            image = _pixels(operands) if step == PIXELS else _decode(operands, scratch[side])
            declined[count] = images
            images, count = images + 1, count + (image.size == 0)
        elif image.size == 0:
            continue
        elif step == TURN:
            image = _turn(operands, image, scratch[side])
        elif step == RESIZE:
            image = _resize(operands, image, scratch[side])
        else:
            image = _paint(operands, image, scratch[side])
        now = nanoseconds(CLOCK)
        laps[step] += now - before
        before = now
    return count
