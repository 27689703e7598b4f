"""A pipeline's rows in the order of their indices, for the steps that then give them an order of their own."""

from collections.abc import Callable
from typing import NamedTuple

from minddata.datasets.iteration.node import Node
from minddata.datasets.samplers.base import BuiltinSampler
from minddata.datasets.samplers.builtin import (
    DistributedSampler,
    RandomSampler,
    SequentialSampler,
    SubsetRandomSampler,
    SubsetSampler,
)
from minddata.datasets.steps.cache import Cache
from minddata.datasets.steps.classes import Renumbered
from minddata.datasets.steps.columns import Project, Rename
from minddata.datasets.steps.combine import Concat, Zip
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.meaning import WithRoles
from minddata.datasets.steps.order import Shuffled
from minddata.datasets.steps.paths import WithPath
from minddata.datasets.steps.split import Part

_ROW_BY_ROW = Map, Cache, Project, Rename, WithRoles, WithPath, Renumbered, Concat


class ShardChoice(NamedTuple):
    shard: int = 0
    shards: int = 1


class Unordered(NamedTuple):
    rows: Node
    """The same rows without the samplers and shuffles that only order them, and of all shards."""
    was_shuffled: bool
    share: ShardChoice | None
    """The shard that the removed samplers chose, if they were sharding."""


def unordered(step: str, node: Node) -> Unordered:
    """Remove the pipeline's shuffles and shards. Raises if `step` could then still not choose among all the rows."""
    if node.batches:
        raise ValueError(f"{step} goes before batch")
    if not node.indexed or node.endless:
        raise ValueError(
            f"{step} needs rows that can be read in any order, which a stream, a filter or an endless repeat lacks. "
            "Put it before the filter or the repeat, or give GeneratorDataset a source with __getitem__ and __len__"
        )
    shares: set[ShardChoice | None] = set()
    rows = _without(node, only_orders, shares, None)
    if len(shares) > 1 or any(isinstance(each, Sampled) and each.sampler._is_for_one_process() for each in rows.walk()):
        raise ValueError(
            f"{step} chooses among the rows of all shards, but this pipeline has only one shard's. Give the sources "
            "no shards: to_torch deals the rows to the ranks, and so does add_sampler(DistributedSampler(...)) later"
        )
    return Unordered(rows, varies(node), shares.pop())


def in_index_order(node: Node) -> Node:
    """The rows that a sampler of this pipeline's chooses from. A list of indices stays, since it picks fixed rows."""
    return _without(node, lambda sampler: sampler._shuffles or only_orders(sampler), set(), None)


def check_fixed(step: str, node: Node) -> None:
    if varies(node):
        raise ValueError(
            f"{step} needs the same rows in every epoch, but a sampler or a step before it draws other ones each time. "
            f"Put {step} first, or pick fixed rows with split"
        )


def varies(node: Node) -> bool:
    """Whether the rows or their order change with the epoch. A part of a split fixes all that comes before it."""
    return not isinstance(node, Part) and (node.shuffles or any(map(varies, node.inputs)))


def only_orders(sampler: BuiltinSampler) -> bool:
    if isinstance(sampler, SequentialSampler):
        return not (sampler.start_index or sampler.num_samples)
    is_whole = isinstance(sampler, RandomSampler | DistributedSampler) and not sampler.num_samples
    return is_whole and not sampler._repeats_rows


def _without(
    node: Node, is_removed: Callable[[BuiltinSampler], bool], shares: set[ShardChoice | None], share: ShardChoice | None
) -> Node:
    """The pipeline without its shuffles, and without the samplers for which `is_removed` is true.

    `share` is the shard of a sampler that has been removed further on. Each branch adds its shard to `shares`.
    """
    if isinstance(node, Sampled):
        sampler = node.sampler
        if isinstance(sampler, SubsetRandomSampler) and not sampler.num_samples:
            node = Sampled(node.input, SubsetSampler(sampler.indices))
        elif is_removed(sampler) and not (share and sampler._shards > 1):
            own = ShardChoice(sampler._shard, sampler._shards) if sampler._is_for_one_process() else None
            return _without(node.input, is_removed, shares, share or own)
    elif isinstance(node, Shuffled):
        return _without(node.input, is_removed, shares, share)
    elif isinstance(node, _ROW_BY_ROW) or (isinstance(node, Zip) and len({x.length() for x in node.inputs}) == 1):
        return node.with_inputs(*(_without(each, is_removed, shares, share) for each in node.inputs))
    shares.add(share)
    return node
