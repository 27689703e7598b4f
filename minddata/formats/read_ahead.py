"""Reading a remote file in few requests, without fetching much that nobody wants."""

from typing import Any

from minddata.formats.storage import Folder, RangeFile

LEAST_AHEAD_BYTES = 64 << 10
MOST_AHEAD_BYTES = 8 << 20
LONGEST_GAP_BYTES = 1 << 20
"""Fetching this much takes about as long as making another request."""


class ReadAheadFile(RangeFile):
    """A remote file whose read-ahead grows with the distance that it has been read in sequence, since the last jump."""

    def __init__(self, folder: Folder, name: str, size: int) -> None:
        super().__init__(folder, name, size)
        self._block = memoryview(b"")
        self._block_start = self._last_jump = 0

    def readinto(self, buffer: Any, /) -> int:
        if not 0 <= self._position - self._block_start < len(self._block):
            self._fetch(len(buffer))
        data = self._block[self._position - self._block_start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, wanted: int) -> None:
        start = self._position
        if not 0 <= start - self._block_start - len(self._block) <= LONGEST_GAP_BYTES:
            self._last_jump = start
        ahead = min(max(start - self._last_jump, LEAST_AHEAD_BYTES), MOST_AHEAD_BYTES)
        size = max(min(wanted + ahead, self._size - start), 0)
        self._block, self._block_start = memoryview(self._folder.read(self._name, start, size)), start
