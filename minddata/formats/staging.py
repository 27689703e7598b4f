"""Building a shard's files, with their checksums, before they are published."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple

import xxhash

from minddata.formats.direct import CHUNK_BYTES, DirectWriter
from minddata.formats.storage import Folder

READ_BYTES = 1 << 18


class StoredFile(NamedTuple):
    name: str
    size: int
    checksum: str


def checksum(data: Any) -> str:
    """XXH3, 64 bits, of any contiguous buffer."""
    return xxhash.xxh3_64_hexdigest(data)


def file_checksum(file: BinaryIO, limit: int = sys.maxsize) -> str:
    digest = xxhash.xxh3_64()
    while block := file.read(min(READ_BYTES, limit)):
        digest.update(block)
        limit -= len(block)
    return digest.hexdigest()


class Staging:
    """The files of one shard. Nothing is visible in the folder until `publish`."""

    def __init__(self, folder: Folder, purpose: str) -> None:
        self.files: list[StoredFile] = []
        self._folder = folder
        self._path = folder.staging_folder(purpose)
        self._paths: list[str] = []
        """The temporary path of each of `files`."""
        self._growing: list[GrowingFile] = []
        self._published: set[str] = set()

    def add(self, name: str, *chunks: Any) -> None:
        self.add_all(name, chunks)

    def add_all(self, name: str, chunks: Iterable[Any]) -> None:
        file = self.start(name)
        for piece in chunks:
            file.append(piece)
        file.finish()
        self._growing.pop()

    def start(self, name: str) -> "GrowingFile":
        path = os.path.join(self._path, f"{len(self.files)}-{len(self._growing)}")

        def on_finish(file: StoredFile) -> None:
            self.files.append(file)
            self._paths.append(path)

        self._growing.append(GrowingFile(path, name, on_finish, past_cache=self._folder.is_local))
        return self._growing[-1]

    def begins_with(self, part: StoredFile) -> bool:
        """Whether `part` is a truncated copy of the staged file that has its name."""
        path = self._paths[[file.name for file in self.files].index(part.name)]
        with open(path, "rb") as file:
            return file_checksum(file, part.size) == part.checksum

    def leave_in_place(self, name: str) -> None:
        """Do not publish this file, because the folder has an identical one already."""
        self._published.add(name)

    def publish(self) -> None:
        """Publish the files that were finished since the last call."""
        names = [file.name for file in self.files]
        self._folder.publish(pair for pair in zip(self._paths, names, strict=True) if pair[1] not in self._published)
        self._published.update(names)

    def discard(self) -> None:
        for growing in self._growing:
            growing.abandon()
        shutil.rmtree(self._path, ignore_errors=True)


class GrowingFile:
    """A staged file that is being appended to. Its data is hashed on the way, while still in the CPU cache.

    With `past_cache`, a large file bypasses the page cache. That does not suit a file that is read again for an upload.
    """

    def __init__(self, path: str, name: str, on_finish: Callable[[StoredFile], None], *, past_cache: bool) -> None:
        self.name, self.size = name, 0
        self._on_finish = on_finish
        self._file = open(path, "x+b")  # noqa: SIM115
        self._hash = xxhash.xxh3_64()
        self._past_cache = past_cache
        self._direct: DirectWriter | None = None

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    def append(self, *chunks: Any) -> None:
        for piece in chunks:
            self._hash.update(piece)
            self.size += (self._direct or self._file).write(piece)
        if self._past_cache and not self._direct and self.size >= CHUNK_BYTES:
            self._direct = DirectWriter(self._file)

    def finish(self, new_start: bytes | None = None) -> None:
        """Close the file. `new_start` overwrites its first bytes, and the file is then read again for its checksum."""
        digest = self._hash.hexdigest()
        if self._direct:
            self._direct.finish()
            self._direct = None
        if new_start is not None:
            self._file.seek(0)
            self._file.write(new_start)
            self._file.seek(0)
            digest = file_checksum(self._file)
        self._file.close()
        self._on_finish(StoredFile(self.name, self.size, digest))

    def abandon(self) -> None:
        with contextlib.suppress(OSError):  # The disk is full, which is being reported already.
            self._file.close()
