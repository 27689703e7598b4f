"""Splitting a dataset into parts that never share a row."""

import itertools
import numbers
import unicodedata
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import xxhash

from minddata.core import config
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.names import file_names
from minddata.datasets.samplers.base import Catalog, Neighbours
from minddata.datasets.samplers.builtin import RandomSampler
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.column_values import column_values
from minddata.datasets.steps.dealing import deal
from minddata.datasets.steps.indexed import Indexed, Sampled
from minddata.datasets.steps.mixing import Mixing
from minddata.datasets.steps.origins import Origins, SpansOf, identities_of


def split(
    node: Node,
    sizes: Sequence[float],
    randomize: bool,
    seed: int,
    rows: SpansOf,
    stratify: str | None,
    group: str | None,
) -> list[Node]:
    deck = _Deck("split", node, randomize, seed, rows, stratify, group)
    counts = _counts(sizes, len(deck.files))
    dealt, call = deck.dealt(counts), f"split({counts}, randomize={randomize}{deck.options})"
    is_as_before = not (randomize or stratify or group) and len(np.unique(deck.files)) == len(deck.files)
    changed_in = 0 if is_as_before else 2
    return [deck.part(dealt == place, f"part {place} of {call}", changed_in) for place in range(len(counts))]


def folds(
    node: Node, count: int, seed: int, rows: SpansOf, stratify: str | None, group: str | None
) -> list[tuple[Node, Node]]:
    """The validation parts are those of a split into equal sizes."""
    deck = _Deck("folds", node, True, seed, rows, stratify, group)
    if (total := len(deck.files)) < count:
        raise ValueError(f"folds: {total} row(s) cannot fill {count} folds")
    dealt = deck.dealt([len(range(fold, total, count)) for fold in range(count)])
    names = (f"fold {fold} of folds({count}{deck.options}) of {total} rows" for fold in range(count))
    return [
        (deck.part(dealt != fold, f"all but {name}"), deck.part(dealt == fold, name)) for fold, name in enumerate(names)
    ]


class _Deck:
    """The rows that are to be dealt, with a hash of each one's name, stratum and group."""

    def __init__(
        self, step: str, node: Node, randomize: bool, seed: int, rows: SpansOf, stratify: str | None, group: str | None
    ) -> None:
        _check_can_split(step, node, randomize)
        self._step, self._randomize, self._fixed = step, randomize, _InOneOrder(node, seed)
        identities: Iterable[Hashable] = identities_of(self._fixed, rows)
        if not node.indexed:
            identities = list(identities)
            self._fixed.row_hashes = np.fromiter(map(_identity_hash, identities), np.int64)
        self._origins = Origins(node, identities)
        self.files = _file_hashes(self._origins, seed)
        self._strata = None if stratify is None else self._value_hashes(stratify, rows, seed)
        self._groups = [] if group is None else [self._value_hashes(group, rows, seed)]
        columns = ("stratify", stratify), ("group", group)
        self.options = "".join(f", {name}={column}" for name, column in columns if column)

    def dealt(self, counts: Sequence[int]) -> Array:
        ranks = (*self._groups, self.files)[0] if self._randomize else np.arange(len(self.files))
        return deal(self._step, counts, ranks, self._strata, [self.files, *self._groups])

    def part(self, is_member: Array, description: str, changed_in: int = 0) -> Node:
        part = Part(self._fixed, is_member, self._origins.indices, description)
        part.changed_in = changed_in
        if (source := _only_source(self._fixed)) and (neighbours := source.catalog.neighbours):
            part.catalog = Catalog(neighbours=neighbours._replace(groups=neighbours.groups[part.source_indices]))
        if images_mixed := max(step.images_mixed for step in self._fixed.walk()):
            part.catalog = Catalog(neighbours=Neighbours(part.source_indices, images_mixed))
        return Sampled(part, RandomSampler()) if part.indexed and self._randomize else part

    def _value_hashes(self, column: str, rows: SpansOf, seed: int) -> Array:
        self._fixed.places(self._step, column)
        values, codes = column_values(self._fixed, column, rows, self._origins)
        texts = (repr(None if isinstance(value, DataError) else value.tolist()) for value in values)
        return np.asarray(_hashes(texts, seed)[codes])


def _check_can_split(step: str, node: Node, randomize: bool) -> None:
    before = list(node.walk())
    if any(isinstance(earlier, Sampled) and earlier.deals for earlier in before):
        raise ValueError(f"{step}: split first, then shard each part: part.use_sampler(DistributedSampler(...))")
    if any(earlier.repeats_rows for earlier in before):
        raise ValueError(f"{step}: rows occur more than once here, and would leak. Split before repeating or sampling")
    if mixing := next((earlier.name for earlier in before if isinstance(earlier, Mixing)), None):
        raise ValueError(f"{step}: {mixing} mixes rows, so the parts would share them. Split before {mixing}")
    if node.batches:
        raise ValueError(f"{step}: which rows share a batch depends on their order, and may change. Split before batch")
    if not randomize and any(earlier.shuffles for earlier in before):
        raise ValueError(
            "split: randomize=False cuts the rows in their order, but they are shuffled here. For random parts that "
            "never change, leave out randomize. For the first and the last rows, give the source shuffle=False"
        )


