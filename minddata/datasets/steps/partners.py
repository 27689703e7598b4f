"""Which other rows a row is mixed with.

The epoch's order is cut into groups, and partners come from a row's own group or from one beside it. A worker mostly
loads those groups anyway, so it can decode each file once for all its uses. Groups follow from the order alone, so no
result depends on runs, batches or workers.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.random import RandomStream, derive
from minddata.datasets.iteration.node import Context, Node

GROUP = 8
"""The rows in a group. This divides the usual batch sizes, so that few groups are split between two workers."""
PARTNER_TRIES = 10

Loaded = TypeVar("Loaded")


class Partners:
    """Chooses partners in one pass over the `count` rows of `node`. A row is identified by its place in the pass."""

    def __init__(self, node: Node, count: int, context: Context, stream: int) -> None:
        self._count, self._ranks, self._key = count, context.ranks, derive(context.key(), -3 - stream)
        self._is_shuffled = _is_shuffled(node)
        self._tries = 1 if context.on_error == ErrorSamplesMode.RETURN else PARTNER_TRIES

    def near(self, place: int, visit: int) -> Iterator[int]:
        """Partners from the row's own group. All its rows use the same offsets, so each is a partner equally often."""
        group = self.group(place)
        rng = RandomStream(derive(self._key ^ visit, group[0]))
        ring, own = self._pool(group), group.index(place)
        steps = rng.shuffled(range(1, len(ring)))
        return itertools.chain((ring[(own + step) % len(ring)] for step in steps), self._anywhere(place, rng))

    def next_door(self, place: int, rng: RandomStream) -> Iterator[int]:
        """Partners from the group paired with the row's own, so that the mosaics of the two rows share no image."""
        group = self.group(place)
        before, after = group[0] - self._ranks, group[-1] + self._ranks
        other = before if group[0] // self._ranks // GROUP % 2 or after >= self._count else after
        pool = self._pool(self.group(other) if other >= 0 else group)
        return itertools.chain((row for row in rng.shuffled(pool) if row != place), self._anywhere(place, rng))

    def first_good(self, places: Iterator[int], load: Callable[[int], Loaded]) -> Loaded:
        """Load the first partner. If bad samples are skipped or replaced, load the first one that is good."""
        for _ in range(self._tries - 1):
            try:
                return load(next(places))
            except DataError:
                continue
        return load(next(places))

    def group(self, place: int) -> range:
        """The row's group, all of which goes to one rank. The last group also takes the rows that are left over."""
        own = range(place % self._ranks, self._count, self._ranks)
        last = max(len(own) // GROUP - 1, 0)
        number = min(place // self._ranks // GROUP, last)
        return own[number * GROUP : None if number == last else (number + 1) * GROUP]

    def _pool(self, group: range) -> Sequence[int]:
        """The rows that a group offers as partners: its own if they are shuffled, or else as many random rows.

        Unshuffled neighbours would be alike, and the same in every epoch.
        """
        if self._is_shuffled or len(group) == self._count:
            return group
        rng = RandomStream(derive(self._key, -1 - group[0]))
        pool: dict[int, None] = {}
        while len(pool) < len(group):
            pool[rng.integer(self._count)] = None
        return list(pool)

    def _anywhere(self, place: int, rng: RandomStream) -> Iterator[int]:
        """Random rows from the whole pass, for when a group has too few good ones."""
        while True:
            yield (place + 1 + rng.integer(self._count - 1)) % self._count


def _is_shuffled(node: Node) -> bool:
    """Whether neighbouring rows are random. They are not after a `concat`, nor where a row's copies may be adjacent."""
    while not node.shuffles and len(node.inputs) == 1:
        node = node.input
    return node.shuffles and not node.repeats_rows
