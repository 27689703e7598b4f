"""Reading results back from the shards that an update retires, so that they need not be computed again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from minddata.core.tensor import mark
from minddata.core.types import Array, Values
from minddata.formats.cells import cell_spec
from minddata.formats.layouts import format_of
from minddata.formats.layouts.base import Extent
from minddata.formats.manifest import Manifest, Record, read_record
from minddata.formats.staging import checksum, file_checksum
from minddata.formats.storage import Folder


class Carried(NamedTuple):
    checksum: str
    """The checksum of the input file."""
    row: Values
    stored: Array
    """The image's bytes in the retired shard."""
    entry: str | None


class _DamagedError(Exception):
    pass


class RetiredShard:
    """Reads a retired shard's rows, but only from files that match their checksums.

    Damaged bytes that were carried over would get a new, valid checksum.
    """

    def __init__(self, out: Folder, manifest: Manifest, record: Record) -> None:
        self._out, self._record = out, record
        self._format = format_of(replace(manifest, image=record.image))
        self._rows = {path: row for row, path in enumerate(record.paths)}
        self._extents = list(self._format.extents(record))
        self._is_intact: dict[int, bool] = {}

    @classmethod
    def open(cls, out: Folder, manifest: Manifest, number: int) -> "RetiredShard | None":
        record = read_record(out, manifest, number)
        return cls(out, manifest, record) if record else None

    def result_for(self, path: str) -> Carried | None:
        if (row := self._rows.get(path)) is None:
            return None
        try:
            stored = self._read(self._extents[row])
            image = mark(self._format.decode(stored), self._record.image)
            others = [self._cell(column, row) for column in self._record.cells]
        except (FileNotFoundError, _DamagedError):
            return None
        entry = self._record.entries[row] if self._record.entries else None
        return Carried(self._record.sources[row], (image, *others), stored, entry)

    def _cell(self, column: str, row: int) -> Array:
        cell = self._record.cells[column][row]
        if "text" in cell:
            return np.array(cell["text"], str)
        spec = cell_spec(cell)
        return mark(self._format.decode_cell(column, spec, self._read(Extent(*cell["place"]))), spec)

    def _read(self, extent: Extent) -> Array:
        stored = self._record.files[extent.file]
        data = self._out.read(stored.name, extent.offset, extent.size)
        if extent.size == stored.size:
            self._is_intact[extent.file] = checksum(data) == stored.checksum
        elif extent.file not in self._is_intact:
            with self._out.open(stored.name) as file:
                self._is_intact[extent.file] = file_checksum(file) == stored.checksum
        if not self._is_intact[extent.file]:
            raise _DamagedError
        return np.frombuffer(data, np.uint8)
