"""Ops and their arguments by name, with help for a name that is wrong."""

import difflib
import functools
import inspect
import reprlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from minddata.core.transform import Transform, registry
from minddata.core.users_ops import undeclared

Result = TypeVar("Result")

_short = reprlib.Repr()
_short.maxstring = 80
shown = _short.repr


def per_class(function: Callable[[type[Transform]], Result]) -> Callable[[type[Transform]], Result]:
    """`functools.cache` for a function of an op class. Its own annotations reject a class that defines `__hash__`."""
    return functools.cache(function)  # type: ignore[return-value]


@contextmanager
def errors_at(where: str) -> Iterator[None]:
    """Put `where` in front of an error's message. A TypeError becomes a ValueError, as the fault is in a file."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from None


def nearest(name: object, known: Collection[str]) -> str | None:
    by_spelling = {option.lower(): option for option in known}
    close = difflib.get_close_matches(str(name)[:100].lower(), by_spelling, 1)
    return by_spelling[close[0]] if close else None


def unknown(kind: str, name: object, known: Collection[str]) -> ValueError:
    """The error for a name that is not among `known`. It suggests the nearest one, or else lists them all."""
    guess = nearest(name, known)
    choices = f"Choose from {', '.join(known)}" if known else "There are none"
    advice = f"Did you mean {guess}?" if guess else choices
    return ValueError(f"there is no {kind} {shown(name)}. {advice}")


def check_keys(kind: str, data: Mapping[Any, Any], known: Collection[str]) -> None:
    for key in data:
        if key not in known:
            raise unknown(kind, key, known)


def op_class(name: object) -> type[Transform]:
    if name in registry:
        return registry[str(name)]
    guess = nearest(name, registry)
    advice = f"Did you mean {guess}?" if guess else "`minddata ops` lists them."
    own = "If it is your own, it must subclass Transform, and you must import its module first (--import MODULE)"
    raise ValueError(f"there is no op {shown(name)}. {advice} {own}")


@per_class
def parameters(kind: type[Transform]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters


def build(kind: type[Transform], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Transform:
    """Call an op's class with what a user wrote."""
    known = parameters(kind)
    try:
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
            check_keys("argument", keywords, known)
        inspect.Signature(list(known.values())).bind(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{kind.__name__}: {error}{undeclared(kind)}") from None
    try:
        return kind(*arguments, **keywords)
    except (TypeError, ValueError) as error:
        raise ValueError(str(error)) from None
    except Exception as error:
        raise ValueError(f"{kind.__name__}: {type(error).__name__}: {error}") from error
