"""Samplers: which rows of a source a pass visits, and in what order."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from minddata.core.arguments import boolean, checked, integer, optional
from minddata.core.random import permutation
from minddata.core.types import Array


class Sampler:
    """The base of all samplers. Yours defines `__iter__`, which yields indices and may use `self.dataset_size`."""

    _shards = 1
    _shard = 0
    _shuffles = True
    _repeats_rows = False

    def __init__(self, num_samples: int | None = None) -> None:
        self.num_samples = checked("num_samples", num_samples, optional(integer(0))) or None
        self.dataset_size = 0

    def __iter__(self) -> Iterator[int]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__()")

    def _order(self, rows: int, key: int) -> Array:
        self.dataset_size = rows
        return np.fromiter(itertools.islice(self, self.num_samples), np.intp)

    def _length(self, rows: int) -> int:
        return len(self._order(rows, 0))

    def _describe(self) -> str:
        settings = {name: value for name, value in vars(self).items() if name != "dataset_size" and value is not None}
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in settings.items())})"


class SequentialSampler(Sampler):
    _shuffles = False

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = checked("start_index", start_index, optional(integer(0)))

    def _order(self, rows: int, key: int) -> Array:
        return np.arange(self.start_index or 0, rows)[: self.num_samples]


class RandomSampler(Sampler):
    def __init__(self, replacement: bool = False, num_samples: int | None = None) -> None:
        super().__init__(num_samples)

    def _order(self, rows: int, key: int) -> Array:
        return permutation(key, rows)[: self.num_samples]

    def _length(self, rows: int) -> int:
        return min(rows, self.num_samples or rows)


class DistributedSampler(Sampler):
    def __init__(self, num_shards: int, shard_id: int, shuffle: bool = True, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self._shards = checked("num_shards", num_shards, integer(1))
        self._shard = checked("shard_id", shard_id, integer(0, num_shards - 1))
        self._shuffles = checked("shuffle", shuffle, boolean)

    def _order(self, rows: int, key: int) -> Array:
        places = (np.arange(self._length(rows)) * self._shards + self._shard) % max(rows, 1)
        return permutation(key, rows)[places] if self._shuffles else places

    def _length(self, rows: int) -> int:
        return min(-(-rows // self._shards), self.num_samples or rows)


def choose_sampler(
    sampler: Any, num_samples: int | None, shuffle: bool | None, num_shards: int | None, shard_id: int | None
) -> Sampler:
    """The sampler that a source's arguments ask for. Sources shuffle unless told not to."""
    if sampler is not None:
        if not (num_samples is shuffle is num_shards is shard_id is None):
            raise ValueError("sampler cannot go with shuffle, num_samples, num_shards or shard_id")
        return sampler  # type: ignore[no-any-return]
    shuffle = checked("shuffle", shuffle, optional(boolean)) is not False
    if num_shards is None and shard_id is None:
        return RandomSampler(num_samples=num_samples) if shuffle else SequentialSampler(num_samples=num_samples)
    if num_shards is None or shard_id is None:
        raise ValueError("num_shards and shard_id go together")
    return DistributedSampler(num_shards, shard_id, shuffle, num_samples)


def as_sampler(sampler: Any) -> Sampler:
    if not isinstance(sampler, Sampler):
        raise TypeError(f"sampler must be a Sampler, but is {sampler!r}")
    return sampler
