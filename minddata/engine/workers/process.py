"""One worker process, as its parent sees it. `serving.py` is the other end."""

import contextlib
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from minddata.engine.workers import wire
from minddata.engine.workers.lending import Borrower, Return
from minddata.engine.workers.wire import CannotSendError, Parcel, Stretch

Result = TypeVar("Result")

SECONDS_BETWEEN_CHECKS = 0.5
ALLOCATOR_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
"""With these, glibc keeps freed images for the next ones. Fresh pages took a sixth of the time for instance masks."""


class WorkerDiedError(RuntimeError):
    """Not a `DataError`, so no error mode skips it."""


class Request(NamedTuple):
    function: Callable[..., Any]
    arguments: list[Any]
    parcels: dict[int, int]
    """For each argument that is a parcel, by its place: that parcel's number."""
    new_parcels: list[tuple[int, list[Stretch], list[int]]]
    """The number of each, its stretches, and the sizes of its memories, whose descriptors come with the message."""
    dead_parcels: list[int]
    returns: list[Return]
    folder: str
    import_path: list[str] | None


class Worker:
    """One thread at a time may `call`, and any may `kill`."""

    def __init__(self) -> None:
        if sys.platform == "win32":
            raise CannotSendError("minddata has no worker processes on Windows")
        self._parcels: set[int] = set()
        self._borrower = Borrower()
        self._socket, theirs = socket.socketpair()
        self._answers = select.poll()
        self._answers.register(self._socket, select.POLLIN)
        with theirs, _without_ctrl_c():
            # It is a program of its own, so the user's script is not run again, and needs no `__main__` guard.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "minddata.engine.workers.serving", str(theirs.fileno()), str(os.getpid())],
                env={**ALLOCATOR_SETTINGS, **os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.is_sound = True
        """False once it has died, or a call was broken off and its answer may still come."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(*arguments)` in the worker. Large arrays in the result stay in memory that both share."""
        parcels = {place: value for place, value in enumerate(arguments) if type(value) is Parcel}
        new = [parcel for parcel in parcels.values() if parcel.number not in self._parcels]
        dead = [number for number in self._parcels if number not in Parcel.alive]
        request = Request(
            function,
            [None if place in parcels else value for place, value in enumerate(arguments)],
            {place: parcel.number for place, parcel in parcels.items()},
            [(each.number, each.stretches, [len(memory.bytes) for memory in each.memories]) for each in new],
            dead,
            self._borrower.returns(),
            os.getcwd(),
            sys.path if new else None,
        )
        self.is_sound = False
        (data, loans), descriptors = self._exchange(request, [m.descriptor for each in new for m in each.memories])
        arrays = self._borrower.borrow(loans, descriptors)
        self.is_sound = True
        self._parcels = self._parcels.union(parcel.number for parcel in new).difference(dead)
        result: Result
        result, error = pickle.loads(data, buffers=arrays)
        if error is not None:
            raise error
        return result

    def _exchange(self, request: Request, descriptors: list[int]) -> tuple[Any, list[int]]:
        try:
            wire.send(self._socket, request, descriptors)
            # A process that the user's code forked could hold the socket open after the worker's death.
            while not self._answers.poll(1000 * SECONDS_BETWEEN_CHECKS):
                if not self.is_alive():
                    raise EOFError
            return wire.receive(self._socket)
        except (EOFError, OSError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_BETWEEN_CHECKS)
            code = self._process.returncode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            raise WorkerDiedError(
                f"a worker process {how}: it crashed, or the machine ran out of memory. To work without processes, "
                'use config.set_worker_kind("threads") and python_multiprocessing=False.'
            ) from None

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self.is_sound = False
        self._process.kill()
        self._process.wait()

    def disown(self) -> None:
        """In a forked child, whose parent goes on using the worker."""
        self._process.returncode = 0

    def __del__(self) -> None:
        if end := getattr(self, "_socket", None):
            end.close()


@contextlib.contextmanager
def _without_ctrl_c() -> Iterator[None]:
    """A process that this thread starts meanwhile never gets Ctrl-C, which is the parent's to deal with."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
