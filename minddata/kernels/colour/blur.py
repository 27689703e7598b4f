"""OpenCV's Gaussian blur, bit for bit: a weighted sum across and then one down, with the edges mirrored.

The sums are float32, in the order of `cv2.sepFilter2D`. That serves `cv2.GaussianBlur` too, whose weights have 8 bits:
float32 holds their sums exactly. Between the passes, a ring buffer keeps only the rows that are still needed.
"""

import numpy as np

from minddata.kernels.compiler.arrays import Struct, int64_at, uint32_at
from minddata.kernels.compiler.instructions import multiply_add, rounded
from minddata.kernels.compiler.parts import inlined, part
from minddata.kernels.compiler.system import set_bytes
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, cases, loop, vector_code
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.lines import RUN
from minddata.kernels.rows import row_of

FLOAT_BYTES = 4


def _floats(address: Vector) -> Memory:
    return address.memory().view(np.float32)


@vector_code
def _widen(line: Vector, width: Vector, out: Vector) -> None:
    for x in loop(0, width, RUN):
        _floats(out).store(x, line.memory().load(x, RUN).astype(np.int32))


@vector_code
def _across(line: Vector, width: Vector, weights: Vector, reach: Vector, out: Vector) -> None:
    for x in loop(0, width, RUN):
        total = Variable(_floats(line).load(x, RUN) * _floats(weights)[0])
        for tap in loop(1, reach * 2 + 1):
            total.value = multiply_add(_floats(line).load(x + tap, RUN), _floats(weights)[tap], total.value)
        _floats(out).store(x, total.value)


@vector_code
def _down(rows: Memory, length: Vector, weights: Vector, reach: Vector, rounds_half_up: Vector, out: Vector) -> None:
    for half_up in cases(rounds_half_up, (0, 1)):
        for x in loop(0, length, RUN):
            total = Variable(_floats(rows[reach]).load(x, RUN) * _floats(weights)[reach])
            for distance in loop(1, reach + 1):
                pair = _floats(rows[reach - distance]).load(x, RUN) + _floats(rows[reach + distance]).load(x, RUN)
                total.value = multiply_add(pair, _floats(weights)[reach + distance], total.value)
            out.memory().store(x, (total.value + 0.5).astype(np.int32) if half_up else rounded(total.value))


@inlined
def _mirrored(place: int, side: int) -> int:
    return side - 1 - abs(side - 1 - abs(place))


@part
def blur(image: Struct, across: int, reach_across: int, down: int, reach_down: int, rounds_half_up: int) -> Struct:
    """See `Program.blur`."""
    height, width, channels = image.height, image.width, image.channels
    result = blank_after(image, height, width, channels)
    step, taps_down, length = result.step, 2 * reach_down + 1, result.step + 2 * reach_across
    spare, line = spare_rows(image, 1), memory_beside(image, FLOAT_BYTES * length)
    set_bytes(line, 0, FLOAT_BYTES * length)  # Leftover bytes could be denormal floats, which are slow.
    pixels = uint32_at(line, length)
    ring = memory_beside(image, min(taps_down, height) * FLOAT_BYTES * result.stride)
    rows = int64_at(memory_beside(image, 8 * (height + taps_down)), height + taps_down)
    for y in range(-reach_down, height + reach_down):
        rows[reach_down + y] = ring + _mirrored(y, height) % taps_down * FLOAT_BYTES * result.stride
    for y in range(height + reach_down):
        row = row_of(image, y, spare) if y < height else 0
        for channel in range(channels if y < height else 0):
            _widen(row + channel * image.step, width, line + FLOAT_BYTES * reach_across)
            first, last = reach_across, reach_across + width - 1
            for x in range(1, reach_across + 1):
                pixels[first - x], pixels[last + x] = pixels[first + x], pixels[last - x]
            _across(line, width, across, reach_across, rows[reach_down + y] + FLOAT_BYTES * channel * step)
        done = y - reach_down
        if done >= 0:
            _down(rows[done:], result.stride, down, reach_down, rounds_half_up, stored_row(result, done))
    return result
