"""Jobs on URLs: fsspec's memory store and, with the cluster marker, a real S3 server."""

import os
import secrets
import threading

import fsspec
import numpy as np
import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem

import minddata as md
from minddata import transforms as T
from minddata.formats.remote import RemoteFolder
from minddata.formats.storage import in_flight
from minddata.jobs.verify import verify
from tests.formats.servers import in_child, serving
from tests.jobs.folders import FORMATS, HTML, Stop, contents, encoded, images, pixels, start, stop_after, tar, write
from tests.pipelines import as_bytes

OPS = [T.RandomCrop(4)]
FILES = {name: encoded(image) for name, image in images(7).items()} | {
    "cats/0001.png": HTML,
    "cats/empty.png": b"",
    "dogs/no extension": encoded(pixels(8)),
    "dogs/é [1]*.png": encoded(pixels(9)),
    "dogs/.hidden.png": HTML,
}


@pytest.fixture(scope="module")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_PROXY", "127.0.0.1")
        for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
            patch.setenv(name, os.devnull)
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
            patch.setenv(name, "testing")
        yield
    server.stop()


def new_bucket(protocol):
    url = f"{protocol}://test-{secrets.token_hex(6)}"
    fsspec.filesystem(protocol).mkdir(url)
    upload(f"{url}/src", FILES)
    return url


@pytest.fixture(params=["memory", pytest.param("s3", marks=pytest.mark.cluster)])
def url(request):
    if request.param == "s3":
        request.getfixturevalue("s3_server")
    return new_bucket(request.param)


def upload(url, files):
    store, root = fsspec.url_to_fs(url)
    for name, content in files.items():
        store.pipe_file(f"{root}/{name}", content)


def visible(files):
    return {name: content for name, content in files.items() if not name.startswith(".")}


def download(url):
    store, root = fsspec.url_to_fs(url)
    store.invalidate_cache()
    return visible({key.removeprefix(f"{root}/"): store.cat_file(key) for key in store.find(root)})


@pytest.mark.parametrize("format", FORMATS)
def test_a_broken_off_round_trip_gives_the_local_bytes(url, tmp_path, format):
    options = {"format": format, "shard_size": 4}
    md.preprocess(write(tmp_path / "src", FILES), tmp_path / "out", OPS, **options)
    with pytest.raises(Stop):
        md.preprocess(f"{url}/src", f"{url}/src/out", OPS, **options, workers=8, on_progress=stop_after(5))
    assert md.preprocess(f"{url}/src/", f"{url}/src/out/", OPS, **options).processed == 6
    assert download(f"{url}/src/out") == visible(contents(tmp_path / "out"))
    assert as_bytes(md.PreparedDataset(f"{url}/src/out")) == as_bytes(md.PreparedDataset(tmp_path / "out"))


def test_verify_repair_and_overwrite(url):
    src, out = f"{url}/src", f"{url}/out"
    md.preprocess(src, out, OPS, shard_size=4)
    sound = download(out)
    upload(out, {"image-00001.npy": sound["image-00001.npy"][::-1], "notes.txt": b"mine"})
    assert list(verify(out, 2, lambda *_: None).faults) == [1]
    assert md.preprocess(src, out, OPS, shard_size=4).processed == 4
    assert download(out) == {**sound, "notes.txt": b"mine"}

    upload(src, {"cats/0001.png": HTML.upper()})
    with pytest.raises(FileExistsError, match=r"1 changed \(cats/0001.png\)"):
        md.preprocess(src, out, OPS, shard_size=4)
    md.preprocess(src, out, OPS, format="webdataset", overwrite=True)
    assert sorted(download(out)) == [
        "manifest.json",
        "notes.txt",
        "shard-00000.json",
        "shard-00000.tar",
        "skipped.jsonl",
    ]


def test_without_locks_a_job_notices_that_another_took_over(url):
    src, out = f"{url}/src", f"{url}/out"
    md.preprocess(src, f"{url}/clean", OPS, seed=1)
    with pytest.raises(OSError, match="taken over"):
        md.preprocess(src, out, OPS, on_progress=lambda *_: md.preprocess(src, out, OPS, seed=1, overwrite=True))
    assert download(out) == download(f"{url}/clean")


