import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from minddata import Recipe
from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.vision import c_transforms
from tests.transforms.colour_images import gap, noise, photo

PLACES = np.dstack([*np.mgrid[:40, :60][::-1], np.ones((40, 60))]).astype(np.float32)
CORNERS = [(0, 0), (59, 0), (59, 39), (0, 39)]
TILTED = [(5, 3), (50, 1), (58, 35), (2, 39)]


def inverse_of(op):
    """The 2 x 3 matrix from output to input, measured on an image of (x, y, 1)."""
    result = op(PLACES)
    rows, columns = np.nonzero(abs(result[..., 2] - 1) < 1e-6)
    outputs = np.column_stack([columns, rows, np.ones(len(rows))])
    return np.linalg.lstsq(outputs, result[rows, columns, :2])[0].T


@pytest.mark.parametrize(
    ("op", "expected"),  # As measured on MindSpore 2.10.
    [
        (t.Affine(0, (0.1, 0.21), 1, 0, "linear"), [[1, 0, -6], [0, 1, -8.406]]),
        (t.Affine(30, (0, 0), 1, 0, "linear"), [[0.866, 0.5, -5.8], [-0.5, 0.866, 17.362]]),
        (t.Affine(0, (0, 0), 2, 0, "linear"), [[0.5, 0, 14.75], [0, 0.5, 9.75]]),
        (t.Affine(0, (0, 0), 1, 20, "linear"), [[1, 0.364, -7.097], [0, 1, 0]]),
        (t.Affine(0, (0, 0), 1, (0, 20), "linear"), [[1, 0, 0], [0.364, 1, -10.738]]),
        (t.Affine(30, (0.1, 0.21), 1.3, (10, 20), "linear"), [[0.641, 0.527, -7.956], [-0.142, 0.806, 2.055]]),
        (t.Rotate(30, "linear"), [[0.866, -0.5, 13.7], [0.5, 0.866, -12.138]]),
        (t.Rotate(30, "linear", True), [[0.866, -0.5, 14.685], [0.5, 0.866, -25.799]]),
        (t.Rotate(30, "linear", False, (10, 5)), [[0.866, -0.5, 3.839], [0.5, 0.866, -4.331]]),
        (t.Rotate(30, "linear", True, (10, 5)), [[0.866, -0.5, 4.824], [0.5, 0.866, -17.992]]),
        (t.RandomAffine(0, (0.11, 0.11, 0.21, 0.21), resample="linear"), [[1, 0, -6.594], [0, 1, -8.406]]),
    ],
    ids=repr,
)
def test_geometry(op, expected):
    assert_allclose(inverse_of(op), expected, atol=2e-3)


@pytest.mark.parametrize("mode", t.Inter)
@pytest.mark.parametrize("turns", [0, 1, 2, -1, 5])
def test_quarter_turns_lose_nothing(mode, turns):
    assert_array_equal(t.Rotate(90 * turns, mode, expand=True)(noise()), np.rot90(noise(), turns))


def test_the_expanded_size_is_known_early():
    assert t.Rotate(30, expand=True).output_spec(TensorSpec("uint8", (40, 60))).shape == (65, 72)
    assert t.Rotate(30, expand=True).output_spec(TensorSpec("uint8", (None, 60))).shape == (None, None)


@pytest.mark.parametrize(("mode", "flag"), [("linear", cv2.INTER_LINEAR), ("cubic", cv2.INTER_CUBIC)])
def test_blending_is_opencvs(mode, flag):
    x = cv2.GaussianBlur(photo(size=(60, 40)), (5, 5), 0)
    matrix = cv2.getPerspectiveTransform(np.float32(CORNERS), np.float32(TILTED))
    expected = cv2.warpPerspective(x, matrix, (60, 40), flags=flag)
    assert gap(t.Perspective(CORNERS, TILTED, mode)(x)[8:32, 8:48], expected[8:32, 8:48]) <= 1


