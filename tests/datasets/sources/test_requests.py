"""What a row costs on a remote store, and that a change there is noticed all the same."""

import contextlib
import os
from collections import Counter

import pytest

import minddata as md
from minddata import transforms as T
from minddata.datasets.listing import pieces
from tests.formats.servers import serving
from tests.jobs.folders import encoded, images, pixels, tar, write, yolo_set
from tests.pipelines import as_bytes

COLUMNS = {"mask": "seg.png", "caption": "txt"}


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server


def members(count, image=0, label=0):
    return [
        member
        for n in range(count)
        for member in [
            (f"{n}.bmp", encoded(pixels(n + image), "BMP")),
            (f"{n}.cls", b"%d" % label),
            (f"{n}.seg.png", encoded(pixels(n))),
            (f"{n}.txt", b"caption %d" % n),
        ]
    ]


def requests_of_pass(server, remote, local):
    server.requests.clear()
    assert as_bytes(remote) == as_bytes(local)
    return Counter(method for method, _ in server.requests)


def test_a_row_of_a_shard_is_one_request(server, tmp_path):
    write(tmp_path, {"0.tar": tar(members(6)), "1.tar": tar(members(4))})
    remote, local = (
        md.TarDataset(f"{at}/{{0,1}}.tar", columns=COLUMNS, shuffle=False) for at in (server.url, tmp_path)
    )
    assert requests_of_pass(server, remote, local) == {"GET": 10}


@pytest.mark.parametrize(("room", "requests"), [(1 << 20, [7, 6]), (0, [12, 12])])
def test_small_members_far_from_their_images_are_fetched_once(server, tmp_path, monkeypatch, room, requests):
    monkeypatch.setattr(pieces, "MAX_GAP", 1024)
    monkeypatch.setattr(pieces, "KEPT_BYTES", room)
    write(tmp_path, {"a.tar": tar(members(6)[::4] + members(6)[3::4])})
    remote, local = (md.TarDataset(f"{at}/a.tar", columns={"c": "txt"}, shuffle=False) for at in (server.url, tmp_path))
    assert [requests_of_pass(server, remote, local).total() for _ in range(2)] == requests


@pytest.mark.parametrize("change", [{"image": 1}, {"label": 1}])
def test_no_row_comes_from_a_shard_that_changes_in_a_pass(server, tmp_path, change):
    write(tmp_path, {"a.tar": tar(members(4)), "b.tar": tar(members(4, **change))})
    data = md.TarDataset(f"{server.url}/a.tar", columns=COLUMNS, shuffle=False)
    server.requests.clear()
    server.failure = lambda *_: len(server.requests) >= 3 and replace()

    def replace():
        with contextlib.suppress(FileNotFoundError):
            os.replace(tmp_path / "b.tar", tmp_path / "a.tar")

    with pytest.raises(OSError, match=r"a\.tar: changed since"):
        list(data)


@pytest.mark.parametrize(
    ("format", "requests"),
    [("npy", {"GET": 12 + 2, "HEAD": 12}), ("webdataset", {"GET": 12, "HEAD": 12}), ("png", {"GET": 12 + 2})],
)
def test_a_prepared_row_is_fetched_in_one_request(server, tmp_path, format, requests):
    """The columns of boxes and of labels are each fetched once, unless they lie beside the images."""
    md.preprocess(yolo_set(tmp_path / "src", 12), tmp_path / "out", [T.Decode()], format=format)
    remote, local = md.PreparedDataset(f"{server.url}/out"), md.PreparedDataset(tmp_path / "out")
    assert requests_of_pass(server, remote, local) == requests


def test_a_prepared_shard_that_changes_in_a_pass_is_noticed_at_once(server, tmp_path):
    md.preprocess(write(tmp_path / "src", images(8)), tmp_path / "out", [T.Decode()])
    os.utime(shard := tmp_path / "out/image-00000.npy", (1, 1))
    data = md.PreparedDataset(f"{server.url}/out", num_samples=2)

    def change_after_the_first_look_up(*_):
        if sum(method == "HEAD" for method, _ in server.requests) > 1:
            os.utime(shard, (9, 9))

    server.requests.clear()
    server.failure = change_after_the_first_look_up
    with pytest.raises(OSError, match="changed since"):
        list(data)
