import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision as v
from tests.datasets.source_files import save_photo

IMAGE = np.zeros((40, 80, 3), np.uint8)
LETTERBOX = md.Recipe([v.Letterbox(160), v.ToTensor()])


def test_boxes_keep_their_rows_and_scores():
    boxes = LETTERBOX.to_source(IMAGE, boxes=[[20, 60, 40, 100, 0.5], [0, 0, 160, 30, 0.25]])
    assert boxes.tolist() == [[10, 10, 20, 30, 0.5], [0, 0, 80, 0, 0.25]]
    assert LETTERBOX.to_source(IMAGE, boxes=[]).shape == (0, 4)


@pytest.mark.parametrize(
    "ops",
    [
        [v.Resize(60), v.CenterCrop((50, 90))],
        [v.Pad((1, 2, 3, 4)), v.HorizontalFlip(), v.HWC2CHW()],
        [v.Rotate(90, expand=True)],
    ],
)
def test_it_undoes_together(ops):
    mask, boxes, points = np.zeros((40, 80), np.int64), [[30, 10, 50, 20]], [[[33.5, 12, 2]]]
    mask[10:20, 30:50] = 7
    forward = v.Together(ops, ["image", "boxes", "keypoints", "mask"], box_format="xyxy")(IMAGE, boxes, points, mask)
    back = md.Recipe(ops).to_source(IMAGE, **dict(zip(["boxes", "keypoints", "mask"], forward[1:], strict=True)))
    assert_allclose(back[0], boxes, atol=1e-4)
    assert_allclose(back[1], points, atol=1e-4)
    assert_array_equal(back[2], mask, strict=True)


def test_scores_at_a_lower_resolution_are_blended():
    ramp = np.broadcast_to(np.arange(20, dtype=np.float32) + 0.5, (2, 20, 20))
    back = LETTERBOX.to_source(IMAGE, mask=ramp)
    assert back.shape == (2, 40, 80)
    assert_allclose(back[1, 7, 2:-2], (np.arange(2, 78) + 0.5) / 4, atol=0.02)


def test_a_file_is_taken_upright(tmp_path):
    save_photo(tmp_path / "a.jpg", size=(80, 40), orientation=6)
    for recipe in md.Recipe([v.Decode(), v.Letterbox(160)]), LETTERBOX:
        for image in tmp_path / "a.jpg", (tmp_path / "a.jpg").read_bytes(), Image.open(tmp_path / "a.jpg"):
            assert recipe.to_source(image, keypoints=[[160, 120]]).tolist() == [[80, 40]]


@pytest.mark.parametrize(
    ("op", "words"), [(v.RandomCrop(8), "no one way back"), (v.PadEnd([50, 90, 3]), "not known where")]
)
def test_ops_without_a_way_back(op, words):
    with pytest.raises(ValueError, match=words):
        md.Recipe([op]).to_source(IMAGE, boxes=[[0, 0, 1, 1]])
