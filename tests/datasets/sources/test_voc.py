"""VOC's files as labelling tools leave them."""

import shutil

import pytest

import minddata as md
from minddata.core.errors import BadFileError
from minddata.jobs.check.examine import check_files
from minddata.jobs.inputs import list_inputs
from tests.datasets import source_files as files

pytestmark = pytest.mark.filterwarnings("error")

BOX = 2, 3, 10, 12


def loose(root, photos=".", annotations=".", **classes):
    for name, kind in classes.items():
        files.save_photo(root / photos / f"{name}.jpg")
        (root / annotations).mkdir(exist_ok=True)
        (root / annotations / f"{name}.xml").write_text(f"<annotation>{files.voc_object(kind, BOX)}</annotation>")
    return root


def labels(root, usage="train"):
    return [label.item() for _, _, label, *_ in md.VOCDataset(root, "Detection", usage, shuffle=False)]


@pytest.mark.parametrize("folders", [("JPEGImages", "Annotations"), ("images", "annotations"), ("images",) * 2, ()])
def test_without_lists_every_image_is_for_training(tmp_path, folders):
    loose(tmp_path, *folders, b="cat", a="dog")
    assert labels(tmp_path) == [1, 0]
    report = check_files(list_inputs(tmp_path, {"task": "detect"}), workers=1)
    assert report.summary()["classes"] == {"cat": 1, "dog": 1}
    with pytest.raises(FileNotFoundError, match='all its images are "train", and none is "val"'):
        labels(tmp_path, "val")


def test_masks_without_lists(tmp_path):
    files.voc(tmp_path)
    shutil.rmtree(tmp_path / "ImageSets")
    assert [name.item() for *_, name in md.VOCDataset(tmp_path, shuffle=False, extra_metadata=True)] == ["a", "b"]


def test_a_folder_for_each_split_has_the_labels_of_train(tmp_path):
    loose(tmp_path / "train", a="cat", b="dog")
    loose(tmp_path / "valid", c="dog")
    assert (labels(tmp_path), labels(tmp_path, "valid"), labels(tmp_path / "valid")) == ([0, 1], [1], [1])


def test_splits_are_never_merged(tmp_path):
    loose(tmp_path, "JPEGImages", "Annotations", a="cat")
    loose(tmp_path, "JPEGImages/val", "Annotations/val", b="cat")
    with pytest.raises(ValueError, match="val is a split of its own"):
        labels(tmp_path)
    (tmp_path / "ImageSets").mkdir()
    (tmp_path / "ImageSets/default.txt").write_text("val/b")
    with pytest.raises(FileNotFoundError, match="such as default"):
        labels(tmp_path)
    assert labels(tmp_path, "default") == [0]


def test_a_namespace_hides_no_object(tmp_path):
    files.voc(tmp_path)
    (tmp_path / "Annotations/b.xml").write_text(f'<annotation xmlns="voc">{files.voc_object("cat", BOX)}</annotation>')
    assert labels(tmp_path) == [0, 1]


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (files.voc_object("cat", BOX, f"<difficult>{10**22}</difficult>"), "difficult"),
        (files.voc_object("cat", (1, 1, 10**22, 5)), "bndbox/xmax"),
        (files.voc_object("cat", (1, 1, 5, "9" * 9999)), "bndbox/ymax"),
        (files.voc_object("cat", BOX) + "<size><width>1e999</width></size>", "size/width"),
    ],
    ids=range(4),
)
def test_a_huge_number_spoils_only_its_row(tmp_path, text, tag):
    files.voc(tmp_path, {"a": text, "b": files.voc_object("dog", BOX)})
    with pytest.raises(BadFileError, match=rf"a\.xml: <{tag}> must be a number of at most 2,147,483,647.{{,700}}$"):
        labels(tmp_path)
    md.config.set_error_samples_mode("skip")
    assert labels(tmp_path) == [1]


def test_two_spellings_of_one_class_are_refused(tmp_path):
    files.voc(tmp_path, {"a": files.voc_object("hot dog", BOX), "b": files.voc_object("Hot&#160;dog", BOX)})
    with pytest.raises(ValueError, match="would be two classes"):
        labels(tmp_path)
    assert len(md.VOCDataset(tmp_path, "Detection", class_indexing={"hot dog": 0, "Hot\xa0dog": 0})) == 2
