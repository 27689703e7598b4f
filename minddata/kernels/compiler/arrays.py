"""Arrays and NumPy records that compiled code lays over memory. They own nothing, so nothing counts references."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.unsafe import ndarray
from numpy.typing import DTypeLike

Struct = Any  # A NumPy record in compiled code, which is a pointer to its fields.

to_fixed_tuple = ndarray.to_fixed_tuple


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    item = context.get_data_type(kind.dtype)
    array, strides = context.make_array(kind)(context, builder), [cgutils.intp_t(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, item.as_pointer())
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _arrays_of(dtype: DTypeLike) -> Any:
    """A function for compiled code, which gives an array of `dtype` from an address and a length."""
    kind = types.Array(numba.from_dtype(np.dtype(dtype)), 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return array_at(context, builder, kind, values[0], [values[1]])

    return intrinsic(lambda _, address, count: (kind(types.int64, types.int64), emit))


uint8_at, int16_at, int32_at, uint32_at, int64_at, float64_at = map(_arrays_of, ("u1", "i2", "i4", "u4", "i8", "f8"))


def records_of(dtype: np.dtype[Any]) -> Any:
    """A function for compiled code, which gives the record of `dtype` at an address."""
    kind = numba.from_dtype(dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return intrinsic(lambda _, address: (kind(types.int64), emit))


def zeroed_record(dtype: np.dtype[Any]) -> Any:
    """A function for compiled code, which gives a zeroed record of `dtype` on its caller's stack."""
    kind = numba.from_dtype(dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, size=dtype.itemsize // 8)
        cgutils.memset(builder, words, cgutils.intp_t(dtype.itemsize), 0)
        return builder.bitcast(words, context.get_value_type(kind))

    return intrinsic(lambda _: (kind(), emit))
