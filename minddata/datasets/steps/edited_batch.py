"""Batches whose rows are looked at together, and changed, before they are stacked."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minddata.core.composite import Function
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.ops import apply_all, fingerprint
from minddata.core.random import RandomStream, derive, sample_stream
from minddata.core.spec import UNKNOWN
from minddata.core.tensor import as_column, to_callable, without_pil_mark
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.batch import Batch, BatchInfo, BatchSize, Put
from minddata.datasets.steps.columns import Columns, Wiring
from minddata.engine.profile import timed
from minddata.engine.run.collate import Stack, batch_origin
from minddata.engine.run.rows import Row, computed, named, unwrapped
from minddata.engine.usercode.calls import UserCode
from minddata.transforms.geometry.padding import PadEnd

PadInfo = Mapping[str, tuple[Sequence[int | None] | None, Any] | None]
Lists = Sequence[Sequence[Array]]
"""For each column, the array of each row."""


class _EditedBatch(Batch):
    def _edit(self, columns: Lists, context: Context, key: int, info: BatchInfo) -> Lists:
        raise NotImplementedError

    def _begin(self, rows: Span, context: Context, info: BatchInfo, visit: int) -> tuple[Put, Callable[[], Row]]:
        held: list[Any] = [None] * rows.length

        def hold(indices: range, visits: list[int]) -> None:
            for index, row in zip(indices, computed(rows.load(indices, visits)), strict=True):
                held[index] = unwrapped(row)

        def stacked(name: str, arrays: Sequence[Array], origins: list[str]) -> Array:
            if name in self._ragged:
                return np.fromiter(arrays, object)
            origins = origins if len(origins) == len(arrays) else [f"row {i}" for i in range(len(arrays))]
            return Stack(name, list(arrays), self._memory(name, context)).finish(origins)

        def finish() -> Row:
            origins, columns = [row.origin for row in held], list(zip(*(row.values for row in held), strict=True))
            try:
                edited = self._edit(columns, context, rows.keys([0])[0] ^ visit, info)
            except DataError as error:
                raise named(error, batch_origin(origins)) from error.__cause__
            return Row(tuple(map(stacked, self.columns, edited, itertools.repeat(origins))), batch_origin(origins))

        return hold, finish


class MappedBatch(_EditedBatch):
    def __init__(
        self,
        node: Node,
        size: BatchSize,
        drop_remainder: bool,
        function: Callable[..., Any],
        inputs: Columns | None = None,
        outputs: Columns | None = None,
        workers: int | None = None,
        processes: bool = False,
    ) -> None:
        if not callable(function):
            raise TypeError(f"per_batch_map must be callable, but is {function!r}")
        super().__init__(node, size, drop_remainder)
        self._name = fingerprint(Function(function))
        self._wiring = Wiring("per_batch_map", node, node.columns if inputs is None else inputs, outputs)
        self._code = UserCode(functools.partial(_call_on_lists, function), workers, processes)
        self.columns = self._wiring.columns
        self.specs = self._wiring.put(self.specs, [UNKNOWN] * len(self._wiring.outputs))
        self.streams += 1
        self.workers = self._code.workers

    def _edit(self, columns: Lists, context: Context, key: int, info: BatchInfo) -> Lists:
        key = derive(key, self.streams - 1)
        results = timed("per_batch_map", self._code.call, context.runtime, key, self._wiring.take(columns), info, key)
        return self._wiring.put(columns, results)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return super().can_move(on_error) and self._code.can_move

    def fingerprint(self) -> str:
        return f"{super().fingerprint()} with per_batch_map {self._name}({self._wiring})"


def _call_on_lists(function: Callable[..., Any], columns: Lists, info: BatchInfo, key: int) -> list[list[Array]]:
    token = sample_stream.set(RandomStream(key))
    try:
        result = function(*(list(map(to_callable, column)) for column in columns), info)
        results = result if isinstance(result, tuple) else (result,)
        lists = [[without_pil_mark(as_column(value)).copy() for value in column] for column in results]
    except Exception as error:
        raise DataError(f"{type(error).__name__}: {error}", op="per_batch_map") from error
    finally:
        sample_stream.reset(token)
    if not all(lists):
        raise DataError("it returned an empty column", op="per_batch_map")
    return lists


class PaddedBatch(_EditedBatch):
    def __init__(
        self, node: Node, size: BatchSize, drop_remainder: bool, pad_info: PadInfo, ragged: Sequence[str] = ()
    ) -> None:
        super().__init__(node, size, drop_remainder, list(ragged) or False)
        if not isinstance(pad_info, Mapping):
            raise TypeError(f"pad_info must map column names to (shape, value), but is {pad_info!r}")
        self._pads: dict[int, tuple[Sequence[int | None] | None, Any]] = {}
        specs = list(node.specs)
        for name, rule in (pad_info or {name: None for name in node.columns if name not in ragged}).items():
            (place,) = node.places("padded_batch", name)
            if rule is not None and not (isinstance(rule, list | tuple) and len(rule) == 2):
                raise TypeError(f'pad_info must give "{name}" a (shape, value) pair, but gives {rule!r}')
            shape, value = rule or (None, None)
            checked_pad = PadEnd(shape or (), value)
            self._pads[place] = None if shape is None else checked_pad.pad_shape, checked_pad.pad_value
            if specs[place].shape:
                specs[place] = replace(specs[place], shape=_padded_shape(shape, specs[place].shape or ()))
        self.specs = self._batched(specs)

    def _edit(self, columns: Lists, context: Context, key: int, info: BatchInfo) -> Lists:
        columns = list(columns)
        for place, (shape, value) in self._pads.items():
            largest = tuple(map(max, zip(*(array.shape for array in columns[place]), strict=False)))
            pad = PadEnd(_padded_shape(shape, largest), value)
            try:
                columns[place] = [apply_all([pad], (array,))[0] for array in columns[place]]
            except DataError as error:
                raise DataError(f'"{self.input.columns[place]}": {error.cause}', op="padded_batch") from None
        return columns

    def fingerprint(self) -> str:
        pads = {self.input.columns[place]: rule for place, rule in self._pads.items()}
        return f"padded_{super().fingerprint()} of {pads}"


def _padded_shape(wanted: Sequence[int | None] | None, largest: Sequence[int | None]) -> tuple[int | None, ...]:
    if wanted is None:
        return tuple(largest)
    by_axis = dict(enumerate(largest))
    return tuple(by_axis.get(axis) if length is None else length for axis, length in enumerate(wanted))
