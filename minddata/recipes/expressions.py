"""An op written as in Python, `Resize(256, Inter.BICUBIC)`. The text is parsed and never run."""

import ast
import math
import warnings
from enum import Enum
from typing import Any

import numpy as np

from minddata.core.arguments import dtype_name
from minddata.core.spec import Quantization, TensorSpec
from minddata.core.transform import Transform, registry
from minddata.recipes.limits import MAX_NESTING, TOO_DEEP
from minddata.recipes.names import build, op_class, shown, unknown
from minddata.transforms import enums

MAX_CHARACTERS = 100_000

_ENUMS = {name: kind for name, kind in vars(enums).items() if isinstance(kind, type(Enum)) and kind.__members__}
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, **{name: name for name in _DTYPES}}


def _array(values: Any, dtype: Any = None) -> Any:
    return np.array(values, None if dtype is None else dtype_name(dtype))


_VALUES: dict[str, Any] = {"slice": slice, "array": _array, "TensorSpec": TensorSpec, "Quantization": Quantization}
"""What an op's repr may call, apart from ops."""


def parse_op(text: str) -> Transform:
    """The op for `Name` or `Name(arguments)`, where an argument is a literal, a quotient, an enum's member or an op.

    >>> parse_op("RandomApply([HorizontalFlip, Resize((8, 6), Inter.BICUBIC)], prob=0.25)")
    RandomApply([HorizontalFlip(), Resize([8, 6], interpolation=Inter.BICUBIC)], prob=0.25)
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it is too long: the limit is {MAX_CHARACTERS:,} characters. Use a recipe file")
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text.strip(), mode="eval").body
    except (RecursionError, MemoryError):
        raise ValueError(TOO_DEEP) from None
    except SyntaxError as error:
        raise ValueError(f"{error.msg}. Write an op as in Python: Resize(256, antialias=True)") from None
    op = build(op_class(node.id), (), {}) if isinstance(node, ast.Name) else _value(node, 1)
    if not isinstance(op, Transform):
        raise ValueError("this is not one op. Write each by itself, as Name or Name(arguments)")
    return op


def _value(node: ast.expr, level: int) -> Any:
    if level > MAX_NESTING:
        raise ValueError(TOO_DEEP)
    match node:
        case ast.Constant(value=value):
            return value
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()) if type(number := _value(node.operand, level + 1)) in (int, float):
            return -number if isinstance(node.op, ast.USub) else number
        case ast.BinOp(op=ast.Div()):
            return _quotient(_value(node.left, level + 1), _value(node.right, level + 1))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, level + 1) for item in items]
        case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
            return {_value(key, level): _value(item, level + 1) for key, item in zip(keys, values, strict=True) if key}
        case ast.Name(id=name):
            return _named(name)
        case ast.Attribute(value=ast.Name(id=name), attr=member):
            return _member(name, member)
        case ast.Call(func=ast.Name(id=name)):
            return _call(name, node, level)
    what = "apart from a division, arithmetic is not worked out" if isinstance(node, ast.BinOp) else "code is not run"
    raise ValueError(f"{what}: at character {node.col_offset + 1}, write a literal, an enum's member or an op")


def _quotient(dividend: Any, divisor: Any) -> Any:
    try:
        return dividend / divisor
    except (TypeError, ArithmeticError):
        raise ValueError(f"cannot divide {shown(dividend)} by {shown(divisor)}") from None


def _named(name: str) -> Any:
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name not in registry and (name.islower() or name.isupper()):
        raise ValueError(f"{shown(name)} is not a literal. If it is text, put it in quotes")
    return build(op_class(name), (), {})


def _member(name: str, member: str) -> Any:
    if name == "np" and member in _DTYPES:
        return member
    if name not in _ENUMS:
        return f"{name}.{member}"  # A field that takes a user's enum knows its members by these words.
    if member not in _ENUMS[name].__members__:
        raise unknown(f"{name} named", member, _ENUMS[name].__members__)
    return _ENUMS[name][member]


def _call(name: str, node: ast.Call, level: int) -> Any:
    kind = _VALUES.get(name) or op_class(name)
    arguments = [_value(argument, level + 1) for argument in node.args]
    keywords = {keyword.arg or "**": _value(keyword.value, level + 1) for keyword in node.keywords}
    if len(keywords) < len(node.keywords):
        raise ValueError(f"{name}: an argument is given twice")
    if name not in _VALUES:
        return build(kind, arguments, keywords)
    try:
        return kind(*arguments, **keywords)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
