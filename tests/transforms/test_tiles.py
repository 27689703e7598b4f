import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minddata import vision
from tests.transforms.colour_images import noise


@pytest.mark.parametrize("seed", range(30))
def test_stitching_the_tiles_gives_the_image(seed):
    rng = np.random.default_rng(seed)
    size, tile = rng.integers(1, 70, 2).tolist(), rng.integers(10, 30, 2).tolist()
    tiles = vision.Tiles(tile, overlap=rng.integers(0, 10, 2).tolist())
    for image in noise(size, "uint16"), noise((*size, 3), "float32"), vision.ToTensor()(noise((*size, 3))):
        assert_array_equal(tiles.stitch(tiles.split(image), size), np.asarray(image), strict=True)


def test_the_last_tile_ends_with_the_image():
    tiles, image = vision.Tiles((4, 6), overlap=2), noise((5, 12, 3))
    assert tiles.corners((5, 12)) == [(0, 0), (0, 4), (0, 6), (1, 0), (1, 4), (1, 6)]
    assert_array_equal(tiles.split(image)[4], image[1:, 4:10])


def test_floats_fade_and_labels_do_not():
    tiles, results = vision.Tiles((1, 6), overlap=(0, 2)), np.array([0, 9]).repeat(6).reshape(2, 1, 6)
    assert tiles.stitch(results.astype(float), (1, 10))[0].tolist() == pytest.approx([0, 0, 0, 0, 3, 6, 9, 9, 9, 9])
    assert tiles.stitch(results, (1, 10)).tolist() == [[0] * 5 + [9] * 5]


def test_mistakes():
    with pytest.raises(ValueError, match="must be less than size"):
        vision.Tiles(4, overlap=4)
    with pytest.raises(ValueError, match=r"has 4 tiles of \(4, 4\), but got 2 of"):
        vision.Tiles(4).stitch(np.zeros((2, 4, 4)), (8, 8))
