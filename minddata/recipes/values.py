"""An op's arguments as JSON data. A value that JSON has no type for is a mapping with one key that starts with `$`."""

import base64
import math
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from minddata.recipes.names import shown, unknown

_ARRAY_KINDS = "biufUS"  # Real numbers and text.


def value_to_data(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [value_to_data(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: value_to_data(item) for key, item in value.items()}
    if isinstance(value, slice):
        return {"$slice": [value.start, value.stop, value.step]}
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        return {"$array": [value.dtype.str, list(value.shape), base64.b64encode(value.tobytes()).decode()]}
    raise ValueError(f"a recipe file cannot hold {shown(value)}, which is a {type(value).__name__}")


def value_from_data(data: Any) -> Any:
    if isinstance(data, list):
        return [value_from_data(item) for item in data]
    if not isinstance(data, dict):
        return data
    if not is_tagged(data):
        return {key: value_from_data(item) for key, item in data.items()}
    ((tag, content),) = data.items()
    if tag not in _READERS:
        raise unknown("kind of value", tag, _READERS)
    read, form = _READERS[tag]
    try:
        return read(content)
    except (TypeError, ValueError, OverflowError, SyntaxError):
        raise ValueError(f"{tag} takes {form}, but got {shown(content)}") from None


def is_tagged(data: dict[Any, Any]) -> bool:
    return len(data) == 1 and str(next(iter(data))).startswith("$")


def _bytes(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _array(parts: list[Any]) -> Any:
    dtype, shape, text = parts
    if not isinstance(dtype, str) or np.dtype(dtype).kind not in _ARRAY_KINDS:
        raise TypeError
    return np.frombuffer(_bytes(text), dtype).reshape(shape)


def _slice(parts: Any) -> slice:
    if not isinstance(parts, list):
        raise TypeError
    return slice(*parts)


_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "$array": (_array, "[dtype, shape, base64 text]"),
    "$bytes": (_bytes, "base64 text"),
    "$float": (float, "nan, inf or -inf"),
    "$slice": (_slice, "[start, stop, step]"),
}
