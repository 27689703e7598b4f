"""Leaving out or replacing the rows that fail, and those that a filter rejects."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from minddata.core.config import ErrorSamplesMode
from minddata.datasets.iteration.loading import loaded
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.engine.run.failures import Failures
from minddata.engine.run.rows import Outcome, Row

Feed = Callable[[Cursor], Iterator[Span]]
"""A function that gives the spans from a cursor on."""


@dataclass
class GoodStack:
    """Good rows that have been loaded as one stack."""

    span: Span
    last_row: Callable[[], Row]
    """Loads the last row afresh, since the user may have written into the stack."""


Found = tuple[Outcome, Span, int] | GoodStack
"""What loading finds: one row or error with its span and its index there, or a stack of good rows."""

REJECTED = Row((), "")
"""What a filter gives in place of a row that it rejects."""


def guarded(node: Node, context: Context, cursor: Cursor) -> Iterator[Span]:
    """The node's rows, with bad samples dealt with as the error mode says."""
    mode = error_mode(node, context)
    if mode == ErrorSamplesMode.RETURN:
        return context.spans_of(node, cursor)
    return surviving(functools.partial(context.spans_of, node), mode, context, cursor)


def error_mode(node: Node, context: Context) -> ErrorSamplesMode:
    """The error mode for this node's rows. A whole batch is never skipped or replaced, so its errors are raised."""
    return ErrorSamplesMode.RETURN if node.batches else context.on_error


def surviving(
    feed: Feed, mode: ErrorSamplesMode, context: Context, cursor: Cursor, *, keeps_outlines: bool = False
) -> Iterator[Span]:
    """A span for each row that is not skipped or rejected. The rows have to be loaded to find that out."""
    return surviving_among(
        lambda start: loaded(feed(start), context, keeps_outlines=keeps_outlines), mode, context, cursor
    )


def surviving_among(
    find: Callable[[Cursor], Iterable[Found]], mode: ErrorSamplesMode, context: Context, cursor: Cursor
) -> Iterator[Span]:
    """As `surviving`, for a caller that loads the rows itself: `find` gives them from a cursor on."""
    if mode == ErrorSamplesMode.REPLACE:
        anchor, given = cursor or (None, 0)
        yield from _replaced(_noted(find(anchor), mode, context, is_proven=anchor is not None), anchor, given)
        return
    for found in _noted(find(cursor), mode, context, is_proven=cursor is not None):
        if isinstance(found, GoodStack):
            yield found.span
        elif isinstance(row := found[0], Row):
            yield found[1].loaded(found[2], row, found[1].after(found[2]))


def _noted(found: Iterable[Found], mode: ErrorSamplesMode, context: Context, *, is_proven: bool) -> Iterator[Found]:
    """Drop the rows that a filter rejects. Record each failure, or raise it if the error mode says so."""
    failures = Failures(proven=is_proven)
    for each in found:
        if isinstance(each, GoodStack):
            failures.succeed()
            yield each
            continue
        row, span, index = each
        if isinstance(row, Row):
            failures.succeed()
            yield from [each] if row.values else []
        elif mode == ErrorSamplesMode.RETURN:
            raise row
        else:
            failures.add(row)
            # Keep a copy of the error, because the original's cause may hold on to the sample's data.
            context.dropped[span.keys([index])[0]] = row = type(row)(row.cause, file=row.file, op=row.op)
            yield row, span, index
    failures.end()


def _replaced(found: Iterable[Found], anchor: Cursor, already_given: int) -> Iterator[Span]:
    """Replace each bad row with the last good row. Bad rows at the start get the first good row.

    A cursor is therefore `[anchor, given]`: where to read that good row again, and how many rows have been given from
    there. It is valid on every rank, whichever of that rank's rows are bad.
    """
    before_row, given = anchor, 0
    good: Callable[[], Row] | None = None
    waiting: list[tuple[Span, int]] = []
    for each in found:
        if isinstance(each, GoodStack) and good and not already_given:
            yield (span := each.span)._replace(after=functools.partial(_after_a_good_row, span, before_row))
            anchor, given = _after_a_good_row(span, before_row, span.length - 1)
            good, before_row = functools.cache(each.last_row), span.after(span.length - 1)
            continue
        for row, span, index in _one_by_one(each.span) if isinstance(each, GoodStack) else [each]:
            if isinstance(row, Row):
                anchor, given = (before_row, 0) if good else (anchor, given)
                good = functools.cache(row.read_only)
            before_row = span.after(index)
            waiting.append((span, index))
            while good and waiting:
                (span, index), given = waiting.pop(0), given + 1
                if already_given:
                    already_given -= 1
                else:
                    yield span.loaded(index, good(), [anchor, given])


def _after_a_good_row(span: Span, before: Cursor, index: int) -> Cursor:
    return [span.after(index - 1) if index else before, 1]


def _one_by_one(span: Span) -> Iterator[tuple[Outcome, Span, int]]:
    return ((span.stacked.row(index), span, index) for index in range(span.length))
