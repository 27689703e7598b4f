"""A table with a row for each image."""

import codecs
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import checked, optional, text
from minddata.core.errors import BadFileError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.iteration.node import column_names
from minddata.datasets.listing.classes import Classes, in_step, train_sibling
from minddata.datasets.listing.patterns import files_named
from minddata.datasets.listing.tables.cells import WantedColumns
from minddata.datasets.listing.tables.image_finder import ImageFinder
from minddata.datasets.listing.tables.joined import PARQUET_ENDINGS, JoinedTables
from minddata.datasets.listing.tables.parquet import StoredFiles
from minddata.datasets.listing.tables.values import Labels, labels_in_columns, other_column
from minddata.datasets.listing.texts import Texts
from minddata.datasets.samplers.base import Catalog
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import (
    FILE_BYTES,
    LABEL,
    TEXT,
    IndexedDataset,
    by_label,
    check_class_indexing,
    decoded,
)
from minddata.datasets.sources.openers import opens
from minddata.datasets.sources.source import FileSource, read_file
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.formats.locations import open_folder, split_query, store_of
from minddata.formats.storage import REQUESTS_IN_FLIGHT, Folder, Location

_PART_NUMBER = re.compile(r"(?<=-)\d+-of-\d+[^./]*(?=\.\w+$)|\{\d+\.\.\d+\}(?=[^/]*$)")
"""In val-00000-of-00001.parquet or val-{0..3}.csv. The training split has another number of files."""


