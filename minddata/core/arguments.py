"""Checks for arguments. A check returns its value in a normal form, or raises an error that says what it must be.

An op's field is checked by its annotation: `Annotated[T, check]`, an enum, a `Literal`, `int`, `float`, `bool`, `str`,
or one of those `| None`. A field with any other annotation is only made immutable.
"""

import math
import numbers
import reprlib
from collections.abc import Callable, Collection, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from minddata.core.each import Symbol

Check = Callable[[Any], Any]

MAX_SIDE = 1 << 24


def checked(name: str, value: Any, check: Check) -> Any:
    """Run one check, so that its error names the argument and the value."""
    try:
        return check(value)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} {error}, but is {reprlib.repr(value)}") from None


def _bounds(low: float, high: float, above: bool = False) -> str:
    limits = []
    if low > -math.inf:
        limits.append(f"{'above' if above else 'at least'} {low}")
    if high < math.inf:
        limits.append(f"at most {high}")
    return " and ".join(limits) or "finite"


def integer(low: float = -math.inf, high: float = math.inf) -> Check:
    def check(value: Any) -> int:
        if type(value) is not int and (isinstance(value, bool) or not isinstance(value, numbers.Integral)):
            if isinstance(value, Symbol):
                return value  # type: ignore[return-value]
            raise TypeError("must be an integer")
        if not low <= int(value) <= high:
            raise ValueError(f"must be {_bounds(low, high)}")
        return int(value)

    return check


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Check:
    """A finite number in a range. With `above`, `low` itself is left out."""

    def check(value: Any) -> float:
        if not _is_number(value):
            raise TypeError("must be a number")
        if not low <= value <= high or not abs(value) < 1e308 or (above and value == low):
            raise ValueError(f"must be {_bounds(low, high, above)}")
        return float(value)

    return check


def _is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool))


def boolean(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError("must be True or False")
    return bool(value)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("must be a string")
    return value


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def sequence(item: Check, *lengths: int) -> Check:
    """A list, tuple or array of `item`s, stored as a tuple. It must have one of the `lengths`, or else not be empty."""

    def check(value: Any) -> tuple[Any, ...]:
        if not is_sequence(value):
            raise TypeError("must be a list or tuple")
        if lengths and len(value) not in lengths:
            raise ValueError(f"must have {' or '.join(map(str, lengths))} values")
        if not lengths and not len(value):
            raise ValueError("must not be empty")
        return tuple(map(item, value))

    return check


def one_or(item: Check, *lengths: int) -> Check:
    """One item, or a sequence of them."""
    several = sequence(item, *lengths)
    return lambda value: several(value) if is_sequence(value) else item(value)


def interval(item: Check) -> Check:
    """A (low, high) pair."""
    both = sequence(item, 2)

    def check(value: Any) -> tuple[Any, Any]:
        low, high = both(value)
        if low > high:
            raise ValueError("must be (low, high) in that order")
        return low, high

    return check


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def one_of(choices: Collection[Any]) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, str | int) or value not in choices:
            raise ValueError(f"must be one of {', '.join(map(repr, choices))}")
        return value

    return check


def member(kind: type[Enum]) -> Check:
    """A member of an enum, its name in any case ("bicubic", "Inter.BICUBIC"), or its namesake in another enum."""

    def check(value: Any) -> Enum:
        if isinstance(value, kind):
            return value
        value = value.name if isinstance(value, Enum) else value
        name = value.removeprefix(f"{kind.__name__}.").upper() if isinstance(value, str) else None
        if name is None or name not in kind.__members__:
            error = TypeError if name is None else ValueError
            raise error(f"must be one of {kind.__name__}'s {', '.join(kind.__members__)}")
        return kind[name]

    return check


def dtype_name(value: Any) -> str:
    """A NumPy type, its name, or one of MindSpore's types (which print as "Float32")."""
    if type(value).__module__.startswith("mindspore"):
        value = str(value).lower()
    try:
        dtype = np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if value is None or dtype is None or dtype.kind not in "biufU":
        raise TypeError('must be a NumPy type or its name, such as "float32"')
    return "str" if dtype.kind == "U" else dtype.name


def frozen(value: Any) -> Any:
    """An immutable form of the value: lists become tuples, and arrays become read-only copies."""
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return tuple(map(frozen, value))
    if isinstance(value, np.ndarray):
        value = np.array(value)
        value.flags.writeable = False
    return value.item() if isinstance(value, np.generic) else value


def check_for(annotation: Any) -> Check:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated and callable(arguments[1]):
        return arguments[1]  # type: ignore[no-any-return]
    if origin is Literal:
        return one_of(arguments)
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return optional(check_for(arguments[0]))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return member(annotation)
    return {int: integer(), float: number(), bool: boolean, str: text}.get(annotation, frozen)


_sides = one_or(integer(1, MAX_SIDE), 1, 2)


def _size(value: Any) -> Any:
    size = _sides(value)
    return size[0] if isinstance(size, tuple) and len(size) == 1 else size


def _fill_number(value: Any) -> Any:
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError("must be a number, or one for each channel")
    return frozen(value)


def pair(size: int | Sequence[int]) -> tuple[int, int]:
    """(height, width) of a `SideOrSize`."""
    return (size, size) if isinstance(size, int) else (size[0], size[1])


Probability = Annotated[float, number(0, 1)]
Count = Annotated[int, integer(1)]
SideOrSize = Annotated[int | Sequence[int], _size]
FillValue = Annotated[float | Sequence[float], one_or(_fill_number)]
DType = Annotated[Any, dtype_name]
