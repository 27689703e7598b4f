"""Outlines against plain arrays, and against OpenCV's answer to whether a point is inside a polygon."""

import pickle

import cv2
import numpy as np
import pytest

from minddata.core.errors import DataError
from minddata.datasets.sources.polygons import on_fine_grid, outlined
from minddata.transforms.annotations.instances import Instances

SIZE = 24, 30


def noise(count, seed=0):
    return (np.random.default_rng(seed).random((count, *SIZE)) < 0.4).astype(np.uint8)


def shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def test_they_are_selected_joined_and_pickled_as_arrays_are():
    masks = noise(4)
    masks[2] = 0
    instances = pickle.loads(pickle.dumps(Instances.of(masks)))
    for index in slice(None), slice(0), np.array([3, 0, 3, 2]), np.array([False, True, True, False]):
        joined = Instances.joined([instances[index], instances[:1]])
        np.testing.assert_array_equal(joined.masks(), np.concatenate([masks[index], masks[:1]]), strict=True)
    assert instances.areas().tolist() == masks.sum((1, 2)).tolist()


def test_what_was_cut_off_does_not_come_back():
    masks = noise(3)
    back = Instances.of(masks).moved(shift(-5, -3), (10, 12)).moved(shift(5, 3), SIZE)
    expected = np.zeros_like(masks)
    expected[:, 3:13, 5:17] = masks[:, 3:13, 5:17]
    np.testing.assert_array_equal(back.masks(), expected)
    assert back.frames().tolist() == [[5, 3, 17, 13]] * 3


def test_a_cover_takes_its_pixels_away():
    masks, cover = noise(3), noise(1, seed=1)[0]
    masks[1] &= 1 - cover
    np.testing.assert_array_equal(Instances.of(masks).behind(cover).masks(), masks & (1 - cover))


@pytest.mark.parametrize("seed", range(6))
def test_a_moved_polygon_covers_the_pixels_whose_middles_come_from_inside_it(seed):
    rng = np.random.default_rng(seed)
    polygon = rng.integers(-8, 38, (9, 2)).astype(np.float32)  # It crosses itself, and the border.
    matrix = np.vstack([cv2.getRotationMatrix2D((15, 12), rng.uniform(0, 360), rng.uniform(0.7, 1.5)), [0, 0, 1]])
    matrix[2, :2] = rng.uniform(-0.06, 0.02, 2) * (seed % 2)
    (mask,) = outlined([[on_fine_grid(polygon.ravel())]], SIZE).moved(matrix, SIZE).masks()

    def is_inside(x, y):
        x, y = cv2.perspectiveTransform(np.float64([[[x, y]]]), np.linalg.inv(matrix)).ravel()
        return 0 < x < SIZE[1] and 0 < y < SIZE[0] and cv2.pointPolygonTest(polygon, (x, y), False) > 0

    expected = np.array([[is_inside(x + 0.5, y + 0.5) for x in range(SIZE[1])] for y in range(SIZE[0])])
    assert expected.sum() > 20
    for y, x in np.argwhere(mask != expected):
        near = np.linspace(0.1, 0.9, 9)
        assert any(is_inside(x + across, y + down) == mask[y, x] for across in near for down in near)


def test_the_kernels_give_the_masks_that_numpy_does(monkeypatch):
    monkeypatch.setattr("minddata.transforms.annotations.tracing.CROSSINGS_AT_ONCE", 500)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        size, counts = tuple(rng.integers(1, 70, 2).tolist()), rng.integers(0, 2 + seed % 2 * 2, rng.integers(5))
        objects = [[on_fine_grid(rng.uniform(-20, 90, 12).round(seed % 3)) for _ in range(count)] for count in counts]
        turn = np.vstack([cv2.getRotationMatrix2D((9, 9), seed * 15, 0.8), [0, 0, 1]])
        for plain in outlined(objects, size), outlined(objects, size).moved(turn, size):
            used = np.full(plain.shape, 7, np.uint8)
            np.testing.assert_array_equal(plain.for_kernels().masks(used), plain.masks(), strict=True)


def test_a_map_has_the_smallest_object_on_top():
    masks = np.uint8([[[0, 1, 0, 0, 0]], [[1, 1, 1, 1, 0]], [[0, 0, 0, 0, 0]], [[0, 1, 1, 0, 0]]])
    assert Instances.of(masks).map().tolist() == [[2, 1, 4, 2, 0]]


def test_too_many_for_an_array_are_refused():
    with pytest.raises(DataError, match=r'1,000 masks of 2000 x 2000 have over .* instances="map"'):
        outlined([[]] * 1000, (2000, 2000)).masks()
    with pytest.raises(DataError, match="a map holds 32,767 objects, but there are 32,768"):
        outlined([[]] * 32768, SIZE).map()


def test_an_outline_that_grows_too_long_is_refused():
    zigzag = outlined([[on_fine_grid([0, 0, 30, 20] * 200)]], SIZE)
    with pytest.raises(DataError, match="over 16,777,216 pixels long at 24 x 60000"):
        zigzag.moved(np.diag([2000.0, 1, 1]), (24, 60000)).map()
