"""Each command on tables, archives and annotations."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import minddata as md
from tests.datasets.source_files import save_photo
from tests.jobs.folders import masked_set, pixels, prepared, stacked, write, yolo_set

TINY = Path(__file__).parents[2] / "datasets/tiny"
SMALL = "--op", "Resize([4, 4])"
TABLE = "t.csv", "--images", "src", "--image-column", "id", "--label-column", "breed"


@pytest.fixture
def table(tmp_path):
    write(tmp_path, {"t.csv": "id;breed;age\ncats/0000;é;1\ndogs/0002;NA;2\ncats/0001;é;3\n".encode("cp1252")})


def test_a_folder_whose_table_holds_objects(minddata, tmp_path):
    row = {"file_name": "a.png", "objects": {"bbox": [[0.5, 0.5, 0.5, 0.5]], "category": [0]}}
    write(tmp_path, {"set/a.png": pixels(0), "set/metadata.jsonl": json.dumps(row).encode()})
    command = "run", "set", "out", "--label-column", "objects", *SMALL
    status, _, err = minddata(*command)
    assert (status, '--box-format "xyxy"' in err) == (1, True)
    assert minddata(*command, "--box-format", "yolo").status == 0
    assert stacked(tmp_path / "out", "boxes").tolist() == [[1, 1, 3, 3]]


def test_a_table(minddata, table, tmp_path):
    status, _, err = minddata("run", *TABLE, "out", *SMALL)
    assert (status, '--encoding "cp1252"' in err) == (1, True)
    status, out, _ = minddata("run", *TABLE, "out", *SMALL, "--encoding", "cp1252", "--column", "age")
    assert (status, out.splitlines()[1]) == (0, "With the column age.")
    assert [stacked(tmp_path / "out", name).tolist() for name in ("label", "age")] == [[1, 0, 1], [1, 2, 3]]
    report = json.loads(minddata("check", *TABLE, "--encoding", "cp1252", "--json").out)
    assert (report["classes"], report["unlisted"]) == ({"NA": 1, "é": 2}, ["dogs/0003.png"])
    assert minddata("stats", *TABLE, "--encoding", "cp1252").out.startswith("3 images measured")
    assert minddata("preview", *TABLE, "--encoding", "cp1252", "--rows", 2, *SMALL).status == 0


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["src", "--split", "val"], 1, "--split does not go with src, which is a folder"),
        ([TINY / "data.yaml", "--encoding", "gbk"], 1, "which is a YOLO set"),
        ([TINY / "train.csv"], 1, "Name yours with --image-column and --label-column"),
        ([TINY / "train.csv", "--image-column", "file"], 1, "Name their folder with --images"),
        (["src", "--masks", "src", "--colors", "5"], 2, "each colour once"),
        (["src", "--update", "--overwrite"], 2, "keeps nothing"),
        (["missing.csv"], 1, "no such file"),
    ],
)
def test_mistakes_name_the_flag(minddata, tmp_path, arguments, status, cause):
    result = minddata("run", *arguments, "out")
    assert (result.status, cause in " ".join(result.err.replace("│", " ").split())) == (status, True)
    assert not (tmp_path / "out").exists()


def test_painted_masks_with_a_suffix(minddata, tmp_path):
    painted = np.uint8([[[0, 0, 0], [255, 0, 0]]])
    write(tmp_path, {"seg/a.png": pixels(0, 1, 2), "seg/a_m.png": painted})
    arguments = "run", "seg", "out", "--masks", "seg", "--mask-suffix", "_m", "--op", "HorizontalFlip"
    assert '--colors "{(0, 0, 0): 0, ...}"' in minddata(*arguments).err
    assert minddata(*arguments, "--colors", "[(0,0,0), (255,0,0)]").status == 0
    assert stacked(tmp_path / "out", "mask").tolist() == [[[1, 0]]]


def test_suffixes_on_both_sides_and_a_label_map(minddata, tmp_path):
    write(tmp_path, {"seg/a_i.png": pixels(0, 1, 2), "seg/a_m.png": np.uint8([[0, 26]])})
    arguments = "check", "seg", "--masks", "seg", "--mask-suffix", "_m", "--json"
    assert '--image-suffix "_photo"' in minddata(*arguments).err
    report = json.loads(minddata(*arguments, "--image-suffix", "_i", "--label-map", "{26: 13}").out)
    assert report["classes"] == {"0": 1, "13": 1}


def test_the_orientation_of_annotated_photos(minddata, tmp_path):
    save_photo(tmp_path / "photos/a.jpg", size=(6, 8), orientation=3)
    write(tmp_path, {"masks/a.png": np.zeros((6, 8), np.uint8)})
    arguments = "run", "photos", "out", "--masks", "masks", "--op", "Decode"
    assert "--orientation upright or stored" in minddata(*arguments).err
    assert minddata(*arguments, "--orientation", "upright").status == 0
    assert stacked(tmp_path / "out")[0].tolist() == np.asarray(Image.open("photos/a.jpg"))[::-1, ::-1].tolist()


def test_yolo_and_coco_files_of_one_set_give_the_same_boxes(minddata, tmp_path):
    assert minddata("run", TINY, "yolo", "--split", "train", "--preset", "letterbox-640").status == 0
    coco = TINY / "instances.json", "--images", TINY / "images/train"
    assert minddata("run", *coco, "coco", "--preset", "letterbox-640").status == 0
    assert md.PreparedDataset("coco").get_col_names() == ["image", "boxes", "labels", "iscrowd", "image_id", "path"]
    boxes = [np.sort(stacked(tmp_path / name, "boxes"), 0) for name in ("yolo", "coco")]
    np.testing.assert_allclose(*boxes, atol=0.5)


def test_an_update(minddata, tmp_path):
    minddata("run", "src", "out", *SMALL)
    write(tmp_path / "src", {"ants/1.png": pixels(9)})
    assert "use --update" in minddata("run", "src", "out", *SMALL).err
    status, out, _ = minddata("run", "src", "out", *SMALL, "--update")
    assert (status, out.splitlines()[0]) == (0, "Going on: 4 of 5 are done already.")
    assert prepared("out")["ants/1.png"]["label"][1] == 2
    assert minddata("verify", "out").status == 0


def test_check_audits_boxes(minddata, tmp_path):
    path = yolo_set(tmp_path / "set", 9)
    lines = {
        1: "0 0.9 0.5 0.5 0.5",
        2: "1 0.5 0.5 0 0.5\n1 1.5 0.5 0.5 0.5",
        4: "7 0.5 0.5 0.1 0.1",
        5: "0 0.5",
        "x": "",
    }
    write(path.parent, {f"labels/{name}.txt": text.encode() for name, text in lines.items()})
    (path.parent / "labels/3.txt").unlink()
    status, out, _ = minddata("check", path, "--json")
    report = json.loads(out)
    assert (status, report["classes"]) == (3, {"cat": 3, "dog": 3})
    assert [tuple(fault.values()) for fault in report["label_faults"]] == [
        ("images/1.png", "the box (7.8, 2) to (13.8, 6) reaches outside the image of 12 x 8"),
        ("images/2.png", "the box (6, 2) to (6, 6) has no area"),
        ("images/2.png", "the box (15, 2) to (21, 6) lies outside the image of 12 x 8"),
    ]
    assert [(bad["path"], bad["cause"][:29]) for bad in report["bad"]] == [
        ("images/4.png", "labels/4.txt: line 1: class 7"),
        ("images/5.png", "labels/5.txt: line 1: after t"),
    ]
    assert report["without_image"] == ["labels/x.txt"]
    assert report["without_objects"] == [f"images/{number}.png" for number in (0, 3, 6)]
    assert report["without_label_file"] == ["images/3.png"]
    out = minddata("check", path).out
    assert "No image     1: labels/x.txt" in out
    assert out.endswith("9 images checked: 7 good, 2 bad, 3 faults in labels.\n")


def test_check_audits_coco(minddata, tmp_path):
    listed = [{"id": n, "file_name": f"cats/000{n}.png", "height": 6, "width": 8 + n} for n in range(3)]
    boxes = [{"image_id": n % 2, "bbox": [1, 1, 2, 2], "category_id": n + 1} for n in range(3)]
    document = {"images": listed, "annotations": boxes, "categories": [{"id": 1, "name": "cat"}]}
    write(tmp_path, {"src/a.json": json.dumps(document).encode()})
    report = json.loads(minddata("check", "src/a.json", "--json").out)
    assert report["label_faults"] == [{"path": "cats/0000.png", "cause": "class 3 has no name"}]
    wrong_size, missing = (bad["cause"] for bad in report["bad"])
    assert ("are for 9 x 6, but the image is 8 x 6" in wrong_size, "no such file" in missing) == (True, True)


def test_check_audits_masks(minddata, tmp_path):
    images, masks = masked_set(tmp_path / "set")
    write(masks, {"0.png": np.full((6, 8), 9, np.uint8), "1.png": np.zeros((3, 3), np.uint8)})
    (masks / "2.png").rename(masks / "x.png")
    report = json.loads(minddata("check", images, "--masks", masks, "--json").out)
    assert report["classes"] == {"0": 2, "1": 2, "2": 2, "3": 2, "9": 1}
    assert [(bad["path"], bad["cause"][:34]) for bad in report["bad"]] == [
        ("1.png", "../masks/1.png: this mask is 3 x 3"),
        ("2.png", "it has no mask of its name"),
        ("../masks/x.png", "this mask has no image of its name"),
    ]


def test_copies_across_the_splits_of_a_yolo_set_and_in_an_archive(minddata, tmp_path):
    shutil.copytree(TINY, "set")
    Path("set/images/val").mkdir()
    Image.open("set/images/train/cat.jpg").resize((150, 100)).save("set/images/val/other.jpg", quality=60)
    write(tmp_path, {"set/labels/val/other.txt": b""})
    Path("set/data.yaml").write_text("train: images/train\nval: images/val\nnc: 4\n")
    archive = shutil.make_archive("val", "zip", "set/images/val")
    for against, path in ("val", "set/images/val/other.jpg"), (archive, f"{archive}/other.jpg"):
        (group,) = json.loads(minddata("check", "set/data.yaml", "--against", against, "--json").out)["near_duplicates"]
        assert group == {"paths": ["images/train/cat.jpg", path], "across_sets": True}


@pytest.mark.parametrize("src", ["data.yaml", "coco.json"])
def test_a_flip_of_poses_needs_their_pairs(minddata, tmp_path, src):
    points = {"image_id": 1, "category_id": 0, "bbox": [2, 1, 4, 4], "keypoints": [2, 3, 2, 4, 3, 1]}
    document = {"images": [{"id": 1, "file_name": "images/a.png"}], "annotations": [points]}
    write(tmp_path, {"images/a.png": pixels(0), "labels/a.txt": b"0 0.5 0.5 0.5 0.5 0.25 0.5 2 0.5 0.5 1"})
    Path("data.yaml").write_text("train: images\nnames: [a]\nkpt_shape: [2, 3]")
    Path("coco.json").write_text(json.dumps(document))
    flags = "--task", "pose", "--op", "HorizontalFlip"
    status, _, err = minddata("run", src, "out", *flags)
    assert (status, '--flip-pairs "[]" if no point has a twin' in err) == (1, True), err
    for out, pairs, moved in ("a", "[]", [[6, 3, 2], [4, 3, 1]]), ("b", "[(0, 1)]", [[4, 3, 1], [6, 3, 2]]):
        assert [minddata("run", src, out, *flags, "--flip-pairs", pairs).status for _ in range(2)] == [0, 0]
        assert prepared(out)["images/a.png"]["keypoints"][1] == [moved]
    assert json.loads(Path("a/manifest.json").read_text())["flip_pairs"] == []
    with pytest.raises(ValueError, match="flip_pairs"):
        md.PreparedDataset("a").augment(md.vision.HorizontalFlip())


def test_an_update_follows_class_indexing(minddata, tmp_path):
    write(tmp_path / "pets", {"cats/1.png": pixels(0), "dogs/1.png": pixels(1)})
    minddata("run", "pets", "out")
    minddata("run", "pets", "out", "--update", "--class-indexing", '{"dogs": 0, "cats": 1}')
    labels = {path.item(): label.item() for _, label, path in md.PreparedDataset(tmp_path / "out")}
    assert labels == {"dogs/1.png": 0, "cats/1.png": 1}
