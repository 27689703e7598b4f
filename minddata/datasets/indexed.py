"""The two nodes that make up an indexable source: its rows, and the sampler that puts them in order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from minddata.core.errors import DataError
from minddata.core.random import derive
from minddata.core.spec import TensorSpec
from minddata.datasets.node import Node, Run
from minddata.datasets.samplers import Sampler
from minddata.datasets.spans import Cursor, Row, Span, Tag, join
from minddata.engine.profile import timed


class Indexed(Node):
    """`count` rows. `read(index)` runs on any thread, and gives read-only arrays for whatever the source keeps."""

    def __init__(
        self,
        description: str,
        columns: Mapping[str, TensorSpec],
        count: int,
        read: Callable[[int], Row],
        class_indexing: dict[str, int] | None = None,
    ) -> None:
        super().__init__()
        self.columns, self.specs = tuple(columns), tuple(columns.values())
        self.class_indexing = class_indexing
        self._description = description
        self._count = count
        self._read = read

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        key, identity = run.key(), id(self)

        def load(index: int) -> Row:
            try:
                return timed("read", self.read, index, run)
            except DataError as error:
                error.file = error.file or f"row {index}"
                raise

        yield Span(self._count, load, lambda i: Tag((identity, i), derive(key, i)), lambda i: i + 1).cut(cursor or 0)

    def read(self, index: int, run: Run) -> Row:
        return self._read(index)

    def length(self) -> int:
        return self._count

    def describe(self) -> str:
        return f"{self._description}, {self._count} rows"


class Sampled(Node):
    def __init__(self, node: Node, sampler: Sampler) -> None:
        if not node.indexed or node.endless:
            raise ValueError("a sampler needs rows that can be read in any order, which a stream or a filter lacks")
        super().__init__(node)
        self.sampler = sampler
        self.needs_equal_lengths = sampler._shards > 1
        self.repeats_rows = sampler._repeats_rows
        self.shuffles = sampler._shuffles

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        sampler = self.sampler
        shared = sampler._shards > 1
        # Shards only cover the data if every process sees the same order before them, too.
        before = replace(run, fixed_order=run.order_key(shared=True) + 1) if shared else run
        rows = join(list(self.input.spans(before, None)))
        order = sampler._order(rows.length, run.order_key(shared=shared))
        pick, load, shards, shard = order.item, rows.load, sampler._shards, sampler._shard

        def tag(place: int) -> Tag:
            identity, key = rows.tag(pick(place))
            return Tag(identity, derive(key, place * shards + shard))

        yield Span(len(order), lambda i: load(pick(i)), tag, lambda i: i + 1, rows.samples).cut(cursor or 0)

    def length(self) -> int | None:
        rows = self.input.length()
        return None if rows is None else self.sampler._length(rows)

    def describe(self) -> str:
        return self.sampler._describe()
