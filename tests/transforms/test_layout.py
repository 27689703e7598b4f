import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core.errors import DataError
from tests.transforms.colour_images import noise


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int64"])
def test_hwc2chw(dtype):
    x = noise((2, 5, 6, 7)).astype(dtype)
    assert_array_equal(t.HWC2CHW()(x), x.transpose(0, 3, 1, 2), strict=True)
    assert_array_equal(t.HWC2CHW()(x[0]), x[0].transpose(2, 0, 1), strict=True)
    assert_array_equal(t.HWC2CHW()(x[0, 0]), x[0, 0], strict=True)
    assert t.HWC2CHW()(x).flags.c_contiguous


def test_hwc2chw_gives_arrays_and_runs_once():
    assert isinstance(t.HWC2CHW()(Image.new("L", (2, 2))), np.ndarray)
    with pytest.raises(DataError, match="channels-first already"):
        t.HWC2CHW()(t.HWC2CHW()(noise()))
    with pytest.raises(DataError, match="put Decode first"):
        t.HWC2CHW()(b"bytes")


@pytest.mark.parametrize(
    ("data_type", "values", "expected"),
    [
        ("uint8", [300, -1], np.uint8([44, 255])),
        (np.uint8, [300.7, -1.2] * 20, np.uint8([44, 255] * 20)),
        ("int32", [1.9, -1.9], np.int32([1, -1])),
        (float, [1], np.float64([1])),
        ("float16", [65519, 0.1], np.float16([65504, 0.1])),
        ("bool", [0, 0.5], np.array([False, True])),
        ("int32", ["12"], np.int32([12])),
    ],
)
def test_type_cast(data_type, values, expected):
    assert_array_equal(t.TypeCast(data_type)(values), expected, strict=True)


@pytest.mark.parametrize("data_type", ["bfloat16", None, object, 3])
def test_unknown_types_are_refused(data_type):
    with pytest.raises(TypeError, match="TypeCast: data_type"):
        t.TypeCast(data_type)


@pytest.mark.parametrize(
    "x",
    [
        np.float32([[-2, -1, 0], [1, 2, 3]]),
        np.int32([-2, -1, 0, 3]).reshape(1, 2, 2, 1),
        np.int64([-2, -1, 0, 3]).reshape(1, 2, 2, 1),
        np.float16([np.nan, np.inf]),
        np.zeros((0, 2), bool),
        np.array(4),
    ],
)
def test_zeros_like(x):
    assert_array_equal(t.ZerosLike()(x), np.zeros(x.shape, x.dtype), strict=True)
