"""Show objects at a random scale, as the recipes of SSD, DETR and large-scale jitter do."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from minddata.core.arguments import (
    MAX_SIDE,
    FillValue,
    Probability,
    SideOrSize,
    integer,
    interval,
    number,
    one_or,
    pair,
)
from minddata.core.composite import RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.fit import Side
from minddata.transforms.geometry.padding import Pad
from minddata.transforms.geometry.resize import Resize, not_too_thin
from minddata.transforms.values.fill import stored_colour


class RandomZoomOut(RandomTransform):
    """With probability `prob`, put the image at a random place on a canvas of `fill_value`.

    The canvas's sides are the image's, times one factor from `side_range`.

    >>> RandomZoomOut(side_range=(2, 2), prob=1.0)(np.ones((2, 3), np.uint8)).shape
    (4, 6)
    """

    fill_value: FillValue = 0
    side_range: Annotated[Sequence[float], interval(number(1, MAX_SIDE))] = (1.0, 4.0)
    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        if not rng.chance(self.prob):
            return []
        factor = rng.uniform(*self.side_range)
        rows, columns = (int(side * factor) - side for side in x.size)
        left, top = rng.integer(columns), rng.integer(rows)
        return [Pad._of(padding=(left, top, columns - left, rows - top), fill_value=self.fill_value)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        stored_colour(self.fill_value, x)
        return x.with_size(None, None)


class _RandomFactor(RandomTransform, register=False):
    """`Resize` by what `_factor` draws, rounded down. Subclasses have the fields `interpolation` and `antialias`."""

    _takes_draft = True

    def _factor(self, height: int, width: int, rng: RandomStream) -> float | np.float32:
        """Draw the factor. The sides are computed in the factor's float type, to round as torchvision does."""
        raise NotImplementedError

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        height, width = (max(side, 1) for side in x.size)
        factor = self._factor(height, width, rng)
        rows, columns = (max(int(type(factor)(side) * factor), 1) for side in (height, width))
        return [self._resize(not_too_thin(x.size, (rows, columns)))]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return self._resize((1, 1)).output_spec(x).with_size(None, None)

    def _resize(self: Any, size: tuple[int, int]) -> Resize:
        return Resize._of(size=size, interpolation=self.interpolation, antialias=self.antialias)


class ScaleJitter(_RandomFactor):
    """Keep the aspect, and fit into `target_size` times a factor from `scale_range`.

    As in torchvision, and unlike other sizes, `target_size` is (width, height).

    >>> ScaleJitter((8, 100), (0.5, 0.5))(np.zeros((4, 16), np.uint8)).shape
    (1, 4)
    """

    target_size: SideOrSize
    scale_range: Annotated[Sequence[float], interval(number(0, MAX_SIDE, above=True))] = (0.1, 2.0)
    interpolation: Inter = Inter.BILINEAR
    antialias: bool = True

    def _factor(self, height: int, width: int, rng: RandomStream) -> np.float32:
        columns, rows = pair(self.target_size)
        return np.float32(min(rows / height, columns / width)) * np.float32(rng.uniform(*self.scale_range))


class RandomShortestSize(_RandomFactor):
    """Keep the aspect, and resize the short side to one of `min_size`, unless the long one would be over `max_size`.

    >>> RandomShortestSize([8, 10], 12)(np.zeros((10, 40), np.uint8)).shape
    (3, 12)
    """

    min_size: Annotated[int | Sequence[int], one_or(integer(1, MAX_SIDE))]
    max_size: Side | None = None
    interpolation: Inter = Inter.BILINEAR
    antialias: bool = True

    def _factor(self, height: int, width: int, rng: RandomStream) -> float:
        short = self.min_size if isinstance(self.min_size, int) else rng.choice(self.min_size)
        factor = short / min(height, width)
        return min(factor, self.max_size / max(height, width)) if self.max_size else factor
