"""How a job's inputs are shared out among its shards."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.formats.layouts.base import SampleInfo
from minddata.formats.manifest import Manifest
from minddata.jobs.inputs import Inputs

NO_SHARD = -1


@dataclass(frozen=True)
class Division:
    """Each array has an entry for each input."""

    shard_size: int
    shards: Array
    carried_from: Array
    """The retired shard that already holds the input's result, or `NO_SHARD`."""
    labels: Array
    """The labels to write. After an update they may differ from the source's."""
    renamed: Array
    """Whether the input's path cannot serve as an output file's name."""

    def indices(self, shard: int) -> list[int]:
        """The indices of the shard's inputs."""
        order, shards = self._by_shard
        start, stop = shards.searchsorted(np.array([shard, shard + 1], shards.dtype))
        indices: list[int] = order[start:stop].tolist()
        return indices

    def to_compute(self, shard: int) -> list[int]:
        """The indices of the shard's inputs that are not carried over from a retired shard."""
        return [index for index in self.indices(shard) if self.carried_from.item(index) == NO_SHARD]

    def sample(self, index: int, inputs: Inputs) -> SampleInfo:
        number = self.shards.item(index) * self.shard_size + self._ranks.item(index)
        return SampleInfo(number, inputs.path(index), self.labels.item(index), self.renamed.item(index))

    def samples(self, shard: int, inputs: Inputs) -> list[SampleInfo]:
        return list(self.samples_of(shard, self.indices(shard), inputs))

    def samples_of(self, shard: int, indices: list[int], inputs: Inputs) -> Iterator[SampleInfo]:
        """The samples that the shard has if it holds just these inputs."""
        for number, index in enumerate(indices, shard * self.shard_size):
            yield SampleInfo(number, inputs.path(index), self.labels.item(index), self.renamed.item(index))

    def count(self, shards: Sequence[int]) -> int:
        return int(np.isin(self.shards, shards).sum())

    def count_to_compute(self, shards: Sequence[int]) -> int:
        return int(np.isin(self.shards[self.carried_from == NO_SHARD], shards).sum())

    def part(self, indices: list[int]) -> "Division":
        arrays = self.shards, self.carried_from, self.labels, self.renamed
        return Division(self.shard_size, *(array[indices] for array in arrays))

    @functools.cached_property
    def _by_shard(self) -> tuple[Array, Array]:
        """The inputs' indices, sorted by shard, and the shard of each."""
        order = self.shards.argsort(kind="stable").astype(np.int32)
        return order, self.shards[order]

    @functools.cached_property
    def _ranks(self) -> Array:
        """For each input, how many come before it in its shard."""
        order, shards = self._by_shard
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - shards.searchsorted(shards)
        return ranks


class Backlog(NamedTuple):
    """A job as its folder describes it, and the shards that are still to be written."""

    manifest: Manifest
    division: Division
    pending: list[int]
