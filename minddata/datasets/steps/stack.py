"""Putting one column of a batch together."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import mark, spec_of
from minddata.core.types import Array
from minddata.datasets.node import with_leading_axis
from minddata.engine.buffers import Buffers
from minddata.engine.canvas import Canvas, Value
from minddata.engine.profile import timed


class Stack:
    """Workers `put` rows in any order. A canvas is painted straight into the batch; arrays are copied at the end."""

    def __init__(self, name: str, count: int, buffers: Buffers) -> None:
        self._name = name
        self._buffers = buffers
        self._rows: list[Any] = [None] * count
        """An array, or the spec of a canvas that is in the batch already."""
        self._batch: Array | None = None
        self._spec: TensorSpec | None = None
        self._lock = threading.Lock()

    def put(self, index: int, value: Value) -> None:
        if not isinstance(value, Canvas):
            self._rows[index] = value
            return
        spec = value.spec
        batch = self._allocate(spec) if self._batch is None else self._batch
        if spec is self._spec or (batch.shape[1:] == spec.shape and batch.dtype == spec.dtype):
            value.paint(batch[index])
            self._rows[index] = spec
        else:
            self._rows[index] = value.to_array()

    def finish(self, origins: Sequence[str]) -> Array:
        return timed("batch", self._finish, origins)

    def _finish(self, origins: Sequence[str]) -> Array:
        rows, first = self._rows, self._rows[0]
        is_text = first.dtype.kind in "US"
        facts = _facts(first)
        for index, row in enumerate(rows):
            if row is not first and _facts(row) != facts and not (is_text and _is_text_like(row, first)):
                raise self._mismatch(first, origins[0], row, origins[index])
        spec = first if isinstance(first, TensorSpec) else spec_of(first)
        if is_text or (self._batch is None and not first.ndim):
            batch = np.array(rows)
        else:
            batch = self._allocate(spec)
            for index, row in enumerate(rows):
                if not isinstance(row, TensorSpec):
                    batch[index] = row
        return mark(batch, with_leading_axis(spec, len(rows)))

    def _allocate(self, spec: Any) -> Array:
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


def _facts(row: Any) -> tuple[Any, ...]:
    return row.shape, row.dtype, getattr(row, "quantization", None)


def _way_to_one_shape(*rows: Any) -> str:
    if all(len(row.shape) == 1 and row.dtype == np.uint8 for row in rows):
        return "Decode first if these are files, or use padded_batch"
    sizes = {row.shape[-2:] if getattr(row, "layout", None) == "CHW" else row.shape[:2] for row in rows}
    way_out = "Resize or crop first, or use padded_batch"
    if [len(size) for size in sizes] == [2, 2] and len(short := set(map(min, sizes))) == 1:
        return f"{way_out}. Resize with one number keeps the aspect, unlike Resize({(*short, *short)})"
    return way_out


def _is_text_like(row: Any, first: Any) -> bool:
    return bool(row.shape == first.shape and row.dtype.kind == first.dtype.kind)
