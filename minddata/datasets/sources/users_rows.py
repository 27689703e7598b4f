"""Turning what a user's source returns into arrays that belong to the pipeline."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from minddata.core.errors import DataError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.tensor import Tensor, as_column, from_user, without_pil_mark
from minddata.core.transform import Specs
from minddata.core.types import Array, Values

ONE_VALUE = (np.ndarray, np.generic, numbers.Number, str, bytes, bytearray, memoryview, Image.Image)


def own_array(value: Any) -> Array:
    """The value as a new array, because a source may refill its own, and a callable may write to what it gets."""
    if type(value) is int or type(value) is float or (type(value) is np.ndarray and value.dtype.kind != "O"):
        array = np.array(value, order="C")
        if array.dtype.kind != "O" and array.dtype.isnative:
            return array
    if isinstance(value, Mapping):
        return as_column(value)
    array = without_pil_mark(from_user(value))
    if array.dtype.kind == "O":
        array = from_user(array.tolist())
    if isinstance(value, bytes):
        return array
    if isinstance(array, Tensor):
        return array.copy()
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def specs_of(columns: Sequence[str], dtypes: Sequence[str] | None) -> Specs:
    return tuple(map(TensorSpec, dtypes)) if dtypes else (UNKNOWN,) * len(columns)


def own_row(row: Any, columns: Sequence[str], dtypes: Sequence[str] | None) -> Values:
    if isinstance(row, Mapping):
        row = _by_name(row, columns)
    is_one = type(row) is not tuple and (
        isinstance(row, ONE_VALUE) or hasattr(row, "__array__") or not isinstance(row, Iterable)
    )
    values = (row,) if is_one else tuple(row)
    if len(values) != len(columns):
        raise DataError(f"the source returned {len(values)} value(s) for the column(s) {list(columns)}")
    arrays = tuple(map(own_array, values))
    return arrays if dtypes is None else tuple(map(_typed, values, arrays, columns, dtypes))


def _by_name(row: Mapping[Any, Any], columns: Sequence[str]) -> tuple[Any, ...]:
    """A dict's values in the columns' order. As in MindSpore, a dict can also be the value of the only column."""
    if not (missing := [name for name in columns if name not in row]):
        return tuple(row[name] for name in columns)
    if len(columns) > 1:
        raise TypeError(f'the source returned a dict without "{missing[0]}". Its keys are {list(row)}')
    return (row,)


def _typed(value: Any, array: Array, column: str, dtype: str) -> Array:
    """Check a value's type against its column's. Python's numbers have no dtype, and are cast if they fit."""
    if array.dtype.name == dtype or (dtype == "str" and array.dtype.kind == "U"):
        return array
    if not hasattr(value, "dtype") and array.dtype.kind in "biuf" and dtype != "str":
        with np.errstate(all="ignore"):
            cast = array.astype(dtype)
        if cast.dtype.kind == "f" or np.array_equal(cast, array):
            return cast
    raise DataError(f'"{column}" is {array.dtype.name}, but column_types says {dtype}. Convert it in the source')


def source_error(error: BaseException) -> DataError:
    """An error from the user's source as a `DataError`. The caller raises it `from error`."""
    if isinstance(error, DataError):
        return type(error)(error.cause, file=error.file, op=error.op or "GeneratorDataset")
    return DataError(f"{type(error).__name__}: {error}", op="GeneratorDataset")
