"""A pipeline is a tree of nodes. Nodes do not change during a pass: that state is in the `Context`."""

import copy
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.random import derive
from minddata.core.transform import Specs
from minddata.datasets.iteration.position import Cursor, Seed
from minddata.datasets.iteration.spans import Span
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.base import Catalog
from minddata.engine.runtime import Runtime
from minddata.engine.workers.answers import Answers
from minddata.engine.workers.crew import Errand, History
from minddata.engine.workers.pool import Pool
from minddata.kernels.seek_index import SeekIndex
from minddata.transforms.annotations.rules import Role

DRAWS, ORDER = range(2)


class Picks(NamedTuple):
    """Ranges of row positions in a pass. With a `shift`, they repeat, each time that many rows further on."""

    stretches: tuple[range, ...]
    shift: int = 0


@dataclass(frozen=True)
class Context:
    """One pass, as one node sees it.

    The fields that take part in `==` decide which rows the pass gives, and only they are sent to a worker process.
    """

    runtime: Runtime = field(compare=False)
    pool: Pool = field(compare=False)
    seed: Seed
    epoch: int
    on_error: ErrorSamplesMode
    has_user_code: bool
    """Users' code may take any time for a row, so rows outside a batch are then loaded singly and not in runs."""
    dropped: dict[int, DataError] = field(default_factory=dict, compare=False)
    """The errors of skipped and replaced rows, by row key. A pass resumed after a `break` may meet a row twice."""
    failed_blocks: Counter[Hashable] = field(default_factory=Counter, compare=False)
    """For each batch step and back end, how many consecutive runs could not be planned as a block."""
    exports: Mapping["Node", "Steps"] = field(default_factory=dict, compare=False)
    """What stands in for each node whose rows a worker process may load."""
    answers: Answers = field(default_factory=Answers, compare=False)
    number: int = field(default_factory=itertools.count().__next__)
    """Unique to this pass, so that a worker process never reuses spans in which a user's sampler gave another order."""
    branch: int = 0
    """Differs between the inputs of a `concat` or `zip`, so that each input gets its own random draws."""
    order_branch: int = 0
    """Differs between the inputs of a `concat`, so that each has its own order. The inputs of a `zip` share it."""
    turn: int = 0
    fixed_order: int | None = None
    """Set by `split`: the key of the one order that all its parts see in every epoch."""
    one_round: bool = False
    """Whether an endless `repeat` stops after one round, for counting rows."""
    is_dealt: bool = False
    """Whether a later step shares these rows out among ranks. A user's sampler must then give all ranks one order."""
    ranks: int = 1
    """How many ranks a later step deals these rows to. Rows that lie this far apart go to the same rank."""
    picks: Picks | None = None
    """The rows that a framework is expected to ask for: see `Picked`."""

    def spans_of(self, node: "Node", cursor: Cursor) -> Iterator[Span]:
        """The spans of `node`, or of its stand-in. A step gets the rows of its input through this method."""
        return self.exports.get(node, node).spans(self, cursor)

    def key(self) -> int:
        return derive(derive(derive(derive(self.seed.value, self.turn), self.epoch), DRAWS), self.branch)

    def order_key(self) -> int:
        """The key for shuffling. The inputs of a `zip` get the same one, so that sources of one length stay in step."""
        seed = self.seed.value if self.seed.for_order is None else self.seed.for_order
        return self._order_key(seed if self.seed.is_users else derive(seed, self.order_branch), self.turn)

    def shared_key(self) -> int:
        """The key that decides a row's shard. It ignores the seed and the turn, which may differ between ranks."""
        return self._order_key(0, 0)

    def key_within_shard(self) -> int:
        """The key that orders the rows within a shard.

        It uses no seed but the user's own, so that a state which one rank saved restores the order of every rank.
        """
        return self._order_key(self.seed.value if self.seed.is_users and not self.seed.is_borrowed else 0, self.turn)

    def _order_key(self, seed: int, turn: int) -> int:
        key = derive(derive(seed, turn), self.epoch) if self.fixed_order is None else self.fixed_order
        return derive(key, ORDER)

    def into_branch(self, place: int) -> "Context":
        return replace(self, branch=derive(self.branch, place))


class Steps(Protocol):
    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]: ...


