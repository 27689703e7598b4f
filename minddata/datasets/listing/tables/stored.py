"""The images inside Parquet files, which are read a row group at a time."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minddata.core.forks import Lock
from minddata.core.types import Array
from minddata.datasets.listing.changes import check_unchanged
from minddata.datasets.listing.tables.cells import RowGroup
from minddata.datasets.listing.tables.parquet_reader import opened
from minddata.datasets.samplers.base import Neighbours

SHUFFLED_BYTES, SHUFFLED_GROUPS = 256 << 20, 64
"""Limits on the row groups that a shuffle mixes at once.

Twice as many are cached, because workers read from two such sets while one ends and the next begins.
"""


@dataclass
class _Held:
    lock: Lock = field(default_factory=Lock)
    files: list[Array] | None = None


class StoredFiles:
    """Each row's bytes. The row groups that were used last stay in memory."""

    def __init__(self, groups: Sequence[RowGroup]) -> None:
        self._groups, self._lock = groups, Lock()
        self._held: dict[int, _Held] = {}
        facts = [group.metadata.row_group(group.number) for group in groups]
        counts, largest = [each.num_rows for each in facts], max(each.total_byte_size for each in facts)
        self._starts = np.cumsum([0, *counts]).tolist()
        at_once = min(max(SHUFFLED_BYTES // max(largest, 1), 1), SHUFFLED_GROUPS)
        self.neighbours = Neighbours(np.arange(len(groups), dtype=np.int32).repeat(counts), at_once)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFiles, (self._groups,)

    def __getitem__(self, index: int) -> Array:
        number = self.neighbours.groups.item(index)
        with self._lock:
            held = self._held.pop(number, None) or _Held()
            self._held[number] = held  # At the end, as the one that was used last.
            if len(self._held) > 2 * self.neighbours.at_once:
                del self._held[next(iter(self._held))]
        with held.lock:
            files = held.files = held.files or _read(self._groups[number])
        place: int = index - self._starts[number]
        return files[place]


def _read(group: RowGroup) -> list[Array]:
    folder, name = group.folder, group.name
    check_unchanged(folder, name, group.status)
    try:
        with opened(folder, name, group.status.size, group.metadata) as file:
            return [content for batch in file.row_group(group.number, group.column) for content in files_in(batch)]
    except ValueError as error:
        raise OSError(f"{folder.path(name)}: {error}.") from None


def files_in(batch: Any) -> Iterator[Array]:
    """Each file's bytes in a batch of one column, which may be a struct of one field. A missing file is empty."""
    column = batch.column(0)
    files = (column.flatten()[0] if column.type.num_fields else column).cast("large_binary")
    _, ends, data = files.buffers()
    content = np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)
    places = np.frombuffer(ends, np.int64)[files.offset :][: len(files) + 1].tolist()
    return (content[start:end] for start, end in itertools.pairwise(places))
