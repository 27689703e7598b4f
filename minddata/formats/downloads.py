"""Downloading the URLs in an untrusted table. A host that fails or misbehaves costs only the rows that name it."""

import asyncio
import contextlib
import errno
import http.client
import os
import queue
import string
import tempfile
import time
import urllib.request
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote, urljoin, urlsplit
from weakref import WeakValueDictionary

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from minddata.core.errors import BadFileError
from minddata.formats.retries import briefly
from minddata.formats.web_client import CONNECTIONS, WebClient, web_client

MAX_BYTES = 256 << 20
MAX_REDIRECTS = 5
ROWS_AHEAD, BYTES_AHEAD = 8192, 256 << 20
"""The limits on how far later downloads run ahead while the next row waits for a slow host."""
BYTES_IN_MEMORY = 4 << 20
"""A larger body waits in a temporary file, so that many large ones at once cannot fill the memory."""
SILENCES, REST_SECONDS = 3, 300
"""A server that has never answered is left alone for `REST_SECONDS` once `SILENCES` requests have timed out."""

_REDIRECTS = 301, 302, 303, 307, 308
_OUT_OF_RESOURCES = errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM
_BEHIND_PROXY = (
    "behind a proxy, nothing shows whether its address is private. Unset the proxy or, if the proxy guards your "
    "network or you trust the table, pass allow_private=True"
)


@dataclass(frozen=True)
class DownloadRules:
    allow_private: bool
    seconds: float
    requests_per_host: int


class Downloads:
    """Downloads URLs under one set of rules, from any thread or process.

    A failure is a `BadFileError` with no chained cause. The client's error could show the URL's query, and
    `is_machine_trouble` would blame this machine for it.
    """

    def __init__(self, rules: DownloadRules) -> None:
        self._rules = rules
        self._by_process: dict[int, _Downloader] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Downloads, (self._rules,)

    def one(self, url: str) -> bytes:
        (result,) = self.each([url])
        if isinstance(result, BadFileError):
            raise result
        return result

    def each(self, urls: Iterable[str]) -> Generator[bytes | BadFileError, None, None]:
        """Each URL's content or error, in order. Many downloads run at once."""
        if (process := os.getpid()) not in self._by_process:
            self._by_process.setdefault(process, _Downloader(web_client(), self._rules))
        return _in_order(map(self._by_process[process].start, urls))


@dataclass
class _Body:
    file: IO[bytes]
    size: int


_Download = Future[_Body | str]
"""A download under way. Its result is the body, or a text that says why it failed."""


def _in_order(starts: Iterator[_Download]) -> Generator[bytes | BadFileError, None, None]:
    ahead, ended = deque[_Download](), queue.SimpleQueue[_Download]()
    sizes: dict[_Download, int] = {}
    held = 0
    try:
        while True:
            while len(ahead) - len(sizes) < CONNECTIONS and len(ahead) < ROWS_AHEAD and held < BYTES_AHEAD:
                if not (download := next(starts, None)):
                    break
                download.add_done_callback(ended.put)
                ahead.append(download)
            if not ahead:
                return
            if ahead[0] not in sizes:
                result = (download := ended.get()).result()
                sizes[download] = 0 if isinstance(result, str) else result.size
                held += sizes[download]
                continue
            held -= sizes.pop(download := ahead.popleft())
            yield _content_or_error(download.result())
    finally:
        for download in ahead:
            if not (download.cancel() or download.exception() or isinstance(result := download.result(), str)):
                result.file.close()


def _content_or_error(result: _Body | str) -> bytes | BadFileError:
    if isinstance(result, str):
        return BadFileError(f"not downloaded: {result}")
    with result.file as file:
        file.seek(0)
        return file.read()


class _RefusedError(Exception):
    pass


class _Host:
    def __init__(self, requests: int) -> None:
        self.slots = asyncio.Semaphore(requests)
        self.users = 0


