"""Scalar building blocks of the hot loops."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from minddata.core.types import Array
from minddata.kernels.compiler.instructions import product_overflow
from minddata.kernels.compiler.parts import inlined
from minddata.kernels.compiler.vectors import Memory, Vector, vector_code

# As an index it spares Numba's test for a negative one, and its `>>` shifts zeros in.
unsigned: Any = np.uint64


@vector_code
def load_big_endian(stream: Memory, start: Vector) -> Vector:
    word = stream.load(start, 8).view(np.int64)
    return word.holding(word.builder.bswap(word.raw))


@inlined
def peek(stream: Array, position: int) -> Any:
    """The stream from bit `position` on, in the top 57 or more bits of a word."""
    return unsigned(load_big_endian(stream, position >> 3) << (position & 7))


@vector_code
def shifted_out(bits: Vector, scale: Vector) -> Vector:
    """The bits that `bits * scale` loses at the top. One multiplication gives both, where shifts would take two."""
    return product_overflow(bits, scale)


@vector_code
def trailing_zeros(word: Vector) -> Vector:
    return word.holding(word.builder.cttz(word.raw, cgutils.false_bit))


def _rarely(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [values[0], cgutils.false_bit])

    return types.boolean(types.boolean), emit


rarely = intrinsic(_rarely)  # Its argument, with a hint to keep the branch that it guards out of the loop's way.
