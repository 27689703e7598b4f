"""Rotate an image."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY

import cv2
import numpy as np
from numpy import float32 as single

from minddata.core.arguments import FillValue
from minddata.core.composite import Composite, RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.affine import Angle, AngleRange, Point, affine_warp, draw_angle
from minddata.transforms.geometry.flip import HorizontalFlip, VerticalFlip
from minddata.transforms.geometry.warp import Warp, check_warp, pillow_can_warp


class Rotate(Composite):
    """Rotate counter-clockwise about `center` (x, y), by default the middle. `expand` makes room for the corners.

    >>> Rotate(90, expand=True)([[1, 2, 3]]).tolist()
    [[3], [2], [1]]
    """

    degrees: Angle
    resample: Inter = Inter.NEAREST
    expand: bool = False
    center: Point | None = None
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        inverse, size = self._inverse_and_size(*x.size)
        return [affine_warp(self, x, inverse, size, by_pillow=False)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.resample, self.fill_value)
        if not self.expand:
            return x.with_size(x.height, x.width)
        if x.height is None or x.width is None:
            return x.with_size(None, None)
        _, size = self._inverse_and_size(x.height, x.width)
        return x.with_size(*size)

    def _inverse_and_size(self, height: int, width: int) -> tuple[Array, tuple[int, int]]:
        degrees = float(single(self.degrees % 360))
        centre = self.center or ((width - 1) / 2, (height - 1) / 2)
        matrix = cv2.getRotationMatrix2D(centre, degrees, 1)
        if self.expand:
            # Find the rotated corners, with the float32 roundings of OpenCV 4.11.
            (cos, sin), middle = matrix[0, :2].astype(single) / 2, np.array(centre, single)
            left = middle + np.array([[-sin, cos], [sin, -cos]]) * height - np.array([cos, sin]) * width
            extent = np.ptp([*left, *(2 * middle - left)], axis=0).astype(float)
            matrix[:, 2] += (extent - (width, height)) / 2
            width, height = map(round, extent.tolist())
        return cv2.invertAffineTransform(matrix), (height, width)


class RandomRotation(RandomTransform):
    """`Rotate` by an angle drawn from `degrees`, where one number d means (-d, d).

    >>> RandomRotation((180, 180))([[1, 2, 3]])
    array([[3, 2, 1]])
    """

    degrees: AngleRange
    resample: Inter = Inter.NEAREST
    expand: bool = False
    center: Point | None = None
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        degrees = draw_angle(self.degrees, rng) % 360
        if not pillow_can_warp(x, self.padding_mode):
            return [Rotate._of(**{**self._fields(), "degrees": degrees})]
        inverse, size = self._pillow_inverse_and_size(degrees, *x.size)
        return [affine_warp(self, x, inverse, size, by_pillow=True)]

    def _pillow_inverse_and_size(self, degrees: float, height: int, width: int) -> tuple[Array, tuple[int, int]]:
        cos, sin = (round(part(math.radians(degrees)), 15) for part in (math.cos, math.sin))
        linear = np.array([[cos, -sin], [sin, cos]])
        extent = grown = np.array([width, height])
        centre = np.array(self.center or extent / 2)
        shift = centre - (linear * centre).sum(1)  # `@` may round once where Pillow rounds twice.
        if self.expand and degrees % 180 == 90 and not self.center:
            grown = extent[::-1]
        elif self.expand:  # Pillow rounds outwards at both ends.
            corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * extent @ linear.T + shift
            grown = (np.ceil(corners.max(0)) - np.floor(corners.min(0))).astype(int)
        inverse = np.column_stack([linear, shift - linear @ (grown - extent) / 2])
        width, height = grown.tolist()
        return inverse, (height, width)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.resample, self.fill_value)
        return x.with_size(None, None) if self.expand else x.with_size(x.height, x.width)


class RandomRotate90(RandomTransform):
    """Turn by 0, 90, 180 or 270 degrees, each as likely as the others.

    >>> RandomRotate90()(np.ones((1, 3))).shape in [(1, 3), (3, 1)]
    True
    """

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        self.output_spec(x)
        (height, width), turns = x.size, rng.integer(4)
        if turns % 2 == 0:
            return [HorizontalFlip(), VerticalFlip()] if turns else []
        inverse = (0, -1, width - 1, 1, 0, 0) if turns == 1 else (0, 1, 0, -1, 0, height - 1)
        style = {"interpolation": Inter.NEAREST, "fill_value": 0, "by_pillow": False}
        return [Warp._of(inverse=(*inverse, 0, 0, 1), size=(width, height), **style)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, Inter.NEAREST, 0)
        return x.with_size(x.height, x.width) if x.height == x.width else x.with_size(None, None)
