"""Putting rows together into a batch."""

import math
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minddata.core.dicts import boxed, holds_dict
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, with_leading_axis
from minddata.core.tensor import from_user, mark, spec_of
from minddata.core.types import Array
from minddata.engine.buffers import Buffers
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.values import Painter, Value, to_array
from minddata.engine.profile import timed
from minddata.engine.run.rows import Block, Loading, Row, finished, named, unwrapped
from minddata.transforms.annotations.instances import Instances

PADDING = "padded_batch(n, pad_info={}), or for images with boxes padded_batch(n, ragged=True)"


@dataclass
class Stacked:
    """A batch of the good rows among some rows. `errors` has the bad rows' errors, by their index among all."""

    batch: Row
    origins: list[str]
    errors: dict[int, DataError]

    def row(self, place: int) -> Row:
        return Row(tuple(_row_of(column, place) for column in self.batch.arrays()), self.origins[place])


def _row_of(column: Array, place: int) -> Any:
    if column.dtype == object:
        return column[place]
    if column.dtype.kind in "US":  # Narrow the dtype from the column's longest text to this row's own.
        return np.array(column[place].tolist(), column.dtype.kind)
    spec = spec_of(column)
    return mark(np.asarray(column)[place, ...], replace(spec, shape=column.shape[1:]))


class Collator:
    """Builds a batch of `count` rows. Workers `put` runs of rows into it in any order.

    `buffers` has the memory for each column. A `ragged` column becomes a list. With `skips`, a row's error is kept and
    not raised.
    """

    def __init__(
        self, count: int, buffers: Mapping[str, Buffers], ragged: Collection[str] = (), *, skips: bool = False
    ) -> None:
        self._stacks = [
            _RaggedStack(np.empty(count, object), memory) if name in ragged else Stack(name, [None] * count, memory)
            for name, memory in buffers.items()
        ]
        self._origins, self._skips = [""] * count, skips
        self._errors: dict[int, DataError] = {}

    def put_block(self, indices: range, block: Block) -> list[int]:
        """Put in the rows of a block. Returns the indices of the other rows, which the caller must `put` one by one."""
        places, done = block.places + indices.start, np.zeros(len(indices), bool)
        columns = list(zip(self._stacks, block.values, strict=True))
        if all(stack.takes(value) for stack, value in columns):
            done[block.places] = True
            for stack, value in columns:
                declined = stack.put_block(places, value)
                done[block.places[declined]] = False
        # A block's rows are all alike, so an error needs only the first one's origin. With `skips`, though, any row may
        # end up first in a batch.
        for place in block.places.tolist() if self._skips else block.places[:1]:
            self._origins[place + indices.start] = block.origin(place)
        return [indices[place] for place in (~done).nonzero()[0].tolist()]

    def put(self, indices: Sequence[int], rows: Iterable[Loading]) -> None:
        """Put in the rows at these indices. Without `skips`, this raises the error of the first bad row."""
        painter, origins, stacks = Painter(), self._origins, list(enumerate(self._stacks))
        errors = self._errors if self._skips else {}
        try:
            for index, row in zip(indices, rows, strict=True):
                try:
                    row = row if type(row) is Row else unwrapped(finished(row))
                    origins[index] = row.origin
                    for place, stack in stacks:
                        stack.put(index, row.values[place], painter)
                except DataError as error:
                    errors[index] = named(error, origins[index])
                    if not self._skips:
                        break
        finally:
            errors |= {index: named(error, origins[index]) for index, error in painter.finish().items()}
            if errors and not self._skips:
                raise (first := errors[min(errors)]) from first.__cause__

    def finish(self) -> Row:
        return Row(tuple(stack.finish(self._origins) for stack in self._stacks), batch_origin(self._origins))

    def errors_among(self, places: Sequence[int]) -> dict[int, DataError]:
        """The errors of the rows at these places, keyed by the index into `places`."""
        return {number: self._errors[place] for number, place in enumerate(places) if place in self._errors}

    def finish_part(self, places: Sequence[int]) -> Stacked:
        """A batch of only the good rows at these places. No place may be in two parts."""
        good = [place for place in places if place not in self._errors]
        origins = [self._origins[place] for place in good]
        values = tuple(stack.part(good).finish(origins) for stack in self._stacks if good)
        return Stacked(Row(values, batch_origin(origins) if good else ""), origins, self.errors_among(places))


