"""Steps that pick or rearrange rows, and read none."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from minddata.core.random import derive, permutation
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span, regroup

ENDLESS_ROUNDS = 1 << 32
"""The count that an endless `repeat` assumes when it gives each of its rounds an epoch number."""


def epochs_so_far(context: Context) -> int:
    """The number of earlier epochs. Each round of a later `repeat` counts, as does each loop over an endless one."""
    epoch, total = context.epoch, 0
    while epoch:
        epoch, rounds = divmod(epoch, ENDLESS_ROUNDS)
        total += rounds
    return total


class Take(Node):
    picks_rows = only_selects = True

    def __init__(self, node: Node, count: int) -> None:
        super().__init__(node)
        self.count = count
        self.endless = False
        _note_cut(node, "take", count)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        taken, inner = cursor or (0, None)
        spans = replace(context, one_round=False).spans_of(self.input, inner)
        while taken < self.count and (span := next(spans, None)):
            yield span.cut(0, self.count - taken).counted(taken)
            taken += span.length

    def length(self) -> int | None:
        rows = self.count if self.input.endless else self.input.length()
        return None if rows is None else min(rows, self.count)

    def fingerprint(self) -> str:
        return f"take({self.count})"


class Skip(Node):
    picks_rows = only_selects = True

    def __init__(self, node: Node, count: int) -> None:
        super().__init__(node)
        self.count = count
        _note_cut(node, "skip", count)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        left = self.count if cursor is None else 0
        for span in context.spans_of(self.input, cursor):
            yield span.cut(left)
            left = max(left - span.length, 0)

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else max(rows - self.count, 0)

    def fingerprint(self) -> str:
        return f"skip({self.count})"


def _note_cut(node: Node, step: str, count: int) -> None:
    """Raise if `take` and `skip` cut the same shuffled rows at the same place, which is meant as a split."""
    if not count or isinstance(node, Take | Skip):
        return
    if not node.shuffles:
        for earlier in node.inputs:
            _note_cut(earlier, step, count)
    elif node.cuts.setdefault(count, step) != step:
        raise ValueError(
            f"take({count}) beside skip({count}): these rows are shuffled anew in every epoch, so each of the two "
            "would come to see the other's rows. Use split, or give the source shuffle=False"
        )


class Repeated(Node):
    """Repeats its input. The steps before it see each round as a new epoch."""

    only_selects = True

    def __init__(self, node: Node, count: int | None) -> None:
        super().__init__(node)
        self.count = count
        self.endless |= count is None
        self.repeats_rows = count != 1

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        rounds = self.count or ENDLESS_ROUNDS
        for number in range(first, 1 if context.one_round and self.count is None else rounds):
            is_empty = inner is None
            for span in replace(context, epoch=context.epoch * rounds + number).spans_of(self.input, inner):
                is_empty &= not span.length
                yield span.within(number)
            if is_empty:
                return
            inner = None

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else rows * (self.count or 1)

    def fingerprint(self) -> str:
        return f"repeat({self.count or ''})"


def repeat_count_of(node: Node) -> int:
    """The last repeat step's count: 1 if there is none, -1 if it is endless."""
    counts = [step.count for step in node.walk() if isinstance(step, Repeated)] or [1]
    return counts[-1] or -1


class Shuffled(Node):
    """Shuffles each stretch of `size` rows on its own, so that a position is a stretch and a place in it."""

    shuffles = only_selects = True

    def __init__(self, node: Node, size: int) -> None:
        super().__init__(node)
        self.size = size
        self._place = sum(isinstance(earlier, Shuffled) for earlier in node.walk())

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        first, used, inner = cursor or (0, 0, None)
        key = derive(context.order_key(), self._place)
        stretches = regroup(context.spans_of(self.input, inner), itertools.repeat(self.size))
        for number, (stretch, _) in enumerate(stretches, first):
            yield _shuffled(stretch, derive(key, number), number, inner).cut(used)
            used, inner = 0, stretch.after(stretch.length - 1)

    def fingerprint(self) -> str:
        return f"shuffle({self.size})"


def _shuffled(stretch: Span, key: int, number: int, start: Cursor) -> Span:
    shuffled = stretch.select(stretch.length, permutation(key, stretch.length).item)
    return shuffled._replace(after=lambda i: [number, i + 1, start])
