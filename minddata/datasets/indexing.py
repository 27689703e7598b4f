"""`data[i]`: one row, outside any loop.

Code that wraps a dataset may train through it. So an index always means the same row: otherwise a split by index would
leak rows between its parts. And each call draws anew: otherwise every epoch would get the same augmentations.
"""

import operator
from collections.abc import Iterator
from typing import Any, SupportsIndex

from minddata.core.random import current_stream
from minddata.core.types import Array
from minddata.datasets.inspection import detached, rebuilt, spans_to_look_at
from minddata.datasets.iteration.iterators import handed_over
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span, join
from minddata.datasets.samplers.builtin import SubsetRandomSampler, SubsetSampler
from minddata.datasets.steps.index_order import only_orders, varies
from minddata.datasets.steps.indexed import Sampled
from minddata.datasets.steps.order import Shuffled
from minddata.engine.run.rows import computed, unwrapped


def row_at(node: Node, index: SupportsIndex, epoch: int) -> list[Any]:
    """Load one row of `node`, which must come from `numbered`."""
    place = _place(index, node.length() or 0)
    with spans_to_look_at(node, current_stream().bits(), epoch) as spans:
        for span in spans:
            if place < span.length:
                (row,) = computed(span.load([place], [0]))
                return [handed_over(array, as_numpy=False) for array in unwrapped(row).arrays()]
            place -= span.length
    raise IndexError(f"data[{index}]: bad samples have been skipped, and so the rows end before that one")


def _place(index: Any, length: int) -> int:
    if not isinstance(index, SupportsIndex) or getattr(index, "ndim", 0) > 0:
        raise TypeError(
            f"data[i] takes one integer, not a {type(index).__name__}. Pick rows with take, skip or split, and columns "
            "with project"
        )
    if not -length <= (place := operator.index(index)) < length:
        raise IndexError(f"data[{place}]: the dataset's length is {length}")
    return place % length


def numbered(node: Node) -> Node:
    """The rows in the order that their indices refer to. Raises if there is no such order."""
    if not node.indexed or node.length() is None:
        raise TypeError(
            "data[i]: only reading can find a row after a stream, a filter or batches of changing sizes. Index the "
            "dataset before that step, or take a row with next(iter(data))"
        )
    if varies(node := _unshuffled(node)):
        raise TypeError(
            "data[i]: each epoch draws these rows or batches anew, so no index stands for one of them. Index the "
            "dataset before its batch, take, skip or sampler, or take a row with next(iter(data))"
        )
    return rebuilt(detached(node), lambda step: _KeptOrder(step) if isinstance(step, Sampled) else step)


class _KeptOrder(Node):
    """Caches the order of a sampler that never changes, as before a split. Without it, n rows would take n² time."""

    def __init__(self, step: Sampled) -> None:
        super().__init__(step.input)
        self._step = step
        self._order: Array | None = None

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        rows = join(list(context.spans_of(self.input, None)))
        if self._order is None:
            self._order = self._step.order(rows.length, context)
        yield rows.select(len(self._order), self._order.item).cut(cursor or 0)

    def length(self) -> int | None:
        return self._step.length()


def _unshuffled(node: Node) -> Node:
    """The pipeline without the shuffles that only reorder rows. A shuffle that decides which rows there are stays."""
    if isinstance(node, Shuffled) or (isinstance(node, Sampled) and only_orders(node.sampler) and not node.deals):
        return _unshuffled(node.input)
    if isinstance(node, Sampled):
        if isinstance(node.sampler, SubsetRandomSampler) and not node.sampler.num_samples:
            return Sampled(node.input, SubsetSampler(node.sampler.indices))
        return node
    cuts_an_input = node.pairs_rows and len({each.length() for each in node.inputs}) > 1
    if not node.inputs or node.picks_rows or node.batches or cuts_an_input:
        return node
    return node.with_inputs(*map(_unshuffled, node.inputs))
