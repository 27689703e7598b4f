"""What a table's labels mean: classes, numbers, several classes for each row, or vectors."""

import re
import reprlib
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.text import decode_text
from minddata.core.types import Array
from minddata.datasets.listing.classes import Classes, numbered, twins_among, twins_error
from minddata.datasets.listing.tables.cells import Column, as_text
from minddata.datasets.listing.tables.lists import as_lists
from minddata.datasets.listing.tables.numbers import (
    NUMBER,
    WITH_COMMA,
    Number,
    float_dtype,
    gaps_among,
    numbers_among,
    stray_words,
    whole_dtype,
)

TRUTHS = {"true": "1", "false": "0"}
MAX_CLASSES, MAX_BITS = 1 << 20, 1 << 33
"""Limits for multi-hot labels, where each row takes one bit for every class."""
_OWN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")
"""Text that names its class by a number. Any other text in a typed column, such as "1e5", is only a name."""


class Labels(NamedTuple):
    values: Array
    """One entry for each row of the table. Multi-hot labels are packed into bits."""
    classes: Classes | None
    problems: dict[int, str]
    """What is wrong with a row, which is an error only when it is read."""
    width: int = 0
    """The length of a multi-hot row once it is unpacked, or 0 if the labels are not packed."""

    def at(self, indices: Array | int) -> Array:
        values = self.values[indices, ...]
        return np.unpackbits(values, -1, self.width).astype(np.float32) if self.width else values


def labels_in_column(column: Column, separator: str | None, classes: Classes) -> Labels:
    """The labels in one column. `classes` is empty unless the user or the file has given the numbers."""
    if bytes in column.kinds:
        column = _decoded(column)
    if (lists := as_lists(column, separator, classes)) is None:
        return single_labels(column, classes)
    return _several_labels(column._replace(cells=lists), classes)


def single_labels(column: Column, classes: Classes) -> Labels:
    names = class_names(column.cells)
    distinct, gaps = set(names), {""}
    if not classes:
        numbers = numbers_among(column, distinct, _OWN_NUMBER if column.is_text else NUMBER)
        gaps = gaps_among(distinct, numbers)
        if distinct - gaps <= numbers.keys():
            return _as_written(column, names, numbers)
        _check_names(column, names, distinct - gaps, numbers)
        classes = {"False": 0, "True": 1} if column.kinds == {bool} else numbered(distinct - gaps)
    problems = {index: _unknown(name) for index, name in enumerate(names) if name in gaps or name not in classes}
    return Labels(np.array([classes.get(name, -1) for name in names], np.int32), dict(classes), problems)


def labels_in_columns(columns: Sequence[Column]) -> Labels:
    """A vector for each row, from several columns. Each column is a class, and holds a number."""
    by_column = []
    problems: dict[int, str] = {}
    for column in columns:
        texts = [TRUTHS.get(text.lower(), text) for text in map(as_text, column.cells)]
        numbers = numbers_among(column, set(texts))
        by_column.append([numbers.get(text, 0) for text in texts])
        cause = f'"{column.name}" must be a number, with a dot for decimals, but is '
        problems |= {index: cause + reprlib.repr(text) for index, text in enumerate(texts) if text not in numbers}
    values = np.array(by_column, float_dtype(set().union(*by_column))).T.copy()
    return Labels(values, {column.name: place for place, column in enumerate(columns)}, problems)


