"""Folders of pictures: `jpg`, `png` and `webp`. `metadata.jsonl` has their further columns, for other tools."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.formats.layouts.hugging_face import with_objects
from minddata.formats.layouts.mirrored import Mirrored
from minddata.formats.manifest import Record
from minddata.formats.schema import unused
from minddata.formats.staging import Staging

METADATA = "metadata.jsonl"


class Pictures(Mirrored):
    @property
    def indexes(self) -> Sequence[str]:
        return [METADATA] if self.schema.others else []

    def entry(self, row: Sequence[Any]) -> str | None:
        if not self.indexes:
            return None
        columns = zip(self.schema.others.items(), row[1:], strict=True)
        values = {name: value for (name, role), value in columns if _is_listed(role, value)}
        return json.dumps(with_objects(self.schema, values, row[0].shape[:2]), default=as_json)

    def write_indexes(self, staging: Staging, records: Callable[[], Iterator[Record]]) -> None:
        # Shards of version 2 have no entries.
        if self.indexes and all(len(record.entries) == len(record.paths) for record in records()):
            staging.add_all(METADATA, (line for record in records() for line in self._lines(record)))

    def _lines(self, record: Record) -> Iterator[bytes]:
        names = {label: name for name, label in self.classes.items() if isinstance(label, int)}
        keys = ["file_name", *(f"{self.schema.file_names[column]}_file_name" for column in self.masks)]
        for extent, label, entry in zip(self.extents(record), record.labels, record.entries, strict=True):
            line: dict[str, Any] = {key: record.files[file].name for file, key in enumerate(keys, extent.file)}
            if self.schema.has_labels:
                line["label"] = names.get(label) if names else label
            for column, cell in json.loads(entry).items():
                if names and isinstance(cell, dict) and "category" in cell:
                    cell["category"] = [names.get(each, str(each)) for each in cell["category"]]
                line[unused(column, line)] = cell
            yield json.dumps(line).encode() + b"\n"


class JpegFiles(Pictures):
    encodings = ("jpg",)


class PngFiles(Pictures):
    encodings = ("png",)


class WebpFiles(Pictures):
    encodings = ("webp",)


def as_json(value: Array) -> Any:
    """The array as JSON data. Floats get their shortest digits, and NaN and infinity become None."""
    if value.dtype.kind != "f":
        return value.tolist()
    return np.where(np.isfinite(value), value.astype(str).astype(float), np.array(None)).tolist()


def _is_listed(role: str | None, value: Array) -> bool:
    """Whether a value goes into `metadata.jsonl`. Masks, tensors and files' bytes are too large for a line of text."""
    if role or value.dtype.kind == "U":
        return role not in ("mask", "instances", "target")
    return value.ndim == 0 or (value.ndim == 1 and value.dtype != np.uint8)
