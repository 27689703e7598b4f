"""The rows of a table that lies in one file or in several."""

import bisect
import itertools

from minddata.datasets.listing import table_values
from minddata.datasets.listing.parquet import ParquetTable, parquet_table
from minddata.datasets.listing.table_values import Labels
from minddata.datasets.listing.tables import Cell, Wanted, text_table
from minddata.formats.storage import Folder

PARQUET_ENDINGS = ".parquet", ".pq"


def _read(folder: Folder, name: str, wanted: Wanted, encoding: str) -> ParquetTable:
    try:
        if name.lower().endswith(PARQUET_ENDINGS):
            return parquet_table(folder, name, wanted)
        return ParquetTable(text_table(folder.path(name), folder.read(name), wanted, encoding), {}, [])
    except ValueError as error:
        raise ValueError(f"{folder.path(name)}: {error}.") from None


class TableRows:
    """Those of all the files, in turn."""

    def __init__(self, folder: Folder, names: list[str], wanted: Wanted, encoding: str) -> None:
        parts = [_read(folder, name, wanted, encoding) for name in names]
        self._parts = parts = [part for part in parts if part.table.numbers] or parts[:1]
        self._starts = list(itertools.accumulate((len(part.table.numbers) for part in parts), initial=0))
        self.location = folder.location
        self.groups = [group for part in parts for group in part.groups]
        if not self._starts[-1]:
            raise ValueError(f"{parts[0].table.path}: it has no rows.")
        for part in parts:
            if len({(bool(each.groups), *each.table.cells, str(each.class_names)) for each in (part, parts[0])}) > 1:
                raise ValueError(f"{part.table.path}: its columns or classes are not those of {parts[0].table.path}.")

    def cells(self, name: str) -> list[Cell]:
        return [cell for part in self._parts for cell in part.table.cells[name]]

    def file(self, index: int) -> str:
        return self._parts[bisect.bisect(self._starts, index) - 1].table.path

    def where(self, index: int) -> str:
        table = self._parts[number := bisect.bisect(self._starts, index) - 1].table
        return f"{table.path}, {table.unit} {table.numbers[index - self._starts[number]]}"

    def labels(self, column: str, separator: str | None, classes: dict[str, int]) -> Labels | None:
        if column not in self._parts[0].table.cells:
            return None
        cells, names = self.cells(column), self._parts[0].class_names.get(column)
        if not names:
            return table_values.one_column(cells, separator, classes, self.where)
        own = {name: label for label, name in enumerate(names)}
        # Hugging Face gives -1 to a row whose label is kept secret.
        numbers = {str(label): classes.get(name, -1) if classes else label for label, name in enumerate(names)}
        numbers = {number: label for number, label in numbers.items() if label >= 0} | {"-1": -1}
        return table_values.one_column(cells, separator, numbers, self.where)._replace(classes=classes or own)

    def forget_cells(self) -> None:
        for part in self._parts:
            part.table.cells.clear()
