import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from minddata import transforms as t
from minddata.core import config
from tests.transforms.colour_images import noise


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64", "bool"])
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 1), (5, 6, 3), (5, 6, 4), (5, 6, 7), (0, 6, 3), (2, 5, 6, 3)])
def test_flips(dtype, shape):
    x, rows = noise(shape).astype(dtype), max(len(shape) - 3, 0)
    assert_array_equal(t.HorizontalFlip()(x), np.flip(x, rows + 1), strict=True)
    assert_array_equal(t.VerticalFlip()(x), np.flip(x, rows), strict=True)


def test_channels_first_and_pil():
    assert_array_equal(t.HorizontalFlip()(t.HWC2CHW()(noise())), noise()[:, ::-1].transpose(2, 0, 1))
    image = Image.fromarray(noise()).convert("P")
    assert t.HorizontalFlip()(image).convert("RGB") == ImageOps.mirror(image).convert("RGB")


def test_random_flips_keep_their_odds_and_are_independent():
    config.set_seed(0)
    op = t.Compose([t.RandomHorizontalFlip(0.25), t.RandomVerticalFlip()])
    corners = [op([[0, 1], [2, 3]])[0, 0] for _ in range(800)]
    assert np.bincount(corners) / 800 == pytest.approx([0.375, 0.125, 0.375, 0.125], abs=0.05)


def test_several_images_get_the_same_flip():
    for _ in range(20):
        first, second = t.RandomHorizontalFlip()([[0, 1]], [[0, 1]])
        assert_array_equal(first, second)
