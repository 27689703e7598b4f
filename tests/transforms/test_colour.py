"""The plain colour ops, against formulas, Pillow and the standard library."""

import colorsys

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from minddata import DataError, Tensor, TensorSpec
from minddata import transforms as T
from minddata.core.tensor import from_user, spec_of
from tests.transforms.colour_images import gap, noise, photo
from tests.transforms.examples_colour import ANY_DTYPE, EXAMPLES, INTEGERS_ONLY

RGB = photo()
PIL = Image.fromarray(RGB)
RAMP = np.arange(256, dtype=np.uint8)[None]
PLAIN = [op for op in ANY_DTYPE + INTEGERS_ONLY if isinstance(op, T.ImageTransform)]
SAME_SHAPE = [op for op in PLAIN if not isinstance(op, T.Grayscale)]
ENHANCERS = [
    (T.AdjustBrightness, ImageEnhance.Brightness),
    (T.AdjustContrast, ImageEnhance.Contrast),
    (T.AdjustSaturation, ImageEnhance.Color),
    (T.AdjustSharpness, ImageEnhance.Sharpness),
]


@pytest.mark.parametrize(("op", "inputs"), EXAMPLES, ids=lambda value: type(value).__name__)
def test_the_result_has_the_promised_spec(op, inputs):
    promised, result = op.output_spec(spec_of(from_user(*inputs))), spec_of(from_user(op(*inputs)))
    assert (promised.dtype, promised.pil) == (result.dtype, result.pil)
    assert all(length in (None, actual) for length, actual in zip(promised.shape, result.shape, strict=True))


@pytest.mark.parametrize(("op", "enhancer"), ENHANCERS)
@pytest.mark.parametrize("factor", [0, 0.4, 1, 1.7])
def test_blends_are_pillows(op, enhancer, factor):
    expected = enhancer(PIL).enhance(factor)
    assert gap(op(factor)(RGB), expected) <= 1  # Pillow cuts fractions off, where OpenCV rounds.
    assert gap(op(factor)(PIL), expected) <= (op is T.AdjustSharpness)


def test_arrays_round_to_nearest():
    assert gap(T.AdjustBrightness(0.37)(RAMP), RAMP * 0.37) <= 0.501
    assert gap(T.AdjustContrast(0.37)(RAMP), 128 + (RAMP - 128.0) * 0.37) <= 0.501


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("op", [T.AdjustBrightness, T.AdjustContrast])
def test_the_largest_factor_gives_white(op, dtype):
    top = np.iinfo(dtype).max
    assert op(2**24)(np.array([[0, top]], dtype)).tolist() == [[0, top]]


def turned(image, factor):
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in image.reshape(-1, 3).tolist()]
    return np.reshape([colorsys.hsv_to_rgb((h + factor) % 1, s, v) for h, s, v in hsv], image.shape)


@pytest.mark.parametrize("factor", [-0.5, -0.2, 0, 0.2, 0.4])
def test_hue(factor):
    # 8-bit HSV has hue steps of up to 6 levels, and both conversions and the shift are rounded to them.
    assert gap(T.AdjustHue(factor)(RGB), turned(RGB, factor)) <= 8
    assert gap(T.AdjustHue(factor)(PIL), turned(RGB, factor)) <= 8
    for dtype, tolerance in ("uint16", 1), ("float32", 1e-5):
        image = noise(dtype=dtype)
        assert gap(T.AdjustHue(factor)(image), turned(image, factor)) <= tolerance
    assert gap(T.AdjustHue(factor)(image - 2), turned(image, factor) - 2) <= 1e-5


def test_gamma():
    assert gap(T.AdjustGamma(1)(RAMP), RAMP) == 0
    assert gap(T.AdjustGamma(2.2, 1.5)(RAMP), np.minimum(255, 1.5 * 255 * (RAMP / 255) ** 2.2)) <= 1
    assert T.AdjustGamma(2, 0.5)(np.float32([[-1, 0.5, 3]])).tolist() == [[0, 0.125, 1]]


def test_tables_are_pillows():
    ramp = Image.fromarray(RAMP)
    for image in RAMP, ramp:
        assert gap(T.Invert()(image), ImageOps.invert(ramp)) == 0
        assert all(gap(T.Posterize(bits)(image), ImageOps.posterize(ramp, bits)) == 0 for bits in range(1, 9))
        assert not np.any(T.Posterize(0)(image))
        assert all(gap(T.Solarize(t)(image), ImageOps.solarize(ramp, t)) == 0 for t in (0, 99.5, 128, 255))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_solarize_includes_both_ends(dtype):
    assert T.Solarize((10, 12))(np.array([[9, 10, 12, 13]], dtype)).tolist() == [[9, 245, 243, 13]]


@pytest.mark.parametrize("arguments", [(0, None), (0.5, None), (7, None), (0, [20, 21]), (3, 20), (49.9, None)])
def test_auto_contrast(arguments):
    expected = ImageOps.autocontrast(PIL, *arguments)
    assert gap(T.AutoContrast(*arguments)(PIL), expected) == 0
    assert gap(T.AutoContrast(*arguments)(RGB), expected) <= 1


