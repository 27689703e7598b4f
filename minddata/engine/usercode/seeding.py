"""Lending `random` and `numpy.random` to users' code, seeded, and giving the program its own states back."""

import ctypes
import pickle
import random
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from minddata.core.forks import Lock, hold_during_forks
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.libraries import Libraries

States = tuple[Any, Any]

TWISTER_BYTES = 625 * 4
"""The Mersenne Twister's 624 words, and its place in them."""
SECONDS_TO_WAIT = 1.0

# Users' code that draws a whole array holds this lock, and lets other threads run meanwhile.
hold_during_forks(lambda: np.random.get_bit_generator().lock)  # type: ignore[attr-defined,no-untyped-call,unused-ignore]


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


def pickled_states() -> bytes:
    """Both generators' states as bytes, for comparing. Any draw from either generator changes them."""
    return pickle.dumps((random.getstate(), np.random.get_state(legacy=False)))  # noqa: NPY002


def restore_states(states: States) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002


class _Turns:
    """Makes passes that run at the same time take turns with the global generators.

    The pass that holds them may be waiting for the other, as when a generator function loops over a dataset. So a wait
    times out, and nobody waits again for a pass that has caused a timeout.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self._holder: weakref.ref[Runtime] | None = None
        self._slow: weakref.WeakSet[Runtime] = weakref.WeakSet()

    def take(self, runtime: Runtime | None) -> bool:
        if not self.lock.acquire(blocking=False):
            holder = self._holder and self._holder()
            if holder in self._slow or not self.lock.acquire(timeout=SECONDS_TO_WAIT):
                self._slow.update([holder] if holder else [])
                return False
        if runtime:
            self._holder = weakref.ref(runtime)
        return True


_turns = _Turns()


@contextmanager
def global_generators_seeded(
    key: int, runtime: Runtime | None = None, libraries: Libraries | None = None
) -> Iterator[None]:
    has_turn = _turns.take(runtime)
    states = take_states()
    try:
        seed_globals(key)
        with libraries.lent(key) if libraries else nullcontext():
            yield
    finally:
        restore_states(states)
        if has_turn:
            _turns.lock.release()


class PrivateGenerators:
    """Private generator states for code that runs a piece at a time. Each `turn` resumes where the last one stopped."""

    def __init__(self, key: int, code: Any) -> None:
        self._key = key
        self._libraries = Libraries(code)
        self._states: States | None = None
        self._torch_state: Any = None

    @contextmanager
    def turn(self, runtime: Runtime) -> Iterator[None]:
        torch = self._libraries.torch
        with global_generators_seeded(self._key, runtime, self._libraries):
            if self._states:
                restore_states(self._states)
                if torch:
                    torch.set_state(self._torch_state)
            try:
                yield
            finally:
                self._states, self._torch_state = take_states(), torch and torch.get_state()
