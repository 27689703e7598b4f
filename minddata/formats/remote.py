"""A folder behind an fsspec URL. Nothing here renames: a file is built locally and uploaded under its final name."""

import contextlib
import io
import posixpath
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import xxhash

from minddata.formats.storage import Folder, Status, in_flight, safe_name

BLOCK_BYTES = 8 << 20
_STAMPS = ("ETag", "etag", "md5Hash", "LastModified", "last_modified", "mtime", "created")


class RemoteFolder(Folder):
    is_local = False

    def __init__(self, location: str) -> None:
        self.location = location
        try:
            from fsspec.core import url_to_fs

            self._fs, root = url_to_fs(location)
        except ImportError as error:
            raise ImportError(f"{location}: {error}. For s3:// and more: pip install 'minddata[remote]'") from None
        except ValueError as error:
            raise ValueError(f"{location}: {error}") from None
        self.root: str = root.rstrip("/")

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFolder, (self.location,)  # Another machine brings its own connection and credentials.

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if size == 0:
            return b""
        with self._reporting(name):
            span = {} if size is None else {"start": start, "end": start + size}
            return bytes(self._fs.cat_file(self._key(name), **span))

    def open(self, name: str) -> BinaryIO:
        with self._reporting(name):
            size = self._fs.size(self._key(name))
        return io.BufferedReader(_RemoteFile(self, name, size), min(BLOCK_BYTES, size + 1))

    def listing(self) -> dict[str, Status]:
        """Every file at any depth. One listing costs a request per thousand files, a look-up one per file."""
        with self._reporting(""), contextlib.suppress(FileNotFoundError):
            self._fs.invalidate_cache()
            found = self._fs.find(self.root, detail=True)
            self._fs.invalidate_cache()
            prefix = f"{self.root}/"
            return {key.removeprefix(prefix): _status(facts) for key, facts in found.items() if key.startswith(prefix)}
        return {}

    def snapshot(self) -> Callable[[str], Status | None]:
        return self.listing().get

    def stage(self, purpose: str) -> str:
        return tempfile.mkdtemp(prefix=f"minddata-{purpose}-")

    def publish(self, files: Iterable[tuple[str, str]]) -> None:
        deque(in_flight(lambda file: self._upload(*file), files), 0)

    def remove(self, names: Iterable[str]) -> None:
        deque(in_flight(self._remove, names), 0)

    def _upload(self, path: str, name: str) -> None:
        with self._reporting(name):
            if not self._fs.async_impl:  # The others are object stores: there this would create a mistyped bucket.
                self._fs.makedirs(posixpath.dirname(self._key(name)), exist_ok=True)
            self._fs.put_file(path, self._key(name))

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._reporting(name):
            self._fs.rm_file(self._key(name))

    def _key(self, name: str) -> str:
        return f"{self.root}/{safe_name(name)}"

    @contextlib.contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        """Each store's client has errors of its own, and most do not name the file."""
        try:
            yield
        except Exception as error:
            kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
            raise kind(f"{self.path(name)}: {type(error).__name__}: {error}") from error


class _RemoteFile(io.RawIOBase):
    """Unlike fsspec's own file, it fails only with `OSError`, and reading a line does not copy a whole block."""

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


def _status(facts: dict[str, Any]) -> Status:
    stamp = next((facts[key] for key in _STAMPS if key in facts), "")
    return Status(facts["size"] or 0, xxhash.xxh3_64_intdigest(str(stamp).encode()) >> 1)
