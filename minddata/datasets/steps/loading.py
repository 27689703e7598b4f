"""Where rows have to be loaded to know whether they stay: `filter`, and skipping or replacing bad samples."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from minddata.core.composite import Function
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.ops import apply_all, fingerprint
from minddata.core.random import RandomStream, derive
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.spans import Cursor, Span
from minddata.datasets.steps.columns import Columns
from minddata.engine.profile import timed
from minddata.engine.run.failures import Failures
from minddata.engine.run.pace import Pace
from minddata.engine.run.pool import Parts
from minddata.engine.run.rows import Outcome, Row, computed
from minddata.engine.usercode.calls import UserCode

Feed = Callable[[Cursor], Iterator[Span]]

REJECTED = Row((), "")


def loaded(spans: Iterator[Span], context: Context) -> Iterator[tuple[Outcome, Span, int]]:
    """Every row, computed by the workers, with its span and its index there."""
    pace = Pace(context.pool)

    def compute(span: Span, indices: range, outcomes: list[Outcome]) -> Parts[None] | None:
        with pace.timing(len(indices)):
            rows = span.load(indices, [0] * len(indices))
            if len(indices) == 1 and isinstance(only := next(rows), Parts):  # A batch, which the workers share.
                return Parts(only.count, only.do, lambda: outcomes.extend(computed([only.finish()])))
            outcomes.extend(computed([only] if len(indices) == 1 else rows))
        return None

    def tasks() -> Iterator[tuple[Callable[[], Any], int, tuple[Span, range, list[Outcome]]]]:
        for span in spans:
            start = 0
            while start < span.length:
                is_alone = span.samples > 1 or context.has_user_code
                indices = range(start, start := start + (1 if is_alone else pace.next_run(span.length - start)))
                task: Any = span, indices, []
                yield functools.partial(compute, *task), len(indices) * span.samples, task

    for future, (span, indices, outcomes) in context.pool.in_order(tasks()):
        future.exception()  # Waits. The rows before a failure come first.
        for outcome, index in zip(outcomes, indices, strict=False):
            yield outcome, span, index
        future.result()


def guarded(node: Node, context: Context, cursor: Cursor) -> Iterator[Span]:
    """The node's rows, with bad samples dealt with as the error mode says. A whole batch is never skipped."""
    if _mode(node, context) == ErrorSamplesMode.RETURN:
        return node.spans(context, cursor)
    return _sifted(lambda start: node.spans(context, start), _mode(node, context), context, cursor)


class Filter(Node):
    picks_rows = computes = has_user_code = True

    def __init__(self, node: Node, predicate: Callable[..., Any], columns: Columns | None, workers: int | None) -> None:
        super().__init__(node)
        self._places = node.places("filter", node.columns if columns is None else columns)
        self._predicate = Function(predicate)
        self._code = UserCode(functools.partial(apply_all, [self._predicate]), workers)
        self.indexed = False
        self.streams += 1
        self.workers = self._code.workers

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        def feed(start: Cursor) -> Iterator[Span]:
            return (self._tested(span, context) for span in self.input.spans(context, start))

        return _sifted(feed, _mode(self.input, context), context, cursor)

    def _tested(self, span: Span, context: Context) -> Span:
        def test(row: Row, key: int) -> Row:
            arrays, rng = row.arrays(), RandomStream(derive(key, self.streams - 1))
            inputs = tuple(arrays[place] for place in self._places)
            verdict = timed("filter", self._code.call, context.runtime, rng.key, inputs, rng)
            if len(verdict) != 1 or verdict[0].size != 1 or verdict[0].dtype != np.bool_:
                raise DataError("the predicate must return True or False", op="filter")
            return Row(arrays, row.origin) if verdict[0] else REJECTED

        return span.then(test, draws=True)

    def length(self) -> None:
        return None

    def fingerprint(self) -> str:
        return f"filter({fingerprint(self._predicate)})"


def _mode(node: Node, context: Context) -> ErrorSamplesMode:
    return ErrorSamplesMode.RETURN if node.batches else context.on_error


def _sifted(feed: Feed, mode: ErrorSamplesMode, context: Context, cursor: Cursor) -> Iterator[Span]:
    if mode == ErrorSamplesMode.REPLACE:
        return _replaced(feed, context, cursor)
    outcomes = _outcomes(feed, mode, context, cursor)
    return (span.loaded(i, row, span.after(i)) for row, span, i in outcomes if row)


def _outcomes(
    feed: Feed, mode: ErrorSamplesMode, context: Context, cursor: Cursor
) -> Iterator[tuple[Row | None, Span, int]]:
    """Each row that no filter rejects, or None for one that failed."""
    failures = Failures(proven=cursor is not None)
    for row, span, index in loaded(feed(cursor), context):
        if isinstance(row, DataError):
            if mode == ErrorSamplesMode.RETURN:
                raise row
            failures.add(row)
            # A copy, because the error's traceback holds on to the sample's data.
            context.dropped[span.keys([index])[0]] = type(row)(row.cause, file=row.file, op=row.op)
            yield None, span, index
        else:
            failures.succeed()
            if row.values:
                yield row, span, index
    failures.end()


def _replaced(feed: Feed, context: Context, cursor: Cursor) -> Iterator[Span]:
    """A bad row gives way to the last good one, or to the first. A cursor points at that one, and counts from there."""
    anchor, used = cursor or (None, 0)
    before, count = anchor, 0
    good: Row | None = None
    waiting: list[tuple[Span, int]] = []
    for row, span, index in _outcomes(feed, ErrorSamplesMode.REPLACE, context, anchor):
        if row and good:
            anchor, used, count = before, 0, 0
        good = row.read_only() if row else good
        before = span.after(index)
        waiting.append((span, index))
        while good and waiting:
            span, index = waiting.pop(0)
            count += 1
            if count > used:
                yield span.loaded(index, good, [anchor, count])
