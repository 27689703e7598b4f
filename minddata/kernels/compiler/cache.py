"""The files in which compiled kernels are kept. Does not import Numba.

Each starts with a checksum, because LLVM ends the process when it is given damaged code. A file that fails it counts as
missing, so its kernel is compiled and written again. Reading needs no right to write.
"""

import contextlib
import hashlib
import os
import secrets
import sys
import warnings
from functools import cache
from pathlib import Path

CHECKSUM_BYTES = 32

_unwritable: set[Path] = set()


@cache
def directory() -> Path:
    """One folder per state of the compiler and of all kernel sources."""
    from importlib.metadata import version  # It is slow to import.

    digest = hashlib.sha256(" ".join([sys.version, *map(version, ("numba", "llvmlite", "numpy"))]).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NUMBA_CACHE_DIR") or home, "minddata", digest.hexdigest()[:16])


def read(path: Path) -> bytes | None:
    """What `write` put there, or None."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[CHECKSUM_BYTES:]
    return content if stored[:CHECKSUM_BYTES] == _checksum(path, content) else None


def write(path: Path, content: bytes) -> None:
    """Write the file atomically. A failure only warns, once for each folder."""
    partial = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_checksum(path, content) + content)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        if path.parent not in _unwritable:
            _unwritable.add(path.parent)
            warnings.warn(
                f"{path.parent}: cannot keep the compiled kernels ({error.strerror}), so each process compiles them "
                "again. Set NUMBA_CACHE_DIR to a folder that you can write to.",
                stacklevel=1,
            )


def _checksum(path: Path, content: bytes) -> bytes:
    """The checksum covers the end of the path too, so that a sound file under the wrong name fails."""
    return hashlib.sha256(f"{path.parts[-3:]!a}".encode() + content).digest()
