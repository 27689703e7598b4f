import io

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata.codecs import encode_jpeg, encode_png
from minddata.core.errors import DataError
from tests.codecs.image_files import noise, smooth


def opened(data):
    assert (data.ndim, data.dtype) == (1, np.uint8)
    return np.atleast_3d(np.array(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_png_holds_the_pixels_in_rgb_order(channels):
    assert_array_equal(opened(encode_png(noise(channels)[::-1], 6)), noise(channels)[::-1])


def test_png_keeps_sixteen_bits():
    deep = noise(3, np.uint16)
    assert_array_equal(cv2.imdecode(encode_png(deep, 1), cv2.IMREAD_UNCHANGED)[..., ::-1], deep, strict=True)


def test_jpeg_is_close():
    assert np.abs(opened(encode_jpeg(smooth(), 95)).astype(int) - smooth()).mean() < 2


def test_the_setting_changes_the_size():
    assert len(encode_jpeg(noise(), 20)) < len(encode_jpeg(noise(), 90))
    assert len(encode_png(smooth(), 9)) < len(encode_png(smooth(), 0))


@pytest.mark.parametrize(
    ("encode", "image", "message"),
    [
        (encode_jpeg, noise(4), "C of 1 or 3"),
        (encode_jpeg, noise(3, np.uint16), "not uint16"),
        (encode_jpeg, np.zeros((1, 70_000), np.uint8), "65,500"),
        (encode_png, noise(3, np.float32), "not float32"),
        (encode_png, np.zeros((0, 4, 3), np.uint8), "pixels a side"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(encode, image, message):
    with pytest.raises(DataError, match=message):
        encode(image, 5)
