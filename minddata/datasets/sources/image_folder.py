"""Images in one folder per class."""

import os
import warnings
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import checked, optional, text
from minddata.core.names import without_secrets
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.iteration.node import column_names
from minddata.datasets.listing.archived_folders import ArchivedFolder, archive_around, archived_folder
from minddata.datasets.listing.archives import Member
from minddata.datasets.listing.classes import Classes, folder_classes, labelled
from minddata.datasets.listing.files import FileList, list_images
from minddata.datasets.listing.trees import tree_of
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import LABEL
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import FILE_BYTES, TEXT, IndexedDataset, by_label, check_class_indexing, decoded
from minddata.datasets.sources.captions import ArchivedCaptions, Captions, checked_extensions
from minddata.datasets.sources.former import Relisted
from minddata.datasets.sources.source import Decrypt, FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.canvas import FileRange
from minddata.engine.plan.values import File, Value
from minddata.formats.storage import LocalFolder


class ImageFolderDataset(IndexedDataset):
    """Columns `image` (the file's bytes, or pixels with `decode`) and `label` (int32). Shuffles unless told not to.

    Classes are the first-level folders that hold images, at any depth, or are empty, in sorted order. Beside a `train`
    folder, `val` or `test` takes `train`'s numbers. `class_indexing` picks and labels the classes instead. In a folder
    without classes every label is -1. A zip or tar file counts as a folder, and so does pets.zip/train.
    `encoding` is that of an archive's names, where they are not UTF-8. `columns={"caption": "txt"}` adds the text
    of the file with that extension beside each image.
    """

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Decrypt | None = None,
        *,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        path, extensions, given = os.fspath(dataset_dir), extensions or None, check_class_indexing(class_indexing)
        encoding, texts = checked_encoding(path, encoding), checked_extensions(columns)
        column_names("ImageFolderDataset", ["image", "label", *texts])
        if not archive_around(path):
            files = list_images(path, extensions)
            classes = folder_classes(path, files, tree_of(LocalFolder(path)), given, extensions)
            captions = {name: Captions(extension) for name, extension in texts.items()}
            source = Indexed(_ClassFolders(files, classes, decrypt, captions, is_given=bool(given)))
        elif decrypt:
            raise ValueError("decrypt takes a file's path, so it cannot read from an archive")
        else:
            folder = archived_folder(path, extensions, encoding)
            classes = folder_classes(path, folder.files, folder.tree, given, extensions)
            source = _archived_rows(folder, classes, given, texts)
        rows = decoded(source, decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def checked_encoding(path: str, encoding: str | None) -> str | None:
    if checked("encoding", encoding, optional(text)) is None:
        return None
    try:
        b"a".decode(str(encoding), "ignore")
    except LookupError:
        raise ValueError(f'encoding must name a text encoding, such as "gbk", but is {encoding!r}') from None
    if not archive_around(path):
        raise ValueError(f"{without_secrets(path)}: this is no local zip or tar file, so it takes no encoding.")
    return encoding


def _archived_rows(folder: ArchivedFolder, classes: Classes, given: Classes, texts: Mapping[str, str]) -> Indexed:
    captions = {name: ArchivedCaptions(extension, folder) for name, extension in texts.items()}
    source = ArchivedClasses(folder, classes, captions, is_given=bool(given))
    if not (files := folder.tree.contents.former_files()):
        return Indexed(source)
    own = {name: label for label, name in enumerate(files.classes)}
    _, labels = labelled(files, given or own, keeps_strays=not files.classes)
    source.changed_in = 2
    return Relisted(source, (_fingerprint(files, labels), len(labels)))


def _fingerprint(files: FileList, labels: Array) -> str:
    return f"ImageFolderDataset (listing {zlib.crc32(files.paths.data, zlib.crc32(labels.astype('<i4').data)):08x})"


class _ClassFolders(FileSource):
    """The images in a folder, each with its class. `is_given` says that the user chose the classes."""

    def __init__(
        self,
        files: FileList,
        classes: Classes,
        decrypt: Decrypt | None,
        captions: Mapping[str, Captions],
        *,
        is_given: bool,
    ) -> None:
        self.columns = {"image": FILE_BYTES, "label": LABEL, **dict.fromkeys(captions, TEXT)}
        self.decrypt, self._captions = decrypt, list(captions.values())
        self.class_indexing, self.has_given_classes, self.root = classes, is_given, files.root
        self._prefix, self._paths = os.path.join(files.root, ""), files.paths
        _check_strays(files, is_given=is_given)
        self._places, labels = labelled(files, classes, keeps_strays=not files.classes)
        self._labels, self.catalog = read_only(labels), by_label(labels)
        # Saved states hold a checksum of these labels, which ignore empty folders and the training split.
        listed = labels if is_given else files.labels[self._places]
        self.changed_in = 0 if np.array_equal(listed, labels) else 2
        self.fingerprint = _fingerprint(files, listed) + "".join(f" with .{each.extension}" for each in self._captions)
        for each in self._captions:
            each.check_that_some_exist(files.root, map(self.path, range(len(self))))

    def __len__(self) -> int:
        return len(self._places)

    def path(self, index: int) -> str:
        return self._prefix + self._paths[self._places.item(index)]

    def files(self, indices: Sequence[int]) -> Sequence[str | FileRange | None]:
        return super().files(indices) if self.decrypt else self._paths.at(self._places[list(indices)], self._prefix)

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        path = self.path(index)
        return None if self.decrypt else ([path, *(each.path(path) for each in self._captions)], None)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        texts = [each.text(self.path(index)) for each in self._captions]
        return content, self._labels[index, ...], *texts

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        return None if self._captions else (self._labels[indices],)


class ArchivedClasses(_ClassFolders):
    def __init__(
        self,
        folder: ArchivedFolder,
        classes: Classes,
        captions: Mapping[str, Captions] | None = None,
        *,
        is_given: bool,
    ) -> None:
        super().__init__(folder.files, classes, None, captions or {}, is_given=is_given)
        self._archive, self._members = folder.tree.archive, folder.members[self._places]

    def files(self, indices: Sequence[int]) -> Sequence[FileRange | None]:
        self._archive.check_unchanged()
        return [self._archive.file_range(self._member(index)) for index in indices]

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        return [self._archive.path], None

    def content(self, index: int) -> Array:
        return np.frombuffer(self._archive.content(self._member(index)), np.uint8)

    def _member(self, index: int) -> Member:
        member = self._archive.located(Member(*self._members[index].tolist()))
        self._members[index, 0] = member.start
        return member


def _check_strays(files: FileList, *, is_given: bool) -> None:
    if not files.classes or not len(strays := np.flatnonzero(files.labels < 0)):
        return
    which = f"{len(strays):,} image(s) that lie beside the class folders, such as {files[int(strays[0])]}"
    if 2 * len(strays) > len(files) and not is_given:
        raise ValueError(
            f"{files.root}: this would leave out most of its images: {which}. Move them into a class folder, or move "
            f'"{files.classes[0]}" and any other folder away. To read only the folders, name them in class_indexing.'
        )
    warnings.warn(f"{files.root}: ignoring {which}. Move them into a class folder to use them.", stacklevel=4)
