"""Inputs that are files: in a folder, behind a URL, or inside tar shards."""

import contextlib
import functools
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from minddata.codecs import read_bytes
from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.errors import BadFileError
from minddata.core.names import distinct
from minddata.core.types import Array
from minddata.datasets.listing.classes import Classes, labelled
from minddata.datasets.listing.files import FileList, list_images
from minddata.datasets.listing.tar_index import read_shards, shards_in
from minddata.datasets.listing.tar_samples import Wanted
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.base import FILE_BYTES
from minddata.datasets.sources.source import FileSource
from minddata.engine.plan.canvas import FileRange
from minddata.engine.plan.values import File, Value, bytes_of
from minddata.formats.locations import is_within, real_location
from minddata.formats.manifest import read_manifest
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder, LocalFolder, Status, folders_of, input_status
from minddata.formats.unpacking import UnpackedFolder, is_compressed
from minddata.jobs.inputs.base import Inputs, Statuses, changed_meanwhile
from minddata.jobs.inputs.members import Members

REMOTE_READS, REMOTE_READ_BYTES = 64, 256 << 20
"""The most remote reads, and the most bytes, that are in flight at once."""


@dataclass
class FileInputs(Inputs, FileSource):
    folder: Folder
    paths: FileList | Texts | list[str]
    labels: Array
    statuses: Statuses
    classes: dict[str, int]
    left_out: int = 0
    tars: list[str] = field(default_factory=list)
    """The names of the tar files that hold the inputs, if any. `tar_numbers` and `offsets` then locate each input."""
    tar_numbers: Sequence[int] = ()
    offsets: Sequence[int] = ()
    has_given_classes: bool = False
    members: Members = field(default_factory=Members)

    def __post_init__(self) -> None:
        self.schema, self.location = self.members.schema, self.folder.location
        self.columns = {"image": FILE_BYTES, **dict(zip(self.schema.others, self.members.specs, strict=True))}
        if not self.folder.is_local:
            within_bytes = REMOTE_READ_BYTES * len(self) // max(sum(self.statuses.sizes), 1)
            self.workers = max(min(REMOTE_READS, within_bytes), 2)

    def files_read(self) -> Iterable[str]:
        return map(self.folder.path, self.tars or self.paths)

    def folders_read(self) -> set[str]:
        return {real_location(self.folder, name) for name in folders_of(self.tars or self.paths)}

    def would_list(self, folder: str) -> bool:
        return not self.tars and is_within(LocalFolder(folder), "", self.folder)

    def part(self, indices: Sequence[int]) -> "FileInputs":
        """These files alone, as a small value to send to another machine."""
        return replace(
            self,
            paths=[self.paths[index] for index in indices],
            labels=self.labels[list(indices)],
            statuses=Statuses.of(map(self.statuses.at, indices)),
            tar_numbers=[self.tar_numbers[index] for index in indices] if self.tars else (),
            offsets=[self.offsets[index] for index in indices] if self.tars else (),
            members=self.members.part(indices),
        )

    def files(self, indices: Sequence[int]) -> list[FileRange | None]:
        if self.tars:
            return [self.folder.file_range(*self._start(index), self.statuses.sizes[index]) for index in indices]
        return [self.folder.file_range(self.paths[index], 0, -1) for index in indices]

    def content(self, index: int) -> Array:
        folder, (name, offset), size = self.folder, self._start(index), self.statuses.sizes[index]
        _check_not_too_large(size)
        if self.tars or not isinstance(folder, LocalFolder):
            data = np.frombuffer(folder.read(name, offset, size), np.uint8)
        else:
            try:
                data = read_bytes(folder.file(name))
            except BadFileError:
                if folder.status(name) is None:
                    raise changed_meanwhile(folder.path(name)) from None
                raise
        self._check_size(index, data)
        return data

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        self._check_size(index, bytes_of(content))
        return content, *self.members.values(index, functools.partial(self._member, index))

    def _member(self, index: int, offset: int, size: int) -> Array:
        _check_not_too_large(size)
        tar, _ = self._start(index)
        if len(data := self.folder.read(tar, offset, size)) != size:
            raise changed_meanwhile(self.folder.path(tar))
        return np.frombuffer(data, np.uint8)

    def _start(self, index: int) -> tuple[str, int]:
        """The file that holds this input, and its offset there."""
        return (self.tars[self.tar_numbers[index]], self.offsets[index]) if self.tars else (self.paths[index], 0)

    def _check_size(self, index: int, data: Array) -> None:
        if len(data) != self.statuses.sizes[index]:
            name, _ = self._start(index)
            raise changed_meanwhile(self.folder.path(name))


