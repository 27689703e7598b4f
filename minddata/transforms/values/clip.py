"""Keep values within limits."""

from typing import Any, ClassVar

import numpy as np

from minddata.core.misuse import MisuseError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.specs import real_values


class Clip(Transform):
    """Raise values below `low` to it, and lower those above `high`. Without either, the limits are black and white.

    The dtype stays, and so does NaN.

    >>> Clip(0, 1)([-0.5, 0.25, 1.5]).tolist()
    [0.0, 0.25, 1.0]
    """

    pointwise: ClassVar[bool] = True

    low: float | None = None
    high: float | None = None

    def _check(self) -> None:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low must not be above high, but they are {self.low:g} and {self.high:g}")

    def compute(self, x: Array) -> Array:
        low, high = self._limits(spec_of(x))
        if x.dtype.kind == "f":
            largest = float(np.finfo(x.dtype).max)
            low, high = (np.where(np.isinf(end), end, np.clip(end, -largest, largest)) for end in (low, high))
            return np.asarray(np.asarray(x).clip(low.astype(x.dtype), high.astype(x.dtype)))
        return np.asarray(np.asarray(x).clip(*self._whole_limits(x.dtype, np.min(low), np.max(high))))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if real_values(x).dtype == np.bool_:
            raise ValueError(f"needs numbers, but got {x}")
        return x

    def _limits(self, x: TensorSpec) -> tuple[Any, Any]:
        if (self.low, self.high) != (None, None):
            return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        if not (x.known_range and x.known_range.white):
            raise MisuseError("it is not known which values are black and white. Give the limits, as in Clip(0, 1)")
        ends = x.known_range.for_channels(x.channels if len(x.shape or ()) > 2 else 1)
        shape = () if len(ends.white) == 1 else (-1, 1, 1) if x.layout == "CHW" else (-1,)
        return np.reshape(ends.black, shape), np.reshape(ends.white, shape)

    @staticmethod
    def _whole_limits(dtype: np.dtype[Any], low: float, high: float) -> tuple[int, int]:
        held = np.iinfo(dtype)
        first, last = max(float(np.ceil(low)), held.min), min(float(np.floor(high)), held.max)
        if first > last:
            raise MisuseError(f"{dtype} holds no value from {low:g} to {high:g}. Put Clip after ToTensor or TypeCast")
        return int(first), int(last)
