"""Samplers: which rows of a source a pass visits, and in what order."""

import copy
import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Any, Self

import numpy as np

from minddata.core.arguments import boolean, checked, integer, member, optional, text
from minddata.core.random import derive, permutation
from minddata.core.types import Array
from minddata.datasets.samplers.base import (
    BuiltinSampler,
    Catalog,
    Neighbours,
    Sampler,
    UsersSampler,
    as_indices,
    check_range,
    checksum,
    is_one_shot,
)

PARTIAL_ROWS = 1_000_000


class Shuffle(StrEnum):
    """What a source shuffles: nothing, all rows, each million rows, the order of its files, or each file's rows."""

    FALSE = "false"
    ADAPTIVE = "adaptive"
    GLOBAL = "global"
    PARTIAL = "partial"
    FILES = "files"
    INFILE = "infile"


def shuffle_mode(value: Any) -> Shuffle:
    if isinstance(value, bool | np.bool_):
        return Shuffle.GLOBAL if value else Shuffle.FALSE
    if not isinstance(value, str):
        raise TypeError("must be True, False or a member of Shuffle")
    mode: Shuffle = member(Shuffle)(value)
    return Shuffle.GLOBAL if mode == Shuffle.ADAPTIVE else mode


class SequentialSampler(BuiltinSampler):
    """The rows in their order, from `start_index` on."""

    _shuffles = False

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = checked("start_index", start_index, optional(integer(0))) or None

    def _order(self, rows: int, key: int) -> Array:
        return np.arange(self._length(rows)) + (self.start_index or 0)

    def _length(self, rows: int) -> int:
        if self.start_index and self.start_index >= rows:
            raise ValueError(f"SequentialSampler: start_index is {self.start_index}, but there are only {rows} rows")
        return super()._length(rows - (self.start_index or 0))


class _Shuffling(BuiltinSampler):
    shuffle: Shuffle
    _file_sizes: Sequence[int] = ()
    _neighbours: Neighbours | None = None

    def _on(self, catalog: Catalog) -> Self:
        bound = copy.copy(self)
        if self.shuffle in (Shuffle.FILES, Shuffle.INFILE):
            if catalog.file_sizes is None:
                raise ValueError(f"Shuffle.{self.shuffle.name} is only for MindDataset. Use Shuffle.GLOBAL")
            bound._file_sizes = catalog.file_sizes
        elif not catalog.neighbours:
            return self
        bound._neighbours = catalog.neighbours
        return bound

    def _shuffled(self, rows: int, key: int) -> Array:
        if self.shuffle == Shuffle.FALSE:
            return np.arange(rows)
        if self._neighbours:  # The groups come in a random order, and the rows of a few at a time are mixed.
            (groups, at_once), order = self._neighbours, permutation(key, rows)
            turns = permutation(derive(key, 0), groups.max() + 1) // at_once
            return np.asarray(order[turns[groups[order]].argsort(kind="stable")])
        if self.shuffle == Shuffle.GLOBAL:
            return permutation(key, rows)
        ends = np.cumsum(self._file_sizes)[:-1] if self._file_sizes else np.arange(PARTIAL_ROWS, rows, PARTIAL_ROWS)
        parts = np.split(np.arange(rows), ends)
        if self.shuffle == Shuffle.FILES:
            return np.concatenate([parts[place] for place in permutation(key, len(parts))])
        return np.concatenate([part[permutation(derive(key, place), len(part))] for place, part in enumerate(parts)])


class RandomSampler(_Shuffling):
    """A new order in every epoch. It never draws more rows than there are, even with `replacement`."""

    def __init__(
        self, replacement: bool = False, num_samples: int | None = None, shuffle: Shuffle = Shuffle.GLOBAL
    ) -> None:
        super().__init__(num_samples)
        self.replacement = self._repeats_rows = checked("replacement", replacement, boolean)
        self.shuffle = checked("shuffle", shuffle, shuffle_mode)
        if self.shuffle == Shuffle.FALSE:
            raise ValueError("RandomSampler always shuffles. Use SequentialSampler")

    def _order(self, rows: int, key: int) -> Array:
        if self.replacement:
            return (_uniform(key, self._length(rows)) * rows).astype(np.intp)
        return self._shuffled(rows, key)[: self.num_samples]


