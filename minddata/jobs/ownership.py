"""Which files of the output folder are a job's own. No others are ever replaced or deleted."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from minddata.formats.layouts import format_of
from minddata.formats.layouts.base import Sample
from minddata.formats.manifest import MANIFEST, SKIPPED, Manifest, damage_note_name, read_records, record_name
from minddata.formats.storage import Folder
from minddata.jobs.plan import Plan
from minddata.jobs.resume import LISTING, read_listing


def file_in_the_way(plan: Plan, out: Folder, old: Manifest | None) -> str | None:
    """A file that the plan would replace, and that is not the old job's."""
    status = out.snapshot()
    layout, shards = format_of(plan.manifest), range(plan.manifest.shards)
    data = (name for shard in shards for name in layout.names(shard, plan.samples(shard)))
    taken = {name for name in itertools.chain([MANIFEST], _bookkeeping(plan.manifest), data) if status(name)}
    if old and taken:
        taken.difference_update([MANIFEST], _bookkeeping(old), _data_files(out, old))
    return min(taken, default=None)


def remove_job(out: Folder, old: Manifest) -> None:
    """If this is cut short, what remains is that job, unfinished."""
    out.write(MANIFEST, [replace(old, complete=False).to_bytes()])
    out.remove(_data_files(out, old))
    out.remove(_bookkeeping(old))
    out.remove([LISTING])
    out.remove([MANIFEST])


def _bookkeeping(manifest: Manifest) -> Iterator[str]:
    if manifest.skipped != 0:
        yield SKIPPED
    for shard in range(manifest.shards):
        yield from (record_name(shard), damage_note_name(shard))


def _data_files(out: Folder, old: Manifest) -> Iterator[str]:
    """Those of its records, and those that a kill may have left without one."""
    layout = format_of(old)
    clashes = layout.clashes(entry.path for entry in read_listing(out, old))
    listing = enumerate(read_listing(out, old) if layout.mirrors_source else ())
    for shard, record in enumerate(read_records(out, old)):
        samples = [Sample(i, e.path, e.label, i in clashes) for i, e in itertools.islice(listing, old.shard_size)]
        yield from (file.name for file in record.files) if record else layout.names(shard, samples)
