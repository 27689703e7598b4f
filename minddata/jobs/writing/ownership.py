"""Which files of the output folder are a job's own. No others are ever replaced or deleted.

A name proves nothing, since anyone may put a file under it. Data is the job's if its checksum is in the shard's record,
or in the shard's intent: a list of its files that is written before they are. Bookkeeping (records, damage notes and
the list of skipped files) is the job's if its content looks like ours.
"""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from minddata.formats.manifest import (
    DAMAGE_NOTE,
    MANIFEST,
    SKIPPED,
    VERSIONS,
    Manifest,
    Record,
    damage_note_name,
    read_record,
    read_records,
    record_name,
)
from minddata.formats.staging import Staging, StoredFile, file_checksum
from minddata.formats.storage import PRIVATE, WHOLE_READS_IN_FLIGHT, Folder, LocalFolder, in_flight
from minddata.jobs.planning.listing import LISTING

_RECORD_STARTS = [b'{"version": %d, "job": "' % version for version in VERSIONS]
_SKIPPED_LINES = re.compile(rb'(\{"path": ".*", "cause": ".*"\}\n)+')


def in_the_way(out: Folder, name: str) -> FileExistsError:
    cause = "this file is in the way, and minddata did not write it as it is now. Move it, or use another folder."
    return FileExistsError(f"{out.path(name)}: {cause}")


def file_in_the_way(out: Folder, shards: Iterable[int], names: Iterable[str], own: Iterable[str]) -> str | None:
    """A file that writing these shards, with these names, would replace, and that is not among the old job's `own`."""
    taken = set(filter(out.snapshot(), itertools.chain(_bookkeeping(shards), names)))
    return min(taken.difference(own), default=None)


def own_files(out: Folder, job: Manifest) -> list[str]:
    """The names of all files that belong to the job. Proving that takes reading all its data."""
    skipped = [SKIPPED] if is_bookkeeping(out, SKIPPED) else []
    return [
        *files_of_shards(out, job, [*job.numbers, *job.retired]),
        *skipped,
        *own_indexes(out, job),
        LISTING,
        MANIFEST,
    ]


def own_indexes(out: Folder, job: Manifest) -> list[str]:
    present = checksummed(out, filter(out.status, {file.name for file in job.indexes}))
    return [file.name for file in present if file in job.indexes]


def files_of_shards(out: Folder, job: Manifest, shards: Sequence[int]) -> list[str]:
    status = out.snapshot()
    data: list[str] = []
    for shard, record in zip(shards, read_records(out, job, shards), strict=True):
        intended = _read_intent(out, shard) if status(intent_name(shard)) else []
        damaged = _damaged(out, record) if status(damage_note_name(shard)) else set()
        written = {*(record.files if record else ()), *intended}
        likely = [file.name for file in written if (found := status(file.name)) and found.size == file.size]
        data += damaged.union(file.name for file in checksummed(out, likely) if file in written)
    bookkeeping = [name for name in _bookkeeping(shards) if status(name) and is_bookkeeping(out, name)]
    return [*data, *bookkeeping, *filter(status, map(intent_name, shards))]


def remove_job(out: Folder, job: Manifest, own: Sequence[str]) -> None:
    """Delete the job's `own` files. If this is cut short, what remains is that job, unfinished."""
    out.write(MANIFEST, [replace(job, complete=False).to_bytes()])
    remove_shards(out, [*job.numbers, *job.retired], [name for name in own if name not in (LISTING, MANIFEST)])
    out.remove([LISTING])
    out.remove([MANIFEST])


def remove_shards(out: Folder, shards: Sequence[int], files: Sequence[str]) -> None:
    """Delete `files`. Records, notes and intents go last, because they prove that the other files are the job's."""
    proof = {*_bookkeeping(shards), *map(intent_name, shards)}
    out.remove(name for name in files if name not in proof)
    out.remove(name for name in files if name in proof)


