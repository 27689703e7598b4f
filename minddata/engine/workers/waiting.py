"""Whether threads are held back by the interpreter lock, from how much longer their runs take than their CPU time."""

import statistics
import threading
from pathlib import Path
from typing import NamedTuple

MOST_WAITING = 0.15
"""Threads that wait for more than this share of a typical run's time are held back."""
LEAST_SECONDS_A_ROW = 100e-6
"""For quicker rows, such as CIFAR's, handing a run over to a process costs more than it gains."""


class Lap(NamedTuple):
    seconds: float
    cpu_seconds: float
    rows: int
    thread: int


class Waiting:
    def __init__(self) -> None:
        self.laps: list[Lap] = []
        self._queued: dict[int, float] = {}
        """For each thread, what `seconds_in_queue` said last."""

    def note(self, seconds: float, cpu_seconds: float, rows: int) -> None:
        """Called by the thread that has done the run."""
        self.laps.append(Lap(seconds, cpu_seconds, rows, threading.get_native_id()))

    def is_held_back(self) -> bool:
        """By the laps since the last call. Waiting for a core does not count, since processes would wait just so."""
        laps, self.laps = self.laps, []
        now = {thread: seconds_in_queue(thread) for thread in {lap.thread for lap in laps}}
        queued = sum(seconds - self._queued.get(thread, 0) for thread, seconds in now.items())
        self._queued |= now
        cpu_seconds = sum(lap.cpu_seconds for lap in laps)
        if cpu_seconds <= LEAST_SECONDS_A_ROW * sum(lap.rows for lap in laps):
            return False
        # The median passes over a few long stalls, as when the process was suspended or a disk woke up.
        busy_share = statistics.median(lap.cpu_seconds / lap.seconds for lap in laps)
        return busy_share * (1 + queued / cpu_seconds) < 1 - MOST_WAITING


def seconds_in_queue(thread: int) -> float:
    """How long a thread of this process has been ready to run without having a core. Only Linux tells."""
    try:
        return int(Path(f"/proc/self/task/{thread}/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0
