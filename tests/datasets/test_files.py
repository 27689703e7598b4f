import os
import pickle

import numpy as np
import pytest

from minddata.datasets.listing.files import FileList, list_images

JPEG_START = b"\xff\xd8\xff\xe0"
ORDERED = ["B/1.jpg", "a/b/2.jpg", "a/b.jpg", "a b/1.jpg", "a-1.jpg", "a.b/1.jpg", "z.png", "图/Öl [1].v2.jpg"]
LITTER = ["._a.jpg", ".cache/a.jpg", "__MACOSX/a/1.jpg", "a/Thumbs.db", "a/.hidden/1.jpg", "a/@eaDir/1.jpg"]


def make(root, names, content=JPEG_START):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


@pytest.fixture(params=["folder", "listing"])
def listed(request, tmp_path):
    if request.param == "folder":
        return lambda names, extensions=None: list_images(make(tmp_path, names), extensions)
    return lambda names, extensions=None: FileList.from_paths("store", names[::-1], extensions)


def test_order_classes_and_labels(listed):
    files = listed([*ORDERED, *LITTER, "notes/readme.txt", "a/labels.csv"])
    assert list(files) == ORDERED
    assert files.classes == ["B", "a", "a b", "a.b", "图"]
    np.testing.assert_array_equal(files.labels, np.array([0, 1, 1, 2, -1, 3, -1, 4], np.int32), strict=True)
    assert files.left_out == 2


def test_extensions_in_any_case(listed):
    names = ["a.JPG", "b.Jpeg", "c.jfif", "d.HEIC", "e.tiff"]
    assert list(listed([*names, "f.jpg.json"])) == names


def test_a_list_of_extensions_replaces_the_default(listed):
    files = listed(["a.jpg", "b.PNG", "c.Raw", "d", "epng"], ["png", ".RAW"])
    assert (list(files), files.left_out) == (["b.PNG", "c.Raw"], 3)


def test_a_string_is_no_list_of_extensions(listed):
    with pytest.raises(TypeError, match="list"):
        listed(["a.jpg"], ".jpg")


def test_names_that_are_not_utf8_survive(listed):
    name = os.fsdecode(b"caf\xe9/\xff.jpg")
    files = pickle.loads(pickle.dumps(listed([name])))
    assert (files[0], files.classes) == (name, [os.fsdecode(b"caf\xe9")])


def test_indexing(listed):
    files = listed(ORDERED)
    assert (len(files), files[np.int64(1)], files[-1]) == (8, ORDERED[1], ORDERED[-1])
    with pytest.raises(IndexError):
        files[8]


def test_files_without_an_extension_go_by_content(tmp_path):
    images = ["a.b/photo", "cat.jpg?width=300", "scan 1.2"]
    make(tmp_path, images)
    make(tmp_path, ["LICENSE"], b"Permission is granted")
    os.mkfifo(tmp_path / "pipe")
    files = list_images(tmp_path)
    assert (list(files), files.left_out) == (images, 2)
    remote = FileList.from_paths("x", [*images, "LICENSE"], read_start=lambda path, _: (tmp_path / path).read_bytes())
    assert list(remote) == images


def test_links_are_followed_without_looping(tmp_path):
    root = make(tmp_path, ["root/a/1.jpg", "store/2.jpg"]) / "root"
    (root / "b").symlink_to("../store")
    (root / "c").symlink_to("../store")
    (root / "a/3.jpg").symlink_to("1.jpg")
    for name, target in {"self": ".", "up": "..", "above": "../.."}.items():
        (root / "a" / name).symlink_to(target)
    assert list(list_images(root)) == ["a/1.jpg", "a/3.jpg", "b/2.jpg", "c/2.jpg"]


def test_folders_that_all_link_to_each_other_stay_few(tmp_path):
    make(tmp_path, [f"{index}/a.jpg" for index in range(12)])
    for source, target in np.ndindex(12, 12):
        (tmp_path / f"{source}/to {target}").symlink_to(f"../{target}")
    assert len(list_images(tmp_path)) == 12 * 12


def test_broken_links_stay_in_the_list_to_be_reported(tmp_path):
    (tmp_path / "a.jpg").symlink_to("gone.jpg")
    (tmp_path / "b.jpg").symlink_to("b.jpg")
    (tmp_path / "cats").symlink_to("unmounted/cats")
    assert list(list_images(tmp_path)) == ["a.jpg", "b.jpg", "cats"]


def test_an_unreadable_folder_is_an_error(tmp_path, monkeypatch):
    make(tmp_path, ["a/1.jpg", "locked/2.jpg"])
    scandir = os.scandir

    def refusing(path):
        if path.endswith(b"locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(PermissionError, match=r"locked: this folder cannot be listed \(permission denied\)"):
        list_images(tmp_path)


def test_exclude(tmp_path):
    make(tmp_path, ["a/1.jpg", "a/out/2.jpg", "out/3.jpg"])
    assert list(list_images(tmp_path, exclude=tmp_path / "out/../a/out")) == ["a/1.jpg", "out/3.jpg"]
    assert len(list_images(tmp_path, exclude=tmp_path / "not yet")) == 3


def test_a_hidden_root_is_listed(tmp_path):
    assert list(list_images(make(tmp_path / ".cache", ["a.jpg"]))) == ["a.jpg"]


def test_missing_and_empty_folders_say_so(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone: no such folder"):
        list_images(tmp_path / "gone")
    with pytest.raises(ValueError, match="empty"):
        list_images(tmp_path)
    with pytest.raises(ValueError, match=r"no images.*1 file"):
        list_images(make(tmp_path, ["a.txt"]))
    with pytest.raises(NotADirectoryError, match="a file, not a folder"):
        list_images(tmp_path / "a.txt")


def test_a_file_costs_its_name_and_twelve_bytes():
    files = FileList.from_paths("x", (f"class/{index:010}.jpg" for index in range(10_000)))
    assert len(pickle.dumps(files)) < 10_000 * (20 + 12) + 1000
