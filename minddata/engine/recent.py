"""A small least-recently-used cache, for results that several rows need soon after one another."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from minddata.core.forks import Lock

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class Recent:
    """Keeps the `count` results that were used last. No row may depend on whether a result is still here."""

    def __init__(self, count: int) -> None:
        self._count, self._lock = count, Lock()
        self._entries: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The cached result, or else `compute()`. Waits if another thread is computing it. A failure is not cached."""
        with self._lock:
            lock, kept = self._entry(key)
        with lock:
            if not kept:
                kept.append(compute())
        result: Result = kept[0]
        return result

    def prepare(self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[object | None]]) -> None:
        """Compute in one call the results that no thread has begun. A result of None is left for `get` to compute."""
        with ExitStack() as held:
            with self._lock:
                new = {key: self._entry(key) for key in keys if key not in self._entries}
                for lock, _ in new.values():
                    held.enter_context(lock)
            for (_, kept), result in zip(new.values(), compute(list(new)) if new else (), strict=True):
                if result is not None:
                    kept.append(result)

    def _entry(self, key: Hashable) -> tuple[Lock, list[Any]]:
        entry = self._entries[key] = self._entries.get(key) or (Lock(), [])
        self._entries.move_to_end(key)
        if len(self._entries) > self._count:
            self._entries.popitem(last=False)
        return entry
