"""The yolo and coco formats."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision as v
from tests.jobs.folders import HTML, contents, masked_set, pixels, times, write, yolo_set
from tests.pipelines import SAMPLES

TINY = SAMPLES.parent / "datasets/tiny"
LINES = {
    "detect": "1 0.5 0.5 0.5 0.25",
    "segment": "1 0.25 0.25 0.75 0.25 0.5 0.875",
    "obb": "1 0.5 0.125 0.75 0.5 0.5 0.875 0.25 0.5",
    "pose": "1 0.5 0.5 0.5 0.25 0.25 0.5 2 0.75 0.5 1 0 0 0",
}


def split_set(root, task="detect", splits="train: train/images\nval: valid/images\n"):
    """As Roboflow lays it out."""
    pose = "kpt_shape: [3, 3]\nflip_idx: [1, 0, 2]\n" * (task == "pose")
    files = {"data.yaml": f"{splits}names: ['no', '=é: #x']\n{pose}".encode()}
    for number, name in enumerate(["train/images/a.png", "train/images/b.JPEG", "valid/images/a.png"]):
        files[name] = pixels(number, 40, 60)
    return write(root, files | {f"{split}/labels/a.txt": LINES[task].encode() for split in ("train", "valid")})


def coco_set(root):
    """With gaps between the ids, a crowd, and an object of two overlapping polygons."""
    crowd = {"segmentation": {"size": [40, 60], "counts": [30, 25, 5, 10, 2330]}, "iscrowd": 1, "bbox": [0, 0, 2, 40]}
    two = {"segmentation": [[10, 10, 30, 10, 30, 30, 10, 30], [20, 20, 50, 20, 50, 35]], "bbox": [10, 10, 40, 25]}
    document = {
        "images": [{"id": 77, "file_name": "a.png"}, {"id": 5, "file_name": "b.png"}],
        "categories": [{"id": 90, "name": "nut"}, {"id": 3, "name": "bolt"}],
        "annotations": [{"image_id": 77, "category_id": 3, **crowd}, {"image_id": 77, "category_id": 90, **two}],
    }
    write(root, {"a.png": pixels(0, 40, 60), "b.png": pixels(1, 40, 60), "val2017.json": json.dumps(document).encode()})
    return root / "val2017.json"


def rows(data):
    return list(data.create_dict_iterator(output_numpy=True))


def assert_same_objects(found, expected):
    assert len(found) == len(expected) > 0
    for ours, theirs in zip(found, expected, strict=True):
        for column in {"boxes", "labels", "instances", "keypoints", "corners"} & ours.keys():
            assert_allclose(ours[column], theirs[column], atol=0.002, err_msg=column)


@pytest.mark.parametrize("task", LINES)
def test_yolo_is_written_as_it_was_read_with_all_its_splits(minddata, tmp_path, task):
    source, out = split_set(tmp_path / "set", task), tmp_path / "out"
    assert minddata("run", source / "data.yaml", out, "--format", "yolo", "--task", task).status == 0
    assert {name: text.decode() for name, text in contents(out).items() if name.endswith(".txt")} == {
        "train.txt": "./images/train/a.png.jpg\n./images/train/b.JPEG\n",
        "val.txt": "./images/valid/a.png.jpg\n",
        "labels/train/a.png.txt": LINES[task] + "\n",
        "labels/train/b.txt": "",
        "labels/valid/a.png.txt": LINES[task] + "\n",
    }
    pose = {"kpt_shape": [3, 3], "flip_idx": [1, 0, 2]} if task == "pose" else {}
    expected = {"train": "train.txt", "val": "val.txt", "names": {0: "no", 1: "=é: #x"}, **pose}
    assert yaml.safe_load((out / "data.yaml").read_bytes()) == expected
    with pytest.raises(ValueError, match="Open one of its splits with YoloDataset"):
        md.PreparedDataset(out)


@pytest.mark.parametrize("task", ["detect", "segment", "pose"])
def test_yolo_to_coco_and_back(minddata, tmp_path, task):
    source, flags = split_set(tmp_path / "set", task), ["--task", task]
    assert minddata("run", source / "data.yaml", "coco", "--format", "coco", *flags).status == 0
    assert minddata("run", "coco/val.json", "yolo", "--format", "yolo", *flags).status == 0
    assert (tmp_path / "yolo/labels/valid/a.png.txt").read_text() == LINES[task] + "\n"
    description = yaml.safe_load((tmp_path / "yolo/data.yaml").read_bytes())
    assert (description["train"], description["val"]) == (None, "val.txt")
    assert description.get("flip_idx") == ([1, 0, 2] if task == "pose" else None)


def test_a_named_split_is_written_alone_and_a_test_split_without_labels_is_left_out(minddata, tmp_path):
    source = split_set(tmp_path / "set", splits="train: train\nval: valid\ntest: kept-back\n") / "data.yaml"
    assert minddata("run", source, "one", "--format", "coco", "--split", "valid").status == 0
    assert [path.name for path in tmp_path.glob("one/[tv]*.json")] == ["val.json"]
    with pytest.warns(UserWarning, match='leaving out the split "test".*kept-back was not found'):
        splits = [row["split"].item() for row in rows(md.YoloDataset(source, "all", shuffle=False))]
    assert splits == ["train", "train", "val"]


def test_coco_keeps_ids_crowds_and_pixels_and_yolo_counts_its_classes(minddata, tmp_path):
    source = coco_set(tmp_path / "set")
    for format in "coco", "yolo":
        assert minddata("run", source, format, "--format", format, "--task", "segment", "--encode", "png").status == 0
    expected = rows(md.CocoDataset(source.parent, source, "Instances", shuffle=False, decode=True))
    found = rows(md.CocoDataset("coco", "coco/val.json", "Instances", shuffle=False, decode=True))
    np.testing.assert_equal(found, expected)
    assert json.loads((tmp_path / "coco/val.json").read_text())["annotations"][0]["segmentation"] == {
        "size": [40, 60],
        "counts": [30, 25, 5, 10, 2330],
    }
    yolo = md.YoloDataset("yolo", "val", task="segment", shuffle=False)
    assert (yolo.get_class_indexing(), rows(yolo)[0]["labels"].tolist()) == ({"bolt": 0, "nut": 1}, [1])
    assert_array_equal(rows(yolo)[0]["instances"], expected[0]["instances"][1:])


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_tiles_have_the_objects_of_the_step_and_polygons_keep_their_corners(minddata, tmp_path, format):
    flags = "--tiles", 128, "--overlap", 32, "--task", "segment", "--format", format, "--encode", "png"
    assert minddata("run", TINY / "data.yaml", "out", *flags).status == 0
    expected = rows(md.YoloDataset(TINY / "data.yaml", task="segment", shuffle=False).tiles(128, overlap=32))
    if format == "yolo":
        found = rows(md.YoloDataset("out", task="segment", shuffle=False, decode=True))
        assert len((tmp_path / "out/labels/train/astronaut_0_0.jpg.txt").read_text().split()) == 1 + 2 * 12
    else:
        found = rows(md.CocoDataset("out", "out/train.json", "Instances", shuffle=False, decode=True))
    assert len(found) == len(expected) == 20
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours["image"], theirs["image"])
        assert_array_equal(ours["labels"], theirs["labels"])
        assert_allclose(ours["boxes"], theirs["boxes"], atol=1.5)
        assert (ours["instances"] != theirs["instances"]).sum() <= 12


def test_a_resize_moves_the_objects(tmp_path):
    data = md.YoloDataset(yolo_set(tmp_path / "set"), shuffle=False)
    md.preprocess(data, tmp_path / "out", [v.Letterbox(24), v.HorizontalFlip()], format="yolo")
    expected = rows(data.augment([v.Letterbox(24), v.HorizontalFlip()]))
    assert_same_objects(rows(md.YoloDataset(tmp_path / "out", shuffle=False)), expected)


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_parts_and_an_update_end_as_a_fresh_job(tmp_path, format):
    def run(out, **options):
        return md.preprocess(source, tmp_path / out, format=format, shard_size=2, **options)

    def opened(out):
        out = tmp_path / out
        data = md.YoloDataset(out) if format == "yolo" else md.CocoDataset(out, out / "train.json", "Instances")
        named = {row["path"].item().split("/")[-1]: row for row in rows(data.with_path())}
        return data.get_class_indexing(), {
            name: (x["boxes"].tolist(), x["labels"].tolist()) for name, x in named.items()
        }

    source = yolo_set(tmp_path / "set", 6)
    assert not run("out", part=(0, 2)).complete
    assert not list(tmp_path.glob("out/train.*"))
    assert run("out", part=(1, 2)).complete
    (tmp_path / "set/images/1.png").unlink()
    changes = {"labels/4.txt": b"2 0.5 0.5 0.5 0.5", "data.yaml": b"train: images\nnames: [cat, dog, eel]"}
    write(source.parent, {**changes, "images/7.png": HTML})
    summary = run("out", update=True)
    assert (summary.processed, list(summary.skipped)) == (2, ["images/7.png"])
    run("fresh")
    assert opened("out") == opened("fresh")
    assert len(opened("out")[1]) == len(list(tmp_path.glob("out/images/*"))) == 5


def test_an_update_renumbers_yolos_classes_when_one_comes_between(minddata, tmp_path):
    source = coco_set(tmp_path / "set")
    minddata("run", source, "out", "--format", "yolo")
    source.write_text(source.read_text().replace('"categories": [', '"categories": [{"id": 7, "name": "pin"}, '))
    assert "Nothing to process" in minddata("run", source, "out", "--update").out
    data = md.YoloDataset("out", "val", shuffle=False)
    assert (data.get_class_indexing(), rows(data)[0]["labels"].tolist()) == ({"bolt": 0, "pin": 1, "nut": 2}, [2])


def test_an_edited_index_stays_until_it_would_have_to_change(minddata, tmp_path):
    source, out = yolo_set(tmp_path / "set"), tmp_path / "out"
    minddata("run", source, out, "--format", "yolo")
    before = times(out)
    assert (minddata("run", source, out, "--format", "yolo").status, times(out)) == (0, before)
    edited = (out / "data.yaml").read_text().replace("val: null", "val: elsewhere")
    (out / "data.yaml").write_text(edited)
    assert "data.yaml does not match its checksum" in minddata("verify", out).out
    (tmp_path / "set/images/1.png").unlink()
    assert minddata("run", source, out, "--update").status == 0
    assert "1.png" not in (out / "train.txt").read_text()
    source.write_text("train: images\nnames: [cat, dog, eel]")
    for flags in ["--update"], ["--overwrite", "--format", "yolo"]:
        assert "data.yaml: this file is in the way" in minddata("run", source, out, *flags).err
    assert (out / "data.yaml").read_text() == edited
    (out / "data.yaml").unlink()
    assert minddata("run", source, out, "--update").status == minddata("verify", out).status == 0
    assert minddata("run", "src", out, "--overwrite", "--format", "png").status == 0
    assert not {"data.yaml", "train.txt"} & set(contents(out))


def test_names_that_would_clash_or_break_a_list(tmp_path):
    source = yolo_set(tmp_path / "set", 3)
    for name in "1.jpg", "1.jpeg", "a\nb.png", "images/1.jpg":
        write(source.parent / "images", {name: pixels(0)})
    md.preprocess(source, tmp_path / "out", format="yolo")
    assert len(rows(md.YoloDataset(tmp_path / "out"))) == len(list(tmp_path.glob("out/labels/*"))) == 7


def test_what_the_formats_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="needs boxes with named classes"):
        md.preprocess(SAMPLES, tmp_path / "out", format="yolo")
    with pytest.raises(ValueError, match="no mask of the whole image"):
        md.preprocess(md.SegmentationDataset(*masked_set(tmp_path / "set")), tmp_path / "out", format="coco")
    assert not (tmp_path / "out").exists()


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_our_coco(minddata, tmp_path):
    from pycocotools.coco import COCO

    source = coco_set(tmp_path / "set")
    minddata("run", source, "out", "--format", "coco", "--task", "segment", "--op", "HorizontalFlip")
    coco, (expected, _) = COCO("out/val.json"), rows(md.CocoDataset(source.parent, source, "Instances", shuffle=False))
    annotations = coco.loadAnns(coco.getAnnIds(77))
    assert (sorted(coco.imgs), [each["bbox"] for each in annotations]) == ([5, 77], [[58, 0, 2, 40], [10, 10, 40, 25]])
    masks = np.array([coco.annToMask(each) for each in annotations])
    assert [each["area"] for each in annotations] == masks.sum((1, 2)).tolist()
    assert_array_equal(masks, rows(md.CocoDataset("out", "out/val.json", "Instances", shuffle=False))[0]["instances"])
    assert (masks[..., ::-1] != expected["instances"]).sum() <= 15  # A slanted edge rounds otherwise in a mirror.
    assert coco.loadRes([{"image_id": 77, "category_id": 90, "bbox": [1, 2, 3, 4], "score": 1}]).anns


@pytest.mark.peers
@pytest.mark.parametrize("task", LINES)
def test_ultralytics_reads_our_yolo_wherever_it_is_moved(minddata, tmp_path, task):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset
    from ultralytics.data.utils import check_det_dataset

    source = split_set(tmp_path / "set", task)
    minddata("run", source / "data.yaml", "out", "--format", "yolo", "--task", task, "--op", "Pad(10)")
    data = check_det_dataset(str(shutil.move("out", tmp_path / "moved")) + "/data.yaml", autodownload=False)
    assert data["names"] == {0: "no", 1: "=é: #x"}
    for split in "train", "val":
        peer = build_yolo_dataset(get_cfg(overrides={"task": task}), data[split], 1, data, mode="val")
        expected = rows(md.YoloDataset(source, split, task=task, shuffle=False).augment(v.Pad(10)))
        for theirs, ours in zip(peer.labels, expected, strict=True):
            assert theirs["cls"].ravel().tolist() == ours["labels"].tolist()
            middles, sides = np.split(theirs["bboxes"] * (80, 60, 80, 60), 2, 1)
            assert_allclose(np.hstack([middles - sides / 2, middles + sides / 2]), ours["boxes"], atol=1)
            if task == "pose" and len(middles):
                assert_allclose(theirs["keypoints"][:, :2] * (80, 60, 1), ours["keypoints"][:, :2], atol=0.01)
            assert len(theirs["segments"]) == len(middles) * (task in ("segment", "obb"))


@pytest.mark.parametrize("command", [["run", "out"], ["stats"], ["preview"]], ids=lambda words: words[0])
def test_no_command_drops_the_bands_of_a_multiband_set(minddata, command):
    Path("set/images").mkdir(parents=True)
    Path("set/labels").mkdir()
    first, *others = (Image.new("L", (60, 40), page) for page in range(5))
    first.save("set/images/a.tiff", save_all=True, append_images=others)
    Path("set/labels/a.txt").write_text("0 0.5 0.5 0.5 0.5")
    Path("set/data.yaml").write_text("train: images\nnames: [cell]\nchannels: 5")
    arguments = command[0], "set/data.yaml", *command[1:]
    refused = minddata(*arguments)
    assert (refused.status, "have 5 channels" in refused.err) == (1, True)
    assert minddata(*arguments, "--op", 'Decode(mode="unchanged", all_pages=True)').status == 0
