"""Writing a large file with direct I/O, which bypasses the page cache.

Writing through that cache takes a fifth of a job's time, and pushes the job's inputs out of memory.
"""

import contextlib
import errno
import mmap
import os
from typing import Any, BinaryIO

CHUNK_BYTES = 4 << 20
"""The size of one write. Direct I/O needs both the memory and the file offset to be aligned."""


class DirectWriter:
    """Appends to an open file. Where the system has no direct I/O, it makes ordinary writes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._chunk = memoryview(mmap.mmap(-1, CHUNK_BYTES))
        self._filled = file.tell() % mmap.PAGESIZE
        file.seek(-self._filled, os.SEEK_CUR)
        self._offset = file.tell()
        file.readinto(self._chunk[: self._filled])  # type: ignore[attr-defined]
        file.flush()
        self._set_direct(True)

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        while left:
            count = min(len(left), CHUNK_BYTES - self._filled)
            self._chunk[self._filled : self._filled + count], left = left[:count], left[count:]
            self._filled += count
            if self._filled == CHUNK_BYTES:
                self._write_chunk()
        return len(whole)

    def finish(self) -> None:
        self._set_direct(False)
        self._write_chunk()

    def _write_chunk(self) -> None:
        left, descriptor = self._chunk[: self._filled], self._file.fileno()
        os.lseek(descriptor, self._offset, os.SEEK_SET)
        while left:
            try:
                left = left[os.write(descriptor, left) :]
            except OSError as error:  # Some file systems accept O_DIRECT, and then refuse the write.
                if error.errno != errno.EINVAL or not self._is_direct:
                    raise
                self._set_direct(False)
        self._offset, self._filled = self._offset + self._filled, 0

    def _set_direct(self, is_direct: bool) -> None:
        self._is_direct = is_direct
        with contextlib.suppress(ImportError, AttributeError, OSError):
            import fcntl

            fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_DIRECT * is_direct)
