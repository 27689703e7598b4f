import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from tests.transforms.colour_images import noise


def five(x):
    return [x[:4, :6], x[:4, -6:], x[-4:, :6], x[-4:, -6:], x[10:14, 16:22]]


def test_five_and_ten_crops():
    x = noise()
    assert_array_equal(t.FiveCrop((4, 6))(x), five(x))
    assert_array_equal(t.TenCrop((4, 6))(x), five(x) + five(x[:, ::-1]))
    assert_array_equal(t.TenCrop((4, 6), True)(x), five(x) + five(x[::-1]))
    assert list(t.FiveCrop((4, 6))(Image.fromarray(x))) == [Image.fromarray(crop) for crop in five(x)]
    assert_array_equal(t.TenCrop((4, 6))(t.HWC2CHW()(x)), np.moveaxis(five(x) + five(x[:, ::-1]), 3, 1))
    with pytest.raises(DataError, match=r"FiveCrop.*does not fit"):
        t.FiveCrop(24)(x)


def test_a_callable_stacks_the_crops():
    op = t.Compose([t.ToPIL(), t.FiveCrop(4), lambda *crops: np.stack([t.ToTensor()(crop) for crop in crops])])
    assert op(noise()).shape == (5, 3, 4, 4)


def test_slice_patches():
    x = np.arange(15).reshape(3, 5)
    padded = [[[0, 1, 2], [5, 6, 7]], [[3, 4, 99], [8, 9, 99]], [[10, 11, 12], [99] * 3], [[13, 14, 99], [99] * 3]]
    assert_array_equal(t.SlicePatches(2, 2, fill_value=99)(x), padded)
    assert_array_equal(t.SlicePatches(2, 2, "drop")(x), [[[0, 1]], [[2, 3]], [[5, 6]], [[7, 8]]])
    assert_array_equal(t.SlicePatches()(x), x)
    assert t.SlicePatches(2, 1).output_spec(TensorSpec("uint8", (5, None))) == (TensorSpec("uint8", (3, None)),) * 2
    with pytest.raises(DataError, match="too small"):
        t.SlicePatches(4, 1)(x)
    with pytest.raises(ValueError, match="at most"):
        t.SlicePatches(1000, 1000)
