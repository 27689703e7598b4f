"""A folder of files, on this machine or behind an fsspec URL. A file appears in it whole or not at all."""

import contextlib
import functools
import io
import os
import secrets
import shutil
import sys
from collections import deque
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeVar

import xxhash

from minddata.engine.plan.canvas import FileRange
from minddata.engine.workers.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")
Location = str | os.PathLike[str]

PRIVATE = ".minddata"
"""The subfolder for what only the job itself needs."""
REQUESTS_IN_FLIGHT = 32
WHOLE_READS_IN_FLIGHT = 8
"""How many files are read at once when each is read whole, for its checksum."""
NO_STAMP = -1
"""The stamp of a file whose store does not tell when it changes."""

# What operating systems and file servers leave among a user's files, apart from names that start with a dot.
_LITTER = frozenset(
    (b"__macosx", b"thumbs.db", b"desktop.ini", b"$recycle.bin", b"system volume information", b"lost+found", b"@eadir")
)


class Status(NamedTuple):
    size: int
    stamp: int
    """Changes when the file is written again, unless it is `NO_STAMP`."""


GONE = Status(0, 0)
"""The status of a file that cannot be examined, such as a broken link."""


class Folder:
    """Names are relative POSIX paths. Every failure is an `OSError`."""

    location: str
    is_local: bool

    def path(self, name: str) -> str:
        """The file's full path or URL."""
        return f"{self.location.rstrip('/')}/{safe_name(name)}"

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        raise NotImplementedError

    def open(self, name: str) -> BinaryIO:
        raise NotImplementedError

    def file_range(self, name: str, start: int, size: int) -> FileRange | None:
        """Where these bytes lie on this machine, if they do."""
        return None

    def status(self, name: str) -> Status | None:
        """None if nothing has that name."""
        raise NotImplementedError

    def snapshot(self) -> Callable[[str], Status | None]:
        """A quick way to ask for many files' status, no older than this call."""
        return self.status

    def staging_folder(self, purpose: str) -> str:
        """A new, empty local folder in which to build files for `publish`. The caller removes it."""
        raise NotImplementedError

    def publish(self, files: Iterable[tuple[str, str]]) -> None:
        """Turn each (staged path, name) into a file of the folder. On return all of them would survive a power cut."""
        raise NotImplementedError

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of the files that exist."""
        raise NotImplementedError

    def sweep(self, purposes: Container[str] | None = None) -> None:
        """Delete the staging folders that killed jobs left behind: all of them, or only those with these purposes."""

    def free_bytes(self) -> int | None:
        return None

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
        """Hold a lock, where the storage has locks. Without `wait`, raises `BlockingIOError` if it is taken."""
        yield

    def each(self, request: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map` for small requests to this folder, which overlap if it is remote."""
        return (map if self.is_local else in_flight)(request, items)

    def read_if_present(self, name: str) -> bytes | None:
        try:
            return self.read(name)
        except FileNotFoundError:
            return None

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        staging = self.staging_folder("file")
        try:
            with open(path := os.path.join(staging, "file"), "wb") as file:
                file.writelines(chunks)
            self.publish([(path, name)])
        finally:
            shutil.rmtree(staging, ignore_errors=True)


