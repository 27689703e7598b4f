"""Inner loops written with explicit integer vectors, which LLVM fits to whatever CPU it compiles for.

Numba widens integer arithmetic to 64 bits and has no shuffles. A function marked `@routine` instead runs once, while a
kernel that calls it is compiled, and each operation on its arguments emits an instruction. So Python's own loops and
lists are unrolled and cost nothing, while `loop` and `cases` become loops and branches of the kernel.

Nothing here checks bounds: the calling kernel must.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@dataclass
class Value:
    """An integer or a vector of them. Arithmetic wraps, and an int or a scalar operand applies to every lane."""

    builder: Any
    raw: Any

    @property
    def lanes(self) -> int:
        return cast(int, getattr(self.raw.type, "count", 1))

    @property
    def bits(self) -> int:
        return cast(int, getattr(self.raw.type, "element", self.raw.type).width)

    def __add__(self, other: Value | int) -> Value:
        return self._emit("add", self.like(other).raw)

    def __sub__(self, other: Value | int) -> Value:
        return self._emit("sub", self.like(other).raw)

    def __mul__(self, other: Value | int) -> Value:
        return self._emit("mul", self.like(other).raw)

    def __and__(self, other: Value | int) -> Value:
        return self._emit("and_", self.like(other).raw)

    def __rshift__(self, count: int) -> Value:
        return self._emit("ashr", self.like(count).raw)

    def __getitem__(self, lanes: slice | Sequence[int]) -> Value:
        """The given lanes, in the given order."""
        picked = list(range(self.lanes)[lanes] if isinstance(lanes, slice) else lanes)
        return self._emit("shuffle_vector", self.raw, ir.Constant(_type(32, len(picked)), picked))

    def like(self, other: Value | int) -> Value:
        """`other` with this value's lanes and bits."""
        if isinstance(other, int):
            return Value(self.builder, ir.Constant(self.raw.type, [other] * self.lanes if self.lanes > 1 else other))
        other = other.astype(self.bits)
        return other if other.lanes == self.lanes else stack([other] * self.lanes)

    def astype(self, bits: int, *, signed: bool = True) -> Value:
        """Each lane cut or extended to `bits`."""
        extend = "sext" if signed else "zext"
        return self._emit("trunc" if bits < self.bits else extend, _type(bits, self.lanes))

    def view(self, bits: int) -> Value:
        """The same bytes as lanes of another width."""
        return self._emit("bitcast", _type(bits, self.lanes * self.bits // bits))

    def clip(self, low: int, high: int) -> Value:
        result = self.raw
        for comparison, limit in ((">", self.like(low).raw), ("<", self.like(high).raw)):
            result = self.builder.select(self.builder.icmp_signed(comparison, result, limit), result, limit)
        return Value(self.builder, result)

    def pinned(self) -> Value:
        """The same vector, but LLVM cannot merge the shuffles before and after it into slower ones. Costs nothing."""
        count = self.lanes * self.bits // 32
        floats = self.builder.bitcast(self.raw, ir.VectorType(ir.FloatType(), count))
        fenced = _call(self.builder, f"llvm.arithmetic.fence.v{count}f32", floats.type, [floats])
        return Value(self.builder, self.builder.bitcast(fenced, self.raw.type))

    def spread(self, lanes: Sequence[int], bits: int) -> Value:
        """The given lanes, in the given order, extended with zeros to `bits`."""
        zeros = [self.lanes] * (bits // self.bits - 1)
        return join(self, self.like(0))[[index for lane in lanes for index in (lane, *zeros)]].pinned().view(bits)

    def pointer(self) -> Pointer:
        """The bytes at this address."""
        return Pointer(self.builder, self.builder.inttoptr(self.raw, _type(8).as_pointer()), 8)

    def _emit(self, instruction: str, *operands: Any) -> Value:
        return Value(self.builder, getattr(self.builder, instruction)(self.raw, *operands))


@dataclass
class Pointer:
    """A place in an array of `bits`-wide integers. Adding to it counts in elements."""

    builder: Any
    raw: Any
    bits: int

    def __add__(self, count: Value | int) -> Pointer:
        index = _type(64)(count) if isinstance(count, int) else count.astype(64).raw
        return Pointer(self.builder, self.builder.gep(self.raw, [index]), self.bits)

    def __getitem__(self, index: Value | int) -> Value:
        return (self + index).load(1)

    def view(self, bits: int) -> Pointer:
        return Pointer(self.builder, self.builder.bitcast(self.raw, _type(bits).as_pointer()), bits)

    def load(self, lanes: int) -> Value:
        place = self.builder.bitcast(self.raw, _type(self.bits, lanes).as_pointer())
        return Value(self.builder, self.builder.load(place, align=1))

    def store(self, value: Value) -> None:
        self.builder.store(value.raw, self.builder.bitcast(self.raw, value.raw.type.as_pointer()), align=1)

    def prefetch(self) -> None:
        """Start to fetch this cache line, for writing. Any address is harmless."""
        arguments = [self.view(8).raw, *map(_type(32), (1, 3, 1))]  # to write, kept in every cache, data
        _call(self.builder, "llvm.prefetch.p0", ir.VoidType(), arguments)


class Sum:
    """A vector that is added to inside a `loop`. `beside` is any value of the same routine."""

    def __init__(self, beside: Value, bits: int, lanes: int, start: int) -> None:
        self._builder = beside.builder
        self._slot = cgutils.alloca_once_value(self._builder, ir.Constant(_type(bits, lanes), [start] * lanes))

    def add(self, value: Value) -> None:
        self._builder.store((self.total() + value).raw, self._slot)

    def total(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))


def stack(scalars: Sequence[Value]) -> Value:
    """A vector with these lanes."""
    builder = scalars[0].builder
    vector = ir.Constant(_type(scalars[0].bits, len(scalars)), ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar.raw, _type(32)(lane))
    return Value(builder, vector)


def join(first: Value, second: Value) -> Value:
    """The lanes of one vector, then those of another of its type."""
    lanes = list(range(2 * first.lanes))
    mask = ir.Constant(_type(32, len(lanes)), lanes)
    return Value(first.builder, first.builder.shuffle_vector(first.raw, second.raw, mask))


def gather(places: Sequence[Pointer]) -> Value:
    """A vector of the elements at these places. Loading each into every lane and blending spares the shuffle units."""
    count = len(places)
    result, *others = (stack([place[0]] * count).pinned() for place in places)
    for lane, other in enumerate(others, 1):
        result = join(result, other)[[index + count * (index == lane) for index in range(count)]].pinned()
    return result


def multiply_high(vector: Value, factor: Value) -> Value:
    """The upper 16 bits of each product of 16-bit lanes."""
    return ((vector.astype(32) * vector.like(factor).astype(32)) >> 16).astype(16)


def multiply_pairs(unsigned: Value, signed: Value) -> Value:
    """Multiply two vectors of bytes and add each pair of neighbouring products, clipped to 16 bits."""
    even, odd = (unsigned[start::2].astype(32, signed=False) * signed[start::2].astype(32) for start in (0, 1))
    return (even + odd).clip(-(1 << 15), (1 << 15) - 1).astype(16)


def pack(first: Value, second: Value, *, signed: bool = True) -> Value:
    """Clip two vectors to lanes of half the bits, and alternate them 8 bytes at a time, as one x86 instruction does."""
    bits = first.bits // 2
    low = -(1 << bits - 1) if signed else 0
    both = join(first, second).clip(low, low + (1 << bits) - 1).astype(bits).view(64)
    half = both.lanes // 2
    return both[[lane + start for lane in range(half) for start in (0, half)]].pinned().view(bits)


def loop(start: Value | int, stop: Value, step: int = 1) -> Iterator[Value]:
    """Like `range` with a positive step, but in the kernel. LLVM leaves it as written, which also compiles faster."""
    builder, module = stop.builder, stop.builder.module
    with cgutils.for_range_slice(builder, stop.like(start).raw, stop.raw, stop.like(step).raw) as (index, _):
        yield Value(builder, index)
        last_block = builder.block
    hints = ir.MDValue(module, [], name=str(len(module.metadata)))
    hints.operands = (hints, module.add_metadata(["llvm.loop.disable_nonforced"]))
    last_block.terminator.set_metadata("llvm.loop", hints)


def cases(value: Value, options: Iterable[int]) -> Iterator[int]:
    """Compile the loop's body once for each option, as a constant. The kernel runs the one that equals `value`."""
    for option in options:
        with value.builder.if_then(value.builder.icmp_signed("==", value.raw, value.like(option).raw)):
            yield option


def routine(body: Callable[..., None]) -> Callable[..., None]:
    """Let kernels call `body`, which gets each array as a `Pointer` and each integer or bool as a 64-bit `Value`."""

    def emit(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        def wrap(kind: Any, raw: Any) -> Pointer | Value:
            if isinstance(kind, types.Array):
                return Pointer(builder, context.make_array(kind)(context, builder, raw).data, kind.dtype.bitwidth)
            return Value(builder, context.cast(builder, raw, kind, types.int64))

        body(*map(wrap, signature.args[0], cgutils.unpack_tuple(builder, packed[0])))

    def declare(typing_context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), emit

    declare.__name__ = body.__name__
    return cast(Callable[..., None], intrinsic(declare))


@routine
def copy_bytes(to: Pointer, source: Pointer, start: Value, count: Value) -> None:
    """``to[:count] = source.flat[start : start + count]``, which Numba is slow to compile."""
    cgutils.raw_memcpy(to.builder, to.raw, (source + start).raw, count.raw, 1)


def _call(builder: Any, name: str, result_type: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _type(bits: int, lanes: int = 1) -> Any:
    return ir.IntType(bits) if lanes == 1 else ir.VectorType(ir.IntType(bits), lanes)
