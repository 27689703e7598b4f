"""A whole file as bytes."""

import os
import stat

import numpy as np

from minddata.core.errors import BadFileError
from minddata.core.types import Array

MAX_FILE_BYTES = 2**31 - 1  # The most that OpenCV takes.

# Without O_NONBLOCK, opening a FIFO waits for a writer.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_bytes(path: str | bytes | os.PathLike[str]) -> Array:
    """The file's content as a read-only 1-D uint8 array."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            return np.frombuffer(_read_all(descriptor), np.uint8)
        finally:
            os.close(descriptor)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and os.path.islink(path):
            raise BadFileError("unreadable: it is a link to a file that does not exist") from None
        raise BadFileError(f"unreadable: {str(error.strerror).lower()}") from None


def _read_all(descriptor: int) -> bytes:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise BadFileError(f"unreadable: it is {kind}, not a file")
    if status.st_size > MAX_FILE_BYTES:
        raise BadFileError(f"too large: the file has {status.st_size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
    content = os.read(descriptor, status.st_size)
    if len(content) == status.st_size:
        return content
    parts, missing = [content], status.st_size - len(content)  # Network file systems may answer in pieces.
    while part := os.read(descriptor, missing):
        parts.append(part)
        missing -= len(part)
    return b"".join(parts)
