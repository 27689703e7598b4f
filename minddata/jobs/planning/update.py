"""Planning an update. It becomes an unfinished job like any other, so resuming, parts and Ray need know no more.

A shard whose rows are all still right is kept. Any other is retired: its good rows are carried into new shards, along
with the added inputs, and it is deleted only when those are all committed.
"""

import warnings
from dataclasses import replace

import numpy as np

from minddata.core.types import Array
from minddata.formats.manifest import Manifest, Record
from minddata.formats.shards import survey
from minddata.formats.storage import NO_STAMP, Folder
from minddata.jobs.inputs import Inputs
from minddata.jobs.planning.classes import classes_after_update, was_shifted
from minddata.jobs.planning.division import NO_SHARD, Backlog, Division
from minddata.jobs.planning.listing import read_listing
from minddata.jobs.planning.plan import Plan
from minddata.jobs.planning.recipes import is_same_release
from minddata.jobs.planning.resume import other_libraries, read_differently


def revised(plan: Plan, out: Folder, old: Manifest) -> Backlog:
    """`old` may itself be unfinished."""
    is_renumbered = not is_same_release(old, plan.manifest) and was_shifted(old.classes, plan.inputs)
    classes, labels = classes_after_update({} if is_renumbered else old.classes, plan.inputs)
    division = replace(plan.division, labels=labels)
    if differences := other_libraries(old, plan.manifest):
        warnings.warn(f"processing every file again, as results may differ ({'; '.join(differences)}).", stacklevel=1)
        division = replace(division, shards=np.full_like(division.shards, NO_SHARD))
    else:
        division = _with_results_found(plan, division, out, old)
    is_kept = division.shards != NO_SHARD
    kept = np.unique(division.shards[is_kept]).tolist()
    first, rest = max([*old.numbers, *old.retired]) + 1, np.flatnonzero(~is_kept)
    shards = division.shards.copy()
    shards[rest] = first + np.arange(len(rest)) // min(plan.shard_size, len(shards))
    pending = np.unique(shards[rest]).tolist()
    reuses = kept or (division.carried_from != NO_SHARD).any()
    manifest = replace(
        plan.manifest,
        job=old.job,
        image=old.image if reuses else plan.first_row.spec,
        classes=classes,
        revision=old.revision + 1,
        shards=len(kept) + len(pending),
        numbers=[*kept, *pending],
        retired=sorted({*old.numbers, *old.retired}.difference(kept)),
    )
    return Backlog(manifest, replace(division, shards=shards), pending)


def _with_results_found(plan: Plan, division: Division, out: Folder, old: Manifest) -> Division:
    """An input has its shard if that is kept, and `carried_from` if its result lies in one that is not."""
    inputs = plan.inputs
    index_of = {path: index for index, path in enumerate(inputs.paths)}
    touched, carried_from = _as_listed(inputs, index_of, out, old)
    holders = np.full(len(inputs), NO_SHARD, np.int32)  # The shard of `old` that has each input's result.
    unchanged = []
    for shard in survey(out, old):
        if record := shard.record:
            paths = [*record.paths, *(entry.path for entry in record.skipped)]
            indices = [index_of[path] for path in paths if path in index_of]
            changed = read_differently(inputs, indices, record, touched)
            holders[[index for index in indices if index not in changed]] = shard.number
            if shard.is_good and len(indices) == len(paths) and not changed:
                unchanged.append(record)
    found = replace(division, shards=holders)
    kept = [record.shard for record in unchanged if _would_be_the_same(plan, found, record, index_of)]
    is_kept = np.isin(holders, kept)
    carried_from = np.where(holders == NO_SHARD, carried_from, holders)
    carried_from[is_kept] = NO_SHARD
    return replace(division, shards=np.where(is_kept, holders, NO_SHARD), carried_from=carried_from)


def _as_listed(inputs: Inputs, index_of: dict[str, int], out: Folder, old: Manifest) -> tuple[Array, Array]:
    """For each input, whether it may have changed, and the shard that an unfinished update was to carry it from."""
    sizes, stamps = inputs.statuses
    touched, carried_from = np.ones(len(inputs), bool), np.full(len(inputs), NO_SHARD, np.int32)
    for entry in read_listing(out, old):
        index = index_of.get(entry.path)
        if index is not None and entry.size == sizes[index] and entry.stamp == stamps[index] != NO_STAMP:
            touched[index], carried_from[index] = False, entry.carried_from
    return touched, np.where(np.isin(carried_from, old.retired), carried_from, NO_SHARD)


def _would_be_the_same(plan: Plan, division: Division, record: Record, index_of: dict[str, int]) -> bool:
    """Its inputs are, but one may have another label now, or a new file may take its name."""
    if division.labels[[index_of[path] for path in record.paths]].tolist() != record.labels:
        return False
    return set(plan.names(division, [record.shard])).issuperset(file.name for file in record.files)