class LocalFolder(Folder):
    is_local = True

    def __init__(self, location: str) -> None:
        self.location = location
        self.root = os.path.abspath(location)  # Another process may have another working directory.

    def file(self, name: str) -> str:
        return f"{self.root}/{safe_name(name)}"

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        with self.open(name) as file:
            file.seek(start)
            return file.read(-1 if size is None else size)

    def open(self, name: str) -> BinaryIO:
        return open(self.file(name), "rb")

    def file_range(self, name: str, start: int, size: int) -> FileRange:
        return FileRange(self.file(name), start, size)

    def status(self, name: str) -> Status | None:
        try:
            status = os.stat(path := self.file(name))
        except OSError:
            return GONE if os.path.lexists(path) else None
        return Status(status.st_size, status.st_mtime_ns)

    def staging_folder(self, purpose: str) -> str:
        os.makedirs(path := self.file(f"{PRIVATE}/{purpose}.{secrets.token_hex(8)}.stage"))
        return path

    def publish(self, files: Iterable[tuple[str, str]]) -> None:
        files = list(files)
        # Flushes that overlap share their trips to the disk, which matters for thousands of small files.
        deque(in_flight(_flush, [path for path, _ in files]), 0)
        for path, _ in files[-1:]:
            _flush_drive(path, os.O_RDWR)
        folders = {self.root}
        for path, name in files:
            parent = os.path.dirname(target := self.file(name))
            if parent not in folders:
                os.makedirs(parent, exist_ok=True)
                folders.add(parent)
            os.replace(path, target)
        for folder in folders:
            with contextlib.suppress(OSError):  # Not every file system can flush a folder.
                _flush(folder, os.O_RDONLY)
        _flush_drive(self.root, os.O_RDONLY)

    def remove(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in names:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                os.remove(self.file(name))
        for parent in sorted(folders_of(names) - {""}, reverse=True):
            with contextlib.suppress(OSError):  # It holds other files.
                os.rmdir(self.file(parent))

    def sweep(self, purposes: Container[str] | None = None) -> None:
        with contextlib.suppress(FileNotFoundError):
            for name in os.listdir(self.file(PRIVATE)):
                if name.endswith(".stage") and (purposes is None or name.partition(".")[0] in purposes):
                    shutil.rmtree(self.file(f"{PRIVATE}/{name}"), ignore_errors=True)

    def free_bytes(self) -> int:
        path = self.root
        while not os.path.exists(path):
            path = os.path.dirname(path)
        return shutil.disk_usage(path).free

    @contextlib.contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
        import portalocker

        def unlock(owner: int) -> None:  # Closing is not enough while a forked child has the file open too.
            if os.getpid() == owner:
                portalocker.unlock(file)

        flags = portalocker.LOCK_SH if shared else portalocker.LOCK_EX
        os.makedirs(self.file(PRIVATE), exist_ok=True)
        with open(self.file(f"{PRIVATE}/{name}.lock"), "a+b") as file, contextlib.ExitStack() as on_exit:
            try:
                portalocker.lock(file, flags if wait else flags | portalocker.LOCK_NB)
                on_exit.callback(unlock, os.getpid())
            except portalocker.AlreadyLocked:
                raise BlockingIOError(f"{file.name} is locked") from None
            except portalocker.LockException:  # A network file system without locks is no worse than an object store.
                pass
            yield


def input_status(path: str) -> Status:
    """The status of a job's input file. Its stamp changes even if files are swapped, or their times are set back."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return GONE
    marks = status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return Status(status.st_size, xxhash.xxh3_64_intdigest(b"%d %d %d" % marks) >> 1)


def folders_of(names: Iterable[str]) -> set[str]:
    """Every folder above these files, including "" for the top."""
    folders = {""}
    for name in names:
        while (name := name.rpartition("/")[0]) not in folders:
            folders.add(name)
    return folders


def is_visible(name: bytes) -> bool:
    return name[:1] not in b"." and name.lower() not in _LITTER


class RangeFile(io.RawIOBase):
    """A file that `Folder.read` serves. Unlike fsspec's, it fails only with `OSError`, and copies no whole blocks."""

    def __init__(self, folder: Folder, name: str, size: int) -> None:
        self._folder, self._name, self._size = folder, name, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        data = self._folder.read(self._name, self._position, max(min(len(buffer), self._size - self._position), 0))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def safe_name(name: str) -> str:
    """Names also come from stored records, which must not lead out of their folder."""
    if name.startswith("/") or (".." in name and ".." in name.replace(os.sep, "/").split("/")):
        raise ValueError(f"{name}: this name leads out of its folder")
    return name


def in_flight(
    function: Callable[[Item], Result], items: Iterable[Item], count: int = REQUESTS_IN_FLIGHT
) -> Generator[Result, None, None]:
    """`map` for calls that mostly wait, with `count` of them under way at a time.

    A request may wait minutes for a busy server. A `Pool` does not wait for it on exit, so Ctrl-C and errors end the
    program soon.
    """
    with Pool(count) as pool:
        # The pool measures its look-ahead in samples. Give each call a share of that, so that `count` calls fill it.
        share = -(-pool.samples_ahead() // count)
        for future, _ in pool.in_order((functools.partial(function, item), share, None) for item in items):
            yield future.result()


def _flush(path: str, mode: int = os.O_RDWR, flush: Callable[[int], object] | None = None) -> None:
    descriptor = os.open(path, mode)
    try:
        (flush or os.fsync)(descriptor)
    finally:
        os.close(descriptor)


def _flush_drive(path: str, mode: int) -> None:
    """On macOS, `fsync` leaves data in the drive's own cache. One full flush empties that for all files."""
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # Network file systems have no full flush.
            _flush(path, mode, lambda descriptor: fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC))
