"""Tables that state each class's number beside its name, as `check --keep` writes them.

The numbers then do not depend on which classes still have rows. A row without an image only declares a class.
"""

import re
import reprlib

from minddata.datasets.listing.classes import Classes
from minddata.datasets.listing.tables.cells import Table, as_text
from minddata.datasets.listing.tables.numbers import NUMBER

CLASS_NUMBER = "minddata_class_number"
FORMULA_START = re.compile(r"[=+\-@\s]")
"""A spreadsheet may compute a cell that begins so."""


def as_cell(name: str) -> str:
    """A class's name, behind an apostrophe if a spreadsheet might compute it or a reader would trim it.

    >>> as_cell("cat"), as_cell("=cat"), as_cell("cat ")
    ('cat', "'=cat", "'cat '")
    """
    if not (FORMULA_START.match(name) or name.startswith("'") or name[-1:].isspace()):
        return name
    return f"'{name}'" if name[-1].isspace() or name.endswith("'") else f"'{name}"


def _as_name(cell: str) -> str:
    return cell[1:].removesuffix("'") if cell.startswith("'") else cell


def with_class_numbers(table: Table, image: str) -> Table:
    """The table with its labels as indices into its `class_names`. A table without the numbers is unchanged."""
    if CLASS_NUMBER not in table.cells:
        return table
    rows = [row for row, cell in enumerate(table.cells[image]) if as_text(cell)]
    if "label" in table.cells:
        names = [_as_name(as_text(cell)) for cell in table.cells["label"]]
        classes = _stated(table, names)
        places = {name: str(place) for place, name in enumerate(classes)}
        table.cells["label"] = [places.get(name, "") for name in names]
        table = table._replace(class_names={"label": list(classes)}, class_numbers=list(classes.values()))
    cells = {name: [column[row] for row in rows] for name, column in table.cells.items()}
    return table._replace(cells=cells, numbers=[table.numbers[row] for row in rows])


def _stated(table: Table, names: list[str]) -> Classes:
    """The classes, sorted by number. One row of each must give its number, and no other may contradict it."""
    classes: Classes = {}
    for line, name, cell in zip(table.numbers, names, map(as_text, table.cells[CLASS_NUMBER]), strict=True):
        if not (name and cell):
            continue
        if not NUMBER.fullmatch(cell) or (number := float(cell)) % 1 or abs(number) >= 2**31:
            raise ValueError(
                f"{table.unit} {line}: {CLASS_NUMBER} must be a whole number of 32 bits, not {reprlib.repr(cell)}"
            )
        if classes.setdefault(name, int(number)) != int(number):
            raise ValueError(
                f"{table.unit} {line}: {reprlib.repr(name)} has the {CLASS_NUMBER} {cell} here, but {classes[name]} "
                "above. Where you change a label, change or empty its number too"
            )
    for line, name in zip(table.numbers, names, strict=True):
        if name and name not in classes:
            raise ValueError(f"{table.unit} {line}: no row gives {reprlib.repr(name)} a {CLASS_NUMBER}")
    return dict(sorted(classes.items(), key=lambda item: item[1]))
