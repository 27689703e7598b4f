"""Change how values are arranged or stored."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from minddata.core.arguments import DType
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import ValueRange
from minddata.transforms.values.fill import stored_value


class HWC2CHW(Transform):
    """Move the channels in front of height and width. A 2-D image stays as it is.

    >>> HWC2CHW()(np.zeros((4, 5, 3))).shape
    (3, 4, 5)
    """

    _keeps_range = True

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        return x if x.ndim == 2 else channels_first(x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return replace(x, pil=None) if len(x.shape or ()) == 2 else channels_first_spec(x)


class TypeCast(Transform):
    """Cast as C does: fractions are cut off and integers wrap.

    >>> TypeCast("uint8")([1, 300])
    array([ 1, 44], dtype=uint8)
    """

    pointwise: ClassVar[bool] = True

    data_type: DType

    def compute(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            if x.dtype.kind == "f" and np.dtype(self.data_type).kind in "iu" and self.data_type != "uint64":
                x = x.astype(np.int64)  # Out of range, a direct cast depends on the CPU and on the array's length.
            return x.astype(self.data_type)

    def _range_after(self, given: ValueRange | None, warns: bool) -> ValueRange | None:
        return given and given.cast(self.data_type)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_dtype(self.data_type)


class ZerosLike(Transform):
    """Zeros of the same shape and dtype. For a quantized tensor that is its zero point.

    >>> ZerosLike()(np.array([1, 2], np.int32))
    array([0, 0], dtype=int32)
    """

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        return np.full(x.shape, stored_value(0, spec_of(x)), x.dtype)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x


def channels_first(x: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(x, -1, -3))


def channels_first_spec(x: TensorSpec) -> TensorSpec:
    if x.layout == "CHW":
        raise ValueError(f"{x} is channels-first already")
    return replace(x, shape=(*(x.shape or ())[:-3], x.channels, x.height, x.width), layout="CHW", pil=None)
