import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minddata.codecs.orientation import exif_orientation, inverse_orientation, make_upright, stored_window

UPRIGHT = {
    1: [[1, 2, 3], [4, 5, 6]],
    2: [[3, 2, 1], [6, 5, 4]],
    3: [[6, 5, 4], [3, 2, 1]],
    4: [[4, 5, 6], [1, 2, 3]],
    5: [[1, 4], [2, 5], [3, 6]],
    6: [[4, 1], [5, 2], [6, 3]],
    7: [[6, 3], [5, 2], [4, 1]],
    8: [[3, 6], [2, 5], [1, 4]],
}


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("channels", [(), (1,), (3,), (5,)])
def test_make_upright_and_back(orientation, dtype, channels):
    stored, expected = (np.multiply.outer(UPRIGHT[key], np.ones(channels)).astype(dtype) for key in (1, orientation))
    upright = make_upright(stored, orientation)
    assert_array_equal(upright, expected, strict=True)
    assert_array_equal(make_upright(upright, inverse_orientation(orientation)), stored)


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_stored_window(orientation):
    upright = np.array(UPRIGHT[orientation])
    top, left, height, width = stored_window((1, 0, 1, 2), upright.shape, orientation)
    assert {*np.array(UPRIGHT[1])[top : top + height, left : left + width].flat} == {*upright[1, :2]}


@pytest.mark.parametrize(("mark", "order"), [(b"II", "<"), (b"MM", ">")])
@pytest.mark.parametrize(("value", "expected"), [(6, 6), (0, 1), (9, 1)])
def test_exif_orientation(mark, order, value, expected):
    exif = mark + struct.pack(order + "HIHHHIH", 42, 8, 1, 0x0112, 3, 1, value)
    assert exif_orientation(exif) == expected
    assert exif_orientation(exif[:-3]) == 1
