"""How many worker processes `auto` may start. Unlike threads, each takes memory, and every rank starts its own."""

import contextlib
import os
from pathlib import Path

from minddata.core import config

BYTES_FOR_A_PROCESS = 400 << 20
MEMORY_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
"""The files that hold a container's memory limit, under cgroups v2 and v1."""
MOST_RANKS_GUESSED = 8


def affordable(workers: int) -> int:
    """How many of `workers` processes this rank may start.

    All ranks together take at most half the memory. They also share the cores, unless the user has set the workers.
    """
    ranks = _ranks_on_this_machine()
    wanted = workers if config._settings.workers else -(-workers // ranks)
    return max(min(wanted, _memory() // 2 // ranks // BYTES_FOR_A_PROCESS), 1)


def _ranks_on_this_machine() -> int:
    """Only torchrun gives this number. Other launchers give the ranks of all machines, so that count is capped."""
    numbers = {name: int(text) for name, text in os.environ.items() if name.endswith("WORLD_SIZE") and text.isdecimal()}
    return numbers.get("LOCAL_WORLD_SIZE") or min(numbers.get("WORLD_SIZE") or 1, MOST_RANKS_GUESSED)


def _memory() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # Without a limit, the file says "max".
            sizes.append(int(Path(path).read_text()))
    return min(sizes)
