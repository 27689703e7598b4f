"""Counter-based random streams: a draw is a hash of a key and a count, so it depends on nothing else."""

import math
import secrets
from collections.abc import Sequence
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")

MASK = (1 << 64) - 1
# The constants of SplitMix64.
STEP, FIRST_MULTIPLIER, SECOND_MULTIPLIER = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


def derive(key: int, part: int) -> int:
    """A 64-bit key that is unrelated to `key` and to that of any other `part`."""
    bits = (key + (part + 1) * STEP) & MASK
    bits = (bits ^ bits >> 30) * FIRST_MULTIPLIER & MASK
    bits = (bits ^ bits >> 27) * SECOND_MULTIPLIER & MASK
    return bits ^ bits >> 31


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
        self.count += 1
        return low + (high - low) * (derive(self.key, self.count) >> 11) * 2.0**-53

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


sample_stream: ContextVar[RandomStream | None] = ContextVar("sample_stream", default=None)
"""Set while an op runs, so that ops which user code calls draw from the same sample's stream."""

_free_stream = RandomStream(secrets.randbits(64))


def current_stream() -> RandomStream:
    return sample_stream.get() or RandomStream(_free_stream.bits())


def reseed(seed: int | None) -> None:
    """Restart the stream of ops that are called outside any pipeline."""
    _free_stream.key = secrets.randbits(64) if seed is None else derive(seed, 0)
    _free_stream.count = 0
