"""Calling a user's function in a worker process, when the rest of its run stays on a thread."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from minddata.engine.runtime import Runtime
from minddata.engine.usercode.libraries import Libraries
from minddata.engine.usercode.seeding import seed_globals
from minddata.engine.workers.team import Team, size_for_user_code
from minddata.engine.workers.wire import Parcel


class Seeded:
    """A user's function in a worker process. Each call seeds the global generators, which need no restoring there."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._libraries = Libraries(function, always_lends_torch=True)

    def __call__(self, key: int, arguments: tuple[Any, ...]) -> Any:
        seed_globals(key)
        with self._libraries.lent(key) if self._libraries else contextlib.nullcontext():
            return self._function(*arguments)


class _SeededThere:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return Seeded, (self._function,)


class RemoteFunction:
    """Calls a copy of a function in worker processes. At most `workers` calls run at once.

    The copy is made when a pass first calls the function.
    """

    def __init__(self, function: Callable[..., Any], workers: int) -> None:
        self.team = Team.shared()
        self._parcel = Parcel(_SeededThere(function))
        self._size = size_for_user_code(workers)
        self._turns = threading.Semaphore(self._size)

    def call(self, runtime: Runtime, key: int, arguments: tuple[Any, ...]) -> Any:
        with self._turns, self.team.worker(self._size, runtime, alone=True) as worker:
            assert worker
            with runtime.on_abort(worker.kill):
                return worker.call(Seeded.__call__, self._parcel, key, arguments)
