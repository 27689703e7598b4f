"""A row's name: its path from the root of its source, free of passwords and queries."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence

from minddata.core.names import distinct, without_number, without_secrets
from minddata.datasets.sources.source import Source
from minddata.formats.locations import common_start, store_of


class Root:
    """The deepest folder that holds the files of some sources. Its `location` is "" if they have no files."""

    def __init__(self, sources: Sequence[Source]) -> None:
        with_files = [source for source in sources if source.has_paths]
        roots = {source.root or _common_folder(map(source.path, range(len(source)))) for source in with_files}
        self.location = roots.pop() if len(roots) == 1 else _common_folder(f"{root}/" for root in roots)
        self._as_given = self.location.rstrip("/") + "/"
        self._absolute = _absolute(self._as_given)

    def name_for(self, path: str) -> str:
        """The name of a file of these sources."""
        path = without_secrets(path)
        if path.startswith(self._as_given) and "./" not in (name := path[len(self._as_given) :]):
            return name.lstrip("/")  # The usual case, which is several times quicker than the others.
        if not self.location or store_of(path) or store_of(self.location):
            return path.removeprefix(self._absolute)
        return os.path.relpath(path, self._absolute).replace(os.sep, "/")

    def name_of(self, source: Source, index: int) -> str:
        """A row without a file is named as errors name it, such as "row 7"."""
        path = source.path(index)
        return self.name_for(path) if source.has_paths else without_secrets(path)


def file_names(sources: Sequence[Source]) -> Iterator[str]:
    """The name of every row of these sources. Two rows share a name only if they come from one file."""
    root = Root(sources)
    names = distinct(root.name_of(source, index) for source in sources for index in range(len(source)))
    for source in sources:
        own = itertools.islice(names, len(source))
        yield from map(without_number, own) if source.has_file_for_each_name else own


def _common_folder(paths: Iterable[str]) -> str:
    """The deepest folder that holds all the paths, or "" if they mix hosts, or URLs and local files."""
    folders = {without_secrets(path).replace(os.sep, "/").rpartition("/")[:2] for path in paths}
    start = common_start([_absolute(folder + slash) for folder, slash in folders] or [""])
    common = start[: start.rfind("/") + 1]
    return "" if common.endswith("://") else common.rstrip("/") or common


def _absolute(folder: str) -> str:
    """A local folder as an absolute path that ends in a slash. A URL stays as it is."""
    return folder if store_of(folder) else os.path.join(os.path.abspath(folder), "").replace(os.sep, "/")
