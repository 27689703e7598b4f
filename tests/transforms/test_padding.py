import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from tests.transforms.colour_images import noise

AROUND = [(0, 0), (1, 1), (1, 1), (0, 0)]
UNEVEN = [(0, 0), (0, 2), (1, 3), (0, 0)]

# dtype, shape, values, pairs, fill, the result's shape, and where in the flat result the values land.
AXIS_CASES = [
    ("float32", (1, 2, 2, 1), [1, 2, 3, 4], [(1, 1), (0, 0), (1, 1), (0, 0)], 0, (3, 2, 4, 1), [9, 10, 13, 14]),
    ("float32", (1, 2, 2, 1), [1, 2, 3, 4], AROUND, 0, (1, 4, 4, 1), [5, 6, 9, 10]),
    ("float32", (1, 2, 2, 1), [1, 2, 3, 4], AROUND, 5, (1, 4, 4, 1), [5, 6, 9, 10]),
    ("int32", (1, 2, 2, 1), [1, 2, 3, 4], AROUND, 5, (1, 4, 4, 1), [5, 6, 9, 10]),
    ("float32", (1, 0, 2, 1), [], AROUND, 0, (1, 2, 4, 1), []),
    ("float32", (1, 2, 0, 1), [], AROUND, 0, (1, 4, 2, 1), []),
    ("float32", (2,), [2, 3], [(1, 2)], 0, (5,), [1, 2]),
    ("float32", (0,), [], [(1, 2)], 0, (3,), []),
    ("float32", (1, 2, 3, 1), range(1, 7), [(1, 0), (0, 2), (0, 3), (0, 0)], 0, (2, 4, 6, 1), [24, 25, 26, 30, 31, 32]),
    ("float32", (1, 2, 3, 1), range(1, 7), UNEVEN, 0, (1, 4, 7, 1), [1, 2, 3, 8, 9, 10]),
    ("float32", (1, 1, 2, 1), [3, 3], [(0, 1), (0, 0), (0, 0), (0, 1)], 5, (2, 1, 2, 2), [0, 2]),
    ("float32", (1, 1, 2, 1, 1), [3, 3], [(0, 1), (0, 0), (1, 1), (0, 0), (0, 1)], 5, (2, 1, 4, 1, 2), [2, 4]),
    ("int32", (1, 2, 2, 1, 1), [1, 2, 3, 4], [*AROUND, (1, 1)], 5, (1, 4, 4, 1, 3), [16, 19, 28, 31]),
    ("float32", (1, 2, 2, 1, 1), [1, 2, 3, 4], [*AROUND, (1, 1)], 5, (1, 4, 4, 1, 3), [16, 19, 28, 31]),
    ("float32", (1, 2, 2, 0), [], [(0, 0), (1, 1), (0, 0), (1, 1)], 5, (1, 4, 2, 2), []),
    ("float32", (1, 2, 2, 0), [], AROUND, 5, (1, 4, 4, 0), []),
    ("int64", (1,) * 8, [7], [(0, 1)] * 8, -1, (2,) * 8, [0]),
    ("bool", (), [True], [], 0, (), [0]),
]


def both_pads(x, pairs, fill):
    """With the pairs and the value fixed in the op, and given as inputs."""
    results = [t.Pad(pairs, fill)(x), t.DynamicPad()(x, np.int32(pairs).reshape(-1, 2), fill)]
    return results if fill else [*results, t.Pad(pairs)(x), t.DynamicPad()(x, np.int64(pairs).reshape(-1, 2))]


@pytest.mark.parametrize(("dtype", "shape", "values", "pairs", "fill", "new_shape", "places"), AXIS_CASES)
def test_each_axis(dtype, shape, values, pairs, fill, new_shape, places):
    expected = np.full(new_shape, fill, dtype)
    expected.reshape(-1)[places] = values
    for result in both_pads(np.array(values, dtype).reshape(shape), pairs, fill):
        assert_array_equal(result, expected, strict=True)
    assert t.Pad(pairs, fill).output_spec(TensorSpec(dtype, shape)) == TensorSpec(dtype, new_shape)


