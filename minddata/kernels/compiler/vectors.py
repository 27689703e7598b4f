"""Explicit SIMD for kernels, which LLVM fits to whatever CPU it compiles for.

Numba widens integers to 64 bits, has no shuffles and vectorizes only simple loops. A function marked `@vector_code`
instead runs once, while its caller compiles, on `Vector` and `Memory` objects whose operators emit instructions. So
Python's own loops and lists are unrolled and cost nothing, while `loop` and `cases` become loops and branches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numpy.typing import DTypeLike

from minddata.kernels.compiler.parts import as_intrinsic

Operand: TypeAlias = "Vector | float | tuple[int, ...]"
INT64 = np.dtype(np.int64)
FLOATS = {np.dtype(np.float32): ir.FloatType(), np.dtype(np.float64): ir.DoubleType()}


@dataclass(frozen=True)
class Vector:
    """One or more lanes of one dtype. Integer arithmetic wraps, and the right operand is made `like` the left."""

    builder: Any
    raw: Any
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return cast(int, getattr(self.raw.type, "count", 1))

    def __add__(self, other: Operand) -> Vector:
        return self._arithmetic("add", other)

    def __sub__(self, other: Operand) -> Vector:
        return self._arithmetic("sub", other)

    def __mul__(self, other: Operand) -> Vector:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Operand) -> Vector:
        return self._arithmetic("div", other)

    def _arithmetic(self, name: str, other: Operand) -> Vector:
        return self.holding(getattr(self.builder, "f" * self._is_float + name)(self.raw, self.like(other).raw))

    @property
    def _is_float(self) -> bool:
        return self.dtype.kind == "f"

    def __xor__(self, other: Operand) -> Vector:
        return self.holding(self.builder.xor(self.raw, self.like(other).raw))

    def __and__(self, other: Operand) -> Vector:
        return self.holding(self.builder.and_(self.raw, self.like(other).raw))

    def __or__(self, other: Operand) -> Vector:
        return self.holding(self.builder.or_(self.raw, self.like(other).raw))

    def __rshift__(self, other: Operand) -> Vector:
        shift = self.builder.ashr if self.dtype.kind == "i" else self.builder.lshr
        return self.holding(shift(self.raw, self.like(other).raw))

    def __getitem__(self, lanes: slice | Iterable[int]) -> Vector:
        """The given lanes, in the given order."""
        return shuffle(self, self, range(len(self))[lanes] if isinstance(lanes, slice) else lanes)

    def holding(self, raw: Any, dtype: DTypeLike | None = None) -> Vector:
        """Wrap the LLVM value `raw` as a vector, of this vector's dtype unless another is given."""
        return Vector(self.builder, raw, self.dtype if dtype is None else np.dtype(dtype))

    def like(self, other: Operand) -> Vector:
        """`other` with this vector's dtype, repeated to its length."""
        if isinstance(other, Vector):
            other = other.astype(self.dtype)
            return other if len(other) == len(self) else other.repeat(len(self))
        pattern = list(other) if isinstance(other, tuple) else [float(other) if self._is_float else other]
        return self.holding(self.raw.type(pattern * (len(self) // len(pattern)) if len(self) > 1 else pattern[0]))

    def repeat(self, count: int) -> Vector:
        """A single lane, `count` times."""
        return stack([self, self])[[0] * count]

    def astype(self, dtype: DTypeLike) -> Vector:
        """Convert each lane. A float is truncated to an integer, which must fit."""
        dtype, builder = np.dtype(dtype), self.builder
        is_wider, is_signed = dtype.itemsize > self.dtype.itemsize, self.dtype.kind == "i"
        if dtype == self.dtype:
            return self
        if dtype.kind == "f" and self._is_float:
            convert = builder.fpext if is_wider else builder.fptrunc
        elif dtype.kind == "f":
            convert = builder.sitofp if is_signed else builder.uitofp
        elif self._is_float:
            convert = builder.fptosi
        else:
            convert = (builder.sext if is_signed else builder.zext) if is_wider else builder.trunc
        return self.holding(convert(self.raw, llvm_type(dtype, len(self))), dtype)

    def view(self, dtype: DTypeLike) -> Vector:
        count = len(self) * self.dtype.itemsize // np.dtype(dtype).itemsize
        return self.holding(self.builder.bitcast(self.raw, llvm_type(dtype, count)), dtype)

    def compare(self, operator: str, other: Operand) -> Any:
        name = {"i": "icmp_signed", "u": "icmp_unsigned", "f": "fcmp_ordered"}[self.dtype.kind]
        return getattr(self.builder, name)(operator, self.raw, self.like(other).raw)

    def where(self, condition: Any, otherwise: Operand) -> Vector:
        return self.holding(self.builder.select(condition, self.raw, self.like(otherwise).raw))

    def minimum(self, other: Operand) -> Vector:
        return self.where(self.compare("<", other), other)

    def maximum(self, other: Operand) -> Vector:
        return self.where(self.compare(">", other), other)

    def saturate(self, dtype: DTypeLike) -> Vector:
        """Clip to the range of a narrower dtype, and convert to it."""
        limits = np.iinfo(np.dtype(dtype).name)
        return self.maximum(int(limits.min)).minimum(int(limits.max)).astype(dtype)

    def first(self, operator: str, other: Operand) -> Vector:
        """The first lane for which the comparison holds, or the length if there is none."""
        flags = self.builder.bitcast(self.compare(operator, other), ir.IntType(len(self)))
        return self.holding(self.builder.zext(self.builder.cttz(flags, cgutils.false_bit), llvm_type(INT64)), INT64)

    def across(self, operation: str) -> Vector:
        """All integer lanes combined into one, by "add", "umin" or "umax"."""
        name = f"llvm.vector.reduce.{operation}.v{len(self)}i{8 * self.dtype.itemsize}"
        return self.holding(call_llvm(self.builder, name, llvm_type(self.dtype), [self.raw]))

    def pinned(self) -> Vector:
        """The same vector behind a free barrier, so that LLVM cannot merge the shuffles around it into slower ones."""
        count = len(self) * self.dtype.itemsize // 4
        floats = self.builder.bitcast(self.raw, ir.VectorType(ir.FloatType(), count))
        fenced = call_llvm(self.builder, f"llvm.arithmetic.fence.v{count}f32", floats.type, [floats])
        return self.holding(self.builder.bitcast(fenced, self.raw.type))

    def memory(self) -> Memory:
        """The bytes at this address. Having no known end, they are never checked."""
        return Memory(self.builder, self.builder.inttoptr(self.raw, cgutils.voidptr_t), np.dtype(np.uint8))


@dataclass(frozen=True)
class Memory:
    """A contiguous array, taken as flat. Loads and stores obey Numba's bounds checking, which is off by default."""

    builder: Any
    raw: Any
    dtype: np.dtype[Any]
    check: Callable[[Any], None] | None = None  # Given a pointer to a byte, it emits a test that the array holds it.

    def __add__(self, start: Vector | int) -> Memory:
        """The elements from `start` on."""
        index = llvm_type(INT64)(start) if isinstance(start, int) else start.astype(INT64).raw
        return replace(self, raw=self.builder.gep(self._pointer(1), [index]))

    def __getitem__(self, index: Vector | int) -> Vector:
        return self.load(index, 1)

    def view(self, dtype: DTypeLike) -> Memory:
        return replace(self, dtype=np.dtype(dtype))

    def load(self, start: Vector | int, count: int) -> Vector:
        return Vector(self.builder, self.builder.load(self._access(start, count), align=1), self.dtype)

    def store(self, start: Vector | int, vector: Vector) -> None:
        self.builder.store(vector.astype(self.dtype).raw, self._access(start, len(vector)), align=1)

    def stream(self, start: Vector | int, vector: Vector) -> None:
        """A non-temporal store, which bypasses the caches, at an address that is a multiple of the vector's size."""
        pointer = self._access(start, len(vector))
        store = self.builder.store(vector.raw, pointer, align=len(vector) * self.dtype.itemsize)
        store.set_metadata("nontemporal", self.builder.module.add_metadata([llvm_type(np.int32)(1)]))

    def prefetch(self, start: Vector | int) -> None:
        """Start to fetch this element's cache line, for writing. Any address is harmless."""
        hints = map(llvm_type(np.int32), (1, 3, 1))  # to write, kept in every cache, data
        call_llvm(self.builder, "llvm.prefetch.p0", ir.VoidType(), [(self + start).view(np.uint8)._pointer(1), *hints])

    def _access(self, start: Vector | int, count: int) -> Any:
        place = self + start
        if self.check:
            for byte in (0, count * self.dtype.itemsize - 1):
                self.check((place.view(np.uint8) + byte).raw)
        return place._pointer(count)

    def _pointer(self, count: int) -> Any:
        return self.builder.bitcast(self.raw, llvm_type(self.dtype, count).as_pointer())


def vector_code(function: Callable[..., Vector | None]) -> Callable[..., int]:
    """Let compiled code call `function`. Arrays arrive as `Memory`; integers, bools and the result are one int64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def wrap(kind: Any, raw: Any) -> Memory | Vector:
            if not isinstance(kind, types.Array):
                return Vector(builder, raw, INT64)
            array, dtype = context.make_array(kind)(context, builder, raw), np.dtype(kind.dtype.name)

            def check(byte: Any) -> None:
                offset = builder.sub(*(builder.ptrtoint(pointer, cgutils.intp_t) for pointer in (byte, array.data)))
                size = builder.mul(array.nitems, cgutils.intp_t(dtype.itemsize))
                cgutils.do_boundscheck(context, builder, offset, size)

            return Memory(builder, array.data, dtype, check if context.enable_boundscheck else None)

        result = function(*map(wrap, signature.args, values))
        return llvm_type(INT64)(0) if result is None else result.astype(INT64).raw

    def typer(*kinds: Any) -> Any:
        return types.int64(*(kind if isinstance(kind, types.Array) else types.int64 for kind in kinds)), emit

    return cast(Callable[..., int], as_intrinsic(function, typer))


def loop(start: Vector | int, stop: Vector, step: int = 1) -> Iterator[Vector]:
    """Like `range` with a positive step, but it emits a loop. LLVM will not unroll that, which also compiles faster."""
    builder, module = stop.builder, stop.builder.module
    with cgutils.for_range_slice(builder, stop.like(start).raw, stop.raw, stop.like(step).raw) as (index, _):
        yield stop.holding(index)
        last_block = builder.block
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = (hints, module.add_metadata(["llvm.loop.disable_nonforced"]))
    last_block.terminator.set_metadata("llvm.loop", hints)


def cases(value: Vector, options: Iterable[int]) -> Iterator[int]:
    """Compile the loop's body once for each option, as a constant. The kernel runs the one that equals `value`."""
    for option in options:
        with value.builder.if_then(value.compare("==", option)):
            yield option


class Variable:
    """A vector that changes inside a `loop`."""

    def __init__(self, start: Vector) -> None:
        self._start, self._slot = start, cgutils.alloca_once_value(start.builder, start.raw)

    @property
    def value(self) -> Vector:
        return self._start.holding(self._start.builder.load(self._slot))

    @value.setter
    def value(self, vector: Vector) -> None:
        vector.builder.store(vector.raw, self._slot)


def stack(lanes: Sequence[Vector]) -> Vector:
    """A vector of these single lanes."""
    raw = llvm_type(lanes[0].dtype, len(lanes))(ir.Undefined)
    for index, lane in enumerate(lanes):
        raw = lane.builder.insert_element(raw, lane.raw, llvm_type(np.int32)(index))
    return lanes[0].holding(raw)


def shuffle(a: Vector, b: Vector, lanes: Iterable[int]) -> Vector:
    """The given lanes of the concatenation of `a` and `b`, which must have the same type."""
    order = list(lanes)
    return a.holding(a.builder.shuffle_vector(a.raw, b.raw, llvm_type(np.int32, len(order))(order)))


def join(a: Vector, b: Vector) -> Vector:
    return shuffle(a, b, range(2 * len(a)))


def target_features() -> frozenset[str]:
    """The features, such as "avx2", of the processor that Numba compiles for."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))


def call_llvm(builder: Any, name: str, result_type: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def llvm_type(dtype: DTypeLike, count: int = 1) -> Any:
    lane = FLOATS.get(np.dtype(dtype)) or ir.IntType(8 * np.dtype(dtype).itemsize)
    return lane if count == 1 else ir.VectorType(lane, count)
