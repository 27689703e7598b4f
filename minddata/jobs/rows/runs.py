"""Running a task of `run`, `check` or `stats` over a source's rows, on the loader's workers."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

import numpy as np

from minddata.core.config import ErrorSamplesMode, Optimize
from minddata.core.dicts import boxed
from minddata.core.types import Array
from minddata.datasets.iteration.loader import Loader, as_they_are
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor, Seed
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.sources.source import Source
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.runtime import Runtime
from minddata.formats.storage import in_flight

Result = TypeVar("Result")
Task = Callable[[Sequence[int], Iterable[Outcome], Runtime], Iterable[Result]]
"""A task takes a run's indices and rows, and gives a result for each row.

It may run in another process, so it must have no side effects.
"""

SPARE_RUNS = 3
"""How many runs are prepared beyond one for each worker.

The workers get no new run while the caller waits for the disk, so they need some in hand.
"""
REMOTE_ROWS_AT_ONCE = 16


def results_of(
    task: Task[Result],
    source: Source,
    indices: Sequence[int] | Array,
    *,
    workers: int,
    optimize: Optimize | None = None,
    can_move: bool = True,
    expected_rows: int | None = None,
) -> Generator[Result, None, None]:
    """The task's results, in the order of `indices`. Without `can_move`, the task stays in this process."""
    node = _Results(task, source, np.array(indices, np.intp), can_move=can_move)
    loader = Loader(node, Progress(), seed=Seed(0, True), on_error=ErrorSamplesMode.RETURN)
    settings: dict[str, Any] = {"worker_count": workers, "optimize": optimize, "expected_rows": expected_rows}
    with closing(
        loader.loop(loader.pass_at(loader.position(), spare_runs=SPARE_RUNS, **settings), as_they_are)
    ) as runs:
        for (box,) in runs:
            yield from box.item()


def _read_ahead(source: Source, indices: Array, runtime: Runtime) -> Generator[Outcome, None, None]:
    if source.is_downloaded:
        yield from source.read(indices.tolist(), runtime)
    else:  # Remote reads mostly wait, so they have threads of their own.
        yield from in_flight(lambda index: next(source.read([int(index)], runtime)), indices, source.workers)


class _Run(list[Any]):
    @property
    def nbytes(self) -> int:
        """An estimate from the first two results. The loader uses it to bound how much it prepares ahead."""
        return max((getattr(result, "nbytes", 0) for result in self[:2]), default=0) * len(self)


class _Results(Node):
    """A node that runs the task. Each run of the source's rows becomes a single row, which holds all their results."""

    runs_ops = True

    def __init__(self, task: Task[Any], source: Source, indices: Array, *, can_move: bool) -> None:
        super().__init__()
        self._task, self._source, self._indices, self._can_move = task, source, indices, can_move
        self.seek_index = None  # Each file is decoded only once.

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        source, runtime, start = self._source, context.runtime, cursor or 0
        if source.workers == 1:
            yield self._span(start, len(self._indices), None, runtime)
            return
        with closing(_read_ahead(source, self._indices[start:], runtime)) as reads:
            while rows := list(itertools.islice(reads, min(source.workers, REMOTE_ROWS_AT_ONCE))):
                yield self._span(start, start := start + len(rows), rows, runtime)

    def _span(self, start: int, stop: int, read: list[Outcome] | None, runtime: Runtime) -> Span:
        def load(places: Indices, _: Visits) -> Iterator[Row]:
            indices = self._indices[start:stop][list(places)].tolist()
            rows = self._source.read(indices, runtime) if read is None else map(read.__getitem__, places)
            yield Row((boxed(_Run(self._task(indices, rows, runtime))),), "")

        return Span(stop - start, load, list, lambda _: None, (start + 1).__add__)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return self._can_move and self._source.can_move

    def length(self) -> int:
        return len(self._indices)
