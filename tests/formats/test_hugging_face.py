"""The parquet format, and `metadata.jsonl`."""

import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from minddata.formats.layouts import parquet
from tests.jobs.folders import HTML, contents, images, masked_set, pixels, prepared, write, yolo_set

TABLE = 'image,label,caption,score,file_name\na.png,dog,"a ""good""\ndog",0.1,x\nb.png,cat,=é,n/a,y\n'


def table(root):
    write(root, {"t.csv": TABLE.encode(), "a.png": pixels(0), "b.png": pixels(1)})
    return md.TableDataset(root / "t.csv", columns=["caption", "score", "file_name"])


def opened(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_parquet_holds_pictures_labels_and_columns(tmp_path):
    md.preprocess(table(tmp_path / "src"), tmp_path / "out", format="parquet", encode="png")
    first, second = pq.read_table(tmp_path / "out/train-00000.parquet").to_pylist()
    assert_array_equal(opened(first["image"].pop("bytes")), pixels(0))
    assert first == {"image": {"path": "a.png"}, "label": 1, "caption": 'a "good"\ndog', "score": 0.1, "file_name": "x"}
    assert np.isnan(second["score"])
    assert md.TableDataset(tmp_path / "out/*.parquet").get_class_indexing() == {"cat": 0, "dog": 1}


def test_each_picture_is_found_in_its_file_in_any_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "GROUP_ROWS", 2)
    folders = masked_set(tmp_path / "set")
    write(folders[1], dict.fromkeys(["1.png", "2.png", "3.png"], np.zeros((6, 8), np.uint8)))
    data = md.SegmentationDataset(*folders, shuffle=False, decode=True)
    md.preprocess(data, tmp_path / "out", format="parquet", encode="png")
    assert pq.read_metadata(tmp_path / "out/train-00000.parquet").num_row_groups == 3
    as_table = md.TableDataset(tmp_path / "out/*.parquet", label="mask", shuffle=False, decode=True)
    for found in md.PreparedDataset(tmp_path / "out").project(["image", "mask"]), as_table:
        np.testing.assert_equal(list(found), list(data))


def test_a_new_class_reaches_every_file_and_an_empty_shard_has_none(tmp_path):
    src, out = write(tmp_path / "src", images(4) | {"dogs/y.png": HTML, "dogs/z.png": HTML}), tmp_path / "out"
    md.preprocess(src, out, format="parquet", shard_size=2)
    assert sorted(path.name for path in out.glob("*.parquet")) == ["train-00000.parquet", "train-00001.parquet"]
    before = prepared(out)
    write(src, {"ants/1.png": pixels(9)})
    assert md.preprocess(src, out, update=True).processed == 1
    assert prepared(out).items() > before.items()
    for file in out.glob("*.parquet"):
        assert md.TableDataset(file).get_class_indexing() == {"cats": 0, "dogs": 1, "ants": 2}


@pytest.mark.parametrize(("format", "name"), [("parquet", "train-00000.parquet"), ("webp", "metadata.jsonl")])
def test_boxes_come_back_as_a_table_of_objects(tmp_path, format, name):
    data = md.YoloDataset(yolo_set(tmp_path / "set"), shuffle=False)
    md.preprocess(data, tmp_path / "out", format=format)
    found = md.TableDataset(tmp_path / "out" / name, label="objects", shuffle=False)
    assert found.get_class_indexing() == {"cat": 0, "dog": 1}
    for (_, boxes, labels), (_, own_boxes, own_labels) in zip(found, data, strict=True):
        np.testing.assert_allclose(boxes, own_boxes, atol=1e-5)
        assert_array_equal(labels, own_labels)


def test_metadata_has_a_line_for_each_picture(tmp_path):
    md.preprocess(table(tmp_path / "src"), tmp_path / "out", format="jpeg", shard_size=1)
    assert list(map(json.loads, (tmp_path / "out/metadata.jsonl").read_text().splitlines())) == [
        {"file_name": "a.png.jpg", "label": "dog", "caption": 'a "good"\ndog', "score": 0.1, "file_name_": "x"},
        {"file_name": "b.png.jpg", "label": "cat", "caption": "=é", "score": None, "file_name_": "y"},
    ]
    md.preprocess(tmp_path / "src", tmp_path / "plain", format="jpg")
    assert "metadata.jsonl" not in contents(tmp_path / "plain")


def test_a_users_own_metadata_stops_the_job_before_it_begins(tmp_path):
    out = write(tmp_path / "out", {"metadata.jsonl": b"mine"})
    with pytest.raises(FileExistsError, match=r"metadata\.jsonl: this file is in the way"):
        md.preprocess(table(tmp_path / "src"), out, format="png")
    assert contents(out) == {"metadata.jsonl": b"mine"}


@pytest.mark.peers
@pytest.mark.parametrize("format", ["parquet", "png"])
def test_datasets_loads_the_folder(tmp_path, format):
    import datasets

    def loaded(data, name):
        md.preprocess(data, tmp_path / name, format=format, encode="png", shard_size=2)
        where = {"path": "imagefolder", "data_dir": str(tmp_path / name)} if format == "png" else {}
        return datasets.load_dataset(**where or {"path": str(tmp_path / name)}, cache_dir=tmp_path / "cache")["train"]

    def names(feature, labels):
        return labels if format == "png" else feature.int2str(labels)

    found = loaded(table(tmp_path / "table").project(["image", "label", "caption"]), "captions")
    assert_array_equal(found[0]["image"], pixels(0))
    assert (names(found.features["label"], list(found["label"])), found[1]["caption"]) == (["dog", "cat"], "=é")
    found = loaded(md.SegmentationDataset(*masked_set(tmp_path / "masked")), "masks")
    assert_array_equal(found[4]["mask"], pixels(4)[..., 0] % 4)
    found = loaded(yolo_set(tmp_path / "yolo"), "boxes")
    np.testing.assert_allclose(found[2]["objects"]["bbox"], [[3, 1, 4, 2], [3, 5, 4, 2]], atol=1e-5)
    assert names(found.features["objects"]["category"].feature, found[2]["objects"]["category"]) == ["cat", "dog"]
