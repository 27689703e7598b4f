"""Memory that worker processes map too.

The memory has no name. It so needs no room in /dev/shm, and is freed when its last user ends, even by a crash.
"""

import ctypes
import functools
import mmap
import os
import tempfile
import weakref
from typing import Any

import numpy as np

from minddata.core.types import Array


class SharedMemory:
    """A block of zeros whose pages take room only once touched. It is sent to a worker as a file descriptor."""

    def __init__(self, size: int, descriptor: int | None = None, *, is_private: bool = False) -> None:
        """Make new memory, or map another process's from its `descriptor`, which this object then owns.

        With `is_private`, what this process writes is not seen by the others.
        """
        self.descriptor = _new_file(size) if descriptor is None else descriptor
        self.close_descriptor = weakref.finalize(self, os.close, self.descriptor)
        """After this is called the bytes stay mapped, but can no longer be sent to a worker."""
        self.close_descriptor.atexit = False
        self.bytes = _mapped(self.descriptor, size, mmap.MAP_PRIVATE if is_private else mmap.MAP_SHARED)
        self.address: int = self.bytes.ctypes.data

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("shared memory can be sent only to a worker process")


def _new_file(size: int) -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("minddata")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, size)
    return descriptor


def _mapped(descriptor: int, size: int, sharing: int) -> Array:
    """Map through the C library: Python's `mmap` keeps a descriptor open, and a user may hold thousands of batches."""
    library = _c_library()
    start = library.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, sharing, descriptor, 0)
    if start == ctypes.c_void_p(-1).value:
        raise MemoryError(f"cannot map {size:,} bytes: {os.strerror(ctypes.get_errno())}")
    pages = _Pages(start, size)
    weakref.finalize(pages, library.munmap, start, size).atexit = False
    return np.asarray(pages)


class _Pages:
    """Every view of the mapping keeps this object alive."""

    def __init__(self, start: int, size: int) -> None:
        self.__array_interface__ = {"data": (start, False), "shape": (size,), "typestr": "|u1", "version": 3}


@functools.cache
def _c_library() -> ctypes.CDLL:
    library, pointer, size, integer = ctypes.CDLL(None, use_errno=True), ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    library.mmap.argtypes, library.mmap.restype = [pointer, size, integer, integer, integer, ctypes.c_long], pointer
    library.munmap.argtypes = [pointer, size]
    return library
