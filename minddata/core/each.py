"""Arithmetic that works alike on a plain number, on an array with a number for each row, and on a `Symbol`.

An op's geometry is so written once, and serves a single image, a whole run of rows, and the ONNX export.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Each = Any
"""A number or a bool, an array of them, or a `Symbol`."""


class Symbol:
    """A number that is not known yet, such as an image's height in an exported graph. It has Python's operators."""

    def pick(self, chosen: Each, otherwise: Each) -> Each:
        raise NotImplementedError

    def truncated(self) -> Each:
        raise NotImplementedError

    def in_float32(self) -> Each:
        raise NotImplementedError


def any_of(condition: Each) -> bool:
    return bool(condition.any() if type(condition) is np.ndarray else condition)


def pick(condition: Each, chosen: Each, otherwise: Each) -> Each:
    if type(condition) is np.ndarray:
        return np.where(condition, chosen, otherwise)
    if type(condition) is not bool and isinstance(condition, Symbol):
        return condition.pick(chosen, otherwise)
    return chosen if condition else otherwise


def at_least(low: Each, value: Each) -> Each:
    return pick(value < low, low, value)


def at_most(high: Each, value: Each) -> Each:
    return pick(value > high, high, value)


def truncated(value: Each) -> Each:
    if isinstance(value, np.ndarray):
        return value.astype(np.int64)
    return value.truncated() if isinstance(value, Symbol) else int(value)


def in_float32(value: Each) -> Each:
    return value.in_float32() if isinstance(value, Symbol) else np.float32(value)


def square_root(value: Each) -> Each:
    return np.sqrt(value) if isinstance(value, np.ndarray) else math.sqrt(value)


def power(base: float, exponent: Each) -> Each:
    """`np.power` is avoided, because its rounding depends on the processor."""
    return np.float_power(base, exponent) if isinstance(exponent, np.ndarray) else base**exponent


def listed(value: Each) -> list[Any]:
    return value.tolist() if isinstance(value, np.ndarray) else [value]


def common(value: Each) -> int | None:
    """The number that all rows share, or None if they differ."""
    if not isinstance(value, np.ndarray):
        return int(value)
    return None if any_of(value != value[0]) else int(value[0])


def stacked(arrays: Sequence[Any]) -> Any:
    """`np.stack` for arrays of one shape and dtype, without giving up the interpreter lock for each."""
    if arrays[0].dtype.kind in "US":
        return np.array(arrays)
    data = b"".join([array.tobytes() for array in arrays])
    return np.frombuffer(data, arrays[0].dtype).reshape(len(arrays), *arrays[0].shape)
