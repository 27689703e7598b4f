"""How much the interpreter lock holds the threads back, judged by how far their runs' time exceeds their CPU time.

Threads also wait for a core or for the disk, and processes would wait for those just as long. Linux shows both, so
that they can be allowed for. Elsewhere all waiting is put down to the lock.
"""

import statistics
import threading
from pathlib import Path
from typing import NamedTuple

MOST_WAITING = 0.15
"""Up to this share of the threads' time, waiting costs no more than handing the runs to processes would."""
DISK_WAITING = 0.2
"""The share of the threads' time that an SSD takes. It is assumed, because Linux counts only the bytes."""
DISK_BYTES_A_ROW = 4096
"""Rows count as coming from the disk if the process has read this much from it for each."""
STALL = 10
"""A run that takes this many times the median was stalled, as when the process was suspended, and is left out."""
LEAST_SECONDS_A_ROW = 100e-6
"""For quicker rows, such as CIFAR's, handing a run over to a process costs more than it gains."""


class Lap(NamedTuple):
    """One run, as its thread timed it."""

    seconds: float
    cpu_seconds: float
    rows: int
    thread: int


class Waiting:
    def __init__(self) -> None:
        self.laps: list[Lap] = []
        self._queued: dict[int, float] = {}
        """For each thread, the latest result of `seconds_in_queue`."""
        self._disk_bytes = 0

    def note(self, seconds: float, cpu_seconds: float, rows: int) -> None:
        """Record a run. The thread that has done the run calls this."""
        self.laps.append(Lap(seconds, cpu_seconds, rows, threading.get_native_id()))

    def share_lost(self) -> float:
        """The share of time that the lock has cost since the last call, or 0 if processes would do no better."""
        laps, self.laps = self.laps, []
        queued, rows = self._newly_queued({lap.thread for lap in laps}), sum(lap.rows for lap in laps)
        before, self._disk_bytes = self._disk_bytes, bytes_from_disk()
        on_disk = DISK_WAITING if self._disk_bytes - before >= DISK_BYTES_A_ROW * rows else 0
        if sum(lap.cpu_seconds for lap in laps) <= LEAST_SECONDS_A_ROW * rows:
            return 0
        longest = STALL * statistics.median(lap.seconds for lap in laps)
        laps = [lap for lap in laps if lap.seconds <= longest]
        share = 1 - on_disk - (queued + sum(lap.cpu_seconds for lap in laps)) / sum(lap.seconds for lap in laps)
        return share if share > MOST_WAITING else 0

    def _newly_queued(self, threads: set[int]) -> float:
        now = {thread: seconds_in_queue(thread) for thread in threads}
        queued = sum(seconds - self._queued.get(thread, 0) for thread, seconds in now.items())
        self._queued |= now
        return queued


def seconds_in_queue(thread: int) -> float:
    """How long a thread of this process has been ready to run without having a core."""
    try:
        return int(Path(f"/proc/self/task/{thread}/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0


def bytes_from_disk() -> int:
    """How much this process has read from storage, not counting what the page cache held."""
    try:
        return int(Path("/proc/self/io").read_bytes().partition(b"read_bytes:")[2].split()[0])
    except (OSError, IndexError):
        return 0
