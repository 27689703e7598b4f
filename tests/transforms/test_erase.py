import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from tests.transforms.colour_images import noise


@pytest.fixture(autouse=True)
def seeded(default_settings):
    config.set_seed(0)


def test_erase_paints_a_copy_up_to_the_edge():
    x, expected = noise(), noise()
    expected[20:, 5:9] = (1, 2, 3)
    op = t.Erase(20, 5, 30, 4, (1, 2, 3), inplace=True)
    assert_array_equal(op(x), expected)
    assert_array_equal(x, noise())
    assert op(Image.fromarray(x)) == Image.fromarray(expected)
    assert_array_equal(op(t.HWC2CHW()(x)), expected.transpose(2, 0, 1))
    assert_array_equal(op(np.stack([x, x])), [expected, expected])


def test_erase_refuses_what_cannot_be_meant():
    with pytest.raises(DataError, match="lies outside"):
        t.Erase(23, 0, 1, 1)(noise())
    with pytest.raises(DataError, match="cannot hold"):
        t.Erase(0, 0, 1, 1, 0.5)(noise())


@pytest.mark.parametrize(("shape", "is_hwc"), [((10, 12, 3), True), ((3, 10, 12), False), ((10, 12), True)])
def test_cut_out_hits_every_pixel_equally_often(shape, is_hwc):
    holes = np.array([t.CutOut(4, is_hwc=is_hwc)(np.ones(shape)) == 0 for _ in range(600)])
    assert holes.reshape(600, -1).sum(1).max() == 16 * np.prod(shape) / 120
    assert holes.mean() == pytest.approx(4 / 15 * 4 / 17, abs=0.005)
    assert holes.mean(0).min() > 0.03


def test_cut_out_cuts_several_patches_and_minds_the_layout():
    assert max((t.CutOut(2, 3)(np.ones((30, 30))) == 0).sum() for _ in range(20)) == 12
    with pytest.raises(DataError, match="is_hwc=False"):
        t.CutOut(2)(t.ToTensor()(noise()))


def test_random_erasing_keeps_its_odds_area_and_aspect():
    op = t.RandomErasing(0.7, (0.1, 0.2), (1, 3))
    holes = [hole for _ in range(400) if (hole := op(np.ones((100, 100), np.uint8)) == 0).any()]
    assert len(holes) / 400 == pytest.approx(0.7, abs=0.07)
    assert np.quantile([hole.mean() for hole in holes], [0, 0.5, 1]) == pytest.approx([0.1, 0.15, 0.2], abs=0.012)
    aspects = [hole.any(0).sum() / hole.any(1).sum() for hole in holes]
    assert np.quantile(aspects, [0, 0.5, 1]) == pytest.approx([1, 2, 3], abs=0.2)


@pytest.mark.parametrize(("shape", "axis"), [((3, 20, 20), 0), ((20, 20, 3), 2)])
def test_random_erasing_finds_the_channels(shape, axis):
    result = t.RandomErasing(1, (0.25, 0.25), (1, 1), (1, 2, 3))(np.zeros(shape))
    assert np.moveaxis(result, axis, 0).sum((1, 2)).tolist() == [100, 200, 300]


def test_random_erasing_with_noise():
    op = t.RandomErasing(1, (0.25, 0.25), (1, 1), "random")
    floats, levels = op(np.zeros((3, 80, 80), np.float32)), op(np.zeros((80, 80, 3), np.uint8))
    assert (np.count_nonzero(floats), floats[floats != 0].std()) == (4800, pytest.approx(1, abs=0.05))
    assert (levels.max(), levels.sum() / 4800) == (255, pytest.approx(127.5, abs=5))
    with pytest.raises(ValueError, match="'random'"):
        t.RandomErasing(value="noise")


def test_random_erasing_gives_up_on_a_box_that_does_not_fit():
    assert t.RandomErasing(1, (2, 2))(np.ones((5, 5))).all()
