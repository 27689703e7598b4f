"""`concat` gives each class name one label."""

import json

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T


@pytest.fixture
def folder(tmp_path):
    def build(names, **options):
        for name in names.split():
            (tmp_path / names / name).mkdir(parents=True, exist_ok=True)
            (tmp_path / names / name / "0.jpg").write_text(name)
        return md.ImageFolderDataset(tmp_path / names, shuffle=False, **options)

    return build


def labelled(data):
    return [(content.tobytes().decode(), label.item()) for content, label in data]


def test_classes_merge_as_if_in_one_folder(folder):
    data = folder("cat dog") + folder("dog emu").map(T.TypeCast("int64"), "label") + folder("ant")
    assert labelled(data) == [("cat", 1), ("dog", 2), ("dog", 2), ("emu", 3), ("ant", 0)]
    assert (data.batch(2).get_class_indexing(), data.num_classes()) == ({"ant": 0, "cat": 1, "dog": 2, "emu": 3}, 4)


def test_a_concat_of_a_mapped_concat_and_renamed_columns(folder):
    inner = (folder("dog") + folder("emu")).rename("label", "y").map(np.copy)
    assert labelled(inner + folder("cat").rename("label", "y")) == [("dog", 1), ("emu", 2), ("cat", 0)]


def test_numbers_that_the_user_gave_stay(folder):
    kittens, cats = folder("kitten", class_indexing={"kitten": 5}), folder("cat", class_indexing={"cat": 5})
    data = folder("ant cat") + kittens + cats
    assert (labelled(data), data.num_classes()) == ([("ant", 0), ("cat", 5), ("kitten", 5), ("cat", 5)], 6)
    with pytest.raises(ValueError, match='"cat" the label 5, and another 0'):
        cats + folder("cat", class_indexing={"cat": 0})


@pytest.mark.parametrize("step", [lambda d: d.map(T.OneHot(3), "label"), lambda d: d.map(abs, "label")])
def test_labels_that_cannot_be_renumbered_any_more_are_refused(folder, step):
    with pytest.raises(ValueError, match=r'"dog" has the label 0.*needs 1.*same class_indexing'):
        step(folder("cat dog")) + step(folder("dog emu"))
    assert len(step(folder("cat dog")) + step(folder("cat"))) == 3


def test_yolo_sets_with_their_names_in_other_orders(tmp_path):
    def yolo(name, names):
        for kind in "images", "labels":
            (tmp_path / name / kind).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name / "images/0.png")
        (tmp_path / name / "labels/0.txt").write_text("0 .5 .5 .5 .5\n1 .5 .5 .5 .5\n")
        (tmp_path / name / "data.yaml").write_text(f"train: images\nnames: {names}\n")
        return md.YoloDataset(tmp_path / name / "data.yaml")

    data = yolo("a", ["person", "car"]) + yolo("b", ["bus", "person"]).augment([T.HorizontalFlip()])
    assert [labels.tolist() for *_, labels in data] == [[0, 1], [2, 0]]
    assert data.get_class_indexing() == {"person": 0, "car": 1, "bus": 2}


def test_a_job_writes_the_merged_classes(tmp_path):
    for name in "a/dog", "b/cat":
        (tmp_path / name).mkdir(parents=True)
        Image.new("RGB", (2, 2)).save(tmp_path / name / "0.png")
    md.preprocess(md.ImageFolderDataset(tmp_path / "a") + md.ImageFolderDataset(tmp_path / "b"), tmp_path / "out", [])
    prepared = md.PreparedDataset(tmp_path / "out")
    assert [(path.item(), label.item()) for _, label, path in prepared] == [("a/dog/0.png", 1), ("b/cat/0.png", 0)]
    assert prepared.get_class_indexing() == {"cat": 0, "dog": 1}


@pytest.mark.parametrize("task", ["Detection", "Instances"])
def test_num_classes_leaves_room_for_the_largest_label(tmp_path, task):
    Image.new("RGB", (8, 8)).save(tmp_path / "0.png")
    annotation = {"id": 1, "image_id": 1, "category_id": 90, "bbox": [0, 0, 4, 4], "iscrowd": 0, "area": 16}
    document = {
        "images": [{"id": 1, "file_name": "0.png", "width": 8, "height": 8}],
        "annotations": [annotation | {"segmentation": [[0, 0, 4, 0, 4, 4]]}],
        "categories": [{"id": 1, "name": "person"}, {"id": 90, "name": "toothbrush"}],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert md.CocoDataset(tmp_path, tmp_path / "a.json", task).num_classes() == 91