def _file_hashes(origins: Origins, seed: int) -> Array:
    """A hash of each row's name, which is the same for the rows of one file."""
    streamed = range(np.count_nonzero(origins.indices >= origins.first_streamed))
    names = file_names([leaf.source for leaf in origins.leaves])
    hashes = _hashes(itertools.chain(names, (f"row {index} of a stream" for index in streamed)), seed)
    return np.asarray(hashes[origins.indices])


class _InOneOrder(Node):
    """The rows in the one order that all parts see in every epoch. Their random ops still draw anew."""

    only_selects = True
    row_hashes: Array | None = None
    """For a stream, whose order we cannot fix: a hash of each row's identity, against which every pass is checked."""

    def __init__(self, node: Node, seed: int) -> None:
        super().__init__(node)
        self._seed = seed
        self._former_seed = config._settings.seed or 0

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        seen, inner = cursor or (0, None)
        # Skip bad rows, because a filter might otherwise replace one with a row that belongs to another part.
        on_error = ErrorSamplesMode.SKIP if context.on_error == ErrorSamplesMode.REPLACE else context.on_error
        for span in replace(context, fixed_order=self._seed, on_error=on_error).spans_of(self.input, inner):
            hashes = (_identity_hash(span.identity(index)) for index in range(span.length))
            if self.row_hashes is not None and list(hashes) != self.row_hashes[seen : seen + span.length].tolist():
                raise ValueError(
                    "split: the generator or filter before it gives other rows from pass to pass, so the parts could "
                    "share some. Split an indexable source first, and shuffle, augment or filter each part"
                )
            yield span.counted(seen)
            seen += span.length

    def fingerprint(self) -> str:
        return f"in the order of seed {self._seed}"

    def former_fingerprint(self, version: int) -> str:
        """Splits followed the global seed until version 2."""
        return f"in the order of seed {self._former_seed}" if version < 2 else self.fingerprint()


class Part(Node):
    picks_rows = only_selects = True

    def __init__(self, node: _InOneOrder, is_member: Array, source_indices: Array, description: str) -> None:
        super().__init__(node)
        self._places, self.source_indices = np.flatnonzero(is_member), source_indices[is_member]
        self._fingerprint = description

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        seen = cursor[0] if cursor else 0
        for span in context.spans_of(self.input, cursor):
            start, stop = np.searchsorted(self._places, (seen, seen + span.length))
            yield span.select(int(stop - start), (self._places[start:stop] - seen).item)
            seen += span.length

    def length(self) -> int:
        return len(self._places)

    def fingerprint(self) -> str:
        return self._fingerprint


def check_parts_pair_up(nodes: Sequence[Node]) -> None:
    """Raise if these inputs of a `zip` are the same part of separate splits, but hold different rows."""
    parts = [step for node in nodes for step in node.walk() if isinstance(step, Part)]
    for one, other in itertools.combinations(parts, 2):
        is_twin = one.fingerprint() == other.fingerprint() and not any({one, other} <= {*n.walk()} for n in nodes)
        if is_twin and not np.array_equal(np.sort(one.source_indices), np.sort(other.source_indices)):
            raise ValueError(
                "zip: these datasets were split one by one, by their own rows' names, so their rows do not pair up. "
                "Zip the whole datasets, and split the result"
            )


def _only_source(node: Node) -> Source | None:
    """The pipeline's source, if it is indexed and has just one, so that each row comes from an index of that source."""
    sources = [each for each in node.walk() if not each.inputs]
    is_plain = node.indexed and len(sources) == 1
    return sources[0].source if is_plain and isinstance(sources[0], Indexed) else None


def _hashes(texts: Iterable[str], seed: int) -> Array:
    """A hash of each text. Texts are normalized first, since another system may encode accented letters otherwise."""
    encoded = (unicodedata.normalize("NFC", text).encode(errors="backslashreplace") for text in texts)
    return np.fromiter((xxhash.xxh3_64_intdigest(data, seed) for data in encoded), np.uint64)


def _identity_hash(identity: Hashable) -> int:
    return zlib.crc32(repr(identity).encode())


def _counts(sizes: Sequence[float], rows: int) -> list[int]:
    """Row counts, or fractions as MindSpore rounds them: half to even, and the first part that can takes the rest."""
    if all(isinstance(size, numbers.Integral) for size in sizes):
        if sum(sizes) != rows:
            raise ValueError(f"split: the sizes add up to {sum(sizes)}, but there are {rows} rows")
        return [int(size) for size in sizes]
    if abs(sum(sizes) - 1) > 1e-5:
        raise ValueError(f"split: sizes must be row counts, or fractions that add up to 1, but are {list(sizes)}")
    counts = [round(size * rows) for size in sizes]
    rest = rows - sum(counts)
    taker = next((place for place, count in enumerate(counts) if count + rest > 0), None)
    if taker is None or not all(counts):
        raise ValueError(f"split: {list(sizes)} of {rows} rows leaves a part empty")
    counts[taker] += rest
    return counts
