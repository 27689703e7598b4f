"""The two nodes that make up an indexable source: its rows, and the sampler that puts them in order."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.core.random import derive, derive_each
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor, Seed
from minddata.datasets.iteration.spans import Indices, Span, Visits, join
from minddata.datasets.samplers.base import BuiltinSampler, Catalog, UsersSampler, check_range, checksum
from minddata.datasets.samplers.builtin import DistributedSampler, as_sampler
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.cache import Cache
from minddata.datasets.steps.map import Map
from minddata.engine.run.rows import Outcome
from minddata.engine.usercode.libraries import Libraries
from minddata.engine.usercode.seeding import global_generators_seeded

_numbers = itertools.count()


class Indexed(Node):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.columns, self.specs = tuple(source.columns), tuple(source.columns.values())
        self.class_indexing, self.roles, self.workers = source.class_indexing, source.roles, source.workers
        self.catalog, self.has_given_classes = source.catalog, source.has_given_classes
        self.changed_in, self.former_words = source.changed_in, source.former_words
        self._count, self.has_user_code = len(source), source.is_users
        self.borrows_data = source.borrows_data

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        key, source, runtime = context.key(), self.source, context.runtime

        def load(indices: Indices, visits: Visits) -> Iterator[Outcome]:
            keys = derive_each([derive(key, -2) ^ visit for visit in visits], indices) if source.is_users else ()
            for row in source.read(indices, runtime, keys):
                yield row
                if runtime.stopped:
                    raise CancelledError

        if runtime.stopped:  # A large batch may be waiting for thousands of rounds of a `repeat`.
            raise CancelledError
        span = Span(self._count, load, lambda i: derive_each([key] * len(i), i), lambda i: (i,), lambda i: i + 1)
        if runtime.backend:
            span = span._replace(load_block=lambda indices, _: source.read_block(indices, runtime))
        yield span.cut(cursor or 0)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return self.source.can_move

    def length(self) -> int:
        return self._count

    def fingerprint(self) -> str:
        return f"{self.source.fingerprint}, {self._count} rows"


class Sampled(Node):
    only_selects = True

    def __init__(self, node: Node, sampler: BuiltinSampler) -> None:
        if not node.indexed or node.endless:
            raise ValueError("a sampler needs rows that can be read in any order, which a stream or a filter lacks")
        if (child := sampler.child_sampler) is not None:
            node = Sampled(node, as_sampler(child))
        super().__init__(node)
        self.sampler = sampler = sampler._on(_catalog(node))
        self.deals = sampler._shards > 1
        self.repeats_rows = sampler._repeats_rows
        self.shuffles = sampler._shuffles
        self._is_users = isinstance(sampler, UsersSampler)
        self._fingerprint = sampler._fingerprint()  # A user's sampler may change as it is used.
        self._depth = sum(isinstance(earlier, Sampled) and earlier.shuffles for earlier in node.walk())
        """How many earlier samplers shuffle. It goes into this sampler's key, so that no two shuffle alike."""
        self._number = next(_numbers)
        self._latest: tuple[Any, Array] | None = None
        """The latest request to a user's sampler, and the order that it gave."""
        rows = node.length()
        with global_generators_seeded(0) if self._is_users else nullcontext():
            self._length = None if rows is None else sampler._length(rows)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        sampler = self.sampler
        # Shards only cover the data if every process sees the same order before them, too.
        before = replace(context, fixed_order=context.shared_key() + 1) if sampler._shards > 1 else context
        rows = join(list(before.spans_of(self.input, None)))
        order = self.order(rows.length, context)
        picked, shards, shard = rows.select(len(order), order.item), sampler._shards, sampler._shard
        span = picked._replace(
            keys=lambda places: derive_each(picked.keys(places), [place * shards + shard for place in places]),
            after=lambda place: place + 1,
        )
        if self.repeats_rows:
            span = span._replace(load=_visiting(span.load), load_block=span.load_block and _visiting(span.load_block))
        if isinstance(sampler, UsersSampler):
            yield _resumed_if_same(span, checksum(order), sampler._own_shard(), cursor)
        else:
            yield span.cut(cursor or 0)

    def order(self, rows: int, context: Context) -> Array:
        sampler = self.sampler
        if isinstance(sampler, DistributedSampler) and sampler._shards > 1:
            shared, within_shard = self._own_key(context.shared_key()), self._own_key(context.key_within_shard())
            return sampler._reordered(rows, shared, within_shard)
        # A user's sampler that does its own sharding must draw alike on all ranks, whose turns may differ.
        is_shared = self._is_users and sampler._is_for_one_process()
        key = self._own_key((replace(context, turn=0) if is_shared else context).order_key())
        if not self._is_users:
            return sampler._order(rows, key)
        ask = None if context.runtime.lender else lambda: self._users_order(rows, key, context)
        order: Array = context.answers.to((self._number, rows, key), ask)
        return order

    def _users_order(self, rows: int, key: int, context: Context) -> Array:
        """Users' samplers often count their own epochs, so they are asked once for each key."""
        sampler = self.sampler
        with context.runtime.user_code_lock:
            if self._latest is None or self._latest[0] != (rows, key, sampler._fingerprint()):
                is_seeded = context.runtime.seeded or context.fixed_order is not None
                libraries = Libraries(sampler if context.is_dealt else None)
                seeding = global_generators_seeded(key, context.runtime, libraries) if is_seeded else nullcontext()
                with seeding:
                    order = sampler._order(rows, key)
                check_range(order, rows)
                self._latest = (rows, key, sampler._fingerprint()), order
            return self._latest[1]

    def _own_key(self, key: int) -> int:
        return derive(key, -self._depth) if self._depth else key

    def length(self) -> int | None:
        return self._length

    def has_changed_since(self, version: int, seed: Seed) -> bool:
        """Until version 2, the user's seed decided which shard a row is in."""
        is_random_shard = self.sampler._shards > 1 and any(step.shuffles for step in self.walk())
        return version < 2 and is_random_shard and seed.is_users and not seed.is_borrowed and seed.value != 0

    def fingerprint(self) -> str:
        return self._fingerprint


