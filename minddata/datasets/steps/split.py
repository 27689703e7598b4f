"""Splitting a dataset into parts that never share a row."""

import itertools
import numbers
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import xxhash

from minddata.core import config
from minddata.core.config import ErrorSamplesMode
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.names import file_names
from minddata.datasets.samplers.base import Catalog
from minddata.datasets.samplers.builtin import RandomSampler
from minddata.datasets.sources.source import FileSource, Source
from minddata.datasets.steps.columns import Rename
from minddata.datasets.steps.dealing import deal
from minddata.datasets.steps.indexed import Indexed, Sampled
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.mosaic import Mosaic
from minddata.engine.plan.values import to_array
from minddata.engine.run.rows import Row, finished

Rows = Callable[[Node], Iterator[Span]]
"""Runs a pass over a node."""


def split(
    node: Node, sizes: Sequence[float], randomize: bool, seed: int, rows: Rows, stratify: str | None, group: str | None
) -> list[Node]:
    _check_can_split(node, randomize)
    fixed = _InOneOrder(node, seed)
    identities = _identities(fixed, rows)
    if not node.indexed:
        identities = list(identities)
        fixed.marks = np.fromiter(map(_mark, identities), np.int64)
    origins = _Origins(node, identities)
    counts = _counts(sizes, len(origins.indices))

    files = origins.file_hashes(seed)
    strata = None if stratify is None else _value_hashes(fixed, stratify, rows, origins, seed)
    groups = [] if group is None else [_value_hashes(fixed, group, rows, origins, seed)]
    ranks = np.arange(len(files)) if not randomize else groups[0] if groups else files
    dealt = deal(counts, ranks, strata, [files, *groups])

    columns = "".join(f", {name}={column}" for name, column in [("stratify", stratify), ("group", group)] if column)
    call = f"split({counts}, randomize={randomize}{columns})"
    parts = [Part(fixed, dealt == place, origins.indices, f"part {place} of {call}") for place in range(len(counts))]
    if (source := _only_source(node)) and (neighbours := source.catalog.neighbours):
        for part in parts:
            part.catalog = Catalog(neighbours=neighbours._replace(groups=neighbours.groups[part.source_indices]))
    is_as_before = not (randomize or stratify or group) and len(np.unique(files)) == len(files)
    for part in parts:
        part.changed_in = 0 if is_as_before else 2
    return [Sampled(part, RandomSampler()) if node.indexed and randomize else part for part in parts]


def _check_can_split(node: Node, randomize: bool) -> None:
    before = list(node.walk())
    if any(isinstance(earlier, Sampled) and earlier.deals for earlier in before):
        raise ValueError("split: split first, then shard each part: part.use_sampler(DistributedSampler(...))")
    if any(earlier.repeats_rows for earlier in before):
        raise ValueError("split: rows occur more than once here, and would leak. Split before repeating or sampling")
    if any(isinstance(earlier, Mosaic) for earlier in before):
        raise ValueError("split: a mosaic holds pieces of any rows, so the parts would share them. Split before mosaic")
    if node.batches:
        raise ValueError("split: which rows share a batch depends on their order, and may change. Split before batch")
    if not randomize and any(earlier.shuffles for earlier in before):
        raise ValueError(
            "split: randomize=False cuts the rows in their order, but they are shuffled here. For random parts that "
            "never change, leave out randomize. For the first and the last rows, give the source shuffle=False"
        )


