"""What the readers of annotation files share: list files, class names that repeat, and quoting a file in an error."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from minddata.core.text import decode_text

MAX_QUOTED = 600


def lines_in(listing: str) -> list[str]:
    """The lines of a list file, stripped, and without the empty ones."""
    try:
        with open(listing, "rb") as file:
            return list(filter(None, map(str.strip, decode_text(file.read()).splitlines())))
    except ValueError as error:
        raise ValueError(f"{listing}: {error}") from None


def with_distinct_names(classes: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """The (name, label) pairs, with the label appended to each name that has several labels.

    >>> with_distinct_names([("nut", 0), ("bolt", 1), ("nut", 7)])
    [('nut (0)', 0), ('bolt', 1), ('nut (7)', 7)]
    """
    pairs = list(classes)
    uses = Counter(name for name, _ in set(pairs))
    return [(name if uses[name] == 1 else f"{name} ({label})", label) for name, label in pairs]


def shortened(cause: object) -> str:
    """A cause that quotes a file may be as long as that file, so a long one loses its middle."""
    text, half = str(cause), MAX_QUOTED // 2
    return text if len(text) <= MAX_QUOTED else f"{text[:half]} ... {text[-half:]}"
