import os

import pytest

from minddata.codecs import read_bytes
from minddata.core.errors import BadFileError


@pytest.mark.parametrize("content", [b"", b"abc\r\n\x1a\0" * 50_000], ids=["empty", "long"])
def test_gives_the_whole_file(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert read_bytes(tmp_path / "a").tobytes() == content


def test_joins_a_file_that_arrives_in_pieces(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(b"0123456789")
    read = os.read
    monkeypatch.setattr(os, "read", lambda descriptor, size: read(descriptor, min(size, 3)))
    assert read_bytes(tmp_path / "a").tobytes() == b"0123456789"


def make_huge(path):
    path.touch()
    os.truncate(path, 2**31)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "unreadable: no such file"),
        (lambda path: path.symlink_to("gone"), "link to a file that does not exist"),
        (os.mkdir, "a folder"),
        (os.mkfifo, "a pipe"),
        (make_huge, "too large: the file has 2,147,483,648 bytes"),
    ],
)
def test_refusals(tmp_path, make, cause):
    make(tmp_path / "a.jpg")
    with pytest.raises(BadFileError, match=cause):
        read_bytes(tmp_path / "a.jpg")
