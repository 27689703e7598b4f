"""One pass over a pipeline, from starting its threads to stopping them."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from minddata.core import config
from minddata.core.config import ErrorSamplesMode, Optimize
from minddata.core.errors import DataError
from minddata.datasets.iteration.exports import exports_of
from minddata.datasets.iteration.loading import guarded, loaded
from minddata.datasets.iteration.node import Context, Node, Seed
from minddata.datasets.iteration.spans import Cursor, Span
from minddata.engine.run.pool import Pool
from minddata.engine.run.rows import Row, unwrapped
from minddata.engine.runtime import Runtime
from minddata.engine.workers.crew import Crew

MAX_THREADS_FOR_USER_CODE = 32
ROWS_IN_A_PEEK = 2
"""A loop that has taken no more than this may only be looking, so it starts no compiler."""


@dataclass(frozen=True)
class Pass:
    node: Node
    seed: Seed
    epoch: int
    on_error: ErrorSamplesMode
    dropped: dict[int, DataError] = field(default_factory=dict)
    epochs: int = 1
    """How many passes the user has announced, this one included."""
    turn: int = 0

    def __post_init__(self) -> None:
        if self.on_error == ErrorSamplesMode.SKIP and any(node.needs_equal_lengths for node in self.node.walk()):
            raise ValueError(
                "ErrorSamplesMode.SKIP would give shards or zipped datasets different lengths. "
                "Use ErrorSamplesMode.REPLACE, which keeps the length"
            )

    def workers(self) -> int:
        asked = max(node.workers for node in self.node.walk())
        return max(config.get_num_parallel_workers(), min(asked, MAX_THREADS_FOR_USER_CODE))

    def rows(self, cursor: Cursor, optimize: Optimize | None = None) -> Generator[tuple[Row, Span, int], None, None]:
        """Each row with its span and its index there. Closing the generator stops every thread.

        With an `optimize` of its own it only looks at the pipeline, and so uses no processes.
        """
        with self._context(optimize) as context:
            crew = Crew(context.runtime, self.node.history, "threads" if optimize else config.get_worker_kind())
            context = replace(context, exports=exports_of(self.node, crew, self.on_error))
            context.pool.on_run = crew.note if context.exports else None
            outcomes = loaded(guarded(self.node, context, cursor), context)
            rows = context.pool.one_ahead((unwrapped(row), span, index) for row, span, index in outcomes)
            try:
                yield from self._reconsidering(rows, context, crew)
            except BaseException:
                context.pool.stop()
                context.runtime.abort()
                raise

    def spans(self) -> Iterator[Span]:
        """The rows without loading them, which reads only what a generator or a filter needs."""
        with self._context("off") as context:
            yield from self.node.spans(replace(context, one_round=self.node.endless), None)

    def length(self) -> int:
        """A generator or filter is run to count its rows."""
        length = self.node.length()
        return sum(span.length for span in self.spans()) if length is None else length

    @contextmanager
    def _context(self, optimize: Optimize | None) -> Iterator[Context]:
        runtime = Runtime(
            workers=self.workers(), optimize=optimize, seeded=self.seed.is_users, seek_index=self.node.seek_index
        )
        has_user_code = any(node.has_user_code for node in self.node.walk())
        with Pool(runtime.workers) as pool:
            context = Context(runtime, pool, self.seed.value, self.epoch, self.on_error, has_user_code, self.dropped)
            yield replace(context, seed_is_borrowed=self.seed.is_borrowed, turn=self.turn)

    def _reconsidering(
        self, rows: Iterator[tuple[Row, Span, int]], context: Context, crew: Crew
    ) -> Iterator[tuple[Row, Span, int]]:
        length = (self.node.length() or 0) * self.epochs
        for done, row in enumerate(rows, 1):
            yield row
            if done >= ROWS_IN_A_PEEK:
                ahead = max(2, context.pool.samples_ahead() // row[1].samples)
                context.runtime.reconsider(done + ahead, left := max(length - done - ahead, 0))
                if context.exports:
                    crew.reconsider(left * row[1].samples)
