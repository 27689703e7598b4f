"""`split` with `stratify` and `group`, and `with_path`."""

import numpy as np
import pytest

import minddata as md
from minddata import vision
from tests.datasets.source_files import image_folder
from tests.pipelines import numbers


def table(**columns):
    return md.NumpySlicesDataset({"row": np.arange(len(columns["label"])), **columns})


def rows_of(parts):
    return [np.sort([row[0].item() for row in part]) for part in parts]


@pytest.mark.parametrize("seed", range(20))
def test_each_class_keeps_its_share(seed):
    labels = np.random.default_rng(seed).geometric(0.3, 200)
    parts = rows_of(table(label=labels).split([0.7, 0.2, 0.1], stratify="label"))
    assert list(map(len, parts)) == [140, 40, 20]
    assert sorted(np.concatenate(parts)) == list(range(200))
    for part in parts:
        assert (
            abs(np.bincount(labels[part], minlength=99) - np.bincount(labels, minlength=99) * len(part) / 200).max() < 2
        )


def test_without_randomize_the_first_of_each_class_go_first():
    data = md.NumpySlicesDataset({"row": range(8), "label": list("aabbaabb")}, shuffle=False)
    assert [part.tolist() for part in rows_of(data.split([4, 4], False, stratify="label"))] == [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
    ]


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_together_and_classes_even(seed):
    patients = np.random.default_rng(seed).integers(100, size=400)
    labels = patients % 5 == 0
    train, test = rows_of(table(label=labels, patient=patients).split([0.8, 0.2], stratify="label", group="patient"))
    assert set(patients[train]).isdisjoint(patients[test])
    assert len(train) + len(test) == 400
    assert len(test) == pytest.approx(80, abs=10)
    assert labels[test].sum() == pytest.approx(labels.sum() / 5, abs=12)


def test_no_part_is_left_empty():
    assert sorted(map(len, table(label=[0] * 9 + [1] * 11).split([19, 1], group="label"))) == [9, 11]
    with pytest.raises(ValueError, match=r"1 file\(s\) or group\(s\) cannot fill 2 parts"):
        table(label=[0, 0]).split([1, 1], group="label")


def test_a_folders_labels_are_looked_up_unless_a_map_changes_them(tmp_path):
    data = md.ImageFolderDataset(image_folder(tmp_path, (8, 4))).map(vision.Decode())
    flipped = data.map(lambda label: 1 - label, "label").split([9, 3], stratify="label")
    assert sorted(label.item() for _, label in flipped[1]) == [0, 1, 1]
    (moved := tmp_path / "class0").rename(tmp_path / "away")
    parts = data.split([9, 3], stratify="label")
    (tmp_path / "away").rename(moved)
    assert sorted(label.item() for _, label in parts[1]) == [0, 0, 1]


def test_paths_come_with_their_rows(tmp_path):
    data = md.ImageFolderDataset(image_folder(tmp_path))
    for image, _, path in (data + data.take(2)).shuffle(5).with_path():
        assert image.tobytes() == vision.read_file(path.item()).tobytes()
    with pytest.raises(ValueError, match="a file for each row"):
        numbers(3).with_path()
    with pytest.raises(ValueError, match="before batch"):
        data.batch(2).with_path()
