"""Ops on the labels of a mask."""

from typing import ClassVar

import numpy as np

from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array

IGNORED = 255


class ReduceLabels(Transform):
    """Lower a mask's labels by one and make its background, 0, the ignored label 255, as `do_reduce_labels` does.

    An image of several channels passes unchanged, and in `Together` or `augment` only the masks go through it.

    >>> ReduceLabels()(np.uint8([[0, 1, 150, 255]])).tolist()
    [[255, 0, 149, 255]]
    """

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        if x.shape[2:] not in ((), (1,)):
            return x
        return np.where((x == 0) | (x == IGNORED), IGNORED, x - 1).astype(x.dtype)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if len(x.shape or ()) not in (2, 3) or x.layout == "CHW" or not np.can_cast(np.uint8, np.dtype(x.dtype)):
            raise ValueError(f"needs one (height, width) mask of a type that holds {IGNORED}, but got {x}")
        return x
