"""Parquet files: their small columns at once, and the images in them a row group at a time."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minddata.core.forks import Lock
from minddata.core.types import Array
from minddata.datasets.listing.tables import Table, Wanted, as_cell
from minddata.datasets.samplers.base import Neighbours
from minddata.formats.storage import NO_STAMP, Folder, Status

SHUFFLED_BYTES, SHUFFLED_GROUPS = 256 << 20, 64
"""The most that a shuffle mixes at once. Twice as much is held, since workers are in two such sets as one ends."""


class RowGroup(NamedTuple):
    folder: Folder
    name: str
    status: Status | None
    metadata: Any
    number: int
    column: str


class ParquetTable(NamedTuple):
    table: Table
    class_names: dict[str, list[str]]
    """Those that Hugging Face keeps for a column of numbers."""
    groups: list[RowGroup]
    """None, unless the first column that was asked for holds the files' bytes. Its cells are then their names."""


def parquet_table(folder: Folder, name: str, wanted: Wanted) -> ParquetTable:
    status = folder.status(name)
    with _opened(folder, name) as file:
        import pyarrow as pa

        schema, metadata, count = file.schema_arrow, file.metadata, file.metadata.num_rows
        own_names = {asked: schema.names[place] for asked, place in wanted.found_in(schema.names).items()}
        leaves: dict[str, str | None] = dict(own_names)
        image, files = own_names[wanted.needed[0]], None
        if pa.types.is_struct(kind := schema.field(image).type):
            if kind.get_field_index("bytes") < 0:
                raise ValueError(f'the column "{image}" is {kind}, which has no "bytes"')
            files, leaves[wanted.needed[0]] = f"{image}.bytes", f"{image}.path" * (kind.get_field_index("path") >= 0)
        elif kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
            files, leaves[wanted.needed[0]] = image, None
        cells = {
            asked: list(map(as_cell, _leaf(file.read([leaf], use_threads=False)).to_pylist() if leaf else [""] * count))
            for asked, leaf in leaves.items()
        }
    names = {asked: found for asked, own in own_names.items() if (found := _class_names(schema.metadata, own))}
    groups = [RowGroup(folder, name, status, metadata, n, files) for n in range(metadata.num_row_groups) if files]
    return ParquetTable(Table(folder.path(name), cells, range(1, count + 1), "row"), names, groups)


@contextlib.contextmanager
def _opened(folder: Folder, name: str, metadata: Any = None) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow: pip install 'minddata[parquet]'") from None
    with folder.open(name) as file:
        try:
            yield pyarrow.parquet.ParquetFile(file, metadata=metadata, pre_buffer=False)
        except pyarrow.ArrowException as error:
            raise ValueError(f"this is not a whole Parquet file ({error})") from None


def _leaf(table: Any) -> Any:
    return table.flatten().column(0)


def _class_names(metadata: Any, column: str) -> list[str]:
    try:
        feature = json.loads(metadata[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return list(map(str, feature["names"]))
    except (LookupError, TypeError, ValueError, AttributeError):
        return []


@dataclass
class _Held:
    lock: Lock = field(default_factory=Lock)
    buffers: tuple[Array, Array] | None = None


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
            held = self._held[number] = self._held.pop(number) if number in self._held else _Held()
            if len(self._held) > 2 * self.neighbours.at_once:
                del self._held[next(iter(self._held))]
        with held.lock:
            ends, data = held.buffers = held.buffers or _read(self._groups[number])
        place = index - self._starts[number]
        return data[ends[place] : ends[place + 1]]


def _read(group: RowGroup) -> tuple[Array, Array]:
    """Where each file ends, and all their bytes."""
    folder, name, status = group[:3]
    if status and status.stamp != NO_STAMP and folder.status(name) != status:
        raise OSError(f"{folder.path(name)}: changed since this TableDataset was made. Make a new one.")
    try:
        with _opened(folder, name, group.metadata) as file:
            column = _leaf(file.read_row_group(group.number, [group.column], use_threads=False)).cast("large_binary")
    except ValueError as error:
        raise OSError(f"{folder.path(name)}: {error}") from None
    files = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    _, ends, data = files.buffers()
    return np.frombuffer(ends, np.int64)[files.offset :], np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8)
