import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minddata as md
from minddata import vision

SIZES = (4, 10), (8, 6)
TINY = "datasets/tiny/images/train", "datasets/tiny/instances.json", "Instances"


def two_rows(**more):
    columns = {
        "image": [np.full((*size, 3), 9, np.uint8) for size in SIZES],
        "boxes": [np.float32([[0, 0, 5, 2], [4, 1, 10, 4]]), np.zeros((0, 4), np.float32)],
        "labels": [np.int32([1, 2]), np.int32([])],
    }
    roles = {name: name for name in columns | more}
    return md.NumpySlicesDataset(columns | more, shuffle=False).with_roles(**roles)


@pytest.mark.parametrize("ops", [[], [vision.HWC2CHW()]])
def test_a_detectors_batch(ops):
    data = two_rows().map(ops).padded_batch(2, ragged=True, pixel_mask=True, box_format="yolo")
    assert data.get_col_names() == ["image", "pixel_mask", "boxes", "labels"]
    ((images, own, boxes, labels),) = data
    expected = np.zeros((2, 8, 10), bool)
    expected[0, :4], expected[1, :, :6] = True, True
    assert_array_equal(own.asnumpy(), expected, strict=True)
    assert_array_equal(images.max(1 if ops else 3), 9 * expected)
    assert_allclose(boxes[0], [[0.25, 0.25, 0.5, 0.5], [0.7, 0.625, 0.6, 0.75]])
    assert (boxes[1].shape, boxes[1].dtype, [each.tolist() for each in labels]) == ((0, 4), np.float32, [[1, 2], []])


def test_masks_and_instances_are_padded_as_their_image_is():
    masks = [np.ones(size, np.uint8) for size in SIZES]
    halves = [
        np.ones((count, height // 2, width // 2), np.uint8)
        for count, (height, width) in zip((2, 0), SIZES, strict=True)
    ]
    rules = {"image": ([12, 12, 3], 0), "mask": (None, 255)}
    ((*_, mask, instances),) = two_rows(mask=masks, instances=halves).batch(2, ragged=True, pad_info=rules)
    assert_array_equal(mask[0], np.pad(masks[0], ((0, 8), (0, 2)), constant_values=255))
    assert_array_equal(instances[0], np.pad(halves[0], ((0, 0), (0, 4), (0, 1))))
    assert instances[1].shape == (0, 6, 6)


def test_targets_are_a_dict_for_each_row():
    data = two_rows().rename("labels", "classes").padded_batch(2, targets="labels", box_format="xywh")
    ((_, (first, second)),) = data
    assert data.get_col_names() == ["image", "labels"]
    assert {name: x.tolist() for name, x in first.items()} == {"boxes": [[0, 0, 5, 2], [4, 1, 6, 3]], "classes": [1, 2]}
    assert not len(second["boxes"])


def test_batch_takes_a_box_format():
    ((_, boxes, _),) = two_rows().batch(2, ragged=["image", "boxes", "labels"], box_format="cxcywh")
    assert boxes[0].tolist() == [[2.5, 1, 5, 2], [7, 2.5, 6, 3]]


@pytest.mark.parametrize(
    "first_try",
    [
        lambda rows: rows.batch(2),
        lambda rows: rows.batch(2, ragged=True),
        lambda rows: rows.padded_batch(2),
        lambda rows: rows.padded_batch(2, pad_info={"image": None}),
        lambda rows: rows.padded_batch(2, pixel_mask=True),
    ],
)
def test_each_error_names_the_call_that_works(first_try):
    with pytest.raises(md.DataError, match=r"padded_batch\(n, ragged=True\)"):
        list(first_try(two_rows()))
    assert len(list(two_rows().padded_batch(2, ragged=True))) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: md.CocoDataset(*TINY).padded_batch(2, ragged=True, pixel_mask=True), "Decode first"),
        (lambda: md.CocoDataset(*TINY).batch(2, box_format="yolo"), "Decode it first"),
        (lambda: md.ImageFolderDataset("samples").batch(2, box_format="xyxy"), "with_roles"),
        (lambda: two_rows().padded_batch(2, ragged=True, pad_info={"boxes": None}), "is ragged"),
        (lambda: two_rows().project("image").padded_batch(2, targets="labels"), "no column has a row for each"),
        (lambda: two_rows().batch(2, box_format="coco"), "box_format"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.peers
def test_the_batch_is_that_of_transformers_processor():
    import json

    from PIL import Image
    from transformers import DetrImageProcessorPil

    with open(TINY[1]) as file:
        document = json.load(file)
    images = [Image.open(f"{TINY[0]}/{image['file_name']}") for image in document["images"]]
    objects = [each | {"area": 1} for each in document["annotations"]]
    annotations = [
        {"image_id": image["id"], "annotations": [each for each in objects if each["image_id"] == image["id"]]}
        for image in document["images"]
    ]
    # Each image goes through alone, so that its boxes are shares of its own size.
    processor = DetrImageProcessorPil(do_resize=False, do_normalize=False, do_convert_annotations=True, do_pad=False)
    theirs = [processor(image, own)["labels"][0]["boxes"] for image, own in zip(images, annotations, strict=True)]
    padded = DetrImageProcessorPil(do_resize=False, do_normalize=False)(images, return_tensors="pt")

    rows = md.CocoDataset(*TINY, shuffle=False).project(["image", "boxes"]).augment([vision.ToTensor()])
    ((pixels, own, boxes),) = rows.padded_batch(5, ragged=True, pixel_mask=True, box_format="yolo").to_torch()
    assert_allclose(pixels, padded["pixel_values"], atol=1e-6)
    assert_array_equal(own, padded["pixel_mask"])
    assert_allclose(np.concatenate(boxes), np.concatenate(theirs), atol=1e-6)
