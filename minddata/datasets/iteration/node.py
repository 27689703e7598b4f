"""A pipeline is a tree of nodes. It is a value: all that changes during a pass is in the `Context`."""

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

DRAWS, ORDER = range(2)


class Picks(NamedTuple):
    """Stretches of places in a pass. With a `shift`, they follow again and again, each time further on."""

    stretches: tuple[range, ...]
    shift: int = 0


@dataclass(frozen=True)
class Context:
    """One pass, as one node sees it. The fields that compare decide its rows, and are what a worker process is told."""

    runtime: Runtime = field(compare=False)
    pool: Pool = field(compare=False)
    seed: Seed
    epoch: int
    on_error: ErrorSamplesMode
    has_user_code: bool
    """That may take any time over the next row, so no row outside a batch waits for another."""
    dropped: dict[int, DataError] = field(default_factory=dict, compare=False)
    """By each row's key, since a pass that goes on after a `break` meets the rows that it had prefetched again."""
    failed_blocks: Counter[Hashable] = field(default_factory=Counter, compare=False)
    """For each batch step and back end, how many runs on end could not be planned as a block."""
    exports: Mapping["Node", "Steps"] = field(default_factory=dict, compare=False)
    """What stands in for each node whose rows a worker process may load."""
    answers: Answers = field(default_factory=Answers, compare=False)
    number: int = field(default_factory=itertools.count().__next__)
    """Tells this pass from the others, whose users' samplers may have given other orders."""
    branch: int = 0
    """Differs between the inputs of a `concat` or `zip`, so that their draws do."""
    order_branch: int = 0
    """Differs between the inputs of a `concat` alone."""
    turn: int = 0
    fixed_order: int | None = None
    """Set by `split`: the key of the one order that all its parts see in every epoch."""
    one_round: bool = False
    """Whether an endless `repeat` stops after one round, for counting rows."""
    is_dealt: bool = False
    """Whether several ranks take their shares of these rows, so that users' samplers must agree as well."""
    ranks: int = 1
    """A later step deals every so many-th row to the same rank."""
    picks: Picks | None = None
    """The rows that a framework is expected to ask for: see `Picked`."""

    def spans_of(self, node: "Node", cursor: Cursor) -> Iterator[Span]:
        """How a step asks for the rows of its input."""
        return self.exports.get(node, node).spans(self, cursor)

    def key(self) -> int:
        return derive(derive(derive(derive(self.seed.value, self.turn), self.epoch), DRAWS), self.branch)

    def order_key(self) -> int:
        """The inputs of a `zip` get the same key, so that sources of one length stay in step."""
        seed = self.seed.value if self.seed.for_order is None else self.seed.for_order
        return self._order_key(seed if self.seed.is_users else derive(seed, self.order_branch), self.turn)

    def shared_key(self) -> int:
        """Decides which shard a row is in. Processes may differ in their seeds and turns, so neither counts."""
        return self._order_key(0, 0)

    def key_within_shard(self) -> int:
        """Without a seed of the user's, a state that one rank saved gives every rank its own order again."""
        return self._order_key(self.seed.value if self.seed.is_users and not self.seed.is_borrowed else 0, self.turn)

    def _order_key(self, seed: int, turn: int) -> int:
        key = derive(derive(seed, turn), self.epoch) if self.fixed_order is None else self.fixed_order
        return derive(key, ORDER)

    def into_branch(self, place: int) -> "Context":
        return replace(self, branch=derive(self.branch, place))


class Steps(Protocol):
    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]: ...


class Node:
    """By default a node has its first input's columns, specs and length."""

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
    """Whether it puts the rows of several inputs side by side."""
    deals = False
    """Whether it gives one process's share of the rows, while the others take as many steps."""
    batches = False
    """Whether the rows here are batches."""
    computes = False
    """Whether it turns what is only planned into arrays."""
    runs_ops = False
    has_user_code = False
    borrows_data = False
    picks_rows = False
    """Whether it leaves out rows that its input has. A sampler does not count."""
    only_selects = False
    """Whether all that it gives are rows and columns of its one input, as they are and under their names."""
    repeats_rows = False
    """Whether it may give a row more than once in a pass."""
    keeps_rows = False
    """Whether it stores the rows of its input for later passes."""
    shuffles = False
    images_mixed = 0
    """If it cuts each image into several rows: how many images a later shuffle may mix, since each is read whole."""
    changed_in = 0
    """The version of saved states since which this step gives the rows that it gives now."""
    former_words: tuple[tuple[str, str], ...] = ()
    """As a `Source` has them."""
    class_indexing: dict[str, Any] | None = None
    has_given_classes = False
    """Whether the user chose those numbers."""
    roles: Roles | None = None
    catalog = Catalog()
    """Of the rows as this node orders them. It is not handed on."""

    def __init__(self, *inputs: "Node") -> None:
        self.inputs = inputs
        self.cuts: dict[int, str] = {}
        """The counts at which a `take` or a `skip` has been built on this node, if it shuffles."""
        self.seek_index: SeekIndex | None = inputs[0].seek_index if inputs else SeekIndex()
        self.history: History = inputs[0].history if inputs else History()
        self.errand = Errand()
        """The steps up to here, as worker processes have them."""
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
        """The nodes whose spans it asks for."""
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
        """Whether it gave other rows, under this seed, when states of that version were saved."""
        return version < self.changed_in

    def fingerprints(self) -> list[str]:
        """Of this node and all before it."""
        return [*(line for node in self.inputs for line in node.fingerprints()), self.fingerprint()]

    def details(self) -> list[str]:
        """What `explain` shows below that line."""
        return []

    def walk(self) -> Iterator["Node"]:
        """This node and all before it, sources first."""
        for node in self.inputs:
            yield from node.walk()
        yield self

    def origin(self, identity: Any) -> tuple["Node", int]:
        """The source of the row that has this identity here, and its index there."""
        return self.input.origin(identity) if self.inputs else (self, identity[0])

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
