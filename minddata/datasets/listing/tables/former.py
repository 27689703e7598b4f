"""A table's labels as version 1 of saved states read them, because those states hold a checksum of the labels.

Every cell was turned into text first, and was a number or a class by that text alone.
"""

import numpy as np

from minddata.core.types import Array
from minddata.datasets.listing.classes import Classes, numbered
from minddata.datasets.listing.tables.cells import Column, as_text
from minddata.datasets.listing.tables.joined import JoinedTables
from minddata.datasets.listing.tables.labels import class_names, multi_hot
from minddata.datasets.listing.tables.numbers import NUMBER, WHOLE
from minddata.datasets.listing.tables.stored import StoredFiles


def former_labels(rows: JoinedTables, name: str, separator: str | None, classes: Classes) -> Array:
    column = rows.column(name)
    if groups := rows.groups(name):
        files = StoredFiles(groups)
        column = column._replace(cells=[files[index].tobytes() or None for index in range(len(column.cells))])
    elif rows.is_parquet and dict in column.kinds:  # A struct stood for its first field.
        column = column._replace(cells=[cell and next(iter(cell.values())) for cell in column.cells])
    if separator or list in column.kinds:
        lists = (cell if isinstance(cell, list) else as_text(cell).split(separator) for cell in column.cells)
        column = column._replace(cells=[list(filter(None, class_names(items))) for items in lists])
        distinct = {own for names in column.cells for own in names}
        are_numbers = all(NUMBER.fullmatch(own) and WHOLE.fullmatch(own) for own in distinct)
        return multi_hot(column, classes or numbered(distinct, int if are_numbers else None)).values
    names = class_names(column.cells)
    if not classes and (were_numbers(column) or not any(names)):
        values = np.array([own or 0 for own in names], float)
        return values.astype(np.float32 if (values % 1).any() or abs(values).max() >= 2**31 else np.int32)
    classes = classes or numbered(filter(None, names))
    return np.array([classes.get(own, -1) for own in names], np.int32)


def were_numbers(column: Column) -> bool:
    texts = set(map(as_text, column.cells)) - {""}
    return bool(texts) and all(map(NUMBER.fullmatch, texts))
