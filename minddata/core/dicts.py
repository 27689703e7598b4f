"""A dict as a column's value. In a pipeline it lies in an array of no axes, which only callables open."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from minddata.core.types import Array


def holds_dict(array: Any) -> bool:
    return bool(array.dtype == object and not array.shape)


def boxed(value: object) -> Array:
    box = np.empty((), object)
    box[()] = value
    return box


def copied(value: Any) -> Any:
    """With dicts, lists and arrays of its own. Other objects, which may be impossible to copy, are shared."""
    return mapped(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, value)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """The same nest of dicts, lists and tuples, with `function` applied to all that it holds."""
    if isinstance(value, Mapping):
        return {key: mapped(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, item) for item in value)
    return function(value)


def arrays_in(*columns: Array) -> list[Array]:
    """These arrays, with the numbers, text and arrays of each dict in its place."""
    found: list[Any] = []
    mapped(found.append, [column.item() if holds_dict(column) else column for column in columns])
    return [np.asarray(leaf) for leaf in found if isinstance(leaf, np.ndarray | np.generic | int | float | str | bytes)]
