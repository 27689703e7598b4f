"""The worker processes of this process. All pipelines and jobs share them, and they end with the last of those."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from minddata.core.forks import Lock, at_fork
from minddata.engine.runtime import Runtime
from minddata.engine.workers.process import SECONDS_BETWEEN_CHECKS, Worker


class Team:
    """Whoever wants the processes to last, from one pass to the next, keeps a reference to this."""

    _current: Callable[[], "Team | None"] = staticmethod(lambda: None)
    _making = Lock()

    def __init__(self) -> None:
        self._workers: set[Worker] = set()
        self._begin()
        weakref.finalize(self, _kill_all, self._workers)

    def _begin(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[Worker] = []

    @classmethod
    def shared(cls) -> "Team":
        with cls._making:
            if (team := cls._current()) is None:
                cls._current = weakref.ref(team := cls())
            return team

    def __reduce__(self) -> tuple[Any, ...]:
        return Team.shared, ()

    def grow(self, size: int, prepare: Callable[[Worker], object]) -> None:
        """Start processes until there are so many. It does not wait: each becomes idle once it has been prepared."""

        def start(worker: Worker) -> None:
            with contextlib.suppress(Exception):  # The first real call meets the same trouble, and reports it.
                prepare(worker)
            self._give_back(worker)

        with self._changed:
            for _ in range(size - len(self._workers)):
                self._workers.add(worker := Worker())
                threading.Thread(target=start, args=[worker], name="worker start", daemon=True).start()

    @contextlib.contextmanager
    def idle_worker(self) -> Iterator[Worker | None]:
        with self._changed:
            worker = self._idle.pop() if self._has_idle() else None
        try:
            yield worker
        finally:
            if worker:
                self._give_back(worker)

    @contextlib.contextmanager
    def worker(self, size: int, runtime: Runtime) -> Iterator[Worker]:
        """It waits for an idle one, or starts one while there are fewer than `size`."""
        with self._changed:
            while not self._has_idle() and len(self._workers) >= size and not runtime.stopped:
                self._changed.wait(SECONDS_BETWEEN_CHECKS)
            if runtime.stopped:
                raise CancelledError
            self._workers.add(worker := self._idle.pop() if self._idle else Worker())
        try:
            yield worker
        finally:
            self._give_back(worker)

    def _has_idle(self) -> bool:
        """A worker that has died between two calls has lost no work, and is simply replaced."""
        while self._idle and not self._idle[-1].is_alive():
            self._workers.discard(self._idle.pop())
        return bool(self._idle)

    def _give_back(self, worker: Worker) -> None:
        with self._changed:
            if worker.is_sound:
                self._idle.append(worker)
            else:
                self._workers.discard(worker)
                worker.kill()
            self._changed.notify_all()


def _kill_all(workers: set[Worker]) -> None:
    for worker in list(workers):
        worker.kill()


def _leave_to_the_parent() -> None:
    if team := Team._current():
        for worker in team._workers:
            worker.disown()
        team._workers.clear()
        team._begin()


at_fork(after_in_child=_leave_to_the_parent)
