"""Comparing a plan with the job that a folder holds already."""

import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from minddata.core.errors import DataError
from minddata.formats.manifest import VERSION, Manifest, Record, read_record
from minddata.formats.shards import survey
from minddata.formats.staging import checksum
from minddata.formats.storage import NO_STAMP, PRIVATE, Folder, in_flight
from minddata.jobs.inputs import Entry, Inputs
from minddata.jobs.plan import Plan

LISTING = f"{PRIVATE}/inputs.jsonl"
"""Kept apart because it holds the files' times, which a copy of the same source need not share."""
_EXAMPLES = 3


@dataclass
class State:
    """What is left to do, unless there are `differences`."""

    pending: list[int] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)


def listing_lines(plan: Plan) -> Iterator[bytes]:
    yield json.dumps({"version": VERSION, "job": plan.manifest.job}).encode() + b"\n"
    for entry in plan.inputs:
        yield b"[%b, %d, %d, %d]\n" % (json.dumps(entry.path).encode(), entry.label, entry.size, entry.stamp)


def read_listing(out: Folder, manifest: Manifest) -> Iterator[Entry]:
    """The inputs that the folder's job began with: as many as can still be read, so perhaps none."""
    try:
        with out.open(LISTING) as file:
            if json.loads(file.readline()) == {"version": VERSION, "job": manifest.job}:
                while lines := list(itertools.islice(file, 4096)):
                    yield from itertools.starmap(Entry, json.loads(b"[%b]" % b",".join(lines)))
    except (FileNotFoundError, ValueError, TypeError):
        return


def compare(plan: Plan, out: Folder, old: Manifest) -> State:
    if old.job != plan.manifest.job:
        return State(differences=[*_differences(plan, out, old)] or ["its settings"])
    touched = np.ones(len(plan.inputs), bool)
    for place, (entry, stamp) in enumerate(zip(read_listing(out, old), plan.inputs.statuses[1::2], strict=False)):
        touched[place] = entry.stamp != stamp or stamp == NO_STAMP
    pending, changed = [], []
    for shard in survey(out, old):
        places = plan.places(shard.number)
        stale = False
        if shard.record and (shard.record.skipped or touched[places.start : places.stop].any()):
            for entry, was in _read_differently(plan.inputs, places, shard.record, touched):
                stale = True
                changed += [entry.path] * (was is not None)
        if stale or not shard.is_good:
            pending.append(shard.number)
    if changed:
        return State(differences=[f"input files: {_some(changed, 'changed')}"])
    return State(pending, other_libraries(old, plan.manifest) if pending else [])


def other_libraries(old: Manifest, new: Manifest) -> list[str]:
    """What `old` does not record cannot differ: the first release left out the architecture."""
    now = new.libraries
    return [f"{name}: {was} then, {now.get(name)} now" for name, was in old.libraries.items() if now.get(name) != was]


def wrongly_skipped(plan: Plan, out: Folder, old: Manifest, shards: Iterable[int], workers: int) -> Iterator[int]:
    """The shards that skipped a file which is not bad.

    Every skipped file is tried, whatever the cause on record: a decoder that lacks memory may report a corrupt file.
    """
    if (old.complete and not old.skipped) or other_libraries(old, plan.manifest):
        return
    for shard in shards:
        if (record := read_record(out, old, shard)) and (skipped := {entry.path for entry in record.skipped}):
            places = [place for place in plan.places(shard) if plan.inputs.paths[place] in skipped]
            if not all(in_flight(plan.is_bad, places, workers)):
                yield shard


def _read_differently(
    inputs: Inputs, places: range, record: Record, touched: np.ndarray[tuple[int], np.dtype[np.bool_]]
) -> Iterator[tuple[Entry, str | None]]:
    """Files with a new time are judged by content, and those that could not be read are tried again."""
    before = dict(zip(record.paths, record.sources, strict=True)) | {s.path: s.checksum for s in record.skipped}
    suspects = [i for i in places if before[inputs.path(i)] is None or touched[i]]

    def current(place: int) -> str | None:
        try:
            return checksum(inputs.content(place))
        except DataError:
            return None

    for entry, now in zip(map(inputs.__getitem__, suspects), in_flight(current, suspects, 8), strict=True):
        if now != before[entry.path]:
            yield entry, before[entry.path]


def _differences(plan: Plan, out: Folder, old: Manifest) -> Iterator[str]:
    new = plan.manifest
    for name in ("format", "quality", "shard_size", "seed"):
        if (was := getattr(old, name)) != (now := getattr(new, name)) and None not in (was, now):
            yield f"{name.replace('_', ' ')}: {was} then, {now} now"
    for step, (was, now) in enumerate(itertools.zip_longest(old.ops, new.ops, fillvalue="nothing"), 1):
        if was != now:
            yield f"recipe, step {step}: {was} then, {now} now"
            break
    else:
        if old.code != new.code:
            yield "recipe: your own code in it, or a value that this code uses"
        elif old.recipe != new.recipe:
            yield "recipe: its parameters"
    if old.inputs != new.inputs:
        yield f"input files: {_changed_files(read_listing(out, old), plan.inputs, old.inputs['count'])}"


def _changed_files(old: Iterable[Entry], inputs: Inputs, old_count: int) -> str:
    before = {entry.path: (entry.label, entry.size) for entry in old}
    added, changed = list[str](), list[str]()
    if len(before) == old_count:
        for entry in inputs:
            if (was := before.pop(entry.path, None)) != (entry.label, entry.size):
                (changed if was else added).append(entry.path)
        kinds = {"added": added, "removed": list(before), "changed": changed}
        if found := [_some(paths, kind) for kind, paths in kinds.items() if paths]:
            return ", ".join(found)
    return f"not the same ones ({old_count:,} then, {len(inputs):,} now)"


def _some(paths: list[str], kind: str) -> str:
    return f"{len(paths):,} {kind} ({', '.join(paths[:_EXAMPLES])}{', ...' * (len(paths) > _EXAMPLES)})"
