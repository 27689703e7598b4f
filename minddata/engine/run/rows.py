"""Rows on their way through a pipeline."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from minddata.core.errors import DataError
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.engine.plan.values import Painter, Value, to_arrays
from minddata.engine.workers.pool import Parts, on_this_thread
from minddata.transforms.annotations.instances import Instances

MAX_WAITING_BYTES = 8 << 20
BLOCK_TRIES = 3
"""Stop trying blocks after this many runs in a row have failed to make one, since each failure does some work twice."""


@dataclass(slots=True)
class Row:
    values: tuple[Value, ...]
    origin: str
    """What errors call this row: its file, or its place in the source."""

    def arrays(self) -> tuple[Array, ...]:
        try:
            return to_arrays(self.values)
        except DataError as error:
            raise named(error, self.origin) from error.__cause__

    def painted(self, then: Callable[[Array], Array] = lambda array: array) -> "Row":
        """The row with arrays for values, each passed through `then`.

        Instances stay outlines, because later steps may move them, and drawing them first would change the result.
        """
        others = Row(tuple([value for value in self.values if type(value) is not Instances]), self.origin)
        arrays = map(then, others.arrays())
        return Row(tuple([x if type(x) is Instances else next(arrays) for x in self.values]), self.origin)

    def nbytes(self) -> int:
        """The bytes of the row's arrays. The row must have been computed."""
        arrays = (item for x in self.values for item in (x.flat if x.dtype.hasobject else [x]))  # type: ignore[union-attr]
        return sum(getattr(array, "nbytes", 0) for array in arrays)

    def read_only(self) -> "Row":
        """The row with read-only arrays, so that it can be used more than once. Users get copies of such arrays."""
        return self.painted(read_only)


@dataclass(slots=True)
class Block:
    """Rows of a run that are planned at once. Each value is one canvas, `Encoded` or stacked array for them all."""

    values: tuple[Value, ...]
    places: Array
    """Which of the run's rows these are. The others go row by row."""
    origin: Callable[[int], str]
    """Gives the origin of the row at a place in the run."""


Outcome = Row | DataError
"""A row, or the error of a bad sample. The error is passed on and not raised, so that the rest of the run goes on."""
Loading = Outcome | Parts[Row]
"""An outcome, or a batch that is still to be built from `Parts`, which the workers share."""


def named(error: DataError, origin: str) -> DataError:
    error.file = error.file or origin or None
    return error


def finished(row: Loading) -> Outcome:
    try:
        return on_this_thread(row) if isinstance(row, Parts) else row
    except DataError as error:
        return error


def unwrapped(row: Outcome) -> Row:
    if isinstance(row, DataError):
        raise row
    return row


def computed(rows: Iterable[Loading], *, keeps_outlines: bool = False) -> Iterator[Outcome]:
    """The rows with arrays for values, painted several at a time. See `Row.painted` for why to keep outlines."""
    painter, waiting, size = Painter(), list[Outcome](), 0
    try:
        for row in map(finished, rows):
            if isinstance(row, Row):
                try:
                    arrays = tuple(
                        [
                            x if keeps_outlines and type(x) is Instances else painter.array(len(waiting), x)
                            for x in row.values
                        ]
                    )
                    row, size = Row(arrays, row.origin), size + sum([array.nbytes for array in arrays])
                except DataError as error:
                    row = named(error, row.origin)
            waiting.append(row)
            if size > MAX_WAITING_BYTES:
                yield from _painted(painter, waiting)
                size = 0
    except Exception:
        yield from _painted(painter, waiting)  # The rows before a failure come first.
        raise
    yield from _painted(painter, waiting)


def drawn(row: Loading) -> Outcome:
    """The row with its instance outlines drawn as masks. Its other values must have been computed."""
    row = finished(row)
    return next(computed([row])) if type(row) is Row and Instances in map(type, row.values) else row


def _painted(painter: Painter, waiting: list[Any]) -> list[Outcome]:
    rows, waiting[:] = waiting[:], []
    for number, error in painter.finish().items():
        rows[number] = named(error, rows[number].origin)
    return rows
