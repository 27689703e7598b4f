"""Where rows have to be loaded to know whether they stay: `filter`, and skipping or replacing bad samples."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np

from minddata.core.composite import Function
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.random import RandomStream, derive
from minddata.datasets.node import Node, Run
from minddata.datasets.spans import Cursor, Row, Span, ready, visit
from minddata.datasets.steps.columns import Columns
from minddata.engine.failures import Failures
from minddata.engine.profile import timed
from minddata.engine.usercode import UserCode

Feed = Callable[[Cursor], Iterator[Span]]
Outcome = tuple[Row | None, Span, int]

REJECTED = Row((), "")


def loaded(spans: Iterator[Span], run: Run) -> Iterator[tuple[Future[Row], tuple[Span, int]]]:
    """Every row, computed by the workers, with its span and its index there."""
    computed = (span.then(lambda row, _: row.computed()) for span in spans)
    return run.pool.in_order((span.load, i, span.samples, (span, i)) for span in computed for i in range(span.length))


def guarded(node: Node, run: Run, cursor: Cursor) -> Iterator[Span]:
    """The node's rows, with bad samples dealt with as the error mode says. A whole batch is never skipped."""
    if _mode(node, run) == ErrorSamplesMode.RETURN:
        return node.spans(run, cursor)
    return _sifted(lambda start: node.spans(run, start), _mode(node, run), run, cursor)


class Filter(Node):
    picks_rows = True

    def __init__(self, node: Node, predicate: Callable[..., Any], columns: Columns | None, workers: int | None) -> None:
        super().__init__(node)
        self._places = node.places("filter", node.columns if columns is None else columns)
        self._predicate = Function(predicate)
        self._code = UserCode(self._predicate._apply, workers)
        self.indexed = False
        self.streams += 1
        self.workers = self._code.workers

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        def feed(start: Cursor) -> Iterator[Span]:
            return (self._tested(span, run) for span in self.input.spans(run, start))

        return _sifted(feed, _mode(self.input, run), run, cursor)

    def _tested(self, span: Span, run: Run) -> Span:
        def test(row: Row, index: int) -> Row:
            arrays, rng = row.arrays(), RandomStream(derive(span.tag(index).key ^ visit.get(), self.streams - 1))
            inputs = tuple(arrays[place] for place in self._places)
            verdict = timed("filter", self._code.call, run.runtime, rng.key, inputs, rng)
            if len(verdict) != 1 or verdict[0].size != 1 or verdict[0].dtype != np.bool_:
                raise DataError("the predicate must return True or False", op="filter")
            return Row(arrays, row.origin) if verdict[0] else REJECTED

        return span.then(test)

    def length(self) -> None:
        return None

    def describe(self) -> str:
        return f"filter({self._predicate!r})"


def _mode(node: Node, run: Run) -> ErrorSamplesMode:
    return ErrorSamplesMode.RETURN if node.batches else run.on_error


def _sifted(feed: Feed, mode: ErrorSamplesMode, run: Run, cursor: Cursor) -> Iterator[Span]:
    if mode == ErrorSamplesMode.REPLACE:
        return _replaced(feed, run, cursor)
    outcomes = _outcomes(feed, mode, run, cursor)
    return (ready(row, span.tag(i), span.after(i), span.samples) for row, span, i in outcomes if row)


def _outcomes(feed: Feed, mode: ErrorSamplesMode, run: Run, cursor: Cursor) -> Iterator[Outcome]:
    """Each row that no filter rejects, or None for one that failed."""
    failures = Failures(proven=cursor is not None)
    for future, (span, index) in loaded(feed(cursor), run):
        try:
            row = future.result()
        except DataError as error:
            if mode == ErrorSamplesMode.RETURN:
                raise
            failures.add(error)
            # A copy, because the error's traceback holds on to the sample's data.
            run.dropped[span.tag(index).key] = type(error)(error.cause, file=error.file, op=error.op)
            yield None, span, index
        else:
            failures.succeed()
            if row.values:
                yield row, span, index
    failures.end()


def _replaced(feed: Feed, run: Run, cursor: Cursor) -> Iterator[Span]:
    """A bad row gives way to the last good one, or to the first. A cursor points at that one, and counts from there."""
    anchor, used = cursor or (None, 0)
    before, count = anchor, 0
    good: Row | None = None
    waiting: list[tuple[Span, int]] = []
    for row, span, index in _outcomes(feed, ErrorSamplesMode.REPLACE, run, anchor):
        if row and good:
            anchor, used, count = before, 0, 0
        good = row.read_only() if row else good
        before = span.after(index)
        waiting.append((span, index))
        while good and waiting:
            span, index = waiting.pop(0)
            count += 1
            if count > used:
                yield ready(good, span.tag(index), [anchor, count])
