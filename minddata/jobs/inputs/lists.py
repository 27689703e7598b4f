"""Inputs that are picked one by one: a file, a pattern, a text file of paths or URLs, or a list in Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from minddata.datasets.listing.patterns import files_named
from minddata.datasets.listing.picked import is_image_name, local_matches
from minddata.datasets.listing.tables.cells import WantedColumns
from minddata.datasets.listing.tables.joined import JoinedTables
from minddata.datasets.listing.tables.reach import Reach
from minddata.datasets.listing.texts import Texts
from minddata.datasets.names import Root
from minddata.datasets.samplers.builtin import SubsetSampler
from minddata.datasets.sources.base import FILE_BYTES, names_checksum
from minddata.datasets.sources.source import FileSource
from minddata.datasets.sources.table_columns import ImageFiles
from minddata.datasets.sources.table_rows import TableSource
from minddata.datasets.steps.indexed import Indexed, Sampled
from minddata.engine.plan.values import File, Value
from minddata.formats.locations import common_folder, open_folder, store_of
from minddata.formats.storage import Folder, Location
from minddata.jobs.inputs.base import Inputs, Statuses
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.inputs.files import FileInputs
from minddata.jobs.inputs.list_labels import Numbering


def in_python_list(paths: Iterable[Location], numbering: Numbering) -> Inputs:
    try:
        source = _Paths(paths)
    except TypeError:
        raise TypeError(
            "the source must be a path, a list of paths or a dataset. Give rows of your own to GeneratorDataset"
        ) from None
    return _labelled(source, numbering)


def in_pattern(pattern: str, numbering: Numbering) -> Inputs:
    """The files that match a pattern. A single file's path counts as a pattern too."""
    if store_of(pattern):
        return _in_remote_pattern(pattern, numbering)
    root, paths = local_matches(pattern.removeprefix("file://"))
    return _labelled(_Paths(paths, root), numbering)


def in_text_file(path: str, root: str | None, encoding: str, numbering: Numbering, **downloading: Any) -> Inputs:
    """The files that a text file lists. It is read as a table without a header.

    Its paths start from `root`, or else from its own folder or the working directory.
    """
    folder, names = common_folder([path])
    rows = JoinedTables(folder, names, WantedColumns("image", (), (), is_list=True), encoding)

    def files_from(start: Folder) -> ImageFiles:
        return ImageFiles(rows, "image", Reach(start, bool(root), rows.has_urls("image"), **downloading))

    try:
        files = files_from(open_folder(root) if root else folder)
    except ValueError:
        if root or not folder.is_local or not any(map(os.path.isfile, rows.column("image").cells)):
            raise
        files = files_from(open_folder("."))
    rows.forget_cells()
    source = TableSource(rows, files, [], None, None)
    if source.has_paths:  # A line that names no file must not move the folder whose subfolders are the classes.
        found = (source.path(index) for index in range(len(source)) if index not in files.problems)
        source.root = Root([_Paths(found)]).location if files.folder.is_local else source.root
    return _labelled(source, numbering)


def _labelled(source: FileSource, numbering: Numbering) -> Inputs:
    inputs = DatasetInputs(Indexed(source), 0)
    if not (source.has_paths and inputs.location):
        numbering.check_none_given()
        return inputs
    places, labels, classes = numbering.of(open_folder(inputs.location), inputs.paths)
    if len(places) < len(inputs):
        inputs = DatasetInputs(Sampled(Indexed(source), SubsetSampler(places)), 0)
    inputs.labels, inputs.classes, inputs.has_given_classes = labels, classes, bool(numbering.given)
    return inputs


def _in_remote_pattern(pattern: str, numbering: Numbering) -> Inputs:
    folder, names = files_named(pattern)
    if not (names := list(filter(is_image_name, dict.fromkeys(names)))):
        raise ValueError(f"{folder.location}: no image matches the pattern.")
    places, labels, classes = numbering.of(folder, names)
    names, statuses = [names[place] for place in places.tolist()], []
    for name, status in zip(names, folder.each(folder.status, names), strict=True):
        if status is None:
            raise FileNotFoundError(f"{folder.path(name)}: no such file.")
        statuses.append(status)
    return FileInputs(folder, names, labels, Statuses.of(statuses), classes, has_given_classes=bool(numbering.given))


class _Paths(FileSource):
    def __init__(self, paths: Iterable[Location], root: str = "") -> None:
        self.columns, self._paths, self.root = {"image": FILE_BYTES}, Texts(), root
        for path in paths:
            self._paths.append(os.fspath(path))
        self.fingerprint = f"files (listing {names_checksum(self._paths)})"

    def __len__(self) -> int:
        return len(self._paths)

    def path(self, index: int) -> str:
        return self._paths[index]

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        return [self.path(index)], None

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return (content,)
