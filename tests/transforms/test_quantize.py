import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minddata import transforms as t
from minddata.core.errors import DataError
from tests.transforms.colour_images import noise


@pytest.mark.parametrize(
    ("dtype", "low", "high", "scale", "zero_point"),
    [
        ("uint8", -1, 1, 2 / 255, 128),
        ("int8", -1, 1, 2 / 255, -1),
        ("int16", -1, 32767 / 32768, 1 / 32768, 0),
        ("uint8", 0, 255, 1, 0),
        ("int8", 0, 6, 6 / 255, -128),
        ("uint8", -10, 0, 10 / 255, 255),
        ("uint8", -10, 30, 40 / 255, 64),
    ],
)
def test_a_range_gives_tensorflow_lites_parameters(dtype, low, high, scale, zero_point):
    x = np.linspace(low, high, 999)
    stored = t.Quantize(dtype, min=low, max=high)(x)
    assert (stored.dtype, stored.quantization) == (dtype, (pytest.approx(scale), zero_point))
    assert_allclose(t.Dequantize()(stored), x, atol=scale * 0.51)


def test_halves_round_away_from_zero_and_the_rest_saturates():
    stored = t.Quantize("int8", scale=0.5, zero_point=3)([0.25, -0.25, 1.25, 0.24, 1e9, -np.inf])
    assert stored.tolist() == [4, 2, 6, 3, 127, -128]
    assert_array_equal(t.Dequantize()(stored), np.float32([0.5, -0.5, 1.5, 0, 62, -65.5]), strict=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {"min": 1, "max": 2},
        {"min": -2, "max": -1},
        {"min": 0, "max": 0},
        {"min": 1, "max": -1},
        {"min": 0},
        {},
        {"scale": 1},
        {"scale": 0, "zero_point": 0},
        {"scale": 1, "zero_point": 40000},
        {"min": 0, "max": 1, "scale": 1, "zero_point": 0},
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_wrong_parameters_are_refused(dtype, arguments):
    with pytest.raises(ValueError, match="Quantize"):
        t.Quantize(dtype, **arguments)


@pytest.mark.parametrize(
    "op",
    [t.Crop((1, 1), 5), t.CenterCrop(40), t.HorizontalFlip(), t.VerticalFlip(), t.HWC2CHW(), t.Pad(1), t.ZerosLike()],
    ids=repr,
)
def test_ops_keep_the_parameters_and_zero_is_the_zero_point(op):
    stored = t.Quantize("uint8", min=-1, max=3)(noise(dtype="float32"))
    assert op(stored).quantization == stored.quantization
    assert_array_equal(t.Dequantize()(op(stored)), op(t.Dequantize()(stored)))


def test_what_has_no_meaning_is_refused():
    quantize = t.Quantize("uint8", min=0, max=1)
    for op in (quantize, t.Normalize([0], [1]), t.Rescale(1, 0), t.ToTensor()):
        with pytest.raises(DataError, match="Put Dequantize first"):
            op(quantize([[0.5]]))
    with pytest.raises(DataError, match="NaN"):
        quantize([np.nan])
    with pytest.raises(DataError, match="not quantized"):
        t.Dequantize()(np.uint8([1]))
    with pytest.raises(ValueError, match="dtype"):
        t.Quantize("int32", min=0, max=1)
