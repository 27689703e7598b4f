"""Where a table's rows get their values. A `ColumnGroup` makes one or two dataset columns from the table's cells."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.errors import BadFileError, DataError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.listing.tables.cells import as_text
from minddata.datasets.listing.tables.image_finder import ImageFinder
from minddata.datasets.listing.tables.joined import JoinedTables
from minddata.datasets.listing.tables.labels import Labels
from minddata.datasets.listing.tables.objects import TableObjects
from minddata.datasets.listing.tables.reach import Reach
from minddata.datasets.listing.tables.stored import StoredFiles
from minddata.datasets.listing.tables.urls import is_web_url, without_query
from minddata.datasets.listing.tables.values import ParsedValues
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.annotated import BOXES, LABELS, decoded_size
from minddata.datasets.sources.base import FILE_BYTES
from minddata.datasets.sources.mask_labels import PALETTES_COMPARED, Colours, LabelMap, MaskReader
from minddata.datasets.sources.source import read_file
from minddata.engine.plan.values import File, to_array
from minddata.engine.profile import timed
from minddata.transforms.annotations.boxes import BoxFormat, to_corners
from minddata.transforms.annotations.rules import Role


class ImageFiles:
    """The file that each cell of a column holds or names. Errors call it a `kind`."""

    def __init__(self, rows: JoinedTables, column: str, reach: Reach, kind: str = "image") -> None:
        self.rows, self.reach, self.folder, self.names = rows, reach, reach.folder, Texts()
        self.stored = StoredFiles(groups) if (groups := rows.groups(column)) else None
        self.problems: dict[int, str] = {}
        cells, finder = list(map(as_text, rows.column(column).cells)), ImageFinder(self.folder)
        self.has_urls = not self.stored and any(map(is_web_url, cells))
        missing = refused = 0
        for index, cell in enumerate(cells):
            found = [cell]
            if not self.stored and (refusal := reach.refusal(cell)):
                refused += 1
                self.problems[index] = refusal
            elif not (self.stored or is_web_url(cell)):
                found = finder.candidates(cell)
            self.names.append(found[0] if len(found) == 1 else cell)
            if not found:
                missing += 1
                self.problems[index] = f"there is no {kind} {without_query(cell)!r:.300}"
            elif len(found) > 1:
                self.problems[index] = f"{cell!r} may be {' or '.join(found)}"
        if refused == len(cells):
            raise ValueError(f"{rows.where(0)}: {self.problems[0]}.")
        if missing == len(cells):
            cause = f"{self.problems[0]} in {self.folder.location}, nor any other of the table's"
            other_way = ", or list them in class_indexing if they are classes" if kind == "mask" else ""
            raise ValueError(f"{rows.where(0)}: {cause}. Name their folder as root{other_way}.")

    def url(self, index: int) -> str | None:
        return name if self.has_urls and is_web_url(name := self.names[index]) else None

    def content(self, index: int) -> Array:
        name = self.names[index]
        if self.stored and (len(data := self.stored[index]) or not name):
            return data
        if refusal := self.reach.refusal(name):
            raise BadFileError(refusal)
        if is_web_url(name):
            return np.frombuffer(self.reach.downloads.one(name), np.uint8)
        if self.folder.is_local:
            return read_file(os.path.join(self.folder.location, name))
        try:
            return np.frombuffer(self.folder.read(name), np.uint8)
        except (FileNotFoundError, ValueError):
            raise BadFileError(f"unreadable: {self.folder.location} has no such file") from None

    def paths(self, index: int) -> list[str]:
        """The files that the content comes from. A row with no stored bytes is read from the file of its name."""
        name = self.names[index]
        own = [] if is_web_url(name) or self.reach.refusal(name) else [os.path.join(self.folder.location, name)]
        return [self.rows.file(index), *filter(os.path.isfile, own)] if self.stored else own


class ColumnGroup:
    columns: Sequence[tuple[str, TensorSpec]]
    roles: Mapping[str, Role] = {}
    problems: Mapping[int, str]
    """What is wrong with a row, which is an error only when it is read."""
    files: ImageFiles | None = None

    def at(self, index: int, image: File) -> Sequence[Array]:
        return self.facts(index)

    def facts(self, index: int) -> list[Any]:
        """All that decides the row's values, apart from files."""
        raise NotImplementedError

    def stacked(self, indices: Array) -> Array | None:
        """These rows' values as one array, or None if they must be read one by one."""
        return None