def batch_origin(origins: Sequence[str]) -> str:
    return f"the batch that starts with {origins[0]}"


class Stack:
    """One column. A canvas is painted straight into the batch; arrays are copied at the end."""

    def __init__(self, name: str, rows: list[Any], buffers: Buffers) -> None:
        self._name = name
        self._buffers = buffers
        self._rows = rows
        """For each row: its array, or the batch's spec if the row is already written into the batch."""
        self._batch: Array | None = None
        self._spec: TensorSpec | None = None
        self._lock = threading.Lock()

    def put(self, index: int, value: Value, painter: Painter) -> None:
        if type(value) is Canvas and self._fits(spec := value.spec()):
            painter.add(index, value, self._allocate(spec), index)
            self._rows[index] = self._spec
        else:
            self._rows[index] = value if type(value) is np.ndarray else to_array(value)

    def part(self, places: list[int]) -> "Stack":
        """A stack of only these rows. If they are consecutive, it shares this stack's memory."""
        part = Stack(self._name, [self._rows[place] for place in places], self._buffers)
        if self._batch is not None and any(row is self._spec for row in part._rows):
            if places == list(range(places[0], places[-1] + 1)):
                part._spec, part._batch = self._spec, self._batch[places[0] : places[-1] + 1]
            else:  # In its default mode, `take` would go through a buffer of its own.
                self._batch.take(places, 0, part._allocate(self._spec), mode="clip")
        return part

    def takes(self, block: Value) -> bool:
        if not isinstance(block, Canvas):
            return isinstance(block, np.ndarray)
        return (spec := block.common_spec()) is not None and self._fits(spec)

    def put_block(self, indices: Array, block: Any) -> list[int]:
        """Returns the places among `indices` of the rows that the back end has declined."""
        if not isinstance(block, Canvas) and (
            block.dtype.kind in "US" or not self._fits(TensorSpec(block.dtype, block.shape[1:]))
        ):
            for place, index in enumerate(indices.tolist()):
                self._rows[index] = _row_of(block, place)
            return []
        for index in indices.tolist():
            self._rows[index] = self._spec
        batch = self._allocate(self._spec)
        if isinstance(block, Canvas):
            return block.backend.paint([(block, batch, indices)])
        batch[indices] = block
        return []

    def _fits(self, spec: TensorSpec) -> bool:
        """Whether a row of this spec fits the batch. The first row to arrive sets the batch's shape and dtype."""
        if spec is not self._spec:
            self._allocate(spec)
        return spec is self._spec or spec == self._spec

    def finish(self, origins: Sequence[str]) -> Array:
        return timed("batch", self._finish, origins)

    def _finish(self, origins: Sequence[str]) -> Array:
        rows, first = self._rows, self._rows[0]
        if all(map(holds_dict, rows)):
            return boxed(_stacked_by_key(self._name, [row.item() for row in rows], origins))
        is_text = first.dtype.kind in "US"
        facts, painted = _facts(first), self._spec
        for index, row in enumerate(rows):
            if row is not first and _facts(row) != facts and not (is_text and _is_text_like(row, first)):
                raise self._mismatch(first, origins[0], row, origins[index])
        spec = first if isinstance(first, TensorSpec) else spec_of(first)
        if any(getattr(row, "value_range", None) != spec.value_range for row in rows if row is not first):
            spec = spec.with_range(None)
        if is_text or (self._batch is None and not first.ndim):
            batch = np.array(rows)
        else:
            batch = self._allocate(spec)
            for index, row in enumerate(rows):
                if row is not painted:
                    batch[index] = row
        return mark(batch, with_leading_axis(spec, len(rows)))

    def _allocate(self, spec: Any) -> Array:
        if self._batch is not None:
            return self._batch
        with self._lock:
            if self._batch is None:
                self._spec = spec
                self._batch = self._buffers.empty((len(self._rows), *spec.shape), spec.dtype)
            return self._batch

    def _mismatch(self, first: Any, first_origin: str, other: Any, other_origin: str) -> DataError:
        ways_out = _way_to_one_shape(first, other), "Use TypeCast first", "Quantize all rows alike"
        one, another, way_out = next(
            fact for fact in zip(_facts(first), _facts(other), ways_out, strict=True) if str(fact[0]) != str(fact[1])
        )
        cause = f'"{self._name}" is {one} in {first_origin} but {another} in {other_origin}. {way_out}.'
        return DataError(cause, op="batch")


