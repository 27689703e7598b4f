"""Results that several rows need soon after one another."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from minddata.core.forks import Lock

Result = TypeVar("Result")


class Recent:
    """Keeps the `count` results that were used last. No row may depend on whether a result is still here."""

    def __init__(self, count: int) -> None:
        self._count, self._lock = count, Lock()
        self._entries: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """A thread waits for a result that another is computing. A failure is not kept."""
        with self._lock:
            lock, kept = self._entries.setdefault(key, (Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > self._count:
                self._entries.popitem(last=False)
        with lock:
            if not kept:
                kept.append(compute())
        result: Result = kept[0]
        return result
