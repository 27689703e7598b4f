"""Stacking batches ahead of time when bad samples are skipped or replaced.

A batch's rows then depend on which earlier rows fail. So a worker guesses them from the known failures, and stacks
them. The guess is mostly right, and the stack is the batch. After a new failure, the stacks that were under way are
taken apart and their rows regrouped.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.datasets.iteration.bad_samples import Found, GoodStack
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.engine.run.collate import Stacked
from minddata.engine.workers.pace import Pace

MAX_SUSPECTS = 100_000
WARY_BATCHES = 16
"""For this many batches after a wrong guess, a worker takes one stack at a time, to limit the wasted work."""


class _Stretch(NamedTuple):
    indices: range
    suspects: frozenset[int] = frozenset()
    """Those of `indices` whose rows have failed before."""

    @property
    def likely(self) -> int:
        """How many of the rows are likely to be good."""
        return len(self.indices) - len(self.suspects)


class Stacks(Node):
    """Has the spans of a batch step's input, but `load` takes stretches of rows, and gives a `Stacked` for each."""

    def __init__(self, batch: Any) -> None:
        super().__init__(batch.input)
        self._batch = batch
        self._suspects: set[Hashable] = set()
        """The identities of rows that have failed, and so are likely to fail again."""

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        for span in context.spans_of(self.input, cursor):
            yield span._replace(load=functools.partial(self._load, span, context), load_block=None)

    def _load(self, span: Span, context: Context, stretches: Sequence[Any], _: Visits) -> Iterator[Any]:
        """A `Stacked` for each stretch, or None for a stretch whose rows cannot be stacked together."""
        at_once = self._batch.batches_at_once
        for start in range(0, len(stretches), at_once):
            together: Sequence[_Stretch] = stretches[start : start + at_once]
            # The suspects come last, so that they leave no gaps to close.
            picks = [index for indices, suspects in together for index in indices if index not in suspects]
            picks += [index for stretch in together for index in stretch.suspects]
            collator = self._batch.collated(span, picks, [0] * len(picks), context)
            places = {index: place for place, index in enumerate(picks)}
            for stretch in together:
                try:
                    yield collator.finish_part([places[index] for index in stretch.indices])
                except DataError:
                    yield None

    def found(self, context: Context, mode: ErrorSamplesMode, cursor: Cursor) -> Iterator[Found]:
        """The rows from the cursor on, in stacks that are as often as possible the batches."""
        pool, size, skips = context.pool, self._batch.size, mode == ErrorSamplesMode.SKIP
        pace = Pace(pool)
        rows = 0  # The rows that all stacks so far give. A stack that is still loading counts with its likely number.

        wary_until = 0

        def load(span: Span, stretches: list[_Stretch]) -> list[Any]:
            with pace.timing(sum(len(stretch.indices) for stretch in stretches)):
                return _stacks(span, *stretches)

        def tasks() -> Iterator[tuple[Callable[[], Any], int, tuple[Span, list[_Stretch]]]]:
            nonlocal rows
            for span in context.spans_of(self, cursor):
                start = 0
                while start < span.length:
                    stretches: list[_Stretch] = []
                    count = pace.batches_in_a_run(size, 1 if rows < wary_until else (span.length - start) // size)
                    while len(stretches) < count and start < span.length:
                        stretches.append(stretch := self._next_rows(span, start, size - rows % size))
                        start, rows = stretch.indices.stop, rows + stretch.likely
                    yield functools.partial(load, span, stretches), count * size, (span, stretches)

        for future, (span, stretches) in pool.in_order(tasks()):
            for stretch, whole in zip(stretches, future.result(), strict=True):
                rows -= stretch.likely
                for own in [stretch.indices] if whole else (range(index, index + 1) for index in stretch.indices):
                    stacked = whole or _stacks(span, _Stretch(own))[0]
                    rows += len(own) - len(stacked.errors) * skips
                    pool.sample_bytes = max(stacked.batch.nbytes() / len(own), 1)
                    if skips and len(stacked.errors) != len(stretch.suspects):
                        wary_until = rows + WARY_BATCHES * size
                    if skips:
                        self._update_suspects(span, own, stacked, had_suspects=bool(stretch.suspects))
                    yield from _found(span, own, stacked, skips)

    def _next_rows(self, span: Span, start: int, wanted: int) -> _Stretch:
        """The stretch from `start` that has `wanted` rows which are likely to be good, or else all that is left."""
        stop, suspects = start, set[int]()
        while more := range(stop, stop := min(start + wanted + len(suspects), span.length)):
            suspects.update(index for index in more if self._suspects and span.identity(index) in self._suspects)
        return _Stretch(range(start, stop), frozenset(suspects))

    def _update_suspects(self, span: Span, indices: Indices, stacked: Stacked, *, had_suspects: bool) -> None:
        if had_suspects:
            self._suspects.difference_update(map(span.identity, indices))
        if len(self._suspects) < MAX_SUSPECTS:
            self._suspects.update(span.identity(indices[place]) for place in stacked.errors)


def _stacks(span: Span, *stretches: Any) -> list[Any]:
    return list(span.load(stretches, ()))


def _found(span: Span, indices: Indices, stacked: Stacked, skips: bool) -> Iterator[Found]:
    good = [index for place, index in enumerate(indices) if place not in stacked.errors]
    if stacked.errors and not (skips and good):
        rows = map(stacked.row, range(len(good)))
        yield from ((stacked.errors.get(place) or next(rows), span, index) for place, index in enumerate(indices))
        return
    picked = span.select(len(good), good.__getitem__)._replace(load=lambda places, _: map(stacked.row, places))
    last = range(good[-1], good[-1] + 1)
    yield GoodStack(picked._replace(stacked=stacked), lambda: _stacks(span, _Stretch(last))[0].row(0).read_only())
    yield from ((error, span, indices[place]) for place, error in sorted(stacked.errors.items()))
