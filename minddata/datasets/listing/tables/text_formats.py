"""Tables in CSV, TSV or JSON Lines."""

import csv
import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

from minddata.core.text import decode_text
from minddata.datasets.listing.tables.cells import Table, WantedColumns, column_key

NumberedLines = Iterator[tuple[int, list[Any]]]
"""Rows of cells, each with the number of the line that it starts on."""

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 100
MAX_CELL_LENGTH = 1 << 24
JSON_ENDINGS = ".jsonl", ".ndjson", ".json"


def text_table(path: str, content: bytes, wanted: WantedColumns, encoding: str) -> Table:
    text = decode_text(content, encoding)
    if wanted.is_list:
        return _list_table(path, text, wanted.image)
    if "\0" in text[:100]:
        raise ValueError('it is not text, or needs encoding="utf-16-le". Tables are CSV, TSV, JSON Lines or .parquet')
    is_json = path.lower().endswith(JSON_ENDINGS)
    header, rows = _json_rows(text, wanted) if is_json else _csv_rows(text, wanted)
    places, numbers = wanted.found_in(header), []
    cells: dict[str, list[Any]] = {name: [] for name in places}
    for number, row in rows:
        numbers.append(number)
        for name, place in places.items():
            cells[name].append(row[place] if place < len(row) else "")
    return Table(path, cells, numbers, types=dict.fromkeys(cells) if is_json else {})


def _list_table(path: str, text: str, column: str) -> Table:
    """A table of one path on each line. Quotes are removed, since Windows and spreadsheets add them to paths."""
    if "\0" in text:
        raise ValueError('it is not text with a path on each line, or needs encoding="utf-16-le"')
    lines = enumerate(map(str.strip, io.StringIO(text, newline=None)), 1)
    cells = {number: line[1:-1] if line[0] == line[-1] == '"' else line for number, line in lines if line}
    return Table(path, {column: list(cells.values())}, list(cells))


def _json_rows(text: str, wanted: WantedColumns) -> tuple[list[str], NumberedLines]:
    objects: list[tuple[int, dict[str, Any]]] = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise ValueError(f"line {number} is not JSON ({cause}). Write one object a line") from None
        if not isinstance(row, dict):
            raise ValueError(f"line {number} is not an object in {{}}. Write one a line")
        objects.append((number, row))
    if not objects:
        raise ValueError("it is empty")
    keys = list(dict.fromkeys(key for _, row in objects for key in row))
    header = [keys[place] for place in set(wanted.found_in(keys).values())]
    return header, ((number, list(map(row.get, header))) for number, row in objects)


def _csv_rows(text: str, wanted: WantedColumns) -> tuple[list[str], NumberedLines]:
    """The header and the rows below it. The separator is guessed, and title rows are skipped.

    The header is the row that names the image's column. Among several, it is the one that names the most other wanted
    columns, and then the widest.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))

    image_keys, other_keys = set(wanted.image_keys), set(map(column_key, (*wanted.others, *wanted.optional)))

    def names_image(row: list[str]) -> bool:
        return not image_keys.isdisjoint(map(column_key, row))

    def merit(candidate: tuple[str, int, list[str]]) -> tuple[bool, int, int, int]:
        _, line, row = candidate
        return names_image(row), len(other_keys.intersection(map(column_key, row))), _width(row), -line

    candidates = []
    for separator in SEPARATORS:
        first = list(itertools.islice(_records(text[:MAX_CELL_LENGTH], separator, strict=False), MAX_TITLE_ROWS))
        naming = [(line, row) for line, row in first if names_image(row)]
        candidates += [(separator, line, row) for line, row in naming[:2] or first]
    if not candidates:
        raise ValueError("it is empty")
    separator, header_line, header = max(candidates, key=merit)
    rows = ((line, row) for line, row in _records(text, separator, strict=True) if line > header_line)
    return header, _below(header, rows)


def _records(text: str, separator: str, *, strict: bool) -> NumberedLines:
    """The rows that are not empty, with their cells stripped."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}. Is a quote left open?") from None


def _width(row: list[str]) -> int:
    """The number of cells up to the last filled one. Earlier ones may be empty, as pandas' index has no name."""
    return max(place for place, cell in enumerate(row, 1) if cell)


def _below(header: list[str], rows: NumberedLines) -> NumberedLines:
    width = _width(header)
    for number, row in rows:
        if any(row[width:]):
            raise ValueError(f"line {number} has more cells than the header. Put quotes around text with a separator")
        if row != header:  # Concatenated files repeat the header.
            yield number, row
