"""A pass over a dataset is a series of spans: stretches of rows that can be loaded in any order.

An indexable dataset is one long span, and a stream is many short ones. So each step is written once for both, and
steps that only rearrange rows never read one.
"""

import bisect
import functools
import itertools
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.datasets.iteration.position import Cursor
from minddata.engine.plan.values import Value
from minddata.engine.run.rows import Block, Loading, Row, named
from minddata.engine.workers.pace import Pace
from minddata.engine.workers.pool import Parts

Indices = Sequence[int]
Visits = Sequence[int]
"""A number for each row that is mixed into its random key, so that a row sampled twice gets other draws. Usually 0."""
BlockStep = Callable[[tuple[Value, ...], Array], tuple[Value, ...] | None]
"""Takes a block's values and its rows' keys. It returns the new values, or None if the rows must go one by one."""


class Span(NamedTuple):
    """Some rows, as functions of their indices in range(length). Only loading does real work, on a worker."""

    length: int
    load: Callable[[Indices, Visits], Iterator[Loading]]
    """Loads a run of rows. Each row passes through all steps before the next begins, so few are held at full size."""
    keys: Callable[[Indices], list[int]]
    """The key from which each row's random streams are derived."""
    identity: Callable[[int], Hashable]
    """Identifies a row's source row, alike in every epoch. A stream's rows have no identity, except under `split`."""
    after: Callable[[int], Cursor]
    """The cursor at which to resume once the row at an index has been used."""
    samples: int = 1
    """How many samples a row holds."""
    load_block: Callable[[Indices, Visits], Block | None] | None = None
    """Loads most of a run as one block, which holds the interpreter lock far less. None unless every step can do so."""
    is_one_run: bool = False
    """Whether one worker should take all the span's rows, although they are batches."""
    pace: Pace | None = None
    """Says how many rows a worker takes at once. It is set only if the rows are batches that load faster together."""
    is_loaded: bool = False
    """Whether the span's one row is ready, so that `load` needs no worker."""
    stacked: Any = None
    """The `Stacked` that already holds these rows, if any. Only the input of a batch step has one."""

    def then(
        self, step: Callable[[Row, int], Row], on_block: BlockStep | None = None, *, draws: bool = False
    ) -> "Span":
        """This span with `step(row, key)` applied to each loaded row. An error from `step` gets the row's name."""

        def load_block(indices: Indices, visits: Visits) -> Block | None:
            if not (on_block and self.load_block and (block := self.load_block(indices, visits))):
                return None
            keys = list(map(operator.xor, self.keys(indices), visits)) if draws else visits
            values = on_block(block.values, np.array(keys, np.uint64)[block.places])
            return Block(values, block.places, block.origin) if values else None

        def load(indices: Indices, visits: Visits) -> Iterator[Loading]:
            keys = map(operator.xor, self.keys(indices), visits) if draws else visits
            for row, key in zip(self.load(indices, visits), keys, strict=True):
                if type(row) is Row:
                    try:
                        row = step(row, key)
                    except DataError as error:
                        row = named(error, row.origin)
                elif isinstance(row, Parts):
                    row = Parts(row.count, row.do, functools.partial(_finish_with, step, row.finish, key))
                yield row

        return self._replace(
            load=load, load_block=load_block if on_block and self.load_block else None, is_loaded=False
        )

    def select(self, length: int, pick: Callable[[int], int]) -> "Span":
        """The rows at `pick(0)`, `pick(1)` and so on."""
        load_block = self.load_block
        return Span(
            length,
            lambda indices, visits: self.load(list(map(pick, indices)), visits),
            lambda indices: self.keys(list(map(pick, indices))),
            lambda index: self.identity(pick(index)),
            lambda index: self.after(pick(index)),
            self.samples,
            load_block and (lambda indices, visits: load_block(list(map(pick, indices)), visits)),
        )

    def cut(self, start: int, stop: int | None = None) -> "Span":
        stop = self.length if stop is None else min(stop, self.length)
        return self.select(max(stop - start, 0), start.__add__) if start else self._replace(length=stop)

    def within(self, place: int) -> "Span":
        """This span, with the number of its `repeat` round or `concat` input put in front of each cursor."""
        return self._replace(after=lambda i: [place, self.after(i)])

    def counted(self, before: int) -> "Span":
        """This span, with a count of the rows so far put in front of each cursor. `before` rows came earlier."""
        return self._replace(after=lambda i: [before + i + 1, self.after(i)])

    def loaded(self, index: int, row: Row, cursor: Cursor) -> "Span":
        """A span of just the row at `index`, which has already been loaded as `row`."""
        one = self.select(1, index.__add__)
        return one._replace(
            load=lambda indices, _: itertools.repeat(row, len(indices)), after=lambda _: cursor, load_block=None
        )


def join(spans: Sequence[Span]) -> Span:
    if len(spans) == 1:
        return spans[0]
    starts = [0, *itertools.accumulate(span.length for span in spans)]

    def each(index: int, ask: Callable[[Span], Callable[[int], Any]]) -> Any:
        place = bisect.bisect(starts, index) - 1
        return ask(spans[place])(index - starts[place])

    def together(
        indices: Indices, visits: Visits, ask: Callable[[Span, Indices, Visits], Iterable[Any]]
    ) -> Iterator[Any]:
        """Each span is asked once, however its rows are mixed with the others'."""
        places = [bisect.bisect(starts, index) - 1 for index in indices]
        wanted: dict[int, list[tuple[int, int]]] = {place: [] for place in places}
        for place, index, visit in zip(places, indices, visits, strict=True):
            wanted[place].append((index - starts[place], visit))
        answers = {place: iter(ask(spans[place], *zip(*own, strict=True))) for place, own in wanted.items()}
        return (next(answers[place]) for place in places)

    return Span(
        starts[-1],
        functools.partial(together, ask=lambda span, indices, visits: span.load(indices, visits)),
        lambda indices: list(together(indices, indices, lambda span, own, _: span.keys(own))),
        functools.partial(each, ask=operator.attrgetter("identity")),
        functools.partial(each, ask=operator.attrgetter("after")),
        max((span.samples for span in spans), default=1),
    )


def regroup(spans: Iterable[Span], sizes: Iterator[int], *, in_bulk: bool = False) -> Iterator[tuple[Span, bool]]:
    """The same rows in spans of these sizes, each with whether it is full. Only the last one may not be.

    `in_bulk` is for sizes that are all equal: the groups that lie wholly in one span then come as one span.
    """
    pieces: list[Span] = []
    missing = 0
    for span in spans:
        start = 0
        while start < span.length:
            missing = missing or next(sizes)
            if in_bulk and not pieces:
                missing *= max((span.length - start) // missing, 1)
            pieces.append(piece := span.cut(start, start + missing))
            start += piece.length
            missing -= piece.length
            if not missing:
                yield join(pieces), True
                pieces = []
    if pieces:
        yield join(pieces), False


def _finish_with(step: Callable[[Row, int], Row], finish: Callable[[], Row], key: int) -> Row:
    row = finish()
    try:
        return step(row, key)
    except DataError as error:
        raise named(error, row.origin) from error.__cause__
