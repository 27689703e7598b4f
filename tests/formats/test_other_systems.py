"""What Windows and macOS do otherwise, as far as it can be imitated."""

import fcntl
import ntpath
import os
import sys
import types

import pytest

from minddata.formats import locations
from minddata.formats.storage import LocalFolder


@pytest.mark.parametrize(
    ("inner", "expected"),
    [(r"C:\data\out\photos", True), (r"c:\DATA\out", True), (r"C:\data\outer", False), (r"D:\data\out", False)],
)
def test_a_folder_within_another_on_windows(monkeypatch, inner, expected):
    folders = LocalFolder("."), LocalFolder(".")
    folders[0].root, folders[1].root = inner, r"C:\data\out"
    path = types.SimpleNamespace(realpath=ntpath.normpath, normcase=ntpath.normcase)
    monkeypatch.setattr(locations, "os", types.SimpleNamespace(path=path, sep="\\"))
    assert locations.is_within(folders[0], "", folders[1]) == expected


def test_a_lock_is_taken_on_any_system(tmp_path, monkeypatch):
    folder = LocalFolder(str(tmp_path))
    with folder.lock("first"):
        monkeypatch.setattr(sys, "platform", "win32")
    with folder.lock("job", shared=True), folder.lock("job", shared=True, wait=False), pytest.raises(BlockingIOError):
        folder.lock("job", wait=False).__enter__()


def test_macos_flushes_the_drive_before_and_after_files_get_their_names(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: seen.append((command, os.path.exists(tmp_path / "a"))))
    LocalFolder(str(tmp_path)).write("a", [b"data"])
    assert seen == [(51, False), (51, True)]
