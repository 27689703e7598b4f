"""The values of a table's further columns."""

import reprlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.dicts import boxed
from minddata.core.spec import TensorSpec
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.listing.tables.cells import Column, as_text, by_field, holds_dicts
from minddata.datasets.listing.tables.numbers import Number, gaps_among, numbers_among, stray_words, whole_dtype


class ParsedValues(NamedTuple):
    values: Array | list[Any]
    spec: TensorSpec
    problems: Mapping[int, str] = {}
    """What is wrong with a row, which is an error only when it is read."""

    def at(self, index: int) -> Array:
        value = self.values[index]
        return read_only(boxed(value)) if isinstance(value, dict) else np.array(value)


def other_column(column: Column) -> ParsedValues:
    """The values of a further column, in the cells' own types. Untyped text becomes numbers if all of it can."""
    kinds = column.kinds
    if column.is_text or not kinds:
        return as_texts(column)
    if holds_dicts(column):
        return _dicts(column)
    if list in kinds:
        return _arrays(column)
    if kinds == {bytes}:
        return ParsedValues(
            [np.frombuffer(cell or b"", np.uint8) for cell in column.cells], TensorSpec("uint8", (None,))
        )
    if kinds == {bool}:
        return _without_gaps(column, column.cells, np.dtype(bool))
    return _numbers(column, column.cells) if kinds <= {int, float} else _guessed(column)


def as_texts(column: Column) -> ParsedValues:
    return ParsedValues(
        [cell if isinstance(cell, str) else as_text(cell) for cell in column.cells], TensorSpec("str", ())
    )


def _guessed(column: Column) -> ParsedValues:
    texts = list(map(as_text, column.cells))
    numbers = numbers_among(column, distinct := set(texts))
    if numbers:
        numbers |= {text: float(text) for text in distinct if text.lower() in ("inf", "+inf", "-inf")}
    present = distinct - gaps_among(distinct, numbers)
    if present and present <= numbers.keys():
        return _numbers(column, list(map(numbers.get, texts)))
    if words := stray_words(present, numbers):
        index, odd = next((index, text) for index, text in enumerate(texts) if text in words)
        cause = f"{reprlib.repr(odd)} is no plain number, so its whole column is text."
        warnings.warn(f"{column.where(index)}: {cause}", stacklevel=1)
    return as_texts(column)


def _numbers(column: Column, numbers: Sequence[Number | None]) -> ParsedValues:
    """A column of numbers. A gap is NaN, or a bad row if the others are whole numbers that float64 would round."""
    whole = [number for number in numbers if isinstance(number, int)]
    dtype, gaps = whole_dtype(column, whole), numbers.count(None)
    if len(whole) + gaps == len(numbers) and (not gaps or max(map(abs, whole)) > 2**53):
        return _without_gaps(column, numbers, dtype)
    return ParsedValues(np.array(numbers, float), TensorSpec("float64", ()))


def _without_gaps(column: Column, cells: Sequence[Any], dtype: np.dtype[Any]) -> ParsedValues:
    problems = {index: f'it has no "{column.name}"' for index, cell in enumerate(cells) if cell is None}
    return ParsedValues(np.array([cell or 0 for cell in cells], dtype), TensorSpec(dtype, ()), problems)


def _dicts(column: Column) -> ParsedValues:
    cells: list[Any] = [{} if cell is None else by_field(cell) for cell in column.cells]
    fields = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
    cells = [{key: [] for key in fields} if own == [] else cell for own, cell in zip(column.cells, cells, strict=True)]
    cause = f'its "{column.name}" is no dict, as those of other rows are'
    problems = {index: cause for index, cell in enumerate(cells) if not isinstance(cell, dict)}
    return ParsedValues(cells, TensorSpec(np.dtype(object), ()), problems)


def _arrays(column: Column) -> ParsedValues:
    """A column of lists, as arrays. The first non-empty row sets their number of axes, and whether they are text."""
    arrays = [_array(cell, column.dtype) for cell in column.cells]
    first = next((array for array in arrays if array is not None and array.size), np.zeros(0, column.dtype))
    is_text = first.dtype.kind == "U"
    fitting = {
        index: array
        for index, array in enumerate(arrays)
        if array is not None and array.size and (array.ndim, array.dtype.kind == "U") == (first.ndim, is_text)
    }
    dtype = np.dtype(str) if is_text else np.result_type(first.dtype, *{array.dtype for array in fitting.values()})
    empty = np.zeros((0, *first.shape[1:]), dtype)
    fitting |= {index: empty for index, cell in enumerate(column.cells) if cell == []}
    cause = f'its "{column.name}" is missing, has gaps or is no list like those of other rows'
    shapes = {array.shape for array in fitting.values()}
    shape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
    values = [fitting.get(index, empty).astype(dtype, copy=False) for index in range(len(arrays))]
    problems = {index: cause for index in range(len(arrays)) if index not in fitting}
    return ParsedValues(values, TensorSpec("str" if is_text else dtype, shape or (None,)), problems)


def _array(cell: Any, dtype: np.dtype[Any] | None) -> Array | None:
    """The cell as an array. None unless it is a regular nest of lists that hold only numbers or only text."""
    try:
        array = np.array(cell)
    except ValueError:
        return None
    if array.dtype.kind == "U":
        return array if array.ndim and set(map(type, np.array(cell, object).flat)) == {str} else None
    return np.array(cell, dtype) if array.ndim and array.dtype.kind in "biuf" else None
