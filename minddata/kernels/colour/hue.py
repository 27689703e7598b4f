"""Turns each pixel's hue, through 8-bit HSV. OpenCV's way back is that of Intel's IPP, which its x86 builds call."""

import numpy as np

from minddata.kernels.colour.blend import LANES, read_rgb, write_rgb
from minddata.kernels.compiler.instructions import multiply_add, rounded
from minddata.kernels.compiler.vectors import Vector, cases, loop, vector_code

SECTORS_PER_HUE = float(np.nextafter(np.float32(6 / 255), np.float32(1)))


def _floats(levels: Vector) -> Vector:
    return levels.astype(np.float32)


def _over_255(value: Vector) -> Vector:
    """Rounded down, for values that fit 16 bits."""
    return (value + 1 + (value >> 8)) >> 8


def _sides(rgb: list[Vector], value: Vector) -> tuple[Vector, Vector, Vector]:
    """The sector at which the largest channel lies on the colour wheel, and the channels after and before it."""
    (red, green, blue), (is_red, is_green) = rgb, (levels.compare("==", value) for levels in rgb[:2])
    choices = (value.like(0), value.like(2), value.like(4)), (green, blue, red), (blue, red, green)
    sector, after, before = (first.where(is_red, second.where(is_green, third)) for first, second, third in choices)
    return sector, after, before


def _opencv_to_hsv(rgb: list[Vector], value: Vector, spread: Vector) -> tuple[Vector, Vector]:
    def divided(number: Vector, whole: float, divisor: Vector) -> Vector:
        divisor = _floats(divisor.maximum(1))
        return (number * rounded(divisor.like(whole * 4096) / divisor) + 2048) >> 12

    sector, after, before = _sides(rgb, value)
    hue = divided(after - before + sector * spread, 256 / 6, spread)
    return hue.minimum(255), divided(spread, 255, value)


def _opencv_middle(hue: Vector, saturation: Vector, value: Vector) -> tuple[Vector, Vector]:
    place = _floats(hue) * SECTORS_PER_HUE
    sector = place.astype(np.int32)
    share = place - sector
    share = share.where((sector & 1).compare("==", 1), share.like(1) - share)
    kept = multiply_add(_floats(saturation) * (-1 / 255), share, 1)
    return sector, (kept * value + 0.5).astype(np.int32)


def _pillow_to_hsv(rgb: list[Vector], value: Vector, spread: Vector) -> tuple[Vector, Vector]:
    """With each of Pillow's roundings, to float32 and to float64."""
    sector, after, before = _sides(rgb, value)
    first, second = (_floats(value - side) / spread.maximum(1) for side in (before, after))
    turn = _floats(sector.astype(np.float64) + first - second).astype(np.float64) * (1 / 6)
    turn = _floats((turn + 1).where(turn.compare("<", 0), turn)).astype(np.float64)
    return (turn * 255).astype(np.int32), (_floats(spread * 255) / value.maximum(1)).astype(np.int32)


def _pillow_middle(hue: Vector, saturation: Vector, value: Vector) -> tuple[Vector, Vector]:
    sector = _over_255(hue * 6)
    share = hue * 6 - sector * 255
    lost = _floats(saturation) * share.where((sector & 1).compare("==", 1), share.like(255) - share) * (1 / 255**2)
    return sector, rounded((lost.like(1) - lost) * value)


@vector_code
def turn_row(row: Vector, step: Vector, width: Vector, turn: Vector, pillow: Vector, out: Vector) -> None:
    for by_pillow in cases(pillow, (0, 1)):
        to_hsv, to_middle = (_pillow_to_hsv, _pillow_middle) if by_pillow else (_opencv_to_hsv, _opencv_middle)
        for x in loop(0, width, LANES):
            red, green, blue = rgb = read_rgb(row, step, x)
            high = red.maximum(green).maximum(blue)
            hue, saturation = to_hsv(rgb, high, high - red.minimum(green).minimum(blue))
            sector, middle = to_middle((hue + turn) & 255, saturation, high)
            low = _over_255(high * (saturation.like(255) - saturation) + 127)
            # For each channel, the sectors in which it is the highest and the middle one. Sector 6 is sector 0.
            sectors = (0b1100001, 0b0010010), (0b0000110, 0b1001001), (0b0011000, 0b0100100)
            rgb = []
            for own in sectors:
                is_high, is_middle = (((sector.like(bits) >> sector) & 1).compare("==", 1) for bits in own)
                rgb.append(high.where(is_high, middle.where(is_middle, low)) & 255)
            write_rgb(out, step, x, rgb)
