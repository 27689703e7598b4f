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
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, call_llvm, loop, target_features, vector_code

# An unsigned index spares Numba's test for a negative index, and `>>` on an unsigned value shifts zeros in.
unsigned: Any = np.uint64


@vector_code
def load_word(data: Memory, start: Vector) -> Vector:
    return data.load(start, 8).view(np.int64)


@vector_code
def store_word(data: Memory, start: Vector, word: Vector) -> None:
    data.store(start, word.view(np.uint8))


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


@vector_code
def bit_length(word: Vector) -> Vector:
    return _bit_length(word)


def _bit_length(word: Vector) -> Vector:
    return word.like(64) - word.holding(word.builder.ctlz(word.raw, cgutils.false_bit))


@vector_code
def count_ones(word: Vector) -> Vector:
    return word.holding(word.builder.ctpop(word.raw))


@vector_code
def mirrored(word: Vector) -> Vector:
    return word.holding(word.builder.bitreverse(word.raw))


@vector_code
def rotated(word: Vector, count: Vector) -> Vector:
    """Rotate left, so that the bits that a reader has just used end up at the bottom."""
    return word.holding(call_llvm(word.builder, "llvm.fshl.i64", word.raw.type, [word.raw, word.raw, count.raw]))


@vector_code
def deposit(bits: Vector, mask: Vector) -> Vector:
    """Spread `bits`, from the lowest on, over the places of the ones in `mask`, as x86's pdep does."""
    features = target_features()
    is_slow = "sse4a" in features and "vaes" not in features  # On AMD before Zen 3, pdep takes hundreds of cycles.
    if "bmi2" in features and not is_slow:
        return bits.holding(call_llvm(bits.builder, "llvm.x86.bmi.pdep.64", bits.raw.type, [bits.raw, mask.raw]))
    result, places = Variable(bits * 0), Variable(mask)
    for index in loop(0, _bit_length(bits)):
        lowest = places.value & places.value * -1
        result.value |= lowest * (bits >> index & 1)
        places.value ^= lowest
    return result.value


def _rarely(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [values[0], cgutils.false_bit])

    return types.boolean(types.boolean), emit


rarely = intrinsic(_rarely)  # Returns its condition, and tells LLVM that the condition is seldom true.
