import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from tests.transforms.colour_images import gap, noise

SIZES = [(9, 14), (40, 50), (30, 8)]
OPENCV = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC, "area": cv2.INTER_AREA}
PILLOW = {"nearest": "NEAREST", "linear": "BILINEAR", "cubic": "BICUBIC", "antialias": "LANCZOS", "area": "BOX"}


@pytest.fixture
def without_ipp():
    used = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    yield
    cv2.ipp.setUseIPP(used)


@pytest.mark.parametrize("mode", OPENCV)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_arrays_get_opencvs_pixels(without_ipp, mode, dtype):
    for size in SIZES:
        expected = cv2.resize(noise(dtype=dtype), size[::-1], interpolation=OPENCV[mode])
        assert_array_equal(t.Resize(size, mode)(noise(dtype=dtype)), expected, strict=True)


@pytest.mark.parametrize("mode", PILLOW)
@pytest.mark.parametrize("shape", [(23, 37), (23, 37, 3)])
def test_pil_images_and_antialias_get_pillows_pixels(mode, shape):
    image = Image.fromarray(noise(shape))
    for size in SIZES:
        expected = image.resize(size[::-1], Image.Resampling[PILLOW[mode]])
        assert t.Resize(size, mode)(image) == expected
        assert_array_equal(t.Resize(size, mode, antialias=True)(noise(shape)), expected)


def test_pilcubic_changes_the_width_first():
    for size in [*SIZES, (4, 35)]:
        expected = Image.fromarray(noise()).resize((size[1], 23)).resize(size[::-1])
        assert_array_equal(t.Resize(size, "pilcubic")(noise()), expected)


@pytest.mark.parametrize("mode", ["P", "RGBA", "1", "F", "I"])
def test_other_pil_modes(mode):
    image = Image.fromarray(noise((23, 37, 4))).convert(mode)
    result, expected = t.Resize((9, 14))(image), image.resize((14, 9), Image.Resampling.BILINEAR)
    assert result.mode == mode
    assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("shape", "size", "for_arrays", "for_pillow"),
    [((375, 500), 256, (256, 341), (256, 341)), ((21, 57), 21, (21, 56), (21, 57)), ((9, 2), 3, (13, 3), (13, 3))],
)
def test_one_number_is_the_short_side(shape, size, for_arrays, for_pillow):
    x = np.zeros(shape, np.uint8)
    assert t.Resize(size)(x).shape == t.Resize([size]).output_spec(TensorSpec("uint8", shape)).shape == for_arrays
    assert t.Resize(size, antialias=True)(x).shape == t.Resize(size)(Image.fromarray(x)).size[::-1] == for_pillow


@pytest.mark.parametrize("mode", t.Inter)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "float16", "float64"])
def test_each_channel_is_resized_on_its_own(mode, dtype):
    x, op = noise((23, 37, 6), dtype), t.Resize((9, 50), mode)
    assert op(x).dtype == dtype
    assert gap(op(x), np.dstack([op(x[..., channel]) for channel in range(6)])) <= (1e-3 if "float" in dtype else 1)
    assert gap(op(np.full((23, 37, 1), 100, dtype)), np.full((9, 50, 1), 100)) < 1e-3


def test_labels_resize_only_by_nearest():
    assert t.Resize((1, 4), "nearest")([[2**40, 1]]).tolist() == [[2**40, 2**40, 1, 1]]
    with pytest.raises(ValueError, match=r"Use Inter\.NEAREST"):
        t.Resize(4).output_spec(TensorSpec("int64", (None, None)))


def test_mistakes_are_refused():
    for size in (0, (1, 2, 3), 2.5, (4, -1)):
        with pytest.raises((TypeError, ValueError), match="Resize: size"):
            t.Resize(size)
    with pytest.raises(DataError, match="empty"):
        t.Resize(4)(np.zeros((0, 3), np.uint8))
    with pytest.raises(DataError, match="too large"):
        t.Resize(4000)(np.zeros((1, 4000), np.uint8))
    with pytest.raises(DataError, match="too large"):
        t.Resize((40_000, 40_000))(np.zeros((1, 1), np.uint8))


def test_letterbox():
    x = noise((10, 40, 3))
    expected = np.pad(t.Resize((5, 20))(x), [(7, 8), (0, 0), (0, 0)], constant_values=114)
    assert_array_equal(t.Letterbox(20, 114)(x), expected)
    assert t.Letterbox((2, 4), 9)(np.ones((500, 1), np.uint8)).tolist() == [[9, 1, 9, 9]] * 2


def test_random_resize_takes_four_modes(without_ipp):
    config.set_seed(0)
    expected = {cv2.resize(noise(), (14, 9), interpolation=flag).tobytes() for flag in OPENCV.values()}
    for image in (noise(), Image.fromarray(noise())):
        assert {t.RandomResize((9, 14))(image).tobytes() for _ in range(40)} == expected
