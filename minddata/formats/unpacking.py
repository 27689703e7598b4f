"""Random access to compressed tar files, by decompressing them to plain ones."""

import bz2
import gzip
import io
import lzma
import math
import mmap
import os
import tempfile
import weakref
import zlib
from collections.abc import Callable
from typing import IO, Any, BinaryIO

from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.core.forks import Lock
from minddata.core.shared_memory import SharedMemory
from minddata.engine.plan.canvas import FileRange
from minddata.engine.workers.wire import CannotSendError
from minddata.formats.storage import Folder, RangeFile, Status
from minddata.formats.tar_headers import tar_entries

OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".tar.gz": gzip.open,
    ".tgz": gzip.open,
    ".tar.bz2": bz2.open,
    ".tar.xz": lzma.open,
}
COMPRESSED = *OPENERS, ".tar.zst"
CHUNK_BYTES = 1 << 18
MAX_RATIO = 100
"""How many times its own size a tar may unpack to. Photos hardly compress, but zeros shrink a thousandfold or more."""
FREE_BYTES = 512 << 20
"""A folder's compressed tars may unpack to this much beyond `MAX_RATIO`."""
FREE_MEMBERS, BYTES_FOR_A_MEMBER = 50_000, 64
"""Empty members cost time rather than room, so the size of the compressed file limits their number too."""
DESCRIPTORS = "/dev/fd"


def is_compressed(name: str) -> bool:
    return name.partition("?")[0].lower().endswith(COMPRESSED)


def length_of(file: BinaryIO) -> int:
    """The file's size. Afterwards the file's position is at its start."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return length


class UnpackedFolder(Folder):
    """Each compressed tar is unpacked once, into one temporary file that has no name, and so cannot be left behind."""

    def __init__(self, folder: Folder) -> None:
        self.location, self.is_local = folder.location, folder.is_local
        self._folder, self._lock = folder, Lock()
        self._spans: dict[str, range] = {}
        self._packed_bytes = 0
        self._has_path = os.path.isdir(DESCRIPTORS)
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnpackedFolder, (self._folder,)

    def for_workers(self) -> tuple[Any, ...]:
        with self._lock:
            size = max((span.stop for span in self._spans.values()), default=1)
            return _Inherited, (self._folder, self._spans.copy(), SharedMemory(size, os.dup(self._file.fileno())))

    def status(self, name: str) -> Status | None:
        return self._folder.status(name)

    def open(self, name: str) -> BinaryIO:
        if not is_compressed(name):
            return self._folder.open(name)
        return io.BufferedReader(RangeFile(self, name, len(self._span(name))))

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if not is_compressed(name):
            return self._folder.read(name, start, size)
        if not (span := self._span(name)[start:][:size]):
            return b""
        # Forked workers share the file's position, so they cannot seek, and Windows has no `os.pread`.
        first = span.start - span.start % mmap.ALLOCATIONGRANULARITY
        with self._lock:  # On Windows, mapping a file can move the position at which another thread is writing.
            mapped = mmap.mmap(self._file.fileno(), span.stop - first, access=mmap.ACCESS_READ, offset=first)
        with mapped:
            return mapped[span.start - first :]

    def file_range(self, name: str, start: int, size: int) -> FileRange | None:
        if not is_compressed(name):
            return self._folder.file_range(name, start, size)
        path = f"{DESCRIPTORS}/{self._file.fileno()}"
        return FileRange(path, self._span(name).start + start, size) if self._has_path else None

    def _span(self, name: str) -> range:
        with self._lock:
            if name not in self._spans:
                with self._folder.open(name) as packed:
                    size = length_of(packed)
                    _copy(copier := _Copier(name, packed, self._file, self._packed_bytes), size)
                self._spans[name] = copier.span
                self._packed_bytes += size
            return self._spans[name]


class _Inherited(UnpackedFolder):
    """An `UnpackedFolder` in a worker process. It reads its parent's temporary file, and unpacks nothing itself."""

    def __init__(self, folder: Folder, spans: dict[str, range], file: SharedMemory) -> None:
        super().__init__(folder)
        os.dup2(file.descriptor, self._file.fileno(), inheritable=False)
        self._spans = spans

    def _span(self, name: str) -> range:
        if name not in self._spans:
            raise CannotSendError(f"{name} has not been unpacked")
        return self._spans[name]


class _Copier:
    """A compressed file that is read forwards. All that is read or passed over is also written to `out`."""

    def __init__(self, name: str, packed: BinaryIO, out: IO[bytes], packed_before: int) -> None:
        self._ending = next(ending for ending in COMPRESSED if name.partition("?")[0].lower().endswith(ending))
        if self._ending not in OPENERS:
            raise ValueError("Zstandard is not read. Unpack it to a plain .tar file.")
        self._name, self._packed, self._out, self._packed_before = name, packed, out, packed_before
        self._stream = OPENERS[self._ending](packed)
        self._start = self._end = out.seek(0, os.SEEK_END)

    @property
    def span(self) -> range:
        """Where the copy lies in `out`."""
        return range(self._start, self._end)

    def seek(self, offset: int) -> None:
        while self.read(min(offset - len(self.span), CHUNK_BYTES)):
            pass

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._stream.read(size)
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            raise ValueError(f"this is not a whole {self._ending} file ({error}). Fetch it again.") from None
        self._end += len(data)
        if self._end > FREE_BYTES and self._end > FREE_BYTES + MAX_RATIO * (self._packed_before + self._packed.tell()):
            raise _too_dense(f"{FREE_BYTES >> 20} MiB and {MAX_RATIO} times its size")
        if self._out.write(data) < len(data):
            cause = f"has no room to decompress {self._name}. Set TMPDIR to another folder."
            raise OSError(f"{tempfile.gettempdir()} {cause}")
        return data


def _copy(copier: _Copier, packed_size: int) -> None:
    """Decompress the whole tar. Going from header to header refuses a huge member before it fills the disk."""
    most_members = FREE_MEMBERS + packed_size // BYTES_FOR_A_MEMBER
    for count, entry in enumerate(tar_entries(copier, math.inf), 1):
        if entry.size > MAX_FILE_BYTES:
            name = entry.name.decode(errors="replace")
            raise ValueError(f"{name} has {entry.size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
        if count > most_members:
            raise _too_dense(f"{most_members:,} members")


def _too_dense(limit: str) -> ValueError:
    return ValueError(f"it unpacks to more than the limit of {limit}. If that is right, decompress it to a .tar file.")
