"""Calling users' own code, which may not be thread-safe."""

import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from minddata.engine.processes import CannotSendError, RemoteFunction
from minddata.engine.runtime import Lock, Runtime
from minddata.engine.seeding import global_generators_seeded


class UserCode:
    """One call at a time, unless `workers` says more: then in threads or, with `processes`, in processes."""

    def __init__(self, function: Callable[..., Any], workers: int | None = None, processes: bool = False) -> None:
        self.function = function
        self.workers = workers or 1
        self.processes = processes and self.workers > 1
        self._remote = RemoteFunction(function, self.workers) if self.processes else None
        self._lock = Lock()  # The runtime's lock is for one pass, and two passes may share this code.

    def call(self, runtime: Runtime, key: int, *arguments: Any) -> Any:
        """`key` is the sample's, and seeds `random` and `numpy.random` wherever calls do not overlap."""
        if self.workers > 1 and not self.processes:
            return self.function(*arguments)
        if remote := self._remote:
            try:
                return remote.call(runtime, key, arguments)
            except CannotSendError as error:
                self._stay_here(runtime, error)
        with runtime.user_code_lock, self._lock:
            if runtime.stopped:  # Every worker may be queued here, and Ctrl-C should not wait for them in turn.
                raise CancelledError
            if not runtime.seeded:
                return self.function(*arguments)
            with global_generators_seeded(key, runtime):
                return self.function(*arguments)

    def _stay_here(self, runtime: Runtime, error: CannotSendError) -> None:
        with runtime.user_code_lock:
            remote, self._remote = self._remote, None
        if remote:
            warnings.warn(
                f"python_multiprocessing: your code cannot be sent to a worker process ({error}), so it runs here, one "
                "call at a time. Open files and connections on first use, or pass python_multiprocessing=False.",
                stacklevel=1,
            )
