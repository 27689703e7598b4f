"""The step that stacks rows."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from minddata.core.arguments import checked, integer
from minddata.core.config import ErrorSamplesMode
from minddata.core.spec import TensorSpec, with_leading_axis
from minddata.datasets.iteration.loading import guarded
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.spans import Cursor, Span, regroup
from minddata.datasets.roles import FOR_EACH_OBJECT
from minddata.datasets.steps.columns import Columns
from minddata.datasets.steps.order import ENDLESS_ROUNDS
from minddata.engine.buffers import Buffers
from minddata.engine.run.collate import Collator
from minddata.engine.run.pace import Pace
from minddata.engine.run.pool import Parts
from minddata.engine.run.rows import BLOCK_TRIES, Row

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

    def __init__(self, node: Node, size: BatchSize, drop_remainder: bool, ragged: bool | Columns = False) -> None:
        super().__init__(node)
        self._ragged = _ragged_columns(node, ragged)
        self.size = size if callable(size) else checked("batch_size", size, integer(1))
        self.drop_remainder = drop_remainder
        self._buffers: dict[str, Buffers] = defaultdict(Buffers)
        self.specs = self._batched(node.specs)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        epoch, pace = context.epoch % ENDLESS_ROUNDS, Pace(context.pool)
        sizes = (self._size_of(BatchInfo(epoch, number)) for number in itertools.count(first))
        for number, (rows, is_full) in enumerate(regroup(guarded(self.input, context, inner), sizes), first):
            if is_full or not self.drop_remainder:
                yield self._span(rows, context, BatchInfo(epoch, number), pace)

    def _span(self, rows: Span, context: Context, info: BatchInfo, pace: Pace) -> Span:
        def load(visit: int) -> Parts[Row]:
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
        )

    def _begin(self, rows: Span, context: Context, info: BatchInfo, visit: int) -> tuple[Put, Callable[[], Row]]:
        """How to put each run of rows into a new batch, and how to finish that."""
        buffers = {name: None if name in self._ragged else self._memory(name, context) for name in self.columns}
        collator = Collator(rows.length, buffers)

        def put(indices: range, visits: list[int]) -> None:
            backend, failures, left = context.runtime.backend, context.failed_blocks, list(indices)
            is_worth_a_block = backend and len(indices) >= backend.least_block and failures[self, backend] < BLOCK_TRIES
            if rows.load_block and is_worth_a_block:
                block = rows.load_block(indices, visits)
                left = collator.put_block(indices, block) if block else left
                failures[self, backend] = failures[self, backend] + 1 if len(left) == len(indices) else 0
            if left:
                collator.put(left, rows.load(left, visits[: len(left)]))

        return put, collator.finish

    def _memory(self, column: str, context: Context) -> Buffers:
        return context.runtime.lender or self._buffers[column]

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        """Where bad samples give way, only loading the earlier rows tells which rows a batch has."""
        return self.indexed and not callable(self.size) and (on_error == ErrorSamplesMode.RETURN or self.input.batches)

    def _size_of(self, info: BatchInfo) -> int:
        size: int = checked("batch_size", self.size(info), integer(1)) if callable(self.size) else self.size
        return size

    def _batched(self, specs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
        """The specs of the first batch, as in MindSpore."""
        size, rows = None if callable(self.size) else self.size, self.input.length()
        if size and not self.drop_remainder and not self.endless:
            size = None if rows is None else min(size, rows)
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


def batch_size_of(node: Node) -> int:
    """The last batch step's size: 1 if there is none, -1 if it is a function."""
    sizes = [step.size for step in node.walk() if isinstance(step, Batch)] or [1]
    return -1 if callable(sizes[-1]) else int(sizes[-1])


def batch_length_is_unsure(node: Node, *, of_any_batch: bool) -> bool:
    """Whether the first row, or any, may be a batch of another length than the specs give."""
    is_uneven = any(isinstance(step, Batch) and not step.is_even() for step in node.walk())
    is_reordered = any(step.batches and (step.picks_rows or step.shuffles) for step in node.walk())
    return is_uneven and (is_reordered or of_any_batch)


def _ragged_columns(node: Node, ragged: bool | Columns) -> list[str]:
    if not isinstance(ragged, bool):
        return [node.columns[place] for place in node.places("batch: ragged", ragged)]
    if not ragged:
        return []
    if not node.roles:
        raise ValueError(f"batch: nothing says which of {', '.join(node.columns)} are ragged. Name them: ragged=[...]")
    return [name for name, role in node.roles.among(node.columns).items() if role in FOR_EACH_OBJECT]
