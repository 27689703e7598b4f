"""Web servers on 127.0.0.1 that are busy, slow or broken, and a proxy there."""

import email.utils
import http.client
import os
import signal
import threading
import time
from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlsplit

import fsspec
import pytest

import minddata as md
from minddata.core.errors import is_machine_trouble
from minddata.formats.locations import open_folder
from tests.formats.servers import Handler, serving
from tests.jobs.folders import encoded, pixels, start, tar, write

CONTENT = bytes(range(200))


class Faulty(Handler):
    """The server's `fault` gives None, a status, a status and its Retry-After, or the name of a method below."""

    def send_head(self):
        if (fault := self.server.fault(self)) is None:
            return super().send_head()
        if isinstance(fault, str):
            self.close_connection = True
            return getattr(self, fault)()
        status, retry_after = fault if isinstance(fault, tuple) else (fault, None)
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Length", "0")
        return self.end_headers()

    def drop(self):
        pass

    def cut(self):
        self.send_response(206 if "Range" in self.headers and self.server.ranges else 200)
        self.send_header("Content-Length", "100000")
        self.end_headers()
        self.wfile.write(b"?")

    def stall(self):
        self.rfile.read(1)  # This returns when the client hangs up.


@pytest.fixture
def server(tmp_path):
    with serving(write(tmp_path, {"a": CONTENT}), Faulty) as server:
        server.fault = lambda request: None
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the retries would have slept."""
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=(waits := []).append))
    return waits


def first(*faults):
    left = list(faults)
    return lambda request: left.pop(0) if left else None


@pytest.mark.filterwarnings("ignore:.*ignores Range")
@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("fault", [429, 503, "drop", "cut"])
def test_an_epoch_outlasts_a_fault_in_every_request(server, tmp_path, fault, ranges):
    write(tmp_path, {"tars/a.tar": tar((f"{n}.bmp", encoded(pixels(n), "BMP")) for n in range(3))})
    seen, lock = Counter(), threading.Lock()

    def twice_in_three(request):  # aiohttp itself asks again once if a kept connection was closed.
        with lock:
            seen[key := (request.path, request.headers["Range"])] += request.command == "GET"
            return fault if request.command == "GET" and seen[key] % 3 else None

    server.fault, server.ranges = twice_in_three, ranges
    rows = md.TarDataset(f"{server.url}/tars", decode=True, shuffle=False)
    assert [row[0].tolist() for row in rows] == [pixels(n).tolist() for n in range(3)]


@pytest.mark.parametrize("chain", ["", "simplecache::"])
def test_waits_double_and_end(server, waits, chain):
    server.fault = lambda request: 503
    with pytest.raises(OSError, match=r"/a: 503 Service Unavailable \(asked 8 time\(s\)\)\. Try again later") as caught:
        open_folder(chain + server.url).status("a")
    assert is_machine_trouble(caught.value)  # So no job skips the file.
    assert waits == pytest.approx([0.75, 1.25, 2.25, 4.25, 8.25, 16.25, 32.25], abs=0.25)


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(server, waits):
    server.fault = first((429, "soon"), (429, "200"), (429, email.utils.formatdate(time.time() + 300, usegmt=True)))
    assert open_folder(server.url).status("a").size == 200
    assert waits == [pytest.approx(0.75, abs=0.25), 200, pytest.approx(270, abs=30)]


@pytest.mark.parametrize(("seconds", "expected"), [(250, [250, 250]), (86400, [])])
def test_waiting_has_a_limit(server, waits, seconds, expected):
    server.fault = lambda request: (429, str(seconds))
    with pytest.raises(OSError, match=f"429 Too Many Requests .* Try again in {seconds:,} s"):
        open_folder(server.url).read("a")
    assert waits == expected


@pytest.mark.parametrize(("status", "kind"), [(403, OSError), (404, FileNotFoundError), (501, OSError)])
def test_a_lasting_refusal_is_not_asked_again(server, waits, status, kind):
    server.fault = first(status)
    with pytest.raises(OSError, match=f"/a: .*{status}") as caught:
        open_folder(server.url).read("a")
    assert (type(caught.value), waits, is_machine_trouble(caught.value)) == (kind, [], False)


def test_only_a_server_that_has_answered_is_waited_for(server, waits, monkeypatch):
    monkeypatch.setattr(Faulty, "protocol_version", "HTTP/1.0")
    folder = open_folder(server.url)
    assert folder.read("a") == CONTENT
    server.shutdown()
    server.server_close()
    for asking, count in (open_folder(server.url), 0), (folder, 7):
        with pytest.raises(ConnectionError, match="Cannot connect"):
            asking.read("a")
        assert len(waits) == count


def test_silence_has_a_limit_and_a_download_has_none(server, monkeypatch):
    monkeypatch.setattr("minddata.formats.retries.SILENT_SECONDS", 0.2)
    server.fault = first("stall")
    folder = open_folder(server.url)
    assert folder.read("a") == CONTENT
    assert folder._fs._session.timeout.total is None


def test_ctrl_c_does_not_wait_for_a_busy_server(server, tmp_path):
    write(tmp_path, {"src/1.png": pixels(0)})
    is_waiting = threading.Event()

    def busy(request):
        return (is_waiting.set() or (429, "500")) if request.path.endswith(".png") else None

    server.fault = busy
    job = start("run", f"{server.url}/src", tmp_path / "out")
    try:
        assert is_waiting.wait(60)
        job.send_signal(signal.SIGINT)
        job.communicate(timeout=60)
    finally:
        job.kill()
    assert job.returncode == 130


def test_the_users_own_settings_are_kept(server, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "https", {"client_kwargs": {"headers": {"X-Key": "1"}}})
    server.fault = lambda request: None if request.headers["X-Key"] else 403
    assert open_folder(server.url).read("a") == CONTENT


class Proxy(Handler):
    """It fetches from its server's `target` alone, and opens no tunnel."""

    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        connection = http.client.HTTPConnection(*self.server.target)
        connection.request("GET", urlsplit(self.path).path)
        content = connection.getresponse().read()
        connection.close()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_CONNECT(self):
        self.server.requests.append((self.command, self.path))
        self.send_error(407)


def test_the_proxy_variables_are_obeyed(server, tmp_path):
    with serving(tmp_path, Proxy) as proxy, pytest.MonkeyPatch.context() as patch:
        proxy.target = server.server_address
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("HTTP_PROXY", proxy.url)
        patch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:hunter2@"))
        assert open_folder(server.url).read("a") == CONTENT
        with pytest.raises(OSError, match="the proxy answers 407") as caught:
            open_folder(server.url.replace("http", "https")).read("a")
        assert "hunter2" not in str(caught.value)
        patch.setenv("NO_PROXY", "127.0.0.1")
        assert open_folder(server.url).read("a") == CONTENT
    assert proxy.requests == [("GET", f"{server.url}/a"), ("CONNECT", f"127.0.0.1:{server.server_port}")]
