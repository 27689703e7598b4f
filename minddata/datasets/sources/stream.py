"""A source that can only be read from its start: a generator function, an iterable or an iterator."""

import contextlib
import functools
import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Sized
from typing import Any

from minddata.core.dicts import arrays_in
from minddata.core.errors import DataError
from minddata.core.forks import Lock
from minddata.core.random import RandomStream, derive, sample_stream
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.samplers.base import is_one_shot
from minddata.datasets.sources.users_rows import own_row, source_error, specs_of
from minddata.engine.profile import timed
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.usercode.seeding import PrivateGenerators

ROWS_IN_A_SPAN, SECONDS_FOR_A_SPAN = 16, 0.002
KEPT_BYTES = 1 << 25
"""How many bytes of the latest rows are kept, so that a loop can go on after a `break` and a peek loses nothing."""
KEPT_BYTES_OF_ONE_SHOT = 1 << 30
BYTES_PER_ROW = 1000


class Stream(Node):
    """A node whose cursor counts the source's rows. To reach a cursor, it reruns the source with the same seeds."""

    indexed = False

    def __init__(self, source: Any, name: str, columns: Sequence[str], dtypes: Sequence[str] | None) -> None:
        super().__init__()
        self.columns = tuple(columns)
        self.specs = specs_of(columns, dtypes)
        self._source = source
        self._name = name
        self._convert = functools.partial(_item, self.columns, dtypes)
        self._latest: _Reading | None = None
        self._lock = Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_latest": None}

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        place, key, reading = cursor or 0, context.key(), None
        while True:
            with self._lock:
                reading = self._reading(reading, context, place)
                items = timed("read", reading.items_from, place, context)
            if not items:
                return
            yield _span(items, place, key, context.fixed_order is not None)
            place += len(items)

    def _reading(self, current: "_Reading | None", context: Context, place: int) -> "_Reading":
        if current and not current.is_shared and current.first <= place:
            return current
        latest = self._latest
        if latest and is_one_shot(self._source):
            if latest.first > place:
                raise ValueError(
                    "GeneratorDataset: this iterator runs only once, and its rows were too large to keep for another "
                    "pass or for len(). Pass the generator function itself, without calling it"
                )
            return latest
        # After a fork, the parent may still be using that reading, and the two share its open files.
        if latest and latest.process != os.getpid():
            latest = None
        is_current = latest and latest.first <= place and latest.identity == _identity(context, latest.is_shared)
        if latest and is_current and (place or latest.is_shared):
            return latest
        had_rows = bool(latest and (latest.had_rows or latest.count))
        self._latest = _Reading(self._source, self._convert, context, had_rows)
        return self._latest

    def length(self) -> int | None:
        return len(self._source) if isinstance(self._source, Sized) else None

    def fingerprint(self) -> str:
        return f"GeneratorDataset({self._name}) of {', '.join(self.columns)}, a stream"


class _Reading:
    """One run through the source, with its latest rows: those from `first` up to `count`."""

    def __init__(self, source: Any, convert: Callable[[Any, int], Outcome], context: Context, had_rows: bool) -> None:
        self.is_shared = isinstance(source, Iterator)
        """Whether the source is its own iterator, so that starting over disturbs every earlier reading."""
        self.identity = _identity(context, self.is_shared)
        self.had_rows = had_rows
        self.process = os.getpid()
        self._is_busy = False
        self.first = self.count = 0
        self._rows: Iterator[Any] | None = _rows_of(source)
        self._convert = convert
        self._kept: deque[Outcome] = deque()
        self._free_bytes = KEPT_BYTES_OF_ONE_SHOT if is_one_shot(source) else KEPT_BYTES
        self._failure: DataError | None = None
        self._key = derive(context.key(), -2)
        self._generators = PrivateGenerators(self._key, source) if context.runtime.seeded else None

    def items_from(self, place: int, context: Context) -> list[Outcome]:
        while self.count <= place and self._rows is not None:
            if self._is_busy:
                raise ValueError(
                    "GeneratorDataset: this process was forked while its parent was reading this iterator, which runs "
                    "only once. Pass the generator function itself, without calling it"
                )
            self._forget()
            turn = self._generators.turn(context.runtime) if self._generators else contextlib.nullcontext()
            with context.runtime.user_code_lock, turn:
                try:
                    self._is_busy = True
                    self._read_some(self._rows)
                finally:
                    self._is_busy = False
        if self.count > place:
            return [self._kept[i - self.first] for i in range(place, min(place + ROWS_IN_A_SPAN, self.count))]
        if self._failure:
            self.identity = None  # The next pass tries again.
            raise self._failure
        if self.had_rows and not self.count:
            raise ValueError(
                "GeneratorDataset: the source is used up. It must start over each time that it is iterated or called"
            )
        return []

    def _read_some(self, rows: Iterator[Any]) -> None:
        end = time.perf_counter() + SECONDS_FOR_A_SPAN
        for _ in range(ROWS_IN_A_SPAN):
            token = sample_stream.set(RandomStream(derive(self._key, self.count)))
            try:
                item = self._convert(next(rows), self.count)
            except StopIteration:
                self._rows = None
                return
            except BaseException as error:  # An exception ends the generator, so there is no row to skip to.
                failure = source_error(error)
                failure.__cause__, failure.file = error, failure.file or f"row {self.count}"
                self._rows, self._failure = None, failure
                if isinstance(error, Exception):
                    return
                self.identity = None
                raise
            finally:
                sample_stream.reset(token)
            self._kept.append(item)
            self._free_bytes -= _size(item)
            self.count += 1
            if time.perf_counter() > end:
                return

    def _forget(self) -> None:
        while self._free_bytes < 0:
            self._free_bytes += _size(self._kept.popleft())
            self.first += 1


def _identity(context: Context, is_shared: bool) -> Hashable:
    """What two passes must share to use one reading.

    An iterator may be unable to start over, so it is restarted only for another epoch or another seed.
    """
    return (context.epoch, context.runtime.seeded and context.seed.value) if is_shared else context.key()


def _rows_of(source: Any) -> Iterator[Any]:
    # Not `yield from`, which would close the user's own generator along with this one.
    for row in source if isinstance(source, Iterable) else source():  # noqa: UP028
        yield row


def _item(columns: Sequence[str], dtypes: Sequence[str] | None, values: Any, place: int) -> Outcome:
    try:
        arrays = own_row(values, columns, dtypes)
    except Exception as error:
        failure = source_error(error)
        failure.file = f"row {place}"
        return failure
    for array in arrays:
        array.flags.writeable = False
    return Row(arrays, f"row {place}")


def _size(item: Outcome) -> int:
    return BYTES_PER_ROW + (sum(array.nbytes for array in arrays_in(*item.arrays())) if isinstance(item, Row) else 0)


def _content(item: Outcome) -> tuple[int, ...]:
    return tuple(zlib.crc32(array.tobytes()) for array in arrays_in(*item.arrays())) if isinstance(item, Row) else ()


def _span(items: list[Outcome], start: int, key: int, is_split: bool) -> Span:
    def load(index: int) -> Outcome:
        item = items[index]
        return DataError(item.cause, file=item.file, op=item.op) if isinstance(item, DataError) else item

    return Span(
        len(items),
        lambda indices, _: map(load, indices),
        lambda indices: [derive(key, start + index) for index in indices],
        lambda index: _content(items[index]) if is_split else None,
        lambda index: start + index + 1,
    )
