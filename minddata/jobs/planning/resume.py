"""Comparing a plan with the job that a folder holds already."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minddata.core.types import Array
from minddata.formats.manifest import Manifest, Record, read_record
from minddata.formats.shards import Shard, survey
from minddata.formats.storage import NO_STAMP, WHOLE_READS_IN_FLIGHT, Folder, in_flight
from minddata.jobs.inputs import Inputs
from minddata.jobs.planning.classes import classes_after_update
from minddata.jobs.planning.division import NO_SHARD, Division
from minddata.jobs.planning.listing import Listed, read_listing
from minddata.jobs.planning.plan import Plan
from minddata.jobs.planning.recipes import is_same_release, recipe_difference

_EXAMPLES = 3


@dataclass
class Comparison:
    """What is left to do, unless something differs."""

    division: Division
    pending: list[int] = field(default_factory=list)
    other_settings: list[str] = field(default_factory=list)
    """The differences that an update cannot bridge."""
    changes: list[str] = field(default_factory=list)
    """Those that it can."""
    has_new_stamps: bool = False


def compare(plan: Plan, out: Folder, old: Manifest) -> Comparison:
    new, inputs, division = plan.manifest, plan.inputs, plan.division
    other_settings = list(_other_settings(old, new))
    changes = list[str]()
    if difference := recipe_difference(old, new):
        (changes if difference.can_update else other_settings).append(difference.text)
    if old.inputs != new.inputs:
        files = _changed_files(read_listing(out, old), inputs, old.inputs["count"])
        changes.append(f"input files: {files}")
    elif old.complete and (old.count or 0) + (old.skipped or 0) != len(inputs):
        changes.append("its rows, of which some are missing or doubled")
    if other_settings or changes:
        return Comparison(division, other_settings=other_settings, changes=changes)
    if old.job != new.job and not old.revision and is_same_release(old, new):
        return Comparison(division, other_settings=["its settings"])

    listed = ((entry.stamp, entry.shard, entry.carried_from) for entry in read_listing(out, old))
    old_stamps, shards, carried_from = np.fromiter(listed, np.dtype((np.int64, 3)))[: len(inputs)].T
    stamps = np.array(inputs.statuses.stamps)[: len(old_stamps)]
    touched = np.ones(len(inputs), bool)  # As any may be that a damaged listing lacks.
    touched[: len(stamps)] = (stamps != old_stamps) | (stamps == NO_STAMP)
    if old.revision:  # Then only the listing knows the division.
        if len(shards) < len(inputs):
            return Comparison(division, changes=["its list of inputs, which is lost"])
        carried_from = np.where(touched | ~np.isin(carried_from, old.retired), NO_SHARD, carried_from)
        classes, labels = classes_after_update(old.classes, inputs)
        if classes != old.classes:
            return Comparison(division, changes=["the numbers of its classes"])
        division = replace(division, shards=shards, carried_from=carried_from, labels=labels)

    pending, changed = _pending_and_changed(inputs, division, survey(out, old), touched)
    if changed:
        return Comparison(division, pending, changes=[f"input files: {_some(changed, 'changed')}"])
    changes = other_libraries(old, new) if pending else []
    return Comparison(division, pending, changes=changes, has_new_stamps=bool((stamps != old_stamps).any()))


def _pending_and_changed(
    inputs: Inputs, division: Division, shards: Iterable[Shard], touched: Array
) -> tuple[list[int], list[str]]:
    """The shards to write, and the inputs whose content has changed. One that could not be read before has not."""
    pending, changed = list[int](), list[str]()
    for shard in shards:
        indices, different = division.indices(shard.number), {}
        if shard.record and (shard.record.skipped or touched[indices].any()):
            different = read_differently(inputs, indices, shard.record, touched)
        changed += [inputs.path(index) for index, was in different.items() if was is not None]
        if different or not shard.is_good:
            pending.append(shard.number)
    return pending, changed


def other_libraries(old: Manifest, new: Manifest) -> list[str]:
    """What `old` does not record cannot differ."""
    now = new.libraries
    return [f"{name}: {was} then, {now.get(name)} now" for name, was in old.libraries.items() if now.get(name) != was]


def wrongly_skipped(
    plan: Plan, division: Division, out: Folder, old: Manifest, shards: Iterable[int], workers: int
) -> Iterator[int]:
    """The shards that skipped a file which is not bad.

    Every skipped file is tried, whatever the cause on record: a decoder that lacks memory may report a corrupt file.
    """
    if (old.complete and not old.skipped) or other_libraries(old, plan.manifest):
        return
    for shard in shards:
        if (record := read_record(out, old, shard)) and (skipped := {entry.path for entry in record.skipped}):
            indices = [index for index in division.indices(shard) if plan.inputs.path(index) in skipped]
            if not all(in_flight(plan.is_bad, indices, workers)):
                yield shard


def read_differently(inputs: Inputs, indices: Sequence[int], record: Record, touched: Array) -> dict[int, str | None]:
    """The inputs that no longer have the checksum on record, each with that checksum.

    Only those are read that are `touched`, which means that they have a new stamp, or that could not be read before.
    """
    by_path = dict(zip(record.paths, record.sources, strict=True)) | {s.path: s.checksum for s in record.skipped}
    suspects = [index for index in indices if touched[index] or (record.skipped and not by_path[inputs.path(index)])]
    before = {index: by_path[inputs.path(index)] for index in suspects}
    checksums = in_flight(inputs.checksum_at, suspects, WHOLE_READS_IN_FLIGHT)
    return {index: was for (index, was), now in zip(before.items(), checksums, strict=True) if now != was}


def _other_settings(old: Manifest, new: Manifest) -> Iterator[str]:
    for name in ("format", "quality", "shard_size", "seed"):
        if (was := getattr(old, name)) != (now := getattr(new, name)) and None not in (was, now):
            yield f"{name.replace('_', ' ')}: {was} then, {now} now"
    if (was := list(old.schema.roles)) != (now := list(new.schema.roles)):
        yield f"columns: {', '.join(was)} then, {', '.join(now)} now"
    elif old.schema.to_data() != new.schema.to_data():
        yield "what its columns hold"


def _changed_files(old: Iterable[Listed], inputs: Inputs, old_count: int) -> str:
    before = {entry.path: (entry.label, entry.size) for entry in old}
    added, changed = list[str](), list[str]()
    if len(before) == old_count:
        for path, label, size in zip(inputs.paths, inputs.labels.tolist(), inputs.statuses.sizes, strict=True):
            if (was := before.pop(path, None)) != (label, size):
                (changed if was else added).append(path)
        kinds = {"added": added, "removed": list(before), "changed": changed}
        if found := [_some(paths, kind) for kind, paths in kinds.items() if paths]:
            return ", ".join(found)
    return f"not the same ones ({old_count:,} then, {len(inputs):,} now)"


def _some(paths: list[str], kind: str) -> str:
    more = ", ..." if len(paths) > _EXAMPLES else ""
    return f"{len(paths):,} {kind} ({', '.join(paths[:_EXAMPLES])}{more})"
