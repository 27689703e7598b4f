"""Annotations as other tools write them, and what the sources that read them promise."""

import pickle
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata import vision
from minddata.core.errors import BadFileError
from tests.datasets import source_files as files
from tests.pipelines import as_bytes

pytestmark = pytest.mark.filterwarnings("error")

BOX = (2, 3, 10, 12)
PEAK_OF_OPENING_COCO = """
import sys, tracemalloc, minddata
tracemalloc.start()
minddata.CocoDataset(*sys.argv[1:])
print(tracemalloc.get_traced_memory()[1])
"""


def column(data, name):
    return [row[name].tolist() for row in data.create_dict_iterator()]


def voc_of(root, **classes):
    return files.voc(root, {name: files.voc_object(kind, BOX) for name, kind in classes.items()})


@pytest.mark.parametrize("task", ["Detection", "Panoptic", "Stuff", "Keypoint", "Instances"])
@pytest.mark.parametrize(("height", "width"), [(160, 240), (24, 16)])
def test_a_coco_image_of_another_size_is_a_bad_sample(tmp_path, task, height, width):
    document = files.coco_document(task)
    document["images"][0].update(height=height, width=width)
    data = md.CocoDataset(*files.coco(tmp_path, document), task, shuffle=False, extra_metadata=True)
    with pytest.raises(BadFileError, match=rf"b\.jpg: .* for {width} x {height}, but the image is 24 x 16"):
        list(data)
    md.config.set_error_samples_mode("skip")
    assert column(data, "_meta-filename") == ["a"]


def test_voc_annotations_of_another_size_are_a_bad_sample(tmp_path):
    root = files.voc(tmp_path, size="<size><width>48</width><height>32</height></size>")
    with pytest.raises(BadFileError, match=r"b\.jpg: .* for 48 x 32, but the image is 24 x 16"):
        list(md.VOCDataset(root, "Detection", shuffle=False))
    files.save_photo(tmp_path / "SegmentationClass/a.png", size=(8, 12))
    with pytest.raises(BadFileError, match=r"a\.png: this mask is 12 x 8, but .*a\.jpg is 24 x 16"):
        list(md.VOCDataset(root))


def test_a_stated_orientation_that_the_size_belies_is_a_bad_sample(tmp_path):
    root = files.voc(tmp_path, orientation=6, size="<size><width>24</width><height>16</height></size>")
    with pytest.raises(BadFileError, match="for 24 x 16, but the image is 16 x 24"):
        list(md.VOCDataset(root, "Detection", apply_orientation=True))


def test_coco_annotations_find_their_image_or_say_so(tmp_path):
    document = files.coco_document("Detection")
    document["annotations"][1]["image_id"] = 7.0
    assert column(md.CocoDataset(*files.coco(tmp_path, document), shuffle=False), "bbox")[0] == [[5, 6, 7, 8]]
    for image in document["images"]:
        image["id"] = f"00{image['id']}"
    with pytest.raises(ValueError, match="no annotation's image_id, such as 2, is an image's id"):
        md.CocoDataset(*files.coco(tmp_path, document), "Instances")


def test_coco_names_lose_only_their_extension(tmp_path):
    document = files.coco_document("Detection")
    for image, name in zip(document["images"], ["frame.1_jpg.rf.1a.jpg", "v1.2/b.jpg"], strict=True):
        image["file_name"] = name
    data = md.CocoDataset(*files.coco(tmp_path, document), shuffle=False, extra_metadata=True)
    assert column(data, "_meta-filename") == ["frame.1_jpg.rf.1a", "v1.2/b"]


def test_coco_keypoints_go_straight_into_together(tmp_path):
    document = files.coco_document("Keypoint")
    document["annotations"][1]["keypoints"] = [10, 5, 2, 20, 12, 1]
    data = md.CocoDataset(*files.coco(tmp_path, document), "Keypoint", shuffle=False, decode=True)
    columns = ["image", "keypoints"]
    flipped = data.map(vision.Together([vision.HorizontalFlip()], columns, flip_pairs=[]), columns)
    assert column(flipped, "keypoints")[0] == [[14, 5, 2, 4, 12, 1]]


@pytest.mark.parametrize("task", ["Detection", "Stuff"])
def test_coco_polygons_are_never_all_python_floats(tmp_path, task):
    document = files.coco_document("Stuff")
    polygon = np.random.default_rng(0).uniform(0, 640, 100).round(2).tolist()
    document["annotations"] = [{**document["annotations"][0], "segmentation": [polygon]}] * 1000
    paths = files.coco(tmp_path, document)
    # In a new process, since tracemalloc counts all threads' memory, and earlier tests may have left some running.
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK_OF_OPENING_COCO, *paths, task]))
    assert peak < 3 * Path(paths[1]).stat().st_size


def test_a_bad_polygon_names_its_image(tmp_path):
    document = files.coco_document("Stuff")
    document["annotations"][1]["segmentation"] = [[1, "x"]]
    with pytest.raises(ValueError, match=r"b\.jpg: not in COCO's format"):
        md.CocoDataset(*files.coco(tmp_path, document), "Stuff")


