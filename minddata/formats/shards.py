"""Which shards of a folder can be trusted."""

from collections.abc import Iterator
from typing import NamedTuple

from minddata.formats.manifest import Manifest, Record, damage_note_name, read_records, record_name
from minddata.formats.staging import StoredFile
from minddata.formats.storage import Folder, Status


class Shard(NamedTuple):
    number: int
    record: Record | None
    fault: str | None
    """What is wrong with the shard, as far as that shows without reading its data. None if committed and whole."""
    noted: bool
    """Whether `minddata verify` found it damaged."""
    statuses: list[Status | None]
    """The status of each of the record's files."""

    @property
    def is_good(self) -> bool:
        return not (self.fault or self.noted)


def survey(folder: Folder, manifest: Manifest) -> Iterator[Shard]:
    """Every shard of the job, in order, with one record in memory at a time."""
    status = folder.snapshot()
    for number, record in zip(manifest.numbers, read_records(folder, manifest, manifest.numbers), strict=True):
        note, marker = status(damage_note_name(number)), status(record_name(number))
        # A record that has no status was committed after the remote folder was listed.
        if record is None or marker is None:
            fault = f"{record_name(number)} is {'damaged' if marker else 'missing'}"
            yield Shard(number, None, fault, note is not None, [])
        else:
            found = [status(file.name) for file in record.files]
            faults = filter(None, map(_size_fault, record.files, found))
            yield Shard(number, record, next(faults, None), note is not None, found)


def _size_fault(stored: StoredFile, status: Status | None) -> str | None:
    if status is None:
        return f"{stored.name} is missing"
    return None if status.size == stored.size else f"{stored.name} has {status.size:,} bytes, not {stored.size:,}"