def _check_not_too_large(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadFileError(f"too large: the file has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")


def in_folder(folder: Folder, out: Folder | None, *, as_pictures: bool = False) -> FileInputs:
    """The folder's images, apart from those in `out`. A folder without images is read as WebDataset shards."""
    try:
        if isinstance(folder, LocalFolder):
            return _in_local_folder(folder, out)
        assert isinstance(folder, RemoteFolder)
        return _in_remote_folder(folder, out)
    except ValueError as no_images:
        try:
            tars = shards_in(folder)
        except ValueError:
            raise no_images from None
        tars = [name for name in tars if not (out and is_within(folder, name, out))]
        if not tars:
            raise
    return in_tars(folder, tars, as_pictures=as_pictures)


def with_classes(inputs: FileInputs, files: FileList, classes: Classes, *, is_given: bool) -> FileInputs:
    """A folder's inputs, labelled by `classes`. The files of a class folder that `classes` lacks are left out."""
    places, labels = labelled(files, classes, keeps_strays=True)
    kept = inputs if len(places) == len(files) else inputs.part(places.tolist())
    return replace(kept, labels=labels, classes=classes, has_given_classes=is_given)


def _of_list(folder: Folder, files: FileList, statuses: Iterable[Status]) -> FileInputs:
    classes = {name: label for label, name in enumerate(files.classes)}
    return FileInputs(folder, files, files.labels, Statuses.of(statuses), classes, files.left_out)


def _in_local_folder(folder: LocalFolder, out: Folder | None) -> FileInputs:
    files = list_images(folder.location, exclude=out.root if isinstance(out, LocalFolder) else None)
    return _of_list(folder, files, (input_status(folder.file(path)) for path in files))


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


def in_tars(folder: Folder, tars: list[str], *, as_pictures: bool = False) -> FileInputs:
    """The samples of these WebDataset shards. With `as_pictures`, each image is a row, with no other column."""
    members, no_columns = Members(), {"cls", *_extensions_added_by_job(folder, tars)}
    local_stamps = [input_status(folder.file(tar)).stamp for tar in tars] if isinstance(folder, LocalFolder) else None
    folder = UnpackedFolder(folder) if any(map(is_compressed, tars)) else folder
    names, labels, tar_numbers = Texts(), array("i"), array("i")
    sizes, stamps, offsets = array("q"), array("q"), array("q")
    left_out = 0
    shards = read_shards([(folder, tar) for tar in tars], Wanted(reads_all_members=True), takes_all=as_pictures)
    for number, index in enumerate(shards):
        images = [
            (image, sample)
            for sample in index.samples
            for image in (sample.images().values() if as_pictures else [sample.chosen()])
            if image
        ]
        stamp = local_stamps[number] if local_stamps else index.status.stamp
        left_out += sum(len(sample.members.keys() - no_columns) for sample in index.samples)
        for image, sample in images:
            others = {key: each for key, each in sample.members.items() if key not in no_columns and each != image}
            members.add({} if as_pictures else others)
            left_out -= 1 if as_pictures else 1 + len(others)
            names.append(f"{tars[number]}/{image.name}")
            labels.append(sample.label)
            sizes.append(image.size)
            stamps.append(stamp)
            tar_numbers.append(number)
            offsets.append(image.offset)
    if not labels:
        raise ValueError(f"{folder.location}: no images found in {len(tars):,} tar file(s).")
    paths, statuses = Texts(), Statuses(sizes, stamps)
    for name in distinct(names):  # A tar may use a key again, and a pattern may name a shard twice.
        paths.append(name)
    places = tars, tar_numbers, offsets
    return FileInputs(folder, paths, np.array(labels, np.int32), statuses, {}, left_out, *places, members=members)


def _extensions_added_by_job(folder: Folder, tars: list[str]) -> list[str]:
    """The extensions of members that a job put into these shards for itself."""
    with contextlib.suppress(ValueError, OSError):  # The shards open without their manifest too.
        if (
            tars[0].startswith("shard-")
            and (job := read_manifest(folder))
            and "json" not in job.schema.members.values()
        ):
            return ["json"]
    return []
