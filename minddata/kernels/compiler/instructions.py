"""Operations on vectors that some processors have one instruction for. Each has a portable form too."""

from collections.abc import Iterator

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from minddata.kernels.compiler.vectors import (
    Operand,
    Vector,
    call_llvm,
    llvm_type,
    loop,
    shuffle,
    stack,
    target_features,
)

WORDS = 32
"""The 16-bit lanes in an AVX-512 vector."""
WIDE_NAMES = {"pmadd.wd": "pmaddw.d", "pmadd.ub.sw": "pmaddubs.w"}


def has_wide_vectors() -> bool:
    """Whether the target has AVX-512's vectors of 64 bytes. Without them, the code uses vectors of 32."""
    return "avx512bw" in target_features()


def runs(count: Vector) -> Iterator[tuple[Vector, int]]:
    """Like `loop`, over `count` bytes rounded up to 32, in the widest vectors. Yields each vector's start and size."""
    wide = (count + 31) & -64 if has_wide_vectors() else 0
    if isinstance(wide, Vector):
        yield from ((start, 64) for start in loop(0, wide, 64))
    yield from ((start, 32) for start in loop(wide, count, 32))


def multiply_add(a: Vector, b: Operand, c: Operand) -> Vector:
    """`a * b + c` in float32, rounded once."""
    return a.holding(call_llvm(a.builder, f"llvm.fma.v{len(a)}f32", a.raw.type, [a.raw, a.like(b).raw, a.like(c).raw]))


def rounded(a: Vector) -> Vector:
    """Round float32 to int32, with ties to even."""
    return a.holding(call_llvm(a.builder, f"llvm.rint.v{len(a)}f32", a.raw.type, [a.raw])).astype(np.int32)


def product_overflow(a: Vector, b: Vector) -> Vector:
    """The upper half of the 128-bit product of two unsigned 64-bit integers."""
    builder, wide = a.builder, ir.IntType(128)
    product = builder.mul(builder.zext(a.raw, wide), builder.zext(b.raw, wide))
    return a.holding(builder.trunc(builder.lshr(product, wide(64)), a.raw.type))


def look_up_words(table: Vector, levels: Vector) -> Vector:
    """`table[levels]` for 256 uint16, with AVX-512. One instruction picks from two vectors, a quarter of the table."""
    levels, name = levels.astype(np.uint16), "llvm.x86.avx512.vpermi2var.hi.512"
    found = []
    for start in range(0, 256, 2 * WORDS):
        low, high = table[start : start + WORDS], table[start + WORDS : start + 2 * WORDS]
        found.append(low.holding(call_llvm(low.builder, name, low.raw.type, [low.raw, levels.raw, high.raw])))
    is_even, is_low = ((levels & bit).compare("==", 0) for bit in (64, 128))
    return found[0].where(is_even, found[1]).where(is_low, found[2].where(is_even, found[3]))


def multiply_high(a: Vector, b: Operand) -> Vector:
    """The upper 16 bits of each product of int16."""
    return ((a.astype(np.int32) * a.like(b)) >> 16).astype(np.int16)


# The next four functions work within each 16 bytes of a vector, as their x86 instructions do: punpckl and punpckh,
# packssdw or packuswb, pmaddwd or pmaddubsw, and pshufb.


def interleave(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """a0 b0 a1 b1 ... from the first half of each 16 bytes, and the same from the second half."""
    group = 16 // a.dtype.itemsize
    low = [start + i + side for start in range(0, len(a), group) for i in range(group // 2) for side in (0, len(a))]
    return shuffle(a, b, low), shuffle(a, b, [i + group // 2 for i in low])


def pack(low: Vector, high: Vector) -> Vector:
    """Saturate int32 to int16, or int16 to uint8, in the order that `interleave` took them from."""
    name, dtype = ("packssdw", np.int16) if low.dtype == np.int32 else ("packuswb", np.uint8)
    group = 16 // low.dtype.itemsize
    order = [start + side + i for start in range(0, len(low), group) for side in (0, len(low)) for i in range(group)]
    return _x86(name, low, high, dtype) or shuffle(low, high, order).saturate(dtype)


def multiply_pairs(a: Vector, b: Operand) -> Vector:
    """Multiply, and add each two neighbouring products: int16 to int32, or uint8 by int8 to saturated int16."""
    b = a.like(b)
    name, dtype = ("pmadd.wd", np.int32) if a.dtype == np.int16 else ("pmadd.ub.sw", np.int16)
    if sums := _x86(name, a, b, dtype):
        return sums
    if a.dtype == np.int16:
        products = a.astype(np.int32) * b
        return products[0::2] + products[1::2]
    even, odd = (a[start::2].astype(np.int32) * b[start::2].view(np.int8) for start in (0, 1))
    return (even + odd).saturate(dtype)


def pick_bytes(source: Vector, places: Vector) -> Vector:
    """`source[places]`, or 0 for a place of 128 or more."""
    if picked := _x86("pshuf.b", source, places, np.uint8):
        return picked
    builder = source.builder
    whole = (places & 15) + ((0,) * 16 + (16,) * 16)
    own = (builder.extract_element(whole.raw, llvm_type(np.int32)(lane)) for lane in range(len(places)))
    picked = stack([source.holding(builder.extract_element(source.raw, place)) for place in own])
    return picked.where(places.compare("<", 128), 0)


def _x86(name: str, a: Vector, b: Vector, dtype: DTypeLike) -> Vector | None:
    """Emit the named x86 instruction, or return None without AVX2. LLVM often misses it in the portable form."""
    if "avx2" not in target_features():
        return None
    size = len(a) * a.dtype.itemsize
    name = f"avx2.{name}" if size == 32 else f"avx512.{WIDE_NAMES.get(name, name)}.512"
    result_type = llvm_type(dtype, size // np.dtype(dtype).itemsize)
    return a.holding(call_llvm(a.builder, f"llvm.x86.{name}", result_type, [a.raw, b.raw]), dtype)


def transposed(vectors: list[Vector]) -> list[Vector]:
    """Transpose n vectors within each 16 bytes, where n is the number of lanes in 16 bytes."""
    half = len(vectors) // 2
    for _ in range(half.bit_length()):  # Interleave each vector with the one half a square below.
        vectors = [vector for line in range(half) for vector in interleave(vectors[line], vectors[line + half])]
    return vectors
