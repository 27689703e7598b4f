"""The program that a worker process runs. `process.py` is the other end."""

import contextlib
import os
import socket
import sys
import threading
import time
import warnings
from typing import Any

import cv2

from minddata.engine.runtime import Runtime
from minddata.engine.workers import wire
from minddata.engine.workers.connection import Connection
from minddata.engine.workers.lending import Lender
from minddata.engine.workers.process import SECONDS_BETWEEN_CHECKS, Request

_warned: list[Any] = []
"""Warnings to send to the parent, which issues them under the user's filters and display settings."""


def serve(parent: Connection) -> None:
    cv2.setNumThreads(1)
    warnings.showwarning = _note_warning  # type: ignore[assignment]
    Runtime.lender = lender = Lender()
    parcels: dict[int, Any] = {}
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request, descriptors = parent.receive()
            lender.take_back(request.returns)
            data, arrays = _answer(request, descriptors, parcels)
            loans, memories = lender.lend(arrays)
            del request, arrays  # These references would keep a block from being reused.
            sys.stdout.flush()
            parent.send((data, loans), [memory.descriptor for memory in memories])
            for memory in memories:
                memory.close_descriptor()


def _answer(request: Request, descriptors: list[int], parcels: dict[int, Any]) -> tuple[bytes, list[memoryview]]:
    try:
        _update(parcels, request, descriptors)
        for place, number in request.parcels.items():
            if isinstance(parcels[number], wire.CannotSendError):
                raise parcels[number]
            request.arguments[place] = parcels[number]
        return wire.dumps((request.function(*request.arguments), None, _taken(_warned)))
    except Exception as error:
        return wire.dumps((None, error, _taken(_warned)))


def _note_warning(message: Any, category: type[Warning], file: str, line: int, *_: Any) -> None:
    _warned.append((str(message), category, file, line))


def _taken(items: list[Any]) -> list[Any]:
    taken, items[:] = items[:], []
    return taken


def _update(parcels: dict[int, Any], request: Request, descriptors: list[int]) -> None:
    """Drop the dead parcels and open the new ones. A parcel that cannot be opened is stored as its error."""
    for number in request.dead_parcels:
        del parcels[number]
    if request.surroundings:
        folder, sys.path[:] = request.surroundings
        os.chdir(folder)
    remaining = iter(descriptors)
    for number, ranges, sizes in request.new_parcels:
        try:
            parcels[number] = wire.opened(ranges, sizes, remaining)
        except wire.CannotSendError as error:
            parcels[number] = error


def _end_with_parent(parent: int) -> None:
    """Exit once the parent has gone.

    The socket does not show that while the worker is busy, nor while a forked child of the parent holds it open.
    """
    while os.getppid() == parent:
        time.sleep(SECONDS_BETWEEN_CHECKS)
    os._exit(0)


if __name__ == "__main__":
    descriptor, parent = map(int, sys.argv[1:])
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_end_with_parent, args=[parent], daemon=True).start()
    serve(Connection(socket.socket(fileno=descriptor)))
