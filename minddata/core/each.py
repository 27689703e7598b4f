"""Arithmetic that is the same for one row's number and for an array that holds one for each row of a run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Each = Any
"""A number or a bool, or an array of them."""


def any_of(condition: Each) -> bool:
    return bool(condition.any() if type(condition) is np.ndarray else condition)


def pick(condition: Each, chosen: Each, otherwise: Each) -> Each:
    if type(condition) is np.ndarray:
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def at_least(low: Each, value: Each) -> Each:
    return pick(value < low, low, value)


def at_most(high: Each, value: Each) -> Each:
    return pick(value > high, high, value)


def truncated(value: Each) -> Each:
    return value.astype(np.int64) if isinstance(value, np.ndarray) else int(value)


def square_root(value: Each) -> Each:
    return np.sqrt(value) if isinstance(value, np.ndarray) else math.sqrt(value)


def power(base: float, exponent: Each) -> Each:
    """Not `np.power`, which rounds by the processor."""
    return np.float_power(base, exponent) if isinstance(exponent, np.ndarray) else base**exponent


def listed(value: Each) -> list[Any]:
    return value.tolist() if isinstance(value, np.ndarray) else [value]


def common(value: Each) -> int | None:
    """The number that all rows have, if they do."""
    if not isinstance(value, np.ndarray):
        return int(value)
    return None if any_of(value != value[0]) else int(value[0])


def stacked(arrays: Sequence[Any]) -> Any:
    """`np.stack` for arrays of one shape and dtype, without giving up the interpreter lock for each."""
    if arrays[0].dtype.kind in "US":
        return np.array(arrays)
    data = b"".join([array.tobytes() for array in arrays])
    return np.frombuffer(data, arrays[0].dtype).reshape(len(arrays), *arrays[0].shape)
