"""The base classes of samplers, and the wrapper through which a pass uses a user's own sampler."""

import copy
import itertools
import numbers
import re
import zlib
from collections.abc import Callable, Iterator, Sequence, Sized
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np

from minddata.core.arguments import checked, integer, optional
from minddata.core.types import Array

MAX_INDICES, MAX_INDICES_PER_ROW = 10_000_000, 100
"""A user's sampler that has no length, and yields more than both of these, is taken to be endless."""
NAMES_OF_A_SHARD = "rank", "rank_id", "shard_id"
"""A user's sampler with such an attribute, as PyTorch's `DistributedSampler` has, does its own sharding."""


class Neighbours(NamedTuple):
    """Rows that are stored in groups, each of which is read whole."""

    groups: Array
    """The group of each row."""
    at_once: int
    """How many groups a shuffle may mix."""


class Catalog(NamedTuple):
    """What a source can tell a sampler without reading a sample."""

    labels: Callable[[str], Array] | None = None
    """Each row's value in the named column."""
    file_sizes: Sequence[int] | None = None
    """The number of rows in each of the source's files."""
    neighbours: Neighbours | None = None


class Sampler:
    """The base of all samplers. Yours defines `__iter__`, which yields indices and may use `self.dataset_size`.

    It is called once in each epoch. `num_samples`, or else `__len__`, cuts it short.
    """

    # Class attributes, because users' subclasses often skip `super().__init__`.
    num_samples: int | None = None
    dataset_size = 0
    child_sampler: Any = None

    def __init__(self, num_samples: int | None = None) -> None:
        self.num_samples = checked("num_samples", num_samples, optional(integer(0))) or None

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__(). A sampler of your own must define it")

    def reset(self) -> None:
        """Called after each epoch's indices have been taken."""

    def add_child(self, sampler: "Sampler") -> None:
        """Sample from what `sampler` picks. Call this before a dataset gets the sampler."""
        if self.child_sampler is not None:
            raise ValueError("add_child: this sampler has a child already. Add the new one to that child")
        self.child_sampler = sampler

    def get_child(self) -> Any:
        return self.child_sampler

    def get_num_samples(self) -> int | None:
        """The most rows that this sampler and its children allow, if they set a limit."""
        inner = self.child_sampler.get_num_samples() if isinstance(self.child_sampler, Sampler) else None
        return min(filter(None, (self.num_samples, inner)), default=None)


class BuiltinSampler(Sampler):
    """The methods that a pass calls. They are not on `Sampler`, where users' own attributes could hide them."""

    _shards = 1
    _shard = 0
    _shuffles = True
    _repeats_rows = False

    def _on(self, catalog: Catalog) -> Self:
        """This sampler, or a copy that knows what it needs of the source."""
        return self

    def _order(self, rows: int, key: int) -> Array:
        raise NotImplementedError

    def _length(self, rows: int) -> int:
        return min(rows, self.num_samples or rows)

    def _is_for_one_process(self) -> bool:
        """Whether this sampler gives one shard, while samplers in other processes give the others."""
        return False

    def _wraps(self, rows: int) -> bool:
        """Whether the shards repeat some of these `rows` to come out equally long."""
        return False

    def _fingerprint(self) -> str:
        """A text of every setting that affects the order, which is the same in every process."""
        return _call_text(self, self._settings())

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in _plain_attributes(self).items() if not name.startswith("_")}


class UsersSampler(BuiltinSampler):
    """Wraps a user's subclass of `Sampler`, or any other object that can be iterated again and again."""

    _repeats_rows = True  # We cannot tell, so assume that it does.

    def __init__(self, own: Any, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self._own = own
        self.child_sampler = own.child_sampler if isinstance(own, Sampler) else None

    def for_workers(self) -> tuple[Any, ...]:
        """The user's object stays with the parent, which tells the workers its orders."""
        shard = {"rank": self._own_shard()} if self._is_for_one_process() else {}
        return UsersSampler, (SimpleNamespace(**shard),)

    def _order(self, rows: int, key: int) -> Array:
        return as_indices(self._items(self._own, rows))

    def _length(self, rows: int) -> int:
        if isinstance(self._own, Sized):
            return min(self._limit(self._own, rows) or 0, len(self._own))
        # Count on a copy, because iterating may advance the sampler's own epoch.
        return len(self._items(copy.deepcopy(self._own), rows))

    def _is_for_one_process(self) -> bool:
        return any(hasattr(self._own, name) for name in NAMES_OF_A_SHARD)

    def _tell_epoch(self, epoch: int) -> None:
        if callable(set_epoch := getattr(self._own, "set_epoch", None)):
            set_epoch(epoch)

    def _own_shard(self) -> int | None:
        values = (getattr(self._own, name, None) for name in NAMES_OF_A_SHARD)
        return next((int(value) for value in values if isinstance(value, numbers.Integral)), None)

    def _limit(self, own: Any, rows: int) -> int | None:
        limit = self.num_samples
        if isinstance(own, Sampler):
            own.dataset_size, limit = rows, own.num_samples
        return limit or (len(own) if isinstance(own, Sized) else None)

    def _items(self, own: Any, rows: int) -> list[Any]:
        limit, most = self._limit(own, rows), max(MAX_INDICES, MAX_INDICES_PER_ROW * rows)
        items = list(itertools.islice(own, most + 1 if limit is None else limit))
        if limit is None and len(items) > most:
            raise ValueError(f"the sampler has yielded {most:,} indices, and seems endless. Give it num_samples")
        if isinstance(own, Sampler):
            own.reset()
        return items

    def _fingerprint(self) -> str:
        first = f", first {self.num_samples}" if self.num_samples else ""
        return _call_text(self._own, _plain_attributes(self._own)) + first


def is_one_shot(items: Any) -> bool:
    """Whether `items` is a generator or a built-in iterator. A user's own `__iter__` may well start over."""
    return isinstance(items, Iterator) and not hasattr(type(items).__iter__, "__code__")


def as_indices(items: Any) -> Array:
    try:
        indices = np.array(items if isinstance(items, np.ndarray) else list(items))
    except (TypeError, ValueError):
        indices = np.array(None)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError("a sampler's indices must be integers. One that yields lists goes in batch_sampler")
    return indices.astype(np.intp)


def check_range(indices: Array, rows: int) -> None:
    if len(outside := indices[(indices < 0) | (indices >= rows)]):
        raise ValueError(f"the sampler asks for row {outside[0]}, but the {rows} rows there are count from 0")


def checksum(values: Array) -> str:
    """A CRC of the values, which is the same on every machine."""
    return f"{zlib.crc32(values.astype('<f8' if values.dtype.kind == 'f' else '<i8', order='C').data):08x}"


def _plain_attributes(owner: object) -> dict[str, Any]:
    """The attributes that are numbers or strings, and so print alike in every process."""
    items = getattr(owner, "__dict__", {}).items()
    return {name: value for name, value in items if isinstance(value, numbers.Real | str) and name != "dataset_size"}


def _call_text(owner: object, settings: dict[str, Any]) -> str:
    return f"{type(owner).__name__}({', '.join(f'{name}={value}' for name, value in settings.items())})"


def as_of_first_shard(fingerprint: str) -> str:
    """The fingerprint as shard 0 would have it. The text is edited, since users' samplers and ops hold a rank too."""
    return re.sub(rf"\b({'|'.join(NAMES_OF_A_SHARD)})=\d+", r"\1=0", fingerprint)
