"""The rows of a table, put together from its images and its column groups."""

import functools
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from minddata.core.errors import BadFileError, DataError
from minddata.core.names import without_secrets
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.datasets.iteration.node import column_names
from minddata.datasets.iteration.position import Seed
from minddata.datasets.listing.classes import Classes
from minddata.datasets.listing.tables.class_numbers import CLASS_NUMBER
from minddata.datasets.listing.tables.former import former_labels, were_numbers
from minddata.datasets.listing.tables.joined import JoinedTables
from minddata.datasets.listing.tables.labels import Labels
from minddata.datasets.listing.tables.objects import TableObjects
from minddata.datasets.listing.tables.urls import digest, url_name, without_query
from minddata.datasets.roles import LABEL, Roles
from minddata.datasets.samplers.base import Catalog
from minddata.datasets.sources.base import FILE_BYTES, TEXT, by_label
from minddata.datasets.sources.source import FileSource
from minddata.datasets.sources.table_columns import (
    ColumnGroup,
    ImageFiles,
)
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.engine.run.rows import Outcome, Row, named
from minddata.engine.runtime import Runtime
from minddata.formats.locations import store_of
from minddata.formats.storage import REQUESTS_IN_FLIGHT, in_flight

_NUMBERS = TensorSpec("int64", ()), TensorSpec("float64", ())


class TableSource(FileSource):
    """A table as a source.

    `own_labels` are the labels before they take the training split's numbers. Saved states hold their checksum.
    """

    def __init__(
        self,
        rows: JoinedTables,
        images: ImageFiles,
        column_groups: Sequence[ColumnGroup],
        labels: Labels | TableObjects | None,
        own_labels: Labels | TableObjects | None,
    ) -> None:
        self.rows, self._images, self._column_groups = rows, images, column_groups
        self._files = [images, *(group.files for group in column_groups if group.files)]
        self.root = rows.location if images.stored else images.folder.location
        if CLASS_NUMBER in rows and not images.stored:
            self.root = ""  # The rows of `check --keep` have the same names wherever its table is saved.
        self._problems = {index: cause for group in column_groups[::-1] for index, cause in group.problems.items()}
        self._problems |= images.problems
        specs = [("image", FILE_BYTES), *(column for group in column_groups for column in group.columns)]
        column_names("TableDataset", [name for name, _ in specs])
        self.columns = dict(specs)
        if roles := {name: role for group in column_groups for name, role in group.roles.items()}:
            self.roles = Roles({"image": "image", **roles})
        self.class_indexing, self.is_in_memory = labels.classes if labels else None, bool(images.stored)
        self.is_downloaded = any(files.has_urls for files in self._files)
        is_near = (images.folder.is_local or images.stored) and not self.is_downloaded
        self.workers = 1 if is_near else REQUESTS_IN_FLIGHT
        has_classes = isinstance(labels, Labels) and self.columns["label"] == LABEL
        catalog = by_label(labels.values) if labels and has_classes else Catalog()
        neighbours = next((files.stored.neighbours for files in self._files if files.stored), None)
        self.catalog = catalog._replace(neighbours=neighbours)
        self.changed_in = 2 if labels and own_labels and not np.array_equal(labels.values, own_labels.values) else 0
        self.fingerprint = self.fingerprint_with(own_labels.values if own_labels else None)

    def fingerprint_with(self, labels: Array | None) -> str:
        listing = zlib.crc32(self._images.names.data, 0 if labels is None else zlib.crc32(labels.ravel().data))
        return f"TableDataset (listing {listing:08x})"

    def __len__(self) -> int:
        return len(self._images.names)

    @property
    def has_paths(self) -> bool:
        """False for URLs, which share no folder. Each row has its whole name, whatever other rows come and go."""
        return not self._images.has_urls

    def path(self, index: int) -> str:
        images, name = self._images, self._images.names[index]
        if images.url(index):
            return url_name(name)
        if images.has_urls:
            return f"invalid/{digest(name)}" if index in images.problems else name
        if not name:
            return self.rows.where(index)
        if images.stored:
            return f"{self.rows.file(index)}/{without_secrets(name)}"
        return os.path.join(images.folder.location, name)

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        """A URL is taken to hold the same image for good, since only a request could tell otherwise."""
        paths = [path for files in self._files for path in files.paths(index)]
        if any(map(store_of, paths)):
            return None
        facts = [fact for group in self._column_groups for fact in group.facts(index)]
        if self.catalog.labels:  # The first fact is the class, which a job compares by its name.
            del facts[0]
        facts += [(without_query(url), url_name(url)) for files in self._files if (url := files.url(index))]
        return paths, (facts, self._problems.get(index))

    def files(self, indices: Sequence[int]) -> list[str | None]:
        are_near = self._images.folder.is_local and not (self._images.stored or self._images.has_urls)
        return [self.path(index) if are_near and index not in self._problems else None for index in indices]

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        read = super().read
        if not self.is_downloaded or len(indices) == 1:
            return read(indices, runtime)
        if len(self._files) > 1:  # Each row waits for further files, so it needs a thread.
            return in_flight(lambda index: next(read([index], runtime)), indices)
        return self._downloaded(indices, runtime)

    def _downloaded(self, indices: Sequence[int], runtime: Runtime) -> Iterator[Outcome]:
        def url(index: int) -> str | None:
            return None if index in self._problems else self._images.url(index)

        with closing(self._images.reach.downloads.each(filter(None, map(url, indices)))) as contents:
            for index in indices:
                yield self._row_of(index, next(contents)) if url(index) else next(self.read([index], runtime))

    def _row_of(self, index: int, content: bytes | BadFileError) -> Outcome:
        if isinstance(content, BadFileError):
            return named(content, self.path(index))
        try:
            return Row(self.row_with(index, np.frombuffer(content, np.uint8)), self.path(index))
        except DataError as error:
            return named(error, self.path(index))

    def content(self, index: int) -> Array:
        if index in self._problems:
            raise BadFileError(self._problems[index], file=self.rows.where(index))
        return self._images.content(index)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return content, *(value for group in self._column_groups for value in group.at(index, content))

    def other_columns(self, indices: Array) -> tuple[Array, ...] | None:
        if not self._problems.keys().isdisjoint(indices.tolist()):
            return None
        columns = tuple(column for group in self._column_groups if (column := group.stacked(indices)) is not None)
        return columns if len(columns) == len(self._column_groups) else None


