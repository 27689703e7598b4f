"""Files that are picked from class folders get the labels that they have when the whole folder is read."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from minddata.core.types import Array
from minddata.datasets.listing.classes import Classes, folder_classes, numbered
from minddata.datasets.listing.files import FileList, NoImagesError
from minddata.datasets.listing.picked import ARRAY_EXTENSIONS
from minddata.datasets.listing.splits import split_folders
from minddata.datasets.listing.trees import Tree, tree_of
from minddata.formats.locations import is_within, open_folder, real_location
from minddata.formats.storage import Folder, is_visible
from minddata.jobs.inputs.annotated_sets import check_is_plain


@dataclass(frozen=True)
class Numbering:
    """What decides the numbers of class folders, apart from the folders themselves."""

    out: Folder | None = None
    given: Classes | None = None
    as_pictures: bool = False
    """Whether the folders that hold the files are the classes, whatever they are called and lie beside."""

    def classes_of(self, location: str, files: FileList, tree: Tree, folder: Folder | None = None) -> Classes:
        """The classes of the folder at `location`. `folder` is that folder opened, or None for an archive."""
        if self.as_pictures and not self.given:
            return numbered(files.classes, os.fsencode)
        extensions = ARRAY_EXTENSIONS if files[0].endswith(".npy") else None
        no_class = self._leading_to_out(folder) if folder else ""
        return folder_classes(location, files, tree, self.given or {}, extensions, no_class=no_class)

    def of(self, root: Folder, names: Iterable[str]) -> tuple[Array, Array, Classes]:
        """Label files by their names in `root`. Return the indices of those to take, their labels, and the classes."""
        names = list(names)
        try:
            depth, classes = self._classes_below(root, names)
        except (ValueError, OSError) as error:
            if self.given:
                raise
            cause = f"the files get no labels, since their folders cannot be numbered: {error}"
            warnings.warn(cause, stacklevel=1)
            depth, classes = 0, {}
        folders = (next(iter(name.split("/")[depth:-1]), "") for name in names)
        pairs = ((place, classes.get(own, -1)) for place, own in enumerate(folders) if self._takes(own))
        places, labels = np.fromiter(pairs, np.dtype((np.int32, 2))).T
        return places, labels.copy(), classes

    def check_none_given(self) -> None:
        if self.given:
            raise ValueError("class_indexing is for files in class folders, and these lie in none.")

    def _takes(self, folder: str) -> bool:
        return not (self.given and folder) or folder in self.given

    def _classes_below(self, root: Folder, names: list[str]) -> tuple[int, Classes]:
        """How many folders lie above the class folders, and the classes. Files may be picked from several splits."""
        is_top = root.is_local and os.path.dirname(path := os.path.abspath(root.location)) == path
        if is_top or not (files := _in_subfolders(root, names)):
            self.check_none_given()
            return 0, {}
        is_given = self.given and not self.given.keys().isdisjoint(files.classes)
        if self.as_pictures or is_given or not split_folders(files):
            return 0, self._classes_if_plain(root, files)
        classes: Classes = {}
        for split in files.classes:
            folder = open_folder(root.path(split))
            if inner := _in_subfolders(folder, _inside(split, files)):
                for name, label in self._classes_if_plain(folder, inner).items():
                    if classes.setdefault(name, label) != label:
                        raise ValueError(f'{root.location}: its splits give the class "{name}" different numbers.')
        if len(set(classes.values())) < len(classes) and not self.given:
            raise ValueError(f"{root.location}: its splits give one number to different classes.")
        if not classes:
            self.check_none_given()
        return 1, classes

    def _classes_if_plain(self, root: Folder, files: FileList) -> Classes:
        """The folder's classes, or none if it is an annotated set: folders such as images and masks are no classes."""
        tree = tree_of(root)
        if not (self.as_pictures or self.given):
            try:
                check_is_plain(files, tree, has_other_files=True)
            except ValueError:
                return {}
        return self.classes_of(root.location, files, tree, root)

    def _leading_to_out(self, source: Folder) -> str:
        """The source's subfolder that is or holds `out`, if any."""
        if not (self.out and is_within(self.out, "", source)):
            return ""
        return real_location(self.out, "").removeprefix(f"{real_location(source, '')}/").partition("/")[0]


def _in_subfolders(root: Folder, names: Iterable[str]) -> FileList | None:
    """The files whose first folder exists, since a mistyped one would shift the numbers of the others."""
    if not (nested := [os.fsencode(name) for name in names if "/" in name]):
        return None
    present = {path.partition(b"/")[0] for path in nested}
    present = {name for name in present if is_visible(name) and _may_exist(root, os.fsdecode(name))}
    with contextlib.suppress(NoImagesError):
        return FileList(root.location, sorted(nested), lambda path: path.partition(b"/")[0] in present, False)
    return None


def _may_exist(root: Folder, subfolder: str) -> bool:
    return not root.is_local or os.path.isdir(root.path(subfolder))


def _inside(folder: str, files: FileList) -> Iterator[str]:
    return (path.partition("/")[2] for path in files if path.startswith(f"{folder}/"))
