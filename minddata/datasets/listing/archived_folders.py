"""A folder in a zip or a tar: all of pets.zip, or only pets.zip/train."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from minddata.core.types import Array
from minddata.datasets.listing.archive_contents import Contents
from minddata.datasets.listing.archives import Archive, is_archive
from minddata.datasets.listing.files import FileList
from minddata.datasets.listing.trees import START_BYTES, Entry, Tree


def archive_around(path: str) -> str | None:
    """The archive that the path names, or names a folder in."""
    while path and not os.path.lexists(path) and (parent := os.path.dirname(path)) != path:
        path = parent
    return path if is_archive(path) else None


class ArchiveTree(Tree):
    def __init__(self, contents: Contents, prefix: str) -> None:
        self.contents, self.archive, self.prefix = contents, contents.archive, prefix

    def entries(self, folder: str) -> Iterable[Entry]:
        return self.contents.folders.get(self.prefix + folder, {}).items()

    def start(self, path: str, size: int = START_BYTES) -> bytes:
        member = self.contents.members.get(self.prefix + path)
        return self.archive.start(member, size) if member else b""

    def whole(self) -> "ArchiveTree":
        return ArchiveTree(self.contents, "")

    def at(self, path: str) -> "ArchiveTree":
        """The tree at a path inside this archive. The path may omit the lone folder that holds all the images."""
        inner = f"{os.path.relpath(path, self.archive.path)}/".replace(os.sep, "/").removeprefix("./")
        return ArchiveTree(self.contents, self.contents.lone + inner.removeprefix(self.contents.lone))


def archive_tree(path: str, extensions: Iterable[str] | None, encoding: str | None = None) -> ArchiveTree:
    return ArchiveTree(Contents(Archive(archive_around(path) or path), extensions, encoding), "").at(path)


class ArchivedFolder(NamedTuple):
    tree: ArchiveTree
    files: FileList
    members: Array
    """The fields of each file's `Member`, a row for each."""


def archived_folder(path: str, extensions: Iterable[str] | None, encoding: str | None = None) -> ArchivedFolder:
    tree = archive_tree(path, extensions, encoding)
    tree.contents.check_names()
    whole, members = tree.contents.files, tree.contents.members_of_files()
    if not (prefix := tree.prefix.removeprefix(tree.contents.lone)):
        return ArchivedFolder(tree, whole, members)
    if not (places := [place for place, name in enumerate(whole) if name.startswith(prefix)]):
        raise FileNotFoundError(f"{path}: {whole.root} has no such folder with images.")
    paths = (os.fsencode(whole[place].removeprefix(prefix)) for place in places)
    return ArchivedFolder(tree, FileList(f"{whole.root}/{prefix[:-1]}", paths, lambda _: True, False), members[places])
