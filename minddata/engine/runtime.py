"""What the steps of one pass, job or call share while it runs."""

import warnings
from collections.abc import Callable

from minddata.core import config
from minddata.core.config import Optimize
from minddata.core.forks import Lock
from minddata.engine import compiled


class Runtime:
    """`fast` says whether to use the kernels. With `seeded`, users' code finds `random` and `numpy.random` seeded."""

    earlier_plain_seconds = 0.0
    """Waiting for the plain ops so far, in this process. Epochs and calls tend to repeat, so it counts as to come."""

    def __init__(self, *, workers: int = 1, optimize: Optimize | None = None, seeded: bool = False) -> None:
        self.workers = workers
        self.optimize = optimize or config.get_optimize()
        self.seeded = seeded
        self.stopped = False
        self.user_code_lock = Lock()
        self.on_abort: list[Callable[[], None]] = []
        """Called when a pass ends early, to stop whatever its threads are waiting for."""
        self._plain_seconds = 0.0
        if self.optimize == "always":
            compiled.kernels()
        self.fast = self.optimize != "off" and compiled.are_loaded()

    def abort(self) -> None:
        self.stopped = True
        for stop in self.on_abort:
            stop()

    def count_plain_time(self, seconds: float) -> None:
        self._plain_seconds += seconds / self.workers
        Runtime.earlier_plain_seconds += seconds / self.workers

    def reconsider(self, done: int = 1, left: int = 0) -> None:
        """Under `auto`, turn to the kernels if that pays, with `done` rows delivered and `left` to go.

        This may compile, so call it from the thread that Ctrl-C reaches.
        """
        if self.fast or self.optimize == "off":
            return
        plain_seconds = self.earlier_plain_seconds + self._plain_seconds * left / done
        try:
            if compiled.are_loaded() or compiled.pay_off(plain_seconds):
                compiled.kernels()
                self.fast = True
        except Exception as error:  # Nobody asked for the kernels, so a Numba that fails must not end the job.
            warnings.warn(f"minddata goes on without its compiled kernels, and more slowly: {error}", stacklevel=2)
            self.optimize = "off"
