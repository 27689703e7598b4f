"""Keeping OpenCV's own threads out of the way of ours, and of forks."""

import sys
from typing import Any

import cv2

from minddata.core.forks import Lock, at_fork


class OpenCvThreads:
    """Keeps OpenCV's threads off for as long as anyone has asked for that, and then restores their number."""

    def __init__(self) -> None:
        self._askers: set[Any] = set()
        self._lock = Lock()
        self._count = 1
        # A child that stops threads which it has not inherited can wait for ever on a mutex that one of them held.
        at_fork(before=self._before_fork, after_in_parent=self._after_fork, after_in_child=self._in_child)

    def switch_off(self, asker: Any) -> None:
        with self._lock:
            if not self._askers:
                self._count = cv2.getNumThreads()
                cv2.setNumThreads(1)  # Unlike 0, this also ends the threads that exist.
            self._askers.add(asker)

    def release(self, asker: Any) -> None:
        with self._lock:
            was_last = self._askers == {asker}
            self._askers.discard(asker)
            # If OpenCV has more than one thread, the program has set that number meanwhile, so leave it.
            if was_last and not sys.is_finalizing() and cv2.getNumThreads() == 1 < self._count:
                cv2.setNumThreads(self._count)

    def _before_fork(self) -> None:
        self._lock.acquire()
        self.switch_off(self)

    def _after_fork(self) -> None:
        self.release(self)
        self._lock.release()

    def _in_child(self) -> None:
        self._askers.intersection_update([self])
        self._after_fork()


opencv_threads = OpenCvThreads()