def test_perspective_takes_each_start_point_to_its_end_point():
    result = t.Perspective(CORNERS, TILTED)(PLACES)
    assert [tuple(result[y, x, :2]) for x, y in TILTED] == CORNERS


def test_the_fill_keeps_its_order():
    for op in (t.Rotate(45, fill_value=(1, 2, 3)), t.RandomRotation((45, 45), fill_value=(1, 2, 3))):
        assert op(noise())[0, 0].tolist() == [1, 2, 3]
    op = t.RandomAffine((45, 45), fill_value=(1, 2, 3))
    assert op(Image.fromarray(noise())).getpixel((0, 0)) == (1, 2, 3)
    assert t.Rotate(45)(t.Quantize("uint8", min=-1, max=1)(np.ones((9, 9))))[0, 0] == 128


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint16", "float16", "uint32"])
@pytest.mark.parametrize("channels", [1, 3, 6])
def test_nearest_takes_any_dtype(dtype, channels):
    x, op = noise((23, 37, channels)) % 2, t.Affine(25, (0.1, 0), 0.8, 5, fill_value=1)
    assert_array_equal(op(x.astype(dtype)), op(x).astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "float16", "float64"])
def test_blending_takes_any_channel_count(dtype):
    x, op = noise((23, 37, 6)) // 2, t.Rotate(25, "linear", fill_value=range(6))
    result = op(x.astype(dtype))
    assert (result.dtype, result[0, 0].tolist()) == (dtype, [0, 1, 2, 3, 4, 5])
    assert gap(result[..., 5], t.Rotate(25, "linear", fill_value=5)(np.float32(x[..., 5]))) <= 0.51


def test_places_far_outside_stay_outside():
    x = np.ones((101, 101), np.uint8)
    for mode in ("nearest", "linear"):
        assert np.argwhere(t.Affine(0, (0, 0), 1 / 8192, 0, mode)(x)).tolist() == [[50, 50]]


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
@pytest.mark.parametrize("name", ["NEAREST", "BILINEAR"])
def test_random_rotation_of_a_pil_image_is_pillows(mode, name):
    image = Image.fromarray(noise()).convert(mode)
    fill = {"RGB": (0, 0, 0), "RGBA": (0, 0, 0, 255)}.get(mode, 0)
    for degrees, expand, centre in [(20, False, None), (-70, True, None), (90, True, None), (20, True, (4, 9))]:
        result = t.RandomRotation((degrees, degrees), name, expand, centre)(image)
        assert result.mode == mode
        assert_array_equal(result, image.rotate(degrees, Image.Resampling[name], expand, centre, fillcolor=fill))


def test_affine_and_rotate_treat_a_pil_image_as_an_array():
    for op in (t.Rotate(20, "linear"), t.Affine(20, (0, 0), 1, 0)):
        assert op(Image.fromarray(noise())) == Image.fromarray(op(noise()))


def test_random_ranges():
    x = TensorSpec("uint8", (40, 60, 3))
    op = t.RandomAffine(30, (0.1, 0.2, 0, 0), (0.5, 2), (0, 5, -20, -10))
    drawn = [op.choose(x, RandomStream(key))[0] for key in range(500)]
    amounts = np.array([[op.degrees, *op.translate, op.scale, *op.shear] for op in drawn])
    assert amounts.min(0) == pytest.approx([-30, 0.1, 0, 0.5, 0, -20], rel=0.05, abs=0.05)
    assert amounts.max(0) == pytest.approx([30, 0.2, 0, 2, 5, -10], rel=0.05)
    angles = [t.RandomRotation(360).choose(x, RandomStream(key))[0].degrees for key in range(500)]
    assert np.quantile(angles, [0, 0.5, 1]) == pytest.approx([0, 180, 360], abs=25)


def test_two_numbers_move_a_pil_image_both_ways():
    config.set_seed(0)
    image = Image.fromarray(np.pad(np.uint8([[1]]), 2))
    places = {tuple(np.argwhere(t.RandomAffine(0, (0.2, 0.4))(image))[0] - 2) for _ in range(200)}
    assert places == {(row, column) for row in range(-2, 3) for column in range(-1, 2)}


