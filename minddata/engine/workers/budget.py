"""How many worker processes `auto` may start. Unlike threads, each takes memory, and every rank starts its own."""

import contextlib
import os
from pathlib import Path

from minddata.core import config

BYTES_FOR_A_PROCESS = 400 << 20
MEMORY_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
"""Where a container's limit stands, by the version of cgroups."""
MOST_RANKS_GUESSED = 8


def affordable(workers: int) -> int:
    """The processes of all ranks take at most half the memory and, unless the user has set their number, the cores."""
    ranks = _ranks_on_this_machine()
    wanted = workers if config._settings.workers else -(-workers // ranks)
    return max(min(wanted, _memory() // 2 // ranks // BYTES_FOR_A_PROCESS), 1)


def _ranks_on_this_machine() -> int:
    """Only torchrun tells. Other launchers give the ranks of all machines."""
    numbers = {name: int(text) for name, text in os.environ.items() if name.endswith("WORLD_SIZE") and text.isdecimal()}
    return numbers.get("LOCAL_WORLD_SIZE") or min(numbers.get("WORLD_SIZE") or 1, MOST_RANKS_GUESSED)


def _memory() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in MEMORY_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # Without a limit, the file says "max".
            sizes.append(int(Path(path).read_text()))
    return min(sizes)
