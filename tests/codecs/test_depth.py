"""Measurements that 8 bits do not suit are refused, and are no bad files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import vision
from tests.codecs.image_files import as_data, saved, tiff


def row(values, dtype):
    return np.array(values, dtype).reshape(1, -1, 1)


XRAY = row([0, 1028, 4095], "u2")


@pytest.mark.parametrize(
    ("file", "stored", "forced"),
    [
        (saved(XRAY, "PNG"), [0, 1028, 4095], [0, 4, 16]),
        (saved(XRAY, "JPEG2000"), [0, 1028, 4095], [0, 4, 16]),
        (tiff(XRAY), [0, 1028, 4095], [0, 4, 16]),
        (as_data(b"P2 3 1 65535 0 1028 4095 "), [0, 1028, 4095], [0, 4, 16]),
        (tiff(row([200, 400, 1000], "f4")), [200, 400, 1000], [51, 102, 255]),
        (tiff(row([-1, 1], "f2")), [-1, 1], [0, 255]),
        (tiff(row([-1000, 0, 4000], "i2")), [-1000, 0, 4000], [0, 51, 255]),
        (tiff(row([0, 256], "u4")), [0, 256], [0, 255]),
    ],
)
def test_refused_with_two_ways_out(file, stored, forced, tmp_path):
    file.tofile(path := tmp_path / "scan")
    for read in vision.Decode(), vision.Decode(mode="gray"), lambda _: vision.read_image(path, "COLOR"):
        with pytest.raises(md.DataError, match=r'mode="unchanged".*force_8_bits=True') as caught:
            read(file)
        assert type(caught.value) is md.DataError
    assert vision.Decode(mode="unchanged")(file).ravel().tolist() == stored
    assert vision.Decode(mode="gray", force_8_bits=True)(file).ravel().tolist() == forced


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (saved(row([0, 4096], "u2"), "PNG"), [0, 16]),
        (saved(row([0, 0], "u2"), "PNG"), [0, 0]),
        (as_data(b"P2 2 1 4095 0 819 "), [0, 51]),
        (tiff(row([-1e-6, 0.2, 1.0001], "f4")), [0, 51, 255]),
        (tiff(row([np.nan, -3.4e38, 0.2], "f4")), [0, 0, 51]),
        (tiff(row([0, 7, 255], "i4")), [0, 7, 255]),
    ],
)
def test_what_has_a_known_scale_decodes(file, expected):
    assert_array_equal(vision.Decode(mode="gray")(file).ravel(), expected)
