"""Shards that hold their rows as one array: `npy` and `safetensors`."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.formats.layouts.base import Extent, Format, SampleInfo, Writer
from minddata.formats.layouts.encodings import ByteChunks
from minddata.formats.layouts.npy import npy_header, raw, to_npy
from minddata.formats.manifest import Record
from minddata.formats.staging import GrowingFile, Staging

ALIGNMENT = 64
_LENGTH_BYTES = 8
"""A safetensors file begins with its header's length."""
_SAFETENSORS_KINDS = {"f": "F", "i": "I", "u": "U"}


class StackedFormat(Format):
    """The record's first file ends with the rows, one after another."""

    one_shape = True

    def encode(self, sample: SampleInfo, row: Array) -> ByteChunks:
        return (raw(row),)

    def extents(self, record: Record) -> Iterable[Extent]:
        size, rows = self.image.nbytes or 0, len(record.paths)
        return (Extent(0, record.files[0].size - (rows - row) * size, size) for row in range(rows))

    def decode(self, data: Array) -> Array:
        dtype, shape = self._row()
        row: Array = data.view(dtype).reshape(shape)
        return row

    def _row(self) -> tuple[Any, Any]:
        return self.image.dtype, self.image.shape


class StackWriter(Writer):
    """Writes a header and then the rows. `start(labels)` gives the header.

    The header is first written as if no row would be skipped, and is written again if any row was.
    """

    def __init__(
        self,
        file: GrowingFile,
        samples: Sequence[SampleInfo],
        start: Callable[[Sequence[int]], bytes],
        on_finish: Callable[[Sequence[int]], None] = lambda labels: None,
    ) -> None:
        self._file, self._start, self._on_finish = file, start, on_finish
        self._planned = len(samples)
        self._labels: list[int] = []
        file.append(start([sample.label for sample in samples]))

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        self._file.append(*chunks)
        self._labels.append(sample.label)

    def finish(self) -> list[tuple[int, int]]:
        self._file.finish(None if len(self._labels) == self._planned else self._start(self._labels))
        self._on_finish(self._labels)
        return []


class Npy(StackedFormat):
    def names(self, shard: int, samples: Iterable[SampleInfo]) -> list[str]:
        labels = [f"label-{shard:05d}.npy"] if self.schema.has_labels else []
        return [f"image-{shard:05d}.npy", *labels, *super().names(shard, samples)]

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        dtype, shape = self._row()
        names = self.names(shard, samples)

        def write_labels(labels: Sequence[int]) -> None:
            if self.schema.has_labels:
                staging.add(names[1], *to_npy(np.array(labels, "<i4")))

        return StackWriter(
            staging.start(names[0]), samples, lambda labels: npy_header(dtype, (len(labels), *shape)), write_labels
        )


class Safetensors(StackedFormat):
    """The labels come before the images, which keeps both aligned whatever the size of a row."""

    def names(self, shard: int, samples: Iterable[SampleInfo]) -> list[str]:
        return [f"shard-{shard:05d}.safetensors", *super().names(shard, samples)]

    def column_file(self, shard: int, column: str) -> str:
        return super().column_file(shard, column).removesuffix("npy") + "safetensors"

    def column_header(self, column: str, dtype: np.dtype[Any], shape: tuple[int, ...], size: int) -> bytes:
        return _with_length(_tensors({self.schema.file_names[column]: (dtype, shape)}), size)

    def encode(self, sample: SampleInfo, row: Array) -> ByteChunks:
        if row.dtype.kind not in "biuf" or row.dtype.itemsize > 8:
            raise DataError(f"safetensors has no type {row.dtype}. Cast the result, or use the npy format.")
        return super().encode(sample, row)

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        longest = _LENGTH_BYTES + len(self._header(len(samples))) + 4 * len(samples)
        rows_at = longest + -longest % ALIGNMENT

        def start(labels: Sequence[int]) -> bytes:
            data = np.array(labels, "<i4").tobytes() if self.schema.has_labels else b""
            return _with_length(self._header(len(labels)), rows_at - len(data)) + data

        return StackWriter(staging.start(self.names(shard, samples)[0]), samples, start)

    def _header(self, rows: int) -> bytes:
        dtype, shape = self._row()
        labels = {"label": (np.dtype(np.int32), (rows,))} if self.schema.has_labels else {}
        return _tensors({**labels, "image": (dtype, (rows, *shape))})


def _tensors(tensors: Mapping[str, tuple[np.dtype[Any], tuple[int, ...]]]) -> bytes:
    """The header of a safetensors file that holds these tensors, one after another."""
    entries, end = {}, 0
    for name, (dtype, shape) in tensors.items():
        kind = "BOOL" if dtype.kind == "b" else f"{_SAFETENSORS_KINDS[dtype.kind]}{8 * dtype.itemsize}"
        start, end = end, end + dtype.itemsize * math.prod(shape)
        entries[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    return json.dumps(entries).encode()


def _with_length(header: bytes, size: int) -> bytes:
    length = size - _LENGTH_BYTES
    return length.to_bytes(_LENGTH_BYTES, "little") + header.ljust(length)
