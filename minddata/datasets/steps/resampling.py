"""A pipeline's labels, and the steps that draw its rows by them or several times."""

import numpy as np

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.samplers.base import BuiltinSampler
from minddata.datasets.samplers.builtin import DistributedSampler, WeightedRandomSampler
from minddata.datasets.samplers.resampling import Balancer, Repeater, Resampler
from minddata.datasets.steps.column_values import column_values
from minddata.datasets.steps.combine import Concat
from minddata.datasets.steps.index_order import Unordered, check_fixed, in_index_order, unordered, varies
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.origins import Origins, SpansOf, identities_of
from minddata.datasets.steps.split import Part


def labels_of(node: Node, column: str, rows: SpansOf) -> Array:
    if node.batches or node.endless:
        raise ValueError("labels: call it before batch and before an endless repeat")
    values, codes = _labels("labels", in_index_order(node), column, rows)
    return np.asarray(values[codes])


def balanced(node: Node, column: str, rows: SpansOf) -> Node:
    before = unordered("balanced", node)
    values, codes = _labels("balanced", before.rows, column, rows)
    distinct, numbers = np.unique(values, axis=0, return_inverse=True)
    if not _are_classes(distinct):
        raise ValueError(
            f'balanced: "{column}" holds fractions, or several labels in a row, but it needs one class for each row. '
            "Name another column, or give WeightedRandomSampler weights that you make from labels()"
        )
    if len(distinct) < 2:
        raise ValueError(f'balanced: all rows have the same "{column}", so there are no classes to balance')
    return _resampled(before, Balancer(numbers.ravel()[codes]))


def repeat_augmented(node: Node, count: int) -> Node:
    return _resampled(unordered("repeat_augment", node), Repeater(count))


def with_sampler_added(node: Node, sampler: BuiltinSampler) -> Node:
    if isinstance(sampler, WeightedRandomSampler) and node.indexed and not (node.batches or node.endless):
        is_whole = not any(step.deals for step in node.walk()) and sampler.child_sampler is None
        if is_whole and varies(node) and not varies(rows := in_index_order(node)) and rows.length() == node.length():
            return _Weighted(node, rows, sampler)
    return Sampled(node, sampler)


def with_sampler_replaced(node: Node, sampler: BuiltinSampler) -> Node:
    if node.inputs and not isinstance(node, Sampled | Concat | Part):
        raise ValueError("use_sampler: call it on the source, before other steps, or use add_sampler here")
    if isinstance(node, Sampled) and isinstance(node.sampler, Resampler):
        raise ValueError("use_sampler would take the place of balanced or repeat_augment. Use add_sampler here")
    return with_sampler_added(node.input if isinstance(node, Sampled) else node, sampler)


class _Weighted(Sampled):
    """Weights belong to the rows in index order, so the shuffles before this step are left out."""

    changed_in = 2

    def __init__(self, as_written: Node, rows: Node, sampler: BuiltinSampler) -> None:
        super().__init__(rows, sampler)
        self._earlier = as_written.fingerprints()

    def fingerprints(self) -> list[str]:
        return [*self._earlier, self.fingerprint()]

    def has_changed_since(self, version: int, seed: object) -> bool:
        return version < self.changed_in


def _resampled(before: Unordered, sampler: Resampler) -> Node:
    """The rows in the sampler's order. If the pipeline had shards, they take turns at the rows of that order."""
    node = Sampled(before.rows, sampler)
    if not before.share:
        return node
    return Sampled(node, DistributedSampler(before.share.shards, before.share.shard, shuffle=False))


def _labels(step: str, node: Node, column: str, rows: SpansOf) -> tuple[Array, Array]:
    """A table of the column's values, and each row's index into that table."""
    node.places(step, column)
    check_fixed(step, node)
    # Drop the last maps that do not write the column, so that reading the rows does not run them.
    while isinstance(node, Map) and column not in node.wiring.outputs:
        node = node.input
    values, codes = column_values(node, column, rows, Origins(node, identities_of(node, rows) if node.indexed else ()))
    used, codes = np.unique(codes, return_inverse=True)
    arrays = []
    for value in map(values.__getitem__, used):
        if isinstance(value, DataError):
            raise value
        arrays.append(np.asarray(value))
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f'{step}: the rows hold different numbers of values in "{column}". Loop over them instead')
    return np.array(arrays), codes


def _are_classes(distinct: Array) -> bool:
    """Whether these values stand for classes. Fractions do not, and vectors do only if one-hot, smoothed or not."""
    if distinct.ndim == 1:
        return bool(distinct.dtype.kind != "f" or (distinct == distinct.round()).all())
    vectors = distinct.reshape(len(distinct), -1)
    if vectors.shape[1] == 1:
        return _are_classes(vectors[:, 0])
    ordered = np.sort(vectors)
    return bool((ordered == ordered[0]).all() and (ordered[:, -1] != ordered[:, -2]).all())
