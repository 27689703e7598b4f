"""A folder behind an fsspec URL. Nothing here renames: a file is built locally and uploaded under its final name."""

import contextlib
import io
import operator
import os
import posixpath
import re
import selectors
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, BinaryIO

import xxhash

from minddata.core.errors import is_machine_trouble
from minddata.core.forks import at_fork
from minddata.core.names import without_secrets
from minddata.formats.read_ahead import ReadAheadFile
from minddata.formats.storage import NO_STAMP, Folder, Result, Status, in_flight, is_visible, safe_name

FileInfo = dict[str, Any]
"""What fsspec says of a file."""

MAX_DEPTH = 32
"""How deep the walk from folder to folder may go.

A Linux server follows a loop of links 40 deep and then shows nothing more, so a loop must be caught before that.
"""
FOLDERS_AT_ONCE = 128
S3_CONNECTIONS = 128
"""Room for a job's reads and uploads at once. The client's default is 10."""
_STAMPS = ("ETag", "last_modified", "etag", "md5Hash", "LastModified", "Last-Modified", "mtime", "created")
_S3 = re.compile(r"(?:^|::)(s3a?)://")
_WEB = re.compile(r"(?:^|::)(https?)://")
_LOOPS: dict[Any, Any] = {}
"""The event loop of each async file system.

Entries are never removed: a forked child that dropped a file system would close its parent's connections.
"""


