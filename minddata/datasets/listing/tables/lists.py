"""Cells that hold several labels: typed lists, text with a separator, and lists that were saved as text."""

import ast
import json
import re
import reprlib
from collections.abc import Container
from typing import Any

from minddata.datasets.listing.tables.cells import Column, as_text

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[+-]?[0-9.][0-9.eE+-]*+""")
_LIST = re.compile(rf"[\[({{]\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+[\])}}]")
"""A list as Python, JSON or NumPy writes it. NumPy puts no commas between the items."""
_NEST = re.compile(r"[\[{].*[,:'\"].*[\]}]", re.DOTALL)


def as_lists(column: Column, separator: str | None, classes: Container[str]) -> list[Any] | None:
    """A list of labels for each row. None if the column has one label in each cell."""
    if list in column.kinds:
        return [cell if isinstance(cell, list) else _split(as_text(cell), separator) for cell in column.cells]
    texts = list(map(as_text, column.cells))
    bracketed = (text for text in set(texts) if text.endswith(("]", ")", "}")) and text not in classes)
    if any(_LIST.fullmatch(text) or _NEST.fullmatch(text) for text in bracketed):
        return [_parsed(text, column, index) for index, text in enumerate(texts)]
    return [_split(text, separator) for text in texts] if separator else None


def _split(text: str, separator: str | None) -> list[str]:
    return [item for item in (text.split(separator) if separator else [text]) if item.strip()]


def _parsed(text: str, column: Column, index: int) -> list[str]:
    try:
        if not text or _LIST.fullmatch(text):
            return list(map(_unquoted, _ITEM.findall(text)))
    except (ValueError, SyntaxError):
        pass
    raise ValueError(
        f'{column.where(index)}: "{column.name}" holds lists as text, but {reprlib.repr(text)} is no plain list such '
        "as ['cat', 'dog']. Mend it or, if each cell is one class, list them in class_indexing."
    )


def _unquoted(item: str) -> str:
    return str(ast.literal_eval(item) if item[0] == "'" else json.loads(item) if item[0] == '"' else item)
