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

# Its first words. All sizes count words. The buckets of a hash table follow, and then the records.
USED, ALLOWED, SIZE, LIMIT, SEED, BUCKET_COUNT, BUCKETS = range(7)
WORDS_PER_BUCKET = 512
"""That makes about four records to a bucket when it is full."""
BYTES_FOR_A_RUN = 1 << 17

_own_indexes: "weakref.WeakSet[SeekIndex]" = weakref.WeakSet()
"""Those that share this process's limit. A worker's belong to its parent."""
_lock = Lock()


class SeekIndex:
    """It has no memory until that is asked for. A copy starts empty, but worker processes share their parent's."""

    def __init__(self, shared: SharedMemory | None = None) -> None:
        self._shared = shared
        self._words: Array | None = shared.bytes.view(np.int64) if shared else None

    def __reduce__(self) -> tuple[Any, ...]:
        return SeekIndex, ()

    def for_workers(self) -> tuple[Any, ...]:
        with _lock:
            if (words := self.memory(config.get_seek_index_size())) is not None and not self._shared:
                self._shared = SharedMemory(words.nbytes)
                self._words = self._shared.bytes.view(np.int64)
                # Threads may be adding records. Those that a bucket names by now are whole, so the buckets go first.
                first = BUCKETS + int(words[BUCKET_COUNT])
                self._words[:first] = words[:first]
                self._words[USED] = used = min(int(words[USED]), len(words))
                self._words[first:used] = words[first:used]
            return SeekIndex, (self._shared,)

    def memory(self, limit: int) -> Array | None:
        """It takes no more files once all of the process's indexes hold `limit` bytes. Another limit empties it."""
        with _lock:
            if self._words is None or self._words[LIMIT] != limit // 8:
                self._shared, self._words = None, _new_memory(limit // 8) if limit else None
                _own_indexes.add(self)
            if (words := self._words) is not None and self in _own_indexes:
                others = sum(index.nbytes for index in _own_indexes if index is not self)
                words[ALLOWED] = words[SIZE] - others // 8
            return words

    def has_room(self, limit: int) -> bool:
        """Whether it would take the files of one more run."""
        if (words := self._words) is None or words[LIMIT] != limit // 8:
            return limit >= BYTES_FOR_A_RUN
        return bool(8 * (words[ALLOWED] - words[USED]) >= BYTES_FOR_A_RUN)

    @property
    def nbytes(self) -> int:
        """In its records."""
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
