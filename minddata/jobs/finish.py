"""Completing a folder. The run that finds every shard committed does this, and any run would write the same bytes."""

from dataclasses import dataclass, replace

from minddata.core.spec import merged
from minddata.formats.manifest import MANIFEST, SKIPPED, Manifest, Skipped, read_records
from minddata.formats.shards import survey
from minddata.formats.storage import Folder
from minddata.jobs.writing.indexes import write_indexes
from minddata.jobs.writing.ownership import (
    check_bookkeeping,
    files_of_shards,
    intent_name,
    is_bookkeeping,
    remove_shards,
)


@dataclass(frozen=True)
class Summary:
    """`count`, `shape`, `dtype` and `skipped` cover every shard in the folder, whichever run wrote it."""

    complete: bool
    count: int
    shape: tuple[int | None, ...] | None
    """The shape of one image, with None for a length that varies."""
    dtype: str | None
    skipped: dict[str, str]
    """Why each skipped file failed, by its path."""
    shards_left: int
    processed: int
    """How many files this run read."""
    seconds: float


def finish(out: Folder, manifest: Manifest) -> Summary:
    count, left, image = 0, 0, None
    skipped: list[Skipped] = []
    for shard in survey(out, manifest):
        record = shard.record
        if not (record and shard.is_good):
            left += 1
            continue
        count += len(record.paths)
        skipped += record.skipped
        if record.paths:
            image = merged(image or record.image, record.image)
    image = image or manifest.image
    if not left:
        done = replace(manifest, complete=True, count=count, skipped=len(skipped), image=image)
        _complete(out, done, skipped)
    dtype = None if image.dtype is None else image.dtype.name
    causes = {entry.path: entry.cause for entry in skipped}
    return Summary(not left, count, image.shape, dtype, causes, shards_left=left, processed=0, seconds=0.0)


def _complete(out: Folder, manifest: Manifest, skipped: list[Skipped]) -> None:
    indexes = write_indexes(out, manifest)
    if manifest.retired:
        _remove_retired(out, manifest)
    if skipped:
        check_bookkeeping(out, SKIPPED)
        write_if_other(out, SKIPPED, b"".join(entry.line() for entry in skipped))
    elif is_bookkeeping(out, SKIPPED):
        out.remove([SKIPPED])
    write_if_other(out, MANIFEST, replace(manifest, retired=(), indexes=indexes).to_bytes())
    out.sweep()
    out.remove(filter(out.snapshot(), map(intent_name, manifest.numbers)))


def write_if_other(out: Folder, name: str, content: bytes) -> None:
    if out.read_if_present(name) != content:
        out.write(name, [content])


def _remove_retired(out: Folder, manifest: Manifest) -> None:
    """Delete the shards that an update replaced, but spare each file that a current shard has taken over.

    In a format that mirrors the source, that is most of their files.
    """
    unused = set(files_of_shards(out, manifest, manifest.retired))
    for record in filter(None, read_records(out, manifest, manifest.numbers)):
        unused.difference_update(file.name for file in record.files)
    remove_shards(out, manifest.retired, sorted(unused))
