from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from tests.transforms.colour_images import noise

MEAN, STD = [121.0, 115.0, 100.0], [70.0, 68.0, 71.0]


def normalized(x, mean=MEAN, std=STD):
    return (np.float32(x) - np.float32(mean)) / np.float32(std)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int64", "float16", "float64"])
@pytest.mark.parametrize("shape", [(9, 11, 3), (2, 9, 11, 3), (2, 2, 9, 11, 3), (0, 4, 3)])
def test_normalize_divides_in_float32(dtype, shape):
    x = noise(shape).astype(dtype)
    assert_array_equal(t.Normalize(MEAN, STD)(x), normalized(x), strict=True)
    assert_array_equal(t.Normalize([3], [7])(x), normalized(x, 3, 7), strict=True)
    assert_array_equal(t.Normalize(MEAN, STD, False)(np.moveaxis(x, -1, -3)), np.moveaxis(normalized(x), -1, -3))


def test_normalize_takes_pil_and_flat_images_and_leaves_floats_alone():
    assert_array_equal(t.Normalize(MEAN, STD)(Image.fromarray(noise())), normalized(noise()), strict=True)
    x = np.float32([[3, 5]])
    assert (t.Normalize([1], [2])(x).tolist(), x.tolist()) == ([[1, 2]], [[3, 5]])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("shape", [(9, 11, 3), (2, 9, 11, 3)])
def test_normalize_pad(dtype, shape):
    x = noise(shape)
    expected = np.concatenate([normalized(x), np.zeros((*shape[:-1], 1))], -1).astype(dtype)
    op = t.NormalizePad(MEAN, STD, dtype)
    assert op.one_to_one()
    assert_array_equal(op(x), expected, strict=True)
    assert op.output_spec(TensorSpec("uint8", shape)).shape == expected.shape
    assert_array_equal(t.NormalizePad(MEAN, STD, dtype, False)(t.HWC2CHW()(x)), np.moveaxis(expected, -1, -3))


def test_normalize_pad_keeps_each_pixel_together():
    result = t.NormalizePad([0], [1])(np.arange(1, 13).reshape(2, 2, 3))
    assert result.reshape(4, 4).tolist() == [[1, 2, 3, 0], [4, 5, 6, 0], [7, 8, 9, 0], [10, 11, 12, 0]]


@pytest.mark.parametrize(
    ("shape", "is_hwc", "expected"),
    [
        ((5, 6), True, (5, 6, 2)),
        ((5, 6), False, (2, 5, 6)),
        ((5, 6, 1), True, (5, 6, 2)),
        ((5, 6, 7), True, (5, 6, 8)),
        ((1, 5, 6), False, (2, 5, 6)),
    ],
)
def test_normalize_pad_takes_any_channel_count(shape, is_hwc, expected):
    op = t.NormalizePad([1], [2], is_hwc=is_hwc)
    assert op(np.ones(shape)).shape == op.output_spec(TensorSpec("float64", shape)).shape == expected


@pytest.mark.parametrize("kind", [t.Normalize, t.NormalizePad])
def test_any_finite_mean_and_positive_std_will_do(kind):
    x = np.int32([[[-1000, 50000]]])
    assert kind([-600, 30000], [400, 10000])(x)[0, 0, :2].tolist() == [-1, 2]


def test_float16_overflows_to_infinity_where_the_range_is_ignored():
    assert t.NormalizePad([0], [1e-3], "float16")(t.IgnoreRange()([[255]])).tolist() == [[[np.inf, 0]]]


@pytest.mark.parametrize("kind", [t.Normalize, t.NormalizePad])
def test_mistakes_are_refused(kind):
    for mean, std in [([1], [0]), ([1], [-1]), ([1e39], [1]), ([1, 2], [1]), ([], []), ([np.nan], [1]), (1, 1)]:
        with pytest.raises((TypeError, ValueError), match=kind.__name__):
            kind(mean, std)
    with pytest.raises(DataError, match=r"3 values, but .* has 4 channels"):
        kind(MEAN, STD)(np.zeros((2, 2, 4)))
    with pytest.raises(DataError, match="is_hwc=False"):
        kind(MEAN, STD)(t.ToTensor()(noise((3, 3, 3))))
    with pytest.raises(DataError, match="needs numbers"):
        kind([0], [1])([["a"]])


def test_normalize_pad_makes_only_floats():
    with pytest.raises(ValueError, match="float16"):
        t.NormalizePad(MEAN, STD, "int8")


def test_rescale_rounds_once():
    rescale, shift = (Fraction(float(np.float32(value))) for value in (1 / 255, -0.3))
    expected = np.float32([float(level * rescale + shift) for level in range(256)])
    assert_array_equal(t.Rescale(1 / 255, -0.3)(np.arange(256, dtype=np.uint8)), expected, strict=True)


def test_float64_keeps_its_precision_until_the_end():
    assert t.Rescale(1, -1)([1 + 2.0**-40]).tolist() == [2.0**-40]
    x = noise(dtype="float64") * 255
    assert_array_equal(t.ToTensor()(x), np.float32(x * np.float32(1 / 255)).transpose(2, 0, 1), strict=True)


def test_to_tensor():
    expected = (np.float32(noise()) * np.float32(1 / 255)).transpose(2, 0, 1)
    for image in (noise(), Image.fromarray(noise())):
        assert_array_equal(t.ToTensor()(image), expected, strict=True)
    assert_array_equal(t.ToTensor("float16")(noise()), expected.astype("float16"), strict=True)
    assert t.ToTensor()(noise((4, 5))).shape == (1, 4, 5)
    with pytest.raises(DataError, match="channels-first already"):
        t.ToTensor()(t.ToTensor()(noise()))
