import numpy as np
import pytest

import minddata as md
from minddata import transforms as t

PLACES = np.dstack(np.meshgrid(np.arange(160), np.arange(120))).astype(np.float32) + 0.5
"""An image in which each pixel holds its own x and y."""


@pytest.mark.parametrize("op", [t.ElasticTransform(), t.ElasticTransform(400, 20), t.GridDistortion(4, 0.5)])
def test_a_keypoint_lands_on_its_own_pixel(op):
    md.config.set_seed(0)
    points = np.random.default_rng(0).uniform(30, 90, (200, 2))
    image, moved = t.Together([op], ["image", "keypoints"])(PLACES, points)
    assert abs(moved - points).max() > 2
    columns, rows = moved.astype(int).T
    assert abs(image[rows, columns] + moved % 1 - 0.5 - points).max() < 0.6


@pytest.mark.parametrize("sigma", [4, 9, 16])
def test_the_size_of_elastic_shifts(sigma):
    """A blur by sigma divides the deviation of white noise by 2 sigma root pi, and uniform noise has root 1/3."""
    md.config.set_seed(0)
    inner = slice(40, -40), slice(40, -40)
    shifts = [(t.ElasticTransform(100, sigma)(PLACES) - PLACES)[inner] for _ in range(40)]
    assert np.std(shifts) == pytest.approx(100 / 3**0.5 / (2 * sigma * np.pi**0.5), rel=0.15)


def test_a_grid_keeps_its_edges_and_its_order():
    md.config.set_seed(0)
    image = np.asarray(t.GridDistortion(5, 0.3)(PLACES))
    assert abs(image - PLACES)[[0, -1], [0, -1]].max() < 0.5
    assert 0.5 < np.diff(image[5, :, 0]).min() < 0.95 < 1.05 < np.diff(image[5, :, 0]).max() < 1.9
