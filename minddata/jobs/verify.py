"""Checking a prepared folder against its checksums."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from minddata.formats.locations import open_folder
from minddata.formats.manifest import DAMAGE_NOTE, damage_note_name, require_manifest
from minddata.formats.shards import Shard, survey
from minddata.formats.staging import StoredFile, file_checksum
from minddata.formats.storage import Folder, Location, in_flight
from minddata.jobs.writing.ownership import is_bookkeeping


@dataclass
class Verdict:
    shards: int
    complete: bool
    rows: int = 0
    unwritten: int = 0
    faults: dict[int, str] = field(default_factory=dict)
    """What is wrong with each damaged shard, by its number."""
    miscount: str | None = None
    """What is wrong with a complete folder whose sound shards do not hold each input once."""
    index_faults: list[str] = field(default_factory=list)


def verify(location: Location, workers: int, on_progress: Callable[[int, int], None]) -> Verdict:
    """Read every shard. A damaged one gets a note beside it, which makes the next run write it again."""
    folder = open_folder(location)
    manifest = require_manifest(folder)
    verdict = Verdict(manifest.shards, manifest.complete)
    faults = in_flight(lambda shard: (shard, _fault(folder, shard)), survey(folder, manifest), workers)
    inputs_held = 0
    for done, (shard, fault) in enumerate(faults, 1):
        if shard.record is None and not manifest.complete:
            verdict.unwritten += 1
        elif fault:
            verdict.faults[shard.number] = fault
        elif shard.record:
            verdict.rows += len(shard.record.paths)
            inputs_held += len(shard.record.paths) + len(shard.record.skipped)
        with contextlib.suppress(OSError):  # A folder that cannot be written to cannot be repaired either.
            note = damage_note_name(shard.number)
            if fault and shard.record and all(shard.statuses) and not shard.noted:
                folder.write(note, [DAMAGE_NOTE])
            elif shard.noted and not fault and is_bookkeeping(folder, note):
                folder.remove([note])
        on_progress(done, manifest.shards)
    if manifest.complete and not verdict.faults and inputs_held != manifest.inputs["count"]:
        verdict.miscount = f"its shards hold {inputs_held:,} of its {manifest.inputs['count']:,} inputs"
    if manifest.complete:
        verdict.index_faults = [fault for file in manifest.indexes if (fault := _file_fault(folder, file))]
    return verdict


def _fault(folder: Folder, shard: Shard) -> str | None:
    if shard.fault or not shard.record:
        return shard.fault
    return next(filter(None, (_file_fault(folder, stored) for stored in shard.record.files)), None)


def _file_fault(folder: Folder, stored: StoredFile) -> str | None:
    try:
        with folder.open(stored.name) as file:
            return None if file_checksum(file) == stored.checksum else f"{stored.name} does not match its checksum"
    except FileNotFoundError:
        return f"{stored.name} is missing"
