"""What each format provides."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.formats.layouts.encodings import ENCODINGS, ByteChunks, Encoding
from minddata.formats.layouts.npy import padded_npy_header, raw
from minddata.formats.manifest import Manifest, Record
from minddata.formats.staging import Staging


class SampleInfo(NamedTuple):
    number: int
    """A number that is unique in the folder. Until an update, it is the row's index among the job's inputs."""
    path: str
    label: int
    renamed: bool
    """Whether the path cannot serve as an output file's name."""


class Extent(NamedTuple):
    """Where a row is stored. `file` is an index into the record's files."""

    file: int
    offset: int
    size: int


class Writer:
    """Takes the rows of one shard, in order."""

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        raise NotImplementedError

    def add_cell(self, sample: SampleInfo, column: str, value: Array, chunks: ByteChunks) -> list[Any] | None:
        """Store a cell with its row and return [file name, offset, size], or return None to leave it to a column file.

        The writer may fill in the offset later, as late as in `finish`.
        """
        return None

    def finish(self) -> list[tuple[int, int]]:
        """Returns the record's `spans`."""
        return []


class Format:
    one_shape: ClassVar[bool] = False
    """Whether all rows must have the same shape and dtype."""
    mirrors_source: ClassVar[bool] = False
    encodings: ClassVar[tuple[str, ...]] = ("npy",)
    """The encodings that the format's images may have. The first is the default."""
    numbers_classes: ClassVar[bool] = False
    """Whether its shards depend on the list of all classes, so that another list means writing them all again."""
    is_annotated_set: ClassVar[bool] = False
    """Whether it has splits, and holds a row's other columns only as its `entry`, with instances as outlines."""
    bytes_around_row: ClassVar[int] = 0
    """Roughly the disk space that the format adds to each row, for the estimate of a job's size."""

    def __init__(self, manifest: Manifest) -> None:
        self.image, self.schema = manifest.image, manifest.schema
        self.classes, self.quality = manifest.classes, manifest.quality
        self.encoding = ENCODINGS[manifest.encode or self.encodings[0]]

    def check(self) -> None:
        """Raise a ValueError if the format cannot hold the job's columns."""

    @functools.cached_property
    def cell_columns(self) -> list[str]:
        """The schema's other columns that have `cells` in a record."""
        return [] if self.is_annotated_set else list(self.schema.others)

    @functools.cached_property
    def masks(self) -> dict[str, Encoding]:
        """The mask columns whose cells are whole files, such as PNGs, each with its encoding."""
        return dict.fromkeys(self.schema.columns_with("mask"), ENCODINGS["png"]) if self.encoding.is_picture else {}

    def clashes(self, paths: Iterable[str]) -> frozenset[int]:
        """The indices of the inputs whose paths cannot serve as file names, so that they must be `renamed`."""
        return frozenset()

    def names(self, shard: int, samples: Iterable[SampleInfo]) -> Iterable[str]:
        """The files that this shard may come to have."""
        return [self.column_file(shard, column) for column in self.cell_columns]

    def column_file(self, shard: int, column: str) -> str:
        return f"{self.schema.file_names[column]}-{shard:05d}.npy"

    def column_header(self, column: str, dtype: np.dtype[Any], shape: tuple[int, ...], size: int) -> bytes:
        """The `size` bytes that precede the array in a column's file."""
        return padded_npy_header(dtype, shape, size)

    def encode(self, sample: SampleInfo, row: Array) -> ByteChunks:
        """The stored form of a contiguous row. This runs on a worker."""
        return self.framed(sample, self.encoding.encode(row, self.quality))

    def encode_again(self, sample: SampleInfo, row: Array, stored: Array) -> ByteChunks:
        """The stored form of a row that moves to another shard. Its old bytes, `stored`, are reused where possible."""
        return self.framed(sample, (stored,))

    def framed(self, sample: SampleInfo, encoded: ByteChunks) -> ByteChunks:
        """An encoded image with whatever the format puts around it, such as tar headers."""
        return encoded

    def encode_cell(self, column: str, value: Array) -> ByteChunks:
        """The stored form of a cell that holds numbers."""
        return self.masks[column].encode(value) if column in self.masks else (raw(value),)

    def entry(self, row: Sequence[Any]) -> str | None:
        """What the record keeps of a row for the `indexes`. It must not depend on the row's name. Runs on a worker."""
        return None

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        """A writer for one shard. `samples` are the planned rows, some of which may be skipped and never added."""
        raise NotImplementedError

    @property
    def indexes(self) -> Sequence[str]:
        """The files that may describe all shards together."""
        return ()

    def write_indexes(self, staging: Staging, records: Callable[[], Iterator[Record]]) -> None:
        """Stage the `indexes`. Each call of `records` starts a new pass through the records of all shards."""

    def extents(self, record: Record) -> Iterable[Extent]:
        """Where each row is stored. By default all rows lie in the record's first file."""
        return (Extent(0, offset, size) for offset, size in record.spans)

    def decode(self, data: Array) -> Array:
        """The image that a row's stored bytes hold."""
        row, shape = self.encoding.decode(data), self.image.shape or ()
        if self.encoding.is_picture and len(shape) == 2:
            return np.ascontiguousarray(row[..., 0])
        # WebP stores grey as three equal channels.
        return np.ascontiguousarray(row[..., :1]) if self.encoding.is_picture and shape[2:] == (1,) else row

    def decode_cell(self, column: str, spec: TensorSpec, data: Array) -> Array:
        known: Any = spec  # A cell's dtype and shape are always known.
        values = raw(self.masks[column].decode(data)) if column in self.masks else data
        value: Array = values.view(known.dtype).reshape(known.shape)
        return value


def size_of(chunks: ByteChunks) -> int:
    return sum(map(len, chunks))
