"""A recipe of version 1 gives the tensors that it gave when it was saved, even those that are now refused."""

import io

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.recipes import from_data, to_data

RGB = np.random.default_rng(0).integers(0, 256, (4, 8, 3), np.uint8)
UNIT = np.moveaxis(RGB, 2, 0) * np.float32(1 / 255)
HALVES = {"Normalize": {"mean": [0.5], "std": [0.5]}}


def file_of(pixels, format="png"):
    Image.fromarray(pixels).save(file := io.BytesIO(), format)
    return file.getvalue()


def version_1(*steps, **keys):
    """It is saved as today's version and loaded again, which must change nothing."""
    return from_data(to_data(from_data({"version": 1, "steps": list(steps), **keys})))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([HALVES], RGB * np.float32(2) - 1),
        ([{"Compose": [{"RandomApply": {"transforms": [HALVES], "prob": 1}}]}], RGB * np.float32(2) - 1),
        ([{"Recipe": {"steps": [HALVES]}}], RGB * np.float32(2) - 1),
        (["ToTensor", HALVES, HALVES], (UNIT * 2 - 1) * 2 - 1),
        (["ToTensor", "Invert"], 255 - UNIT),
        ([{"RandomAffine": {"degrees": 0, "translate": [0.25, 0.25]}}], np.pad(RGB, [(0, 0), (2, 0), (0, 0)])[:, :8]),
        ([{"RandomCrop": {"size": [12, 16], "padding": 4}}], np.pad(RGB, [(4, 4), (4, 4), (0, 0)])),
    ],
)
def test_ops_compute_as_they_did(steps, expected):
    np.testing.assert_allclose(version_1("Decode", *steps).predict(file_of(RGB)), expected, atol=1e-5)


@pytest.mark.parametrize("nest", [lambda step: step, lambda step: {"Recipe": {"steps": [step]}}])
@pytest.mark.parametrize(("resize", "had_draft"), [({"ResizeToFit": 8}, False), ({"Resize": 8}, True)])
def test_a_draft_works_only_where_it_did(nest, resize, had_draft):
    file = file_of(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), "jpeg")
    full = T.Resize(8)(T.Decode()(file))
    result = version_1(nest({"Decode": {"draft": True}}), {"Compose": [resize]}).predict(file)
    assert np.array_equal(result, full) != had_draft


def test_a_sub_recipe_does_too():
    recipe = version_1("Decode", {"Call": "scale"}, recipes={"scale": [HALVES]})
    np.testing.assert_array_equal(recipe.predict(file_of(RGB)), RGB * np.float32(2) - 1)


@pytest.mark.parametrize("step", ["Decode", {"RandomCropDecodeResize": {"size": 4, "scale": [1, 1], "ratio": [1, 1]}}])
def test_files_decode_as_they_did(step):
    hidden = np.dstack([RGB[:, :4], np.zeros((4, 4), np.uint8)])
    np.testing.assert_array_equal(version_1(step).predict(file_of(hidden)), RGB[:, :4])
    assert version_1(step).predict(file_of(np.full((4, 4), 257 * 3, np.uint16))).max() == 3
    jpeg = file_of(np.tile(RGB, (16, 8, 1)), "jpeg")
    assert version_1(step).predict(jpeg[: len(jpeg) // 2] + b"\xff\xd9").shape[2] == 3


def test_an_argument_that_was_written_stays():
    recipe = version_1({"Decode": {"background": [255, 255, 255]}})
    assert recipe.predict(file_of(np.zeros((1, 1, 4), np.uint8))).tolist() == [[[255, 255, 255]]]


def test_boxes_are_framed_after_each_warp_as_they_were():
    turns = [{"Rotate": 45}, {"Rotate": -45}]
    step = {"Together": {"transforms": turns, "roles": ["image", "boxes"], "box_format": "xyxy"}}
    _, boxes = version_1(step)(np.zeros((100, 100, 3), np.uint8), [[40, 40, 60, 60]])
    np.testing.assert_allclose(boxes, [[30, 30, 70, 70]], atol=1e-3)


def test_sound_steps_are_left_as_they_are():
    steps = [{"Resize": 8}, {"Normalize": {"mean": [120], "std": [60]}}, "HWC2CHW", {"TypeCast": "float16"}]
    expected = T.Resize(8), T.Normalize([120], [60]), T.HWC2CHW(), T.TypeCast("float16")
    assert version_1("Decode", *steps).ops[1:] == expected


def test_version_2_has_todays_defaults():
    assert from_data({"version": 2, "steps": ["Decode"]}) == md.Recipe([T.Decode()])
    with pytest.raises(ValueError, match="AssumeRange"):
        from_data({"version": 2, "steps": ["Decode", HALVES]})