@pytest.mark.parametrize(("dtype", "high"), [("uint8", 1), ("int8", 1), ("int16", 32767 / 32768)])
@pytest.mark.parametrize("fill", [0, -0.5])
@pytest.mark.parametrize(("width", "pairs"), [(2, AROUND), (3, UNEVEN)])
def test_a_quantized_tensor_is_padded_with_a_real_number(dtype, high, fill, width, pairs):
    x = np.float32([-0.8, 0.2, 0.9, 0.7, 0.1, -0.3][: 2 * width]).reshape(1, 2, width, 1)
    stored = t.Quantize(dtype, min=-1, max=high)(x)
    for result in both_pads(stored, pairs, fill):
        assert (result.dtype, result.quantization) == (dtype, stored.quantization)
        assert_allclose(t.Dequantize()(result), np.pad(x, pairs, constant_values=fill), atol=(high + 1) / 255)


def test_a_quantized_fill_input_stands_for_its_real_number():
    stored, fill = t.Quantize("uint8", scale=0.5, zero_point=10)([1]), t.Quantize("int8", scale=2, zero_point=1)([4])
    assert t.DynamicPad()(stored, [[1, 0]], fill).tolist() == [18, 12]


@pytest.mark.parametrize(
    ("shape", "pairs", "words"),
    [
        ((1,) * 9, [(1, 1)] * 9, "at most 8 dimensions"),
        ((1, 1, 2, 1), [(1, 1), (2, 2), (3, 3)], "3 pairs"),
        ((1, 1, 2, 1), [(0, 0), (1, -1), (2, -1), (0, 0)], "at least 0"),
        ((), [(0, 0), (1, 1), (1, 1)], "3 pairs"),
        ((2,), [(1, 1, 1)], "2 values"),
    ],
)
def test_wrong_pairs_are_refused(shape, pairs, words):
    with pytest.raises((ValueError, DataError), match=words):
        t.Pad(pairs)(np.zeros(shape))
    with pytest.raises(DataError, match=f"DynamicPad.*{words}"):
        t.DynamicPad()(np.zeros(shape), pairs)


@pytest.mark.parametrize("padding", [-1, (1, 2, 3), (1, -2), 1.5, "1", None, True])
def test_wrong_sides_are_refused_at_once(padding):
    with pytest.raises((TypeError, ValueError), match="Pad: padding"):
        t.Pad(padding)


@pytest.mark.parametrize(
    ("dtype", "fill"), [("uint8", 256), ("uint8", -1), ("int8", 128), ("int32", 0.5), ("float16", 1e6), ("bool", 2)]
)
def test_a_fill_that_the_dtype_cannot_hold_is_refused(dtype, fill):
    for op in (t.Pad(1, fill), t.Pad([(1, 1)] * 2, fill), t.PadEnd([3, 3], fill), t.PadToSize(3, None, fill)):
        with pytest.raises(ValueError, match="cannot hold"):
            op.output_spec(TensorSpec(dtype, (None, None)))
        with pytest.raises(DataError, match="cannot hold"):
            op(np.zeros((2, 2), dtype))


def test_a_fill_outside_the_quantized_range_is_refused():
    stored = t.Quantize("uint8", min=-1, max=1)([0])
    assert [t.Pad([(1, 0)], fill)(stored)[0] for fill in (-1, 1)] == [0, 255]
    with pytest.raises(DataError, match="outside the range"):
        t.Pad([(1, 0)], 1.1)(stored)


@pytest.mark.parametrize("mode", t.Border)
@pytest.mark.parametrize(
    ("padding", "pairs"), [(2, [(2, 2), (2, 2)]), ((1, 3), [(3, 3), (1, 1)]), ((9, 2, 0, 7), [(2, 7), (9, 0)])]
)
def test_sides_in_every_mode_dtype_and_channel_count(mode, padding, pairs):
    for dtype in ("uint8", "int64", "float16", "bool"):
        for shape in ((3, 4), (3, 4, 1), (3, 4, 3), (3, 4, 7)):
            x = noise(shape).astype(dtype)
            expected = np.pad(x, (*pairs, (0, 0))[: x.ndim], mode.value)
            assert_array_equal(t.Pad(padding, 0, mode)(x), expected, strict=True)


def test_colours():
    assert t.Pad((1, 0, 0, 0), (1, 2, 3))(np.full((2, 1, 3), 9)).tolist() == [[[1, 2, 3], [9, 9, 9]]] * 2
    assert t.Pad((1, 0, 0, 0), (1, 2, 3))([[9]]).tolist() == [[1, 9]]
    assert t.Pad(1, 7)(Image.new("RGBA", (1, 1))).getpixel((0, 0)) == (7, 7, 7, 255)
    assert np.isnan(t.Pad(1, np.nan)([[1.0]])[0, 0])
    with pytest.raises(DataError, match="3 values, but the image has 4 channels"):
        t.Pad(1, (1, 2, 3))(np.zeros((2, 2, 4)))


