"""Typed columns, masks, objects and folders of tables."""

import io
import json
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision
from minddata.datasets.listing.tables import cells as table_cells
from tests.datasets.source_files import noise

pytestmark = pytest.mark.filterwarnings("error")

MASKS = [noise(seed, 16, 24) % 5 for seed in range(2)]
OBJECTS = [{"bbox": [[1.5, 2, 10, 8], [0, 0, 4, 4]], "category": [1, 0]}, {"bbox": [], "category": []}]


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def parquet(path, **columns):
    pq.write_table(pa.table(columns), path := path / "t.parquet")
    return path


def lines(path, name="t.jsonl", **columns):
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    (path / name).write_text("\n".join(map(json.dumps, rows)))
    return path / name


def rows(data):
    return list(data.create_dict_iterator(output_numpy=True))


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("ab"):
        (tmp_path / f"{name}.png").write_bytes(png(noise(seed, 16, 24, 3)))
        (tmp_path / f"{name}_mask.png").write_bytes(png(MASKS[seed]))
    return tmp_path


@pytest.fixture(params=[parquet, lines])
def table(request, folder):
    def make(cells, **options):
        return md.TableDataset(request.param(folder, image=["a", "b"], x=cells), shuffle=False, **options)

    return make


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["1e5", "12"], "U3"),
        ([2**62 + 1, 2], np.int64),
        ([True, False], bool),
        ([1e-200, float("inf")], np.float64),
        ([[[1, 2]], [[3, 4], [5, 6]]], np.int64),
        ([["a", "b"], ["c"]], "U1"),
    ],
)
def test_a_further_column_keeps_its_type(table, cells, dtype):
    found = [row["x"] for row in rows(table(cells, columns="x"))]
    assert ([value.tolist() for value in found], found[0].dtype) == (cells, np.dtype(dtype))


def test_lists_keep_the_dtype_of_their_file_and_fill_a_batch(folder):
    vectors = pa.array([[0.1, 2], [3, 4]], pa.list_(pa.float32()))
    path = parquet(folder, image=["a", "b"], v=vectors, big=pa.array([2**64 - 1, 1], pa.uint64()))
    [batch] = rows(md.TableDataset(path, columns=["v", "big"], shuffle=False, decode=True).batch(2))
    assert_array_equal(batch["v"], np.float32([[0.1, 2], [3, 4]]), strict=True)
    assert_array_equal(batch["big"], np.uint64([2**64 - 1, 1]), strict=True)


@pytest.mark.parametrize("cells", [[2**60 + 1, None], [True, None], [[1], None], [[1], [None]], [[[1]], [[1], [2, 3]]]])
def test_a_cell_that_its_type_cannot_hold_is_a_bad_sample(table, cells):
    with pytest.raises(md.DataError, match=r'(row|line) 2: .*"x"'):
        rows(data := table(cells, columns="x"))
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert [row["x"].tolist() for row in rows(data)] == cells[:1]


@pytest.mark.parametrize(
    ("cells", "labels", "classes"),
    [
        ([[1, 0], [0, 1]], np.float32([[1, 0], [0, 1]]), {}),
        ([[True, True], [False, True]], np.float32([[1, 1], [0, 1]]), {}),
        ([[3, 7], [7, 9]], np.float32([[1, 1, 0], [0, 1, 1]]), {"3": 0, "7": 1, "9": 2}),
        (["1e5", "12"], np.int32([1, 0]), {"12": 0, "1e5": 1}),
        (["10", "2"], np.int32([10, 2]), {"2": 2, "10": 10}),
        ([2**62 + 1, 2**62], np.int64([2**62 + 1, 2**62]), {}),
        ([True, True], np.int32([1, 1]), {"False": 0, "True": 1}),
    ],
)
def test_typed_labels(table, cells, labels, classes):
    data = table(cells, label="x")
    assert_array_equal(np.array([row["label"] for row in rows(data)]), labels, strict=True)
    assert data.get_class_indexing() == classes


def test_a_number_of_more_than_64_bits_is_refused(folder):
    for options in {"label": "x"}, {"columns": "x"}:
        with pytest.raises(ValueError, match=r'line 2: the number in "x" does not fit in 64 bits'):
            md.TableDataset(lines(folder, image=["a", "b"], x=[1, 10**400]), **options)


