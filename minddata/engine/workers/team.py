"""The worker processes of this process. All pipelines and jobs share them, and they end with the last of those."""

import contextlib
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from minddata.core import config
from minddata.core.forks import Lock, at_fork
from minddata.engine.runtime import Runtime
from minddata.engine.workers.process import SECONDS_BETWEEN_CHECKS, Worker

CALLS_AT_ONCE = 2
"""The calls that one worker may have under way.

Its next run is sent while it is busy, or it would stand idle while the parent waits for the interpreter lock.
"""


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
        self._loads: dict[Worker, int] = {}
        """For each worker that is ready, how many of its places are taken."""

    @classmethod
    def shared(cls) -> "Team":
        with cls._making:
            if (team := cls._current()) is None:
                cls._current = weakref.ref(team := cls())
            return team

    def __reduce__(self) -> tuple[Any, ...]:
        return Team.shared, ()

    def grow(self, size: int, prepare: Callable[[Worker], object]) -> None:
        """Start processes until there are `size`, without waiting. Each takes work once `prepare` has run for it."""

        def start(worker: Worker) -> None:
            prepare(worker)
            with self._changed:
                self._loads[worker] = 0
            self._give_back(worker, 0)

        with self._changed:
            for _ in range(size - len(self._workers)):
                self._workers.add(worker := Worker())
                threading.Thread(target=start, args=[worker], name="worker start", daemon=True).start()

    def is_ready(self, size: int) -> bool:
        return len(self._loads) >= size

    @contextlib.contextmanager
    def worker(self, size: int, runtime: Runtime, *, alone: bool) -> Iterator[Worker]:
        """The least busy of `size` workers. If all are full, this starts or awaits one.

        A call that may be slow, or whose worker may be killed, must have that worker `alone`.
        """
        places = CALLS_AT_ONCE if alone else 1
        with self._changed:
            while not (worker := self._least_busy(size, places)):
                if runtime.stopped:
                    raise CancelledError
                self._changed.wait(SECONDS_BETWEEN_CHECKS)
            self._loads[worker] += places
        try:
            yield worker
        finally:
            self._give_back(worker, places)

    def _least_busy(self, size: int, places: int) -> Worker | None:
        while worker := min(itertools.islice(self._loads, size), key=self._loads.__getitem__, default=None):
            if self._loads[worker] or not worker.has_died_while_idle():
                break
            self._dismiss(worker)  # An idle worker has lost no work, so it is simply replaced.
        if len(self._workers) < size and (not worker or self._loads[worker]):
            self._workers.add(worker := Worker())
            self._loads[worker] = 0
        return worker if worker and self._loads[worker] + places <= CALLS_AT_ONCE else None

    def _give_back(self, worker: Worker, places: int) -> None:
        with self._changed:
            if not worker.is_sound:
                self._dismiss(worker)
            elif worker in self._loads:
                self._loads[worker] -= places
            self._changed.notify_all()

    def _dismiss(self, worker: Worker) -> None:
        self._workers.discard(worker)
        self._loads.pop(worker, None)
        worker.kill()


def size_for_user_code(asked: int) -> int:
    """The processes for users' code: at most one per core. Two are always allowed, so one core behaves like many."""
    return min(asked, max(config.get_num_parallel_workers(), 2))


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
