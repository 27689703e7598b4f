"""Loading the rows of spans on the workers."""

import functools
from collections.abc import Callable, Generator, Iterator
from contextlib import nullcontext
from typing import Any

from minddata.datasets.iteration.node import Context
from minddata.datasets.iteration.spans import Span
from minddata.engine.run.rows import Outcome, Row, computed, drawn, finished
from minddata.engine.workers.pace import Pace
from minddata.engine.workers.pool import Parts


def loaded(
    spans: Iterator[Span], context: Context, *, keeps_outlines: bool = False
) -> Iterator[tuple[Outcome, Span, int]]:
    """Every row, computed by the workers, with its span and its index there."""
    for outcomes, span, indices in loaded_runs(spans, context, keeps_outlines=keeps_outlines):
        for outcome, index in zip(outcomes, indices, strict=False):
            yield outcome, span, index


def loaded_runs(
    spans: Iterator[Span], context: Context, *, keeps_outlines: bool = False
) -> Generator[tuple[list[Outcome], Span, range], None, None]:
    """As `loaded`, but a run at a time. A run that fails is yielded with the rows it has, and then raises."""
    pace = Pace(context.pool)

    def compute(span: Span, indices: range, outcomes: list[Outcome]) -> Parts[None] | None:
        with nullcontext() if span.pace else pace.timing(len(indices)):
            rows = span.load(indices, [0] * len(indices))
            if len(indices) == 1 and isinstance(only := next(rows), Parts):  # The workers share this batch.
                return Parts(only.count, only.do, lambda: outcomes.extend(computed([only.finish()])))
            outcomes.extend(computed([only] if len(indices) == 1 else rows, keeps_outlines=keeps_outlines))
        return None

    def run_length(span: Span, rows_left: int) -> int:
        if span.is_one_run:
            return rows_left
        if span.pace and not context.has_user_code:
            return span.pace.next_batches(span.samples, rows_left)
        return 1 if span.samples > 1 or context.has_user_code else pace.next_run(rows_left)

    def tasks() -> Iterator[tuple[Callable[[], Any] | None, int, tuple[Span, range, list[Outcome]]]]:
        for span in spans:
            if span.is_loaded and span.length == 1:
                yield (
                    None,
                    span.samples,
                    (span, range(1), list(map(finished if keeps_outlines else drawn, span.load([0], [0])))),
                )
                continue
            start = 0
            while start < span.length:
                count = run_length(span, span.length - start)
                task: Any = span, range(start, start + count), []
                yield functools.partial(compute, *task), count * span.samples, task
                start += count

    for future, (span, indices, outcomes) in context.pool.in_order(tasks()):
        future.exception()  # Wait without raising, because the rows before a failure must be yielded first.
        if outcomes and type(last := outcomes[-1]) is Row:
            context.pool.sample_bytes = max(last.nbytes() * len(outcomes) / len(indices) / span.samples, 1)
        yield outcomes, span, indices
        future.result()
