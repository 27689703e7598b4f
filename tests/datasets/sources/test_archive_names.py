"""Names in other encodings, and names that come twice."""

import struct
import tarfile
import zipfile
import zlib

import pytest
from typer.testing import CliRunner

import minddata as md
from minddata import transforms as T
from minddata.cli import app
from tests.jobs.folders import encoded, pixels, tar, write

CHINESE = ["錦鯉", "錦雞", "other"]
"""In GBK, the first character of two of them ends in the byte of a backslash."""


def zip_of(path, names, fields=None):
    """The names are bytes, without the UTF-8 flag. Image n is `pixels(n)`."""
    stand_ins = [chr(ord("A") + number) * len(name) for number, name in enumerate(names)]
    with zipfile.ZipFile(path, "w") as archive:
        for number, stand_in in enumerate(stand_ins):
            (entry := zipfile.ZipInfo(stand_in)).extra = fields[number] if fields else b""
            archive.writestr(entry, encoded(pixels(number)))
    content = path.read_bytes()
    for name, stand_in in zip(names, stand_ins, strict=True):
        content = content.replace(stand_in.encode(), name)
    path.write_bytes(content)
    return path


def unicode_path(name, text):
    data = struct.pack("<BI", 1, zlib.crc32(name)) + text.encode()
    return struct.pack("<HHBHH", 0x5455, 1, 0, 0x7075, len(data)) + data


def in_gbk(classes):
    return [f"{name}/1.png".encode("gbk") for name in classes]


def rows(source, **options):
    data = md.ImageFolderDataset(source, shuffle=False, **options)
    return data.get_class_indexing(), [(image.tobytes(), label.item()) for image, label in data]


def unpacked(tmp_path, classes):
    return rows(write(tmp_path / "folder", {f"{name}/1.png": pixels(n) for n, name in enumerate(classes)}))


def test_the_unicode_path_field_is_the_name(tmp_path):
    names = in_gbk(classes := ["猫", "狗", "马"])
    path = zip_of(tmp_path / "a.zip", names, [unicode_path(name, name.decode("gbk")) for name in names])
    assert rows(path) == rows(path, encoding="cp866") == unpacked(tmp_path, classes)


def test_the_field_of_a_renamed_member_does_not_count(tmp_path):
    path = zip_of(tmp_path / "a.zip", [b"a/1.png", b"b/1.png"], [unicode_path(b"c/1.png", "c/1.png"), b""])
    assert rows(path) == unpacked(tmp_path, "ab")


def test_other_names_need_their_encoding(tmp_path):
    path = zip_of(tmp_path / "a.zip", in_gbk(CHINESE))
    for encoding in None, "ascii":
        with pytest.raises(ValueError, match=r'a\.zip: the name .* encoding="gbk"'):
            rows(path, encoding=encoding)
    assert rows(path, encoding="gbk") == unpacked(tmp_path, CHINESE)


def test_the_encoding_in_a_command(tmp_path):
    command = ["run", str(zip_of(tmp_path / "a.zip", in_gbk(CHINESE))), str(tmp_path / "out"), "--op", "Decode"]
    assert '--encoding "gbk"' in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--encoding", "gbk"]).exit_code == 0
    assert {path.item() for *_, path in md.PreparedDataset(tmp_path / "out")} == {f"{name}/1.png" for name in CHINESE}


def test_the_training_split_is_read_in_the_same_encoding(tmp_path):
    zip_of(tmp_path / "train.zip", in_gbk(CHINESE))
    classes, _ = rows(zip_of(tmp_path / "val.zip", in_gbk(["錦鯉", "other"])), encoding="gbk")
    assert classes == {"other": 0, "錦雞": 1, "錦鯉": 2}
    with pytest.raises(ValueError, match=r"train\.zip: the name .*class_indexing"):
        rows(write(tmp_path / "test", {"錦鯉/1.png": pixels(0)}))