def multi_hot(column: Column, classes: Mapping[str, int]) -> Labels:
    """Packed multi-hot labels, from a column whose cells are lists of class names."""
    width, problems = max(classes.values(), default=0) + 1, {}
    _check_width(column, width)
    bits = np.zeros((len(column.cells), -(-width // 8)), np.uint8)
    for index, names in enumerate(column.cells):
        for name in names:
            if (label := classes.get(name, -1)) < 0:
                problems[index] = _unknown(name)
            else:
                bits[index, label // 8] |= 128 >> label % 8
    return Labels(bits, dict(classes), problems, width)


def class_names(cells: Sequence[Any]) -> list[str]:
    texts = list(map(as_text, cells))
    names = {text: unicodedata.normalize("NFC", " ".join(text.split())) for text in set(texts)}
    return [names[text] for text in texts]


def _decoded(column: Column) -> Column:
    texts: list[str] = []
    try:
        for cell in column.cells:
            texts.append(decode_text(cell or b""))
    except ValueError:
        cause = f'"{column.name}" holds bytes that are neither an image nor UTF-8 text. Take them as they are'
        raise ValueError(f'{column.where(len(texts))}: {cause} with columns=["{column.name}"].') from None
    return column._replace(cells=texts)


def _as_written(column: Column, names: list[str], numbers: Mapping[str, Number]) -> Labels:
    problems = {index: _unknown(name) for index, name in enumerate(names) if name not in numbers}
    values, distinct = [numbers.get(name, 0) for name in names], set(numbers.values())
    dtype = whole_dtype(column, [number for number in distinct if isinstance(number, int)])
    if not any(number % 1 or abs(number) >= 2**31 for number in distinct):
        classes = {str(label): label for label in sorted(map(int, distinct))}
        return Labels(np.array(values, np.int32), classes, problems)
    are_whole = all(isinstance(number, int) or (number.is_integer() and abs(number) <= 2**53) for number in distinct)
    return Labels(np.array(values, dtype if are_whole else float_dtype(distinct)), None, problems)


def _unknown(name: str) -> str:
    return f"its label, {reprlib.repr(name)}, is not among the classes" if name else "it has no label"


def _check_names(column: Column, names: list[str], distinct: set[str], numbers: Collection[str]) -> None:
    """Refuse the typing errors that would turn numbers into classes, or one class into two."""
    words = stray_words(distinct, numbers)
    if column.is_text:
        words = {word for word in words if not NUMBER.fullmatch(word)}
    if words:
        index, odd = next((index, name) for index, name in enumerate(names) if name in words)
        if all(map(WITH_COMMA.fullmatch, words)):
            cause = f'is {odd:.40} one label or two? Write a plain number, or pass label_separator=","'
        else:
            cause = (
                f"{reprlib.repr(odd)} is no plain number, though most labels are. Mend it, or empty the cell to make "
                "its row a bad sample. If the labels are names, list them in class_indexing"
            )
        raise ValueError(f"{column.where(index)}: {cause}")
    if twins := next(twins_among(name for name in names if name in distinct), None):
        raise twins_error(column.where(names.index(twins[1])), twins)


def _several_labels(column: Column, classes: Classes) -> Labels:
    items = column._replace(cells=_distinct_items(column))
    name_of = dict(zip(items.cells, class_names(items.cells), strict=True))
    lists = column._replace(cells=[[name_of[item] for item in cell] for cell in column.cells])
    if classes:
        return multi_hot(_without_blanks(lists), classes)
    distinct = set(name_of.values())
    numbers = numbers_among(items, distinct, _OWN_NUMBER if items.is_text else NUMBER)
    if items.kinds == {bool}:
        numbers = {"False": 0.0, "True": 1.0}
    present = distinct - gaps_among(distinct, numbers)
    if not present <= numbers.keys():
        if twins := next(twins_among(sorted(present)), None):
            raise twins_error(column.where(next(row for row, own in enumerate(lists.cells) if twins[1] in own)), twins)
        return multi_hot(_without_blanks(lists), numbered(present))
    if _are_vectors(lists, numbers):
        return _vectors(lists, numbers)
    return multi_hot(_without_blanks(lists), numbered(present, int))


def _distinct_items(column: Column) -> list[Any]:
    items: set[Any] = set()
    for index, cell in enumerate(column.cells):
        try:
            items.update(cell)
        except TypeError:
            cause = f'"{column.name}" holds lists in lists, which are no labels. Take it as it is with columns='
            raise ValueError(f'{column.where(index)}: {cause}["{column.name}"].') from None
        _check_width(column, len(items) if isinstance(next(iter(cell), 0), str | int) else 0)
    return list(items)


def _without_blanks(lists: Column) -> Column:
    return lists._replace(cells=[list(filter(None, names)) for names in lists.cells])


def _check_width(column: Column, width: int) -> None:
    if width > MAX_CLASSES or width * len(column.cells) > MAX_BITS:
        raise ValueError(
            f'{column.where(0)}: "{column.name}" has {width:,} classes in {len(column.cells):,} rows, too many for a '
            f'vector in each row. Take the lists as they are with columns=["{column.name}"].'
        )


def _are_vectors(lists: Column, numbers: Mapping[str, Number]) -> bool:
    """Whether the cells are vectors. Lists of classes differ in having only whole numbers, none twice in a row."""
    fractions = {name for name, number in numbers.items() if isinstance(number, float)}
    rows = ([name for name in names if name in numbers] for names in lists.cells)
    odd = next((row for row, own in enumerate(rows) if len(set(own)) < len(own) or fractions.intersection(own)), None)
    lengths = {len(names) for names in lists.cells if numbers.keys() & names}
    if odd is not None and len(lengths) > 1:
        raise ValueError(
            f"{lists.where(odd)}: {reprlib.repr(lists.cells[odd])} looks like a vector, but other rows have other "
            f'lengths. List each class once, or take the lists as they are with columns=["{lists.name}"].'
        )
    return odd is not None or (lengths == {2} and set(numbers.values()) == {0, 1})


def _vectors(lists: Column, numbers: Mapping[str, Number]) -> Labels:
    width = next(len(names) for names in lists.cells if numbers.keys() & names)
    _check_width(lists, 32 * width)
    values, problems = np.zeros((len(lists.cells), width), float_dtype(numbers.values())), {}
    for index, names in enumerate(lists.cells):
        if names and numbers.keys() >= set(names):
            values[index] = [numbers[name] for name in names]
        else:
            problems[index] = "its label lacks a number" if names else "it has no label"
    return Labels(values, None, problems)
