"""Choosing the source for a path on the command line. Each source registers itself with `opens`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from minddata.datasets.dataset import Dataset
from minddata.formats.locations import split_query

Flags = Mapping[str, Any]
"""The command line's flags, by their names in Python."""
Open = TypeVar("Open", bound=Callable[..., Dataset])


class Opener(NamedTuple):
    kind: str
    """What messages call such a path, as in "a table"."""
    endings: tuple[str, ...]
    is_asked_for: Callable[[str, Flags], bool]
    """Whether the flags ask for this source, whatever the path's ending."""
    open: Callable[..., Dataset]
    """Takes the path, and each flag that goes with it as a keyword."""
    for_all_splits: Flags
    """The flags that make this source give the rows of all splits, and the column "split"."""


_openers: list[Opener] = []


def opens(
    kind: str,
    *endings: str,
    is_asked_for: Callable[[str, Flags], bool] = lambda path, flags: False,
    for_all_splits: Flags | None = None,
) -> Callable[[Open], Open]:
    """Register a dataset's class, or a function that makes one, for the job, `check`, `stats` and `preview`."""

    def register(open: Open) -> Open:
        _openers.append(Opener(kind, endings, is_asked_for, open, for_all_splits or {}))
        return open

    return register


def opener_for(path: str, flags: Flags) -> Opener | None:
    name = "" if os.path.isdir(path) else split_query(path)[0].lower().rstrip("}")  # A pattern may end in braces.
    by_flags = [opener for opener in _openers if opener.is_asked_for(path, flags)]
    by_ending = [opener for opener in _openers if name.endswith(opener.endings)]
    return next(iter(by_flags + by_ending), None)
