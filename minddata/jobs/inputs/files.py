"""Inputs that are files: in a folder, behind a URL, or inside tar shards."""

import itertools
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from minddata.codecs import read_bytes
from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.errors import BadFileError
from minddata.core.types import Array
from minddata.datasets.listing.files import FileList, list_images
from minddata.datasets.listing.tar_index import find_shards, read_shards
from minddata.datasets.listing.tar_samples import Wanted
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.base import FILE_BYTES
from minddata.datasets.sources.source import FileSource
from minddata.engine.plan.canvas import Stretch
from minddata.engine.plan.values import File, Value, bytes_of
from minddata.formats.locations import is_within, real_location
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import GONE, Folder, LocalFolder, Status, folders_of
from minddata.formats.unpacking import UnpackedFolder, is_compressed
from minddata.jobs.inputs.base import Inputs

REMOTE_READS, REMOTE_READ_BYTES = 64, 256 << 20


class Entry(NamedTuple):
    path: str
    size: int
    shard: str | None = None
    """The tar file that holds it, at `offset`."""
    offset: int = 0


@dataclass
class FileInputs(Inputs, FileSource):
    folder: Folder
    paths: FileList | Texts | list[str]
    labels: Array
    listed: "array[int]"
    """Size and stamp, file by file."""
    classes: dict[str, int]
    left_out: int = 0
    shards: list[str] = field(default_factory=list)
    places: "array[int]" = field(default_factory=lambda: array("q"))
    """For the members of `shards`: shard and offset, file by file."""

    def __post_init__(self) -> None:
        self.columns, self.location = {"image": FILE_BYTES}, self.folder.location
        if not self.folder.is_local:
            self.workers = max(min(REMOTE_READS, REMOTE_READ_BYTES * len(self) // max(sum(self.statuses[::2]), 1)), 2)

    @property
    def statuses(self) -> "array[int]":
        return self.listed

    def files_read(self) -> Iterable[str]:
        return map(self.folder.path, self.shards or self.paths)

    def folders_read(self) -> set[str]:
        return {real_location(self.folder, name) for name in folders_of(self.shards or self.paths)}

    def would_list(self, folder: str) -> bool:
        return not self.shards and is_within(LocalFolder(folder), "", self.folder)

    def __getitem__(self, index: int) -> Entry:
        path, size = self.paths[index], self.listed[2 * index]
        if not self.shards:
            return Entry(path, size)
        shard, offset = self.places[2 * index : 2 * index + 2]
        return Entry(path, size, self.shards[shard], offset)

    def part(self, places: Sequence[int]) -> "FileInputs":
        """These files alone, as a small value to send to another machine."""

        def pairs(numbers: "array[int]") -> "array[int]":
            return array("q", (number for place in places for number in numbers[2 * place : 2 * place + 2]))

        paths, labels = [self.paths[place] for place in places], self.labels[list(places)]
        return replace(self, paths=paths, labels=labels, listed=pairs(self.listed), places=pairs(self.places))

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
        return (content,)

    def _as_listed(self, index: int, data: Array) -> Array:
        if len(data) != self.statuses[2 * index]:
            raise self._changed(index)
        return data

    def _changed(self, index: int) -> OSError:
        name = self[index].shard or self.paths[index]
        return OSError(f"{self.folder.path(name)}: changed or vanished while the job was running.")


def in_folder(folder: Folder, out: Folder | None) -> FileInputs:
    """Its images apart from those in `out`. A folder without any may hold WebDataset shards."""
    try:
        return _in_remote_folder(folder, out) if isinstance(folder, RemoteFolder) else _in_local_folder(folder, out)
    except ValueError as no_images:
        try:
            shards = find_shards(folder.location)[1]
        except ValueError:
            raise no_images from None
        if not (shards := [name for name in shards if not (out and is_within(folder, name, out))]):
            raise
    return in_shards(folder, shards)


def _of_list(folder: Folder, files: FileList, statuses: Iterable[Status]) -> FileInputs:
    classes = {name: label for label, name in enumerate(files.classes)}
    return FileInputs(
        folder, files, files.labels, array("q", itertools.chain.from_iterable(statuses)), classes, files.left_out
    )


def _in_local_folder(folder: Folder, out: Folder | None) -> FileInputs:
    files = list_images(folder.location, exclude=out.root if isinstance(out, LocalFolder) else None)
    status = folder.snapshot()
    return _of_list(folder, files, (status(path) or GONE for path in files))


def _in_remote_folder(folder: RemoteFolder, out: Folder | None) -> FileInputs:
    if not (listing := folder.listing()):
        raise FileNotFoundError(f"{folder.location}: no such folder, or it is empty.")
    root = real_location(folder, "")
    excluded = (f"{real_location(out, '')}/",) if out and is_within(out, "", folder) else ()
    paths = (path for path in listing if not f"{root}/{path}".startswith(excluded))
    files = FileList.from_paths(
        folder.location, paths, read_start=lambda path, size: folder.read(path, 0, min(size, listing[path].size))
    )
    return _of_list(folder, files, map(listing.__getitem__, files))


def in_shards(folder: Folder, shards: list[str]) -> FileInputs:
    folder = UnpackedFolder(folder) if any(map(is_compressed, shards)) else folder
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
    return FileInputs(folder, paths, np.array(labels, np.int32), statuses, {}, left_out, shards, places)