def test_a_map_is_a_dict(folder):
    path = parquet(folder, image=["a"], x=pa.array([[("iso", 100)]], pa.map_(pa.string(), pa.int32())))
    assert rows(md.TableDataset(path, columns="x"))[0]["x"] == {"iso": 100}


def test_a_struct_is_a_dict(table):
    data = table(OBJECTS, columns="x")
    rows(data)[0]["x"]["bbox"].clear()
    assert [row["x"] for row in rows(data)] == OBJECTS


@pytest.mark.parametrize("is_list", [False, True])
def test_objects_move_with_their_image(table, is_list):
    as_list = [[{"bbox": [1.5, 2, 10, 8], "category": 1}, {"bbox": [0, 0, 4, 4], "category": 0}], []]
    first, second = rows(table(as_list if is_list else OBJECTS, label="x").augment(vision.HorizontalFlip()))
    assert_array_equal(first["boxes"], np.float32([[12.5, 2, 22.5, 10], [20, 0, 24, 4]]), strict=True)
    assert_array_equal(first["labels"], np.int32([1, 0]), strict=True)
    assert (second["boxes"].shape, second["labels"].shape) == ((0, 4), (0,))


@pytest.mark.parametrize(("box", "box_format"), [([6, 4, 18, 12], "xyxy"), ([0.5, 0.5, 0.5, 0.5], "yolo")])
def test_boxes_that_look_like_another_format_need_it_named(table, box, box_format):
    cells = [{"bbox": [box] * 5, "category": ["dog"] * 4 + ["cat"]}] * 2
    with pytest.raises(ValueError, match=r"the boxes look like .*box_format="):
        table(cells, label="x")
    row = rows(table(cells, label="x", box_format=box_format))[0]
    assert (row["boxes"][0].tolist(), row["labels"].tolist()) == ([6, 4, 18, 12], [1, 1, 1, 1, 0])


@pytest.mark.parametrize(
    "cell", [None, {"bbox": [[9, 9, 3, 4]], "category": []}, {"bbox": [[9, 9, -3, 4]], "category": [0]}]
)
def test_a_row_with_unsound_objects_is_a_bad_sample(table, cell):
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert [len(row["boxes"]) for row in rows(table([cell, OBJECTS[0]], label="x"))] == [2]


@pytest.mark.parametrize(
    "cells",
    [
        [{"bytes": png(mask), "path": None} for mask in MASKS],
        [{"bytes": None, "path": f"{name}_mask.png"} for name in "ab"],
        list(map(png, MASKS)),
        ["a_mask.png", "b_mask.png"],
    ],
    ids=["struct", "struct of paths", "bytes", "paths"],
)
def test_masks_move_with_their_image(folder, cells):
    data = md.TableDataset(parquet(folder, image=["a", "b"], label=cells), shuffle=False)
    found = [row["mask"] for row in rows(data.augment(vision.HorizontalFlip()))]
    assert_array_equal(found, np.flip(MASKS, 2), strict=True)


def test_painted_masks_take_colours_and_a_label_map(folder):
    colours = np.uint8([[0, 0, 0], [255, 0, 0]])
    path = parquet(folder, image=["a"], label=[png(colours[MASKS[0] % 2])])
    with pytest.raises(md.DataError, match=r"a\.png: .*its mask: .*colors="):
        rows(md.TableDataset(path))
    [row] = rows(md.TableDataset(path, colors=colours.tolist(), label_map={1: 7}))
    assert_array_equal(row["mask"], MASKS[0] % 2 * 7)


def test_masks_whose_palettes_differ_are_refused(folder):
    files = []
    for palette in [0, 0, 0, 255, 0, 0], [255, 0, 0, 0, 0, 0]:
        (mask := Image.fromarray(MASKS[0] % 2)).putpalette(palette)
        mask.save(file := io.BytesIO(), "PNG")
        files.append(file.getvalue())
    path = parquet(folder, image=["a", "b"], label=files)
    with pytest.raises(md.DataError, match=r"its mask: index 0 of its palette .*t\.parquet, row [12]"):
        rows(md.TableDataset(path))
    assert_array_equal(rows(md.TableDataset(path, colors=[]))[0]["mask"], MASKS[0] % 2)


