"""Raw memory, atomic words and the C library, for compiled code. Without POSIX, every call of the library fails."""

import os
import time
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from minddata.kernels.compiler.vectors import Memory, Vector, vector_code

INT, LONG = ir.IntType(32), ir.IntType(64)
CLOCK = getattr(time, "CLOCK_MONOTONIC", 0)


@vector_code
def start_of(array: Memory) -> Vector:
    return Vector(array.builder, array.builder.ptrtoint(array.raw, LONG), np.dtype(np.int64))


@vector_code
def copy_bytes(to: Vector, source: Vector, count: Vector) -> None:
    cgutils.raw_memcpy(to.builder, to.memory().raw, source.memory().raw, count.raw, 1)


@vector_code
def set_bytes(to: Vector, value: Vector, count: Vector) -> None:
    cgutils.memset(to.builder, to.memory().raw, count.raw, value.astype(np.uint8).raw)


@vector_code
def add_atomically(words: Memory, index: Vector, amount: Vector) -> Vector:
    """Returns what the word held before."""
    return amount.holding(words.builder.atomic_rmw("add", (words + index).raw, amount.raw, "monotonic"))


@vector_code
def publish(words: Memory, index: Vector, value: Vector) -> None:
    """Store a word. A thread that finds it with `published` also sees all that was written before it."""
    words.builder.store_atomic(value.raw, (words + index).raw, "release", 8)


@vector_code
def published(words: Memory, index: Vector) -> Vector:
    return index.holding(words.builder.load_atomic((words + index).raw, "acquire", 8))


@vector_code
def finish_stores(anything: Vector) -> None:
    """Wait until other threads can see the stores of `Memory.stream`. The argument only supplies the IR builder."""
    anything.builder.fence("seq_cst")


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
    """The file's size in bytes, or a negative number for a pipe."""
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
    builder = clock.builder
    moment = Memory(builder, cgutils.alloca_once(builder, ir.ArrayType(LONG, 2), zfill=True), np.dtype(np.int64)) + 0
    _call("clock_gettime", INT, clock.astype(np.int32), moment)
    return moment[0] * 1_000_000_000 + moment[1]
