"""What a table's cells mean. A column is numbers only if all of it is, and 007 is not a number."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.datasets.listing.classes import numbered, twins_among, twins_error
from minddata.datasets.listing.tables.cells import Cell

NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,17})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
WHOLE = re.compile(r"[+-]?[0-9]+")
WITH_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")
WITH_ZEROS = re.compile(r"0[0-9]+")
TRUTHS = {"true": "1", "false": "0"}

Where = Callable[[int], str]
"""A row's file and line."""


class Labels(NamedTuple):
    values: Array
    """With a row for each of the table's. Those of several labels in a cell are packed into bits."""
    classes: dict[str, int] | None
    problems: dict[int, str]
    """What is wrong with a row, which is an error only when it is read."""
    width: int = 0
    """Of packed rows."""

    def at(self, indices: Array | int) -> Array:
        values = self.values[indices, ...]
        return np.unpackbits(values, -1, self.width).astype(np.float32) if self.width else values


def labels_in_column(cells: Sequence[Cell], separator: str | None, classes: Mapping[str, int], where: Where) -> Labels:
    """`classes` are those that the user or the file has given."""
    if separator or any(isinstance(cell, list) for cell in cells):
        lists = [cell.split(separator) if isinstance(cell, str) else cell for cell in cells]
        return _multi_hot([[_name(item) for item in items if item.strip()] for items in lists], classes, where)
    names = [_name(str(cell)) for cell in cells]
    problems = {index: "it has no label" for index, name in enumerate(names) if not name}
    distinct = set(names) - {""}
    if not classes and not _non_numbers(distinct):
        values = np.array([name or 0 for name in names], float)
        if (values % 1).any() or abs(values).max() >= 2**31:
            return Labels(values.astype(np.float32), None, problems)
        classes = {name: int(float(name)) for name in sorted(distinct, key=float)}
        return Labels(values.astype(np.int32), {str(label): label for label in classes.values()}, problems)
    if not classes:
        _check_text(names, distinct, where)
        classes = numbered(distinct)
    problems |= {index: _unknown(name) for index, name in enumerate(names) if name and name not in classes}
    return Labels(np.array([classes.get(name, -1) for name in names], np.int32), dict(classes), problems)


def labels_in_columns(columns: Mapping[str, Sequence[Cell]]) -> Labels:
    """Each column is a class, and holds a number."""
    values, problems = np.zeros((len(next(iter(columns.values()))), len(columns)), np.float32), {}
    for place, (name, cells) in enumerate(columns.items()):
        for index, cell in enumerate(map(str, cells)):
            if NUMBER.fullmatch(cell := TRUTHS.get(cell.lower(), cell)):
                values[index, place] = float(cell)
            else:
                problems[index] = f'"{name}" must be a number, with a dot for decimals, but is {cell!r}'
    return Labels(values, {name: place for place, name in enumerate(columns)}, problems)


def other_column(cells: Sequence[Cell], where: Where, *, is_text: bool) -> Array | list[str]:
    """int64, float64 with NaN for an empty cell, or text."""
    texts = list(map(str, cells))
    if is_text or not any(texts):
        return texts
    distinct = set(texts) - {""}
    if words := _non_numbers(distinct):
        if _looks_like_numbers(distinct, words):
            index, odd = next((index, text) for index, text in enumerate(texts) if text in words)
            warnings.warn(f"{where(index)}: {odd!r} is no plain number, so its whole column is text.", stacklevel=1)
        return texts
    if all(map(WHOLE.fullmatch, texts)):
        return np.array(list(map(int, texts)), np.int64)
    return np.array([text or "nan" for text in texts], float)


def _name(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _non_numbers(names: set[str]) -> set[str]:
    return {name for name in names if not NUMBER.fullmatch(name)}


def _unknown(name: str) -> str:
    return f"its label, {name!r}, is not among the classes"


def _check_text(names: list[str], distinct: set[str], where: Where) -> None:
    """For the slips that would turn numbers into classes, or one class into two."""
    words = _non_numbers(distinct)
    index, odd = next((index, name) for index, name in enumerate(names) if name in words)
    if all(map(WITH_COMMA.fullmatch, words)):
        raise ValueError(f'{where(index)}: is {odd} one label or two? Write a dot, or pass label_separator=","')
    if _looks_like_numbers(distinct, words):
        raise ValueError(
            f"{where(index)}: {odd!r} is no plain number, though most labels are. Mend it, or empty the cell to make "
            "its row a bad sample. If the labels are names, list them in class_indexing"
        )
    if twins := next(twins_among(filter(None, names)), None):
        raise twins_error(where(names.index(twins[1])), twins)


def _looks_like_numbers(distinct: set[str], words: set[str]) -> bool:
    """Whether a column that has these non-numbers was probably meant to be numbers."""
    are_few = len(words) < len(distinct) - len(words) and not any(map(WITH_ZEROS.fullmatch, words))
    return are_few or all(map(WITH_COMMA.fullmatch, words))


def _multi_hot(lists: list[list[str]], classes: Mapping[str, int], where: Where) -> Labels:
    distinct = {name for names in lists for name in names}
    are_numbers = not _non_numbers(distinct)
    for index, names in enumerate(lists):
        if are_numbers and (len(set(names)) < len(names) or not all(map(WHOLE.fullmatch, names))):
            raise ValueError(f"{where(index)}: a cell must list its classes, but this one looks like a vector: {names}")
    classes = classes or numbered(distinct, int if are_numbers else None)
    width, problems = max(classes.values(), default=0) + 1, {}
    bits = np.zeros((len(lists), -(-width // 8)), np.uint8)
    for index, names in enumerate(lists):
        for name in names:
            if (label := classes.get(name, -1)) < 0:
                problems[index] = _unknown(name)
            else:
                bits[index, label // 8] |= 128 >> label % 8
    return Labels(bits, dict(classes), problems, width)