class RemoteFolder(Folder):
    is_local = False

    def __init__(self, location: str) -> None:
        self.location, self._url = without_secrets(location), location
        fs, root = _connect(location)
        self.root = root.rstrip("/")
        self._fs_by_process = {os.getpid(): fs}
        self._try: Callable[[Callable[[], Any]], Any] = operator.call
        if _WEB.search(location):
            from minddata.formats.retries import Retries

            self._try = Retries().run

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFolder, (self._url,)  # Another machine brings its own connection and credentials.

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if size == 0:
            return b""
        span = {} if size is None else {"start": start, "end": start + size}
        return bytes(self._ask(name, lambda: self._fs.cat_file(self._key(name), **span)))

    def open(self, name: str) -> BinaryIO:
        return io.BufferedReader(ReadAheadFile(self, name, self._ask(name, lambda: self._look_up(name))["size"]))

    def address(self, name: str) -> str:
        """The URL from which the file is read. Unlike `path`, it may hold a password."""
        return f"{self._url.rstrip('/')}/{safe_name(name)}"

    def status(self, name: str) -> Status | None:
        info = self._ask_if_present(name, lambda: self._look_up(name))
        return None if info is None else _status(info)

    def entries(self, folder: str) -> list[tuple[str, bool]]:
        """The names directly in `folder`, each with whether it is a folder. `folder` is "" or ends in a slash."""
        return [(name.removeprefix(folder), _is_folder(info)) for name, info in self._listed(folder).items()]

    def names(self, subfolder: str = "") -> list[str]:
        """The files among the `entries`."""
        return [name for name, is_folder in self.entries(subfolder) if not is_folder]

    def listing(self) -> dict[str, Status]:
        """Every file at any depth. One listing costs a request per thousand files, a look-up one per file."""
        found = self._walk()
        filled = _parents(found)
        # A link that leads to no files counts as an empty file, so that a job reports it if it has an image's name.
        dead_ends = [name for name, info in found.items() if info.get("is_followed") and f"{name}/" not in filled]
        files = {name: _status(info) for name, info in found.items() if not _is_folder(info)}
        return files | dict.fromkeys(dead_ends, Status(0, NO_STAMP))

    def snapshot(self) -> Callable[[str], Status | None]:
        return self.listing().get

    def staging_folder(self, purpose: str) -> str:
        return tempfile.mkdtemp(prefix=f"minddata-{purpose}-")

    def publish(self, files: Iterable[tuple[str, str]]) -> None:
        deque(in_flight(lambda file: self._upload(*file), files), 0)

    def remove(self, names: Iterable[str]) -> None:
        deque(in_flight(self._remove, names), 0)

    @property
    def _fs(self) -> Any:
        """This process's file system. A forked child needs its own, as it cannot use the parent's thread or sockets."""
        if (process := os.getpid()) not in self._fs_by_process:
            self._fs_by_process.setdefault(process, _connect(self._url)[0])
        return self._fs_by_process[process]

    def _walk(self) -> dict[str, FileInfo]:
        """Every file and folder at any depth.

        fsspec's `find` follows no links, and shows a folder that it cannot list as empty. So links and empty folders
        are looked at again, one by one.
        """
        found = self._resolved(self._ask_if_present("", self._find) or {})
        filled = _parents(found)
        pending = [folder for folder in ["", *_visible_folders(found)] if folder not in filled]
        while pending:
            # List the deepest folders first. Otherwise looping links would multiply before any reached MAX_DEPTH.
            pending, folders = pending[:-FOLDERS_AT_ONCE], pending[-FOLDERS_AT_ONCE:]
            if (last := folders[-1]).count("/") > MAX_DEPTH:
                raise OSError(
                    f"{self.path(last[:100])}...: folders lie over {MAX_DEPTH} deep here, as they do where a link "
                    "leads back to a folder above it. Remove that link, or name a folder without it."
                )
            listed = {name: info for more in in_flight(self._listed, folders) for name, info in more.items()}
            found |= (children := self._resolved(listed))
            pending += _visible_folders(children)
        return found

    def _resolved(self, found: dict[str, FileInfo]) -> dict[str, FileInfo]:
        """`found`, with each link's info replaced by that of its target."""
        links = [
            name
            for name, info in found.items()
            if not _is_folder(info) and (info["size"] is None or info.get("islink") or info["type"] == "link")
        ]
        return found | dict(zip(links, in_flight(self._followed, links), strict=True))

    def _followed(self, name: str) -> FileInfo:
        """The info of a link's target.

        A broken link counts as an empty file. So does a link to a folder above it, whose files are listed anyway.
        """
        info = self._ask_if_present(name, lambda: self._look_up(name))
        if info is None or _leads_back(self._key(name), info):
            return {"type": "file", "size": 0}
        return info | {"is_followed": _is_folder(info)}

    def _find(self) -> dict[str, FileInfo]:
        self._fs.invalidate_cache()
        found = self._fs.find(self.root, withdirs=True, detail=True)
        self._fs.invalidate_cache()
        return self._below("", found.items())

    def _listed(self, folder: str) -> dict[str, FileInfo]:
        return self._ask_if_present(folder, lambda: self._children(folder)) or {}

    def _children(self, folder: str) -> dict[str, FileInfo]:
        """`folder` is "" or ends in a slash."""
        self._fs.invalidate_cache(key := self._key(folder).rstrip("/"))
        return self._below(folder, ((info["name"], info) for info in self._fs.ls(key, detail=True)))

    def _below(self, folder: str, entries: Iterable[tuple[str, FileInfo]]) -> dict[str, FileInfo]:
        root = f"{self.root}/"
        inside = ((name, info) for key, info in entries if (name := key.rstrip("/")).startswith(root + folder))
        return {name.removeprefix(root): info for name, info in inside}

    def _look_up(self, name: str) -> FileInfo:
        self._fs.invalidate_cache(self._key(name))
        return dict(self._fs.info(self._key(name)))

    def _upload(self, path: str, name: str) -> None:
        key = self._key(name)
        # Async file systems are object stores, where `makedirs` would create a bucket whose name was mistyped.
        if not self._fs.async_impl:
            self._ask(name, lambda: self._fs.makedirs(posixpath.dirname(key), exist_ok=True))
        self._ask(name, lambda: self._fs.put_file(path, key))

    def _remove(self, name: str) -> None:
        self._ask_if_present(name, lambda: self._fs.rm_file(self._key(name)))

    def _key(self, name: str) -> str:
        return f"{self.root}/{safe_name(name)}"

    def _ask(self, name: str, request: Callable[[], Result]) -> Result:
        """Make a request, and turn any failure into an `OSError` that names the file.

        Each store's client has its own errors. Most do not name the file, and some show the URL's secrets.
        """
        try:
            result: Result = self._try(request)
            return result
        except Exception as error:
            failure = _without_causes(self.path(name), error)
        raise failure  # Outside the handler, Python does not chain the client's error to it.

    def _ask_if_present(self, name: str, request: Callable[[], Result]) -> Result | None:
        with contextlib.suppress(FileNotFoundError):
            return self._ask(name, request)
        return None