def test_sides_follow_the_layout():
    x = noise((2, 10, 12, 3))
    expected = np.pad(x, [(0, 0), (2, 2), (1, 1), (0, 0)])
    assert_array_equal(t.Pad((1, 2))(x), expected)
    assert_array_equal(t.Pad((1, 2))(t.HWC2CHW()(x)), expected.transpose(0, 3, 1, 2))
    with pytest.raises(DataError, match="looks channels-first"):
        t.Pad(1)(np.zeros((3, 10, 12)))


def test_a_huge_pad_is_refused_before_it_is_made():
    with pytest.raises(DataError, match="too large"):
        t.Pad(10**6)([[1]])


def test_only_dynamic_pad_takes_several_inputs():
    assert t.Pad(1).one_to_one()
    assert not t.DynamicPad().one_to_one()
    with pytest.raises(DataError, match="one number"):
        t.DynamicPad()([1], [[1, 1]], [1, 2])


@pytest.mark.parametrize(
    ("size", "window", "stride", "mode", "expected"),
    [
        (10, 5, 1, "valid", (0, 0)),
        (10, 5, 3, "valid", (0, 0)),
        (10, 7, 1, "same", (3, 3)),
        (10, 6, 1, "same", (2, 3)),
        (10, 7, 3, "same", (3, 3)),
        (10, 6, 4, "same", (2, 2)),
        (10, 1, 1, "same", (0, 0)),
        (10, 20, 1, "same", (9, 10)),
        (4, 1, 2, "same", (0, 0)),
    ],
)
def test_window_padding(size, window, stride, mode, expected):
    assert t.make_padding([size, 3], [window, 1], [stride, 1], mode) == [expected, (0, 0)]
    x = np.ones((size, size))
    assert_array_equal(t.PadToWindow(window, stride, mode)(x), np.pad(x, [expected] * 2))
    assert_array_equal(t.PadToWindow((1, window), (1, stride), mode)(x), np.pad(x, [(0, 0), expected]))


@pytest.mark.parametrize("arguments", [([4], [1, 1], [1], "same"), ([4], [1], [0], "same"), ([4], [1], [1], "full")])
def test_wrong_window_arguments(arguments):
    with pytest.raises(ValueError, match="must"):
        t.make_padding(*arguments)


def test_pad_to_size():
    x = np.ones((1, 2), int)
    assert_array_equal(t.PadToSize((4, 5))(x), np.pad(x, [(1, 2), (1, 2)]))
    assert_array_equal(t.PadToSize((4, 5), (3, 0), 7)(x), np.pad(x, [(3, 0), (0, 3)], constant_values=7))
    assert_array_equal(t.PadToSize(4, 0)(x), np.pad(x, [(0, 3), (0, 2)]))
    for op in (t.PadToSize(1), t.PadToSize(4, 3)):
        with pytest.raises(DataError, match="does not fit"):
            op(x)


def test_pad_to_multiple():
    x = noise((5, 8, 3))
    assert_array_equal(t.PadToMultiple(4)(x), np.pad(x, [(0, 3), (0, 0), (0, 0)]))
    assert_array_equal(t.PadToMultiple((5, 3), 0, "edge")(x), np.pad(x, [(0, 0), (0, 1), (0, 0)], "edge"))
    assert t.PadToMultiple(4).output_spec(TensorSpec("uint8", (None, 5, 3))).shape == (None, 8, 3)


def test_pad_end():
    assert t.PadEnd([None, 3], 9)([[1], [2]]).tolist() == [[1, 9, 9], [2, 9, 9]]
    assert t.PadEnd([2])(["a"]).tolist() == ["a", ""]
    assert t.PadEnd([2], "pad")(np.array([b"a"])).tolist() == [b"a", b"pad"]
    assert t.PadEnd([2], "pad").output_spec(TensorSpec("U1", (1,))).dtype == t.PadEnd([2], "pad")(["a"]).dtype == "U3"
    assert_array_equal(t.PadEnd([2], 0.5)(np.int32(5)), np.int32(5), strict=True)
    with pytest.raises(DataError, match="larger than pad_shape"):
        t.PadEnd([1])([1, 2])
    with pytest.raises(DataError, match="as many dimensions"):
        t.PadEnd([2, 2])([1, 2])
    with pytest.raises(TypeError, match="one number"):
        t.PadEnd([2], [1, 2])
