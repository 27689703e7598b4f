"""Making batches in one go where bad samples give way.

Only loading the earlier rows tells which rows such a batch has. So a worker stacks the rows that are likely to be
those. Mostly they are, and the stack is the batch. After a new failure, the stacks that were under way are taken apart.
"""

import functools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.datasets.iteration.bad_samples import Found, Whole
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.engine.run.collate import Stacked
from minddata.engine.workers.pace import Pace

MAX_SUSPECTS = 100_000


class Stacks(Node):
    """Its spans are those of a batch step's input, but loading some of their rows gives one `Stacked`."""

    def __init__(self, batch: Any) -> None:
        super().__init__(batch.input)
        self._batch = batch
        self._suspects: set[Hashable] = set()
        """The identities of rows that have failed, and so are likely to fail again."""

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        for span in context.spans_of(self.input, cursor):
            yield span._replace(load=functools.partial(self._load, span, context), load_block=None)

    def _load(self, span: Span, context: Context, indices: Indices, visits: Visits) -> Iterator[Any]:
        """None in place of the `Stacked` if the rows do not go into one stack."""
        collator = self._batch.collator(len(indices), context, skips=True)
        self._batch.fill(collator, span.cut(indices[0]), context, range(len(indices)), list(visits))
        try:
            return iter([collator.finish_without_failures()])
        except DataError:
            return iter([None])

    def found(self, context: Context, mode: ErrorSamplesMode, cursor: Cursor) -> Iterator[Found]:
        """The rows from the cursor on, in stacks that are as often as possible the batches."""
        pool, size, skips = context.pool, self._batch.size, mode == ErrorSamplesMode.SKIP
        pace, count = Pace(pool), _Count()
        pool.whole_runs = max(pool.whole_runs, size)

        def load(span: Span, indices: range) -> Any:
            with pace.timing(len(indices)):
                return _stacked(span, indices)

        def tasks() -> Iterator[tuple[Callable[[], Any], int, tuple[Span, range, int]]]:
            for span in context.spans_of(self, cursor):
                start = 0
                while start < span.length:
                    indices, likely = self._next_rows(span, start, size - count.rows % size)
                    start, count.rows = indices.stop, count.rows + likely
                    yield functools.partial(load, span, indices), size, (span, indices, likely)

        for future, (span, indices, likely) in pool.in_order(tasks()):
            count.rows -= likely
            whole = future.result()
            parts = [(whole, indices)] if whole else ((_stacked(span, range(i, i + 1)), [i]) for i in indices)
            for stacked, own in parts:
                count.rows += len(own) - len(stacked.errors) * skips
                pool.sample_bytes = max(stacked.batch.nbytes() / len(own), 1)
                if skips:
                    self._update_suspects(span, own, stacked, is_as_expected=len(own) == likely)
                yield from _found(span, own, stacked, skips)

    def _next_rows(self, span: Span, start: int, wanted: int) -> tuple[range, int]:
        """The indices from `start` on that have so many rows which are likely to be good, and how many they have."""
        stop, likely = start, 0
        while likely < wanted and stop < span.length:
            more = range(stop, stop := min(stop + wanted - likely, span.length))
            likely += len(more) - (
                sum(map(self._suspects.__contains__, map(span.identity, more))) if self._suspects else 0
            )
        return range(start, stop), likely

    def _update_suspects(self, span: Span, indices: Indices, stacked: Stacked, *, is_as_expected: bool) -> None:
        if not is_as_expected:
            self._suspects.difference_update(map(span.identity, indices))
        if len(self._suspects) < MAX_SUSPECTS:
            self._suspects.update(span.identity(indices[place]) for place in stacked.errors)


@dataclass
class _Count:
    rows: int = 0
    """That the stacks so far give: for those under way, as many as is likely."""


def _stacked(span: Span, indices: range) -> Any:
    (stacked,) = span.load(indices, [0] * len(indices))
    return stacked


def _found(span: Span, indices: Indices, stacked: Stacked, skips: bool) -> Iterator[Found]:
    good = [index for place, index in enumerate(indices) if place not in stacked.errors]
    if stacked.errors and not (skips and good):
        rows = map(stacked.row, range(len(good)))
        yield from ((stacked.errors.get(place) or next(rows), span, index) for place, index in enumerate(indices))
        return
    picked = span.select(len(good), good.__getitem__)._replace(load=lambda places, _: map(stacked.row, places))
    last = range(good[-1], good[-1] + 1)
    yield Whole(picked._replace(stacked=stacked), lambda: _stacked(span, last).row(0).read_only())
    yield from ((error, span, indices[place]) for place, error in sorted(stacked.errors.items()))
