"""Planning an update. It becomes an ordinary unfinished job, so resuming, parts and Ray need no special case.

A shard whose rows are all still right is kept. Any other is retired: its good rows are carried into new shards, along
with the added inputs, and it is deleted only when those are all committed.
"""

import warnings
from dataclasses import replace

import numpy as np

from minddata.formats.layouts import format_of
from minddata.jobs.planning.classes import classes_after_update, was_shifted
from minddata.jobs.planning.comparison import Comparison
from minddata.jobs.planning.division import NO_SHARD, Backlog
from minddata.jobs.planning.plan import Plan
from minddata.jobs.planning.settings import is_same_release, other_libraries


def revised(plan: Plan, found: Comparison) -> Backlog:
    """The backlog of the update. The old job may itself be unfinished."""
    old, holders, kept = found.old, found.holders, sorted(found.intact)
    is_renumbered = not is_same_release(old, plan.manifest) and was_shifted(old.classes, plan.inputs)
    classes, labels = classes_after_update({} if is_renumbered else old.classes, plan.inputs)
    if differences := other_libraries(old, plan.manifest):
        warnings.warn(f"processing every file again, as results may differ ({'; '.join(differences)}).", stacklevel=1)
        holders, kept = np.full_like(holders, NO_SHARD), []
    if format_of(old).numbers_classes and classes != old.classes:
        kept = []
    is_kept = np.isin(holders, kept)
    first, rest = max([*old.numbers, *old.retired]) + 1, np.flatnonzero(~is_kept)
    shards = holders.copy()
    shards[rest] = first + np.arange(len(rest)) // min(plan.output.shard_size, len(shards))
    pending = np.unique(shards[rest]).tolist()
    manifest = replace(
        plan.manifest,
        job=old.job,
        image=old.image if (holders != NO_SHARD).any() else plan.first_row.spec,
        classes=classes,
        indexes=old.indexes,
        revision=old.revision + 1,
        shards=len(kept) + len(pending),
        numbers=[*kept, *pending],
        retired=sorted({*old.numbers, *old.retired}.difference(kept)),
    )
    division = replace(plan.division, shards=shards, carried_from=np.where(is_kept, NO_SHARD, holders), labels=labels)
    return Backlog(manifest, division, pending)
