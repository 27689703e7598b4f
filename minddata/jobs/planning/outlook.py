"""How much a run has to do, and whether the disk has room for it."""

from collections.abc import Sequence
from typing import NamedTuple

from minddata.core.spec import TensorSpec
from minddata.formats.manifest import Manifest, read_record
from minddata.formats.storage import Folder
from minddata.jobs.planning.division import Backlog
from minddata.jobs.planning.plan import FirstRow, Plan

RECORD_BYTES_A_ROW = 200


class Outlook(NamedTuple):
    """What a run is about to do. Its share of the job is `files` inputs, of which earlier runs have `done` some."""

    files: int
    done: int
    image: TensorSpec
    bytes_to_write: int
    is_exact: bool
    free_bytes: int | None


def outlook_of(plan: Plan, out: Folder, backlog: Backlog, share: Sequence[int]) -> Outlook:
    """`share` holds the numbers of this run's shards, written or not."""
    layout, (manifest, division, pending) = plan.layout, backlog
    written = _written_row(out, manifest) if plan.inputs.is_downloaded else None
    first = written or plan.first_row
    files, row_bytes = division.count(share), first.stored_bytes + layout.bytes_around_row + RECORD_BYTES_A_ROW
    sizes_vary = layout.encoding.is_picture or layout.schema.column_with("instances") or layout.schema.members
    return Outlook(
        files=files,
        done=files - division.count_to_compute(pending),
        image=first.spec if plan.has_one_shape else plan.declared,
        bytes_to_write=division.count(pending) * row_bytes,
        is_exact=plan.has_one_shape and not (sizes_vary or written),
        free_bytes=out.free_bytes(),
    )


def _written_row(out: Folder, manifest: Manifest) -> FirstRow | None:
    """An average row of the first shard, if that is written. It spares a later run downloading the first row again."""
    record = read_record(out, manifest, min([*manifest.numbers, *manifest.retired]))
    if not (record and record.paths):
        return None
    return FirstRow(record.image, sum(file.size for file in record.files) // len(record.paths))


def check_room(out: Folder, outlook: Outlook, freed: int = 0) -> None:
    """Raise if the output cannot fit once `freed` bytes are deleted. A size that is only estimated stops no job."""
    if outlook.is_exact and outlook.free_bytes is not None and outlook.bytes_to_write > outlook.free_bytes + freed:
        raise OSError(
            f"{out.location}: not enough disk space: the output needs {size_text(outlook.bytes_to_write)}, "
            f"but only {size_text(outlook.free_bytes + freed)} is free. Make room, or use another folder."
        )


def size_text(size: int) -> str:
    """
    >>> size_text(7_225_344), size_text(12)
    ('7.2 MB', '12 B')
    """
    power = min((len(str(size)) - 1) // 3, 5)
    return f"{size / 1000**power:.1f} {' kMGTP'[power]}B" if power else f"{size} B"
