"""A pass over a dataset is a series of spans: stretches of rows that can be loaded in any order.

An indexable dataset is one long span, and a stream is many short ones. So each step is written once for both, and
steps that only rearrange rows never read one.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.engine.canvas import Value, to_array
from minddata.engine.pool import Parts

Cursor = Any
"""A place in a pass, as JSON data: integers, None and lists of them. None is the start."""

visit: ContextVar[int] = ContextVar("visit", default=0)
"""While a row loads, tells apart the times that a sampler after this step draws it in one pass."""


class Row(NamedTuple):
    values: tuple[Value, ...]
    origin: str
    """What errors call this row: its file, or its place in the source."""

    def arrays(self) -> tuple[Array, ...]:
        try:
            return tuple(map(to_array, self.values))
        except DataError as error:
            error.file = error.file or self.origin
            raise

    def computed(self) -> "Row":
        return Row(self.arrays(), self.origin)

    def read_only(self) -> "Row":
        """For a row that is used more than once. Users get copies of read-only arrays."""
        return Row(tuple(map(read_only, self.arrays())), self.origin)


@dataclass(slots=True)
class Tag:
    identity: Hashable
    """The same for the same source row in every epoch. A stream's rows have none, except under `split`."""
    key: int
    """What this row's random streams are derived from."""


class Span(NamedTuple):
    """Each function takes a row's index in range(length). Only `load` does real work, and it runs on a worker."""

    length: int
    load: Callable[[int], Row | Parts[Row]]
    tag: Callable[[int], Tag]
    after: Callable[[int], Cursor]
    """Where to resume once that row has been used."""
    samples: int = 1
    """How many samples a row holds."""

    def then(self, step: Callable[[Row, int], Row]) -> "Span":
        """With `step(row, index)` applied to each row that is loaded. Its errors name the row."""
        load = self.load

        def load_and_apply(index: int, finish: Callable[[], Row] | None = None) -> Any:
            row = load(index) if finish is None else finish()
            if isinstance(row, Parts):
                return Parts(row.count, row.do, functools.partial(load_and_apply, index, row.finish))
            try:
                return step(row, index)
            except DataError as error:
                error.file = error.file or row.origin
                raise

        return self._replace(load=load_and_apply)

    def select(self, length: int, pick: Callable[[int], int]) -> "Span":
        """The rows at `pick(0)`, `pick(1)` and so on."""
        _, load, tag, after, samples = self
        return Span(length, lambda i: load(pick(i)), lambda i: tag(pick(i)), lambda i: after(pick(i)), samples)

    def cut(self, start: int, stop: int | None = None) -> "Span":
        stop = self.length if stop is None else min(stop, self.length)
        return self.select(max(stop - start, 0), start.__add__) if start else self._replace(length=stop)

    def within(self, place: int) -> "Span":
        """With cursors that say which round or part this span belongs to."""
        return self._replace(after=lambda i: [place, self.after(i)])

    def counted(self, before: int) -> "Span":
        """With cursors that count rows, `before` of which came earlier."""
        return self._replace(after=lambda i: [before + i + 1, self.after(i)])


def ready(row: Row, tag: Tag, cursor: Cursor, samples: int = 1) -> Span:
    """One row that has been loaded already."""
    return Span(1, lambda _: row, lambda _: tag, lambda _: cursor, samples)


def join(spans: Sequence[Span]) -> Span:
    if len(spans) == 1:
        return spans[0]
    starts = [0, *itertools.accumulate(span.length for span in spans)]

    def joined(functions: Sequence[Callable[[int], Any]]) -> Callable[[int], Any]:
        def call(index: int) -> Any:
            place = bisect.bisect(starts, index) - 1
            return functions[place](index - starts[place])

        return call

    return Span(
        starts[-1],
        joined([span.load for span in spans]),
        joined([span.tag for span in spans]),
        joined([span.after for span in spans]),
        max((span.samples for span in spans), default=1),
    )


def regroup(spans: Iterable[Span], sizes: Iterator[int]) -> Iterator[tuple[Span, bool]]:
    """The same rows in spans of these sizes, each with whether it is full. Only the last one may not be."""
    pieces: list[Span] = []
    missing = 0
    for span in spans:
        start = 0
        while start < span.length:
            missing = missing or next(sizes)
            pieces.append(piece := span.cut(start, start + missing))
            start += piece.length
            missing -= piece.length
            if not missing:
                yield join(pieces), True
                pieces = []
    if pieces:
        yield join(pieces), False


def read_only(array: Array) -> Array:
    view = array.view()
    if hasattr(array, "__dict__"):
        view.__dict__.update(array.__dict__)
    view.flags.writeable = False
    return view
