"""The thread and the connections with which a process downloads from hosts that it does not trust."""

import asyncio
import atexit
import errno
import functools
import os
import selectors
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import aiohttp

from minddata.core.forks import Lock, at_fork
from minddata.formats.addresses import is_public

CONNECTIONS = 128
IDLE_SECONDS = 2
"""How long an unused connection stays open. Each holds a file handle, and a table may name thousands of hosts."""
_PRIVATE = "its address is private, loopback or link-local. If you trust the table, pass allow_private=True"
_HEADERS = {"User-Agent": "minddata", "Accept-Encoding": "identity"}


class WebClient:
    """An HTTP client on its own thread. It sends no cookies or ~/.netrc logins, because the table picks the hosts."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(CONNECTIONS))  # Looking up a dead name takes seconds.
        self.connections = asyncio.Semaphore(CONNECTIONS)
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        threading.Thread(target=self.loop.run_forever, name="web client", daemon=True).start()

    def session(self, *, allow_private: bool) -> aiohttp.ClientSession:
        """The session for this setting. Call it only on the client's thread.

        The two sessions share no connections, so a request that must stay public never reuses a private connection.
        """
        if allow_private not in self._sessions:
            connector = aiohttp.TCPConnector(
                limit=0, keepalive_timeout=IDLE_SECONDS, socket_factory=None if allow_private else _public_socket
            )
            self._sessions[allow_private] = aiohttp.ClientSession(
                connector=connector,
                headers=_HEADERS,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
            )
        return self._sessions[allow_private]

    def close(self) -> None:
        for session in list(self._sessions.values()):
            asyncio.run_coroutine_threadsafe(session.close(), self.loop).result()

    def disown(self) -> None:
        """Let go of the sockets in a forked child, which shares them and the list of watched ones with its parent."""
        self.loop._selector = selectors.SelectSelector()  # type: ignore[attr-defined]
        self.loop.set_exception_handler(lambda loop, context: None)
        for session in self._sessions.values():
            session.detach()


_starting = Lock()


def web_client() -> WebClient:
    with _starting:
        return _client_of(os.getpid())


@functools.cache
def _client_of(process: int) -> WebClient:
    client = WebClient()
    at_fork(after_in_child=client.disown)
    atexit.register(lambda: client.close() if process == os.getpid() else None)
    return client


def _public_socket(target: tuple[Any, ...]) -> socket.socket:
    """A socket for a public address. Checking at connection time defeats odd spellings and a second DNS look-up."""
    family, kind, protocol, _, (address, *_) = target
    if not is_public(address):
        raise PermissionError(errno.EACCES, _PRIVATE)
    return socket.socket(family, kind, protocol)