class DistributedSampler(_Shuffling):
    """Every `num_shards`-th row of one order that all processes agree on. Shards wrap round to equal lengths.

    With an `offset` they do not wrap, and the first row goes to that shard.
    """

    def __init__(
        self,
        num_shards: int,
        shard_id: int,
        shuffle: bool | Shuffle = True,
        num_samples: int | None = None,
        offset: int = -1,
    ) -> None:
        super().__init__(num_samples)
        self.num_shards = self._shards = checked("num_shards", num_shards, integer(1))
        self.shard_id = self._shard = checked("shard_id", shard_id, integer(0, self._shards - 1))
        self.shuffle = checked("shuffle", shuffle, shuffle_mode)
        self.offset = checked("offset", offset, integer(-1, self._shards))
        self._shuffles = self.shuffle != Shuffle.FALSE

    def _order(self, rows: int, key: int) -> Array:
        places = (np.arange(self._length(rows)) * self._shards + self._first()) % max(rows, 1)
        return self._shuffled(rows, key)[places]

    def _reordered(self, rows: int, shared_key: int, own_key: int) -> Array:
        """The rows that `shared_key` deals to this shard, in the order that `own_key` gives all the rows."""
        dealt = self._order(rows, shared_key)
        if own_key == shared_key or not self._shuffles:
            return dealt
        order = self._shuffled(rows, own_key)
        return np.asarray(order[np.isin(order, dealt)])

    def _length(self, rows: int) -> int:
        return super()._length(len(range(0 if self.offset < 0 else self._first(), rows, self._shards)))

    def _is_for_one_process(self) -> bool:
        return True

    def _wraps(self, rows: int) -> bool:
        return self.offset < 0 and rows % self._shards > 0

    def _first(self) -> int:
        return int(self._shard - max(self.offset, 0)) % self._shards