@pytest.mark.parametrize(("encoding", "name"), [("gb2312", "狗"), ("Shift_JIS", "犬"), ("utf8", "é"), ("utf-16", "é")])
def test_voc_in_the_encoding_that_it_declares(tmp_path, encoding, name):
    root = voc_of(tmp_path, a="dog")
    text = f"<?xml version='1.0' encoding='{encoding}'?><annotation>{files.voc_object(name, BOX)}</annotation>"
    (tmp_path / "Annotations/a.xml").write_text(text, encoding)
    assert md.VOCDataset(root, "Detection").get_class_indexing() == {name: 0}


@pytest.mark.parametrize("declaration", ["", '<?xml version="1.0" encoding="utf-8"?>'])
def test_voc_in_another_encoding(tmp_path, declaration):
    root = voc_of(tmp_path, a="dog")
    text = f"{declaration}<annotation>{files.voc_object('狗', BOX)}</annotation>"
    (tmp_path / "Annotations/a.xml").write_text(text, "gbk")
    with pytest.raises(ValueError, match=r'a\.xml: .*encoding="gbk"'):
        md.VOCDataset(root, "Detection")
    assert md.VOCDataset(root, "Detection", encoding="gbk").get_class_indexing() == {"狗": 0}


def test_voc_numbers_classes_alike_in_every_usage(tmp_path):
    root = voc_of(tmp_path, a="bird", b="cat", c="cat", unlisted="ant")
    for usage, names in {"train": "a\nb", "val": "c", "test": "d"}.items():
        (tmp_path / f"ImageSets/Main/{usage}.txt").write_text(names)
    assert column(md.VOCDataset(root, "Detection", shuffle=False), "label") == [[[0]], [[1]]]
    val = md.VOCDataset(root, "Detection", "val")
    assert (column(val, "label"), val.num_classes()) == ([[[1]]], 2)
    assert (
        f"listing {zlib.crc32(b'c' + bytes(1) + str({'cat': 0}).encode()):08x}" in val.explain()
    )  # As states hold it.
    assert column(md.VOCDataset(root, "Detection", "val", {"cat": 0}), "label") == [[[0]]]
    (tmp_path / "Annotations/d.xml").write_text("<")
    with pytest.warns(UserWarning, match=r"without 1 file\(s\) of other lists.*d\.xml: this is not valid XML"):
        md.VOCDataset(root, "Detection")


@pytest.mark.parametrize(
    ("lines", "names"),
    [("a  1\nb -1\nphoto 1\t0\n", ["a", "b", "photo 1"]), ("photo 1\n", ["photo 1"])],
)
def test_voc_list_of_one_class(tmp_path, lines, names):
    root = voc_of(tmp_path, a="cat", b="dog", photo="cat", **{"photo 1": "dog"})
    (tmp_path / "ImageSets/Main/cat_train.txt").write_text(lines)
    data = md.VOCDataset(root, "Detection", "cat_train", shuffle=False, extra_metadata=True)
    assert column(data, "_meta-filename") == names


def test_manifest_lines_of_an_unknown_usage(tmp_path):
    path = Path(files.manifest(tmp_path))
    path.write_text(path.read_text().replace("TRAIN", "train "))
    for usage in "train", "eval":
        with pytest.raises(ValueError, match="the lines with usage 'train ' would be left out"):
            md.ManifestDataset(path, usage)
    path.write_text(path.read_text().replace("train ", "spare"))
    with pytest.warns(UserWarning, match="ignoring the lines with usage 'spare'"):
        assert len(md.ManifestDataset(path)) == 2


def test_coco_classes_have_the_numbers_of_the_rows(tmp_path):
    document = files.coco_document("Detection")
    document["categories"] = [{"id": "3", "name": "car"}, {"id": 1.0, "name": "cat"}]
    assert str(md.CocoDataset(*files.coco(tmp_path, document)).get_class_indexing()) == "{'car': [3], 'cat': [1]}"


def mindrecord(root, **options):
    with zipfile.ZipFile(Path(__file__).parent.parent / "mindrecord.zip") as archive:
        archive.extractall(root)
    return md.MindDataset(root / "data.mindrecord0", ["label", "ids"], **options)


SOURCES = {
    "coco": lambda root: md.CocoDataset(*files.coco(root, files.coco_document("Stuff")), "Stuff", decode=True),
    "voc boxes": lambda root: md.VOCDataset(files.voc(root), "Detection", extra_metadata=True),
    "voc masks": lambda root: md.VOCDataset(files.voc(root), decode=True),
    "manifest": lambda root: md.ManifestDataset(files.manifest(root)),
    "mindrecord": lambda root: mindrecord(root, padded_sample={"label": -1, "ids": [5]}, num_padded=2),
    "mindrecord by class": lambda root: mindrecord(root, sampler=md.PKSampler(2)),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_plain_pickle_gives_the_same_rows_and_they_stay_the_same(tmp_path, kind):
    md.config.set_seed(0)
    data = SOURCES[kind](tmp_path)
    copy = pickle.loads(pickle.dumps(data, protocol=4))  # This protocol forgets that an array is read-only.
    for row, original in zip(copy, data, strict=True):
        assert as_bytes([row]) == as_bytes([original])
        for array in row:
            array[...] = 0
    assert as_bytes(copy) == as_bytes(data)
