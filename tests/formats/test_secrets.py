"""A password or a signed query opens a source, and is then never shown or stored."""

import base64
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

import minddata as md
from minddata.core.names import without_secrets
from tests.formats.servers import Handler, serving
from tests.jobs.folders import HTML, contents, encoded, pixels, tar, write

pytest.importorskip("aiohttp")
SECRET = "hunter2"


class Guarded(Handler):
    def send_head(self):
        has_password = self.headers.get("Authorization") == f"Basic {base64.b64encode(b'me:hunter2').decode()}"
        return super().send_head() if has_password or SECRET in self.path else self.send_error(401)


@pytest.fixture(params=["password", "query"])
def url(request, tmp_path):
    files = {"a/0.png": encoded(pixels(0)), "b/1.png": encoded(pixels(1)), "b/bad.png": HTML}
    table = ("image\n" + "\n".join([*files, "missing.png"])).encode()
    shards = dict.fromkeys(["one/0.tar", "two/0.tar"], tar(files.items()))
    write(tmp_path / "site", {**files, **shards, "t.csv": table})
    with serving(tmp_path / "site", Guarded) as server:
        if request.param == "password":
            yield lambda name: f"{server.url.replace('//', f'//me:{SECRET}@')}/{name}"
        else:
            yield lambda name: f"{server.url}/{name}?signature={SECRET}"


def minddata(*arguments):
    done = subprocess.run([sys.executable, "-m", "minddata", *arguments], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no https://token@host/a?b=c&d=e, nor 'http://h/x?y'.", "no https://host/a, nor 'http://h/x'."),
        ("simplecache::ftp://me:p@ss@host/a@2x.png", "simplecache::ftp://host/a@2x.png"),
        ("abfs://container@account/what?.png", "abfs://container@account/what?.png"),
        ("C:/photos/me:you@home/what?.png", "C:/photos/me:you@home/what?.png"),
    ],
)
def test_only_secrets_are_removed(text, expected):
    assert without_secrets(text) == expected


def test_a_job_stores_none(url, tmp_path):
    shards = md.TarDataset([url("one/0.tar"), url("two/0.tar")])
    for number, source in enumerate([url("one/0.tar"), shards, shards.with_path(), url("")]):
        summary = md.preprocess(source, tmp_path / f"out/{number}", [])
        assert summary.count in (2, 4)
        assert summary.skipped
    assert [name for name, data in contents(tmp_path / "out").items() if SECRET.encode() in data] == []
    assert next(iter(md.PreparedDataset(tmp_path / "out/1")))[2] == "one/0.tar/a/0"


def test_a_list_of_files_is_stored_without_its_queries(url, tmp_path):
    summary = md.preprocess([tmp_path / "site/a/0.png", url("b/1.png")], tmp_path / "out", [])
    assert [path.rpartition("/")[2] for path in summary.skipped] == ["1.png"]
    assert [name for name, data in contents(tmp_path / "out").items() if SECRET.encode() in data] == []


def test_urls_that_differ_in_their_queries_alone_are_told_apart_by_numbers(url):
    first = url("one/0.tar")
    data = md.TarDataset(f"{first}::{first}{'&2' if '?' in first else '?2'}", shuffle=False).with_path()
    assert [path.item().split("/", 3)[3] for _, _, path in data][::3] == ["one/0.tar/a/0", "one/0.tar#2/a/0"]


@pytest.mark.parametrize(
    "fail",
    [
        lambda url: list(md.TarDataset(url("one/0.tar"), decode=True)),
        lambda url: md.TarDataset(url("none.tar")),
        lambda url: md.TarDataset(url("a")),
        lambda url: md.TarDataset(url("one/x*.tar")),
        lambda url: md.TableDataset(url("none.csv")),
        lambda url: list(md.TableDataset(url("t.csv"), url(""), decode=True)),
        lambda url: md.PreparedDataset(url("a")),
        lambda url: md.ImageFolderDataset(url("a")),
    ],
)
def test_errors_show_none(url, fail):
    with pytest.raises((OSError, ValueError, md.DataError), match=r"127\.0\.0\.1") as caught:
        fail(url)
    assert SECRET not in with_causes(caught.value)


def with_causes(error):
    """Also the causes that a traceback hides, since tools that report errors may show them."""
    return f"{error} {error!r} {with_causes(error.__cause__)} {with_causes(error.__context__)}" if error else ""


def test_the_clients_own_errors_show_none(tmp_path):
    class Circling(Handler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", self.path)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with serving(tmp_path, Circling) as server:
        for address in server.url, "http://127.0.0.1:port":
            with pytest.raises(OSError, match=r"127\.0\.0\.1") as caught:
                md.TarDataset(f"{address}/a.tar?signature={SECRET}")
            assert SECRET not in with_causes(caught.value)


def test_the_hubs_errors_show_none(monkeypatch):
    def download(model, name, revision):
        raise OSError(f"403 Forbidden for url 'https://127.0.0.1/{name}?signature={SECRET}'")

    errors = SimpleNamespace(EntryNotFoundError=KeyError, LocalEntryNotFoundError=KeyError)
    hub = SimpleNamespace(hf_hub_download=download, errors=errors, try_to_load_from_cache=None, constants=None)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    with pytest.raises(OSError, match="403 Forbidden") as caught:
        md.Recipe.from_pretrained("some/model")
    assert SECRET not in with_causes(caught.value)


def test_the_command_line_shows_none(url):
    status, report, warnings = minddata("check", url(""), "--json")
    assert (status, json.loads(report)["root"][:16]) == (3, "http://127.0.0.1")
    assert SECRET not in report + warnings
