"""Batches of the rows that a framework asks for by their places in the epoch."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.batch import Batch


def only_batch(node: Node) -> Batch | None:
    """The one step that batches, if its size is fixed and each of its batches becomes one row of `node`, in order."""
    while not isinstance(node, Batch):
        is_rearranged = node.picks_rows or node.shuffles or node.repeats_rows
        if len(node.inputs) != 1 or is_rearranged or not node.input.batches or node.length() != node.input.length():
            return None
        node = node.input
    return None if callable(node.size) or node.input.batches or not node.has_ordinary_groups else node


def picked(node: Node, count: int) -> Node:
    """The pipeline that gives one row for each request of `count` places, as the context's `picks` describe them.

    A place is the position of a sample if there is an `only_batch`, and otherwise that of a whole row of `node`.
    """
    if not (batch := only_batch(node)):
        return Picked(node)
    if node is not batch:
        return node.with_inputs(picked(node.input, count))
    batch = batch.with_inputs(Picked(batch.input))
    batch.size = count
    return batch


def stretches_of(places: Sequence[int]) -> tuple[range, ...]:
    """
    >>> stretches_of([8, 9, 0, 1, 2])
    (range(8, 10), range(0, 3))
    """
    runs = (list(run) for _, run in itertools.groupby(enumerate(places), lambda pair: pair[1] - pair[0]))
    return tuple(range(run[0][1], run[-1][1] + 1) for run in runs)


class Picked(Node):
    """The rows at the context's `picks`, for as long as there are enough. Its cursor counts the rows given."""

    picks_rows = only_selects = deals = True

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        assert context.picks
        stretches, shift = context.picks
        inner = replace(context, is_dealt=True)
        rows, given = _Rows(lambda: inner.spans_of(self.input, None)), cursor or 0
        first, used = divmod(given, sum(map(len, stretches)))
        for number in itertools.count(first) if shift else range(first, 1):
            spans = [span for each in stretches for span in rows.between(*_shifted(each, number * shift))]
            if sum(span.length for span in spans) < sum(map(len, stretches)):
                return
            for span in spans:
                yield (rest := span.cut(used))._replace(after=(given + 1).__add__)
                given, used = given + rest.length, max(used - span.length, 0)

    def length(self) -> None:
        return None

    def fingerprint(self) -> str:
        return "the rows that are asked for"


def _shifted(stretch: range, shift: int) -> tuple[int, int]:
    return stretch.start + shift, stretch.stop + shift


class _Rows:
    """The rows of a pass, by their places. To go back beyond the current span, it starts the pass again."""

    def __init__(self, spans: Callable[[], Iterator[Span]]) -> None:
        self._spans, self._coming = spans, spans()
        self._span, self._start = next(self._coming, None), 0

    def between(self, start: int, stop: int) -> Iterator[Span]:
        if start < self._start:
            self._coming = self._spans()
            self._span, self._start = next(self._coming, None), 0
        while span := self._span:
            if start < (end := self._start + span.length):
                yield span.cut(max(start - self._start, 0), stop - self._start)
            if stop <= end:
                return
            self._span, self._start = next(self._coming, None), end
