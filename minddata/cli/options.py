"""Options that several commands take, declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args

import typer

from minddata.jobs.api import MAX_WORKERS

Command = Callable[..., None]
Given = Mapping[str, Any]
"""The options of a group that the user gave on the command line, by their names in Python."""

WorkersOption = Annotated[int | None, typer.Option(min=1, max=MAX_WORKERS, help="Threads. Default: one a core.")]


def with_group(command: Command, group: str, options: Mapping[str, Any]) -> Command:
    """Typer sees `options` in place of the keyword-only parameter `group`, and the command gets them there as `Given`.

    An option whose name the command has for a parameter of its own is left out.
    """
    own = inspect.signature(command).parameters
    added = [_parameter(name, annotation) for name, annotation in options.items() if name not in own]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        values = {option.name: arguments.pop(option.name) for option in added}
        command(**arguments, **{group: {name: x for name, x in values.items() if _is_given(x)}})

    shown = list(own.values())
    place = list(own).index(group)
    shown[place : place + 1] = added
    wrapper.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    return wrapper


def _is_given(value: object) -> bool:
    """Whether the user typed the option. A 0 counts, although it equals False."""
    return value is not False and value not in (None, [])


def _parameter(name: str, annotation: Any) -> inspect.Parameter:
    default = False if get_args(annotation)[0] is bool else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
