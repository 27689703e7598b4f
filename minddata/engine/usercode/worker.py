"""One worker process: both ends of the socket that calls and their results travel over."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

import cv2
import numpy as np

from minddata.core.forks import at_fork
from minddata.core.types import Array
from minddata.engine.usercode.seeding import seed_globals

PROCESS_NAME = "minddata_worker"
LOAD, CALL = range(2)
HEADER = struct.Struct("<QQ")
"""The length of a message's pickle, and how many large buffers follow it."""
LARGE_BYTES = 1 << 15
SOCKET_BYTES = 1 << 22
SECONDS_BETWEEN_CHECKS = 0.5


class WorkerDiedError(RuntimeError):
    """Not a `DataError`, so no error mode skips it."""


class Worker:
    """The parent's end. One thread at a time may `ask`, and any may `kill`."""

    def __init__(self) -> None:
        from loky.backend.process import LokyProcess  # It never imports `__main__`.

        self.loaded: set[int] = set()
        self._socket, theirs = socket.socketpair()
        with theirs:
            for end in (self._socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)
            self._process = LokyProcess(target=_serve, args=(theirs,), name=PROCESS_NAME, daemon=True)
            self._process.start()

    def ask(self, *request: Any) -> tuple[Any, BaseException | None]:
        """The result, or the exception that the request raised there."""
        try:
            _send(self._socket, request)
            # A process that the user's code forked could hold the socket open after the worker's death.
            while not wait([self._socket], SECONDS_BETWEEN_CHECKS):
                if not self._process.is_alive():
                    raise EOFError
            result, failure = _receive(self._socket)
        except (EOFError, OSError):
            self._process.join(SECONDS_BETWEEN_CHECKS)
            code = self._process.exitcode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            raise WorkerDiedError(
                f"a worker process {how} while it ran your code: it crashed, or the machine ran out of memory. "
                "To debug it, set num_parallel_workers=1."
            ) from None
        if failure is None:
            return result, None
        error, cause, trace = failure
        error.__cause__ = cause
        error.add_note(f"In the worker process:\n{trace}")
        return None, error

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
            if self._process.is_alive():
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join(SECONDS_BETWEEN_CHECKS)

    def __del__(self) -> None:
        if end := getattr(self, "_socket", None):
            end.close()


def _disown_workers() -> None:
    """When a forked child exits, `multiprocessing` would end the workers of its parent."""
    children = vars(multiprocessing.process)["_children"]
    children -= {child for child in children if child.name == PROCESS_NAME}


at_fork(after_in_child=_disown_workers)


def _serve(end: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with.
    multiprocessing.current_process().daemon = False  # The user's code may start processes of its own.
    cv2.setNumThreads(0)
    functions: dict[int, Callable[..., Any]] = {}
    with contextlib.suppress(EOFError, OSError):
        while True:
            reply = _answer(functions, *_receive(end))
            sys.stdout.flush()
            _send(end, reply)


def _answer(functions: dict[int, Callable[..., Any]], kind: int, token: int, *details: Any) -> tuple[Any, Any]:
    try:
        if kind == CALL:
            key, arguments = details
            seed_globals(key)
            return functions[token](*arguments), None
        pickled, wanted, folder, sys.path[:] = details
        for stale in functions.keys() - wanted:
            del functions[stale]
        os.chdir(folder)
        functions[token] = pickle.loads(pickled)
        return None, None
    except Exception as error:
        cause = error.__cause__ and _portable(error.__cause__)
        return None, (_portable(error), cause, traceback.format_exc())


def _portable(error: BaseException) -> BaseException:
    """Many exceptions do not survive pickling."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def _send(end: socket.socket, message: Any) -> None:
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if (raw := buffer.raw()).nbytes >= LARGE_BYTES:
            large.append(raw)
        return raw.nbytes < LARGE_BYTES

    pickled = pickle.dumps(message, 5, buffer_callback=stays_inside)
    sizes = struct.pack(f"<{len(large)}Q", *(raw.nbytes for raw in large))
    end.sendall(HEADER.pack(len(pickled), len(large)) + sizes + pickled)
    for raw in large:
        end.sendall(raw)


def _receive(end: socket.socket) -> Any:
    length, count = HEADER.unpack(_read(end, HEADER.size).data)
    start = _read(end, 8 * count + length).data
    buffers = [_read(end, size).data for size in struct.unpack_from(f"<{count}Q", start)]
    return pickle.loads(start[8 * count :], buffers=buffers)


def _read(end: socket.socket, size: int) -> Array:
    data = np.empty(size, np.uint8)
    missing = data.data
    while missing:
        if not (count := end.recv_into(missing, 0, socket.MSG_WAITALL)):
            raise EOFError
        missing = missing[count:]
    return data
