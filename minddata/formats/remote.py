"""A folder behind an fsspec URL. Nothing here renames: a file is built locally and uploaded under its final name."""

import contextlib
import io
import os
import posixpath
import re
import selectors
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any, BinaryIO

import xxhash

from minddata.core.forks import at_fork
from minddata.core.names import without_secrets
from minddata.formats.storage import NO_STAMP, Folder, RangeFile, Status, in_flight, is_visible, safe_name

Facts = dict[str, Any]
"""What fsspec says of a file."""

BLOCK_BYTES = 8 << 20
S3_CONNECTIONS = 128
"""Room for a job's reads and uploads at once. The client's default is 10."""
_STAMPS = ("ETag", "last_modified", "etag", "md5Hash", "LastModified", "Last-Modified", "mtime", "created")
_S3 = re.compile(r"(?:^|::)(s3a?)://")
_LOOPS: dict[Any, Any] = {}
"""By file system, which is never dropped: in a forked child that would close connections of the parent's."""


class RemoteFolder(Folder):
    is_local = False

    def __init__(self, location: str) -> None:
        self.location, self._url = without_secrets(location), location
        fs, root = _connect(location)
        self.root = root.rstrip("/")
        self._fs_by_process = {os.getpid(): fs}

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFolder, (self._url,)  # Another machine brings its own connection and credentials.

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if size == 0:
            return b""
        with self._reporting(name):
            span = {} if size is None else {"start": start, "end": start + size}
            return bytes(self._fs.cat_file(self._key(name), **span))

    def open(self, name: str) -> BinaryIO:
        with self._reporting(name):
            size = self._look_up(name)["size"]
        return io.BufferedReader(RangeFile(self, name, size), min(BLOCK_BYTES, size + 1))

    def address(self, name: str) -> str:
        """The URL from which the file is read. Unlike `path`, it may hold a password."""
        return f"{self._url.rstrip('/')}/{safe_name(name)}"

    def status(self, name: str) -> Status | None:
        with contextlib.suppress(FileNotFoundError), self._reporting(name):
            return _status(self._look_up(name))
        return None

    def names(self, subfolder: str = "") -> list[str]:
        """The files directly in the folder, or in a subfolder whose name ends in a slash."""
        listed = self._listed(subfolder).items()
        return [name.removeprefix(subfolder) for name, facts in listed if facts["type"] != "directory"]

    def listing(self) -> dict[str, Status]:
        """Every file at any depth. One listing costs a request per thousand files, a look-up one per file."""
        found = self._walk()
        vague = [name for name, facts in found.items() if facts["size"] is None or facts.get("islink")]
        statuses = {name: _status(facts) for name, facts in found.items()}
        return statuses | dict(zip(vague, in_flight(self._followed, vague), strict=True))

    def snapshot(self) -> Callable[[str], Status | None]:
        return self.listing().get

    def stage(self, purpose: str) -> str:
        return tempfile.mkdtemp(prefix=f"minddata-{purpose}-")

    def publish(self, files: Iterable[tuple[str, str]]) -> None:
        deque(in_flight(lambda file: self._upload(*file), files), 0)

    def remove(self, names: Iterable[str]) -> None:
        deque(in_flight(self._remove, names), 0)

    @property
    def _fs(self) -> Any:
        """A forked child has neither the thread that serves its parent's file system, nor a right to its sockets."""
        if (process := os.getpid()) not in self._fs_by_process:
            self._fs_by_process.setdefault(process, _connect(self._url)[0])
        return self._fs_by_process[process]

    def _walk(self) -> dict[str, Facts]:
        """fsspec's `find` shows a folder that it failed to list as empty, so each such folder is asked again."""
        found: dict[str, Facts] = {}
        with contextlib.suppress(FileNotFoundError), self._reporting(""):
            found = self._find()
        filled = {name[: name.rfind("/") + 1] for name in found}
        empty = [folder for folder in ["", *_visible_folders(found)] if folder not in filled]
        while empty:
            children = {name: facts for more in in_flight(self._listed, empty) for name, facts in more.items()}
            found |= children
            empty = _visible_folders(children)
        return {name: facts for name, facts in found.items() if facts["type"] != "directory"}

    def _find(self) -> dict[str, Facts]:
        self._fs.invalidate_cache()
        found = self._fs.find(self.root, withdirs=True, detail=True)
        self._fs.invalidate_cache()
        return self._below("", found.items())

    def _listed(self, folder: str) -> dict[str, Facts]:
        with contextlib.suppress(FileNotFoundError), self._reporting(folder):
            return self._children(folder)
        return {}

    def _children(self, folder: str) -> dict[str, Facts]:
        """`folder` is "" or ends in a slash."""
        self._fs.invalidate_cache(key := self._key(folder).rstrip("/"))
        return self._below(folder, ((facts["name"], facts) for facts in self._fs.ls(key, detail=True)))

    def _below(self, folder: str, entries: Iterable[tuple[str, Facts]]) -> dict[str, Facts]:
        root = f"{self.root}/"
        inside = ((name, facts) for key, facts in entries if (name := key.rstrip("/")).startswith(root + folder))
        return {name.removeprefix(root): facts for name, facts in inside}

    def _look_up(self, name: str) -> Facts:
        self._fs.invalidate_cache(self._key(name))
        return dict(self._fs.info(self._key(name)))

    def _followed(self, name: str) -> Status:
        """The status of the file that a link leads to. A link to anything else counts as an empty file."""
        with contextlib.suppress(FileNotFoundError), self._reporting(name):
            if (facts := self._look_up(name)).get("type") != "directory":
                return _status(facts)
            warnings.warn(f"leaving out {self.path(name)}, a link to a folder. Name that folder itself.", stacklevel=1)
        return Status(0, NO_STAMP)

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
            raise kind(without_secrets(f"{self.path(name)}: {type(error).__name__}: {error}")) from error


def _connect(location: str) -> tuple[Any, str]:
    try:
        import fsspec

        options = {}
        for protocol in _S3.findall(location):
            users = fsspec.config.conf.get("s3", {}) | fsspec.config.conf.get("s3a", {})
            client = {"max_pool_connections": S3_CONNECTIONS} | users.get("config_kwargs", {})
            options[protocol] = {"config_kwargs": client}
        fs, root = fsspec.core.url_to_fs(location, **options)
    except ImportError as error:
        cause = f"{location}: {error}. For s3:// and more: pip install 'minddata[remote]'"
        raise ImportError(without_secrets(cause)) from None
    except ValueError as error:
        raise ValueError(without_secrets(f"{location}: {error}")) from None
    if fs.async_impl:
        _LOOPS[fs] = fs.loop
    return fs, root


def _disown_loops() -> None:
    """A fork shares the kernel's list of watched sockets. A child that emptied it on exit would hang the parent."""
    for loop in _LOOPS.values():
        loop._selector = selectors.SelectSelector()


at_fork(after_in_child=_disown_loops)


def _visible_folders(found: dict[str, Facts]) -> list[str]:
    folders = (name for name, facts in found.items() if facts["type"] == "directory")
    return [f"{name}/" for name in folders if all(map(is_visible, os.fsencode(name).split(b"/")))]


def _status(facts: Facts) -> Status:
    stamp = next(filter(None, map(facts.get, _STAMPS)), None)
    if isinstance(stamp, datetime):  # A store may give a date in a look-up, and a number in a listing.
        stamp = stamp.timestamp()
    return Status(facts["size"] or 0, xxhash.xxh3_64_intdigest(str(stamp).encode()) >> 1 if stamp else NO_STAMP)
