"""Mirror images."""

from collections.abc import Sequence

import cv2
import numpy as np

from minddata.core.arguments import Probability
from minddata.core.composite import RandomTransform
from minddata.core.each import Each
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Flip, Picture
from minddata.core.transform import Transform
from minddata.core.types import Array


class HorizontalFlip(ImageTransform):
    """Swap left and right.

    >>> HorizontalFlip()([[1, 2]])
    array([[2, 1]])
    """

    def compute(self, x: Array) -> Array:
        if x.dtype in (np.uint8, np.float32) and x.shape[2] in (3, 4) and x.size:
            return cv2.flip(x, 1)  # NumPy would copy the view three values at a time.
        return x[:, ::-1]

    def _stage(self, x: Picture) -> Flip:
        return Flip(False, True)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        return self


class VerticalFlip(ImageTransform):
    """Swap top and bottom.

    >>> VerticalFlip()([[1], [2]]).tolist()
    [[2], [1]]
    """

    def compute(self, x: Array) -> Array:
        return x[::-1]

    def _stage(self, x: Picture) -> Flip:
        return Flip(True, False)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        return self


class _FlipSome(Transform):
    """A flip for a block of rows. Each field says whether that axis is reversed, as one bool or one for each row."""

    rows: Each
    columns: Each

    def _stage(self, x: Picture) -> Flip:
        return Flip(self.rows, self.columns)


_FLIP_COLUMNS, _FLIP_ROWS = (HorizontalFlip(),), (VerticalFlip(),)


class RandomHorizontalFlip(RandomTransform):
    """Swap left and right with probability `prob`.

    >>> RandomHorizontalFlip(1.0)([[1, 2]])
    array([[2, 1]])
    """

    _chooses_for_runs = True

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        flips = rng.chance(self.prob)
        if type(flips) is bool:
            return _FLIP_COLUMNS if flips else ()
        return [_FlipSome._of(rows=False, columns=flips)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return HorizontalFlip().output_spec(x)


class RandomVerticalFlip(RandomTransform):
    """Swap top and bottom with probability `prob`.

    >>> RandomVerticalFlip(0.0)([[1], [2]]).tolist()
    [[1], [2]]
    """

    _chooses_for_runs = True

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        flips = rng.chance(self.prob)
        if type(flips) is bool:
            return _FLIP_ROWS if flips else ()
        return [_FlipSome._of(rows=flips, columns=False)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return VerticalFlip().output_spec(x)