class Node:
    """One step of a pipeline. By default it has the columns, specs and length of its first input."""

    columns: tuple[str, ...]
    specs: Specs
    indexed = True
    """Whether the rows of a whole pass can be listed without reading one."""
    endless = False
    streams = 0
    """How many random streams the ops up to here use."""
    workers = 1
    """The most threads that users' code in this node asks for."""
    pairs_rows = False
    """Whether this step puts the rows of several inputs side by side."""
    deals = False
    """Whether this step gives one rank's shard, so that all ranks must give the same number of rows."""
    batches = False
    """Whether the rows here are batches."""
    computes = False
    """Whether this step paints the canvases that reach it, which ends fusion."""
    runs_ops = False
    has_user_code = False
    borrows_data = False
    """Whether this source reads the user's own arrays, which may change between epochs."""
    picks_rows = False
    """Whether this step leaves out rows that its input has. A sampler does not count."""
    only_selects = False
    """Whether this step only picks or reorders the rows and columns of its one input, and changes no value or name."""
    repeats_rows = False
    """Whether this step may give a row more than once in a pass."""
    keeps_rows = False
    """Whether this step stores the rows of its input for later passes."""
    shuffles = False
    images_mixed = 0
    """For a step that cuts each image into several rows: how many images a later shuffle may mix at a time."""
    changed_in = 0
    """The version of saved states since which this step gives the rows that it gives now."""
    former_words: tuple[tuple[str, str], ...] = ()
    """Pairs of a text in later steps' fingerprints, and what states of version 1 hold in its place."""
    class_indexing: dict[str, Any] | None = None
    has_given_classes = False
    """Whether the user chose the labels in `class_indexing`."""
    roles: Roles | None = None
    catalog = Catalog()
    """What a sampler may know of the rows, in this node's order. Later nodes do not inherit it."""

    def __init__(self, *inputs: "Node") -> None:
        self.inputs = inputs
        self.cuts: dict[int, str] = {}
        """If this node shuffles: each count at which a later `take` or `skip` cuts its rows, with that step's name."""
        self.seek_index: SeekIndex | None = inputs[0].seek_index if inputs else SeekIndex()
        self.history: History = inputs[0].history if inputs else History()
        self.errand = Errand()
        """The handle by which worker processes keep their copy of the steps up to here."""
        if inputs:
            self.columns, self.specs = inputs[0].columns, inputs[0].specs
            self.roles = inputs[0].roles
            self.indexed = all(node.indexed for node in inputs)
            self.endless = any(node.endless for node in inputs)
            self.batches |= any(node.batches for node in inputs)
            self.streams = max(node.streams for node in inputs)

    @property
    def input(self) -> "Node":
        return self.inputs[0]

    def with_inputs(self, *inputs: "Node") -> Self:
        """The same step on other inputs, which have the same columns. Its `specs` stay as they were."""
        step = copy.copy(self)
        step.inputs, step.errand = inputs, Errand()
        return step

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        """The rows of a pass from `cursor` on."""
        raise NotImplementedError

    def feeders(self, on_error: ErrorSamplesMode) -> Sequence["Node"]:
        """The nodes whose spans this step asks for."""
        return self.inputs

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        """Whether a worker process can make this step's spans by itself, and may load them."""
        return self.indexed

    def length(self) -> int | None:
        """The rows in a pass, if that is known without reading. An endless `repeat` counts as one round."""
        return self.input.length()

    def fingerprint(self) -> str:
        """One line that tells this node from others. Saved iterator states hold a hash of it, so it cannot change."""
        raise NotImplementedError

    def former_fingerprint(self, version: int) -> str:
        """What a saved state of that version holds for this node."""
        return self.fingerprint()

    def has_changed_since(self, version: int, seed: Seed) -> bool:
        """Whether this step gave other rows, under this seed, in the release that saved states of that version."""
        return version < self.changed_in

    def fingerprints(self) -> list[str]:
        """The fingerprints of this node and all before it."""
        return [*(line for node in self.inputs for line in node.fingerprints()), self.fingerprint()]

    def details(self) -> list[str]:
        """The lines that `explain` shows below this node's fingerprint."""
        return []

    def walk(self) -> Iterator["Node"]:
        """This node and all before it, sources first."""
        for node in self.inputs:
            yield from node.walk()
        yield self

    def origin(self, identity: Any) -> tuple["Node", int]:
        """The source of the row that has this identity here, and its index there."""
        return self.input.origin(identity) if self.inputs else (self, identity[0])

    def column_roles(self) -> dict[str, Role]:
        """The role of each column that has one."""
        return self.roles.among(self.columns) if self.roles else {}

    def moving_roles(self) -> dict[str, Role]:
        """The roles of the columns that `Together` takes."""
        return self.roles.moving(self.columns) if self.roles else {}

    def places(self, step: str, columns: str | Sequence[str]) -> list[int]:
        """Where the named columns are."""
        names = column_names(step, columns)
        for name in names:
            if name not in self.columns:
                raise ValueError(f'{step}: there is no column "{name}". The columns are {", ".join(self.columns)}')
        return [self.columns.index(name) for name in names]


def column_names(step: str, columns: str | Sequence[str]) -> tuple[str, ...]:
    names = (columns,) if isinstance(columns, str) else columns
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"{step}: columns are named by a string or a list of strings, not by {columns!r}")
    if not names or not all(names) or len(set(names)) < len(names):
        raise ValueError(f"{step}: column names must be distinct and not empty, but are {list(names)}")
    return tuple(names)
