"""The parts of a pipeline that worker processes can run.

A dataset is a function of an index. So a process that has the steps, and the few numbers of a pass, makes the same
spans as the parent does, and is then told only where a span starts and which of its rows to load.
"""

import dataclasses
import functools
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.engine.run.rows import Loading, Outcome, computed
from minddata.engine.runtime import Runtime
from minddata.engine.workers.crew import Crew, Errand, Sent
from minddata.engine.workers.pool import Pool
from minddata.engine.workers.wire import CannotSendError

SPANS_KEPT = 256
"""A process is asked for its spans in about their order. Further than this ahead, it starts anew at the cursor."""
PASSES_KEPT = 4

Numbers = tuple[tuple[str, Any], ...]
"""The fields of a `Context` that decide its rows."""


def exports_of(node: Node, crew: Crew, on_error: ErrorSamplesMode) -> dict[Node, "Export"]:
    """The last steps that can move to a process with all those before them, if they do more than read."""
    steps = list(node.walk())
    if not all(step.can_move(on_error) for step in steps):
        feeders = node.feeders(on_error)
        return {step: export for each in feeders for step, export in exports_of(each, crew, on_error).items()}
    return {node: Export(node, crew)} if any(step.runs_ops for step in steps) else {}


class Export:
    """Stands in for a node. It gives that node's spans, which load their rows in a process when the crew says so."""

    def __init__(self, node: Node, crew: Crew) -> None:
        self._node, self._crew = node, crew
        # Programs change their callables between epochs, so those are sent again in each pass.
        has_user_code = any(step.has_user_code or step.workers > 1 for step in node.walk())
        self._errand = Errand(has_user_code=True) if has_user_code else node.errand

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        numbers = tuple((field.name, getattr(context, field.name)) for field in _deciding_fields())
        for span in self._node.spans(context, cursor):
            if span.length:
                load = functools.partial(self._load, span, context, numbers, cursor)
                is_here = self._errand.is_refused or not self._crew.uses_processes
                yield span._replace(load=load, load_block=span.load_block if is_here else None)
                cursor = span.after(span.length - 1)

    def _load(
        self, span: Span, context: Context, numbers: Numbers, cursor: Cursor, indices: Indices, visits: Visits
    ) -> Iterator[Loading]:
        done = None
        if self._crew.uses_processes and indices:
            arguments = numbers, cursor, list(indices), list(visits), *context.answers.parcels()
            done = self._crew.hand_over(self._errand, lambda: _Pipeline(self._node), _Pipeline.load, *arguments)
        if done is None:
            yield from span.load(indices, visits)
            return
        context.pool.whole_runs = max(context.pool.whole_runs, span.samples)
        rows, failure = done
        yield from rows
        if failure:
            raise failure


@functools.cache
def _deciding_fields() -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(Context) if field.compare]


class _Pipeline(Sent):
    """What a process has of an `Export`."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self.seek_index = node, node.seek_index
        self._passes: dict[Hashable, _Spans] = {}

    def load(
        self, runtime: Runtime, numbers: Numbers, cursor: Cursor, indices: Indices, visits: Visits, *answers: Any
    ) -> tuple[list[Outcome], Exception | None]:
        """The rows, and the failure that came after them, if any."""
        spans = self._passes.pop(key := (runtime, numbers), None)
        self._passes[key] = spans = spans or _Spans(self._node, Context(runtime, Pool(1), **dict(numbers)))
        if len(self._passes) > PASSES_KEPT:
            del self._passes[next(iter(self._passes))]
        spans.context.answers.accept(answers)
        rows: list[Outcome] = []
        try:
            rows.extend(computed(spans.at(cursor).load(indices, visits)))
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
        self._coming: Iterator[tuple[str, Span]] = iter(())

    def at(self, cursor: Cursor) -> Span:
        if (wanted := repr(cursor)) not in self._kept:
            try:
                self._advance(wanted)
            except LookupError:  # The span has gone by, or those before it need an answer that the parent has dropped.
                self._coming = self._from(cursor)
                self._advance(wanted)
        return self._kept[wanted]

    def _advance(self, wanted: str) -> None:
        for before, span in itertools.islice(self._coming, SPANS_KEPT):
            self._kept[before] = span
            if len(self._kept) > SPANS_KEPT:
                del self._kept[next(iter(self._kept))]
            if before == wanted:
                return
        raise LookupError(wanted)

    def _from(self, cursor: Cursor) -> Iterator[tuple[str, Span]]:
        for span in self._node.spans(self.context, cursor):
            if span.length:
                yield repr(cursor), span
                cursor = span.after(span.length - 1)
