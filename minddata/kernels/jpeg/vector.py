"""Explicit SIMD for kernels.

Numba widens integers to 64 bits and vectorizes only simple loops. A function marked `@vector_code` instead runs once,
while its caller compiles, on `Vector` and `Memory` objects whose operators emit LLVM instructions. Its Python loops
are thus unrolled. LLVM splits the vectors to fit whatever CPU it compiles for.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from minddata.kernels.jpeg.parts import as_intrinsic

Operand: TypeAlias = "Vector | int"
INDEX = ir.IntType(32)


def vector_type(dtype: DTypeLike, count: int) -> Any:
    return ir.VectorType(ir.IntType(8 * np.dtype(dtype).itemsize), count)


@dataclass(frozen=True)
class Vector:
    """Integers of one dtype. Arithmetic wraps, and an int or a vector of one element is repeated to fit."""

    context: Any
    builder: Any
    value: Any
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return int(self.value.type.count)

    def holding(self, value: Any, dtype: DTypeLike | None = None) -> "Vector":
        return Vector(self.context, self.builder, value, self.dtype if dtype is None else np.dtype(dtype))

    def constant(self, values: Sequence[int]) -> "Vector":
        """A vector like this one, filled by repeating `values`."""
        return self.holding(ir.Constant(self.value.type, list(values) * (len(self) // len(values))))

    def fit(self, other: Operand) -> Any:
        if isinstance(other, int):
            return self.constant([other]).value
        return other.value if len(other) == len(self) else other.astype(self.dtype).take([0] * len(self)).value

    def __add__(self, other: Operand) -> "Vector":
        return self.holding(self.builder.add(self.value, self.fit(other)))

    def __sub__(self, other: Operand) -> "Vector":
        return self.holding(self.builder.sub(self.value, self.fit(other)))

    def __mul__(self, other: Operand) -> "Vector":
        return self.holding(self.builder.mul(self.value, self.fit(other)))

    def __and__(self, other: Operand) -> "Vector":
        return self.holding(self.builder.and_(self.value, self.fit(other)))

    def __or__(self, other: Operand) -> "Vector":
        return self.holding(self.builder.or_(self.value, self.fit(other)))

    def __rshift__(self, other: Operand) -> "Vector":
        shift = self.builder.ashr if self.dtype.kind == "i" else self.builder.lshr
        return self.holding(shift(self.value, self.fit(other)))

    def compare(self, operator: str, other: Operand) -> Any:
        compare = self.builder.icmp_signed if self.dtype.kind == "i" else self.builder.icmp_unsigned
        return compare(operator, self.value, self.fit(other))

    def where(self, condition: Any, otherwise: Operand) -> "Vector":
        return self.holding(self.builder.select(condition, self.value, self.fit(otherwise)))

    def minimum(self, other: Operand) -> "Vector":
        return self.where(self.compare("<", other), other)

    def maximum(self, other: Operand) -> "Vector":
        return self.where(self.compare(">", other), other)

    def first(self, operator: str, other: Operand) -> "Vector":
        """The index of the first element for which the comparison holds, or the length if there is none."""
        flags = self.builder.bitcast(self.compare(operator, other), ir.IntType(len(self)))
        index = self.builder.zext(self.builder.cttz(flags, cgutils.false_bit), ir.IntType(64))
        return self.holding(self.builder.bitcast(index, vector_type(np.int64, 1)), np.int64)

    def astype(self, dtype: DTypeLike) -> "Vector":
        widen = self.builder.sext if self.dtype.kind == "i" else self.builder.zext
        convert = widen if np.dtype(dtype).itemsize > self.dtype.itemsize else self.builder.trunc
        return self.holding(convert(self.value, vector_type(dtype, len(self))), dtype)

    def view(self, dtype: DTypeLike) -> "Vector":
        count = len(self) * self.dtype.itemsize // np.dtype(dtype).itemsize
        return self.holding(self.builder.bitcast(self.value, vector_type(dtype, count)), dtype)

    def take(self, indices: Iterable[int], then: "Vector | None" = None) -> "Vector":
        """The elements at `indices` of this vector followed by `then`."""
        order = list(indices)
        mask = ir.Constant(ir.VectorType(INDEX, len(order)), order)
        return self.holding(self.builder.shuffle_vector(self.value, (self if then is None else then).value, mask))


@dataclass(frozen=True)
class Memory:
    """A contiguous 1-D array. Its loads and stores obey Numba's bounds checking."""

    context: Any
    builder: Any
    array: Any
    dtype: np.dtype[Any]

    def pointer(self, start: Operand, count: int) -> Any:
        builder = self.builder
        index = cgutils.intp_t(start) if isinstance(start, int) else builder.extract_element(start.value, INDEX(0))
        if self.context.enable_boundscheck:
            for end in (index, builder.add(index, index.type(count - 1))):
                cgutils.do_boundscheck(self.context, builder, end, self.array.nitems)
        return builder.bitcast(builder.gep(self.array.data, [index]), vector_type(self.dtype, count).as_pointer())

    def load(self, start: Operand, count: int) -> Vector:
        return Vector(self.context, self.builder, self.builder.load(self.pointer(start, count), align=1), self.dtype)

    def store(self, start: Operand, vector: Vector) -> None:
        self.builder.store(vector.astype(self.dtype).value, self.pointer(start, len(vector)), align=1)