def test_only_the_names_of_images_and_classes_need_it(tmp_path):
    names = [b"a/1.png", b"b/1.png", "说明/说明.txt".encode("gbk"), "说明/".encode("gbk")]
    assert rows(zip_of(tmp_path / "a.zip", names)) == unpacked(tmp_path, "ab")
    with pytest.raises(ValueError, match="encoding="):
        rows(zip_of(tmp_path / "a.zip", [*names, "空的类/".encode("gbk")]))


def test_a_tar_takes_an_encoding_too(tmp_path):
    names = [name.decode("utf-8", "surrogateescape") for name in in_gbk(CHINESE)]
    write(tmp_path, {"a.tar": tar([(name, encoded(pixels(n))) for n, name in enumerate(names)], tarfile.GNU_FORMAT)})
    assert rows(tmp_path / "a.tar", encoding="gbk") == unpacked(tmp_path, CHINESE)


def test_an_encoding_that_cannot_apply_is_refused(tmp_path):
    with pytest.raises(ValueError, match="must name a text encoding"):
        rows(zip_of(tmp_path / "a.zip", [b"a/1.png"]), encoding="base64")
    with pytest.raises(ValueError, match="takes no encoding"):
        rows(tmp_path, encoding="gbk")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_two_images_with_one_name_are_two_rows_unless_they_are_the_same(tmp_path, kind):
    members = [(f"{name}/1.png", encoded(pixels(n))) for name, n in zip("abab", [0, 1, 2, 1], strict=True)]
    path = write(tmp_path, {f"a.{kind}": tar(members)}) / f"a.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for member in members:
                archive.writestr(*member)
    assert rows(path)[1] == [(encoded(pixels(n)), label) for n, label in [(0, 0), (2, 0), (1, 1)]]
    for _ in range(2):
        md.preprocess(path, tmp_path / "out", [T.Decode()], update=True)
        written = [(path.item(), image.tolist()) for image, _, path in md.PreparedDataset(tmp_path / "out")]
        assert written == [(name, pixels(n).tolist()) for name, n in [("a/1.png", 0), ("a/1.png#2", 2), ("b/1.png", 1)]]


def relisted(tmp_path):
    """Sources that release 0.1.0 read otherwise."""
    names = in_gbk(["猫", "狗", "马"])
    zip_of(tmp_path / "field.zip", names, [unicode_path(name, name.decode("gbk")) for name in names])
    shards = {"twice": "a/1.png b/1.png a/1.png", "mask": "a.seg.png a.png b.png", "out": "a.png b.png ../c.png"}
    for name, members in shards.items():
        write(tmp_path, {f"{name}.tar": tar((each, encoded(pixels(n))) for n, each in enumerate(members.split()))})
    return {
        "field": lambda: md.ImageFolderDataset(tmp_path / "field.zip", shuffle=False),
        "twice": lambda: md.ImageFolderDataset(tmp_path / "twice.tar", shuffle=False),
        "mask": lambda: md.TarDataset(tmp_path / "mask.tar", shuffle=False),
        "out": lambda: md.TarDataset(tmp_path / "out.tar", shuffle=False),
    }


STATES = {
    "field": ("ce8100d85e3a91e8", "3ef9779245b566fd"),
    "twice": ("4cf3deb5f2b0ad14", "4b535bd3682d39a4"),
    "mask": ("afffb98ac8503800", "0aa648c98ac98bcb"),
    "out": ("afffb98ac8503800", "0aa648c98ac98bcb"),
}
"""The pipeline and the checksum of the state that release 0.1.0 saved after one row."""


@pytest.mark.filterwarnings("ignore:.*no column asks")
@pytest.mark.parametrize("name", STATES)
def test_a_state_from_before_still_loads(tmp_path, name):
    data = relisted(tmp_path)[name]()
    state = {"version": 1, "seed": 1, "seeded": True, "epoch": 0, "cursor": 1}
    iterator = data.create_tuple_iterator()
    with pytest.warns(UserWarning, match="gave other rows"):
        iterator.load_state_dict(state | dict(zip(["pipeline", "checksum"], STATES[name], strict=True)))
    assert len(list(iterator)) == len(data) - 1
