"""A dataset remembers where its samples lie in a file, so it must notice when that file is written again."""

import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

from minddata.core.forks import Lock
from minddata.formats.storage import NO_STAMP, Folder, Status

READS_FOR_A_LOOK_UP = 64


def check_unchanged(folder: Folder, name: str, was: Status) -> None:
    """A file without a stamp passes, since nothing tells."""
    if was.stamp != NO_STAMP and folder.status(name) != was:
        raise changed(folder.path(name))


class LookUps:
    """When to look up a remote file, since a look-up after every read would double the requests.

    One is due after a file's first read in a pass, after its last, and after every `READS_FOR_A_LOOK_UP` in between.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._passes = weakref.WeakSet[object]()
        self._reads = Counter[int]()
        self._first_look_ups: dict[int, Lock] = {}
        self._unchanged: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return LookUps, ()

    def join_pass(self, identity: object) -> None:
        with self._lock:
            if identity not in self._passes:
                self._passes.add(identity)
                self._reads, self._unchanged = Counter(), set()

    def after_read(self, file: int, reads_in_pass: int, look_up: Callable[[], None]) -> None:
        """`look_up` raises if the file has changed. It follows the read, or the file could change in between."""
        with self._lock:
            self._reads[file] = reads = self._reads[file] + 1
            first_look_up = self._first_look_ups.setdefault(file, Lock())
        with first_look_up:  # Other threads wait for it, so that no row comes from a file that changed between passes.
            if file not in self._unchanged:
                look_up()
                self._unchanged.add(file)
        if reads > 1 and (reads % READS_FOR_A_LOOK_UP == 0 or reads % reads_in_pass == 0):
            look_up()


def changed(path: str) -> OSError:
    return OSError(f"{path}: changed since this dataset was made. Make a new one.")
