"""Shards that hold their rows as one array: `npy` and `safetensors`."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.formats.layouts.base import Format, Pieces, Place, Sample, Writer, npy_header, raw, to_npy
from minddata.formats.manifest import Record
from minddata.formats.staging import GrowingFile, Stage

ALIGNMENT = 64
_SAFETENSORS_KINDS = {"f": "F", "i": "I", "u": "U"}


class Stacked(Format):
    """The record's first file ends with the rows, one after another."""

    one_shape = True

    def encode(self, sample: Sample, row: Array) -> Pieces:
        return (raw(row),)

    def places(self, record: Record) -> Iterable[Place]:
        size, rows = self.image.nbytes or 0, len(record.paths)
        return (Place(0, record.files[0].size - (rows - row) * size, size) for row in range(rows))

    def decode(self, data: Array) -> Array:
        dtype, shape = self._row()
        row: Array = data.view(dtype).reshape(shape)
        return row

    def _row(self) -> tuple[Any, Any]:
        return self.image.dtype, self.image.shape


class StackWriter(Writer):
    """`start(labels)` gives what precedes the rows. It is written as if none would be skipped, and mended if any is."""

    def __init__(self, file: GrowingFile, samples: Sequence[Sample], start: Callable[[Sequence[int]], bytes]) -> None:
        self.labels: list[int] = []
        self._planned = len(samples)
        self._start = start
        self._file = file
        file.append(start([sample.label for sample in samples]))

    def add(self, sample: Sample, pieces: Pieces) -> None:
        self._file.append(*pieces)
        self.labels.append(sample.label)

    def finish(self) -> list[tuple[int, int]]:
        self._file.finish(None if len(self.labels) == self._planned else self._start(self.labels))
        return []


class Npy(Stacked):
    def names(self, shard: int, samples: Iterable[Sample]) -> tuple[str, str]:
        return f"image-{shard:05d}.npy", f"label-{shard:05d}.npy"

    def writer(self, stage: Stage, shard: int, samples: Sequence[Sample]) -> Writer:
        dtype, shape = self._row()
        images, labels = self.names(shard, samples)

        class WithLabels(StackWriter):
            def finish(self) -> list[tuple[int, int]]:
                spans = super().finish()
                stage.add(labels, *to_npy(np.array(self.labels, "<i4")))
                return spans

        return WithLabels(stage.start(images), samples, lambda added: npy_header(dtype, (len(added), *shape)))


class Safetensors(Stacked):
    """The labels come before the images, which keeps both aligned whatever the size of a row."""

    def names(self, shard: int, samples: Iterable[Sample]) -> tuple[str]:
        return (f"shard-{shard:05d}.safetensors",)

    def encode(self, sample: Sample, row: Array) -> Pieces:
        if row.dtype.kind not in "biuf" or row.dtype.itemsize > 8:
            raise DataError(f"safetensors has no type {row.dtype}. Cast the result, or use the npy format.")
        return super().encode(sample, row)

    def writer(self, stage: Stage, shard: int, samples: Sequence[Sample]) -> Writer:
        longest = 8 + len(self._header(len(samples))) + 4 * len(samples)
        rows_at = longest + -longest % ALIGNMENT

        def start(labels: Sequence[int]) -> bytes:
            header = self._header(len(labels)).ljust(rows_at - 8 - 4 * len(labels))
            return len(header).to_bytes(8, "little") + header + np.array(labels, "<i4").tobytes()

        return StackWriter(stage.start(*self.names(shard, samples)), samples, start)

    def _header(self, rows: int) -> bytes:
        dtype, shape = self._row()
        name = "BOOL" if dtype.kind == "b" else f"{_SAFETENSORS_KINDS[dtype.kind]}{8 * dtype.itemsize}"
        middle, end = 4 * rows, (4 + (self.image.nbytes or 0)) * rows
        label = {"dtype": "I32", "shape": [rows], "data_offsets": [0, middle]}
        image = {"dtype": name, "shape": [rows, *shape], "data_offsets": [middle, end]}
        return json.dumps({"label": label, "image": image}).encode()
