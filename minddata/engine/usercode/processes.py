"""Running users' code in processes.

The callables of one pipeline share one team of processes. Starting one is slow, so the team outlives a pass that runs
to its end, and each pass only sends the callable afresh. They die with a pass that ends early, or with the dataset.

`loky.ProcessPoolExecutor` would be shorter, but its calls pass through two more threads and its results are copied
through a pipe. With two workers on two cores it kept 40% of this rate for 500x375 images, and half for small rows.
"""

import itertools
import multiprocessing
import os
import sys
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from minddata.core import config
from minddata.core.forks import Lock
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.worker import CALL, LOAD, Worker


class CannotSendError(Exception):
    """The function cannot be pickled here, or unpickled there."""


_tokens = itertools.count()
_teams: "weakref.WeakKeyDictionary[Runtime, _Team]" = weakref.WeakKeyDictionary()


class RemoteFunction:
    """Each calling thread waits for a process of its own. At most `workers` calls run at once."""

    def __init__(self, function: Callable[..., Any], workers: int) -> None:
        self._function = function
        self._workers = workers
        self._lock = Lock()
        self._team: _Team | None = None
        self._sessions: weakref.WeakKeyDictionary[Runtime, _Session] = weakref.WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFunction, (self._function, self._workers)

    def call(self, runtime: Runtime, key: int, arguments: tuple[Any, ...]) -> Any:
        return (self._sessions.get(runtime) or self._open(runtime)).call(key, arguments)

    def _open(self, runtime: Runtime) -> "_Session":
        with self._lock:
            if runtime not in self._sessions:
                if self._team is None or self._team.pid != os.getpid():
                    self._team = _teams.setdefault(runtime, _Team())
                _teams.setdefault(runtime, self._team)
                # Two at least, so that a script behaves on one core as it does on many.
                size = min(self._workers, max(config.get_num_parallel_workers(), 2))
                session = self._sessions[runtime] = _Session(self._team, _pickled(self._function), size)
                runtime.on_abort.append(session.abort)
            return self._sessions[runtime]


def _pickled(function: Callable[..., Any]) -> bytes:
    import cloudpickle

    if multiprocessing.current_process().daemon:
        raise CannotSendError("this process is a worker itself")
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise CannotSendError(f"{type(error).__name__}: {error}") from error


class _Session:
    """One function, as it was when one pass first called it."""

    def __init__(self, team: "_Team", pickled: bytes, size: int) -> None:
        self.token = next(_tokens)
        self.size = size
        self.busy: set[Worker] = set()
        self.aborted = False
        self._team = team
        self._pickled = pickled
        with team.changed:
            team.sessions[self.token] = self

    def call(self, key: int, arguments: tuple[Any, ...]) -> Any:
        worker, is_sound = self._team.borrow(self), False
        try:
            result, error = None, self._load(worker)
            if error is None:
                result, error = worker.ask(CALL, self.token, key, arguments)
            is_sound = True
        finally:
            self._team.give_back(self, worker, is_sound)
        if error is not None:
            raise error
        return result

    def abort(self) -> None:
        self._team.abort(self)

    def _load(self, worker: Worker) -> BaseException | None:
        if self.token in worker.loaded:
            return None
        with self._team.changed:
            wanted = set(self._team.sessions)
        worker.loaded &= wanted
        _, error = worker.ask(LOAD, self.token, self._pickled, wanted, os.getcwd(), sys.path)
        if error is not None:
            return CannotSendError(f"{type(error).__name__}: {error}")
        worker.loaded.add(self.token)
        return None


class _Team:
    """A process starts only when a call finds none idle."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.changed = threading.Condition()
        self.sessions: weakref.WeakValueDictionary[int, _Session] = weakref.WeakValueDictionary()
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        weakref.finalize(self, _kill_all, self._workers, self.pid)

    def borrow(self, session: _Session) -> Worker:
        with self.changed:
            while not session.aborted:
                if len(session.busy) < session.size:
                    if not self._idle and len(self._workers) < session.size:
                        self._idle.append(Worker())
                        self._workers.update(self._idle)
                    if self._idle:
                        session.busy.add(worker := self._idle.pop())
                        return worker
                self.changed.wait()
        raise CancelledError

    def give_back(self, session: _Session, worker: Worker, is_sound: bool) -> None:
        with self.changed:
            session.busy.discard(worker)
            if is_sound and worker in self._workers:
                self._idle.append(worker)
            else:
                self._dismiss(worker)
            self.changed.notify_all()

    def abort(self, session: _Session) -> None:
        """Spares only the processes that are busy for another session."""
        if os.getpid() != self.pid:  # A forked child is dropping its copy of the pass.
            return
        with self.changed:
            session.aborted = True
            doomed, self._idle = [*session.busy, *self._idle], []
            for worker in doomed:
                self._dismiss(worker)
            self.changed.notify_all()

    def _dismiss(self, worker: Worker) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
            worker.kill()


def _kill_all(workers: set[Worker], owner: int) -> None:
    if os.getpid() == owner:  # A forked copy of the team does not own them.
        for worker in list(workers):
            worker.kill()
