"""Lending `random` and `numpy.random` to users' code, seeded, and giving the program its own states back."""

import ctypes
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

States = tuple[Any, Any]

TWISTER_BYTES = 625 * 4
"""The Mersenne Twister's 624 words, and its place in them."""


def seed_globals(key: int) -> None:
    random.seed(key)
    np.random.seed(key >> 32 ^ key & 0xFFFFFFFF)  # noqa: NPY002


def take_states() -> States:
    """Both generators' states. This may draw from them, so seed or restore them next."""
    bits = np.random.get_bit_generator()  # type: ignore[attr-defined,no-untyped-call,unused-ignore]
    if type(bits) is not np.random.MT19937:
        return random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    # `get_state` copies word by word, which takes longer than many a sample does.
    address = bits.ctypes.state_address
    raw = ctypes.string_at(address, TWISTER_BYTES)
    normal = np.random.standard_normal()  # noqa: NPY002
    was_spare = ctypes.string_at(address, TWISTER_BYTES) == raw  # Normals are made in pairs, and one is kept.
    words = memoryview(raw).cast("I").tolist()
    place = words.pop()
    return random.getstate(), ("MT19937", words, place, was_spare, normal if was_spare else 0.0)


def restore_states(states: States) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002


@contextmanager
def global_generators_seeded(key: int) -> Iterator[None]:
    programs = take_states()
    seed_globals(key)
    try:
        yield
    finally:
        restore_states(programs)


class PrivateGenerators:
    """For code that runs in several turns: each finds the global generators as the last one left them."""

    def __init__(self, key: int) -> None:
        self._key = key
        self._states: States | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        with global_generators_seeded(self._key):
            if self._states:
                restore_states(self._states)
            try:
                yield
            finally:
                self._states = take_states()
