"""Loading the rows of spans on the workers, and leaving out or replacing those that fail or that a filter rejects."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.spans import Cursor, Span
from minddata.engine.run.failures import Failures
from minddata.engine.run.pace import Pace
from minddata.engine.run.pool import Parts
from minddata.engine.run.rows import Outcome, Row, computed

Feed = Callable[[Cursor], Iterator[Span]]
"""The spans from a cursor on."""

REJECTED = Row((), "")
"""What a filter gives for a row that is to go."""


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
                count = 1 if is_alone else pace.next_run(span.length - start)
                task: Any = span, range(start, start + count), []
                yield functools.partial(compute, *task), count * span.samples, task
                start += count

    for future, (span, indices, outcomes) in context.pool.in_order(tasks()):
        future.exception()  # Waits. The rows before a failure come first.
        if outcomes and type(last := outcomes[-1]) is Row:
            context.pool.sample_bytes = max(last.nbytes() / span.samples, 1)
        for outcome, index in zip(outcomes, indices, strict=False):
            yield outcome, span, index
        future.result()


def guarded(node: Node, context: Context, cursor: Cursor) -> Iterator[Span]:
    """The node's rows, with bad samples dealt with as the error mode says."""
    mode = error_mode(node, context)
    if mode == ErrorSamplesMode.RETURN:
        return context.spans_of(node, cursor)
    return surviving(functools.partial(context.spans_of, node), mode, context, cursor)


def error_mode(node: Node, context: Context) -> ErrorSamplesMode:
    """A whole batch is never skipped."""
    return ErrorSamplesMode.RETURN if node.batches else context.on_error


def surviving(feed: Feed, mode: ErrorSamplesMode, context: Context, cursor: Cursor) -> Iterator[Span]:
    """A span for each row that stays, which only loading it can tell."""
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
    """A bad row gives way to the last good one, or to the first.

    So a cursor holds where to read that one again, and how many rows have been given from there.
    """
    anchor, already_given = cursor or (None, 0)
    before_row, given = anchor, 0
    good: Row | None = None
    waiting: list[tuple[Span, int]] = []
    for row, span, index in _outcomes(feed, ErrorSamplesMode.REPLACE, context, anchor):
        if row and good:
            anchor, already_given, given = before_row, 0, 0
        good = row.read_only() if row else good
        before_row = span.after(index)
        waiting.append((span, index))
        while good and waiting:
            span, index = waiting.pop(0)
            given += 1
            if given > already_given:
                yield span.loaded(index, good, [anchor, given])
