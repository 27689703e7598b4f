"""Messages between a parent and a worker, with the descriptors of shared memory."""

import contextlib
import pickle
import socket
import struct
from collections import deque
from collections.abc import Sequence
from typing import Any

MAX_DESCRIPTORS = 250
"""What one message can carry on Linux."""
USUAL_MESSAGE_BYTES = 1 << 16
_HEADER = struct.Struct("qq")
"""The size of a message's pickle, and the number of its descriptors."""


class Connection:
    """One end of a socket.

    Most messages take one system call, since after each call the thread may wait 5 ms for the interpreter lock.
    """

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        with contextlib.suppress(OSError):  # With room for a whole image, a sender need not wait for the reader.
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4 << 20)
        self._received = bytearray()
        self._descriptors: deque[int] = deque()

    def limit_waits(self, seconds: float) -> None:
        """Make `receive` raise BlockingIOError after waiting this long. It may then be called again."""
        self._socket.setsockopt(
            socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", *divmod(int(seconds * 1e6), 10**6))
        )

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        data = pickle.dumps(message, 5)
        header = _HEADER.pack(len(data), len(descriptors))
        if (sent := socket.send_fds(self._socket, [header, data], descriptors) - len(header)) < len(data):
            self._socket.sendall(memoryview(data)[sent:])

    def receive(self) -> tuple[Any, list[int]]:
        """A message and its descriptors. Raises EOFError if the other end has gone."""
        self._fill(_HEADER.size)
        size, count = _HEADER.unpack_from(self._received)
        self._fill(stop := _HEADER.size + size)
        data, self._received = memoryview(self._received)[_HEADER.size : stop], self._received[stop:]
        return pickle.loads(data), [self._descriptors.popleft() for _ in range(count)]

    def close(self) -> None:
        self._socket.close()

    def _fill(self, size: int) -> None:
        while len(self._received) < size:
            wanted = max(size - len(self._received), USUAL_MESSAGE_BYTES)
            data, descriptors, _, _ = socket.recv_fds(self._socket, wanted, MAX_DESCRIPTORS)
            if not data:
                raise EOFError
            self._received += data
            self._descriptors += descriptors
