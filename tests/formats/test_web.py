"""Reading from a web server on 127.0.0.1."""

import os
import pickle
import subprocess
import sys
import time

import pytest

import minddata as md
from minddata import transforms as T
from minddata.formats.locations import open_folder
from tests.formats.servers import Handler, in_child, serving
from tests.jobs.folders import HTML, contents, encoded, images, pixels, tar, write
from tests.pipelines import as_bytes

OPS = [T.RandomCrop(4)]


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server


def shard(*numbers):
    return tar(m for n in numbers for m in [(f"{n}.bmp", encoded(pixels(n), "BMP")), (f"{n}.cls", b"%d" % n)])


def rows(source):
    return [(image.tolist(), label) for image, label in md.TarDataset(source, decode=True, shuffle=False)]


def expected(*numbers):
    return [(pixels(n).tolist(), n) for n in numbers]


def output(folder):
    return {name: content for name, content in contents(folder).items() if name[0] != "."}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_folder_gives_the_local_bytes(server, tmp_path, ranges):
    server.ranges = ranges
    odd = {"my cats/é #1?.png": pixels(5), "my cats/deep/a%20b&c.png": pixels(6), "dogs/no extension": pixels(7)}
    write(tmp_path / "my src", images(3) | odd | {"cats/bad.png": HTML, "cats/empty.png": b"", ".git/a.png": HTML})
    assert md.preprocess(f"{server.url}/my%20src", tmp_path / "web", OPS).count == 6
    md.preprocess(tmp_path / "my src", tmp_path / "local", OPS)
    assert output(tmp_path / "web") == output(tmp_path / "local")


def test_only_links_into_the_folder_are_its_files(server, tmp_path):
    links = ["?C=N;O=D", "#top", "../", "/", "./", "/other.png", "1.png", "./1.png", "/src/2.png", "dogs"]
    page = "".join(f'<A class="x" HREF="{link}">' for link in links).encode()
    write(tmp_path, {"src/index.html": page} | dict.fromkeys(["other.png", "src/1.png", "src/2.png"], pixels(0)))
    write(tmp_path, {"src/dogs/3.png": pixels(0)})
    md.preprocess(f"{server.url}/src/", tmp_path / "out", OPS)
    assert [path for _, _, path in md.PreparedDataset(tmp_path / "out")] == ["1.png", "2.png", "dogs/3.png"]


def test_an_index_page_is_read_as_a_browser_reads_it(server, tmp_path):
    page = b"""<base href=/src/sub/><a href=../1.png>1</a> <a title="a > b" href = ' ../2&amp;.png '>
        <!-- <a href="/src/3.png"> --> <script>"<a href='/src/4.png'>"</script> <a href="http://[x"> <a href> <a a"""
    write(tmp_path, {"src/index.html": page} | {f"src/{name}.png": pixels(0) for name in ["1", "2&", "3", "4"]})
    assert list(open_folder(f"{server.url}/src").listing()) == ["1.png", "2&.png"]


@pytest.mark.parametrize(
    ("piece", "count", "limit"),
    [(b" ", 2**25, "33,554,432 bytes"), (b"<", 2_000_001, "2,000,000 tags"), (b"a", 2**21, "2,097,152 characters")],
)
def test_an_index_page_has_limits(server, tmp_path, piece, count, limit):
    write(tmp_path, {"index.html": b"<!--" + piece * count})
    with pytest.raises(OSError, match=f"an index page is {limit}"):
        open_folder(server.url).listing()


def test_a_file_of_unstated_length_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("minddata.formats.web.MAX_FILE_BYTES", 10, raising=False)
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.0")  # The body ends with the connection.
    with serving(write(tmp_path, {"a": bytes(11)})) as server:
        assert open_folder(server.url).read("a") == bytes(11)
        server.omitted = ["Content-Length"]
        with pytest.raises(OSError, match="the limit for a file of unstated length is 10 bytes"):
            open_folder(server.url).read("a")


def test_links_that_loop_repeat_no_rows(server, tmp_path):
    (write(tmp_path / "src", {"1.png": pixels(0)}) / "again").symlink_to(".")
    with pytest.raises(OSError, match=r"src/again/again/.* over 32 deep"):
        md.preprocess(f"{server.url}/src", tmp_path / "out", OPS)


@pytest.mark.parametrize("failing", ["/src/", "/src/dogs/", "/src/dogs/0001.png"])
def test_a_failing_server_stops_the_job(server, tmp_path, failing, monkeypatch):
    monkeypatch.setattr("minddata.formats.retries.FIRST_WAIT_SECONDS", 0)
    write(tmp_path / "src", images(2))
    server.failure = lambda _, path: 503 * (path == failing)
    with pytest.raises(OSError, match=f"{failing}: .*503"):
        md.preprocess(f"{server.url}/src", tmp_path / "out", OPS)