class _Downloader:
    """The downloads of one process. Every method but `start` runs on the web client's thread."""

    def __init__(self, client: WebClient, rules: DownloadRules) -> None:
        self._client, self._rules = client, rules
        self._proxies = urllib.request.getproxies()
        self._hosts = WeakValueDictionary[str | None, _Host]()
        self._answered, self._silences = set[str](), Counter[str]()
        self._resting_until: dict[str, float] = {}

    def start(self, url: str) -> _Download:
        return asyncio.run_coroutine_threadsafe(self._download(url), self._client.loop)

    async def _download(self, url: str) -> _Body | str:
        seconds = self._rules.seconds
        for redirects in range(MAX_REDIRECTS + 1):
            try:
                result, seconds = await self._get_when_free(_parsed(url), seconds)
                if isinstance(result, _Body):
                    return result
                url = urljoin(url, result)
            except (_RefusedError, aiohttp.ClientError, HttpProcessingError, TimeoutError, ValueError) as error:
                if isinstance(error, OSError) and error.errno in _OUT_OF_RESOURCES:
                    raise OSError(error.errno, error.strerror) from None
                return f"after a redirect, {self._cause(error)}" if redirects else self._cause(error)
        return f"over {MAX_REDIRECTS} redirects"

    async def _get_when_free(self, url: URL, seconds: float) -> tuple[_Body | str, float]:
        """The body or the target of a redirect, and the seconds that are left. Time spent queueing is not counted."""
        host = self._hosts.setdefault(url.raw_host, _Host(self._rules.requests_per_host))
        host.users += 1
        try:
            async with host.slots, self._client.connections:
                deadline = time.monotonic() + seconds
                return await self._get_before(deadline, url, host), deadline - time.monotonic()
        finally:
            host.users -= 1

    async def _get_before(self, deadline: float, url: URL, host: _Host) -> _Body | str:
        server = f"{url.raw_host}:{url.port}"
        if server not in self._answered and time.monotonic() < self._resting_until.get(server, 0):
            raise _RefusedError("the server has been silent to every request so far")
        try:
            async with asyncio.timeout(seconds := deadline - time.monotonic()):
                return await briefly(lambda: self._get(url, server, is_last=host.users == 1), seconds)
        except TimeoutError:
            self._silences[server] += 1
            if self._silences[server] >= SILENCES:
                self._resting_until[server] = time.monotonic() + REST_SECONDS
            raise

    async def _get(self, url: URL, server: str, *, is_last: bool) -> _Body | str:
        session = self._client.session(allow_private=self._rules.allow_private)
        headers = {"Connection": "close"} if is_last else None
        async with session.get(url, headers=headers, proxy=self._proxy_for(url), allow_redirects=False) as reply:
            self._answered.add(server)
            if reply.status in _REDIRECTS and "Location" in reply.headers:
                return reply.headers["Location"]
            reply.raise_for_status()
            return await _body_of(reply)

    def _proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme)
        if not proxy or urllib.request.proxy_bypass(url.raw_host or ""):
            return None
        if not self._rules.allow_private:
            raise _RefusedError(_BEHIND_PROXY)
        return proxy if "://" in proxy else f"http://{proxy}"

    def _cause(self, error: Exception) -> str:
        """Why a download failed, in our own words. The client's and the server's messages may quote the URL."""
        if isinstance(error, _RefusedError):
            return str(error)
        if isinstance(error, TimeoutError):
            return f"it took over {self._rules.seconds:g} s. To wait longer, pass download_timeout=SECONDS"
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return f"the certificate of {error.host} is not valid"
        if isinstance(error, aiohttp.ClientConnectorError):
            reason = "refused" if error.errno == errno.ECONNREFUSED else error.strerror or "it failed"
            return f"no connection to {error.host}: {reason}"
        if isinstance(error, aiohttp.ClientResponseError):
            status = f"{error.status} {http.client.responses.get(error.status, '')}".rstrip()
            return "the answer is not HTTP" if error.headers is None else status
        return "this is no valid URL" if isinstance(error, ValueError) else "the connection broke"


def _parsed(url: str) -> URL:
    """The path and the query are sent as they are written, because a signature may cover them."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not (parts.hostname and parts.hostname.isprintable()):
        raise _RefusedError("this is no http:// or https:// URL")
    target = quote(parts.path + "?" * bool(parts.query) + parts.query, string.punctuation, errors="surrogateescape")
    return URL(f"{URL(f'{parts.scheme}://{parts.netloc}')}{target}", encoded=True)


async def _body_of(reply: aiohttp.ClientResponse) -> _Body:
    too_large = f"it is larger than the limit of {MAX_BYTES:,} bytes"
    if (reply.content_length or 0) > MAX_BYTES:
        raise _RefusedError(too_large)
    with contextlib.ExitStack() as unless_whole:
        file = unless_whole.enter_context(tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY))
        async for block in reply.content.iter_any():
            if file.tell() + len(block) > MAX_BYTES:
                raise _RefusedError(too_large)
            file.write(block)
        unless_whole.pop_all()
    return _Body(file, file.tell())
