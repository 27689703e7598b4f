"""Memory in which the JPEG decoder remembers where to enter the files that it has seen. Does not import Numba."""

import mmap
import secrets
import weakref
from typing import Any

import numpy as np

from minddata.core import config
from minddata.core.forks import Lock
from minddata.core.shared_memory import SharedMemory
from minddata.core.types import Array

# The index is an array of int64 words: this header, the buckets of a hash table, and the records (see `jpeg.index`).
# Sizes count words. Records end at USED and may grow up to ALLOWED. LIMIT is the setting that the index was made for.
USED, ALLOWED, SIZE, LIMIT, SEED, BUCKET_COUNT, BUCKETS = range(7)
WORDS_PER_BUCKET = 512
"""A full index then has about four records in each bucket."""
BYTES_FOR_A_RUN = 1 << 17

_own_indexes: "weakref.WeakSet[SeekIndex]" = weakref.WeakSet()
"""The indexes that count towards this process's limit. Those that a worker receives count towards its parent's."""
_lock = Lock()


class SeekIndex:
    """A seek index, whose memory is mapped on first use. A copy starts empty, but workers share their parent's."""

    def __init__(self, shared: SharedMemory | None = None) -> None:
        self._shared = shared
        self._words: Array | None = shared.bytes.view(np.int64) if shared else None

    def __reduce__(self) -> tuple[Any, ...]:
        return SeekIndex, ()

    def for_workers(self) -> tuple[Any, ...]:
        """Move the index to shared memory, and return how to rebuild it in a worker, in `__reduce__`'s form."""
        with _lock:
            if (words := self.memory(config.get_seek_index_size())) is not None and not self._shared:
                self._shared = SharedMemory(words.nbytes)
                self._words = self._shared.bytes.view(np.int64)
                # Threads may be adding records. Copy the buckets first, since any record that they name is complete.
                first = BUCKETS + int(words[BUCKET_COUNT])
                self._words[:first] = words[:first]
                self._words[USED] = used = min(int(words[USED]), len(words))
                self._words[first:used] = words[first:used]
            return SeekIndex, (self._shared,)

    def memory(self, limit: int) -> Array | None:
        """The index's words, for a kernel, or None if it has no memory. Changing `limit` empties the index.

        The index takes no more files once all of the process's indexes together hold `limit` bytes.
        """
        with _lock:
            if self._words is None or self._words[LIMIT] != limit // 8:
                self._shared, self._words = None, _new_memory(limit // 8) if limit else None
                _own_indexes.add(self)
            if (words := self._words) is not None and self in _own_indexes:
                others = sum(index.nbytes for index in _own_indexes if index is not self)
                words[ALLOWED] = words[SIZE] - others // 8
            return words

    def has_room(self, limit: int) -> bool:
        """Whether the index has room for the files of one more run of rows."""
        if (words := self._words) is None or words[LIMIT] != limit // 8:
            return limit >= BYTES_FOR_A_RUN
        return bool(8 * (words[ALLOWED] - words[USED]) >= BYTES_FOR_A_RUN)

    @property
    def nbytes(self) -> int:
        """The bytes that the records take."""
        words = self._words
        return 0 if words is None else 8 * int(words[USED] - BUCKETS - words[BUCKET_COUNT])


def _new_memory(limit: int) -> Array | None:
    buckets = limit // WORDS_PER_BUCKET + 1
    first, size = BUCKETS + buckets, BUCKETS + buckets + limit
    try:
        pages = mmap.mmap(-1, 8 * size, access=mmap.ACCESS_COPY)  # Touched as they fill. A forked child gets its own.
    except OSError:
        return None
    words = np.frombuffer(pages, np.int64)
    words[:BUCKETS] = first, size, size, limit, secrets.randbits(63), buckets
    return words