class _Origins:
    """Where each row comes from. A stream's rows count as one more source, in the order in which they come."""

    def __init__(self, node: Node, identities: Iterable[Hashable]) -> None:
        leaves = list(dict.fromkeys(each for each in node.walk() if isinstance(each, Indexed)))
        self._sources = [leaf.source for leaf in leaves]
        *starts, self._first_streamed = 0, *itertools.accumulate(map(len, self._sources))
        start_of: dict[Node, int] = dict(zip(leaves, starts, strict=True))
        streamed = itertools.count(self._first_streamed)
        origins = map(node.origin, identities)
        indices = (start_of[leaf] + index if leaf in start_of else next(streamed) for leaf, index in origins)
        self.indices = np.fromiter(indices, np.intp)
        """Among the rows of all the sources, one after another."""

    def file_hashes(self, seed: int) -> Array:
        """A hash of each row's name, which is the same for the rows of one file."""
        streamed = range(np.count_nonzero(self.indices >= self._first_streamed))
        names = itertools.chain(file_names(self._sources), (f"row {index} of a stream" for index in streamed))
        return np.asarray(_hashes(names, seed)[self.indices])


class _InOneOrder(Node):
    """The rows in the one order that all parts see in every epoch. Their random ops still draw anew."""

    only_selects = True
    marks: Array | None = None
    """For a stream, whose order is not ours to fix: a hash of each row's identity, which every pass must match."""

    def __init__(self, node: Node, seed: int) -> None:
        super().__init__(node)
        self._seed = seed
        self._former_seed = config._settings.seed or 0

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        seen, inner = cursor or (0, None)
        # A filter would replace a bad row by one of another part.
        on_error = ErrorSamplesMode.SKIP if context.on_error == ErrorSamplesMode.REPLACE else context.on_error
        for span in replace(context, fixed_order=self._seed, on_error=on_error).spans_of(self.input, inner):
            marks = (_mark(span.identity(index)) for index in range(span.length))
            if self.marks is not None and list(marks) != self.marks[seen : seen + span.length].tolist():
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
    """Raise if these inputs of a `zip` are like parts of equally long sources, but hold other rows of them."""
    parts = [step for node in nodes for step in node.walk() if isinstance(step, Part)]
    for one, other in itertools.combinations(parts, 2):
        is_twin = one.fingerprint() == other.fingerprint() and not any({one, other} <= {*n.walk()} for n in nodes)
        if is_twin and not np.array_equal(np.sort(one.source_indices), np.sort(other.source_indices)):
            raise ValueError(
                "zip: these datasets were split one by one, by their own rows' names, so their rows do not pair up. "
                "Zip the whole datasets, and split the result"
            )


def _only_source(node: Node) -> Source | None:
    """If each row's identity is an index of it."""
    sources = [each for each in node.walk() if not each.inputs]
    is_plain = node.indexed and len(sources) == 1
    return sources[0].source if is_plain and isinstance(sources[0], Indexed) else None


def _identities(node: Node, rows: Rows) -> Iterable[Hashable]:
    return (span.identity(index) for span in rows(node) for index in range(span.length))


def _hashes(texts: Iterable[str], seed: int) -> Array:
    """A copy on another system may spell an accented letter otherwise, so the texts are normalized."""
    encoded = (unicodedata.normalize("NFC", text).encode(errors="backslashreplace") for text in texts)
    return np.fromiter((xxhash.xxh3_64_intdigest(data, seed) for data in encoded), np.uint64)


def _value_hashes(node: Node, column: str, rows: Rows, origins: _Origins, seed: int) -> Array:
    """A hash of each row's value. Rows are read only if the source cannot just look it up."""
    (place,), source = node.places("split", column), _only_source(node)
    is_unchanged = not any(
        isinstance(each, Rename) or (isinstance(each, Map) and column in each.wiring.outputs) for each in node.walk()
    )
    names = list(source.columns)[1:] if source and is_unchanged else []
    values: Iterable[Array]
    if isinstance(source, FileSource) and column in names and (found := source.other_columns(origins.indices)):
        values = found[names.index(column)]
    else:
        loaded = (finished(row) for span in rows(node) for row in span.load(range(span.length), [0] * span.length))
        values = (to_array(row.values[place]) if isinstance(row, Row) else np.array(None) for row in loaded)
    return _hashes((repr(value.tolist()) for value in values), seed)


def _mark(identity: Hashable) -> int:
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
