"""Each command on folders of splits, and on folders that are more than classes of pictures."""

import json
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest

import minddata as md
from tests.datasets import source_files
from tests.formats.servers import serving
from tests.formats.test_secrets import SECRET, Guarded
from tests.jobs.folders import encoded, masked_set, pixels, prepared, stacked, tar, write, yolo_set

SMALL = "--op", "Resize([4, 4])"
BOX = b"0 0.5 0.5 0.25 0.25\n"


@pytest.fixture
def pets(tmp_path):
    names = "train/cat", "train/dog", "train/fox", "val/cat", "val/fox"
    return write(tmp_path / "pets", {f"{name}/1.png": pixels(0) for name in names})


def labels(out="out"):
    return {path: row["label"][1] for path, row in prepared(out).items()}


def test_a_split_takes_the_numbers_of_train(minddata, pets):
    (pets / "train/cow").mkdir()
    store = fsspec.filesystem("memory")
    store.put(str(pets), "/bucket/pets", recursive=True)
    store.makedirs("/bucket/pets/train/cow", exist_ok=True)
    archive = shutil.make_archive("pets", "zip", pets)
    for number, src in enumerate(["pets/val", "memory://bucket/pets/val", f"{archive}/val"]):
        assert minddata("run", src, f"out{number}", *SMALL).status == 0
        assert labels(f"out{number}") == {"cat/1.png": 0, "fox/1.png": 3}
        assert json.loads(minddata("check", src, "--json").out)["classes"] == {"cat": 1, "cow": 0, "dog": 0, "fox": 1}
    store.rm("/bucket", recursive=True)


def test_an_update_keeps_the_numbers_that_out_holds(minddata, pets):
    minddata("run", "pets/val", "out", *SMALL, "--as-pictures")
    write(pets, {"val/dog/1.png": pixels(1)})
    assert minddata("run", "pets/val", "out", *SMALL, "--update").status == 0
    assert labels() == {"cat/1.png": 0, "fox/1.png": 1, "dog/1.png": 2}


def test_class_indexing_settles_a_class_that_train_lacks(minddata, pets):
    write(pets, {"val/ant/1.png": pixels(1)})
    assert "Give both the same --class-indexing" in minddata("run", "pets/val", "out", *SMALL).err
    assert minddata("run", "pets/val", "out", *SMALL, "--class-indexing", '["fox", "dog", "ant"]').status == 0
    assert labels() == {"ant/1.png": 2, "fox/1.png": 0}
    Path("t.csv").write_text("image,label\nsrc/cats/0000.png,Cat\nsrc/cats/0001.png,cat\n")
    assert minddata("run", "t.csv", "table", *SMALL, "--class-indexing", '{"cat": 4, "Cat": 4}').status == 0
    assert list(labels("table").values()) == [4, 4]
    assert minddata("check", "t.csv", "--class-indexing", "cat").status == 2


def roboflow(root):
    files = {"train/images/1.png": pixels(0), "train/labels/1.txt": BOX}
    write(root, {**files, "data.yaml": b"train: ../train/images\nnames: [cat]"})


SETS = {
    "splits": (lambda root: write(root, {"train/a/1.png": pixels(0), "val/a/1.png": pixels(1)}), "such as set/train."),
    "yolo": (yolo_set, "name set/data.yaml as the source"),
    "roboflow": (roboflow, "name set/data.yaml as the source"),
    "darknet": (lambda root: write(root, {"1.png": pixels(0), "1.txt": BOX}), "write set/data.yaml"),
    "voc": (source_files.voc, "name set as the source, with --task detect or --task segment"),
    "devkit": (lambda root: source_files.voc(root / "VOC2007"), "name set/VOC2007 as the source"),
    "loose voc": (
        lambda root: write(root, {"1.png": pixels(0), "1.xml": b"<annotation/>"}),
        "name set as the source, with --task detect",
    ),
    "coco": (
        lambda root: write(root, {"a/1.png": pixels(0), "a/_annotations.coco.json": b"{}"}),
        "name set/a/_annotations.coco.json as the source",
    ),
    "masks": (lambda root: masked_set(root / "a"), "name set/a/images as the source, with --masks set/a/masks."),
    "carvana": (
        lambda root: write(root, {"train/1.png": pixels(0), "train_masks/1.png": pixels(1)}),
        "name set/train as the source, with --masks set/train_masks.",
    ),
    "suffix": (
        lambda root: write(root, {"1.png": pixels(0), "1_mask.png": pixels(1)}),
        "add --masks set --mask-suffix=_mask.",
    ),
}


