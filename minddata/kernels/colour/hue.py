"""Shifts each pixel's hue, through 8-bit HSV. For OpenCV, HSV to RGB follows Intel's IPP, which its x86 builds call.

The conversions to HSV and back are separate loops, because the processor overlaps the iterations of a short loop
better. Each value has the narrowest type that holds it, so that one instruction does more pixels.

The colour wheel has six *sectors*. On the way back to RGB, a pixel has a high, a middle and a low level, and its sector
says which channel gets which. OpenCV and Pillow differ there only in the middle level.
"""

import numpy as np

from minddata.kernels.compiler.instructions import multiply_add, rounded
from minddata.kernels.compiler.vectors import Vector, cases, loop, vector_code
from minddata.kernels.lines import RUN

SECTORS_PER_HUE = float(np.nextafter(np.float32(6 / 255), np.float32(1)))


def _floats(levels: Vector) -> Vector:
    return levels.astype(np.int32).astype(np.float32)


def _over_255(value: Vector) -> Vector:
    """Divide uint16 by 255, rounding down."""
    return (value + 1 + (value >> 8)) >> 8


def _distance(a: Vector, b: Vector) -> Vector:
    return (a - b).maximum(b - a)


def _sides(rgb: list[Vector], value: Vector) -> list[Vector]:
    """The sector at which the largest channel lies on the colour wheel, and the channels after and before it."""
    (red, green, blue), (is_red, is_green) = rgb, (levels.compare("==", value) for levels in rgb[:2])
    choices = (value.like(0), value.like(2), value.like(4)), (green, blue, red), (blue, red, green)
    return [first.where(is_red, second.where(is_green, third)).astype(np.int16) for first, second, third in choices]


def _opencv_to_hsv(rgb: list[Vector], value: Vector, spread: Vector) -> tuple[Vector, Vector]:
    def divided(number: Vector, whole: float, divisor: Vector) -> Vector:
        divisor = _floats(divisor.maximum(1))
        return (rounded(divisor.like(whole * 4096) / divisor) * number + 2048) >> 12

    sector, after, before = _sides(rgb, value)
    return divided(after - before + sector * spread, 256 / 6, spread), divided(spread, 255, value)


def _opencv_middle(hue: Vector, saturation: Vector, value: Vector, odd_sector: Vector) -> Vector:
    share = _distance(_floats(hue) * SECTORS_PER_HUE, _floats(odd_sector))
    return (multiply_add(_floats(saturation) * (-1 / 255), share, 1) * _floats(value) + 0.5).astype(np.int32)


def _pillow_to_hsv(rgb: list[Vector], value: Vector, spread: Vector) -> tuple[Vector, Vector]:
    """Pillow partly computes in float64. This order of float32 operations gives the same bytes for every colour."""
    sector, after, before = _sides(rgb, value)
    rises = after.compare(">=", before)
    share = _floats((after - value).where(rises, before.like(value) - before)) / _floats(spread.maximum(1))
    turn = (share + _floats((sector + 1).where(rises, sector - 1))) / 6
    hue = (turn + 1).where(turn.compare("<", 0), turn) * 255
    return hue.astype(np.int32), (_floats(spread) * 255 / _floats(value.maximum(1))).astype(np.int32)


def _pillow_middle(hue: Vector, saturation: Vector, value: Vector, odd_sector: Vector) -> Vector:
    share = _distance(hue.astype(np.int16) * 6, odd_sector.view(np.int16) * 255).view(np.uint16)
    lost = _floats(share * saturation) * (1 / 255**2)
    return rounded((lost.like(1) - lost) * _floats(value))


def _arranged(sector: Vector, high: Vector, middle: Vector, low: Vector) -> list[Vector]:
    """Red, green and blue. Every two sectors the three levels move on by a channel, and sector 6 is sector 0."""
    is_even, (is_second, is_third) = (sector & 1).compare("==", 0), ((sector & 6).compare("==", n) for n in (2, 4))
    levels = high.where(is_even, middle), middle.where(is_even, high), low
    return [levels[own - 1].where(is_second, levels[own - 2].where(is_third, levels[own])) for own in range(3)]


def _read(row: Vector, step: Vector, x: Vector) -> list[Vector]:
    return [(row + step * channel).memory().load(x, RUN) for channel in range(3)]


def _write(row: Vector, step: Vector, x: Vector, channels: list[Vector]) -> None:
    for channel, levels in enumerate(channels):
        (row + step * channel).memory().store(x, levels)


@vector_code
def turn_row(row: Vector, step: Vector, width: Vector, turn: Vector, pillow: Vector, out: Vector) -> None:
    for by_pillow in cases(pillow, (0, 1)):
        to_hsv, to_middle = (_pillow_to_hsv, _pillow_middle) if by_pillow else (_opencv_to_hsv, _opencv_middle)
        for x in loop(0, width, RUN):
            red, green, blue = rgb = _read(row, step, x)
            value = red.maximum(green).maximum(blue)
            hue, saturation = to_hsv(rgb, value, value - red.minimum(green).minimum(blue))
            _write(out, step, x, [hue.astype(np.uint8) + turn, saturation, value])
        for x in loop(0, width, RUN):
            hue, saturation, value = _read(out, step, x)
            sector = _over_255(hue.astype(np.uint16) * 6)
            middle = to_middle(hue, saturation, value, sector | 1)
            low = _over_255(value.astype(np.uint16) * (saturation ^ 255) + 127)
            _write(out, step, x, _arranged(*(lanes.astype(np.uint8) for lanes in (sector, value, middle, low))))
