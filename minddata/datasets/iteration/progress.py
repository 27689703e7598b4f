"""What a dataset remembers from one pass to the next, so that every loop gets fresh rows.

A pass that runs to its end advances the epoch. Two kinds of loop would still repeat an epoch: one after a `break`, and
one over a dataset that was built anew. Those get another *turn*. The turn changes orders and draws, but not which
shard a row is in, so ranks stay in agreement when one of them loops more often than the others.
"""

import secrets
from collections import Counter
from dataclasses import dataclass, field, replace

from minddata.core import config
from minddata.core.frameworks import mindspore_seed
from minddata.datasets.iteration.position import Position, Seed


@dataclass
class Progress:
    """A dataset's epoch, seed and counts of loops.

    Each counter's key starts with the number of times that the user has set a seed, so setting one restarts the counts.
    """

    epoch: int = 0
    times_set: int = 0
    entropy: int = field(default_factory=lambda: secrets.randbits(32))
    loaded: tuple[Seed, int] | None = None
    """A saved state's seed, and how often the user had set one by then. It holds until they set one again."""
    parent: "Progress | None" = field(default=None, repr=False)
    """The progress of the dataset that this one was built on."""
    earlier_loops: Counter[tuple[int, bool]] = field(default_factory=Counter)
    """Loops over other datasets built on this one's ancestors, before this one was built.

    The key's flag selects the count of the loops that all ranks ran.
    """
    loops_built_on: Counter[tuple[int, bool]] = field(default_factory=Counter)
    """Loops over the datasets that were built on this one, keyed like `earlier_loops`."""
    loops_begun: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Loops over this dataset in its latest epoch. The key ends with that epoch."""

    def copy(self) -> "Progress":
        return replace(self, loops_built_on=self.loops_built_on.copy(), loops_begun=self.loops_begun.copy())

    def for_next_step(self) -> "Progress":
        earlier = self.earlier_loops + self.loops_built_on
        return replace(self.copy(), parent=self, earlier_loops=earlier, loops_built_on=Counter())

    def seed(self) -> Seed:
        if self.loaded and self.loaded[1] == _times_seeded():
            return self.loaded[0]
        if (users := config._settings.seed) is not None:
            return Seed(users, True)
        borrowed = mindspore_seed()
        return Seed(self.entropy, False) if borrowed is None else Seed(borrowed, True, is_borrowed=True)

    def turn(self, *, on_all_ranks: bool = False) -> int:
        """The next loop's turn. Ranks that need the same turn count only the loops that they ran together."""
        earlier = self.earlier_loops[_times_seeded(), on_all_ranks]
        return earlier if on_all_ranks else earlier + self.loops_begun[_times_seeded(), self.epoch]

    def count_loop(self, start: Position) -> None:
        """A loop has handed out its first row, so the next one in that epoch gets another turn."""
        self._set_turn(start.epoch, start.turn + 1)
        self._tell_ancestors(on_all_ranks=False)

    def count_loop_on_all_ranks(self) -> None:
        self._tell_ancestors(on_all_ranks=True)

    def end_epoch(self, epoch: int) -> None:
        self.epoch = max(self.epoch, epoch + 1)

    def set_epoch(self, epoch: int) -> None:
        """The next loop is that epoch's first, whatever came before."""
        self.epoch, self.times_set = epoch, self.times_set + 1
        self.earlier_loops, self.loops_built_on, self.loops_begun = Counter(), Counter(), Counter()

    def load(self, position: Position) -> None:
        self.loaded, self.epoch = (position.seed, _times_seeded()), position.epoch
        self._set_turn(position.epoch, position.turn)

    def _set_turn(self, epoch: int, turn: int) -> None:
        self.loops_begun = Counter({(_times_seeded(), epoch): turn - self.earlier_loops[_times_seeded(), False]})

    def _tell_ancestors(self, *, on_all_ranks: bool) -> None:
        ancestor = self.parent
        while ancestor:
            ancestor.loops_built_on[_times_seeded(), on_all_ranks] += 1
            ancestor = ancestor.parent


def _times_seeded() -> int:
    return config._settings.times_seeded
