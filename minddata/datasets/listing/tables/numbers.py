"""Which cells are numbers. A column is numbers only if all of it is, and 007 is not a number."""

import math
import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from minddata.datasets.listing.tables.cells import Column

NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,17})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
WHOLE = re.compile(r"[+-]?[0-9]+")
WITH_COMMA = re.compile(r"[+-]?[0-9]+(([.\s'][0-9]{3})*,[0-9]+|([,\s'][0-9]{3})+(\.[0-9]+)?)")
"""A decimal comma, or a mark between thousands."""
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
WITH_ZEROS = re.compile(r"0[0-9]+")
_NO_NUMBER = re.compile(
    r"(?i)|[+-]?(nan|inf)|n[/.]?a\.?|<na>|null|none|missing|\\n|#n/a|#[a-z/0]+[!?]|[-\u2013\u2014?.]"
)
"""What pandas, R, databases, spreadsheets and people write where a number is missing."""

Number = int | float


def numbers_among(column: Column, texts: Iterable[str], pattern: re.Pattern[str] = NUMBER) -> dict[str, Number]:
    """The value of each of this column's texts that is a number."""
    numbers = {text: int(text) if WHOLE.fullmatch(text) else float(text) for text in texts if pattern.fullmatch(text)}
    if not column.is_typed:
        _check_points(column, numbers)
    typed = (cell for cell in column.cells if type(cell) is int or (type(cell) is float and math.isfinite(cell)))
    return numbers | {str(cell): cell for cell in typed if column.is_typed}


def _check_points(column: Column, numbers: Mapping[str, Number]) -> None:
    """Refuse 1.200 beside 2. A program that writes 2 would write 1.2, so that point may mark thousands."""
    pointed = [text for text, number in numbers.items() if isinstance(number, float)]
    if len(pointed) < len(numbers) and all(map(_THOUSANDS.fullmatch, pointed)):
        padded = {text for text in pointed if text.endswith("0")}
        for index, cell in enumerate(column.cells if padded else ()):
            if isinstance(cell, str) and cell in padded:
                meanings = f"{float(cell)} or {cell.replace('.', '')}"
                raise ValueError(f"{column.where(index)}: is {cell} {meanings}? Write the one that you mean.")


def gaps_among(texts: Collection[str], numbers: Collection[str]) -> set[str]:
    """The texts that stand for a missing number. Among names, such as those of countries, NA is a name."""
    gaps = {text for text in texts if text not in numbers and _NO_NUMBER.fullmatch(text)}
    others = [text for text in texts if text not in gaps]
    are_numbers = all(text in numbers or NUMBER.fullmatch(text) or WHOLE.fullmatch(text) for text in others)
    return gaps if others and are_numbers else gaps & {""}


def stray_words(texts: Collection[str], numbers: Collection[str]) -> set[str]:
    """The texts that are not numbers, if the column was probably meant to hold only numbers."""
    words = {text for text in texts if text not in numbers}
    are_few = len(words) < len(numbers) and not any(map(WITH_ZEROS.fullmatch, words))
    return words if are_few or all(map(WITH_COMMA.fullmatch, words)) else set()


def whole_dtype(column: Column, numbers: Collection[Number]) -> np.dtype[np.integer]:
    """int64 or else uint64, whichever holds all the numbers."""
    least, most = min(numbers, default=0), max(numbers, default=0)
    for dtype in np.int64, np.uint64:
        if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max:
            return np.dtype(dtype)
    where = column.where(column.cells.index(max(least, most, key=abs)))
    raise ValueError(f'{where}: the number in "{column.name}" does not fit in 64 bits. Write the column as text.')


def float_dtype(numbers: Iterable[Number]) -> type[np.floating]:
    """float32, unless that would round a whole number or make a number infinite."""
    is_too_large = (abs(number) > (2**24 if isinstance(number, int) else 3e38) for number in numbers)
    return np.float64 if any(is_too_large) else np.float32