class LabelColumn(ColumnGroup):
    def __init__(self, labels: Labels) -> None:
        self._labels, self.problems = labels, labels.problems
        self.columns = [("label", TensorSpec(labels.at(0).dtype, labels.at(0).shape))]

    def facts(self, index: int) -> list[Any]:
        return [read_only(self._labels.at(index))]

    def stacked(self, indices: Array) -> Array:
        return self._labels.at(indices)


class ValuesColumn(ColumnGroup):
    def __init__(self, name: str, values: ParsedValues) -> None:
        self._values, self.problems, self.columns = values, values.problems, [(name, values.spec)]

    def facts(self, index: int) -> list[Any]:
        return [self._values.at(index)]

    def stacked(self, indices: Array) -> Array | None:
        values, spec, _ = self._values
        is_scalar = spec.shape == () and spec.dtype != object
        return np.array([values[index] for index in indices.tolist()]) if is_scalar else None


class BoxColumns(ColumnGroup):
    columns = ("boxes", BOXES), ("labels", LABELS)
    roles: Mapping[str, Role] = {"boxes": "boxes", "labels": "labels"}

    def __init__(self, objects: TableObjects, box_format: BoxFormat) -> None:
        self._objects, self._format, self.problems = objects, box_format, objects.problems

    def facts(self, index: int) -> list[Any]:
        own = slice(*self._objects.starts[index : index + 2])
        return [self._objects.boxes[own], self._objects.values[own], self._format]

    def at(self, index: int, image: File) -> Sequence[Array]:
        boxes, labels, _ = self.facts(index)
        try:
            corners = to_corners(boxes, self._format, decoded_size(image) if self._format == "yolo" else (0, 0))
        except ValueError as error:
            raise BadFileError(f"{error} Say what the boxes are with box_format=") from None
        return corners.astype(np.float32), read_only(labels)


class FilesColumn(ColumnGroup):
    """A further column of images, which are left as their files' bytes."""

    files: ImageFiles

    def __init__(self, name: str, files: ImageFiles) -> None:
        self.files, self.problems, self.columns = files, files.problems, [(name, FILE_BYTES)]

    def facts(self, index: int) -> list[Any]:
        return []

    def at(self, index: int, image: File) -> Sequence[Array]:
        return [self.files.content(index)]


class MaskColumn(FilesColumn):
    def __init__(self, name: str, files: ImageFiles, colours: Colours | None, label_map: LabelMap | None) -> None:
        super().__init__(name, files)
        self.columns, self.roles = [(name, TensorSpec(None, (None, None)))], {name: "mask"}
        # The first rows serve as samples of the palettes, since each row group that is touched is read whole.
        rows = range(min(len(files.names), PALETTES_COMPARED))
        self._samples = {files.rows.where(index): index for index in rows}
        self._reader = MaskReader(list(self._samples), colours, label_map, read=self._sample)

    def _sample(self, where: str) -> Array:
        return self.files.content(self._samples[where])

    def facts(self, index: int) -> list[Any]:
        return [self._reader.colours, self._reader.label_map]

    def at(self, index: int, image: File) -> Sequence[Array]:
        try:
            mask = to_array(timed("Decode", self._reader.labels, self.files.content(index)))
        except DataError as error:
            error.cause = f"its mask: {error.cause}"
            raise
        if mask.shape != (size := decoded_size(image)):
            sizes = f"{mask.shape[1]} x {mask.shape[0]}, but the image is {size[1]} x {size[0]} (width x height)"
            raise BadFileError(f"its mask is {sizes}. Use the image that it was drawn on")
        return [mask]
