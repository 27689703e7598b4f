"""The tables of one file or of several, as one series of rows."""

import bisect
import itertools

from minddata.datasets.listing.tables.cells import Cell, Table, WantedColumns
from minddata.datasets.listing.tables.parquet import parquet_table
from minddata.datasets.listing.tables.text_formats import text_table
from minddata.datasets.listing.tables.values import Labels, labels_in_column
from minddata.formats.storage import Folder

PARQUET_ENDINGS = ".parquet", ".pq"


class JoinedTables:
    def __init__(self, folder: Folder, names: list[str], wanted: WantedColumns, encoding: str) -> None:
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
        self.groups = [group for table in self._tables for group in table.groups]

    def cells(self, name: str) -> list[Cell]:
        return [cell for table in self._tables for cell in table.cells[name]]

    def file(self, index: int) -> str:
        return self._tables[bisect.bisect(self._starts, index) - 1].path

    def where(self, index: int) -> str:
        number = bisect.bisect(self._starts, index) - 1
        table = self._tables[number]
        return f"{table.path}, {table.unit} {table.numbers[index - self._starts[number]]}"

    def labels(self, column: str, separator: str | None, classes: dict[str, int]) -> Labels | None:
        if column not in self._tables[0].cells:
            return None
        cells, names = self.cells(column), self._tables[0].class_names.get(column)
        if not names:
            return labels_in_column(cells, separator, classes, self.where)
        # The cells are places among the names, or -1 where Hugging Face keeps a row's label secret.
        own = {name: place for place, name in enumerate(names)}
        by_cell = {str(place): classes.get(name, -1) if classes else place for place, name in enumerate(names)}
        by_cell = {cell: label for cell, label in by_cell.items() if label >= 0} | {"-1": -1}
        return labels_in_column(cells, separator, by_cell, self.where)._replace(classes=classes or own)

    def states_numbers(self, column: str, labels: Labels) -> bool:
        """Whether the file itself settles each class's number, so that no other file need be read for them.

        Whole numbers in local text do not: they may be a few of many names, such as the digits among characters.
        """
        first = self._tables[0]
        as_written = not labels.width and all(name == str(label) for name, label in (labels.classes or {}).items())
        return column in first.class_names or (as_written and (first.unit == "row" or not self._is_local))

    def forget_cells(self) -> None:
        for table in self._tables:
            table.cells.clear()


def _read(folder: Folder, name: str, wanted: WantedColumns, encoding: str) -> Table:
    try:
        if name.lower().endswith(PARQUET_ENDINGS):
            return parquet_table(folder, name, wanted)
        return text_table(folder.path(name), folder.read(name), wanted, encoding)
    except ValueError as error:
        raise ValueError(f"{folder.path(name)}: {error}.") from None


def _layout(table: Table) -> object:
    return bool(table.groups), list(table.cells), table.class_names