class TableRows(Indexed):
    """A table's node. To load a state of version 1, it reads the table again, by that version's rules."""

    source: TableSource

    def __init__(
        self,
        source: TableSource,
        own: Labels | TableObjects | None,
        label: str | None,
        separator: str | None,
        given: Classes,
        others: Sequence[str],
    ) -> None:
        super().__init__(source)
        self._own, self._label, self._separator, self._given, self._others = own, label, separator, given, others

    def former_fingerprint(self, version: int) -> str:
        return self.fingerprint() if version > 1 else self._in_version_1[0]

    def has_changed_since(self, version: int, seed: Seed) -> bool:
        return super().has_changed_since(version, seed) or (version < 2 and self._in_version_1[1])

    @functools.cached_property
    def _in_version_1(self) -> tuple[str, bool]:
        """The fingerprint in version 1, and whether that version gave different rows."""
        rows, source = self.source.rows.read_again(), self.source
        labels = self._own.values if self._own else None
        if self._label is None and labels is not None:
            labels = labels.astype(np.float32)
        elif (
            self._label
            and self._label in rows
            and not (isinstance(self._own, Labels) and self._label in rows.class_names)
        ):
            labels = former_labels(rows, self._label, self._separator, self._given)
        former = source.fingerprint_with(labels)
        specs = {name: source.columns[name] for name in self._others}
        are_same = all(
            spec in (_NUMBERS if were_numbers(rows.column(name)) else (TEXT,)) for name, spec in specs.items()
        )
        has_changed = former != source.fingerprint or not are_same or source.roles is not None
        return self.fingerprint().replace(source.fingerprint, former), has_changed
