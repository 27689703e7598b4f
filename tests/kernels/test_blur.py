"""The blur kernel, against the plain ops, which call OpenCV."""

import cv2
import numpy as np
import pytest

from minddata import transforms as T
from minddata.transforms.colour.blur import BlurInFloats
from tests.kernels.steps import assert_fused_and_equal, is_fused


def test_with_weights_of_8_bits():
    rng = np.random.default_rng(0)
    for _ in range(150):
        reaches = rng.integers(0, rng.choice([3, 12, 40]), 2)
        shape = *(reaches[::-1] + rng.integers(1, 50, 2)), rng.choice([1, 3])
        sigma = [None, rng.uniform(0.1, 3), rng.uniform(0, 200, 2).tolist()][rng.integers(3)]
        blur = T.GaussianBlur((2 * reaches + 1).tolist(), sigma)
        assert_fused_and_equal(rng.integers(0, 256, shape, np.uint8), [], blur)


def test_in_floats():
    """A wide blur of two colours in turn often comes to a half, where the order of the roundings shows."""
    rng = np.random.default_rng(0)
    for _ in range(100):
        height, width, run = rng.integers(12, 50), 32 * rng.integers(1, 4), rng.choice([2, 32])
        image = np.tile(rng.integers(0, 256, (run, run, rng.choice([1, 3])), np.uint8), (25, 48, 1))[:height, :width]
        sides, sigma = (23, 23), rng.uniform(1.8, 2)
        if run > 2:
            sides, sigma = tuple((2 * rng.integers(0, 12, 2) + 1).tolist()), rng.uniform(0.1, 2)
        assert_fused_and_equal(image.copy(), [], BlurInFloats(sides, sigma))


def test_a_crop_after_a_blur_sees_the_whole_image():
    image = np.random.default_rng(0).integers(0, 256, (40, 70, 3), np.uint8)
    blur, crop = T.GaussianBlur(5), T.Crop((3, 9), (20, 33))
    assert_fused_and_equal(image, [], T.AdjustHue(0.1), blur, crop, blur, T.Invert(), blur)


QUARTERS = (2 * np.log(2)) ** -0.5


@pytest.mark.parametrize(
    ("shape", "blur"),
    [
        ((3, 40, 3), T.GaussianBlur(7)),
        ((40, 3, 3), T.GaussianBlur(7)),
        ((40, 40, 3), BlurInFloats((7, 7), 1.0)),
        ((40, 32, 3), BlurInFloats((3, 3), QUARTERS)),
    ],
    ids=["mirrored twice down", "mirrored twice across", "a rest of a row", "weights of 8 bits"],
)
def test_what_opencv_does_in_another_way_is_left_to_it(shape, blur):
    assert cv2.getGaussianKernel(3, QUARTERS, cv2.CV_32F).ravel().tolist() == [0.25, 0.5, 0.25]
    assert not is_fused(np.zeros(shape, np.uint8), blur)