@pytest.mark.parametrize(("make", "way"), SETS.values(), ids=SETS)
def test_a_folder_that_is_more_than_classes_is_refused(minddata, tmp_path, make, way):
    make(tmp_path / "set")
    for command in ["run", "set", "out", *SMALL], ["check", "set"], ["stats", "set"], ["preview", "set"]:
        status, _, err = minddata(*command)
        assert (status, way in err, "add --as-pictures" in err) == (1, True, True), err
        assert minddata(*command, "--as-pictures").status == 0
    assert minddata("run", "set", "out", *SMALL, "--as-pictures", "--update").status == 0
    with pytest.raises(ValueError, match="ImageFolderDataset"):
        md.preprocess("set", "other")


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_packed_set_is_refused(minddata, tmp_path, kind):
    archive = shutil.make_archive("set", kind, yolo_set(tmp_path / "set").parent)
    assert "unpack it, and then name FOLDER/data.yaml as the source" in minddata("check", archive).err
    assert minddata("check", archive, "--as-pictures").status == 0


def test_one_split_of_a_yolo_set_and_its_pictures_alone(minddata, tmp_path):
    roboflow(tmp_path / "set")
    assert "name set/data.yaml as the source, and the split with --split" in minddata("check", "set/train").err
    assert minddata("check", "set/train/images").status == 0


@pytest.mark.parametrize(
    "files",
    [
        {"1.png": pixels(0), "1.txt": b"2 cats on a sofa", "1.xml": b"<metadata/>"},
        {"mask/1.png": pixels(0), "no_mask/1.png": pixels(1)},
        {"a/1_with_mask.png": pixels(0), "b/1.png": pixels(1)},
    ],
)
def test_folders_that_only_resemble_such_sets(minddata, tmp_path, files):
    assert minddata("check", write(tmp_path / "set", files)).status == 0


def test_a_voc_set(minddata, tmp_path):
    source_files.voc(tmp_path / "set")
    assert minddata("run", "set", "boxes", "--task", "detect", "--op", "HorizontalFlip").status == 0
    assert prepared("boxes")["JPEGImages/a.jpg"]["bbox"][1] == [[4, 4, 16, 11]]
    assert minddata("run", "set", "masks", "--task", "segment", "--op", "HorizontalFlip").status == 0
    np.testing.assert_array_equal(stacked(Path("masks"), "target")[0], source_files.noise(0, 16, 24)[:, ::-1] % 21)
    report = json.loads(minddata("check", "set", "--task", "detect", "--json").out)
    assert report["classes"] == {"cat": 1, "dog": 1, "person": 1}
    assert len(json.loads(minddata("check", "set", "--task", "segment", "--json").out)["classes"]) == 21
    for task in "detect", "segment":
        assert [minddata(command, "set", "--task", task).status for command in ("stats", "preview")] == [0, 0]


def test_siblings_and_shards_on_a_server_with_a_password(minddata, pets, tmp_path):
    pytest.importorskip("aiohttp")
    write(pets, {"test/ant/1.png": pixels(0), "test/cat/1.png": pixels(0)})
    write(pets, {"shards/0.tar": tar([("a.png", encoded(pixels(0)))])})
    with serving(pets, Guarded) as server:
        url = server.url.replace("//", f"//me:{SECRET}@")
        assert minddata("run", f"{url}/val", "out", *SMALL).status == 0
        assert minddata("check", f"{url}/shards").status == 0
        errors = [minddata("check", *arguments).err for arguments in ([f"{url}/test"], [url], [url, "--split", "a"])]
    assert labels() == {"cat/1.png": 0, "fox/1.png": 2}
    assert [server.url in error and SECRET not in error for error in errors] == [True] * 3


def test_an_empty_out_inside_the_source_is_no_class(minddata, pets):
    (pets / "train/done").mkdir()
    assert [minddata("run", "pets/train", "pets/train/done", *SMALL).status for _ in range(2)] == [0, 0]
    assert list(labels("pets/train/done").values()) == [0, 1, 2]


def test_any_folder_will_do_to_check_against(minddata, pets):
    status, out, _ = minddata("check", "src", "--against", "pets")
    assert (status, out.splitlines()[-1]) == (3, "4 images checked: 4 good, 0 bad, 1 also in the other set.")
