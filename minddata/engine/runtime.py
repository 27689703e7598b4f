"""What the steps of one pass, job or call share while it runs."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import ClassVar

from minddata.core import config
from minddata.core.config import Optimize
from minddata.core.forks import Lock
from minddata.engine.backends import background, loading
from minddata.engine.backends.arrays import ARRAYS
from minddata.engine.buffers import Buffers
from minddata.engine.plan.canvas import Backend, Encoded, FileRange
from minddata.engine.recent import Recent
from minddata.kernels.seek_index import SeekIndex

RECENT_ROWS_FOR_A_WORKER = 24
"""A mosaic needs one group of eight rows at a time, and a mixup after it a second. Unshuffled rows need one more."""


class Runtime:
    """The back end, caches and stop signal of one pass or job. The class variables belong to the whole process.

    With `seeded`, `random` and `numpy.random` are seeded for each call of users' code.
    """

    earlier_plain_seconds: ClassVar[float] = 0.0
    """The time spent in plain ops so far. It counts as future work too, because epochs and calls tend to repeat."""
    lender: ClassVar[Buffers | None] = None
    """The allocator for batches, in memory that the parent sees too. It is set only in a worker process."""
    _shared: ClassVar[dict[Optimize, "Runtime"]] = {}
    _first_plain_time: ClassVar[float | None] = None

    def __init__(
        self,
        *,
        workers: int = 1,
        optimize: Optimize | None = None,
        seeded: bool = False,
        seek_index: SeekIndex | None = None,
    ) -> None:
        optimize = optimize or config.get_optimize()
        self.workers = workers
        self.seeded = seeded
        self.stopped = False
        self.user_code_lock = Lock()
        self._stopping = Lock()
        self._stops: list[Callable[[], None]] = []
        self.backend: Backend | None = None
        self.on_plain: Callable[[float], None] | None = None
        """Set for as long as `auto` has not decided about the kernels."""
        self._plain_seconds = 0.0
        self.seek_index = seek_index
        self.recent_rows = Recent(RECENT_ROWS_FOR_A_WORKER * workers)
        if optimize == "always" or (optimize == "auto" and loading.are_loaded()):
            self.backend = loading.kernels().with_index(seek_index)
        elif optimize == "auto":
            self.backend, self.on_plain = ARRAYS, self._count_plain_time

    @classmethod
    def shared(cls) -> "Runtime":
        """The runtime for calls that belong to no pass or job."""
        if (mode := config.get_optimize()) not in cls._shared:
            cls._shared[mode] = cls(optimize=mode)
        return cls._shared[mode]

    def fetch(self, files: Sequence[str | FileRange | None]) -> Iterator[Encoded | None]:
        return (self.backend or ARRAYS).fetch(files)

    def abort(self) -> None:
        self.stopped = True
        with self._stopping:
            for stop in self._stops.copy():
                stop()

    @contextlib.contextmanager
    def on_abort(self, stop: Callable[[], None]) -> Iterator[None]:
        """If the pass is aborted during the `with` block, call `stop` to end whatever this thread is waiting for."""
        self._stops.append(stop)
        try:
            if self.stopped:
                raise CancelledError
            yield
        finally:
            with self._stopping:  # Once the thread has gone on, `stop` must not be called any more.
                self._stops.remove(stop)

    def _count_plain_time(self, seconds: float) -> None:
        self._plain_seconds += seconds / self.workers
        Runtime.earlier_plain_seconds += seconds / self.workers
        Runtime._first_plain_time = Runtime._first_plain_time or time.monotonic()

    def reconsider(self, done: int = 1, left: int = 0) -> None:
        """Under `auto`, turn to the kernels if they are ready, with `done` rows delivered and `left` to go."""
        if not self.on_plain:
            return
        # Count at least half the elapsed time as work: a server may compute little, but is likely to run for long.
        lasted = time.monotonic() - self._first_plain_time if self._first_plain_time else 0
        try:
            if background.are_ready(max(self.earlier_plain_seconds + self._plain_seconds * left / done, lasted / 2)):
                self.backend, self.on_plain = loading.kernels().with_index(self.seek_index), None
        except Exception as error:  # Nobody asked for the kernels, so a Numba that fails must not end the job.
            warnings.warn(f"minddata goes on without its compiled kernels, and more slowly: {error}", stacklevel=2)
            self.on_plain = None