def tell_samplers_the_epoch(node: Node, epoch: int) -> None:
    """Call `set_epoch` on each user's sampler that has one, as those written for PyTorch's ranks do."""
    for step in node.walk():
        if isinstance(step, Sampled) and isinstance(step.sampler, UsersSampler):
            step.sampler._tell_epoch(epoch)


def _visiting(load: Callable[[Indices, Visits], Any]) -> Callable[[Indices, Visits], Any]:
    """Wrap `load` so that a row which is sampled twice gets another visit at each place, and so other draws."""
    return lambda places, visits: load(places, derive_each(visits, places))


def _catalog(node: Node) -> Catalog:
    while isinstance(node, Map | Cache):
        node = node.input
    return node.catalog


def _resumed_if_same(span: Span, order_checksum: str, shard: int | None, cursor: Cursor) -> Span:
    """The span from `cursor` on. Raises if a user's sampler does not give the order in which the cursor was saved.

    The cursors hold a checksum of the order, and the sampler's shard if it has one. Another shard's checksum is not
    compared, because one rank's checkpoint is loaded on all ranks, whose orders differ.
    """
    mark, own_shard = int(order_checksum, 16), [] if shard is None else [shard]
    start, saved, *saved_shard = cursor or (0, mark)
    if saved != mark and saved_shard in ([], own_shard):
        raise ValueError(
            "cannot resume: your sampler now gives another order than it did in that epoch. Restore its own state "
            "first, or let it draw from numpy.random after config.set_seed"
        )
    return span._replace(after=lambda i: [i + 1, mark, *own_shard]).cut(start)
