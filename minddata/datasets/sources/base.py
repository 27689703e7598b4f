"""What indexable sources share."""

import functools
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from minddata.codecs import read_bytes
from minddata.core.arguments import boolean, checked, integer, text
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.core.text import decode_text
from minddata.core.types import Array
from minddata.datasets.dataset import Dataset
from minddata.datasets.iteration.node import Node
from minddata.datasets.options import DatasetCache, cached, check_workers
from minddata.datasets.samplers.base import Catalog
from minddata.datasets.samplers.builtin import Shuffle, choose_sampler
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.map import Map
from minddata.transforms.values.decode import Decode

Path = str | os.PathLike[str]

FILE_BYTES = TensorSpec("uint8", (None,))
TEXT = TensorSpec("str", ())


class IndexedDataset(Dataset):
    """A source's rows, behind the cache and the sampler that its arguments ask for."""

    def __init__(
        self,
        rows: Node,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        check_workers(num_parallel_workers)
        super().__init__(
            Sampled(cached(rows, cache), choose_sampler(sampler, num_samples, shuffle, num_shards, shard_id))
        )


def decoded(rows: Node, decode: bool, columns: Iterable[str] = ("image",)) -> Node:
    for column in columns if checked("decode", decode, boolean) else ():
        rows = Map(rows, [Decode()], column)
    return rows


def by_label(labels: Array) -> Catalog:
    """A catalog that gives these labels for any `class_column`, for a source with one kind of class."""
    return Catalog(functools.partial(_whatever_the_column, labels))


def _whatever_the_column(labels: Array, _: str) -> Array:
    return labels


def check_class_indexing(class_indexing: Mapping[str, int] | None, lowest: int = -(2**31)) -> dict[str, int]:
    if not isinstance(class_indexing, Mapping | None):
        raise TypeError(f"class_indexing must map class names to labels, but is {class_indexing!r}")
    return {
        checked("a class name", name, text): checked("a label", label, integer(lowest, 2**31 - 1))
        for name, label in (class_indexing or {}).items()
    }


def names_checksum(names: Iterable[str]) -> str:
    """A checksum of the names, by which a saved state tells one list of samples from another."""
    return f"{zlib.crc32(chr(0).join(names).encode(errors='backslashreplace')):08x}"


def read_required(path: str) -> Array:
    """Read a file that the whole dataset needs. A failure is no `DataError`, since no skipped row would mend it."""
    try:
        return read_bytes(path)
    except DataError as error:
        raise (ValueError if os.path.exists(path) else FileNotFoundError)(f"{path}: {error}") from None


def read_text(path: str) -> str:
    data = read_required(path).tobytes()
    try:
        return decode_text(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}.") from None
