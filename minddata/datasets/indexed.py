"""The two nodes that make up an indexable source: its rows, and the sampler that puts them in order."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from minddata.core.errors import DataError
from minddata.core.random import derive
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.datasets.node import Node, Run
from minddata.datasets.samplers import as_sampler
from minddata.datasets.sampling import BuiltinSampler, Catalog, UsersSampler, check_range, checksum
from minddata.datasets.spans import Cursor, Row, Span, Tag, join, visit
from minddata.datasets.steps.cache import Cache
from minddata.datasets.steps.map import Map
from minddata.engine.profile import timed
from minddata.engine.seeding import global_generators_seeded


class Indexed(Node):
    """`count` rows. `read(index)` runs on any thread, and gives read-only arrays for whatever the source keeps."""

    def __init__(
        self,
        description: str,
        columns: Mapping[str, TensorSpec],
        count: int,
        read: Callable[[int], Row] | None,
        class_indexing: dict[str, Any] | None = None,
        catalog: Catalog | None = None,
    ) -> None:
        super().__init__()
        self.columns, self.specs = tuple(columns), tuple(columns.values())
        self.class_indexing = class_indexing
        self.catalog = catalog or Catalog()
        self._description = description
        self._count = count
        self._read = read

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        key, read = run.key(), self.reader(run)

        def load(index: int) -> Row:
            try:
                return timed("read", read, index)
            except DataError as error:
                error.file = error.file or f"row {index}"
                raise

        yield Span(self._count, load, lambda i: Tag((i,), derive(key, i)), lambda i: i + 1).cut(cursor or 0)

    def reader(self, run: Run) -> Callable[[int], Row]:
        """A subclass whose reading depends on the pass gives this in place of `read`."""
        assert self._read
        return self._read

    def length(self) -> int:
        return self._count

    def describe(self) -> str:
        return f"{self._description}, {self._count} rows"


class Sampled(Node):
    def __init__(self, node: Node, sampler: BuiltinSampler) -> None:
        if not node.indexed or node.endless:
            raise ValueError("a sampler needs rows that can be read in any order, which a stream or a filter lacks")
        if (child := sampler.child_sampler) is not None:
            node = Sampled(node, as_sampler(child))
        super().__init__(node)
        self.sampler = sampler = sampler._on(_catalog(node))
        self.needs_equal_lengths = sampler._shards > 1
        self.repeats_rows = sampler._repeats_rows
        self.shuffles = sampler._shuffles
        self._is_users = isinstance(sampler, UsersSampler)
        self._description = sampler._describe()  # A user's sampler may change as it is used.
        self._depth = sum(isinstance(earlier, Sampled) and earlier.shuffles for earlier in node.walk())
        self._latest: tuple[Any, Array] | None = None
        rows = node.length()
        with global_generators_seeded(0) if self._is_users else contextlib.nullcontext():
            self._length = None if rows is None else sampler._length(rows)

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        sampler = self.sampler
        # Shards only cover the data if every process sees the same order before them, too.
        before = replace(run, fixed_order=run.order_key(shared=True) + 1) if sampler._shards > 1 else run
        rows = join(list(self.input.spans(before, None)))
        order = self.order(rows.length, run)
        pick, load, shards, shard = order.item, rows.load, sampler._shards, sampler._shard

        def tag(place: int) -> Tag:
            own = rows.tag(pick(place))
            return Tag(own.identity, derive(own.key, place * shards + shard))

        def load_visit(place: int) -> Any:
            token = visit.set(derive(visit.get(), place))
            try:
                return load(pick(place))
            finally:
                visit.reset(token)

        load_place = load_visit if self.repeats_rows else lambda i: load(pick(i))
        span = Span(len(order), load_place, tag, lambda i: i + 1, rows.samples)
        yield _resumed_if_same(span, checksum(order), cursor) if self._is_users else span.cut(cursor or 0)

    def order(self, rows: int, run: Run) -> Array:
        sampler = self.sampler
        key = run.order_key(shared=sampler._shards > 1)
        key = derive(key, -self._depth) if self._depth else key
        if not self._is_users:
            return sampler._order(rows, key)
        # Users' samplers often count their own epochs, so a peek or a `break` must not ask them a second time.
        with run.runtime.user_code_lock:
            if self._latest is None or self._latest[0] != (rows, key, sampler._describe()):
                is_seeded = run.runtime.seeded or run.fixed_order is not None
                with global_generators_seeded(key, run.runtime) if is_seeded else contextlib.nullcontext():
                    order = sampler._order(rows, key)
                check_range(order, rows)
                self._latest = (rows, key, sampler._describe()), order
            return self._latest[1]

    def length(self) -> int | None:
        return self._length

    def describe(self) -> str:
        return self._description


def _catalog(node: Node) -> Catalog:
    while isinstance(node, Map | Cache):
        node = node.input
    return node.catalog if isinstance(node, Indexed) else Catalog()


def _resumed_if_same(span: Span, order_checksum: str, cursor: Cursor) -> Span:
    """With cursors that hold a checksum of the order, because a user's sampler may not give that order again."""
    mark = int(order_checksum, 16)
    start, saved = cursor or (0, mark)
    if saved != mark:
        raise ValueError(
            "cannot resume: your sampler now gives another order than it did in that epoch. Restore its own state "
            "first, or let it draw from numpy.random after config.set_seed"
        )
    return span._replace(after=lambda i: [i + 1, mark]).cut(start)
