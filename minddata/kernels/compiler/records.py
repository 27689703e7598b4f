"""NumPy records that compiled code makes for itself."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic


def zeroed_record(dtype: np.dtype[Any]) -> Any:
    """A function that gives such a record on its caller's stack."""
    kind = numba.from_dtype(dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, size=dtype.itemsize // 8)
        cgutils.memset(builder, words, cgutils.intp_t(dtype.itemsize), 0)
        return builder.bitcast(words, context.get_value_type(kind))

    return intrinsic(lambda _: (kind(), emit))


def record_in(dtype: np.dtype[Any]) -> Any:
    """A function that gives such a record at the first cache line of an array of bytes."""
    kind = numba.from_dtype(dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, values[0]).data
        to_cache_line = builder.and_(builder.neg(builder.ptrtoint(start, cgutils.intp_t)), cgutils.intp_t(63))
        return builder.bitcast(builder.gep(start, [to_cache_line]), context.get_value_type(kind))

    return intrinsic(lambda _, memory: (kind(memory), emit))
