"""Comparing the job in a folder with a new plan. Resuming, updating, refusing and overwriting all act on the result."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from minddata.core.types import Array
from minddata.formats.manifest import Manifest, Record
from minddata.formats.shards import survey
from minddata.formats.storage import NO_STAMP, WHOLE_READS_IN_FLIGHT, Folder, in_flight
from minddata.jobs.inputs import Inputs
from minddata.jobs.planning.classes import classes_after_update
from minddata.jobs.planning.division import NO_SHARD, Division
from minddata.jobs.planning.listing import UNLISTED, as_listed
from minddata.jobs.planning.plan import Plan
from minddata.jobs.planning.settings import Difference, is_same_release, other_libraries, setting_differences

_EXAMPLES = 3


@dataclass
class Comparison:
    old: Manifest
    differences: list[Difference]
    division: Division
    """How the old job divides the inputs, provided that nothing differs."""
    holders: Array
    """For each input, the shard that holds a result which is still right, or `NO_SHARD`."""
    intact: dict[int, list[int]] = field(default_factory=dict)
    """The shards that can stay as they are, each with the inputs that it skipped."""
    has_new_stamps: bool = False

    @property
    def can_update(self) -> bool:
        return all(difference.can_update for difference in self.differences)

    @property
    def pending(self) -> list[int]:
        return [shard for shard in self.old.numbers if shard not in self.intact]


def compare(plan: Plan, out: Folder, old: Manifest, *, for_update: bool) -> Comparison:
    """Find how the `old` job differs from `plan`, and which of its results are still right.

    If it differs and no update is to use its results, the search for them is left out, and so no input is read.
    """
    new, inputs = plan.manifest, plan.inputs
    # This table is large, so it is built only when an input is not in its old place.
    all_indices = functools.cache(lambda: {path: index for index, path in enumerate(inputs.paths)})
    listed, removed = as_listed(out, old, len(inputs), None if old.inputs == new.inputs else all_indices())
    differences = list(_evident_differences(plan, old, listed, removed))
    found = Comparison(old, differences, plan.division, np.full(len(inputs), NO_SHARD, np.int32))
    if differences and not (for_update and found.can_update and not other_libraries(old, new)):
        return found

    sizes, stamps = map(np.asarray, inputs.statuses)
    found.has_new_stamps = bool((listed["stamp"] != stamps).any())
    touched = (listed["stamp"] != stamps) | (listed["size"] != sizes) | (stamps == NO_STAMP)
    if old.revision:  # Only the listing knows how an update divided the inputs, and what it was to carry over.
        np.copyto(found.holders, listed["carried_from"], where=~touched & np.isin(listed["carried_from"], old.retired))
        found.division = replace(plan.division, shards=listed["shard"].copy(), carried_from=found.holders.copy())
    found.division = replace(found.division, labels=classes_after_update(old.classes, inputs)[1])

    changed = list[str]()
    for shard in survey(out, old):
        if not (record := shard.record):
            continue
        checksums = dict(zip(record.paths, record.sources, strict=True)) | {s.path: s.checksum for s in record.skipped}
        indices = {inputs.path(index): index for index in found.division.indices(shard.number)}
        if indices.keys() != checksums.keys():
            indices = {path: all_indices()[path] for path in checksums if path in all_indices()}
        for path in _changed_paths(inputs, indices, checksums, touched):
            del indices[path]
            if checksums[path]:  # A file that could not be read before does not count as changed.
                changed.append(path)
        found.holders[list(indices.values())] = shard.number
        is_whole = shard.is_good and len(indices) == len(checksums)
        if is_whole and (not differences or _would_be_the_same(plan, found.division, record, indices)):
            found.intact[shard.number] = [indices[entry.path] for entry in record.skipped]
        elif inputs.is_downloaded:  # A skipped URL has no result to carry over, so it is downloaded again.
            found.holders[[indices[entry.path] for entry in record.skipped if entry.path in indices]] = NO_SHARD
    if found.pending and not differences:
        texts = [f"input files: {_some(changed, 'changed')}"] if changed else other_libraries(old, new)
        found.differences = [Difference(text, can_update=True) for text in texts]
    return found


def _evident_differences(plan: Plan, old: Manifest, listed: Array, removed: list[str]) -> Iterator[Difference]:
    """The differences that the manifest and the listing show."""
    new, inputs = plan.manifest, plan.inputs
    yield from (settings := list(setting_differences(old, new)))
    if old.inputs != new.inputs:
        yield Difference(f"input files: {_other_files(inputs, listed, removed, old.inputs['count'])}", can_update=True)
    elif old.complete and (old.count or 0) + (old.skipped or 0) != len(inputs):
        yield Difference("its rows, of which some are missing or doubled", can_update=True)
    elif settings:
        return
    elif not old.revision and old.job != new.job and is_same_release(old, new):
        yield Difference("its settings")
    elif old.revision and (listed["size"] == UNLISTED).any():
        yield Difference("its list of inputs, which is lost", can_update=True)
    elif old.revision and classes_after_update(old.classes, inputs)[0] != old.classes:
        yield Difference("the numbers of its classes", can_update=True)


def _other_files(inputs: Inputs, listed: Array, removed: list[str], old_count: int) -> str:
    is_listed = listed["size"] != UNLISTED
    differs = (listed["label"] != inputs.labels) | (listed["size"] != np.asarray(inputs.statuses.sizes))
    added, changed = (list(map(inputs.path, np.flatnonzero(x).tolist())) for x in (~is_listed, is_listed & differs))
    kinds = {"added": added, "removed": removed, "changed": changed}
    if is_listed.sum() + len(removed) == old_count and any(kinds.values()):
        return ", ".join(_some(paths, kind) for kind, paths in kinds.items() if paths)
    return f"not the same ones ({old_count:,} then, {len(inputs):,} now)"


def _some(paths: list[str], kind: str) -> str:
    more = ", ..." if len(paths) > _EXAMPLES else ""
    return f"{len(paths):,} {kind} ({', '.join(paths[:_EXAMPLES])}{more})"


def _changed_paths(inputs: Inputs, indices: dict[str, int], was: dict[str, str | None], touched: Array) -> list[str]:
    """The paths whose checksum is not the one in `was`.

    An input is read only if it is `touched` or was unreadable before. URLs that failed may be many and slow, so they
    are left to `with_second_tries`.
    """
    retries = not inputs.is_downloaded
    suspects = {path: index for path, index in indices.items() if (touched[index] if was[path] else retries)}
    checksums = in_flight(inputs.checksum_at, suspects.values(), WHOLE_READS_IN_FLIGHT) if suspects else ()
    return [path for path, now in zip(suspects, checksums, strict=True) if now != was[path]]


def _would_be_the_same(plan: Plan, division: Division, record: Record, indices: dict[str, int]) -> bool:
    """Whether a shard with unchanged inputs would be written the same way again.

    An input may have another label by now, or a new input may take the name of its output file.
    """
    if division.labels[[indices[path] for path in record.paths]].tolist() != record.labels:
        return False
    samples = division.samples_of(record.shard, sorted(indices.values()), plan.inputs)
    return set(plan.layout.names(record.shard, samples)).issuperset(file.name for file in record.files)
