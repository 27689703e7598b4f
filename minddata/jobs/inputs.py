"""The frozen list of a job's input files: in a folder, behind a URL, or inside tar shards."""

import functools
import os
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import xxhash

from minddata.codecs import read_bytes
from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.errors import BadFileError
from minddata.core.types import Array
from minddata.datasets.listing.files import FileList, list_images
from minddata.datasets.listing.tar_index import find_shards, names_shards, read_shards
from minddata.datasets.listing.tar_samples import Wanted
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.base import FILE_BYTES, LABEL
from minddata.datasets.sources.source import FileSource
from minddata.engine.plan.canvas import Stretch
from minddata.engine.plan.values import File, Value, bytes_of
from minddata.formats.locations import open_folder
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, LocalFolder, Location, Status

REMOTE_READS, REMOTE_READ_BYTES = 64, 256 << 20

_GONE = Status(0, 0)
_LOCAL_URL = re.compile(r"(\w+::)*(file|local)://")


class Entry(NamedTuple):
    path: str
    label: int
    size: int
    stamp: int
    """Changes when the file is written again."""
    shard: str | None = None
    """The tar file that holds it, at `offset`."""
    offset: int = 0


@dataclass
class Inputs(FileSource):
    """What is wrong with a file is a `DataError`; what is wrong with its storage, an `OSError`."""

    folder: Folder
    paths: FileList | Texts | list[str]
    labels: Array
    statuses: "array[int]"
    """Size and stamp, file by file."""
    classes: list[str]
    left_out: int
    shards: list[str] = field(default_factory=list)
    places: "array[int]" = field(default_factory=lambda: array("q"))
    """For the members of `shards`: shard and offset, file by file."""

    def __post_init__(self) -> None:
        self.columns = {"image": FILE_BYTES, "label": LABEL}
        if not self.folder.is_local:
            self.workers = max(min(REMOTE_READS, REMOTE_READ_BYTES * len(self) // max(sum(self.statuses[::2]), 1)), 2)

    @functools.cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        digest = xxhash.xxh3_64()
        for path in self.paths:
            digest.update(path.encode("utf-8", "surrogateescape") + b"\0")
        digest.update(self.labels.astype("<i4").tobytes())
        digest.update(np.array(self.statuses[::2], "<i8").tobytes())
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> Entry:
        path, label, pair = self.paths[index], self.labels.item(index), slice(2 * index, 2 * index + 2)
        size, stamp = self.statuses[pair]
        if not self.shards:
            return Entry(path, label, size, stamp)
        shard, offset = self.places[pair]
        return Entry(path, label, size, stamp, self.shards[shard], offset)

    def __iter__(self) -> Iterator[Entry]:
        return map(self.__getitem__, range(len(self)))

    def part(self, places: range) -> "Inputs":
        """These files alone, as a small value to send to another machine."""
        pairs = slice(2 * places.start, 2 * places.stop)
        paths, labels = [self.paths[place] for place in places], self.labels[places.start : places.stop]
        return replace(self, paths=paths, labels=labels, statuses=self.statuses[pairs], places=self.places[pairs])

    def path(self, index: int) -> str:
        """Relative to the folder."""
        return self.paths[index]

    def files(self, indices: Sequence[int]) -> list[Stretch | None]:
        entries = map(self.__getitem__, indices)
        return [self.folder.stretch(e.shard or e.path, e.offset, e.size if e.shard else -1) for e in entries]

    def content(self, index: int) -> Array:
        folder, entry = self.folder, self[index]
        if entry.size > MAX_FILE_BYTES:
            raise BadFileError(f"too large: the file has {entry.size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
        if entry.shard or not isinstance(folder, LocalFolder):
            data = np.frombuffer(folder.read(entry.shard or entry.path, entry.offset, entry.size), np.uint8)
        else:
            try:
                data = read_bytes(folder.file(entry.path))
            except BadFileError:
                if folder.status(entry.path) is None:  # Skipping it would turn a lost mount into a finished job.
                    raise self._changed(index) from None
                raise
        return self._as_listed(index, data)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        self._as_listed(index, bytes_of(content))
        return content, np.array(self.labels[index])

    def _as_listed(self, index: int, data: Array) -> Array:
        if len(data) != self.statuses[2 * index]:
            raise self._changed(index)
        return data

    def _changed(self, index: int) -> OSError:
        name = self[index].shard or self.paths[index]
        return OSError(f"{self.folder.path(name)}: changed or vanished while the job was running.")


def list_inputs(source: Location, out: Folder | None = None) -> Inputs:
    """The images under `source` apart from those in `out`. A folder without any may hold WebDataset shards."""
    if names_shards(source):
        return _in_shards(*find_shards(source))
    folder = open_folder(source)
    try:
        return _in_remote_folder(folder, out) if isinstance(folder, RemoteFolder) else in_local_folder(folder, out)
    except ValueError as no_images:
        try:
            shards = find_shards(source)[1]
        except ValueError:
            raise no_images from None
        if not (shards := [name for name in shards if not (out and is_within(folder, name, out))]):
            raise
    return _in_shards(folder, shards)


def is_within(folder: Folder, name: str, other: Folder) -> bool:
    """Whether a file of `folder`, or for the name "" that folder itself, lies in `other`."""
    return f"{real_location(folder, '')}/{name}/".startswith(f"{real_location(other, '')}/")


def real_location(folder: Folder, name: str) -> str:
    """A file's or subfolder's URL or, if it is on this machine, its path with all links followed."""
    if isinstance(folder, LocalFolder):
        return os.path.realpath(folder.file(name)).rstrip("/")
    if scheme := _LOCAL_URL.match(location := folder.path(name)):
        return os.path.realpath(os.path.expanduser(location[scheme.end() :])).rstrip("/")
    return location.rstrip("/")


def in_local_folder(folder: Folder, out: Folder | None = None) -> Inputs:
    files = list_images(folder.location, exclude=out.root if isinstance(out, LocalFolder) else None)
    status = folder.snapshot()
    statuses = array("q", (number for path in files for number in status(path) or _GONE))
    return Inputs(folder, files, files.labels, statuses, files.classes, files.left_out)


def _in_remote_folder(folder: RemoteFolder, out: Folder | None) -> Inputs:
    if not (listing := folder.listing()):
        raise FileNotFoundError(f"{folder.location}: no such folder, or it is empty.")
    root = real_location(folder, "")
    excluded = (f"{real_location(out, '')}/",) if out and is_within(out, "", folder) else ()
    paths = (path for path in listing if not f"{root}/{path}".startswith(excluded))
    files = FileList.from_paths(
        folder.location, paths, read_start=lambda path, size: folder.read(path, 0, min(size, listing[path].size))
    )
    statuses = array("q", (number for path in files for number in listing[path]))
    return Inputs(folder, files, files.labels, statuses, files.classes, files.left_out)


def _in_shards(folder: Folder, shards: list[str]) -> Inputs:
    paths, labels, statuses, places = Texts(), array("i"), array("q"), array("q")
    left_out = 0
    for number, index in enumerate(read_shards([(folder, shard) for shard in shards], Wanted())):
        for sample in index.samples:
            image = sample.image()
            left_out += len(sample.members) - (image is not None) - ("cls" in sample.members)
            if image:
                paths.append(f"{shards[number]}/{image.name}")
                labels.append(sample.label)
                statuses.extend((image.size, index.status.stamp))
                places.extend((number, image.offset))
    if not labels:
        raise ValueError(f"{folder.location}: no images found in {len(shards):,} tar file(s).")
    return Inputs(folder, paths, np.array(labels, np.int32), statuses, [], left_out, shards, places)
