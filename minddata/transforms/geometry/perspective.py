"""Tilt an image, as if it were seen from the side."""

import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

import cv2
import numpy as np
from numpy import float32 as single

from minddata.core.arguments import FillValue, Probability, sequence
from minddata.core.composite import Composite, RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.arguments import Rules
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.warp import Warp, check_warp, coordinate, pillow_can_warp, pillow_warp

Corners = Annotated[Sequence[Sequence[float]], sequence(sequence(coordinate, 2), 4)]


class Perspective(Composite):
    """Tilt the image so that the four `start_points` (x, y) land on the `end_points`. What is uncovered is zero.

    >>> corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    >>> Perspective(corners, [(x + 1, y) for x, y in corners], "nearest")([[1, 2, 3]])
    array([[0, 1, 2]])
    """

    start_points: Corners
    end_points: Corners
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT

    def _check(self) -> None:
        if _three_in_line(self.start_points) or _three_in_line(self.end_points):
            raise ValueError("no three of the start_points, nor of the end_points, may lie on one line")

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        self.output_spec(x)
        start, end = np.array([self.start_points, self.end_points], float)
        by_pillow = pillow_can_warp(x, self.padding_mode)
        if by_pillow:  # Both branches find the same matrix, but its last bits decide between equally near pixels.
            inverse = _by_least_squares(end, start)
        else:
            inverse = cv2.invert(cv2.getPerspectiveTransform(start.astype(single), end.astype(single)))[1]
        warp = Warp._of(
            inverse=tuple(inverse.ravel().tolist()),
            size=x.size,
            interpolation=self.interpolation,
            fill_value=(0,) * (x.channels or 1),
            by_pillow=by_pillow,
            padding_mode=self.padding_mode,
        )
        return [warp]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.interpolation, 0)
        return x.with_size(x.height, x.width)


class RandomPerspective(RandomTransform):
    """With probability `prob`, pull each corner inwards by up to `distortion_scale` of half the width and height.

    `rules="torchvision"` rounds as torchvision does, and paints what is uncovered with `fill_value`.

    >>> RandomPerspective(prob=1.0)(np.ones((20, 30, 3), np.uint8)).shape
    (20, 30, 3)
    """

    distortion_scale: Probability = 0.5
    prob: Probability = 0.5
    interpolation: Inter = Inter.BICUBIC
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT
    rules: Rules = "mindspore"
    fill_value: FillValue = 0

    def _check(self) -> None:
        if self.rules == "mindspore" and self.fill_value:
            raise ValueError('fill_value needs rules="torchvision"')

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        if not rng.chance(self.prob):
            return []
        height, width = x.size

        def pulled(place: int, length: int) -> int:
            half = length // 2 if self.rules == "torchvision" else length / 2
            return abs(place - rng.integer(int(half * self.distortion_scale) + 1))

        start = ((0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1))
        end = tuple((pulled(column, width), pulled(row, height)) for column, row in start)
        if _three_in_line(start) or _three_in_line(end):
            return []
        if self.rules == "torchvision":
            coefficients = _by_least_squares(np.array(end, float), np.array(start, float))[:8].astype(single)
            return [pillow_warp(x, coefficients.tolist(), self.interpolation, self.fill_value, self.padding_mode)]
        style = {"interpolation": self.interpolation, "padding_mode": self.padding_mode}
        return [Perspective._of(start_points=start, end_points=end, **style)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.interpolation, self.fill_value)
        return x.with_size(x.height, x.width)


def _by_least_squares(points: Array, images: Array) -> Array:
    """The perspective matrix that maps the four `points` to the four `images`, as nine numbers."""
    equations = np.hstack([np.zeros((8, 6)), -images.reshape(8, 1) * points.repeat(2, 0)])
    equations[::2, :3] = equations[1::2, 3:6] = np.column_stack([points, np.ones(4)])
    return np.append(np.linalg.lstsq(equations, images.ravel())[0], 1)


def _three_in_line(points: Sequence[Sequence[float]]) -> bool:
    triples = itertools.combinations(points, 3)
    return any((x2 - x1) * (y3 - y1) == (y2 - y1) * (x3 - x1) for (x1, y1), (x2, y2), (x3, y3) in triples)
