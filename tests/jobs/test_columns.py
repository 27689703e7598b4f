"""Jobs on sources with more than an image and a class."""

import json
import shutil
import tarfile

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.jobs.verify import verify
from tests.jobs.folders import (
    FORMATS,
    HTML,
    Stop,
    contents,
    encoded,
    images,
    masked_set,
    pixels,
    prepared,
    stacked,
    stop_after,
    tar,
    write,
    yolo_set,
)
from tests.pipelines import SAMPLES

MOVES = [T.RandomCrop((6, 6)), T.RandomHorizontalFlip(), T.RandomVerticalFlip()]
AS_IS = [T.Resize((6, 8))]


def rows(data):
    return list(data.create_dict_iterator(output_numpy=True))


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize("format", FORMATS[:-1])
def test_boxes_and_instances_move_with_the_image(tmp_path, format, optimize):
    data = md.YoloDataset(yolo_set(tmp_path / "set", 12), task="segment")
    md.preprocess(data, out := tmp_path / "out", MOVES, format=format, shard_size=5, optimize=optimize)
    found = rows(back := md.PreparedDataset(out))
    assert back.get_col_names() == ["image", "boxes", "labels", "instances", "path"]
    assert back.get_class_indexing() == {"cat": 0, "dog": 1}
    assert sum(len(row["boxes"]) for row in found) > 6
    for row in found:
        painted = np.zeros((6, 6), bool)
        for left, top, right, bottom in row["boxes"].round().astype(int):
            painted[top:bottom, left:right] = True
        assert_array_equal(painted, row["image"][..., 0] > 0)
        assert_array_equal(painted, row["instances"].any(0))
        assert (row["labels"].dtype, len(row["labels"])) == (np.int32, len(row["boxes"]))
    _, boxes, *_ = next(iter(back.augment([T.Pad(1)]).batch(12, ragged=True)))
    assert_allclose(np.concatenate(boxes), np.concatenate([row["boxes"] for row in found]) + 1)
    assert not verify(out, 1, lambda *_: None).faults


@pytest.mark.parametrize("format", FORMATS[:-1])
def test_masks_keep_their_labels_and_share_the_draw(tmp_path, format):
    data = md.SegmentationDataset(*masked_set(tmp_path))
    md.preprocess(data, tmp_path / "out", MOVES, format=format, shard_size=2)
    for row in rows(md.PreparedDataset(tmp_path / "out")):
        assert_array_equal(row["mask"], row["image"][..., 0], strict=True)
    md.preprocess(
        data, tmp_path / "large", [T.Resize((20, 20)), T.Rescale(1, 0) if format != "png" else T.Pad(0)], format=format
    )
    assert np.unique([row["mask"] for row in rows(md.PreparedDataset(tmp_path / "large"))]).tolist() == [0, 1, 2, 3]


def test_a_folder_of_jpegs_has_png_masks_that_pair_up(tmp_path):
    md.preprocess(md.SegmentationDataset(*masked_set(tmp_path)), out := tmp_path / "out", AS_IS, format="jpg")
    assert_array_equal(np.array(Image.open(out / "mask/3.png.png")), pixels(3)[..., 0] % 4)
    assert len(rows(md.SegmentationDataset(out / "image", out / "mask"))) == 5