def test_shards_behind_a_url(url, tmp_path):
    upload(f"{url}/tars", {f"{n}.tar": tar([("x.png", encoded(pixels(n))), ("x.cls", b"%d" % n)]) for n in range(3)})
    for name in "", "/*.tar", "/{0..2}.tar":
        rows = md.TarDataset(f"{url}/tars{name}", decode=True, shuffle=False)
        assert [(image.tolist(), label) for image, label in rows] == [(pixels(n).tolist(), n) for n in range(3)]
    md.preprocess(f"{url}/tars", tmp_path, [T.Decode()])
    np.testing.assert_array_equal(np.load(tmp_path / "image-00000.npy"), [pixels(n) for n in range(3)])


def test_a_missing_source_says_so(url, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such folder"):
        md.preprocess(f"{url}/sr", tmp_path)


def test_a_failed_request_stops_the_job_instead_of_skipping_the_file(tmp_path, monkeypatch):
    url, real_read = new_bucket("memory"), MemoryFileSystem.cat_file

    def read(self, path, **span):
        if path.endswith("0005.png"):
            raise RuntimeError("connection reset")
        return real_read(self, path, **span)

    with monkeypatch.context() as patch:
        patch.setattr(MemoryFileSystem, "cat_file", read)
        with pytest.raises(OSError, match=r"dogs/0005\.png: RuntimeError: connection reset"):
            md.preprocess(f"{url}/src", tmp_path, OPS)
    assert list(md.preprocess(f"{url}/src", tmp_path, OPS).skipped) == ["cats/0001.png", "cats/empty.png"]


def test_one_worker_keeps_many_reads_in_flight(tmp_path, monkeypatch):
    url, real_read = new_bucket("memory"), MemoryFileSystem.cat_file
    upload(f"{url}/many", {f"{n:02}.png": encoded(pixels(0)) for n in range(33)})
    together = threading.Barrier(32, timeout=30)

    def read(self, path, **span):
        if not path.endswith("00.png"):
            together.wait()
        return real_read(self, path, **span)

    monkeypatch.setattr(MemoryFileSystem, "cat_file", read)
    assert md.preprocess(f"{url}/many", tmp_path, OPS, workers=1, shard_size=5).count == 33


@pytest.mark.parametrize("folder", ["src", "src/dogs", "src/dogs/small"])
@pytest.mark.parametrize("failures", [1, 99])
def test_a_failed_listing_drops_no_files(tmp_path, monkeypatch, folder, failures):
    names = ["cats/1.png", "dogs/2.png", "dogs/small/3.png", "lost+found/4.png"]
    write(tmp_path / "src", dict.fromkeys(names, pixels(0)))
    real_ls, left = LocalFileSystem.ls, list(range(failures))

    def ls(self, path, **options):
        if path.endswith("lost+found") or (path.endswith(folder) and left and left.pop() >= 0):
            raise PermissionError("permission denied")
        return real_ls(self, path, **options)

    monkeypatch.setattr(LocalFileSystem, "ls", ls)
    if failures == 1:
        assert md.preprocess(f"local://{tmp_path}/src", tmp_path / "out", OPS).count == 3
    else:
        with pytest.raises(OSError, match=f"{folder}/: PermissionError"):
            md.preprocess(f"local://{tmp_path}/src", tmp_path / "out", OPS)


def test_links_to_folders_are_followed_unless_they_lead_back(tmp_path):
    write(tmp_path, {"src/cats/1.png": pixels(1), "dogs/small/2.png": pixels(2)})
    (tmp_path / "src/dogs").symlink_to(tmp_path / "dogs")
    (tmp_path / "src/cats/up").symlink_to("..")
    md.preprocess(f"local://{tmp_path}/src", tmp_path / "out", OPS)
    assert [path for _, _, path in md.PreparedDataset(tmp_path / "out")] == ["cats/1.png", "dogs/small/2.png"]


def test_an_open_file_fetches_little_more_than_is_read(monkeypatch):
    url, real_read, fetched = new_bucket("memory"), MemoryFileSystem.cat_file, []
    upload(url, {"a": (content := np.random.default_rng(0).bytes(20_000_000))})

    def read(self, path, **span):
        fetched.append(len(data := real_read(self, path, **span)))
        return data

    monkeypatch.setattr(MemoryFileSystem, "cat_file", read)
    with RemoteFolder(url).open("a") as file:
        for place in 19_999_000, 0, 5_000_000, 10_000_000, 2_000_000, 21_000_000:
            file.seek(place)
            assert file.read(100_000) == content[place : place + 100_000]
        assert sum(fetched) < 800_000
        fetched.clear()
        for place in range(0, len(content), 100_000):  # As through a tar's headers.
            file.seek(place)
            assert file.read(512) == content[place : place + 512]
        assert len(fetched) <= 10
    fsspec.filesystem("memory").rm(f"{url}/a")


@pytest.mark.parametrize("format", ["npy", "files"])
def test_an_open_dataset_never_serves_the_job_that_replaced_it(url, format):
    md.preprocess(f"{url}/src", f"{url}/out", OPS, format=format)
    data = md.PreparedDataset(f"{url}/out")
    assert len(list(data)) == 8
    md.preprocess(f"{url}/src", f"{url}/out", OPS, format=format, seed=1, overwrite=True)
    with pytest.raises(OSError, match="changed since"):
        list(data)


def test_named_shards_need_no_listing(url, tmp_path, monkeypatch):
    upload(url, {"a.tar": tar([("x.png", encoded(pixels(0)))])})
    store = type(fsspec.url_to_fs(url)[0])
    monkeypatch.setattr(store, "_find" if store.async_impl else "find", None)
    monkeypatch.setattr(store, "find", None)
    assert md.preprocess(f"{url}/a.tar", tmp_path, OPS).count == 1
    assert len(md.TarDataset(f"{url}/*.tar")) == 1


def test_a_dataset_works_on_both_sides_of_a_fork(url):
    md.preprocess(f"{url}/src", f"{url}/out", OPS, format="webdataset")
    for data in md.PreparedDataset(f"{url}/out"), md.TarDataset(f"{url}/out", shuffle=False):
        rows = as_bytes(data)
        assert in_child(as_bytes, data) == rows == as_bytes(data)


def test_shards_in_several_buckets(tmp_path):
    urls = [f"{new_bucket('memory')}/a.tar" for _ in range(2)]
    for label, url in enumerate(urls):
        fsspec.filesystem("memory").pipe_file(url, tar([("x.png", encoded(pixels(0))), ("x.cls", b"%d" % label)]))
    pattern = f"simplecache::{urls[0]}::{urls[1]}"
    assert [label for _, label in md.TarDataset(pattern, shuffle=False)] == [0, 1]
    with pytest.raises(ValueError, match="several buckets"):
        md.preprocess(pattern, tmp_path, OPS)


@pytest.mark.cluster
def test_s3_holds_64_reads_in_flight(s3_server, tmp_path, monkeypatch):
    write(tmp_path, {"bucket/a.png": b"content"})
    with serving(tmp_path) as server:
        server.barrier = threading.Barrier(64, timeout=30)
        monkeypatch.setitem(
            fsspec.config.conf, "s3", {"endpoint_url": server.url, "config_kwargs": {"read_timeout": 30}}
        )
        folder = RemoteFolder("s3://bucket")
        assert set(in_flight(lambda _: folder.read("a.png", 0, 7), range(64), 64)) == {b"content"}
    assert folder._fs.config_kwargs["read_timeout"] == 30


@pytest.mark.cluster
def test_three_parts_at_once_on_s3(s3_server, tmp_path):
    url, options = new_bucket("s3"), ["--op", "RandomCrop(4)", "--shard-size", "2"]
    parts = [start("run", f"{url}/src", f"{url}/out", *options, "--part", f"{index}/3") for index in range(3)]
    assert [part.communicate()[1] for part in parts] == [""] * 3
    md.preprocess(write(tmp_path / "src", FILES), tmp_path / "out", OPS, shard_size=2)
    assert download(f"{url}/out") == visible(contents(tmp_path / "out"))


@pytest.mark.cluster
def test_a_shard_so_large_that_it_uploads_in_pieces(s3_server, tmp_path):
    url = new_bucket("s3")
    for out in f"{url}/out", tmp_path / "out":
        md.preprocess(write(tmp_path / "src", images(4)), out, [T.Resize([3000, 3000])])
    assert download(f"{url}/out") == visible(contents(tmp_path / "out"))


@pytest.mark.cluster
def test_a_mistyped_bucket_is_not_created(s3_server, tmp_path):
    with pytest.raises(OSError, match="s3://mistyped/out"):
        md.preprocess(write(tmp_path, images(1)), "s3://mistyped/out", OPS)
    assert not fsspec.filesystem("s3").exists("mistyped")
