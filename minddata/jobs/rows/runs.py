"""The one loop of `run`, `check` and `stats`: a source's rows, a run at a time on the workers, and results in order."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TypeVar

from minddata.datasets.sources.source import Source
from minddata.engine.run.pace import Pace
from minddata.engine.run.pool import Pool
from minddata.engine.run.rows import Outcome
from minddata.engine.runtime import Runtime
from minddata.formats.storage import in_flight

Result = TypeVar("Result")
SPARE_RUNS = 3
"""Beyond one for each worker. Nothing is handed out while the caller waits for a run to reach the disk."""


def in_runs(
    source: Source,
    indices: Iterable[int],
    count: int,
    work: Callable[[Sequence[int], Iterable[Outcome]], list[Result]],
    runtime: Runtime,
) -> Generator[list[Result], None, None]:
    """`work(indices, rows)` for each run. `count`, the rows that this process expects, decides about compiling."""
    indices, reads_ahead = iter(indices), source.workers > 1
    with Pool(runtime.workers, SPARE_RUNS, sample_bytes=1) as pool, ExitStack() as stack:
        pace, done = Pace(pool), 0
        if reads_ahead:  # Remote reads mostly wait, so they have threads of their own.
            indices, to_read = itertools.tee(indices)
            read = in_flight(lambda index: next(source.read([index], runtime)), to_read, source.workers)
            stack.enter_context(closing(read))

        def do(run: Sequence[int], rows: Iterable[Outcome]) -> list[Result]:
            with pace.timing(len(run)):
                return work(run, rows)

        def tasks() -> Iterator[tuple[Callable[[], list[Result]], int, None]]:
            left = count
            while run := list(itertools.islice(indices, pace.next_run(left))):
                rows = list(itertools.islice(read, len(run))) if reads_ahead else source.read(run, runtime)
                left -= len(run)
                yield functools.partial(do, run, rows), len(run), None

        for future, _ in pool.in_order(tasks()):
            results = future.result()
            yield results
            done += len(results)
            started = done + pool.samples_ahead()
            runtime.reconsider(started, max(count - started, 0))
