"""A folder in a zip or a tar: all of pets.zip, or only pets.zip/train."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from minddata.datasets.listing.archives import IS_UTF8, Archive, _cleaned, _Member, _zip_members, is_archive
from minddata.datasets.listing.files import FileList
from minddata.datasets.listing.patterns import is_tar_name
from minddata.datasets.listing.tar_index import members_of
from minddata.datasets.listing.trees import START_BYTES, Entry, Tree


def archive_around(path: str) -> str | None:
    """The archive that the path names, or names a folder in."""
    while path and not os.path.lexists(path) and (parent := os.path.dirname(path)) != path:
        path = parent
    return path if is_archive(path) else None


class _Contents:
    """All that an archive holds, by cleaned paths."""

    def __init__(self) -> None:
        self.members: dict[str, _Member] = {}
        self.folders: dict[str, dict[str, bool]] = defaultdict(dict)

    def add(self, path: str, member: _Member | None) -> None:
        """Without a member, it is a folder."""
        path, is_folder = _cleaned(path), member is None
        if member:
            self.members[path] = member
        while path:
            parent, slash, name = path.rpartition("/")
            if name in self.folders[parent + slash]:
                break
            self.folders[parent + slash][name] = is_folder
            path, is_folder = parent, True


class _RecordedArchive(Archive):
    """While it is listed, it notes in `contents` the folders and other files that `Archive` passes over."""

    def __init__(self, path: str, extensions: Iterable[str] | None, contents: _Contents) -> None:
        self._contents = contents
        super().__init__(path, extensions)
        del self._contents  # A source keeps its archive, and is pickled.

    def _listed(self) -> Iterator[tuple[str, _Member]]:
        folders: list[str] = []
        with self._folder.open(self._name) as file:
            if is_tar_name(self._name):
                members = ((each.name, _Member(each.offset, each.size)) for each in members_of(file, folders))
            else:
                folders += filter(lambda name: name.endswith("/"), map(_zip_name, zipfile.ZipFile(file).infolist()))
                members = (each for each in _zip_members(file))
            for name, member in members:
                self._contents.add(name, member)
                yield name, member
        for name in folders:
            self._contents.add(name, None)


def _zip_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename if entry.flag_bits & IS_UTF8 else os.fsdecode(entry.orig_filename.encode("cp437"))
    return name.replace("\\", "/")


class ArchiveTree(Tree):
    def __init__(self, archive: Archive, contents: _Contents, prefix: str) -> None:
        self.archive, self._contents, self.prefix = archive, contents, prefix

    def entries(self, folder: str) -> Iterable[Entry]:
        return self._contents.folders.get(self.prefix + folder, {}).items()

    def start(self, path: str, size: int = START_BYTES) -> bytes:
        member = self._contents.members.get(self.prefix + path)
        return self.archive._read(self.archive._located(member), size) if member else b""

    def whole(self) -> "ArchiveTree":
        return ArchiveTree(self.archive, self._contents, "")

    def at(self, path: str) -> "ArchiveTree":
        """Of a path that leads into this archive, with or without the lone folder around all its images."""
        lone = f"{self.archive.files.root}/".removeprefix(f"{self.archive.path}/")
        inner = f"{os.path.relpath(path, self.archive.path)}/".replace(os.sep, "/").removeprefix("./")
        return ArchiveTree(self.archive, self._contents, lone + inner.removeprefix(lone))


def archive_tree(path: str, extensions: Iterable[str] | None) -> ArchiveTree:
    contents = _Contents()
    return ArchiveTree(_RecordedArchive(archive_around(path) or path, extensions, contents), contents, "").at(path)


class ArchivedFolder(NamedTuple):
    tree: ArchiveTree
    files: FileList
    first: int
    """The place of its first file among the archive's. The others follow it."""


def archived_folder(path: str, extensions: Iterable[str] | None) -> ArchivedFolder:
    tree = archive_tree(path, extensions)
    whole, root = tree.archive.files, f"{tree.archive.path}/{tree.prefix}"
    if not (prefix := root.removeprefix(f"{whole.root}/")):
        return ArchivedFolder(tree, whole, 0)
    if not (places := [place for place, name in enumerate(whole) if name.startswith(prefix)]):
        raise FileNotFoundError(f"{path}: {whole.root} has no such folder with images.")
    paths = (os.fsencode(whole[place].removeprefix(prefix)) for place in places)
    return ArchivedFolder(tree, FileList(root[:-1], paths, lambda _: True, False), places[0])
