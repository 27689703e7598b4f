"""One worker process, as its parent sees it. `serving.py` is the other end."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from minddata.core.types import Array
from minddata.engine.workers.connection import Connection
from minddata.engine.workers.lending import Borrower, Return
from minddata.engine.workers.wire import ByteRange, CannotSendError, Parcel

Result = TypeVar("Result")

SECONDS_BETWEEN_CHECKS, SECONDS_PRESUMED_ALIVE = 0.5, 0.002
ALLOCATOR_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
"""These make glibc reuse the memory of freed images. Without them, page faults take a sixth of instance masks' time."""

_warned_before: dict[Any, Any] = {}


class WorkerDiedError(RuntimeError):
    """A worker process has died. This is not a `DataError`, so no error mode skips it."""


class Request(NamedTuple):
    function: Callable[..., Any]
    arguments: list[Any]
    parcels: dict[int, int]
    """Maps the index of each argument that is a parcel to that parcel's number."""
    new_parcels: list[tuple[int, list[ByteRange], list[int]]]
    """Each new parcel's number, byte ranges and memory sizes. The memories' descriptors come with the message."""
    dead_parcels: list[int]
    returns: list[Return]
    surroundings: tuple[str, list[str]] | None
    """The parent's working directory and import path. They are sent only along with new parcels."""


class Worker:
    """Any thread may `call` or `kill`. Calls are answered in turn, and one may be sent while another is under way."""

    def __init__(self) -> None:
        if sys.platform == "win32" or getattr(sys, "frozen", False) or not sys.executable:
            raise CannotSendError("minddata has no worker processes on Windows, or in a frozen program")
        self._parcels: set[int] = set()
        self._borrower = Borrower()
        self._answered = 0.0
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        ours, theirs = socket.socketpair()
        self._connection = Connection(ours)
        self._connection.limit_waits(SECONDS_BETWEEN_CHECKS)
        with theirs, _without_ctrl_c(), _refused_by_the_system():
            # The worker is a new program, so the user's script is not run again and needs no `__main__` guard.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "minddata.engine.workers.serving", str(theirs.fileno()), str(os.getpid())],
                env={**ALLOCATOR_SETTINGS, **os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.is_sound = True
        """False once the worker has died, or a call was broken off and its answer may still come."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(*arguments)` in the worker. Large arrays in the result stay in memory that both share."""
        result: Result
        data, arrays = self._exchange(function, arguments)
        result, error, warned = pickle.loads(data, buffers=arrays)
        for text, category, file, line in warned:
            warnings.warn_explicit(text, category, file, line, registry=_warned_before)
        if error is not None:
            raise error
        return result

    def _exchange(self, function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[bytes, list[Array]]:
        with contextlib.ExitStack() as turn:
            with self._sending, self._noticing_death():
                self._send(function, arguments)
                turn.enter_context(self._receiving)  # Taken before the next call is sent, so that each gets its answer.
            with self._noticing_death():
                (data, loans), descriptors = self._receive()
                self._answered = time.monotonic()
                return data, self._borrower.borrow(loans, descriptors)

    def _send(self, function: Callable[..., Any], arguments: Sequence[Any]) -> None:
        parcels = {place: value for place, value in enumerate(arguments) if type(value) is Parcel}
        new = [parcel for parcel in parcels.values() if parcel.number not in self._parcels]
        dead = [number for number in self._parcels if number not in Parcel.alive]
        request = Request(
            function,
            [None if place in parcels else value for place, value in enumerate(arguments)],
            {place: parcel.number for place, parcel in parcels.items()},
            [(each.number, each.ranges, [len(memory.bytes) for memory in each.memories]) for each in new],
            dead,
            self._borrower.returns(),
            (os.getcwd(), sys.path) if new else None,
        )
        self._connection.send(request, [memory.descriptor for each in new for memory in each.memories])
        self._parcels = self._parcels.union(parcel.number for parcel in new).difference(dead)

    def _receive(self) -> tuple[Any, list[int]]:
        # A process that the user's code forked could hold the socket open after the worker's death.
        while self.is_sound:
            with contextlib.suppress(BlockingIOError):
                return self._connection.receive()
            self.is_sound &= self.is_alive()
        raise EOFError

    @contextlib.contextmanager
    def _noticing_death(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.is_sound = False
            if not isinstance(error, EOFError | ConnectionError):
                raise
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_BETWEEN_CHECKS)
            code = self._process.returncode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            raise WorkerDiedError(
                f"a worker process {how}: it crashed, or the machine ran out of memory. To work without processes, "
                'use config.set_worker_kind("threads") and python_multiprocessing=False.'
            ) from None

    def has_died_while_idle(self) -> bool:
        """Whether the worker is dead.

        Just after an answer this is not checked, to save a wait for the interpreter lock.
        """
        return time.monotonic() - self._answered > SECONDS_PRESUMED_ALIVE and not self.is_alive()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self.is_sound = False
        self._process.kill()
        self._process.wait()

    def disown(self) -> None:
        """Give up the worker in a forked child, so that the child never kills it. The parent goes on using it."""
        self._process.returncode = 0

    def __del__(self) -> None:
        if end := getattr(self, "_connection", None):
            end.close()


@contextlib.contextmanager
def _refused_by_the_system() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotSendError(f"no process can be started: {error}") from error


@contextlib.contextmanager
def _without_ctrl_c() -> Iterator[None]:
    """A process that this thread starts meanwhile never gets Ctrl-C, which is the parent's to deal with."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
