"""The step that stacks rows."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from minddata.core.arguments import checked, integer
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, with_leading_axis
from minddata.datasets.iteration.bad_samples import error_mode, surviving, surviving_among
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits, regroup
from minddata.datasets.roles import FOR_EACH_OBJECT
from minddata.datasets.steps.columns import Columns
from minddata.datasets.steps.order import ENDLESS_ROUNDS
from minddata.datasets.steps.stacks import Stacks
from minddata.engine.buffers import Buffers
from minddata.engine.run.collate import Collator
from minddata.engine.run.rows import BLOCK_TRIES, Loading, Outcome, Row
from minddata.engine.workers.pace import MOST_ROWS, Pace, equal_runs
from minddata.engine.workers.pool import Parts

Put = Callable[[range, list[int]], None]
"""Loads the rows with these indices and visits into a batch."""


@dataclass(frozen=True)
class BatchInfo:
    """What a `batch_size` function and `per_batch_map` are told. Both numbers count from 0."""

    _epoch: int
    _batch: int

    def get_epoch_num(self) -> int:
        return self._epoch

    def get_batch_num(self) -> int:
        return self._batch


BatchSize = int | Callable[[BatchInfo], int]


class Batch(Node):
    batches = computes = True
    has_ordinary_groups = True
    """Whether any consecutive rows can form a batch, so that a framework may choose the rows of each."""

    def __init__(self, node: Node, size: BatchSize, drop_remainder: bool, ragged: bool | Columns = False) -> None:
        super().__init__(node)
        self._ragged = ragged_columns(node, ragged)
        self.size = size if callable(size) else checked("batch_size", size, integer(1))
        self.drop_remainder = drop_remainder
        self._buffers: dict[str, Buffers] = defaultdict(Buffers)
        self.specs = self._batched(node.specs)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        epoch, pace = context.epoch % ENDLESS_ROUNDS, Pace(context.pool)
        sizes = (self._size_of(BatchInfo(epoch, number)) for number in itertools.count(first))
        mode = error_mode(self.input, context)
        # Ranks must give the same number of batches, so in a sharded pipeline a skipped row only shortens its batch.
        shortens = mode == ErrorSamplesMode.SKIP and any(step.deals for step in self.walk())
        spans = self._rows(context, ErrorSamplesMode.REPLACE if shortens else mode, inner)
        in_bulk, number = mode == ErrorSamplesMode.RETURN and self.batches_at_once > 1, first
        for rows, is_full in regroup(spans, sizes, in_bulk=in_bulk):
            if in_bulk and rows.length > self._size_of(BatchInfo(epoch, number)):
                yield (span := self._long_span(rows, context, BatchInfo(epoch, number), pace))
                number += span.length
            elif is_full or not self.drop_remainder:
                kept = without_stand_ins(rows, context) if shortens else rows
                yield self._span(kept, context, BatchInfo(epoch, number), pace)
                number += 1

    def _rows(self, context: Context, mode: ErrorSamplesMode, cursor: Cursor) -> Iterator[Span]:
        if mode == ErrorSamplesMode.RETURN:
            return context.spans_of(self.input, cursor)
        if self._stacks:
            return surviving_among(functools.partial(self._stacks.found, context, mode), mode, context, cursor)
        return surviving(functools.partial(context.spans_of, self.input), mode, context, cursor)

    @functools.cached_property
    def _stacks(self) -> Stacks | None:
        """The node that stacks rows ahead of time when bad samples are skipped or replaced.

        It is None if rows must go one by one: where they may be slow to load, or where a batch is more than their
        stack.
        """
        is_plain = (
            type(self) is Batch and not callable(self.size) and all(spec.dtype != object for spec in self.input.specs)
        )
        are_quick = self.indexed and not any(step.has_user_code or step.workers > 1 for step in self.walk())
        return Stacks(self) if is_plain and are_quick and not self.input.batches else None

    @property
    def batches_at_once(self) -> int:
        """The most batches that are planned as one block and painted into one array. It is 1 if shapes may vary."""
        if callable(self.size) or not self._stacks or any(spec.nbytes is None for spec in self.input.specs):
            return 1
        return max(MOST_ROWS // int(self.size), 1)

    def feeders(self, on_error: ErrorSamplesMode) -> Sequence[Node]:
        return [self._stacks] if on_error != ErrorSamplesMode.RETURN and self._stacks else self.inputs

    def with_inputs(self, *inputs: Node) -> Self:
        step = super().with_inputs(*inputs)
        vars(step).pop("_stacks", None)
        return step

    def _span(self, rows: Span, context: Context, info: BatchInfo, pace: Pace) -> Span:
        stacked = rows.stacked if rows.stacked and len(rows.stacked.origins) == rows.length else None

        def load(visit: int) -> Row | Parts[Row]:
            if stacked:
                batch: Row = stacked.batch
                return batch
            put, finish = self._begin(rows, context, info, visit)
            runs = pace.runs_of_batch(rows.length)

            def do(number: int) -> None:
                with pace.timing(len(indices := runs[number])):
                    put(indices, [visit] * len(indices))

            return Parts(len(runs), do, finish)

        return Span(
            length=1,
            load=lambda _, visits: map(load, visits),
            keys=lambda indices: rows.keys([0]) * len(indices),
            identity=lambda _: None,
            after=lambda _: [info.get_batch_num() + 1, rows.after(rows.length - 1)],
            samples=rows.length * rows.samples,
            is_loaded=bool(stacked),
        )

    def _long_span(self, rows: Span, context: Context, first: BatchInfo, pace: Pace) -> Span:
        """One span of many full batches, since planning a block takes about as long for a few rows as for a hundred."""
        size, at_once = self._size_of(first), self.batches_at_once

        def together(indices: Indices, visits: Visits) -> Iterator[Loading]:
            if len(indices) == 1:
                own = rows.cut(indices[0] * size, (indices[0] + 1) * size)
                return self._span(own, context, first, pace).load([0], visits)
            picks = [row for index in indices for row in range(index * size, (index + 1) * size)]
            with pace.timing(len(picks)):
                collator = self.collated(rows, picks, [visit for visit in visits for _ in range(size)], context)
                starts = range(0, len(picks), size)
                return iter([_batch_or_error(collator, range(start, start + size)) for start in starts])

        def load(indices: Indices, visits: Visits) -> Iterator[Loading]:
            for start in range(0, len(indices), at_once):
                yield from together(indices[start : start + at_once], visits[start : start + at_once])

        return Span(
            length=rows.length // size,
            load=load,
            keys=lambda indices: rows.keys([index * size for index in indices]),
            identity=lambda _: None,
            after=lambda index: [first.get_batch_num() + index + 1, rows.after((index + 1) * size - 1)],
            samples=size * rows.samples,
            pace=pace,
        )

    def _begin(self, rows: Span, context: Context, info: BatchInfo, visit: int) -> tuple[Put, Callable[[], Row]]:
        """Start a batch. Returns a function that puts a run of rows into it, and a function that finishes it."""
        collator = self._collator(rows.length, context)
        return functools.partial(self._fill, collator, rows, context), collator.finish

    def collated(self, rows: Span, picks: list[int], visits: list[int], context: Context) -> Collator:
        """A collator filled with the rows at `picks`. It keeps the errors of bad rows, and does not raise them."""
        collator, picked = self._collator(len(picks), context, skips=True), rows.select(len(picks), picks.__getitem__)
        for run in equal_runs(len(picks), MOST_ROWS):
            self._fill(collator, picked, context, run, visits[run.start : run.stop])
        return collator

    def _collator(self, count: int, context: Context, *, skips: bool = False) -> Collator:
        buffers = {name: self._memory(name, context) for name in self.columns}
        return Collator(count, buffers, self._ragged, skips=skips)

    def _fill(self, collator: Collator, rows: Span, context: Context, indices: range, visits: list[int]) -> None:
        backend, failures, left = context.runtime.backend, context.failed_blocks, list(indices)
        is_worth_a_block = backend and len(indices) >= backend.least_block and failures[self, backend] < BLOCK_TRIES
        if rows.load_block and is_worth_a_block:
            block = rows.load_block(indices, visits)
            left = collator.put_block(indices, block) if block else left
            failures[self, backend] = failures[self, backend] + 1 if len(left) == len(indices) else 0
        if left:
            collator.put(left, rows.load(left, [visits[index - indices.start] for index in left]))

    def _memory(self, column: str, context: Context) -> Buffers:
        return context.runtime.lender or self._buffers[column]

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        """Not if bad samples are skipped or replaced: a batch's rows then depend on loading all earlier rows."""
        return self.indexed and not callable(self.size) and (on_error == ErrorSamplesMode.RETURN or self.input.batches)

    def _size_of(self, info: BatchInfo) -> int:
        size: int = checked("batch_size", self.size(info), integer(1)) if callable(self.size) else self.size
        return size

    def _batched(self, specs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
        """The specs of the first batch, as in MindSpore."""
        size, rows = None if callable(self.size) else self.size, self.input.length()
        if size and not self.drop_remainder and not self.endless:
            size = None if rows is None else min(size, rows)
        return self._with_length(specs, size)

    def _with_length(self, specs: Sequence[TensorSpec], size: int | None) -> tuple[TensorSpec, ...]:
        columns = zip(self.input.columns, specs, strict=True)
        return tuple(
            TensorSpec(object, (size,)) if name in self._ragged else with_leading_axis(x, size) for name, x in columns
        )

    def is_even(self) -> bool:
        """Whether every batch is sure to have as many rows as the first."""
        rows = self.input.length()
        if callable(self.size):
            return False
        return self.drop_remainder or self.endless or (rows is not None and (rows < self.size or not rows % self.size))

    def length(self) -> int | None:
        rows = self.input.length()
        if rows is None or callable(self.size):
            return None
        return int(rows // self.size if self.drop_remainder else -(-rows // self.size))

    def fingerprint(self) -> str:
        size = "a function" if callable(self.size) else self.size
        ragged = f", ragged={self._ragged}" if self._ragged else ""
        return f"batch({size}{', drop_remainder=True' * self.drop_remainder}{ragged})"


def _batch_or_error(collator: Collator, places: range) -> Outcome:
    """The batch of the rows at these places, or its first error."""
    if errors := collator.errors_among(places):
        return errors[min(errors)]
    try:
        return collator.finish_part(places).batch
    except DataError as error:
        return error


def without_stand_ins(rows: Span, context: Context) -> Span:
    """A batch's rows without those that replace bad ones. If every row is bad, one replacement stays."""
    keys = rows.keys(range(rows.length)) if context.dropped else ()
    if context.dropped.keys().isdisjoint(keys):
        return rows
    kept = [index for index, key in enumerate(keys) if key not in context.dropped] or [0]
    return rows.select(len(kept), kept.__getitem__)._replace(after=lambda _: rows.after(rows.length - 1))


def batch_size_of(node: Node) -> int:
    """The last batch step's size: 1 if there is none, -1 if it is a function."""
    sizes = [step.size for step in node.walk() if isinstance(step, Batch)] or [1]
    return -1 if callable(sizes[-1]) else int(sizes[-1])


def batch_length_is_unsure(node: Node, *, of_any_batch: bool) -> bool:
    """Whether the first batch (or with `of_any_batch`, any batch) may have another length than the specs give."""
    is_uneven = any(isinstance(step, Batch) and not step.is_even() for step in node.walk())
    is_reordered = any(step.batches and (step.picks_rows or step.shuffles) for step in node.walk())
    return is_uneven and (is_reordered or of_any_batch)


def ragged_columns(node: Node, ragged: bool | Columns) -> list[str]:
    if not isinstance(ragged, bool):
        return [node.columns[place] for place in node.places("batch: ragged", ragged)]
    if not ragged:
        return []
    if not node.roles:
        raise ValueError(f"batch: nothing says which of {', '.join(node.columns)} are ragged. Name them: ragged=[...]")
    roles, specs = node.column_roles(), dict(zip(node.columns, node.specs, strict=True))
    maps = [name for name, role in roles.items() if role == "instances" and len(specs[name].shape or ()) == 2]
    return [name for name, role in roles.items() if role in FOR_EACH_OBJECT and name not in maps]
