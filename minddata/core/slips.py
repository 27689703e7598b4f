"""Calls that pass the checks of their arguments, but plainly mean something else."""

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, TypeVar, cast

Maker = TypeVar("Maker", bound=Callable[..., Any])

LEAST_SIDE = 32
"""A second number below this is taken for padding, unless it is as large as the crop."""


def refusing_two_sides(make: Maker) -> Maker:
    """Refuse a call like `RandomCrop(224, 224)`, whose second number is meant as a width but would be padding.

    The check wraps the call, because `padding=224` given by name is intended. A function whose first parameters
    are not `size` and `padding` is returned unchanged.
    """
    names = list(inspect.signature(make).parameters)
    start = 1 if names[:1] == ["self"] else 0
    if names[start : start + 2] != ["size", "padding"]:
        return make

    @functools.wraps(make)
    def refusing(*arguments: Any, **keywords: Any) -> Any:
        sides = [int(value) for value in arguments[start : start + 2] if isinstance(value, numbers.Integral)]
        if len(sides) == 2 and 0 < sides[0] <= (3 if sides[1] >= LEAST_SIDE else 1) * sides[1]:
            name, (size, padding) = type(arguments[0]).__name__ if start else make.__name__, sides
            raise ValueError(
                f"{name}: the second number is padding, so much of each crop would be blank. For a height and a "
                f"width, write {name}(({size}, {padding})). For that padding, write {name}({size}, padding={padding})"
            )
        return make(*arguments, **keywords)

    return cast(Maker, refusing)
