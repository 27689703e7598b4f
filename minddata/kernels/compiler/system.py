"""Raw memory and the C library, for compiled code. Where there is no POSIX, every call of the library fails."""

import os
import time
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.unsafe import ndarray

from minddata.core.types import Array
from minddata.kernels.compiler.parts import allocating
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code

INT, LONG = ir.IntType(32), ir.IntType(64)
CLOCK = getattr(time, "CLOCK_MONOTONIC", 0)


def _as_pointer(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), emit


as_pointer = intrinsic(_as_pointer)
to_fixed_tuple = ndarray.to_fixed_tuple


@allocating
def bytes_at(address: int, count: int) -> Array:
    view: Array = numba.carray(as_pointer(address), count, np.uint8)
    return view


@vector_code
def copy_bytes(to: Memory, place: Vector, source: Memory, start: Vector, count: Vector) -> None:
    """``to.flat[place : place + count] = source.flat[start : start + count]``, which Numba is slow to compile."""
    cgutils.raw_memcpy(to.builder, (to + place).raw, (source + start).raw, count.raw, 1)


def _call(name: str, result: Any, *arguments: Vector | Memory, variadic: bool = False) -> Vector:
    builder, values = arguments[0].builder, [argument.raw for argument in arguments]
    returned = result(-1)
    if os.name == "posix":
        signature = ir.FunctionType(result, [value.type for value in values], var_arg=variadic)
        returned = builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)
    return Vector(builder, returned, np.dtype(f"i{result.width // 8}"))


@vector_code
def open_file(names: Memory, start: Vector, flags: Vector) -> Vector:
    return _call("open", INT, names + start, flags.astype(np.int32), variadic=True)


@vector_code
def file_size(descriptor: Vector) -> Vector:
    """Negative for a pipe."""
    return _call(
        "lseek", LONG, descriptor.astype(np.int32), descriptor.like(0), descriptor.like(os.SEEK_END).astype("i4")
    )


@vector_code
def read_at(descriptor: Vector, offset: Vector, to: Memory, place: Vector, count: Vector) -> Vector:
    return _call("pread", LONG, descriptor.astype(np.int32), to + place, count, offset)


@vector_code
def close_file(descriptor: Vector) -> Vector:
    return _call("close", INT, descriptor.astype(np.int32))


@vector_code
def nanoseconds(clock: Vector) -> Vector:
    """The time on that clock."""
    builder = clock.builder
    moment = Memory(builder, cgutils.alloca_once(builder, ir.ArrayType(LONG, 2), zfill=True), np.dtype(np.int64)) + 0
    _call("clock_gettime", INT, clock.astype(np.int32), moment)
    return moment[0] * 1_000_000_000 + moment[1]