class _RaggedStack(Stack):
    """A ragged column. Until the user gets it, it is an array of arrays."""

    def __init__(self, arrays: Array, buffers: Buffers) -> None:
        self._arrays, self._buffers = arrays, buffers

    def put(self, index: int, value: Value, painter: Painter) -> None:
        if isinstance(value, Instances):
            value.traced()
        self._arrays[index] = value if isinstance(value, Instances) else painter.array(index, value)

    def part(self, places: list[int]) -> Stack:
        return _RaggedStack(self._arrays[places], self._buffers)

    def takes(self, block: Value) -> bool:
        return False

    def finish(self, origins: Sequence[str]) -> Array:
        """Draw the instance masks into one block of memory.

        This comes last, since it evicts all else from the CPU cache.
        """
        waiting = {index: value for index, value in enumerate(self._arrays) if isinstance(value, Instances)}
        sizes = [math.prod(value.shape) for value in waiting.values()]
        # Rounding up lets batches with other numbers of objects use the same blocks. Untouched pages cost nothing.
        memory = self._buffers.empty((1 << (sum(sizes) - 1).bit_length(),), Instances.dtype)
        for (index, value), size in zip(waiting.items(), sizes, strict=True):
            self._arrays[index], memory = value.masks(memory[:size]), memory[size:]
        return self._arrays


def _stacked_by_key(name: str, values: list[Any], origins: Sequence[str]) -> Any:
    """Stack dicts into one dict, as MindSpore does. Values other than arrays, numbers and text stay a list."""
    if all(isinstance(value, Mapping) for value in values):
        for value, origin in zip(values, origins, strict=True):
            if value.keys() != values[0].keys():
                cause = f'"{name}" has the keys {list(values[0])} in {origins[0]} but {list(value)} in {origin}'
                raise DataError(f"{cause}. Use ragged=[...] or per_batch_map.", op="batch")
        return {key: _stacked_by_key(f"{name}.{key}", [value[key] for value in values], origins) for key in values[0]}
    try:
        arrays = list(map(from_user, values))
    except (TypeError, ValueError):
        return values
    return Stack(name, arrays, Buffers()).finish(origins)


def _facts(row: Any) -> tuple[Any, ...]:
    return row.shape, row.dtype, getattr(row, "quantization", None)


def _way_to_one_shape(*rows: Any) -> str:
    if all(len(row.shape) == 1 and row.dtype == np.uint8 for row in rows):
        return f"Decode first if these are files, or use {PADDING}"
    way_out = f"Resize or crop first, or use {PADDING}"
    item_shapes = {row.shape[1:] for row in rows}
    # Boxes, for example, are (n, 4).
    if len(item_shapes) == 1 and all(length <= 8 for length in item_shapes.pop()[:1]):
        return f"{way_out}. If it has a row for each object, use ragged=True"
    sizes = {row.shape[-2:] if getattr(row, "layout", None) == "CHW" else row.shape[:2] for row in rows}
    if [len(size) for size in sizes] == [2, 2] and len(short_sides := set(map(min, sizes))) == 1:
        (side,) = short_sides
        return f"{way_out}. Resize with one number keeps the aspect, unlike Resize({(side, side)})"
    return way_out


def _is_text_like(row: Any, first: Any) -> bool:
    return bool(row.shape == first.shape and row.dtype.kind == first.dtype.kind)
