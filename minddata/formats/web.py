"""A folder on a web server.

fsspec provides only the HTTP session, with the user's settings. Its own requests are not used: they treat any failure
as a missing file, an answer that ignores Range as the range, and every link of an index page as a file.
"""

import contextlib
import functools
import io
import os
import tempfile
import threading
import time
import warnings
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from minddata.codecs.reading import MAX_FILE_BYTES
from minddata.formats.index_page import MAX_PAGE_BYTES, links_of
from minddata.formats.remote import FileInfo, RemoteFolder
from minddata.formats.storage import Result, Status, is_visible, safe_name

PARTIAL_CONTENT, NOT_FOUND, RANGE_NOT_SATISFIABLE, TOO_MANY_REQUESTS = 206, 404, 416, 429
_BLOCK_BYTES = 1 << 20


class WebFolder(RemoteFolder):
    """`urls` maps a file's name to its URL, where that is not simply the folder's URL with the name added."""

    def __init__(self, location: str, urls: Mapping[str, str] | None = None) -> None:
        location, mark, query = location.partition("?")
        super().__init__(location)
        self._query, self._urls = mark + query, urls or {}
        self._copies_by_process: dict[int, _Copies] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return WebFolder, (self._url + self._query, self._urls)

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if size == 0:
            return b""
        copies = self._copies_by_process.setdefault(os.getpid(), _Copies())
        get = functools.partial(self._run, self._get, name, start, size)
        if name not in copies.spans and (data := self._ask(name, get)) is not None:
            return data
        with copies.lock:
            if name not in copies.spans:
                download = functools.partial(self._run, self._download, name)
                self._ask(name, lambda: copies.add(name, download, self.location))
            return copies.read(name, start, size)

    def address(self, name: str) -> str:
        return self._urls.get(name) or f"{self.root}/{quote(os.fsencode(safe_name(name)))}{self._query}"

    def snapshot(self) -> Callable[[str], Status | None]:
        return self.status  # Ask file by file, because most servers have no index pages to list.

    def _look_up(self, name: str) -> FileInfo:
        info = self._run(self._head, name)
        if _is_fresh(info):
            time.sleep(1)
            info = self._run(self._head, name)
        return {"size": info["size"]} if _is_fresh(info) else info

    def _find(self) -> dict[str, FileInfo]:
        return {}

    def _children(self, folder: str) -> dict[str, FileInfo]:
        address, page = self._run(self._index_page, folder)
        here = _parts(address)
        children = {}
        for link in links_of(page, address):
            *parent, name = _parts(link)
            if parent == here and is_visible(os.fsencode(name)):
                children[folder + name] = {"type": _kind(link), "size": None}
        return children

    def _run(self, request: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
        from fsspec.asyn import sync

        result: Result = sync(self._fs.loop, request, *arguments)
        return result

    @contextlib.asynccontextmanager
    async def _request(self, method: str, name: str, **headers: str) -> AsyncIterator[Any]:
        fs = self._fs
        headers = {**fs.kwargs.get("headers", {}), "Accept-Encoding": "identity", **headers}
        session = await fs.set_session()
        async with session.request(
            method, fs.encode_url(self.address(name)), **fs.kwargs | {"headers": headers}
        ) as reply:
            # Some servers refuse HEAD with any status at all, so the GET that follows it decides.
            if reply.status == TOO_MANY_REQUESTS or (method == "GET" and reply.status != RANGE_NOT_SATISFIABLE):
                if reply.status == NOT_FOUND:
                    raise FileNotFoundError(f"{reply.status} {reply.reason}")
                reply.raise_for_status()
            yield reply

    async def _get(self, name: str, start: int, size: int | None) -> bytes | None:
        """The requested bytes, or None if the server ignores Range and so cannot begin at `start`."""
        span = {} if size is None else {"Range": f"bytes={start}-{start + size - 1}"}
        async with self._request("GET", name, **span) as reply:
            if reply.status == RANGE_NOT_SATISFIABLE:
                return b""
            if size is None:
                limit = max(reply.content_length or 0, MAX_FILE_BYTES)
                return await _whole(reply, limit, "a file of unstated length")
            return await _first_bytes(reply, size) if reply.status == PARTIAL_CONTENT or not start else None

    async def _download(self, name: str, file: IO[bytes]) -> None:
        async with self._request("GET", name) as reply:
            async for block in reply.content.iter_any():
                file.write(block)

    async def _head(self, name: str) -> FileInfo:
        async with self._request("HEAD", name) as reply:
            size = reply.content_length if reply.ok else None
        if size is None:  # HEAD may be refused: a signed URL, for example, is valid only for GET.
            async with self._request("GET", name) as reply:
                size = reply.content_length or sum([len(block) async for block in reply.content.iter_any()])
        kind = _kind(str(reply.url))
        return {"size": size, "type": kind} | {key: reply.headers.get(key) for key in ("ETag", "Last-Modified", "Date")}

    async def _index_page(self, folder: str) -> tuple[str, str]:
        async with self._request("GET", folder) as reply:
            page = await _whole(reply, MAX_PAGE_BYTES, "an index page")
        with contextlib.suppress(LookupError):  # The server may name an encoding that does not exist.
            return str(reply.url), page.decode(reply.charset or "utf-8", "replace")
        return str(reply.url), page.decode(errors="replace")


class _Copies:
    """Whole copies of the files of a server that ignores Range.

    They lie one after another in a temporary file that has no name, and so cannot be left behind.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.spans: dict[str, range] = {}
        self._file: IO[bytes] | None = None
        self._end = 0

    def add(self, name: str, download: Callable[[IO[bytes]], None], location: str) -> None:
        if self._file is None:
            warnings.warn(
                f"{location}: this server ignores Range requests, so each process downloads the files whole, to "
                f"{tempfile.gettempdir()}. It is quicker to download them once yourself.",
                stacklevel=1,
            )
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(self._end)  # This download overwrites what a broken one has left.
        download(self._file)
        self._end = self._file.tell()
        self.spans[name] = range(start, self._end)

    def read(self, name: str, start: int, size: int | None) -> bytes:
        assert self._file
        span = self.spans[name][start:][:size]
        self._file.seek(span.start)
        return self._file.read(len(span))


async def _first_bytes(reply: Any, size: int) -> bytes:
    """The body's first bytes. The rest is never fetched."""
    data = io.BytesIO()
    while block := await reply.content.read(min(size - data.tell(), _BLOCK_BYTES)):
        data.write(block)
    return data.getvalue()


async def _whole(reply: Any, limit: int, what: str) -> bytes:
    if len(data := await _first_bytes(reply, limit + 1)) > limit:
        raise OSError(f"too large: the limit for {what} is {limit:,} bytes. Download the data, and read the copy.")
    return data


def _is_fresh(info: FileInfo) -> bool:
    """Whether the file was modified in the server's current second.

    Times, and the ETags made from them, count whole seconds, so another change in that second would not show.
    """
    return bool(info["Date"]) and info["Date"] == info["Last-Modified"]


def _kind(url: str) -> str:
    return "directory" if urlsplit(url).path.endswith("/") else "file"


def _parts(url: str) -> list[str]:
    address = urlsplit(url)
    return [address.netloc, *unquote(address.path, errors="surrogateescape").rstrip("/").split("/")]