@pytest.mark.parametrize("op", [T.AutoContrast(), T.AutoContrast(5), T.AutoContrast(0, 0), T.Equalize()], ids=repr)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_flat_image_is_not_stretched(op, dtype):
    assert op(np.full((2, 2), 77, dtype)).tolist() == [[77, 77], [77, 77]]


def test_equalize():
    assert T.Equalize()(PIL) == ImageOps.equalize(PIL)
    plane = RGB[..., 0]
    above_darkest = (plane[..., None] >= plane.ravel()).sum(-1) - (plane == plane.min()).sum()
    assert gap(T.Equalize()(RGB)[..., 0], 255 * above_darkest / above_darkest.max()) <= 0.501


@pytest.mark.parametrize(
    ("arguments", "size", "sigmas"),
    [((5,), (5, 5), (1.1, 1.1)), (((3, 7),), (3, 7), (0.8, 0.8)), (((7, 3), (2, 0)), (7, 3), (2, 0.8))],
)
def test_gaussian_blur(arguments, size, sigmas):
    across, down = (np.exp(-0.5 * ((np.arange(n) - n // 2) / s) ** 2) for n, s in zip(size, sigmas, strict=True))
    kernel = np.outer(down, across) / down.sum() / across.sum()
    image = noise((12, 13, 6), "float32")
    padded = np.pad(image, [(size[1] // 2,) * 2, (size[0] // 2,) * 2, (0, 0)], "reflect")
    expected = (np.lib.stride_tricks.sliding_window_view(padded, kernel.shape, (0, 1)) * kernel).sum((-1, -2))
    assert gap(T.GaussianBlur(*arguments)(image), expected) < 1e-5


@pytest.mark.parametrize("op", [op for op in PLAIN if not isinstance(op, T.AdjustHue | T.Posterize)], ids=repr)
def test_16_bits_look_like_8(op):
    assert gap(op(RGB * np.uint16(257)) / 257, op(RGB)) <= 1.5


def test_posterize_keeps_the_highest_of_16_bits():
    assert T.Posterize(4)(np.uint16([[0xABCD]])).tolist() == [[0xA000]]


@pytest.mark.parametrize("op", [op for op in PLAIN if op in ANY_DTYPE], ids=repr)
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_floats_are_computed_in_float32(op, dtype):
    image = noise(dtype=dtype) * (1 if isinstance(op, T.AdjustGamma) else 255)
    np.testing.assert_array_equal(op(image), op(image.astype(np.float32)).astype(dtype), strict=True)


@pytest.mark.parametrize("op", SAME_SHAPE, ids=repr)
def test_every_arrangement_gives_the_same_pixels(op):
    expected = op(RGB)
    assert gap(op(Tensor(RGB.transpose(2, 0, 1), layout="CHW")), expected.transpose(2, 0, 1)) == 0
    assert gap(op(np.stack([RGB[::-1], RGB]))[1], expected) == 0
    assert gap(op(RGB[:, ::-1].copy()[:, ::-1]), expected) == 0
    assert gap(op(RGB[..., :1]), op(RGB[..., 0])[..., None]) == 0
    assert op(RGB[:1, :1]).shape == (1, 1, 3)


@pytest.mark.parametrize("op", [op for op in SAME_SHAPE if not op._needs_rgb], ids=repr)
def test_many_channels_are_treated_alike(op):
    image = noise((5, 6, 600))
    assert gap(op(image)[..., 599], op(image[..., 599])) == 0


@pytest.mark.parametrize("op", SAME_SHAPE, ids=repr)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_pil_images_alpha_is_kept(op, mode):
    image, alpha = PIL.convert(mode), Image.fromarray(noise(RGB.shape[:2]))
    with_alpha, expected = image.copy(), op(image).copy()
    with_alpha.putalpha(alpha)
    expected.putalpha(alpha)
    assert op(with_alpha) == expected


@pytest.mark.parametrize("op", [op for op in PLAIN if op.pointwise], ids=repr)
def test_a_pointwise_op_is_a_table(op):
    ramp = np.dstack([RAMP] * 3)
    for wrap in np.asarray, Image.fromarray:
        assert gap(op(wrap(RGB)), np.asarray(op(wrap(ramp)))[0, RGB, [0, 1, 2]]) == 0


@pytest.mark.parametrize(
    ("op", "image", "message"),
    [
        *[(op, noise(dtype="float32"), "not float32. Put it before ToTensor") for op in INTEGERS_ONLY],
        *[(op, noise(dtype="int32"), "not int32. Put TypeCast") for op in ANY_DTYPE],
        (T.AdjustHue(0.1), noise((5, 5, 4)), "has 4 channels"),
        (T.RandomColorAdjust(contrast=0.4), noise((5, 5, 4)), "has 4 channels"),
        (T.Grayscale(), noise((5, 5, 6)), "has 6 channels"),
        (T.Invert(), PIL.convert("P"), "indices of a palette"),
        (T.Invert(), PIL.convert("CMYK"), 'mode "CMYK"'),
        (T.Invert(), noise((20,)), "put Decode first"),
        (T.Invert(), noise((0, 5, 3)), "is empty"),
        (T.Invert(), T.Quantize("uint8", min=0, max=255)(RGB), "quantized"),
        (T.ConvertColor("color_gray2rgb"), RGB, "needs 1 channel"),
        (T.ConvertColor("color_rgb2gray"), RGB[..., 0], "needs 3 or 4 channels"),
        (T.RgbToHsv(), RGB, "with is_hwc=False"),
        (T.LinearTransformation(np.eye(2), [0, 0]), RGB, "is for 2 values"),
        (T.ToPIL(), noise(dtype="float32"), "channels of uint8"),
        (T.ToPIL(), T.HWC2CHW()(RGB), "channels last"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_refusals_need_no_data(op, image, message):
    with pytest.raises(ValueError, match=message):
        op.output_spec(spec_of(from_user(image)))


@pytest.mark.parametrize("op", [T.Equalize(), T.RandomEqualize(0), T.RandomColorAdjust(0.4), T.RandomLighting()])
def test_a_refusal_names_the_op_whatever_it_draws(op):
    with pytest.raises(DataError, match=f"^{type(op).__name__}: takes uint8"):
        op(noise(dtype="int32"))


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        (T.AdjustBrightness, [-0.1]),
        (T.AdjustHue, [0.6]),
        (T.AutoContrast, [50]),
        (T.AutoContrast, [0, [256]]),
        (T.GaussianBlur, [4]),
        (T.GaussianBlur, [(3, 3, 3)]),
        (T.Grayscale, [2]),
        (T.LinearTransformation, [np.eye(3), [0, 0]]),
        (T.Posterize, [9]),
        (T.Solarize, [(200, 100)]),
        (T.RandomColorAdjust, [-1]),
        (T.RandomColorAdjust, [0, 0, 0, 0.6]),
        (T.RandomPosterize, [0]),
    ],
)
def test_bad_arguments(op, arguments):
    with pytest.raises(ValueError, match=f"^{op.__name__}: "):
        op(*arguments)


def test_grayscale():
    expected = PIL.convert("L")
    assert T.Grayscale()(PIL) == expected
    assert T.Grayscale(3)(PIL) == expected.convert("RGB")
    assert gap(T.Grayscale()(RGB), expected) <= 1
    assert T.Grayscale()(T.HWC2CHW()(RGB)).shape == (1, *RGB.shape[:2])
    assert T.Grayscale()(np.stack([RGB] * 2)).shape == (2, *RGB.shape[:2], 1)
    for mode in "P", "CMYK", "RGBA", "LA", "1":
        assert T.Grayscale()(PIL.convert(mode)) == PIL.convert(mode).convert("L")


@pytest.mark.parametrize("name", T.ConvertMode.__members__)
def test_convert_color(name):
    source, target = name.removeprefix("COLOR_").split("2")
    levels = {"R": 200, "G": 100, "B": 10, "A": 7 if source.endswith("A") else 255}
    if source == "GRAY":
        levels.update(R=119, G=119, B=119)
    pixel = 119 if source == "GRAY" else [levels[channel] for channel in source]
    expected = 120 if target == "GRAY" else [levels[channel] for channel in target]
    assert T.ConvertColor(name)(np.uint8([[pixel]])).tolist() == [[expected]]


@pytest.mark.parametrize(("op", "convert"), [(T.RgbToHsv, colorsys.rgb_to_hsv), (T.HsvToRgb, colorsys.hsv_to_rgb)])
def test_hsv(op, convert):
    image = noise(dtype="float64").round(1)
    expected = np.apply_along_axis(lambda pixel: convert(*pixel), 2, image)
    assert gap(op(is_hwc=True)(image), expected) < 1e-12
    assert gap(op()(image.transpose(2, 0, 1)[None]), expected.transpose(2, 0, 1)[None]) < 1e-12


def test_linear_transformation_does_not_wrap_integers():
    op = T.LinearTransformation(np.uint8([[1, 2], [0, 1]]), np.uint8([5, 5]))
    assert op(np.uint8([[[3], [9]]])).tolist() == [[[-2.0], [0.0]]]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int16", "int32", "float32", "float64"])
def test_to_pil_and_back(dtype):
    plane = RGB[..., 0].astype(dtype)
    assert T.ToPIL()(plane[..., None]) == Image.fromarray(plane)
    assert gap(T.ToNumpy()(T.ToPIL()(plane)), plane) == 0


def test_to_pil_and_to_numpy_switch_the_rules():
    assert T.Compose([T.ToPIL(), T.Equalize()])(RGB) == ImageOps.equalize(PIL)
    assert gap(T.Compose([T.ToNumpy(), T.Equalize()])(PIL), T.Equalize()(RGB)) == 0
    assert T.ToPIL().output_spec(TensorSpec("uint8", (None, None, 3))).pil.name == "RGB"
