"""Steps that pick or rearrange rows, and read none."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from minddata.core.random import derive, permutation
from minddata.core.types import Array
from minddata.datasets.node import Node, Run
from minddata.datasets.spans import Cursor, Span, regroup

ENDLESS_ROUNDS = 1 << 32


class Take(Node):
    def __init__(self, node: Node, count: int) -> None:
        super().__init__(node)
        self.count = count
        self.endless = False

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        taken, inner = cursor or (0, None)
        spans = self.input.spans(replace(run, one_round=False), inner)
        while taken < self.count and (span := next(spans, None)):
            yield span.cut(0, self.count - taken).counted(taken)
            taken += span.length

    def length(self) -> int | None:
        rows = self.count if self.input.endless else self.input.length()
        return None if rows is None else min(rows, self.count)

    def describe(self) -> str:
        return f"take({self.count})"


class Skip(Node):
    def __init__(self, node: Node, count: int) -> None:
        super().__init__(node)
        self.count = count

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        left = self.count if cursor is None else 0
        for span in self.input.spans(run, cursor):
            yield span.cut(left)
            left = max(left - span.length, 0)

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else max(rows - self.count, 0)

    def describe(self) -> str:
        return f"skip({self.count})"


class Repeat(Node):
    """Each round is an epoch of its own to the steps before it."""

    def __init__(self, node: Node, count: int | None) -> None:
        super().__init__(node)
        self.count = count
        self.endless |= count is None
        self.repeats_rows = count != 1

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        first, inner = cursor or (0, None)
        rounds = self.count or ENDLESS_ROUNDS
        for number in range(first, self.count or (1 if run.one_round else rounds)):
            is_empty = inner is None
            for span in self.input.spans(replace(run, epoch=run.epoch * rounds + number), inner):
                is_empty &= not span.length
                yield span.within(number)
            if is_empty:
                return
            inner = None

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else rows * (self.count or 1)

    def describe(self) -> str:
        return f"repeat({self.count or ''})"


class Shuffle(Node):
    """Shuffles each stretch of `size` rows on its own, so that a position is a stretch and a place in it."""

    shuffles = True

    def __init__(self, node: Node, size: int) -> None:
        super().__init__(node)
        self.size = size
        self._place = sum(isinstance(earlier, Shuffle) for earlier in node.walk())

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        first, used, inner = cursor or (0, 0, None)
        key = derive(run.order_key(), self._place)
        for number, (stretch, _) in enumerate(
            regroup(self.input.spans(run, inner), itertools.repeat(self.size)), first
        ):
            yield _shuffled(stretch, derive(key, number), number, inner).cut(used)
            used, inner = 0, stretch.after(stretch.length - 1)

    def describe(self) -> str:
        return f"shuffle({self.size})"


def _shuffled(stretch: Span, key: int, number: int, start: Cursor) -> Span:
    shuffled = stretch.select(stretch.length, permutation(key, stretch.length).item)
    return shuffled._replace(after=lambda i: [number, i + 1, start])


class Part(Node):
    """One part of a `split`: the rows at `places`, sorted, of the one order that `key` fixes for all parts."""

    def __init__(self, node: Node, places: Array, key: int, description: str) -> None:
        super().__init__(node)
        self._places = places
        self._key = key
        self._description = description

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        seen, inner = cursor or (0, None)
        for span in self.input.spans(replace(run, fixed_order=self._key), inner):
            start, stop = np.searchsorted(self._places, (seen, seen + span.length))
            yield span.counted(seen).select(int(stop - start), (self._places[start:stop] - seen).item)
            seen += span.length

    def length(self) -> int:
        return len(self._places)

    def describe(self) -> str:
        return self._description


def split_sizes(sizes: Sequence[float], rows: int) -> list[int]:
    """Row counts, or fractions as MindSpore rounds them: half to even, and the first part that can takes the rest."""
    if all(isinstance(size, int) for size in sizes):
        if sum(sizes) != rows:
            raise ValueError(f"split: the sizes add up to {sum(sizes)}, but there are {rows} rows")
        return [int(size) for size in sizes]
    if abs(sum(sizes) - 1) > 1e-5:
        raise ValueError(f"split: sizes must be row counts, or fractions that add up to 1, but are {list(sizes)}")
    counts = [round(size * rows) for size in sizes]
    rest = rows - sum(counts)
    taker = next((place for place, count in enumerate(counts) if count + rest > 0), None)
    if taker is None or not all(counts):
        raise ValueError(f"split: {list(sizes)} of {rows} rows leaves a part empty")
    counts[taker] += rest
    return counts