def test_a_server_without_range_is_not_asked_for_every_row(server, tmp_path):
    server.ranges = False
    write(tmp_path, {"0.tar": shard(*range(9)), "1.tar": shard(9, 10)})
    with pytest.warns(UserWarning, match="ignores Range") as caught:
        assert rows(f"{server.url}/{{0,1}}.tar") == expected(*range(11))
    assert len(caught) == 1
    data = md.TarDataset(f"{server.url}/0.tar")
    with pytest.warns(UserWarning, match="ignores Range"):
        list(data)
    server.failure = lambda method, _: 503 * (method == "GET")
    assert len(list(data)) == 9


def test_a_query_is_sent_but_not_stored(server, tmp_path):
    write(tmp_path, {"d0/s.tar": shard(0), "d1/s.tar": shard(1)})
    server.failure = lambda method, path: 403 * (method == "HEAD" or "?token=secret" not in path)
    both = f"{server.url}/d0/s.tar?token=secret0::{server.url}/d1/s.tar?token=secret1"
    assert rows(f"{server.url}/d{{0..1}}/s.tar?token=secret") == rows(both) == expected(0, 1)
    assert rows(f"{server.url}/d1/*.tar?token=secret") == rows(f"{server.url}/d1?token=secret") == expected(1)
    server.requests.clear()
    md.preprocess(both, tmp_path / "out", OPS)
    assert {path for _, path in server.requests} == {"/d0/s.tar?token=secret0", "/d1/s.tar?token=secret1"}
    assert not any(b"secret" in content for content in contents(tmp_path / "out").values())


def test_shards_that_differ_only_in_their_query(server, tmp_path):
    write(tmp_path, {"get.tar": shard(0)})
    assert len(rows(f"{server.url}/get.tar?part={{0..1}}")) == 2
    assert {path for _, path in server.requests} == {"/get.tar?part=0", "/get.tar?part=1"}


@pytest.mark.parametrize("omitted", [["Date"], ["Last-Modified"], []], ids=["later", "no time", "in the same second"])
def test_a_changed_input_of_the_same_size_is_noticed(server, tmp_path, omitted):
    server.omitted = omitted
    time.sleep(0 if omitted else 1.02 - time.time() % 1)
    write(tmp_path, {"a.tar": tar([("x.bmp", encoded(pixels(0), "BMP"))])})
    if omitted:
        os.utime(tmp_path / "a.tar", (1, 1))
    md.preprocess(f"{server.url}/a.tar", tmp_path / "out", OPS)
    assert md.preprocess(f"{server.url}/a.tar", tmp_path / "out", OPS).processed == 0
    write(tmp_path, {"a.tar": tar([("x.bmp", encoded(pixels(1), "BMP"))])})
    with pytest.raises(FileExistsError, match=r"1 changed \(a.tar/x.bmp\)"):
        md.preprocess(f"{server.url}/a.tar", tmp_path / "out", OPS)


@pytest.mark.parametrize("omitted", ["Date", "Last-Modified"])
def test_a_prepared_folder_needs_no_index_and_is_not_mixed_up(server, tmp_path, omitted):
    server.omitted, server.failure = [omitted], lambda _, path: 403 * path.endswith("/")
    md.preprocess(write(tmp_path / "src", images(3)), tmp_path / "out", OPS)
    os.utime(tmp_path / "out/image-00000.npy", (1, 1))
    data = md.PreparedDataset(f"{server.url}/out")
    assert as_bytes(data) == as_bytes(md.PreparedDataset(tmp_path / "out"))
    md.preprocess(tmp_path / "src", tmp_path / "out", OPS, seed=1, overwrite=True)
    with pytest.raises(OSError, match="changed since"):
        list(data)


@pytest.mark.filterwarnings("ignore:.*ignores Range")
@pytest.mark.parametrize("ranges", [True, False])
def test_a_dataset_works_in_other_processes(server, tmp_path, ranges):
    server.ranges = ranges
    write(tmp_path, {"a.tar": shard(0, 1)})
    data = md.TarDataset(f"{server.url}/a.tar", shuffle=False)
    before = as_bytes(data)
    assert in_child(as_bytes, data) == as_bytes(data) == as_bytes(pickle.loads(pickle.dumps(data))) == before


def test_a_child_that_exits_in_good_order_leaves_the_parent_its_connections(server, tmp_path):
    write(tmp_path, {"a.tar": shard(0, 1)})
    program = f"""if True:
        import os, minddata as md
        data = md.TarDataset("{server.url}/a.tar")
        if child := os.fork():
            os.waitpid(child, 0)
        print(len(list(data)))
    """
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert result.stdout.split() == ["2", "2"], result.stderr