def test_standard_tools_read_the_columns(tmp_path):
    path = yolo_set(tmp_path / "set")
    for format in "npy", "safetensors", "webdataset":
        md.preprocess(path, tmp_path / format, [T.Pad(0)], format=format)
    boxes = [[2, 1, 6, 3], [3, 1, 7, 3], [3, 5, 7, 7], [5, 1, 9, 3]]
    assert_allclose(np.load(tmp_path / "npy/boxes-00000.npy"), boxes, atol=1e-5)
    cells = json.loads((tmp_path / "npy/shard-00000.json").read_text())["cells"]
    assert [cell["shape"][0] for cell in cells["boxes"]] == [0, 1, 2, 0, 1]
    assert not (tmp_path / "npy/label-00000.npy").exists()
    assert safetensors.numpy.load_file(tmp_path / "safetensors/labels-00000.safetensors")["labels"].tolist() == [
        0,
        0,
        1,
        0,
    ]
    assert list(safetensors.numpy.load_file(tmp_path / "safetensors/shard-00000.safetensors")) == ["image"]
    with tarfile.open(tmp_path / "webdataset/shard-00000.tar") as shard:
        shard.extractall(tmp_path / "members", filter="data")
    assert_allclose(np.load(tmp_path / "members/000000002.boxes.npy"), boxes[1:3], atol=1e-5)
    md.preprocess(md.SegmentationDataset(*masked_set(tmp_path)), tmp_path / "masks out", AS_IS)
    assert_array_equal(stacked(tmp_path / "masks out", "mask"), stacked(tmp_path / "masks out")[..., 0], strict=True)


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_comes_back_with_all_its_columns(tmp_path, format):
    text = "image,tags,../Who?,age,shard\n0,a b,=Zoë,1.5,1\n1,b,007,,2\ngone,a,x,3,3\n0,,y,4,4\n"
    write(tmp_path, {"0.png": pixels(0), "1.png": pixels(1), "t.csv": text.encode()})
    options = {"label": "tags", "label_separator": " ", "columns": ["../Who?", "age", "shard"]}
    data = md.TableDataset(tmp_path / "t.csv", **options)
    summary = md.preprocess(data, out := tmp_path / "a/out", AS_IS, format=format)
    assert summary.skipped == {"gone": "t.csv, line 4: there is no image 'gone'"}
    _, labels, who, age, shard, paths = next(iter(md.PreparedDataset(out).batch(3)))
    assert (labels.tolist(), who.tolist(), shard.tolist()) == (
        [[1, 1], [0, 1], [0, 0]],
        ["=Zoë", "007", "y"],
        [1, 2, 4],
    )
    assert_array_equal(age, [1.5, np.nan, 4])
    assert paths.tolist() == ["0.png", "1.png", "0.png#2"]
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["out"]


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_every_kind_of_source_of_one_folder_gives_the_same_rows(tmp_path, optimize):
    src = shutil.copytree(SAMPLES, tmp_path / "pets")
    ops, options = [T.RandomResizedCrop(16), T.ToTensor()], {"optimize": optimize, "shard_size": 5}
    md.preprocess(src, tmp_path / "folder", ops, **options)
    expected = prepared(tmp_path / "folder")
    (src / "t.csv").write_text("image,label\n" + "".join(f"{path},{path.split('/')[0]}\n" for path in expected))
    archives = [shutil.make_archive(tmp_path / "packed", kind, tmp_path, "pets") for kind in ("zip", "tar", "gztar")]
    datasets = [md.ImageFolderDataset(src), md.ImageFolderDataset(src, decode=True).shuffle(4)]
    for number, source in enumerate([src / "t.csv", *archives, *datasets]):
        md.preprocess(source, out := tmp_path / str(number), ops, **options)
        assert list(prepared(out)) == list(expected)
        assert prepared(out) == expected
        assert md.preprocess(source, out, ops, **options).processed == 0


def test_a_job_that_took_a_tar_of_classes_for_a_shard_is_updated_with_their_labels(tmp_path):
    write(tmp_path, {"shards/a.tar": tar([(name, encoded(image)) for name, image in images(4).items()])})
    md.preprocess(tmp_path / "shards", tmp_path / "out", AS_IS)
    md.preprocess(tmp_path / "shards/a.tar", tmp_path / "out", AS_IS, update=True)
    assert sorted(label.item() for _, label, _ in md.PreparedDataset(tmp_path / "out")) == [0, 0, 1, 1]


def test_the_parts_of_a_split_are_written_apart(tmp_path):
    parts = md.ImageFolderDataset(write(tmp_path / "src", images(10))).split([6, 4], stratify="label")
    for number, part in enumerate(parts):
        md.preprocess(part, tmp_path / str(number), AS_IS)
    assert [stacked(tmp_path / name, "label").tolist() for name in "01"] == [[0, 0, 0, 1, 1, 1], [0, 0, 1, 1]]
    assert sorted([*prepared(tmp_path / "0"), *prepared(tmp_path / "1")]) == list(images(10))


@pytest.mark.parametrize("format", ["npy", "png"])
def test_a_list_of_files(tmp_path, monkeypatch, format):
    write(tmp_path, {"up/a.png": pixels(0), "here/in/b.png": pixels(1), "c/c.png": pixels(2), "c/bad.png": HTML})
    monkeypatch.chdir(tmp_path / "here")
    paths = ["in/b.png", "../up/a.png", tmp_path / "c/c.png", "../c/bad.png", "missing.png"]
    before = contents(tmp_path)
    summary = md.preprocess(paths, "out", AS_IS, format=format)
    assert list(summary.skipped) == ["c/bad.png", "here/missing.png"]
    found = rows(md.PreparedDataset("out"))
    assert [(row["path"].item(), row["label"].item()) for row in found] == [
        ("here/in/b.png", 1),
        ("up/a.png", 2),
        ("c/c.png", 0),
    ]
    assert_array_equal([row["image"] for row in found], [pixels(1), pixels(0), pixels(2)])
    assert {name: data for name, data in contents(tmp_path).items() if not name.startswith("here/out/")} == before


