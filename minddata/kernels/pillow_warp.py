"""Pillow's affine warp, bit for bit: nearest, bilinear or bicubic.

Pillow blends in float64 and truncates, so every rounding error can show, and the sums here follow Pillow's order. Each
output row takes three passes: `_locate` finds each pixel's source address and fractions, `_across` blends within each
source row that the pixel reads, and `_down` blends those rows.

The source is first copied with four bytes to a pixel and its edges repeated, so that one load brings a pixel's
neighbours in a row. A pixel that lies outside reads a patch of the fill colour, which any blend leaves as it is.
"""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, float64_at, uint32_at
from minddata.kernels.compiler.instructions import transposed
from minddata.kernels.compiler.parts import compact, inlined, part
from minddata.kernels.compiler.system import copy_bytes
from minddata.kernels.compiler.vectors import Memory, Vector, cases, join, loop, vector_code
from minddata.kernels.image import blank_after, memory_beside, spare_rows, stored_row
from minddata.kernels.lines import merge_channels
from minddata.kernels.program import PILLOW_NEAREST, Rectangle
from minddata.kernels.rows import row_of

PIXEL_BYTES, LANES = 4, 8
TAPS = 1, 2, 4  # The source pixels that a result's pixel reads along one axis.
MOST_TAPS = TAPS[-1]
BORDER = MOST_TAPS // 2
FIXED_POINT = 1 << 16  # Pillow's nearest-neighbour warp uses 16.16 fixed point if the matrix rotates or shears.
# A row's table has a line for each of these, with a word for each pixel. The blends across follow, by row and channel.
ADDRESSES, X_FRACTIONS, Y_FRACTIONS, BLENDS = range(4)


def _floats(address: Vector) -> Memory:
    return address.memory().view(np.float64)


@compact
def _bordered(image: Struct, fill: int) -> tuple[int, int, int]:
    """Copy the image. Returns its first pixel's address, the bytes from row to row, and the patch of fill's address."""
    height, width = image.height, image.width
    length, rows = width + 2 * BORDER, height + 2 * BORDER + MOST_TAPS
    spare, stride = spare_rows(image, PIXEL_BYTES), PIXEL_BYTES * length
    address = memory_beside(image, rows * stride)
    pixels, top = uint32_at(address, rows * length), address + BORDER * stride
    for y in range(height):  # With fewer than four channels, a pixel's other bytes hold garbage.
        first = (BORDER + y) * length + BORDER
        merge_channels(row_of(image, y, spare), image.step, width, PIXEL_BYTES, 1, address + first * PIXEL_BYTES)
        for x in range(BORDER):
            pixels[first - 1 - x], pixels[first + width + x] = pixels[first], pixels[first + width - 1]
    for y in range(BORDER):
        copy_bytes(address + y * stride, top, stride)
        copy_bytes(top + (height + y) * stride, top + (height - 1) * stride, stride)
    for index in range((rows - MOST_TAPS) * length, rows * length):
        pixels[index] = fill
    return top + BORDER * PIXEL_BYTES, stride, address + (rows - MOST_TAPS) * stride


@inlined
def _in_fixed_point(value: float) -> float:
    return float(np.floor(value * FIXED_POINT + 0.5) / FIXED_POINT)


@compact
def _terms(image: Struct, matrix: Array, axis: int, method: int, window: Rectangle) -> int:
    """The address of the terms whose sum is a pixel's source x (`axis` 0) or y (`axis` 1).

    They are float64: an offset, then a term for each column of the window, then a term for each row.
    """
    top, left, height, width = window
    across, down, offset = matrix[3 * axis], matrix[3 * axis + 1], matrix[3 * axis + 2]
    address = memory_beside(image, 8 * (1 + width + height))
    terms, is_nearest = float64_at(address, 1 + width + height), method == PILLOW_NEAREST
    origin = offset + across * 0.5 + down * 0.5
    if is_nearest and (matrix[1] != 0 or matrix[3] != 0):
        across, down, origin = _in_fixed_point(across), _in_fixed_point(down), _in_fixed_point(origin)
    terms[0] = 0.0 if is_nearest else offset
    for along in range(2):
        step, skipped, count = (down, top, height) if along else (across, left, width)
        total = origin if along == axis else 0.0
        for index in range(skipped + count):  # Pillow's nearest warp sums the steps, rounding errors included.
            terms[1 + along * width + max(index - skipped, 0)] = total if is_nearest else step * (index + 0.5)
            total += step
    return address


@inlined
def _taps(matrix: Array, axis: int, method: int) -> int:
    """How many source pixels to blend along an axis. One is enough if the warp leaves that coordinate as it is."""
    stays = matrix[4 * axis] == 1 and matrix[1 + 2 * axis] == 0 and matrix[3 * axis + 2] == 0
    return 1 if stays or method == PILLOW_NEAREST else 2 * method


