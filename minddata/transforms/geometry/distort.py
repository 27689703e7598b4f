"""Warps that bend straight lines."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

import cv2
import numpy as np

from minddata.core.arguments import FillValue, integer, number
from minddata.core.composite import RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Distortion, Picture
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.warp import MAX_WARP_SIDE, Warp, check_warp, for_remap

STEPS_TO_INVERT = 30
SIGMA_AT_FULL_SIZE = 8
"""A blur with a larger sigma is computed at a smaller size and then enlarged, which is far quicker."""

Move = Callable[[Array], Array]


class _Bend(Warp):
    """A warp that is given by a coordinate map instead of a matrix.

    `sources` is (2, height, width): the x and y in the input that each output pixel's centre reads from. `move` maps
    the other way, from input points to output points.
    """

    sources: Any = None
    move: Any = None

    def _places(self, bits: int) -> tuple[Array, Array | None]:
        places = np.rint((self.sources - 0.5).clip(-MAX_WARP_SIDE, MAX_WARP_SIDE) * (1 << bits))
        return for_remap(places.astype(np.int32), bits)

    def _stage(self, x: Picture) -> Distortion:  # type: ignore[override]
        return Distortion(self.move)

    def _enlarged(self, x: TensorSpec, factor: int) -> Warp:
        height, width = factor * self.size[0], factor * self.size[1]
        shifts = (cv2.resize(plane, (width, height)) for plane in self.sources - _centres(*self.size))
        sources = _centres(height, width) + factor * np.array(list(shifts))
        return self._with(sources=sources, size=(height, width))


def _centres(height: int, width: int) -> Array:
    """The x and the y of each pixel's centre."""
    return np.asarray(np.mgrid[:height, :width][::-1].astype(np.float32) + 0.5)


class _Distorting(RandomTransform, register=False):
    """Subclasses have the fields `interpolation`, `fill_value` and `padding_mode`."""

    def _drawn(self, height: int, width: int, rng: RandomStream) -> tuple[Array, Move]:
        """The `sources` and the `move` of a `_Bend`."""
        raise NotImplementedError

    def choose(self: Any, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        sources, move = self._drawn(*self.output_spec(x).size, rng)
        style = {name: getattr(self, name) for name in ("interpolation", "fill_value", "padding_mode")}
        return [_Bend._of(sources=sources, move=move, inverse=(), size=x.size, by_pillow=False, **style)]

    def output_spec(self: Any, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.interpolation, self.fill_value)
        return x.with_size(x.height, x.width)


class ElasticTransform(_Distorting):
    """Shift each pixel by noise from -1 to 1, blurred by `sigma` and multiplied by `alpha`. Both are in pixels.

    >>> ElasticTransform(0)(np.uint8([[1, 2, 3]])).tolist()
    [[1, 2, 3]]
    """

    alpha: Annotated[float, number(0, 1e6)] = 50.0
    sigma: Annotated[float, number(0, MAX_WARP_SIDE, above=True)] = 5.0
    interpolation: Inter = Inter.BILINEAR
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.CONSTANT

    def _drawn(self, height: int, width: int, rng: RandomStream) -> tuple[Array, Move]:
        step = max(int(self.sigma / SIGMA_AT_FULL_SIZE * 2), 1) if self.sigma > SIGMA_AT_FULL_SIZE else 1
        rows, columns = -(-height // step), -(-width // step)
        # The mean of step x step draws has a deviation that is `step` times smaller.
        noise = (rng.generator().random((rows, columns, 2), np.float32) * 2 - 1) * np.float32(self.alpha / step)
        shifts = cv2.resize(cv2.GaussianBlur(noise, (0, 0), self.sigma / step), (width, height))
        return _centres(height, width) + np.moveaxis(shifts, 2, 0), functools.partial(_unshifted, shifts)


def _unshifted(shifts: Array, places: Array) -> Array:
    """Invert the field of shifts: find the output points that read from these input `places`.

    A fixed-point iteration with half steps finds them, unless the field folds over itself.
    """
    found, last = np.array(places, float), np.array(shifts.shape[1::-1]) - 1
    for _ in range(STEPS_TO_INVERT):
        inside = np.nan_to_num(found - 0.5).clip(0, last)
        first = inside.astype(int)
        (left, top), (right, bottom) = np.moveaxis(first, -1, 0), np.moveaxis(np.minimum(first + 1, last), -1, 0)
        across, down = np.moveaxis((inside - first)[..., None], -2, 0)
        upper, lower = (shifts[row, left] * (1 - across) + shifts[row, right] * across for row in (top, bottom))
        found += (places - found - upper * (1 - down) - lower * down) / 2
    return found


class GridDistortion(_Distorting):
    """Cut each axis into `num_steps` bands, and stretch or squeeze each by up to `distort_limit`. The edges stay.

    >>> GridDistortion(2, 0)(np.uint8([[1, 2, 3]])).tolist()
    [[1, 2, 3]]
    """

    num_steps: Annotated[int, integer(1, 1024)] = 5
    distort_limit: Annotated[float, number(0, 0.99)] = 0.3
    interpolation: Inter = Inter.BILINEAR
    fill_value: FillValue = 0
    _: KW_ONLY
    padding_mode: Border = Border.EDGE

    def _drawn(self, height: int, width: int, rng: RandomStream) -> tuple[Array, Move]:
        lines = []  # For x and for y: where the bands meet in the input, and in the result.
        for side in width, height:
            ends = np.cumsum([0] + [1 + rng.uniform(-1, 1) * self.distort_limit for _ in range(self.num_steps)])
            lines.append((ends / ends[-1] * side, np.linspace(0, side, self.num_steps + 1)))
        xs, ys = (np.interp(np.arange(new[-1]) + 0.5, new, old) for old, new in lines)

        def move(places: Array) -> Array:
            shifts = [np.interp(places[..., axis], old, new - old) for axis, (old, new) in enumerate(lines)]
            moved: Array = places + np.stack(shifts, -1)
            return moved

        return np.array(np.meshgrid(xs, ys), np.float32), move
