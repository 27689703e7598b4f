"""The samplers behind `balanced` and `repeat_augment`. Each gives an epoch of the usual length."""

import copy
from typing import Any, Self

import numpy as np

from minddata.core.random import derive, permutation
from minddata.core.types import Array
from minddata.datasets.samplers.base import BuiltinSampler, Catalog, Neighbours, checksum
from minddata.datasets.samplers.builtin import RandomSampler


class Resampler(BuiltinSampler):
    _repeats_rows = True
    _neighbours: Neighbours | None = None

    def _on(self, catalog: Catalog) -> Self:
        bound = copy.copy(self)
        bound._neighbours = catalog.neighbours
        return bound

    def _shuffled(self, indices: Array, key: int) -> Array:
        """Rows that are stored together stay near one another, as in any shuffle."""
        neighbours = self._neighbours and self._neighbours._replace(groups=self._neighbours.groups[indices])
        return np.asarray(indices[RandomSampler()._on(Catalog(neighbours=neighbours))._order(len(indices), key)])


class Balancer(Resampler):
    """Draws each class equally often. A row comes again only once all rows of its class have come.

    `classes` holds each row's class, numbered from 0.
    """

    def __init__(self, classes: Array) -> None:
        super().__init__()
        self._classes, self._sizes = classes, np.bincount(classes)

    def _order(self, rows: int, key: int) -> Array:
        sizes, (share, rest) = self._sizes, divmod(rows, len(self._sizes))
        counts = share + (permutation(derive(key, 1), len(sizes)) < rest)
        mixed = permutation(derive(key, 2), rows)
        by_class = mixed[self._classes[mixed].argsort(kind="stable")]
        drawn = np.arange(len(sizes)).repeat(counts)
        within = (np.arange(rows) - (counts.cumsum() - counts)[drawn]) % sizes[drawn]
        return self._shuffled(by_class[(sizes.cumsum() - sizes)[drawn] + within], key)

    def _settings(self) -> dict[str, Any]:
        return {"classes": checksum(self._classes)}


class Repeater(Resampler):
    """Gives each row `count` times in succession, so that its copies go to different ranks."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def _order(self, rows: int, key: int) -> Array:
        return np.asarray(self._shuffled(np.arange(rows), key)[np.arange(rows) // self.count])
