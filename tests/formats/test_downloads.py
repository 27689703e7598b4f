"""Nothing here connects to any address but 127.0.0.1, or looks a name up."""

import socket
import threading
import time

import pytest

from minddata.core.errors import BadFileError, is_machine_trouble
from minddata.formats import downloads, retries, web_client
from minddata.formats.addresses import is_public
from minddata.formats.downloads import DownloadRules, Downloads
from tests.formats.hosts import dead_host, image_host
from tests.formats.servers import in_child
from tests.jobs.folders import encoded, pixels

NOT_PUBLIC = """
0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 100.100.100.200 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1
172.31.255.255 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1
::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2002:c0a8:101::1
2001:0:4136:e378:8000:63bf:3fff:fdd2 2001:db8::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1
"""
PUBLIC = "1.2.3.4 172.32.0.1 100.128.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4 2002:102:304::"


@pytest.fixture
def host():
    with image_host() as server:
        yield server


def client(allow_private=True, seconds=60, requests_per_host=32):
    return Downloads(DownloadRules(allow_private, seconds, requests_per_host))


def cause(url, **rules):
    with pytest.raises(BadFileError) as raised:
        client(**rules).one(url)
    assert not is_machine_trouble(raised.value)
    return raised.value.cause.removeprefix("not downloaded: ")


def test_which_addresses_are_public():
    assert list(filter(is_public, (NOT_PUBLIC + PUBLIC).split())) == PUBLIC.split()


def test_a_private_address_gets_no_request_even_over_a_connection_that_is_open(host):
    assert len(list(client().each([f"{host.url}/a"] * 4))) == 4
    assert "its address is private" in cause(f"{host.url}/b", allow_private=False)
    assert host.requests == ["/a"] * 4


def test_a_name_is_judged_by_the_address_that_it_leads_to(host, monkeypatch):
    answer = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", host.server_port))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: answer)
    monkeypatch.setenv("no_proxy", "*")
    url = f"http://photos.test:{host.server_port}/a"
    assert "no connection to photos.test: its address is private" in cause(url, allow_private=False)
    assert not host.requests
    assert client().one(url) == encoded(pixels(0))


def test_the_target_of_a_redirect_is_judged_too(host, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(web_client, "is_public", lambda address: next(verdicts))
    with image_host() as inner:
        found = cause(f"{host.url}/a?to={inner.url}/b", allow_private=False)
    assert found.startswith("after a redirect, no connection to 127.0.0.1: its address is private")
    assert (len(host.requests), inner.requests) == (1, [])


def test_a_proxy_is_used_only_if_private_addresses_are_allowed(host, monkeypatch):
    monkeypatch.setenv("http_proxy", host.url)
    monkeypatch.setenv("no_proxy", "none.test")
    with dead_host() as url:
        assert cause(f"{url}/a", allow_private=False).startswith("behind a proxy")
        assert client().one(f"{url}/a?n=2") == encoded(pixels(2))
    assert host.requests == [f"{url}/a?n=2"]


def test_a_redirect_carries_no_password_or_cookie_and_a_query_is_sent_as_written(host, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with image_host() as other:
        url = host.url.replace("//", "//me:word@") + f"/a b/%7E?sig=a%2Fb%3d+c&to={other.url}/b%3Fn=3#part"
        assert client().one(url) == encoded(pixels(3))
    assert host.requests == [f"/a%20b/%7E?sig=a%2Fb%3d+c&to={other.url}/b%3Fn=3"]
    assert host.headers[0]["Authorization"] == "Basic bWU6d29yZA=="
    assert not other.headers[0].keys() & {"Authorization", "Cookie"}


def test_each_failure_has_its_cause(host, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_BYTES", 1500)
    host.answers = {1: 403, 2: 404, 3: bytes(1501), 4: 429}
    too_large = "it is larger than the limit of 1,500 bytes"
    expected = {
        "/a?n=1": "403 Forbidden",
        "/a?n=2": "404 Not Found",
        "/a?n=3": too_large,
        "/a?n=4&wait=3600": "429 Too Many Requests",
        "/endless": too_large,
        "/babble": "the answer is not HTTP",
        "/loop": "over 5 redirects",
        "/a?to=file:///a.png": "after a redirect, this is no http:// or https:// URL",
        "/a?to=http://[": "this is no valid URL",
        "0000/a": "this is no valid URL",
    }
    assert {path: cause(host.url + path) for path in expected} == expected
    assert len(host.requests) == 8 + 6
    with dead_host() as url:
        assert cause(url) == "no connection to 127.0.0.1: refused"


def test_a_busy_server_is_asked_three_times(host, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)
    host.answers = {1: iter([503, 429, b"at last"]).__next__, 2: 503}
    assert client().one(f"{host.url}/a?n=1") == b"at last"
    assert cause(f"{host.url}/a?n=2") == "503 Service Unavailable"
    assert len(host.requests) == 6


def test_the_time_limit_ends_a_trickle_and_a_silent_server_is_given_up(host):
    assert cause(f"{host.url}/endless", seconds=0.05).startswith("it took over 0.05 s")
    errors = client(seconds=0.02, requests_per_host=1).each([f"{host.url}/silent"] * 6)
    assert ["took over" in error.cause for error in errors] == [True] * 3 + [False] * 3


def test_one_host_gets_only_so_many_requests_at_once(host):
    meeting, under_way, counts = threading.Barrier(3, timeout=30), [], []

    def answer():
        under_way.append(None)
        meeting.wait()
        time.sleep(0.01)
        counts.append(len(under_way))
        under_way.pop()
        return b"done"

    host.answers = {0: answer}
    assert list(client(requests_per_host=3).each([host.url] * 9)) == [b"done"] * 9
    assert max(counts) == 3


def test_later_rows_go_on_while_the_first_waits_but_only_so_far(host, monkeypatch):
    monkeypatch.setattr(downloads, "CONNECTIONS", 2)
    monkeypatch.setattr(downloads, "BYTES_AHEAD", 50)
    fifth = threading.Event()
    host.answers = {number: b"%10d" % number for number in range(20)}
    host.answers |= {0: lambda: fifth.wait(30) and b"first", 5: lambda: fifth.set() or b"%10d" % 5}
    results = client().each(f"{host.url}/a?n={number}" for number in range(20))
    assert next(results) == b"first"
    assert 6 <= len(host.requests) <= 7
    assert list(map(int, results)) == list(range(1, 20))


def test_a_forked_child_and_its_parent_both_download(host):
    shared, urls = client(), [f"{host.url}/a?n=1"] * 3
    expected = [encoded(pixels(1))] * 3
    assert list(shared.each(urls)) == in_child(lambda: list(shared.each(urls))) == list(shared.each(urls)) == expected