def _without_causes(path: str, error: Exception) -> OSError:
    """Our error for a client's error, which is not chained to it.

    A job cannot inspect the causes then, so the class must tell it who is at fault: `ConnectionError` means the machine
    or the network, and not the file.
    """
    kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
    cause = error if type(error) in (OSError, ConnectionError) else f"{type(error).__name__}: {error}"
    return (ConnectionError if is_machine_trouble(error) else kind)(without_secrets(f"{path}: {cause}"))


def _connect(location: str) -> tuple[Any, str]:
    failure: Exception
    try:
        import fsspec

        fs, root = fsspec.core.url_to_fs(location, **_options(location, fsspec.config.conf))
    except ImportError as error:
        cause = f"{location}: {error}. For s3:// and more: pip install 'minddata[remote]'"
        failure = ImportError(without_secrets(cause))
    except ValueError as error:
        failure = ValueError(without_secrets(f"{location}: {error}"))
    else:
        if fs.async_impl:
            _LOOPS[fs] = fs.loop
        return fs, root
    raise failure


def _options(location: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Our default options for each protocol in the URL. The user's fsspec `settings` override them."""
    options = {}
    for protocol in _S3.findall(location):
        users = (settings.get("s3", {}) | settings.get("s3a", {})).get("config_kwargs", {})
        options[protocol] = {"config_kwargs": {"max_pool_connections": S3_CONNECTIONS} | users}
    for protocol in _WEB.findall(location):
        from minddata.formats.retries import session_options

        users = (settings.get("http", {}) | settings.get("https", {})).get("client_kwargs", {})
        options[protocol] = {"client_kwargs": session_options() | users}
    return options


def _disown_loops() -> None:
    """Give each event loop a new selector in a forked child.

    The child shares the operating system's list of watched sockets. If it emptied that on exit, the parent would hang.
    """
    for loop in _LOOPS.values():
        loop._selector = selectors.SelectSelector()


at_fork(after_in_child=_disown_loops)


def _is_folder(info: FileInfo) -> bool:
    return info.get("type") == "directory"


def _leads_back(key: str, info: FileInfo) -> bool:
    """Whether this is a link to a folder above it, as far as the store tells."""
    if not (destination := info.get("destination")):
        return False
    target = posixpath.normpath(posixpath.join(posixpath.dirname(key), destination))
    return key.startswith(posixpath.join(target, ""))


def _parents(names: Iterable[str]) -> set[str]:
    return {name[: name.rfind("/") + 1] for name in names}


def _visible_folders(found: dict[str, FileInfo]) -> list[str]:
    folders = (name for name, info in found.items() if _is_folder(info))
    return [f"{name}/" for name in folders if all(map(is_visible, os.fsencode(name).split(b"/")))]


def _status(info: FileInfo) -> Status:
    stamp = next(filter(None, map(info.get, _STAMPS)), None)
    if isinstance(stamp, datetime):  # A store may give a date in a look-up, and a number in a listing.
        stamp = stamp.timestamp()
    return Status(info["size"] or 0, xxhash.xxh3_64_intdigest(str(stamp).encode()) >> 1 if stamp else NO_STAMP)