class TableDataset(IndexedDataset):
    """Columns `image`, `label` if there is one, and then `columns`, from CSV, TSV, JSON Lines or Parquet.

    `table` is a file, a pattern or a URL. The cells of `image` are the files' bytes, or their paths from `root`, by
    default the table's folder, with or without the extension. `label` names one column or several, by default the one
    called "label". With `label_separator` a cell holds any number of labels. Beside train.csv, val.csv or test.csv
    takes that one's class numbers.
    """

    def __init__(
        self,
        table: Location,
        root: Location | None = None,
        *,
        image: str = "image",
        label: str | Sequence[str] | None = None,
        label_separator: str | None = None,
        columns: str | Sequence[str] = (),
        encoding: str = "utf-8-sig",
        class_indexing: Mapping[str, int] | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        labels, others = (column_names("TableDataset", names) if names else () for names in (label, columns))
        wanted = WantedColumns(checked("image", image, text), [*labels, *others], optional=[] if labels else ["label"])
        folder, names = files_named(os.fspath(table))
        rows = JoinedTables(folder, names, wanted, checked("encoding", encoding, _encoding))
        separator = checked("label_separator", label_separator, optional(text))
        if isinstance(label, str) or not label:
            column, given = labels[0] if labels else "label", check_class_indexing(class_indexing)
            found = own = rows.labels(column, separator, given)
            if own and not given and not rows.states_numbers(column, own):
                found = _in_step_with_train(os.fspath(table), rows, own, image, column, separator, encoding)
        elif separator or class_indexing:
            raise ValueError("TableDataset: label_separator and class_indexing are for one column of labels")
        else:
            found = own = labels_in_columns({name: rows.cells(name) for name in labels})
        more = {name: other_column(rows.cells(name), rows.where, is_text=name == image) for name in others}
        source = _Table(rows, image, folder if root is None else open_folder(root), found, own, more)
        source.has_given_classes = bool(class_indexing)
        super().__init__(decoded(Indexed(source), decode), num_samples, None, shuffle, sampler, num_shards, shard_id)


def _in_step_with_train(
    table: str, rows: JoinedTables, own: Labels, image: str, column: str, separator: str | None, encoding: str
) -> Labels | None:
    def classes_at(path: str) -> Classes | None:
        path, query = split_query(path)
        folder, names = files_named(_PART_NUMBER.sub("*", path) + query)
        train = JoinedTables(folder, names, WantedColumns(image, [], [column]), encoding).labels(column, separator, {})
        return train and train.classes

    if own.classes is None:
        return own
    classes = in_step(table, own.classes, train_sibling(table, classes_at))
    if classes == own.classes or (not own.width and own.classes.items() <= classes.items()):
        return own._replace(classes=classes)
    return rows.labels(column, separator, classes)


def _encoding(name: Any) -> str:
    try:
        return codecs.lookup(text(name)).name
    except LookupError:
        raise ValueError("must name a text encoding") from None


@opens(
    "a table",
    *(".csv", ".tsv", ".jsonl", ".ndjson", *PARQUET_ENDINGS),
    is_asked_for=lambda path, flags: "image_column" in flags and not os.path.isdir(path),
)
def _from_flags(
    path: str,
    images: str | None = None,
    image_column: str = "image",
    label_column: Sequence[str] = (),
    label_separator: str | None = None,
    column: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    class_indexing: Mapping[str, int] | None = None,
) -> TableDataset:
    label = label_column[0] if len(label_column) == 1 else label_column
    more: dict[str, Any] = {"label_separator": label_separator, "columns": column, "encoding": encoding}
    return TableDataset(
        path, images, image=image_column, label=label, class_indexing=class_indexing, shuffle=False, **more
    )


class _Table(FileSource):
    """`own_labels` are those that the table has by itself. Saved states hold their checksum."""

    def __init__(
        self,
        rows: JoinedTables,
        image: str,
        root: Folder,
        labels: Labels | None,
        own_labels: Labels | None,
        others: Mapping[str, Any],
    ) -> None:
        self._rows, self._folder, self._labels, self._others = rows, root, labels, list(others.values())
        self._stored = StoredFiles(rows.groups) if rows.groups else None
        self.root = rows.location if self._stored else root.location
        self._names, self._problems = Texts(), dict(labels.problems) if labels else {}
        self._find(list(map(str, rows.cells(image))))
        rows.forget_cells()
        specs = [("image", FILE_BYTES)]
        if labels:
            specs.append(("label", TensorSpec(labels.at(0).dtype, labels.at(0).shape)))
        for name, values in others.items():
            specs.append((name, TEXT if isinstance(values, list) else TensorSpec(values.dtype, ())))
        column_names("TableDataset", [name for name, _ in specs])
        self.columns = dict(specs)
        self.class_indexing, self.is_in_memory = labels and labels.classes, bool(self._stored)
        self.workers = 1 if root.is_local or self._stored else REQUESTS_IN_FLIGHT
        catalog = by_label(labels.values) if labels and self.columns["label"] == LABEL else Catalog()
        self.catalog = catalog._replace(neighbours=self._stored.neighbours if self._stored else None)
        listing = zlib.crc32(self._names.data, zlib.crc32(own_labels.values.tobytes() if own_labels else b""))
        self.changed_in = 2 if labels and own_labels and not np.array_equal(labels.values, own_labels.values) else 0
        self.fingerprint = f"TableDataset (listing {listing:08x})"

    def _find(self, cells: list[str]) -> None:
        finder, missing = ImageFinder(self._folder), 0
        for index, cell in enumerate(cells):
            found = [cell] if self._stored else finder.candidates(cell)
            self._names.append(found[0] if len(found) == 1 else cell)
            if not found:
                missing += 1
                self._problems[index] = f"there is no image {cell!r}"
            elif len(found) > 1:
                self._problems[index] = f"{cell!r} may be {' or '.join(found)}"
        if missing == len(cells):
            cause = f"there is no image {cells[0]!r} in {self._folder.location}, nor any other of the table's"
            raise ValueError(f"{self._rows.where(0)}: {cause}. Name their folder as root.")

    def __len__(self) -> int:
        return len(self._names)

    def path(self, index: int) -> str:
        name = self._names[index]
        if not name:
            return self._rows.where(index)
        return f"{self._rows.file(index)}/{name}" if self._stored else os.path.join(self.root, name)

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        own = os.path.join(self._folder.location, self._names[index])
        # A row without bytes stands for the file of its name.
        files = [self._rows.file(index), *filter(os.path.isfile, [own])] if self._stored else [own]
        is_local = self._folder.is_local and not (self._stored and store_of(files[0]))
        cells = self._cells(index)
        if self.catalog.labels:  # The first is a class, which a job compares by its name.
            del cells[0]
        return (files, (cells, self._problems.get(index))) if is_local else None

    def files(self, indices: Sequence[int]) -> list[str | None]:
        are_near = self._folder.is_local and not self._stored
        return [self.path(index) if are_near and index not in self._problems else None for index in indices]

    def content(self, index: int) -> Array:
        if index in self._problems:
            raise BadFileError(self._problems[index], file=self._rows.where(index))
        if self._stored and (len(data := self._stored[index]) or not self._names[index]):
            return data
        if self._folder.is_local:
            return read_file(os.path.join(self._folder.location, self._names[index]))
        try:
            return np.frombuffer(self._folder.read(self._names[index]), np.uint8)
        except (FileNotFoundError, ValueError):
            raise BadFileError(f"unreadable: {self._folder.location} has no such file") from None

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return content, *self._cells(index)

    def _cells(self, index: int) -> list[Array]:
        label = [read_only(self._labels.at(index))] if self._labels else []
        return [*label, *(np.array(values[index]) for values in self._others)]

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        places = indices.tolist()
        if not self._problems.keys().isdisjoint(places):
            return None
        label = [self._labels.at(indices)] if self._labels else []
        return *label, *(np.array([values[place] for place in places]) for values in self._others)
