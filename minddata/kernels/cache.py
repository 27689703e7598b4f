"""Where compiled kernels are kept. Does not import Numba."""

import hashlib
import os
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def directory() -> Path:
    """One folder per state of all kernel sources, because Numba misses a change in a file that a kernel imports."""
    # Numba compiles each installed copy apart, so one copy's kernels say nothing about another's.
    digest = hashlib.sha256(f"{sys.version} {version('numba')} {__file__!a}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NUMBA_CACHE_DIR") or home, "minddata", digest.hexdigest()[:16])
