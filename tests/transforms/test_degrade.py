import collections

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import transforms as t
from tests.transforms.colour_images import photo

RGB = photo(size=(64, 48))


@pytest.fixture(autouse=True)
def seeded(default_settings):
    md.config.set_seed(0)


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 65535), ("float32", 255)])
def test_noise_is_in_levels_of_255(dtype, white):
    grey = np.full((200, 200, 3), white / 2).astype(dtype)
    noise = (t.GaussianNoise(10)(grey).astype(float) - grey) * 255 / white
    assert (noise.mean(), noise.std()) == pytest.approx((0, 10), abs=0.1)
    assert np.ptp(t.GaussianNoise(10, per_channel=False)(grey), axis=2).max() == 0
    assert not np.array_equal(t.GaussianNoise(10)(grey), t.GaussianNoise(10)(grey))


def test_a_motion_blur_spreads_a_point_along_a_line_through_it():
    streaks = [np.asarray(t.MotionBlur((4, 9))(np.pad([[1.0]], 9))) for _ in range(60)]
    assert {int((streak > 1e-6).sum()) for streak in streaks} == {5, 7, 9}
    assert len({streak.tobytes() for streak in streaks}) > 20
    for streak in streaks:
        assert streak.sum() == pytest.approx(1)
        assert np.allclose(streak, streak[::-1, ::-1])
    with pytest.raises(ValueError, match="odd"):
        t.MotionBlur(4)


def test_pinned_ranges_give_opencvs_pixels():
    assert_array_equal(t.RandomGaussianBlur(1.5)(RGB), cv2.GaussianBlur(RGB, (11, 11), 1.5))
    _, file = cv2.imencode(".jpg", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 30])
    assert_array_equal(t.JpegCompression(30)(RGB), cv2.imdecode(file, cv2.IMREAD_COLOR)[..., ::-1])


def test_clahe_equalizes_the_lightness():
    equalized, lab = cv2.createCLAHE(2, (3, 2)).apply, cv2.cvtColor(RGB, cv2.COLOR_RGB2Lab)
    for grey in RGB[..., 0].copy(), RGB[..., 0] * np.uint16(200):
        assert_array_equal(t.CLAHE(2, (2, 3))(grey), equalized(grey))
    lab[..., 0] = equalized(lab[..., 0].copy())
    assert_array_equal(t.CLAHE(2, (2, 3))(RGB), cv2.cvtColor(lab, cv2.COLOR_Lab2RGB))


def test_a_weighted_choice():
    op = t.RandomChoice([t.Fill(value) for value in range(4)], weights=[0, 1, 3, 0])
    counts = collections.Counter(op([9]).item() for _ in range(2000))
    assert counts == {1: pytest.approx(500, abs=60), 2: pytest.approx(1500, abs=60)}
    for weights in [1], [0, 0], [1, -1]:
        with pytest.raises(ValueError, match="weights"):
            t.RandomChoice([t.Invert(), t.Equalize()], weights=weights)