class Replaceable(NamedTuple):
    """The files that some shards have written, and the names of those whose shard has a damage note."""

    files: set[StoredFile]
    damaged: set[str]


def written_by(out: Folder, job: Manifest, shards: Sequence[int]) -> Replaceable:
    found = Replaceable(set(), set())
    for shard, record in zip(shards, read_records(out, job, shards), strict=True):
        found.files.update(record.files if record else (), _read_intent(out, shard))
        found.damaged.update(_damaged(out, record))
    return found


def claim_names(out: Folder, job: Manifest, shard: int, staging: Staging, retired: Callable[[], Replaceable]) -> None:
    """Raise if publishing the staged files would replace a file that is not the job's. Otherwise write the intent."""
    for name in record_name(shard), damage_note_name(shard):
        check_bookkeeping(out, name)
    staged = [file.name for file in staging.files]
    # Ask about each name, because listing a whole remote store for every shard would be slow.
    if taken := list(itertools.compress(staged, out.each(out.status, staged))):
        _check_replaceable(out, job, shard, staging, taken, retired())
    out.write(intent_name(shard), [json.dumps(staging.files).encode()])


def _check_replaceable(
    out: Folder, job: Manifest, shard: int, staging: Staging, taken: Iterable[str], retired: Replaceable
) -> None:
    """Raise unless the `taken` names may be written to.

    Each file must be what this shard or a retired one wrote, or else the staged file itself, perhaps cut short.
    """
    record = read_record(out, job, shard)
    recorded = record.files if record else []
    own, damaged = {*recorded, *_read_intent(out, shard)}, _damaged(out, record)
    staged, recorded_names = set(staging.files), {file.name for file in recorded}
    for file in checksummed(out, [name for name in taken if name not in damaged and name not in retired.damaged]):
        if file in staged:  # This mends a shard that has lost only its record.
            staging.leave_in_place(file.name)
        elif file in own or file in retired.files:
            continue
        elif not (file.name in recorded_names and staging.begins_with(file)):
            raise in_the_way(out, file.name)


def intent_name(shard: int) -> str:
    """The name of a shard's intent, which lists the files that are about to be published until its record does."""
    return f"{PRIVATE}/shard-{shard:05d}.intent"


def is_bookkeeping(out: Folder, name: str) -> bool:
    """Whether the file of this name is a record, a damage note or a list of skipped files that minddata wrote."""
    content = out.read_if_present(name)
    if content is None:
        return False
    if name == SKIPPED:
        return bool(_SKIPPED_LINES.fullmatch(content))
    if name.endswith(".json"):
        return any(start.startswith(content[: len(start)]) for start in _RECORD_STARTS)
    return content == DAMAGE_NOTE


def check_bookkeeping(out: Folder, name: str) -> None:
    if out.status(name) and not is_bookkeeping(out, name):
        raise in_the_way(out, name)


def _bookkeeping(shards: Iterable[int]) -> Iterator[str]:
    for shard in shards:
        yield from (record_name(shard), damage_note_name(shard))


def _read_intent(out: Folder, shard: int) -> list[StoredFile]:
    try:
        return list(itertools.starmap(StoredFile, json.loads(out.read(intent_name(shard)))))
    except (FileNotFoundError, ValueError, TypeError):
        return []


def _damaged(out: Folder, record: Record | None) -> set[str]:
    """The shard's files if it has a damage note. `minddata verify` has told the user that they will be replaced."""
    if record and is_bookkeeping(out, damage_note_name(record.shard)):
        return {file.name for file in record.files}
    return set()


def checksummed(out: Folder, names: Iterable[str]) -> Iterator[StoredFile]:
    def read(name: str) -> StoredFile:
        if isinstance(out, LocalFolder) and not os.path.isfile(out.file(name)):  # A pipe, a folder or a dead link.
            return StoredFile(name, 0, "")
        with out.open(name) as file:
            digest = file_checksum(file)
            return StoredFile(name, file.tell(), digest)

    return in_flight(read, names, WHOLE_READS_IN_FLIGHT)
