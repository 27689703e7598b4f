"""Safety checks for users' subclasses of `Transform`. Our own ops skip them, and so pay nothing for them."""

import dataclasses
import functools
from contextvars import ContextVar
from typing import Any

from minddata.core.spec import TensorSpec, fits
from minddata.core.tensor import without_range
from minddata.core.types import Values

computed: ContextVar[list[type] | None] = ContextVar("computed", default=None)
"""While this holds a list, each user's op whose `compute` runs adds its class to that list."""


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("minddata.")


def guard(cls: Any) -> None:
    """Add the checks to a user's op class, which must already be a dataclass."""
    cls.__setattr__ = _refuse_to_set
    if "compute" in vars(cls):
        cls._results = guarded_results
    if hint := undeclared(cls):
        cls.__init__ = _with_hint(cls.__init__, hint)


def is_guarded(cls: Any) -> bool:
    """Whether the class's `compute` was written by a user."""
    return cls._results is guarded_results


def guarded_results(op: Any, compute: Any, values: Values, specs: tuple[TensorSpec, ...]) -> Values:
    """Run a user's `compute` on copies of the inputs, and check its results against the op's `output_spec`."""
    if (classes := computed.get()) is not None:
        classes.append(type(op))
    base: Any = next(base for base in type(op).__mro__ if is_ours(base) and "_results" in vars(base))
    copies, specs = tuple(without_range(x).copy() for x in values), tuple(x.with_range(None) for x in specs)
    results: Values = base._results(op, compute, copies, specs)
    found, declared = [TensorSpec(x.dtype, x.shape) for x in results], op._infer(specs)
    if declared is not None and not (len(found) == len(declared) and all(map(fits, found, declared))):
        raise ValueError(
            f"compute gave {' and '.join(map(str, found))}, but output_spec says {' and '.join(map(str, declared))}. "
            "Define an output_spec that describes the result"
        )
    return results


def undeclared(cls: Any) -> str:
    """A hint for errors about arguments, if the class has an attribute that may be meant as a parameter."""
    for name, value in vars(cls).items():
        is_known = name.startswith("_") or name in cls.__dataclass_fields__
        if isinstance(value, int | float | str | tuple | list) and not (is_known or is_ours(cls)):
            return f". To make {name} a parameter, declare it with its type: `{name}: {type(value).__name__} = ...`"
    return ""


def _with_hint(init: Any, hint: str) -> Any:
    @functools.wraps(init)
    def hinting(*arguments: Any, **keywords: Any) -> None:
        try:
            init(*arguments, **keywords)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # The error came from inside `__init__`.
                raise
            raise TypeError(f"{error}{hint}") from None

    return hinting


def _refuse_to_set(op: Any, name: str, value: Any) -> None:
    raise dataclasses.FrozenInstanceError(
        f"{type(op).__name__}: cannot assign to {name}, because an op never changes. For a parameter, declare "
        f"`{name}: {type(value).__name__}` in the class and write no __init__"
    )
