"""The listing: a job's inputs as they were when it began or was last updated.

A later run need not read an input whose size and stamp are as listed. The listing is kept apart from the manifest
because the stamps are the files' times, which a copy of the same source need not share.
"""

import itertools
import json
from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.formats.manifest import Manifest
from minddata.formats.storage import NO_STAMP, PRIVATE, Folder
from minddata.jobs.inputs import Inputs
from minddata.jobs.planning.division import NO_SHARD, Division

VERSION = 2
LISTING = f"{PRIVATE}/inputs.jsonl"
UNLISTED = -2
"""The size that `as_listed` gives to an input which the listing lacks."""

_NUMBERS = np.dtype([("label", "i4"), ("size", "i8"), ("stamp", "i8"), ("shard", "i4"), ("carried_from", "i4")])


class Listed(NamedTuple):
    path: str
    label: int
    size: int
    stamp: int
    shard: int = NO_SHARD
    """`shard` and `carried_from` are written only after an update."""
    carried_from: int = NO_SHARD


def write_listing(out: Folder, manifest: Manifest, inputs: Inputs, division: Division) -> None:
    columns: list[Iterable[int]] = [inputs.labels, inputs.statuses.sizes, inputs.statuses.stamps]
    columns += [division.shards, division.carried_from] if manifest.revision else []
    # Each line is a `Listed` as a JSON list.
    line = b"[%b" + b", %d" * len(columns) + b"]\n"
    rows = zip((json.dumps(path).encode() for path in inputs.paths), *columns, strict=True)
    out.write(LISTING, itertools.chain([json.dumps(_header(manifest)).encode() + b"\n"], (line % row for row in rows)))


def read_listing(out: Folder, manifest: Manifest) -> Iterator[Listed]:
    """The listing's entries, as far as they can be read. A missing listing or another job's gives none."""
    try:
        with out.open(LISTING) as file:
            if _describes(json.loads(file.readline()), manifest):
                while lines := list(itertools.islice(file, 4096)):
                    yield from _entries(lines)
    except (FileNotFoundError, ValueError, TypeError, OverflowError, RecursionError):
        return


def as_listed(out: Folder, old: Manifest, count: int, indices: Mapping[str, int] | None) -> tuple[Array, list[str]]:
    """Each input's numbers from the listing, as a structured array, and the listed paths that are no longer inputs.

    `indices` has each input's index by its path. It is None if the inputs are those of `old`, in the same order.
    """
    listed, removed = np.full(count, np.array((0, UNLISTED, NO_STAMP, NO_SHARD, NO_SHARD), _NUMBERS)), []
    for position, entry in enumerate(itertools.islice(read_listing(out, old), old.inputs["count"])):
        if (index := position if indices is None else indices.get(entry.path)) is None:
            removed.append(entry.path)
        else:
            listed[index] = entry[1:]
    return listed, removed


def _entries(lines: list[bytes]) -> list[Listed]:
    """Parse the lines. Raise unless each has a path, and integers that fit the fields of `_NUMBERS`."""
    entries = list(itertools.starmap(Listed, json.loads(b"[%b]" % b",".join(lines))))
    paths, labels, sizes, stamps, shards, carried_from = zip(*entries, strict=True)
    if set(map(type, paths)) != {str}:
        raise TypeError("a path is not text")
    array("i", labels + shards + carried_from)
    array("q", sizes + stamps)
    return entries


def _header(manifest: Manifest) -> dict[str, Any]:
    return {"version": VERSION, "job": manifest.job, "revision": manifest.revision, "inputs": manifest.inputs}


def _describes(header: Any, manifest: Manifest) -> bool:
    is_version_1 = header == {"version": 1, "job": manifest.job} and not manifest.revision
    return bool(is_version_1 or header == _header(manifest))
