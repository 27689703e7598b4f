"""The tables of one file or of several, as one series of rows."""

import bisect
import itertools

from minddata.datasets.listing.classes import Classes
from minddata.datasets.listing.files import IMAGE_ENDINGS
from minddata.datasets.listing.tables.cells import (
    Column,
    RowGroup,
    Table,
    WantedColumns,
    as_text,
    column_key,
    holds_dicts,
)
from minddata.datasets.listing.tables.class_numbers import CLASS_NUMBER, with_class_numbers
from minddata.datasets.listing.tables.labels import Labels, labels_in_column
from minddata.datasets.listing.tables.locating import PARQUET_ENDINGS, partition_of
from minddata.datasets.listing.tables.objects import TableObjects, objects_in_column
from minddata.datasets.listing.tables.parquet import parquet_table
from minddata.datasets.listing.tables.text_formats import text_table
from minddata.datasets.listing.tables.urls import is_web_url, without_query
from minddata.formats.storage import Folder


class JoinedTables:
    def __init__(self, folder: Folder, names: list[str], wanted: WantedColumns, encoding: str) -> None:
        self._reading = folder, names, wanted, encoding
        tables = [_read(folder, name, wanted, encoding) for name in names]
        self._tables = [table for table in tables if table.numbers]
        if not self._tables:
            raise ValueError(f"{tables[0].path}: it has no rows.")
        first, *others = self._tables
        for table in others:
            if _layout(table) != _layout(first):
                raise ValueError(f"{table.path}: its columns or classes are not those of {first.path}.")
        self._starts = [0, *itertools.accumulate(len(table.numbers) for table in self._tables)]
        self.location, self._is_local = folder.location, folder.is_local
        self.class_names, self.is_parquet = first.class_names, first.unit == "row"

    def __contains__(self, name: str) -> bool:
        return name in self._tables[0].cells

    def column(self, name: str) -> Column:
        cells = [cell for table in self._tables for cell in table.cells[name]]
        is_typed = all(name in table.types for table in self._tables)
        dtypes = {table.types.get(name) for table in self._tables}
        return Column(name, cells, self.where, is_typed, dtypes.pop() if len(dtypes) == 1 else None)

    def groups(self, name: str) -> list[RowGroup]:
        """The row groups that hold the column's images. The list is empty unless they are inside the files."""
        return [group for table in self._tables for group in table.groups.get(name, ())]

    def file(self, index: int) -> str:
        return self._tables[bisect.bisect(self._starts, index) - 1].path

    def where(self, index: int) -> str:
        number = bisect.bisect(self._starts, index) - 1
        table = self._tables[number]
        return f"{table.path}, {table.unit} {table.numbers[index - self._starts[number]]}"

    def holds_images(self, name: str) -> bool:
        """Whether the column holds images' bytes or, in most cells, names with an image's extension."""
        if name not in self or self.groups(name):
            return name in self
        cells = [cell for table in self._tables for cell in table.cells[name] if cell]
        names = (without_query(cell) if is_web_url(cell) else cell for cell in cells if isinstance(cell, str))
        return 2 * sum(own.lower().endswith(IMAGE_ENDINGS) for own in names) > len(cells)

    def has_urls(self, name: str) -> bool:
        return any(is_web_url(as_text(cell)) for table in self._tables for cell in table.cells[name])

    def labels(self, name: str, separator: str | None, classes: Classes) -> Labels | TableObjects | None:
        if name not in self or self.groups(name):
            return None
        column, by_cell = self.column(name), classes
        if names := self.class_names.get(name):
            classes = classes or dict(zip(names, self._tables[0].class_numbers or range(len(names)), strict=True))
            # The cells are indices into the names, or -1 where Hugging Face keeps a row's label secret.
            by_cell = {str(place): classes[own] for place, own in enumerate(names) if own in classes} | {"-1": -1}
        found = (
            objects_in_column(column, by_cell) if holds_dicts(column) else labels_in_column(column, separator, by_cell)
        )
        return found._replace(classes=classes) if names else found

    def states_numbers(self, name: str, labels: Labels | TableObjects) -> bool:
        """Whether the file itself settles each class's number, so that no other file need be read for them.

        Whole numbers in a local text file do not settle it. They may be a few of many class names, as the digits are
        in a set of characters.
        """
        as_written = not is_multi_hot(labels) and all(
            own == str(label) for own, label in (labels.classes or {}).items()
        )
        return name in self.class_names or (as_written and (self.is_parquet or not self._is_local))

    def forget_cells(self) -> None:
        for table in self._tables:
            table.cells.clear()

    def read_again(self) -> "JoinedTables":
        return JoinedTables(*self._reading)


def is_multi_hot(labels: Labels | TableObjects) -> bool:
    return isinstance(labels, Labels) and bool(labels.width)


def _read(folder: Folder, name: str, wanted: WantedColumns, encoding: str) -> Table:
    """One file's table. A column that it lacks may come from the folders around it, as in label=cat/0.parquet."""
    partition = {column_key(key): cell for key, cell in partition_of(name).items()}
    outside = [own for own in (*wanted.others, *wanted.optional) if column_key(own) in partition]
    needed = [own for own in wanted.others if own not in outside]
    inside = wanted._replace(others=needed, optional=[*wanted.optional, *outside, CLASS_NUMBER])
    try:
        if name.lower().endswith(PARQUET_ENDINGS):
            table = parquet_table(folder, name, inside)
        else:
            table = text_table(folder.path(name), folder.read(name), inside, encoding)
        table = with_class_numbers(table, wanted.image)
    except ValueError as error:
        raise ValueError(f"{folder.path(name)}: {error}.") from None
    for own in outside:
        table.cells.setdefault(own, [partition[column_key(own)]] * len(table.numbers))
    return table


def _layout(table: Table) -> object:
    return set(table.groups), set(table.cells), table.class_names, table.class_numbers
