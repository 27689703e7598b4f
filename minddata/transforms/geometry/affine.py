"""Turn, scale, shear and shift an image. Each op works out a matrix, and leaves the pixels to `Warp`."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

import cv2
import numpy as np
from numpy import float32 as single

from minddata.core.arguments import FillValue, interval, is_sequence, number, one_or, sequence
from minddata.core.composite import Composite, RandomTransform
from minddata.core.misuse import MisuseError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.arguments import Rules
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.warp import Warp, check_warp, coordinate, pillow_can_warp, pillow_warp

_angle = number(-1e6, 1e6)


def _angle_range(value: Any) -> Any:
    """(low, high) in degrees, for which one number d stands for (-d, d)."""
    return interval(_angle)(value) if is_sequence(value) else (-number(0, 1e6)(value), float(value))


def _shear_ranges(value: Any) -> Any:
    if is_sequence(value) and len(sequence(_angle, 2, 4)(value)) == 4:
        return (*_angle_range(value[:2]), *_angle_range(value[2:]))
    return _angle_range(value)


Angle = Annotated[float, _angle]
AngleRange = Annotated[float | Sequence[float], _angle_range]
Point = Annotated[Sequence[float], sequence(coordinate, 2)]


class Affine(Composite):
    """Rotate clockwise, scale and shear about the centre, then move by `translate`, a share of (width, height).

    `shear` is in degrees, along x or as (x, y).

    >>> Affine(0, (0.25, 0), 1, 0, fill_value=9)([[1, 2, 3, 4]])
    array([[9, 1, 2, 3]])
    """

    degrees: Angle
    translate: Annotated[Sequence[float], sequence(number(-1, 1), 2)]
    scale: Annotated[float, number(0, 1e6, above=True)]
    shear: Annotated[float | Sequence[float], one_or(number(-180, 180), 2)]
    resample: Inter = Inter.NEAREST
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        inverse = _opencv_inverse(self.degrees, self.translate, self.scale, self.shear, x.size)
        return [affine_warp(self, x, inverse, x.size, by_pillow=False)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.resample, self.fill_value)
        return x.with_size(x.height, x.width)


class RandomAffine(RandomTransform):
    """`Affine` with each amount drawn from a range. One number d for `degrees` or `shear` means (-d, d).

    `translate` and `shear` are (x low, x high) or (x low, x high, y low, y high). On a PIL image, as in MindSpore,
    a `translate` of two numbers is instead the largest shift along (x, y). To catch that mix-up, two numbers that
    would only move an array right are refused. With `rules="torchvision"`, `translate` is always the largest shift,
    and the image shears as in torchvision, about `center` (x, y).

    >>> RandomAffine(0, translate=(0.25, 0.25, 0, 0))([[1, 2, 3, 4]])
    array([[0, 1, 2, 3]])
    """

    degrees: AngleRange
    translate: Annotated[Sequence[float], sequence(number(-1, 1), 2, 4)] | None = None
    scale: Annotated[Sequence[float], interval(number(0, 1e6))] | None = None
    shear: Annotated[float | Sequence[float], _shear_ranges] | None = None
    resample: Inter = Inter.NEAREST
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT
    rules: Rules = "mindspore"
    center: Point | None = None

    def _check(self) -> None:
        if self.scale and not self.scale[1]:
            raise ValueError("scale must reach above 0")
        if self.rules == "mindspore" and self.center:
            raise ValueError('center needs rules="torchvision"')
        if self.rules == "torchvision" and self.translate and (len(self.translate) != 2 or min(self.translate) < 0):
            raise ValueError('with rules="torchvision", translate is the largest shift along (x, y), each from 0 to 1')

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        if self.rules == "torchvision":
            inverse = self._torchvision_inverse(x, rng)
            return [pillow_warp(x, inverse, self.resample, self.fill_value, self.padding_mode)]
        degrees, scale = draw_angle(self.degrees, rng), rng.uniform(*self.scale or (1, 1))
        shift, shear = _draw_x_and_y(self._shift_ranges(x), rng), _draw_x_and_y(self.shear, rng)
        if pillow_can_warp(x, self.padding_mode):
            return [affine_warp(self, x, _pillow_inverse(degrees, shift, scale, shear, x.size), x.size, by_pillow=True)]
        style = {"resample": self.resample, "fill_value": self.fill_value, "padding_mode": self.padding_mode}
        return [Affine._of(degrees=degrees, translate=shift, scale=scale, shear=shear, **style)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.resample, self.fill_value)
        if self.rules == "mindspore":
            self._shift_ranges(x)
        return x.with_size(x.height, x.width)

    def _shift_ranges(self, x: TensorSpec) -> Sequence[float] | None:
        """By MindSpore's rules, two numbers mean one thing on a PIL image and another on an array."""
        if not self.translate or len(self.translate) == 4:
            return self.translate
        a, b = self.translate
        if x.pil and x.dtype == np.uint8:
            return -a, a, -b, b
        if min(a, b) >= 0 and max(a, b) > 0:
            raise MisuseError(
                f"on an array, translate=({a:g}, {b:g}) would only ever move right, by {a:g} to {b:g} of the width. "
                f"For shifts both ways, write translate=({0 - a:g}, {a:g}, {0 - b:g}, {b:g}). "
                f"To move only right, write translate=({a:g}, {b:g}, 0, 0)"
            )
        return a, b

    def _torchvision_inverse(self, x: TensorSpec, rng: RandomStream) -> list[float]:
        """Draw the amounts as torchvision does, and return the top two rows of the inverse matrix."""
        extent = np.array(x.size[::-1])
        turn = math.radians(draw_angle(self.degrees, rng))
        lean_x, lean_y = map(math.radians, _draw_x_and_y(self.shear, rng))
        shift = [round(rng.uniform(-reach, reach)) for reach in (extent * (self.translate or 0)).tolist()]
        unturn = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
        unshear = np.array([[1, math.tan(lean_x)], [0, 1]]) @ [[1, 0], [math.tan(lean_y), 1]]
        linear = unshear @ unturn / rng.uniform(*self.scale or (1, 1))
        centre = np.array(self.center or extent / 2)
        return list(map(float, np.column_stack([linear, centre - linear @ (centre + shift)]).flat))


