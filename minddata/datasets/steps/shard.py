"""One process's share of a pipeline that was built without shards."""

from collections.abc import Iterator
from dataclasses import replace

from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span, join, regroup
from minddata.datasets.steps.batch import Batch
from minddata.datasets.steps.by_aspect import ByAspect
from minddata.datasets.steps.indexed import Sampled


def is_sharded(node: Node) -> bool:
    """Whether every row has passed a sampler with shards. Raises ValueError if only some have."""
    if isinstance(node, Sampled) and node.sampler._is_for_one_process():
        return True
    if isinstance(node, ByAspect):
        return node.has_own_shards
    if len(answers := set(map(is_sharded, node.inputs))) > 1:
        raise ValueError("some of the sources have shards and some do not. Give num_shards to all of them, or to none")
    return True in answers


def check_that_rows_come_once(node: Node) -> None:
    for step in node.walk():
        if isinstance(step, Batch) and step.drop_remainder:
            raise ValueError("to_torch: exact=True gives every row, so it does not go with drop_remainder=True")
        wraps = isinstance(step, Sampled) and step.sampler._wraps(step.input.length() or 0)
        if wraps or (isinstance(step, ByAspect) and step.repeats_batches()):
            raise ValueError(
                "to_torch: exact=True gives every row once, but the source's shards repeat some to come out even. "
                "Leave out num_shards and shard_id"
            )


def sharded(node: Node, rank: int, ranks: int, exact: bool) -> Node:
    """The pipeline for one rank.

    Rows are dealt to the ranks just before they are batched. If a later step picks among the batches, whole batches are
    dealt after that step instead.
    """
    if isinstance(node, ByAspect):
        return node.dealt(rank, ranks, exact)
    is_after_batch = node.inputs and all(each.batches for each in node.inputs)
    if (is_after_batch or isinstance(node, Batch)) and not (node.picks_rows or isinstance(node, Sampled)):
        return node.with_inputs(*(sharded(each, rank, ranks, exact) for each in node.inputs))
    return RankShard(node, rank, ranks, exact)


class RankShard(Node):
    """Deals rows to the ranks in rounds of one row each. Unless `exact`, repeated rows fill a short last round.

    All ranks need the same seed. A cursor is the input's cursor after a whole round, so it is the same on every rank.
    """

    picks_rows = only_selects = True

    def __init__(self, node: Node, rank: int, ranks: int, exact: bool) -> None:
        super().__init__(node)
        self._rank, self._ranks, self._exact = rank, ranks, exact
        self.deals = not exact

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        pieces: list[Span] = []  # The rows of an unfinished round, from earlier spans.
        context = replace(context, is_dealt=True, ranks=self._ranks)
        for span in context.spans_of(self.input, cursor):
            if pieces:
                missing = self._ranks - sum(piece.length for piece in pieces)
                pieces.append(span.cut(0, missing))
                if span.length < missing:
                    continue
                yield self._dealt(join(pieces))
                span = span.cut(missing)
            yield self._dealt(span)
            pieces = [span.cut(span.length - rest)] if (rest := span.length % self._ranks) else []
        if not pieces:
            return
        last = join(pieces)
        if self._rank < last.length or not self._exact:
            rows, place = (last, self._rank) if self._rank < last.length else self._filling(context, last)
            own = rows.select(1, lambda _: place % rows.length)
            yield own._replace(after=lambda _: last.after(last.length - 1))

    def _filling(self, context: Context, last: Span) -> tuple[Span, int]:
        """The rows that fill the short `last` round, and this rank's place among them.

        They are the first rows of the pass, as in PyTorch. In two cases the last round's own rows are repeated instead:
        for a stream, which would have to start again, and for a saved state that has no seed for the order.
        """
        if not self.input.indexed or context.seed.for_order is None:
            return last, self._rank
        first, _ = next(regroup(context.spans_of(self.input, None), iter([self._ranks])))
        return first, self._rank - last.length

    def _dealt(self, span: Span) -> Span:
        rank, ranks = self._rank, self._ranks
        own = span.select(span.length // ranks, lambda number: number * ranks + rank)
        return own._replace(after=lambda number: span.after((number + 1) * ranks - 1))

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else len(range(self._rank if self._exact else 0, rows, self._ranks))

    def fingerprint(self) -> str:
        return f"share {self._rank} of {self._ranks}"
