import random

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import minddata as md
from minddata import vision as v
from minddata.core.errors import BadFileError
from tests.datasets.test_augment import MOVES, assert_same_shape, plain_and_fast

SIZE = 100, 120
CORNERS = np.float32([[[30, 10], [55, 35], [35, 55], [10, 30]], [[80, 50], [110, 60], [100, 90], [70, 80]]])
LINES = "".join(f"{n} {' '.join(map(str, (own / SIZE[::-1]).ravel()))}\n" for n, own in enumerate(CORNERS))


def filled(corners, size):
    points = np.rint((corners - 0.5) * 16).astype(np.int32)
    return cv2.fillPoly(np.zeros(size, np.uint8), [points], 1, shift=4) > 0


def write_set(root, *label_files):
    """Each image has a red and a green box."""
    root.mkdir(exist_ok=True)
    pixels = np.dstack([*(filled(corners, SIZE) for corners in CORNERS), np.zeros(SIZE)]).astype(np.uint8) * 250
    for number, lines in enumerate(label_files):
        Image.fromarray(pixels).save(root / f"{number}.png")
        (root / f"{number}.txt").write_text(lines)
    (root / "data.yaml").write_text("train: .\nnames: [ship, car]")
    return root / "data.yaml"


def oriented(root, *label_files):
    return md.YoloDataset(write_set(root, *label_files), task="obb", shuffle=False)


def test_columns_and_ragged_batches(tmp_path):
    data = oriented(tmp_path, LINES, "", "1 0.5 0.5 0.5 0.2").augment(v.Invert()).batch(3, ragged=True)
    ((_, boxes, labels, corners),) = data.create_tuple_iterator(output_numpy=True)
    assert data.get_col_names() == ["image", "boxes", "labels", "corners"]
    assert_allclose(corners[0], CORNERS, atol=1e-4, strict=True)
    assert_allclose(boxes[0], [[10, 10, 55, 55], [70, 50, 110, 90]], atol=1e-4)
    assert (labels[0].tolist(), corners[1].shape) == ([0, 1], (0, 4, 2))
    assert corners[2].tolist() == [[[30, 40], [90, 40], [90, 60], [30, 60]]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0.5 0.5 0.2 0.1 0.7", "5 numbers, .* in place of an angle"),
        ("0 0.1 0.1 0.5 0.1 0.5 0.5", '6 numbers, .* task="segment"'),
        ("0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5 0.9", "9 numbers, .* Remove any score"),
        ("0 10 10 50 10 50 50 10 50", "Divide pixels"),
    ],
)
def test_other_lines_are_bad_samples(tmp_path, line, message):
    with pytest.raises(BadFileError, match=f"0.txt: line 1: .*{message}"):
        list(oriented(tmp_path, line))


@pytest.mark.parametrize("number", range(len(MOVES)))
def test_corners_follow_every_op(tmp_path, number):
    bends = isinstance(MOVES[number], v.ElasticTransform | v.GridDistortion)
    data = oriented(tmp_path, LINES).augment([random.Random(number).choice(MOVES[3:10]), MOVES[number]])
    ((image, boxes, labels, corners),) = plain_and_fast(data, number)
    assert len(boxes) == len(labels) == len(corners) > 0
    for box, label, own in zip(boxes, labels, corners, strict=True):
        rows, columns = (painted := image[..., label] > 125).nonzero()
        assert_allclose(box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=3)
        if not bends:  # Those bend the sides between the corners.
            assert_same_shape(painted, filled(own, painted.shape))


def test_a_cut_box_shrinks_along_its_own_sides_and_is_judged_by_its_own_area(tmp_path):
    data, crop = oriented(tmp_path, LINES), v.Crop((0, 0), (100, 20))  # It leaves 100 of 1,000 pixels.
    ((_, boxes, _, corners),) = data.augment(crop, min_visibility=0.09)
    assert_allclose(corners, [[[20, 20], [30, 30], [20, 40], [10, 30]]], atol=1e-4)
    ((*_, mirrored),) = data.augment([crop, v.HorizontalFlip()])
    assert_allclose(mirrored, corners * (-1, 1) + (20, 0), atol=1e-4)
    assert_allclose(boxes, [[10, 20, 20, 40]], atol=1e-4)
    assert next(iter(data.augment(crop, min_visibility=0.11)))[3].shape == (0, 4, 2)
    ((*_, without_a_tip),) = data.augment(v.Crop((0, 0), (85, 120)))
    assert_allclose(without_a_tip, CORNERS, atol=1e-4)