def test_random_perspective_pulls_each_corner_inwards():
    op, x = t.RandomPerspective(0.5, 0.7), TensorSpec("uint8", (40, 60, 3))
    pulls = [np.subtract(tilt.end_points, CORNERS) for key in range(500) for tilt in op.choose(x, RandomStream(key))]
    assert len(pulls) / 500 == pytest.approx(0.7, abs=0.06)
    inwards = np.array(pulls) * [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    assert (inwards.min(0).tolist(), inwards.max(0).tolist()) == ([[0, 0]] * 4, [[15, 10]] * 4)
    assert t.RandomPerspective(1, 1)(np.uint8([[7, 8]])).tolist() == [[7, 8]]


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (t.Affine, (0, (5, 0), 1, 0)),
        (t.Affine, (0, (0, 0), 0, 0)),
        (t.Rotate, (np.nan,)),
        (t.Perspective, (CORNERS, [(0, 0), (1, 1), (2, 2), (0, 5)])),
        (t.Perspective, (CORNERS, CORNERS[:3])),
        (t.RandomRotation, (-5,)),
        (t.RandomRotation, ((5, 1),)),
        (t.RandomAffine, (0, None, (0, 0))),
        (t.RandomAffine, (0, None, None, (1, 2, 3))),
        (t.RandomAffine, (0, None, None, (1, 2, 4, 3))),
    ],
)
def test_wrong_arguments(kind, arguments):
    with pytest.raises(ValueError, match=f"^{kind.__name__}: "):
        kind(*arguments)


@pytest.mark.parametrize(
    ("x", "words"),
    [(np.zeros((4, 4), int), "cannot blend"), (np.zeros((0, 4)), "empty"), (np.zeros((1, 40000)), "limit is 32766")],
)
def test_wrong_images(x, words):
    for op in (t.Rotate(5, "linear"), t.RandomAffine(5, resample="linear"), t.Perspective(CORNERS, TILTED)):
        with pytest.raises(ValueError, match=words):
            op.output_spec(TensorSpec(x.dtype, x.shape))
        with pytest.raises(DataError, match=words):
            op(x)


@pytest.mark.filterwarnings("error")
def test_a_translate_that_only_moves_right_is_refused():
    row, ways_out = np.arange(1, 11, dtype=np.uint8)[None], r"\(-0.1, 0.1, -0.1, 0.1\).* translate=\(0.1, 0.1, 0, 0\)"
    for op in t.RandomAffine(0, translate=(0.1, 0.1)), c_transforms.RandomAffine(0, (0.1, 0.1)):
        with pytest.raises(DataError, match=ways_out):
            op(row)
        with pytest.raises(ValueError, match=ways_out):
            Recipe([t.Decode(), op])
    assert t.RandomAffine(0, translate=(0.1, 0.1, 0, 0))(row).tolist() == [list(range(10))]
    Recipe([t.Decode(to_pil=True), t.RandomAffine(0, (0.1, 0.1))])
    for translate in [(0.1, 0.1, 0, 0), (-0.1, 0.1), (0, 0)]:
        t.RandomAffine(0, translate)(row)
    t.RandomAffine(0, (0.1, 0.1))(Image.fromarray(row))


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
@pytest.mark.parametrize("resample", ["nearest", "bilinear"])
def test_borders_are_those_of_numpy(mode, resample):
    image = noise((8, 10, 3))
    moved = t.Affine(0, (0.3, 0.25), 1, 0, resample, padding_mode=mode)(image)
    assert_array_equal(moved, np.pad(image, [(2, 0), (3, 0), (0, 0)], mode)[:8, :10])


def test_quarter_turns():
    config.set_seed(0)
    image = noise((5, 8, 3))
    turns = {t.RandomRotate90()(image).tobytes() for _ in range(40)}
    assert turns == {np.rot90(image, count).tobytes() for count in range(4)}
