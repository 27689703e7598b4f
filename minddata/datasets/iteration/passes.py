"""One pass over a pipeline, from starting its threads to stopping them."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from minddata.core import config
from minddata.core.config import ErrorSamplesMode, Optimize, WorkerKind
from minddata.core.errors import DataError
from minddata.datasets.iteration.bad_samples import guarded
from minddata.datasets.iteration.exports import exports_of
from minddata.datasets.iteration.loading import loaded_runs
from minddata.datasets.iteration.node import Context, Node, Picks
from minddata.datasets.iteration.position import Position
from minddata.datasets.iteration.spans import Span
from minddata.engine.run.rows import Row, unwrapped
from minddata.engine.runtime import Runtime
from minddata.engine.workers.crew import Crew
from minddata.engine.workers.pool import Pool

MAX_THREADS_FOR_USER_CODE = 32
ROWS_IN_A_PEEK = 2
"""A loop that has taken no more rows than this may only be a quick look, so it does not start the compiler."""


@dataclass(frozen=True)
class Pass:
    node: Node
    position: Position
    on_error: ErrorSamplesMode
    dropped: dict[int, DataError] = field(default_factory=dict)
    picks: Picks | None = None
    expected_rows: int | None = None
    """How many rows this process will load, if not the node's length. It decides whether kernels and processes pay."""
    epochs: int = 1
    """How many passes the user has announced, this one included."""
    spare_runs: int = 1
    """How many runs are prepared beyond one for each worker."""
    worker_count: int | None = None
    """`worker_count`, `worker_kind` and `optimize` follow the global settings when they are None."""
    worker_kind: WorkerKind | None = None
    optimize: Optimize | None = None

    def __post_init__(self) -> None:
        steps = list(self.node.walk()) if self.on_error == ErrorSamplesMode.SKIP else []
        if any(step.pairs_rows or (step.deals and not self.node.batches) for step in steps):
            raise ValueError(
                "ErrorSamplesMode.SKIP would give zipped datasets, or shards without a batch step, different lengths. "
                "Use ErrorSamplesMode.REPLACE, which keeps the length"
            )

    def workers(self) -> int:
        asked = max(node.workers for node in self.node.walk())
        return self.worker_count or max(config.get_num_parallel_workers(), min(asked, MAX_THREADS_FOR_USER_CODE))

    def rows(self) -> Generator[tuple[Row, Span, int], None, None]:
        """Each row with its span and its index there. Closing the generator stops every thread."""
        with self._context() as context:
            crew = Crew(context.runtime, self.node.history, self.worker_kind or config.get_worker_kind())
            context = replace(context, exports=exports_of(self.node, crew, self.on_error))
            context.pool.on_run = crew.note if context.exports else None
            runs = context.pool.one_ahead(loaded_runs(guarded(self.node, context, self.position.cursor), context))
            expected, done = self.expected_rows or (self.node.length() or 0) * self.epochs, 0
            try:
                for outcomes, span, indices in runs:
                    outcomes.reverse()  # Popping each row frees it as soon as the user drops it.
                    for index in indices[: len(outcomes)]:
                        yield unwrapped(outcomes.pop()), span, index
                    if (done := done + len(indices)) >= ROWS_IN_A_PEEK:
                        _reconsider(context, crew, done, expected, span.samples)
            except BaseException:
                context.pool.stop()
                context.runtime.abort()
                raise

    def spans(self) -> Iterator[Span]:
        """The spans of the pass, with their rows not loaded. Only a generator or a filter reads anything."""
        with replace(self, optimize="off")._context() as context:
            yield from self.node.spans(replace(context, one_round=self.node.endless), None)

    def length(self) -> int:
        """The number of rows. A generator or filter is run to count them."""
        length = self.node.length()
        return sum(span.length for span in self.spans()) if length is None else length

    @contextmanager
    def _context(self) -> Iterator[Context]:
        seed, epoch, turn, _ = self.position
        runtime = Runtime(
            workers=self.workers(), optimize=self.optimize, seeded=seed.is_users, seek_index=self.node.seek_index
        )
        has_user_code = any(node.has_user_code for node in self.node.walk())
        with Pool(runtime.workers, self.spare_runs) as pool:
            yield Context(
                runtime, pool, seed, epoch, self.on_error, has_user_code, self.dropped, turn=turn, picks=self.picks
            )


def _reconsider(context: Context, crew: Crew, done: int, expected: int, samples_in_a_row: int) -> None:
    """Under `auto`, turn to the kernels and to processes if the rows that are left pay for that."""
    started = done + max(2, context.pool.samples_ahead() // samples_in_a_row)
    left = max(expected - started, 0)
    context.runtime.reconsider(started, left)
    if context.exports:
        crew.reconsider(left * samples_in_a_row)
