"""The parts of a pipeline that worker processes can run.

A dataset is a function of an index. So a process that has the steps, and the few numbers of a pass, makes the same
spans as the parent does, and is then told only where a span starts and which of its rows to load.
"""

import dataclasses
import functools
import itertools
import pickle
import sys
from collections.abc import Hashable, Iterator
from contextlib import nullcontext
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits, join
from minddata.engine.run.rows import Loading, Outcome, computed
from minddata.engine.runtime import Runtime
from minddata.engine.workers.crew import Crew, Errand, Sent
from minddata.engine.workers.pace import Pace
from minddata.engine.workers.pool import Pool
from minddata.engine.workers.team import CALLS_AT_ONCE
from minddata.engine.workers.wire import CannotSendError

SPANS_KEPT = 256
"""How many spans a process keeps, and how far ahead it searches for one before it restarts at the span's cursor."""
PASSES_KEPT = 4

WantedRows = tuple[Cursor, Indices, Visits]
"""A request to a process: the cursor before a span, and the indices and visits of the rows to load from that span."""


def exports_of(node: Node, crew: Crew, on_error: ErrorSamplesMode) -> dict[Node, "Export"]:
    """An `Export` for the last node of each branch that a process can run, unless that branch only reads."""
    steps = list(node.walk())
    if not all(step.can_move(on_error) for step in steps):
        feeders = node.feeders(on_error)
        return {step: export for each in feeders for step, export in exports_of(each, crew, on_error).items()}
    return {node: Export(node, crew)} if any(step.runs_ops for step in steps) else {}


class Export:
    """Stands in for a node. It gives that node's spans, which load their rows in a process when the crew says so."""

    def __init__(self, node: Node, crew: Crew) -> None:
        self._node, self._crew = node, crew
        self._pipeline = functools.partial(_Pipeline, node)
        # Programs change their callables and their arrays between epochs, so those are sent again in each pass.
        has_user_code = any(step.has_user_code or step.workers > 1 for step in node.walk())
        may_change = has_user_code or any(step.borrows_data for step in node.walk())
        self._errand = Errand(has_user_code=has_user_code) if may_change else node.errand
        if has_user_code:
            crew.start_at_once()

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        pass_fields = pickle.dumps({field.name: getattr(context, field.name) for field in _deciding_fields()})
        pace, left = Pace(context.pool), self._node.length() or sys.maxsize
        spans = _with_cursors(self._node.spans(context, cursor), cursor)
        for first in spans:
            span, before = first
            is_here = not self._crew.is_ready_for(self._errand, self._pipeline)
            if is_here or span.length > 1 or not self._node.batches or context.has_user_code:
                load = functools.partial(self._load, context, pass_fields, span, before)
                yield span._replace(load=load, load_block=span.load_block if is_here else None)
                continue
            # A message costs the parent as much as three quick batches do, so a process gets several at once.
            group = [first, *itertools.islice(spans, pace.batches_in_a_run(span.samples, left) - 1)]
            left -= len(group)
            yield self._joined(context, pass_fields, group, pace)

    def _load(
        self, context: Context, pass_fields: bytes, span: Span, before: Cursor, indices: Indices, visits: Visits
    ) -> Iterator[Loading]:
        done = None
        if indices and self._crew.is_ready_for(self._errand, self._pipeline):
            with span.pace.timing(len(indices) * span.samples) if span.pace else nullcontext():
                done = self._handed_over(context, pass_fields, [(before, list(indices), list(visits))])
        if done is not None:
            context.pool.whole_runs = max(context.pool.whole_runs, span.samples)
        yield from span.load(indices, visits) if done is None else done

    def _joined(self, context: Context, pass_fields: bytes, group: list[tuple[Span, Cursor]], pace: Pace) -> Span:
        whole = join([span for span, _ in group])
        places = [(before, [index]) for span, before in group for index in range(span.length)]

        def load(indices: Indices, visits: Visits) -> Iterator[Loading]:
            requests: list[WantedRows] = [
                (*places[index], [visit]) for index, visit in zip(indices, visits, strict=True)
            ]
            with pace.timing(len(indices) * whole.samples):
                done = self._handed_over(context, pass_fields, requests)
            yield from whole.load(indices, visits) if done is None else done

        return whole._replace(load=load, load_block=None, is_one_run=True)

    def _handed_over(
        self, context: Context, pass_fields: bytes, requests: list[WantedRows]
    ) -> Iterator[Outcome] | None:
        """The rows as a process has loaded them, or None if this thread must load them itself."""
        if self._errand.is_refused:
            return None
        if not self._errand.has_user_code:
            context.pool.runs_at_once = CALLS_AT_ONCE * context.pool.workers
        arguments = pass_fields, requests, *context.answers.parcels()
        done = self._crew.hand_over(self._errand, self._pipeline, _Pipeline.load, *arguments)
        return done and _then_raising(*done)


def _with_cursors(spans: Iterator[Span], cursor: Cursor) -> Iterator[tuple[Span, Cursor]]:
    """Each span that has rows, and the cursor before it."""
    for span in spans:
        if span.length:
            yield span, cursor
            cursor = span.after(span.length - 1)


def _then_raising(rows: list[Outcome], failure: Exception | None) -> Iterator[Outcome]:
    yield from rows
    if failure:
        raise failure


@functools.cache
def _deciding_fields() -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(Context) if field.compare]


class _Pipeline(Sent):
    """A worker process's side of an `Export`."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self.seek_index = node, node.seek_index
        self._passes: dict[Hashable, _Spans] = {}

    def load(
        self, runtime: Runtime, pass_fields: bytes, requests: list[WantedRows], *answers: Any
    ) -> tuple[list[Outcome], Exception | None]:
        """The rows, and the failure that came after them, if any. `pass_fields` are a `Context`'s fields, pickled."""
        spans = self._passes.pop(key := (runtime, pass_fields), None)
        self._passes[key] = spans = spans or _Spans(self._node, Context(runtime, Pool(1), **pickle.loads(pass_fields)))
        if len(self._passes) > PASSES_KEPT:
            del self._passes[next(iter(self._passes))]
        spans.context.answers.accept(answers)
        rows: list[Outcome] = []
        try:
            for cursor, indices, visits in requests:
                rows.extend(computed(spans.at(cursor).load(indices, visits), keeps_outlines=True))
        except CannotSendError:
            raise
        except Exception as failure:
            return rows, failure
        return rows, None


class _Spans:
    """The spans of one pass, by the cursor before each."""

    def __init__(self, node: Node, context: Context) -> None:
        self._node, self.context = node, context
        self._kept: dict[str, Span] = {}
        self._coming: Iterator[tuple[Span, Cursor]] = iter(())

    def at(self, cursor: Cursor) -> Span:
        if (wanted := repr(cursor)) not in self._kept:
            try:
                self._advance(wanted)
            # The span is behind us or far ahead, or an earlier one needs a sampler's order that the parent has dropped.
            except LookupError:
                self._coming = _with_cursors(self._node.spans(self.context, cursor), cursor)
                self._advance(wanted)
        return self._kept[wanted]

    def _advance(self, wanted: str) -> None:
        for span, cursor in itertools.islice(self._coming, SPANS_KEPT):
            self._kept[before := repr(cursor)] = span
            if len(self._kept) > SPANS_KEPT:
                del self._kept[next(iter(self._kept))]
            if before == wanted:
                return
        raise LookupError(wanted)