@pytest.mark.parametrize("format", ["npy", "safetensors", "webdataset", "files"])
def test_rows_of_a_users_own_with_any_shapes(tmp_path, format):
    own = [
        (n / 2 if n else 0, pixels(n), np.arange(n * (n + 1)).reshape(n, n + 1), ["a"] * n + ["b"]) for n in range(4)
    ]
    data = md.GeneratorDataset(own, ["weight", "image", "table", "words"])
    md.preprocess(data, tmp_path / "out", [T.HorizontalFlip()], format=format, shard_size=3)
    for (weight, image, table, words), row in zip(own, md.PreparedDataset(tmp_path / "out"), strict=True):
        for found, expected in zip(row, (weight, image[:, ::-1], table, words), strict=False):
            assert_array_equal(found, expected, strict=True)
    own[2] = 7, *own[2][1:]
    assert (
        md.preprocess(data, tmp_path / "out", [T.HorizontalFlip()], format=format, shard_size=3, update=True).processed
        == 1
    )


def test_joined_sources_are_named_from_their_common_folder(tmp_path):
    first, second = (md.ImageFolderDataset(write(tmp_path / name, images(2))) for name in "ab")
    md.preprocess(first + second, tmp_path / "out", AS_IS)
    assert list(prepared(tmp_path / "out")) == [f"{root}/{name}" for root in "ab" for name in images(2)]
    assert stacked(tmp_path / "out", "label").tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("format", FORMATS)
def test_parts_and_an_interruption_give_the_same_bytes(tmp_path, format):
    data, options = md.YoloDataset(yolo_set(tmp_path / "set", 9), task="segment"), {"format": format, "shard_size": 2}
    md.preprocess(data, tmp_path / "clean", MOVES, **options)
    md.preprocess(data, tmp_path / "out", MOVES, part=(1, 3), workers=3, **options)
    with pytest.raises(Stop):
        md.preprocess(data, tmp_path / "out", MOVES, on_progress=stop_after(6), **options)
    md.preprocess(data, tmp_path / "out", MOVES, **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_a_bad_label_file_is_named_and_its_row_is_tried_again(tmp_path):
    path = yolo_set(tmp_path / "set")
    write(path.parent, {"labels/1.txt": b"5 0.5 0.5 0.1 0.1\n", "labels/orphan.txt": b""})
    assert md.preprocess(path, tmp_path / "out", MOVES).skipped == {
        "images/1.png": "labels/1.txt: line 1: class 5 is not one of the 2 in names, which count from 0",
    }
    write(path.parent, {"labels/1.txt": b"1 0.5 0.5 0.1 0.1\n"})
    assert md.preprocess(path, tmp_path / "out", MOVES).skipped == {}


def test_what_cannot_be_a_job_is_refused_before_anything_is_written(tmp_path):
    folders = masked_set(tmp_path / "set")
    data, before = md.SegmentationDataset(*folders), contents(tmp_path)
    for source in data.batch(2), data.repeat(), data.filter(lambda *_: True):
        with pytest.raises(ValueError, match="single rows that can be read in any order"):
            md.preprocess(source, tmp_path / "out")
    with pytest.raises(ValueError, match="not known where"):
        md.preprocess(data, tmp_path / "out", [lambda image: image[::-1]])
    with pytest.raises(TypeError, match="GeneratorDataset"):
        md.preprocess([(pixels(0), 1)], tmp_path / "out")
    with pytest.raises(ValueError, match="holds some of the source's images"):
        md.preprocess(data, folders[1])
    folders[1].rename(tmp_path / "set/mask")
    with pytest.raises(ValueError, match="also a folder of the source"):
        md.preprocess(md.SegmentationDataset(folders[0], tmp_path / "set/mask"), tmp_path / "set", AS_IS, format="png")
    assert len(contents(tmp_path)) == len(before)


def test_masks_beside_images_are_refused(tmp_path):
    masked_set(tmp_path / "seg/train")
    with pytest.raises(ValueError, match=r"name .*seg/train/images as the source, with --masks .*seg/train/masks\."):
        md.preprocess(tmp_path / "seg", tmp_path / "out", AS_IS)
    pictures = md.ImageFolderDataset(tmp_path / "seg", class_indexing={"train": 0})
    assert md.preprocess(pictures, tmp_path / "out", AS_IS).count == 10


def test_a_column_of_dicts_is_refused_before_any_work(tmp_path):
    write(tmp_path, {"a.png": pixels(0), "t.jsonl": b'{"image": "a.png", "facts": {"iso": 100}}'})
    with pytest.raises(ValueError, match='"facts" holds dicts'):
        md.preprocess(md.TableDataset(tmp_path / "t.jsonl", columns=["facts"]), tmp_path / "out", [T.Decode()])
    assert not (tmp_path / "out").exists()
