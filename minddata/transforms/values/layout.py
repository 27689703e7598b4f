"""Change how values are arranged or stored."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from minddata.core.arguments import DType
from minddata.core.misuse import MisuseError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import IGNORED, ValueRange
from minddata.transforms.values.fill import stored_value
from minddata.transforms.values.objections import objection_to_whole_numbers


class HWC2CHW(Transform):
    """Move the channels in front of height and width. A 2-D image stays as it is.

    >>> HWC2CHW()(np.zeros((4, 5, 3))).shape
    (3, 4, 5)
    """

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        return x if x.ndim == 2 else channels_first(x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return replace(x, pil=None) if len(x.shape or ()) == 2 else channels_first_spec(x)


class TypeCast(Transform):
    """Cast as C does: fractions are cut off and integers wrap. A number that would become infinite is refused.

    >>> TypeCast("uint8")([1, 300])
    array([ 1, 44], dtype=uint8)
    """

    pointwise: ClassVar[bool] = True

    data_type: DType

    def compute(self, x: Array) -> Array:
        given = spec_of(x)
        with np.errstate(all="ignore"):
            if x.dtype.kind == "f" and np.dtype(self.data_type).kind in "iu" and self.data_type != "uint64":
                x = x.astype(np.int64)  # Out of range, a direct cast depends on the CPU and on the array's length.
            return finite_cast(x, self.data_type, given, copy=True)

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        return objection_to_whole_numbers(given) if np.dtype(self.data_type).kind in "iu" else None

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.cast_to(self.data_type)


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


def finite_cast(x: Array, dtype: str, given: TensorSpec, *, copy: bool = False) -> Array:
    """`x.astype(dtype)`, refused if a value overflows to infinity, unless `IgnoreRange` marked the input `given`."""
    with np.errstate(over="ignore"):
        result = x.astype(dtype, copy=copy)
    may_overflow = result.dtype.kind == "f" and x.dtype.kind in "iuf" and not np.can_cast(x.dtype, dtype)
    if may_overflow and given.value_range != IGNORED and _has_infinity(result):
        lost = x[np.isinf(result) & np.isfinite(x)]
        if lost.size:
            raise MisuseError(
                f"{dtype} holds at most {float(np.finfo(dtype).max):g}, so {float(lost[0]):g} would become infinite. "
                "Use a wider dtype, or scale the values down first. If infinities are meant, put IgnoreRange() first"
            )
    return result


def _has_infinity(x: Array) -> bool:
    if x.dtype == np.float16:  # NumPy is many times slower to test float16 than to compare its bits.
        return bool(((x.view(np.uint16) & 0x7FFF) == 0x7C00).any())
    return bool(np.isinf(x).any())


def channels_first(x: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(x, -1, -3))


def channels_first_spec(x: TensorSpec) -> TensorSpec:
    if x.layout == "CHW":
        raise ValueError(f"{x} is channels-first already")
    return replace(x, shape=(*(x.shape or ())[:-3], x.channels, x.height, x.width), layout="CHW", pil=None)
