"""An op as JSON data: `"Name"`, `{"Name": first_argument}` or `{"Name": {keyword: value}}`."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, get_args, get_origin, get_type_hints

from minddata.core.composite import Function
from minddata.core.ops import fields_of
from minddata.core.transform import Transform, comparable, registry
from minddata.core.users_ops import is_ours
from minddata.recipes.migration import is_migrating, with_old_defaults
from minddata.recipes.names import build, errors_at, op_class, parameters, per_class, shown
from minddata.recipes.values import is_tagged, value_from_data, value_to_data

STEP_FORMS = "write `- Name`, `- Name: value` or `- Name: {keyword: value}`"


def steps_to_data(ops: Sequence[Any]) -> list[Any]:
    return _each(_ops_to_data, ops)


def steps_from_data(data: Any) -> list[Transform]:
    if not isinstance(data, list):
        raise ValueError(f"expected a list of steps, each on a line that starts with `- `, but got {shown(data)}")
    return _each(op_from_data, data)


def op_to_data(op: Transform) -> Any:
    kind, name = type(op), type(op).__name__
    if isinstance(op, Function):
        raise ValueError(f"{op!r} is a function, and a recipe file holds only ops. Make it a subclass of Transform")
    known = registry.get(name)
    if known is None or not _loads_as(kind, known):
        cause = "another op has that name" if known else "that name is private"
        raise ValueError(f"{name} could not be loaded again, because {cause}. Rename the class")
    with errors_at(name):
        keywords = op._to_data() if hasattr(op, "_to_data") else _keywords_to_data(op)
    data = _shortest(kind, keywords)
    if not is_ours(kind) and _content(op_from_data(data)) != _content(op):
        raise ValueError(f"{name} would not load as it is. Annotate each field with its type, an enum's above all")
    return data


def _loads_as(kind: type[Transform], known: type[Transform]) -> bool:
    """Whether an op of class `kind` may be loaded as `known`, the class that is registered under its name.

    A user's class may have been defined again since, and MindSpore 1.x's `Compose` is saved as our own `Compose`.
    """
    is_same = (known.__module__, known.__qualname__) == (kind.__module__, kind.__qualname__)
    return is_same or (is_ours(kind) and issubclass(kind, known))


def _shortest(kind: type[Transform], keywords: dict[str, Any]) -> Any:
    name = kind.__name__
    if not keywords:
        return name
    first = next(iter(parameters(kind).values()))
    value = keywords.get(first.name)
    is_only_argument = len(keywords) == 1 and first.kind is first.POSITIONAL_OR_KEYWORD
    # By itself, None would be read as no arguments, and a mapping as keywords.
    if is_only_argument and value is not None and not isinstance(value, dict):
        return {name: value}
    return {name: keywords}


def op_from_data(data: Any) -> Transform:
    name, given = _name_and_arguments(data)
    kind = op_class(name)
    with errors_at(kind.__name__):
        if hasattr(kind, "_from_data"):
            return kind._from_data(given)  # type: ignore[no-any-return]
        arguments, keywords = _arguments_from_data(kind, given)
    return build(kind, arguments, with_old_defaults(kind, keywords) if is_migrating.get() else keywords)


def _arguments_from_data(kind: type[Transform], given: Any) -> tuple[list[Any], dict[str, Any]]:
    if given is None:
        return [], {}
    first = next(iter(parameters(kind)), "")
    if isinstance(given, dict) and not _is_one_value(kind, first, given):
        return [], {key: _argument(kind, key, value) for key, value in given.items()}
    return [_argument(kind, first, given)], {}


def _name_and_arguments(data: Any) -> tuple[Any, Any]:
    if isinstance(data, str) and data.isidentifier():
        return data, None
    if isinstance(data, dict) and len(data) == 1:
        return next(iter(data.items()))
    if isinstance(data, dict) and data:
        raise ValueError(
            f"a step names one op, but this one has {shown(list(data))}. "
            "Start each op with `- `, and indent its arguments further than its name"
        )
    cause = "it is empty" if data in (None, "", {}) else f"{shown(data)} is not a step"
    raise ValueError(f"{cause}: {STEP_FORMS}")


def _is_one_value(kind: type[Transform], first: str, given: dict[Any, Any]) -> bool:
    """Whether a mapping cannot be keywords: it is a tagged value, or an op as in `Not: {HasChannels: 3}`."""
    return is_tagged(given) or (len(given) == 1 and first in _op_fields(kind) and next(iter(given)) in registry)


def _keywords_to_data(op: Transform) -> dict[str, Any]:
    keywords = {}
    for field in dataclasses.fields(op):
        value = getattr(op, field.name)
        if field.init and comparable(value) != comparable(field.default):
            with errors_at(field.name):
                keywords[field.name] = (_ops_to_data if field.name in _op_fields(type(op)) else value_to_data)(value)
    return keywords


def _content(value: Any) -> Any:
    """What must be equal after saving and loading. Lists count as tuples, and ops' classes are compared by name."""
    if isinstance(value, Transform):
        return type(value).__name__, _content(fields_of(value))
    if isinstance(value, dict):
        return {key: _content(item) for key, item in value.items()}
    return list(map(_content, value)) if isinstance(value, list | tuple) else comparable(value)


def _argument(kind: type[Transform], name: str, data: Any) -> Any:
    with errors_at(str(name)):
        return (_ops_from_data if name in _op_fields(kind) else value_from_data)(data)


def _ops_to_data(value: Any) -> Any:
    if isinstance(value, Transform):
        return op_to_data(value)
    return _each(_ops_to_data, value) if isinstance(value, tuple) else value_to_data(value)


def _ops_from_data(data: Any) -> Any:
    if isinstance(data, str | dict):
        return op_from_data(data)
    return _each(_ops_from_data, data) if isinstance(data, list) else data


def _each(convert: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    converted = []
    for number, item in enumerate(items, 1):
        with errors_at(f"step {number}"):
            converted.append(convert(item))
    return converted


@per_class
def _op_fields(kind: type[Transform]) -> frozenset[str]:
    """The fields that are annotated as holding ops. Only there does a name in a file stand for an op."""
    try:
        return frozenset(name for name, hint in get_type_hints(kind).items() if _holds_ops(hint))
    except NameError:
        return frozenset(field.name for field in dataclasses.fields(kind) if "Transform" in str(field.type))


def _holds_ops(hint: Any) -> bool:
    if (get_origin(hint) or hint) is Callable or (isinstance(hint, type) and issubclass(hint, Transform)):
        return True
    return any(map(_holds_ops, get_args(hint)))