class SubsetSampler(BuiltinSampler):
    """The rows at these indices, in this order."""

    _shuffles = False

    def __init__(self, indices: Iterable[int] | int, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        if isinstance(indices, Iterator):
            indices = list(itertools.islice(indices, None if self._shuffles else self.num_samples))
        self.indices = as_indices([indices] if isinstance(indices, numbers.Integral) else indices)
        self._repeats_rows = len(np.unique(self.indices)) < len(self.indices)

    def _order(self, rows: int, key: int) -> Array:
        return self.indices[: self.num_samples]

    def _length(self, rows: int) -> int:
        check_range(self.indices, rows)
        return super()._length(len(self.indices))

    def get_num_samples(self) -> int:
        return min(len(self.indices), super().get_num_samples() or len(self.indices))

    def _settings(self) -> dict[str, Any]:
        return {"indices": checksum(self.indices), **super()._settings()}


class SubsetRandomSampler(SubsetSampler):
    """The rows at these indices, in a new order in every epoch."""

    _shuffles = True

    def _order(self, rows: int, key: int) -> Array:
        return self.indices[permutation(key, len(self.indices))[: self.num_samples]]


class WeightedRandomSampler(BuiltinSampler):
    """Row i is drawn in proportion to `weights[i]`. It never draws more rows than there are."""

    def __init__(self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True) -> None:
        super().__init__(num_samples)
        self.weights = checked("weights", weights, _weights)
        self.replacement = self._repeats_rows = checked("replacement", replacement, boolean)

    def _order(self, rows: int, key: int) -> Array:
        if self.replacement:
            ends = np.cumsum(self.weights)
            return np.searchsorted(ends / ends[-1], _uniform(key, self._length(rows)), "right")
        # Each row waits an exponential time at the rate of its weight, so those of weight 0 come last.
        with np.errstate(divide="ignore"):
            waits = -np.log(_uniform(key, len(self.weights))) / self.weights
        return np.asarray(waits.argsort(kind="stable")[: self._length(rows)])

    def _length(self, rows: int) -> int:
        if len(self.weights) != rows:
            raise ValueError(
                f"WeightedRandomSampler: there are {len(self.weights)} weights for {rows} rows. Give one for each row: "
                "class_weights[labels] weighs rows by their class, and a weight of 0 leaves a row out"
            )
        return super()._length(rows)

    def _settings(self) -> dict[str, Any]:
        return {"weights": checksum(self.weights), **super()._settings()}


class PKSampler(BuiltinSampler):
    """`num_val` rows of each class, picked anew in every epoch. A class with fewer rows repeats some.

    The classes follow one another in sorted order, or with `shuffle` in a new one each time.
    """

    _classes: list[Array]

    def __init__(
        self,
        num_val: int,
        num_class: None = None,
        shuffle: bool = False,
        class_column: str = "label",
        num_samples: int | None = None,
    ) -> None:
        super().__init__(num_samples)
        if num_class is not None:
            raise ValueError("PKSampler: num_class is not offered, as in MindSpore. Use num_samples")
        self.num_val = checked("num_val", num_val, integer(1))
        self.shuffle = checked("shuffle", shuffle, boolean)
        self.class_column = checked("class_column", class_column, text)

    def _on(self, catalog: Catalog) -> Self:
        if catalog.labels is None:
            raise ValueError(
                "PKSampler needs to know the labels without reading the rows, so it must be the first sampler of "
                "ImageFolderDataset, ManifestDataset, MindDataset, NumpySlicesDataset, CIFAR or MNIST"
            )
        labels = catalog.labels(self.class_column)
        order = labels.argsort(kind="stable")
        bound = copy.copy(self)
        bound._classes = np.split(order, np.unique(labels[order], return_index=True)[1])[1:]
        bound._repeats_rows = any(len(members) < self.num_val for members in bound._classes)
        return bound

    def _order(self, rows: int, key: int) -> Array:
        classes = [own[permutation(derive(key, place), len(own))] for place, own in enumerate(self._classes)]
        if self.shuffle:
            classes = [classes[place] for place in permutation(key, len(classes))]
        return np.array([np.resize(members, self.num_val) for members in classes], np.intp).ravel()[: self.num_samples]

    def _length(self, rows: int) -> int:
        return super()._length(len(self._classes) * self.num_val)


def choose_sampler(
    sampler: Any, num_samples: int | None, shuffle: bool | Shuffle | None, num_shards: int | None, shard_id: int | None
) -> BuiltinSampler:
    """The sampler that a source's arguments ask for. Sources shuffle unless told not to."""
    if sampler is not None:
        if not (shuffle is num_shards is shard_id is None) or (isinstance(sampler, Sampler) and num_samples):
            raise ValueError("sampler cannot go with shuffle, num_samples, num_shards or shard_id")
        return as_sampler(sampler, num_samples)
    mode = checked("shuffle", True if shuffle is None else shuffle, shuffle_mode)
    if num_shards is None and shard_id is None:
        return (
            SequentialSampler(None, num_samples) if mode == Shuffle.FALSE else RandomSampler(False, num_samples, mode)
        )
    if num_shards is None or shard_id is None:
        raise ValueError("num_shards and shard_id go together")
    return DistributedSampler(num_shards, shard_id, mode, num_samples)


def as_sampler(sampler: Any, num_samples: int | None = None) -> BuiltinSampler:
    if isinstance(sampler, BuiltinSampler):
        return sampler
    if isinstance(sampler, list | tuple | range | np.ndarray | numbers.Integral) or is_one_shot(sampler):
        return SubsetSampler(sampler, num_samples)
    if isinstance(sampler, str | type) or not isinstance(sampler, Iterable):
        raise TypeError(f"sampler must be a Sampler, or a list or other iterable of indices, but is {sampler!r}")
    return UsersSampler(sampler, num_samples)


def _weights(value: Any) -> Array:
    weights = np.atleast_1d(value)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf":
        raise TypeError("must be a list of numbers")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("must be finite, not negative, and not all 0")
    return np.asarray(np.abs(weights.astype(np.float64) / weights.max()))


def _uniform(key: int, count: int) -> Array:
    """Numbers in [0, 1) from PCG64's raw bits."""
    return np.asarray((np.random.PCG64(key).random_raw(count) >> 11) * 2.0**-53)
