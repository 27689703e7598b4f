"""A dict as a column's value. In a pipeline it is boxed in a 0-d object array, and only users' code unboxes it."""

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
    """A copy of the value's dicts, lists and arrays. Other objects are shared, since they may be impossible to copy."""
    return mapped(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, value)


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """The same nesting of dicts, lists and tuples, with `function` applied to each leaf."""
    if isinstance(value, Mapping):
        return {key: mapped(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, item) for item in value)
    return function(value)


def arrays_in(*columns: Array) -> list[Array]:
    """The columns as a flat list of arrays. A boxed dict is replaced by the numbers, texts and arrays in it."""
    found: list[Any] = []
    mapped(found.append, [column.item() if holds_dict(column) else column for column in columns])
    return [np.asarray(leaf) for leaf in found if isinstance(leaf, np.ndarray | np.generic | int | float | str | bytes)]
