"""What the steps of one pass, job or call share while it runs."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from minddata.core import config
from minddata.core.config import Optimize
from minddata.core.forks import Lock
from minddata.engine.backends import loading
from minddata.engine.backends.arrays import ARRAYS
from minddata.engine.plan.canvas import Backend, Encoded, Stretch


class Runtime:
    """With `seeded`, users' code finds `random` and `numpy.random` seeded. Class variables are the whole process's."""

    earlier_plain_seconds: ClassVar[float] = 0.0
    """Waiting for the plain ops so far. Epochs and calls tend to repeat, so it counts as to come."""
    _shared: ClassVar[dict[Optimize, "Runtime"]] = {}
    _loading_kernels: ClassVar[Lock] = Lock()

    def __init__(self, *, workers: int = 1, optimize: Optimize | None = None, seeded: bool = False) -> None:
        optimize = optimize or config.get_optimize()
        self.workers = workers
        self.seeded = seeded
        self.stopped = False
        self.user_code_lock = Lock()
        self.on_abort: list[Callable[[], None]] = []
        """Called when a pass ends early, to stop whatever its threads are waiting for."""
        self.backend: Backend | None = None
        self.on_plain: Callable[[float], None] | None = None
        """Set for as long as `auto` has not decided about the kernels."""
        self._plain_seconds = 0.0
        if optimize == "always" or (optimize == "auto" and loading.are_loaded()):
            self.backend = loading.kernels()
        elif optimize == "auto":
            self.backend, self.on_plain = ARRAYS, self._count_plain_time

    @classmethod
    def shared(cls) -> "Runtime":
        """The one for calls that belong to no pass or job."""
        if (mode := config.get_optimize()) not in cls._shared:
            with cls._loading_kernels:
                cls._shared[mode] = cls(optimize=mode)
        return cls._shared[mode]

    def fetch(self, files: Sequence[str | Stretch | None]) -> Iterator[Encoded | None]:
        return (self.backend or ARRAYS).fetch(files)

    def abort(self) -> None:
        self.stopped = True
        for stop in self.on_abort:
            stop()

    def _count_plain_time(self, seconds: float) -> None:
        self._plain_seconds += seconds / self.workers
        Runtime.earlier_plain_seconds += seconds / self.workers

    def reconsider(self, done: int = 1, left: int = 0) -> None:
        """Under `auto`, turn to the kernels if that pays, with `done` rows delivered and `left` to go.

        This may compile, so call it from the thread that Ctrl-C reaches. Other threads carry on meanwhile.
        """
        if not self.on_plain or not self._loading_kernels.acquire(blocking=False):
            return
        try:
            plain_seconds = self.earlier_plain_seconds + self._plain_seconds * left / done
            if loading.are_loaded() or loading.pay_off(plain_seconds):
                self.backend, self.on_plain = loading.kernels(), None
        except Exception as error:  # Nobody asked for the kernels, so a Numba that fails must not end the job.
            warnings.warn(f"minddata goes on without its compiled kernels, and more slowly: {error}", stacklevel=2)
            self.on_plain = None
        finally:
            self._loading_kernels.release()
