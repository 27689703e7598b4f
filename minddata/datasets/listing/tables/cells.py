"""One file's table, whatever its format. A cell is text in CSV, and any Python value in JSON Lines and Parquet."""

import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.names import without_secrets
from minddata.formats.storage import Folder, Status

IMAGE_FOLDER_COLUMNS = "file_name", "image_file_name"
"""What Hugging Face's metadata.jsonl and metadata.csv call the column that becomes `image`."""
CATEGORY_KEYS = "category", "categories", "category_id", "label", "labels"
"""What a column of objects may call their classes."""

Where = Callable[[int], str]
"""Gives a row's file and line, for error messages."""


class WantedColumns(NamedTuple):
    image: str
    others: Sequence[str]
    optional: Sequence[str]
    is_list: bool = False
    """Whether the file has no header, and each line is the image's cell."""

    @property
    def image_keys(self) -> list[str]:
        """The keys that the image's column may have, with the best first."""
        return [column_key(self.image), *(IMAGE_FOLDER_COLUMNS if self.image == "image" else ())]

    def found_in(self, header: Sequence[str]) -> dict[str, int]:
        """The index of each wanted column in the header, ignoring letter case and spaces."""
        by_key = defaultdict(list)
        for place, name in enumerate(header):
            by_key[column_key(name)].append(place)
        places, needed = {}, {self.image, *self.others}
        for name in self.image, *self.others, *self.optional:
            keys = self.image_keys if name == self.image else [column_key(name)]
            alike = next((by_key[key] for key in keys if key in by_key), [])
            alike = [place for place in alike if header[place] == name] or alike
            if len(alike) > 1:
                raise ValueError(f'it has {len(alike)} columns named "{name}"')
            if alike:
                places[name] = alike[0]
            elif name in needed:
                names = ", ".join(reprlib.repr(without_secrets(own)) for own in header[:20])
                raise ValueError(f'it has no column "{name}", only {names}. Name yours with image= and label=')
        return places


class RowGroup(NamedTuple):
    """One row group of a Parquet file whose `column` holds image files' bytes."""

    folder: Folder
    name: str
    status: Status
    metadata: Any
    number: int
    column: str


class Table(NamedTuple):
    path: str
    cells: dict[str, list[Any]]
    """The columns, by the names that were asked for. A column with images in `groups` has their names as cells."""
    numbers: Sequence[int]
    """The number that errors give for each row: its line or, if `unit` is "row", its position."""
    unit: str = "line"
    types: Mapping[str, np.dtype[Any] | None] = {}
    """The columns whose cells have types, each with the dtype of its numbers if the file states one."""
    class_names: Mapping[str, list[str]] = {}
    """The class names of each column whose cells are indices into them, as Hugging Face stores classes."""
    groups: Mapping[str, Sequence[RowGroup]] = {}
    class_numbers: Sequence[int] = ()
    """The label of each of the `class_names`, if that is not simply its index."""


class Column(NamedTuple):
    name: str
    cells: Sequence[Any]
    where: Where
    is_typed: bool = False
    """Whether the file tells text from numbers, so that nothing need be guessed."""
    dtype: np.dtype[Any] | None = None

    @property
    def kinds(self) -> set[type]:
        return set(map(type, self.cells)) - {type(None)}

    @property
    def is_text(self) -> bool:
        return self.is_typed and self.kinds <= {str}


def as_text(cell: Any) -> str:
    """The cell as stripped text. None and NaN give ""."""
    return "" if cell is None or cell != cell else str(cell).strip()


def by_field(cell: Any) -> Any:
    """A list of dicts as a dict of lists. Hugging Face writes the objects of an image in either way."""
    if not isinstance(cell, list) or not all(isinstance(item, dict) for item in cell):
        return cell
    return {key: [item.get(key) for item in cell] for key in dict.fromkeys(key for item in cell for key in item)}


def holds_dicts(column: Column) -> bool:
    firsts = (cell[0] for cell in column.cells if isinstance(cell, list) and cell)
    return dict in column.kinds or any(isinstance(first, dict) for first in firsts)


def column_key(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