def affine_warp(op: Any, x: TensorSpec, inverse: Array, size: tuple[int, int], *, by_pillow: bool) -> Warp:
    """The `Warp` for a 2 x 3 inverse matrix, with the op's `resample`, `fill_value` and `padding_mode`."""
    check_warp(x, op.resample, op.fill_value)
    a, b, _, c, d, _ = top_rows = inverse.ravel().tolist()
    if not 0 < abs(a * d - b * c) < math.inf:
        raise ValueError("this scale and shear flatten the image to a line")
    style = {"interpolation": op.resample, "fill_value": op.fill_value, "padding_mode": op.padding_mode}
    return Warp._of(inverse=(*top_rows, 0.0, 0.0, 1.0), size=size, by_pillow=by_pillow, **style)


def draw_angle(degrees: AngleRange, rng: RandomStream) -> float:
    """Draw an angle. A second, unused number is drawn too, because dropping it would change every seeded result."""
    return _draw_x_and_y(degrees, rng)[0]


def _draw_x_and_y(ranges: Any, rng: RandomStream) -> tuple[float, float]:
    """Draw x and y from (x low, x high, y low, y high). A range that is left out gives 0."""
    x_low, x_high, y_low, y_high = [*(ranges or ()), 0, 0, 0, 0][:4]
    return rng.uniform(x_low, x_high), rng.uniform(y_low, y_high)


@functools.lru_cache(1024)
def _opencv_inverse(
    degrees: float, translate: Sequence[float], scale: float, shear: float | Sequence[float], size: tuple[int, int]
) -> Array:
    """MindSpore's inverse matrix for an array. It is cached, since a policy such as `RandAugment` repeats a few."""
    # MindSpore keeps each step in float32, which decides the pixel wherever two are equally near.
    shear = shear if isinstance(shear, Sequence) else (shear, 0)
    angle, shear_x, shear_y = (single(math.radians(single(angle))) for angle in (degrees, *shear))
    (cos, sin), (a, c) = ((single(math.cos(turn)), single(math.sin(turn))) for turn in (angle, angle - shear_y))
    zoom, lean, squeeze = single(scale), single(math.tan(shear_x)), single(math.cos(shear_y))
    b, d = zoom * (-a * lean / squeeze - sin), zoom * (-c * lean / squeeze + cos)
    a, c = zoom * a / squeeze, zoom * c / squeeze
    height, width = size
    centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
    shift_x = (1 - a) * centre_x - b * centre_y + single(translate[0]) * width
    shift_y = (1 - d) * centre_y - c * centre_x + single(translate[1]) * height
    return cv2.invertAffineTransform(np.array([[a, b, shift_x], [c, d, shift_y]], float))


def _pillow_inverse(
    degrees: float, translate: Sequence[float], scale: float, shear: Sequence[float], size: tuple[int, int]
) -> Array:
    """For a PIL image, MindSpore shears in another way, moves by whole pixels, and turns half a pixel off centre."""
    first, second = (math.radians(degrees) + math.radians(angle) for angle in shear)
    linear = np.array([[math.cos(first), math.sin(first)], [-math.sin(second), math.cos(second)]])
    linear /= scale * math.cos(first - second)
    extent = np.array(size[::-1])
    centre = extent / 2 + 0.5
    return np.column_stack([linear, centre - linear @ (centre + np.rint(extent * translate))])
