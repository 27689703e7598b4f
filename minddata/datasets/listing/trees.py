"""Looking into a folder one level at a time, for what a list of images leaves out: empty folders and other files."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal

from minddata.codecs.signatures import SIGNATURE_SIZE, image_format
from minddata.datasets.listing.files import IMAGE_EXTENSIONS, image_test
from minddata.formats.manifest import MANIFEST, OUR_MARK
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import PRIVATE, Folder, in_flight, is_visible

Entry = tuple[str, bool]
"""A name, and whether it names a folder."""
FolderKind = Literal["images", "nothing", "other files"]
START_BYTES = 4096


class Tree:
    """A folder that is listed level by level. Paths are relative to it, and a folder's is "" or ends in a slash."""

    is_local = True

    def entries(self, folder: str) -> Iterable[Entry]:
        """The folder's entries, including hidden ones. A folder that does not exist has none."""
        raise NotImplementedError

    def start(self, path: str, size: int = START_BYTES) -> bytes:
        """The first bytes of a file, or b"" if it does not exist."""
        raise NotImplementedError

    def identity(self, folder: str) -> str:
        """A key that is equal for two links to the same folder."""
        return folder


def tree_of(folder: Folder) -> Tree:
    return _RemoteTree(folder) if isinstance(folder, RemoteFolder) else _LocalTree(folder.location)


class _LocalTree(Tree):
    def __init__(self, root: str) -> None:
        self._root = root

    def entries(self, folder: str) -> Iterator[Entry]:
        path = os.path.join(self._root, folder)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    yield entry.name, entry.is_dir()
                # A link to this folder or to one above it would loop.
                elif not self.identity(folder).startswith(self.identity(folder + entry.name)):
                    yield entry.name, os.path.isdir(entry)

    def start(self, path: str, size: int = START_BYTES) -> bytes:
        if not (os.path.isfile(path := os.path.join(self._root, path)) and os.access(path, os.R_OK)):
            return b""
        with open(path, "rb") as file:
            return file.read(size)

    def identity(self, folder: str) -> str:
        return os.path.join(os.path.realpath(os.path.join(self._root, folder)), "")


class _RemoteTree(Tree):
    is_local = False

    def __init__(self, folder: RemoteFolder) -> None:
        self._folder = folder

    def entries(self, folder: str) -> list[Entry]:
        return self._folder.entries(folder)

    def start(self, path: str, size: int = START_BYTES) -> bytes:
        status = self._folder.status(path)  # Some stores refuse a range that reaches past the end.
        return self._folder.read(path, 0, min(size, status.size)) if status else b""


def class_folders(tree: Tree, extensions: Iterable[str] | None = None, known: Collection[str] = ()) -> list[str]:
    """The first-level folders that are classes, because they hold an image or nothing at all.

    `known` folders are already known to hold an image. If no folder holds one, there are no classes. A folder of other
    files, such as scripts, is no class, and neither is one that a job wrote.
    """

    def holds_image(path: bytes) -> bool:
        return image_format(tree.start(os.fsdecode(path), SIGNATURE_SIZE)) is not None

    by_default, by_name = image_test(None, holds_image), image_test([*IMAGE_EXTENSIONS, *(extensions or ())], bool)

    def contents(name: str) -> FolderKind:
        return _contents(tree, f"{name}/", lambda path: by_name(path) or by_default(path))

    folders = {name for name, is_folder in tree.entries("") if is_folder and is_visible(os.fsencode(name))}
    rest = sorted(folders.difference(known))
    found = dict(zip(rest, map(contents, rest) if tree.is_local else in_flight(contents, rest), strict=True))
    if not known and "images" not in found.values():
        return []
    return [*known, *(name for name in rest if found[name] != "other files")]


def _contents(tree: Tree, top: str, is_image: Callable[[bytes], bool]) -> FolderKind:
    """What the folder `top` holds, at any depth. The search stops at the first image, so a large folder is cheap."""
    pending, seen, has_files = [top], set(), False
    while pending:
        if (identity := tree.identity(folder := pending.pop())) in seen:
            continue
        seen.add(identity)
        if OUR_MARK.search(tree.start(folder + MANIFEST)):
            has_files = True
            continue
        for name, is_folder in tree.entries(folder):
            if not is_visible(os.fsencode(name)):
                has_files |= name == PRIVATE  # A job is about to write here.
            elif is_folder:
                pending.append(f"{folder}{name}/")
            elif is_image(os.fsencode(folder + name)):
                return "images"
            else:
                has_files = True
    return "other files" if has_files else "nothing"
