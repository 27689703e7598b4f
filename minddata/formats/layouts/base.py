"""What each format provides, and the `.npy` encoding that several of them use."""

import functools
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from minddata.core.errors import BadFileError
from minddata.core.forks import Lock
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.formats.manifest import Record
from minddata.formats.staging import Stage

Pieces = Sequence[Any]
"""Buffers that are written one after another."""

_parsing = Lock()
_LONGEST_NPY_HEADER = 1 << 14


class Sample(NamedTuple):
    place: int
    """Among all the job's inputs."""
    path: str
    label: int
    renamed: bool
    """Whether the path cannot serve as an output file's name."""


class Place(NamedTuple):
    """Where a row is stored. `file` counts the record's files."""

    file: int
    offset: int
    size: int


class Writer:
    """Takes the rows of one shard, in order."""

    def add(self, sample: Sample, pieces: Pieces) -> None:
        raise NotImplementedError

    def finish(self) -> list[tuple[int, int]]:
        """Returns the record's `spans`."""
        return []


class Format:
    """`image` is the manifest's."""

    one_shape: ClassVar[bool] = False
    """Whether all rows must have the same shape and dtype."""
    mirrors_source: ClassVar[bool] = False
    compresses: ClassVar[bool] = False
    bytes_around_row: ClassVar[int] = 0

    def __init__(self, image: TensorSpec, quality: int | None = None) -> None:
        self.image = image
        self.quality = quality

    def clashes(self, paths: Iterable[str]) -> frozenset[int]:
        """Which of all the job's inputs are to be `renamed`."""
        return frozenset()

    def names(self, shard: int, samples: Iterable[Sample]) -> Iterable[str]:
        """The files that this shard may come to have."""
        raise NotImplementedError

    def encode(self, sample: Sample, row: Array) -> Pieces:
        """The stored form of a contiguous row. This runs on a worker."""
        raise NotImplementedError

    def writer(self, stage: Stage, shard: int, samples: Sequence[Sample]) -> Writer:
        """Some of the samples may never be added."""
        raise NotImplementedError

    def places(self, record: Record) -> Iterable[Place]:
        raise NotImplementedError

    def decode(self, data: Array) -> Array:
        """The row whose place holds these bytes."""
        return from_npy(data)


def raw(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


@functools.lru_cache(256)
def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """NumPy leaves room for the first length to grow, so the header's size does not depend on it."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()


def to_npy(array: Array) -> Pieces:
    return npy_header(array.dtype, array.shape), raw(array)


def from_npy(data: Array) -> Array:
    """A view of the array in a `.npy` file's bytes. Never a pickle."""
    start = io.BytesIO(data[:_LONGEST_NPY_HEADER].tobytes())
    try:
        first_version = np.lib.format.read_magic(start) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        with _parsing:  # Python 3.11's `ast`, which NumPy uses here, fails now and then if two threads are in it.
            shape, fortran_order, dtype = read(start)
        array: Array = np.frombuffer(data, dtype, math.prod(shape), start.tell())
        return array.reshape(shape, order="F" if fortran_order else "C")
    except Exception as error:  # NumPy parses the header as Python, and passes on whatever that raises.
        raise BadFileError(f"not a readable .npy file: {error}") from None
