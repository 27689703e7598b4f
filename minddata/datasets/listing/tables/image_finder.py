"""The file that a table's cell means: by its path, or by that without the extension."""

import os

from minddata.datasets.listing.any_case import folded
from minddata.datasets.listing.files import IMAGE_EXTENSIONS
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import Folder


class ImageFinder:
    """Finds cells' files, and lists each folder once. Letter case counts only where it tells two files apart."""

    def __init__(self, root: Folder) -> None:
        self._root = root
        self._folders: dict[str, dict[str, tuple[str, ...]]] = {}

    def candidates(self, cell: str) -> list[str]:
        folder, slash, name = cell.replace("\\", "/").rpartition("/")
        folder += slash
        if not self._root.is_local and _stem(name) != name:  # Not every server lists its files.
            return [folder + name]
        if folder not in self._folders:
            self._folders[folder] = self._by_key(folder)
        alike = self._folders[folder].get(folded(name), ())
        found = [own for own in alike if own == name] or [own for own in alike if _stem(own) == name] or alike
        return [folder + own for own in found]

    def _by_key(self, folder: str) -> dict[str, tuple[str, ...]]:
        by_key: dict[str, tuple[str, ...]] = {}  # Tuples, because the garbage collector soon stops tracking them.
        for name in sorted(self._names(folder)):
            for key in {folded(name), folded(_stem(name))}:
                by_key[key] = *by_key.get(key, ()), name
        return by_key

    def _names(self, folder: str) -> list[str]:
        if isinstance(self._root, RemoteFolder):
            return self._root.names(folder)
        try:
            with os.scandir(os.path.join(self._root.location, folder)) as entries:
                return [entry.name for entry in entries if not entry.is_dir()]
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return []


def _stem(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    return stem if stem and extension.lower() in IMAGE_EXTENSIONS else name
