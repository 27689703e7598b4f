"""Counter-based random streams: a draw is a hash of a key and a count, so it depends on nothing else."""

import math
import multiprocessing
import os
import secrets
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from minddata.core.forks import at_fork
from minddata.core.frameworks import mindspore_seed, torch_worker_seed

Item = TypeVar("Item")

MAX_SEED = 2**32 - 1
"""The largest seed that a user may give, as in NumPy and MindSpore."""
MASK = (1 << 64) - 1
# The constants of SplitMix64.
STEP, FIRST_MULTIPLIER, SECOND_MULTIPLIER = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
LOCKED_VALUES = 500
"""NumPy releases the interpreter lock for arrays longer than this, and may then wait long to get it back."""


def derive(key: int, part: int) -> int:
    """A 64-bit key that is unrelated to `key` and to that of any other `part`."""
    bits = (key + (part + 1) * STEP) & MASK
    bits = (bits ^ bits >> 30) * FIRST_MULTIPLIER & MASK
    bits = (bits ^ bits >> 27) * SECOND_MULTIPLIER & MASK
    return bits ^ bits >> 31


def derive_arrays(keys: Any, parts: Any) -> Any:
    """`derive` for arrays of uint64, which wrap around without a mask."""
    bits = keys + (parts + 1) * np.uint64(STEP)
    for shift, multiplier in (30, FIRST_MULTIPLIER), (27, SECOND_MULTIPLIER):
        bits ^= bits >> shift
        bits *= np.uint64(multiplier)
    return bits ^ bits >> 31


def derive_each(keys: Sequence[int], parts: Sequence[int]) -> list[int]:
    """`derive` for each key and part. Parts must not be negative. NumPy is faster only above about a dozen keys."""
    if len(keys) < 16:
        return list(map(derive, keys, parts))
    derived: list[int] = derive_arrays(np.array(keys, np.uint64), np.array(parts, np.uint64)).tolist()
    return derived


def permutation(key: int, count: int) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """A random order of range(count). It uses only PCG64's raw bits, which NumPy promises never to change."""
    return np.random.PCG64(key).random_raw(count).argsort(kind="stable")


class RandomStream:
    """The draws of one op for one sample.

    >>> RandomStream(7).integer(10) == RandomStream(7).integer(10)
    True
    """

    __slots__ = ("count", "key")

    def __init__(self, key: int, count: int = 0) -> None:
        self.key = key
        self.count = count

    def bits(self) -> int:
        """64 random bits."""
        self.count += 1
        return derive(self.key, self.count)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * (self.bits() >> 11) * 2.0**-53

    def chance(self, probability: float) -> bool:
        return self.bits() >> 11 < probability * 2.0**53

    def integer(self, count: int) -> int:
        """One of range(count)."""
        return self.bits() * count >> 64

    def normal(self, mean: float = 0.0, std: float = 1.0) -> float:
        return mean + std * math.sqrt(-2 * math.log(1 - self.uniform())) * math.cos(math.tau * self.uniform())

    def choice(self, items: Sequence[Item]) -> Item:
        return items[self.integer(len(items))]

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self.bits())

    def generator(self) -> np.random.Generator:
        """A NumPy generator, for whole arrays of draws. It takes about 15 µs to build."""
        return np.random.default_rng(self.bits())


class RandomStreams(RandomStream):
    """The draws of one op for a run of rows. `key` and `count` are arrays of uint64, and the draws are arrays too."""

    __slots__ = ()

    def __init__(self, key: Any, count: Any = 0) -> None:
        super().__init__(key, np.array(count, np.uint64, ndmin=1))  # type: ignore[arg-type]

    def bits(self) -> Any:
        self.count = self.count + 1
        return derive_arrays(self.key, self.count)

    def integer(self, count: Any) -> Any:
        bits: Any = self.bits()
        count = np.asarray(count).astype(np.uint64)
        return ((bits >> 32) * count + ((bits & 0xFFFFFFFF) * count >> 32) >> 32).astype(
            np.int64
        )  # Halves avoid overflow.

    def orders(self, count: int) -> Any:
        """What `shuffled(range(count))` gives for each row, as an array of (count, rows)."""
        return np.argsort([self.bits() for _ in range(count)], 0, kind="stable")


sample_stream: ContextVar[RandomStream | None] = ContextVar("sample_stream", default=None)
"""The stream of the op that is running. Ops that its user code calls draw from this stream too."""

# Processes that user code forks during one sample would otherwise all draw alike.
at_fork(after_in_child=lambda: sample_stream.set(None))


class _Lineage:
    """Hands a seed down to child processes. Each child gets its own key, from the order in which the children start.

    The lineage is stored among the settings that `multiprocessing` passes on. A spawned child gets it pickled, and a
    forked child through the hooks below.
    """

    SETTING = "minddata_seed"

    def __init__(self, key: int, draws: int | None = None) -> None:
        self.key, self.draws = key, key if draws is None else draws
        self.is_root, self.children = draws is None, 0

    @classmethod
    def current(cls) -> "_Lineage | None":
        lineage: _Lineage | None = vars(multiprocessing.current_process())["_config"].get(cls.SETTING)
        return lineage

    def __reduce__(self) -> tuple[Any, ...]:
        self.children += 1
        return _Lineage, self.of_latest_child()

    def of_latest_child(self) -> tuple[int, int]:
        """The newest child's key, and the key of its draws. A seeded process's first child draws as its parent does."""
        key = derive(self.key, -self.children)
        return key, self.key if self.is_root and self.children == 1 else key


def _count_fork() -> None:
    if lineage := _Lineage.current():
        lineage.children += 1


def _become_child() -> None:
    if lineage := _Lineage.current():
        vars(lineage).update(vars(_Lineage(*lineage.of_latest_child())))


at_fork(before=_count_fork, after_in_child=_become_child)


class _ProgramStream(RandomStream):
    """The stream of ops that are called outside any pipeline. Each process, such as a DataLoader's, has its own."""

    def __init__(self) -> None:
        super().__init__(secrets.randbits(64))
        self._process: object = None
        self._seed: int | None = None
        self.is_users = False
        """Whether `config.set_seed` has given it a seed, which outranks MindSpore's."""

    def restart(self, seed: int | None) -> None:
        self._seed = seed
        process = multiprocessing.current_process()
        self.key, self.count = secrets.randbits(64) if seed is None else derive(seed, 0), 0
        self._process = os.getpid(), process
        vars(process)["_config"][_Lineage.SETTING] = None if seed is None else _Lineage(self.key)

    def follow_mindspore(self) -> None:
        if not self.is_users and (seed := mindspore_seed()) not in (None, self._seed):
            self.restart(seed)

    def follow_process(self) -> None:
        process = multiprocessing.current_process()
        if self._process == (here := (os.getpid(), process)):
            return
        if lineage := _Lineage.current():
            key = lineage.draws
        else:
            key = secrets.randbits(64) if (seed := torch_worker_seed()) is None else derive(seed, 0)
        if key != self.key:
            self.key, self.count = key, 0
        self._process = here


_program_stream = _ProgramStream()


def current_stream() -> RandomStream:
    if stream := sample_stream.get():
        return stream
    _program_stream.follow_process()
    _program_stream.follow_mindspore()
    return RandomStream(_program_stream.bits())


def reseed(seed: int | None) -> None:
    """Restart the stream of ops that are called outside any pipeline."""
    _program_stream.restart(seed)
    _program_stream.is_users = seed is not None
