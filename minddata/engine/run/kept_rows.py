"""The rows that `cache` keeps: in this process at first, and in shared memory once worker processes need them too."""

import os
import pickle
import struct
from collections.abc import Hashable
from typing import Any

from minddata.core.dicts import arrays_in
from minddata.core.forks import Lock
from minddata.core.shared_memory import SharedMemory
from minddata.core.types import Array
from minddata.engine.run.rows import Row
from minddata.transforms.annotations.instances import Instances

BYTES_PER_ROW, BYTES_PER_ARRAY = 500, 300
"""What Python's own objects take, so that the budget holds for tiny rows too."""
_HEADER = struct.Struct("qq")
"""The sizes of a record's two pickles: of the row's identity, and of the row."""


class KeptRows:
    """Keeps the first rows that fit into `max_bytes`. A copy of this object starts empty."""

    def __init__(self, max_bytes: int, memory: SharedMemory | None = None) -> None:
        self._max_bytes = self._free_bytes = max_bytes
        self._rows: dict[Hashable, Row] = {}
        self._log = memory and _Log(memory)
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptRows, (self._max_bytes,)

    def for_workers(self) -> tuple[Any, ...]:
        with self._lock:
            if not self._log:
                self._log = _Log(SharedMemory(self._max_bytes + _HEADER.size))
                while self._rows:
                    self._log.add(*self._rows.popitem())
            return KeptRows, (self._max_bytes, self._log.memory)

    @property
    def has_room(self) -> bool:
        return self._log.has_room if self._log else self._free_bytes > 0

    def get(self, identity: Hashable) -> Row | None:
        return self._log.get(identity) if self._log else self._rows.get(identity)

    def keep(self, identity: Hashable, row: Row) -> Row:
        """Keep the row if there is room. Returns the row that the caller should use, which may be the kept copy."""
        size = BYTES_PER_ROW + sum(part.nbytes + BYTES_PER_ARRAY for part in parts_of(row))
        with self._lock:
            if identity in self._rows or size > self._max_bytes:
                return row
            if self._log:
                self._log.add(identity, row)
                return row
            self._free_bytes -= size
            if self._free_bytes < 0:
                return row
        # Copies, because a crop is a view that would keep its whole image alive.
        self._rows[identity] = row = row.painted(lambda array: array.copy()).read_only()
        return row


def parts_of(row: Row) -> list[Array]:
    """The arrays that the row holds, those in its dicts and outlines too."""
    values: Any = row.painted().values
    return [part for value in values for part in (value.edges if type(value) is Instances else arrays_in(value))]


class _Log:
    """An append-only log of pickled rows in shared memory. Any process may add a record without a lock.

    All processes share the descriptor's position, and moving it reserves a record's place. The header is written last,
    so a reader stops at a record that is not whole yet.
    """

    def __init__(self, memory: SharedMemory) -> None:
        self.memory, self.has_room = memory, True
        self._places: dict[Hashable, slice] = {}
        self._read_up_to = 0
        self._lock = Lock()

    def add(self, identity: Hashable, row: Row) -> None:
        name, content = pickle.dumps(identity), pickle.dumps(row, 5)
        size = _HEADER.size + len(name) + len(content)
        stop = os.lseek(self.memory.descriptor, size, os.SEEK_CUR)
        self.has_room = stop + _HEADER.size <= len(self.memory.bytes)
        if self.has_room:
            self.memory.bytes.data[stop - size + _HEADER.size : stop] = name + content
            os.pwrite(self.memory.descriptor, _HEADER.pack(len(name), len(content)), stop - size)

    def get(self, identity: Hashable) -> Row | None:
        if identity not in self._places:
            self._read_on()
        row: Row | None = pickle.loads(self.memory.bytes.data[at]) if (at := self._places.get(identity)) else None
        return row

    def _read_on(self) -> None:
        with self._lock:
            while all(sizes := _HEADER.unpack(os.pread(self.memory.descriptor, _HEADER.size, self._read_up_to))):
                name = self._read_up_to + _HEADER.size
                content, self._read_up_to = name + sizes[0], name + sum(sizes)
                self._places[pickle.loads(self.memory.bytes.data[name:content])] = slice(content, self._read_up_to)