def vector_code(function: Callable[..., Vector | None]) -> Callable[..., int]:
    """Let kernels call `function`: arrays arrive as `Memory`, integers as one int64, and so does the result leave."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def wrap(kind: Any, value: Any) -> Memory | Vector:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                return Memory(context, builder, array, np.dtype(kind.dtype.name))
            return Vector(context, builder, builder.bitcast(value, vector_type(np.int64, 1)), np.dtype(np.int64))

        result = function(*map(wrap, signature.args, values))
        return ir.IntType(64)(0) if result is None else builder.extract_element(result.astype(np.int64).value, INDEX(0))

    def typer(*kinds: Any) -> Any:
        return types.int64(*(kind if isinstance(kind, types.Array) else types.int64 for kind in kinds)), emit

    return cast(Callable[..., int], as_intrinsic(function, typer))


# `interleave` and `pack` work within groups of 16 bytes, as the single instructions that they become on x86 do.


def interleave(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """a0 b0 a1 b1 ... from the first half of each group, and the same from the second half."""
    group = 16 // a.dtype.itemsize
    low = [start + i + side for start in range(0, len(a), group) for i in range(group // 2) for side in (0, len(a))]
    return a.take(low, b), a.take([i + group // 2 for i in low], b)


def avx2(name: str, a: Vector, b: Vector, dtype: DTypeLike) -> Vector | None:
    """That instruction on 32 bytes, if the target has it. LLVM does not reliably find these in their portable forms."""
    _, _, features = a.context.codegen().magic_tuple()
    if "+avx2" not in features.split(","):
        return None
    signature = ir.FunctionType(vector_type(dtype, 32 // np.dtype(dtype).itemsize), [a.value.type] * 2)
    instruction = cgutils.get_or_insert_function(a.builder.module, signature, f"llvm.x86.avx2.{name}")
    return a.holding(a.builder.call(instruction, [a.value, b.value]), dtype)


def pack(low: Vector, high: Vector) -> Vector:
    """Saturate int32 to int16, or int16 to uint8, in the order that `interleave` took them from."""
    name, dtype = ("packssdw", np.dtype(np.int16)) if low.dtype == np.int32 else ("packuswb", np.dtype(np.uint8))
    if packed := avx2(name, low, high, dtype):
        return packed
    group = 16 // low.dtype.itemsize
    order = [start + side + i for start in range(0, len(low), group) for side in (0, len(low)) for i in range(group)]
    limits = np.iinfo(dtype.name)
    return low.take(order, high).maximum(int(limits.min)).minimum(int(limits.max)).astype(dtype)


def weigh_pairs(pairs: Vector, weights: Sequence[int]) -> Vector:
    """`a * weights[0] + b * weights[1]` as int32, for 8 pairs (a, b) of int16."""
    factors = pairs.constant(weights)
    if sums := avx2("pmadd.wd", pairs, factors, np.int32):
        return sums
    products = pairs.astype(np.int32) * factors.astype(np.int32)
    return products.take(range(0, 16, 2)) + products.take(range(1, 16, 2))