@vector_code
def _locate(
    table: Vector,
    count: Vector,
    row: Vector,
    x_terms: Vector,
    y_terms: Vector,
    x_taps: Vector,
    y_taps: Vector,
    start: Vector,
    stride: Vector,
    height: Vector,
    width: Vector,
    outside: Vector,
) -> None:
    axes = (
        (x_terms, x_taps, width, stride.like(PIXEL_BYTES), X_FRACTIONS),
        (y_terms, y_taps, height, stride, Y_FRACTIONS),
    )
    for x in loop(0, count, LANES):
        addresses, are_inside = start.repeat(LANES), []
        for address, taps, side, step, line in axes:
            terms = _floats(address)
            place = terms.load(x + 1, LANES) + terms[count + row + 1] + terms[0]
            are_inside.append(place.where(place.compare(">=", 0), side).compare("<", side))
            # A blend counts from the middle of a pixel, and the bicubic one begins a pixel earlier.
            place = place.where(are_inside[-1], 0) - (taps.minimum(2) - 1).astype(np.float64) * 0.5
            pixel = place.astype(np.int32).where(place.compare(">=", 0), -1)
            _floats(table).store(count * line + x, place - pixel)
            addresses += (pixel - (taps >> 2)).astype(np.int64) * step.astype(np.int32)
        for is_inside in are_inside:
            addresses = addresses.where(is_inside, outside)
        table.memory().view(np.int64).store(count * ADDRESSES + x, addresses)


def _blended(values: list[Vector], fraction: Vector) -> Vector:
    """Interpolate 1, 2 or 4 neighbours, integers or floats. Pillow's warp has a different bicubic from its resize."""
    terms = values
    if len(values) == 2:
        terms = [values[0], values[1] - values[0]]
    elif len(values) == 4:
        a, b, c, d = values
        terms = [b, c - a, (a - b) * 2 + c - d, b - a - c + d]
    total = terms[-1].astype(np.float64)
    for term in reversed(terms[:-1]):
        total = total * fraction + term
    return total


@vector_code
def _across(table: Vector, count: Vector, taps: Vector, rows: Vector, stride: Vector, channels: Vector) -> None:
    addresses, floats, half = table.memory().view(np.int64), _floats(table), LANES // 2
    for columns in cases(taps, TAPS):
        for x in loop(0, count, LANES):
            fraction = floats.load(count * X_FRACTIONS + x, LANES)
            starts = [addresses[x + pixel] for pixel in range(LANES)]
            for row in loop(0, rows):
                runs = [(start + row * stride).memory().view(np.int32).load(0, MOST_TAPS) for start in starts]
                neighbours = transposed([join(runs[pixel], runs[pixel + half]) for pixel in range(half)])[:columns]
                for channel in loop(0, channels):
                    levels = [(pixels >> channel * 8) & 255 for pixels in neighbours]
                    floats.store((channel * MOST_TAPS + row + BLENDS) * count + x, _blended(levels, fraction))


@vector_code
def _down(table: Vector, count: Vector, taps: Vector, channels: Vector, out: Vector) -> None:
    floats = _floats(table)
    for rows in cases(taps, TAPS):
        for channel in loop(0, channels):
            for x in loop(0, count, LANES):
                blends = [floats.load((channel * MOST_TAPS + row + BLENDS) * count + x, LANES) for row in range(rows)]
                levels = _blended(blends, floats.load(count * Y_FRACTIONS + x, LANES)).astype(np.int32)
                out.memory().store(channel * count + x, levels.saturate(np.uint8))


@part
def pillow_warp(image: Struct, matrix: Array, method: int, fill: int, window: Rectangle) -> Struct:
    """See `Program.pillow_warp`."""
    top, left, height, width = window
    start, stride, outside = _bordered(image, fill)
    result = blank_after(image, height, width, image.channels)
    count = result.step
    table = memory_beside(image, 8 * count * (BLENDS + MOST_TAPS * image.channels))
    x_terms, x_taps = _terms(image, matrix, 0, method, (top, left, height, count)), _taps(matrix, 0, method)
    y_terms, y_taps = _terms(image, matrix, 1, method, (top, left, height, count)), _taps(matrix, 1, method)
    for y in range(height):
        _locate(table, count, y, x_terms, y_terms, x_taps, y_taps, start, stride, image.height, image.width, outside)
        _across(table, count, x_taps, y_taps, stride, image.channels)
        _down(table, count, y_taps, image.channels, stored_row(result, y))
    return result
