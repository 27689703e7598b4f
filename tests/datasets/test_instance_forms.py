"""Instances from their source to the batch: their boxes, their forms, and the steps that must not draw them early."""

import json
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minddata as md
from minddata import vision as v
from tests.datasets.source_files import save_photo
from tests.pipelines import as_bytes

DIAMOND = {"bbox": [15, 5, 30, 30], "segmentation": [[30, 5, 45, 20, 30, 35, 15, 20]]}
TRIANGLE = {"bbox": [3.3, 2.1, 48.4, 33.3], "segmentation": [[3.3, 2.1, 51.7, 9.2, 20.4, 35.4]]}
STRIPES = {"bbox": [1, 0, 9, 40], "segmentation": {"size": [40, 60], "counts": [45, 100, 150, 90, 2015]}}


def rectangle(left, top, right, bottom):
    return {"segmentation": [[left, top, right, top, right, bottom, left, bottom]]}


def coco(root, *images, size=(40, 60)):
    save_photo(root / "a.jpg", size=size)
    things = [thing | {"image_id": number, "category_id": 1} for number, own in enumerate(images) for thing in own]
    listed = [{"id": number, "file_name": "a.jpg"} for number in range(len(images))]
    (root / "a.json").write_text(json.dumps({"images": listed, "annotations": things}))
    return md.CocoDataset(root, root / "a.json", "Instances", shuffle=False)


def dense(data):
    return data.map(lambda masks: masks, "instances")


def first(data):
    return next(data.create_dict_iterator(output_numpy=True))


@pytest.mark.parametrize("given", [lambda data: data, dense])
def test_a_box_becomes_its_masks_frame(tmp_path, given):
    data, half = given(coco(tmp_path, [DIAMOND])), 15 / 2**0.5
    assert_allclose(first(data.augment(v.Rotate(45)))["boxes"], [[30 - half, 20 - half, 30 + half, 20 + half]], atol=1)
    assert_allclose(first(data.augment(v.Crop((0, 0), (40, 20))))["boxes"], [[15, 15, 20, 25]], atol=1)
    assert len(first(data.augment(v.Rotate(45), min_size=25))["boxes"]) == 0


def test_a_box_that_fits_its_mask_keeps_its_fractions_and_one_without_geometry_is_left_alone(tmp_path):
    data = coco(tmp_path, [rectangle(10.4, 5.2, 20.6, 30.8), DIAMOND | {"bbox": [0, 0, 50, 40]}])
    assert_allclose(first(data.augment(v.Resize((20, 30))))["boxes"][0], [5.2, 2.6, 10.3, 15.4], atol=1e-4)
    assert first(data.augment(v.Invert()))["boxes"][1].tolist() == [0, 0, 50, 40]


def test_moves_of_whole_pixels_keep_every_pixel(tmp_path):
    data = coco(tmp_path, [TRIANGLE, STRIPES])
    moved = data.augment([v.Crop((3, 2), (30, 40)), v.HorizontalFlip(), v.Pad(2, padding_mode="reflect")])
    expected = np.pad(first(data)["instances"][:, 3:33, 41:1:-1], [(0, 0), (2, 2), (2, 2)])
    assert_array_equal(first(moved)["instances"], expected, strict=True)


def test_an_enlarged_polygon_has_no_steps(tmp_path):
    (mask,) = first(coco(tmp_path, [DIAMOND]).augment(v.Resize((320, 480))))["instances"]
    ys, xs = np.mgrid[:320, :480] + 0.5
    beyond = abs(xs - 240) + abs(ys - 160) - 120
    assert_array_equal(mask[beyond != 0], beyond[beyond != 0] < 0)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_steps_in_between_change_no_pixel(tmp_path, kind):
    md.config.set_worker_kind(kind)
    data, grow = coco(tmp_path, [TRIANGLE], [DIAMOND, STRIPES]).augment(v.Rotate(10)), v.Resize((120, 180))
    expected, cached = as_bytes(data.augment(grow)), data.cache()
    for between in cached, cached, data.filter(lambda *_: True), data.map(lambda labels: labels, "labels"):
        assert as_bytes(between.augment(grow)) == expected
    assert as_bytes(data.augment(grow).filter(lambda *_: True)) == expected


@pytest.mark.parametrize("given", [lambda data: data, dense])
def test_a_map_and_a_stride(tmp_path, given):
    data = given(coco(tmp_path, [rectangle(8, 8, 16, 24), rectangle(0, 0, 32, 16), rectangle(56, 32, 60, 40)], []))
    expected = np.zeros((2, 5, 8), np.int16)
    expected[0, :2, :4], expected[0, 1:3, 1], expected[0, 4, 7] = 2, 1, 3
    maps = data.augment(v.Pad((0, 0, 2, 0)), instances="map", stride=8)
    batch = first(maps.batch(2, ragged=True))
    assert_array_equal(batch["instances"], expected, strict=True)
    assert [len(boxes) for boxes in batch["boxes"]] == [3, 0]
    masks = first(data.augment(v.Pad((0, 0, 2, 0)), stride=8))["instances"]
    assert (masks.shape, masks.dtype, masks.sum((1, 2)).tolist()) == ((3, 5, 8), np.uint8, [2, 8, 1])
    cropped = first(data.augment(v.Crop((16, 0), (24, 60)), instances="map"))  # The second object goes.
    assert (cropped["instances"][0, 8], cropped["instances"][23, 59], len(cropped["boxes"])) == (1, 2, 2)


def test_forms_that_cannot_be_had_are_refused(tmp_path):
    data = coco(tmp_path, [DIAMOND])
    for options, message in ({"instances": "maps"}, "instances must be"), ({"stride": 0}, "stride must be"):
        with pytest.raises(ValueError, match=message):
            data.augment(v.Resize(8), **options)
    with pytest.raises(ValueError, match="none of image, boxes has that role"):
        data.project(["image", "boxes"]).augment(v.Resize(8), stride=4)
    for options in {"instances": "map"}, {"stride": 2}:
        with pytest.raises(ValueError, match="can no longer follow their image"):
            data.augment(v.Resize(8), **options).augment(v.HorizontalFlip())
        with pytest.raises(ValueError, match="would stay behind"):
            data.project(["image", "instances"]).augment([v.Resize(8)], **options).map(v.RandomCrop(4))


def test_a_thousand_instances_take_little_memory(tmp_path):
    things = [rectangle(x, y, x + 16, y + 16) for x in range(0, 1600, 40) for y in range(0, 1000, 40)]
    data = coco(tmp_path, things, size=(1000, 1600))
    md.config.set_optimize("off")
    tracemalloc.start()
    try:
        numbers = first(data.augment([v.HorizontalFlip(), v.Resize((500, 800))], instances="map"))["instances"]
        first(data.project(["image", "boxes"]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.bincount(numbers.ravel())[1:].tolist() == [64] * 1000
    assert peak < 50e6