def test_further_images_and_bytes(folder):
    files, small = list(map(png, MASKS)), png(MASKS[0][:8])
    path = parquet(folder, image=["a", "b"], label=[b"dog", b"cat"], sketch=files, seg_map=[files[0], small])
    data = md.TableDataset(path, columns=["sketch", "seg_map"], shuffle=False)
    with pytest.raises(md.DataError, match=r"b\.png: its mask is 24 x 8, but the image is 24 x 16"):
        rows(data)
    [row] = rows(data.take(1).augment(vision.VerticalFlip()))
    assert (row["label"], row["sketch"].tobytes(), data.get_class_indexing()) == (1, files[0], {"cat": 0, "dog": 1})
    assert_array_equal(row["seg_map"], MASKS[0][::-1])


def test_a_job_keeps_masks_and_objects(folder):
    path = parquet(folder, image=["a", "b"], label=list(map(png, MASKS)), objects=OBJECTS)
    for name in "label", "objects":
        md.preprocess(md.TableDataset(path, label=name), folder / name, [vision.Decode(), vision.HorizontalFlip()])
    masks, boxes = (rows(md.PreparedDataset(folder / name, shuffle=False)) for name in ("label", "objects"))
    assert_array_equal(masks[1]["mask"], MASKS[1][:, ::-1])
    assert boxes[0]["boxes"].tolist() == [[12.5, 2, 22.5, 10], [20, 0, 24, 4]]


def test_the_metadata_of_an_image_folder(folder):
    path = lines(folder, "metadata.jsonl", file_name=["b.png", "a.png"], label=["x", "y"])
    for location in path, folder:
        found = rows(md.TableDataset(location, shuffle=False))
        assert [(row["image"].tobytes(), row["label"]) for row in found] == [
            ((folder / "b.png").read_bytes(), 0),
            ((folder / "a.png").read_bytes(), 1),
        ]


def test_hive_partitions(folder):
    columns = {"image": ["a", "b", "a"], "label": ["hot dog/x", "cat", None], "year": [2024, 2025, 2025]}
    pq.write_to_dataset(pa.table(columns), folder / "set", ["year", "label"])
    (folder / "set/_SUCCESS").touch()
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    for location in "set", "set/*/*/*.parquet", "set/**/*.parquet":
        data = md.TableDataset(folder / location, folder, columns="year", shuffle=False)
        assert (len(data), data.get_class_indexing()) == (3, {"cat": 0, "hot dog/x": 1})
        assert [(row["label"], row["year"]) for row in rows(data)] == [(1, 2024), (0, 2025)]


def test_tables_that_only_share_a_folder_are_not_joined(folder):
    for split in "train", "test":
        lines(folder, f"{split}.jsonl", image=["a"])
    with pytest.raises(IsADirectoryError, match="Name a file"):
        md.TableDataset(folder)


@pytest.mark.parametrize(
    ("cells", "former"),
    [
        ([2, "n/a"], np.int32([0, 1])),
        ([3000000001, 3000000002], np.float32([3000000001, 3000000002])),
        ([[1, 0], [0, 1]], np.uint8([0b11000000, 0b11000000])),
        (["b_mask.png", "a_mask.png"], np.int32([1, 0])),
    ],
)
def test_a_state_of_version_1_holds_the_labels_as_they_were_read_then(folder, cells, former):
    node = md.TableDataset(lines(folder, image=["a", "b"], label=cells))._node.input
    listing = zlib.crc32(b"a.pngb.png", zlib.crc32(former.tobytes()))
    assert node.former_fingerprint(1) == f"TableDataset (listing {listing:08x}), 2 rows" != node.fingerprint()
    assert node.has_changed_since(1, None)


def test_a_wide_table_takes_work_in_proportion_to_its_columns(folder, monkeypatch):
    calls, column_key = [], table_cells.column_key
    monkeypatch.setattr(table_cells, "column_key", lambda name: calls.append(name) or column_key(name))
    labels = {f"c{number}": [number] for number in range(100)}
    [row] = rows(md.TableDataset(parquet(folder, image=["a"], **labels), label=list(labels)))
    assert (row["label"].tolist(), len(calls) < 500) == (list(range(100)), True)
