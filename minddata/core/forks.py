"""Locks that survive a fork.

A fork copies a held lock but not the thread that holds it, so the child would wait for that lock for ever.
"""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any


def at_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, on systems that fork."""
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


def hold_during_forks(find_lock: Callable[[], Any]) -> None:
    """Make every fork wait until another library's lock is free. We cannot replace such a lock in the child."""
    held: list[Any] = []

    def acquire() -> None:
        (lock := find_lock()).acquire()
        held.append(lock)

    def release() -> None:
        held.pop().release()

    at_fork(before=acquire, after_in_parent=release, after_in_child=release)


class Lock:
    """A reentrant lock that starts out free in a copy and in a forked child. Use it in whatever outlives a pass."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        return self._lock.acquire(blocking, timeout)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[type["Lock"], tuple[()]]:
        return Lock, ()


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


def _free_locks() -> None:
    for lock in _locks:
        if lock.acquire(blocking=False):  # The lock is free, or the forking thread holds it and will release it.
            lock.release()
        else:
            lock._lock = threading.RLock()


def _free_cached_properties() -> None:
    """Replace the lock that each `cached_property` has in Python 3.11, which all instances of its class share."""
    modules = [module for name, module in sys.modules.items() if name.startswith("minddata.")]
    for owner in {value for module in modules for value in vars(module).values() if isinstance(value, type)}:
        for member in vars(owner).values():
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


at_fork(after_in_child=_free_locks)
if sys.version_info < (3, 12):
    at_fork(after_in_child=_free_cached_properties)
