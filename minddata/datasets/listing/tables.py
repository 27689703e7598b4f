"""The cells of a table in CSV, TSV or JSON Lines. Each is text as it was written, or a list of texts."""

import csv
import io
import itertools
import json
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Cell = str | list[str]

SEPARATORS = ",\t;|"
MAX_TITLE_ROWS = 100
MAX_CELL_LENGTH = 1 << 24
JSON_ENDINGS = ".jsonl", ".ndjson", ".json"


class Wanted(NamedTuple):
    needed: Sequence[str]
    optional: Sequence[str]

    def found_in(self, header: Sequence[str]) -> dict[str, int]:
        """Where each stands, whatever its letter case and spaces."""
        places, keys = {}, list(map(_key, header))
        for name in *self.needed, *self.optional:
            alike = [place for place, key in enumerate(keys) if key == _key(name)]
            alike = [place for place in alike if header[place] == name] or alike
            if len(alike) > 1:
                raise ValueError(f'it has {len(alike)} columns named "{name}"')
            if alike:
                places[name] = alike[0]
            elif name in self.needed:
                names = ", ".join(map(reprlib.repr, header[:20]))
                raise ValueError(f'it has no column "{name}", only {names}. Name yours with image= and label=')
        return places


class Table(NamedTuple):
    path: str
    cells: dict[str, list[Cell]]
    """By the names that were asked for."""
    numbers: Sequence[int]
    """Of each row's line or, for the unit "row", of the row."""
    unit: str = "line"


def text_table(path: str, content: bytes, wanted: Wanted, encoding: str) -> Table:
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        example = 'such as encoding="cp1252" or "utf-16"'
        raise ValueError(f"byte {error.start} is not {encoding} text. Say what the file is in, {example}") from None
    if "\0" in text[:100]:
        raise ValueError('it is not text, or needs encoding="utf-16-le". Tables are CSV, TSV, JSON Lines or .parquet')
    is_json = path.lower().endswith(JSON_ENDINGS)
    header, rows = _json_rows(text, wanted) if is_json else _csv_rows(text, wanted.needed[0])
    places, numbers = wanted.found_in(header), []
    cells: dict[str, list[Cell]] = {name: [] for name in places}
    for number, row in rows:
        numbers.append(number)
        for name, place in places.items():
            cells[name].append(as_cell(row[place]) if place < len(row) else "")
    return Table(path, cells, numbers)


def as_cell(value: Any) -> Cell:
    """A missing value is empty text."""
    return [_text(item) for item in value] if isinstance(value, list) else _text(value)


def _text(value: Any) -> str:
    return "" if value is None or value != value else str(value).strip()


def _key(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


Rows = Iterator[tuple[int, list[Any]]]


def _json_rows(text: str, wanted: Wanted) -> tuple[list[str], Rows]:
    objects = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            objects += [(number, json.loads(line, parse_float=str))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"line {number} is not JSON ({getattr(error, 'msg', error)}). Write one object a line"
            ) from None
        if objects and not isinstance(objects[-1][1], dict):
            raise ValueError(f"line {number} is not an object in {{}}. Write one a line")
    if not objects:
        raise ValueError("it is empty")
    keys = list(dict.fromkeys(key for _, row in objects for key in row))
    header = [keys[place] for place in set(wanted.found_in(keys).values())]
    return header, ((number, list(map(row.get, header))) for number, row in objects)


def _csv_rows(text: str, image: str) -> tuple[list[str], Rows]:
    """The header is the first row that names the image's column, under the separator that gives it most cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    candidates = [
        (_key(image) in map(_key, row), sum(map(bool, row)), -number, separator, row)
        for separator in SEPARATORS
        for number, row in _first_rows(text, separator, image)
    ]
    if not candidates:
        raise ValueError("it is empty")
    *_, last_line, separator, header = max(candidates, key=lambda candidate: candidate[:3])
    rows = itertools.dropwhile(lambda row: row[0] <= -last_line, _records(text, separator, strict=True))
    return [name.strip() for name in header], _below(header, rows)


def _first_rows(text: str, separator: str, image: str) -> list[tuple[int, list[str]]]:
    rows = list(itertools.islice(_records(text[:MAX_CELL_LENGTH], separator, strict=False), MAX_TITLE_ROWS))
    return [row for row in rows if _key(image) in map(_key, row[1])][:2] or rows


def _records(text: str, separator: str, *, strict: bool) -> Rows:
    """Those that are not empty, each with the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}. Is a quote left open?") from None


def _below(header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Rows:
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    for number, row in rows:
        if any(map(str.strip, row[width:])):
            raise ValueError(f"line {number} has more cells than the header. Put quotes around text with a separator")
        if row != header:  # Files that were joined repeat it.
            yield number, row
