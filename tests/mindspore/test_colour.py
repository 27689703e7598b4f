"""The colour ops and the file helpers against the real MindSpore."""

import numpy as np
import pytest
from PIL import Image

from minddata import vision
from minddata.core import config
from tests.transforms.colour_images import SAMPLES, gap, noise, photo

pytestmark = pytest.mark.mindspore

IMAGES = [photo(), photo("people/astronaut.jpg", (224, 224)), noise()]
FACTORS = [0, 0.3, 0.5, 1, 1.37, 1.9, 4]

# Name, arguments, and the largest difference in levels for arrays and for PIL images.
PINNED = [
    *[("AdjustBrightness", (factor,), 0, 0) for factor in FACTORS],
    *[("AdjustContrast", (factor,), 0, 0) for factor in FACTORS],
    *[("AdjustSaturation", (factor,), 0, 0) for factor in FACTORS],
    *[("AdjustSharpness", (factor,), 0, 0) for factor in FACTORS],
    *[("AdjustHue", (factor,), 1, 0) for factor in (0, 0.1, 0.33, 0.5)],
    *[("AdjustGamma", pair, 0, 0) for pair in [(0,), (0.45,), (1,), (2.2,), (2, 0.5), (0.7, 1.6)]],
    *[("AutoContrast", pair, 0, 0) for pair in [(), (2,), (10, 20), (0, [20, 21, 224]), (49,)]],
    *[("GaussianBlur", pair, 0, 0) for pair in [(1,), (3,), (9,), ((3, 7),), (5, 1.5), (5, (1, 0)), ((3, 7), (1, 2))]],
    *[("Posterize", (bits,), 0, 0) for bits in range(9)],
    *[("Solarize", (threshold,), 0, 0) for threshold in (0, 128, 100.5, 255, (50, 180), (50.5, 180.5))],
    ("Equalize", (), 0, 0),
    ("Invert", (), 0, 0),
    ("ToType", (np.float32,), 0, 0),
    ("ToNumpy", (), 0, 0),
    ("RandomAdjustSharpness", (1.8, 1.0), 0, 0),
    ("RandomAutoContrast", (3, None, 1.0), 0, 0),
    *[("RandomColor", ((factor, factor),), 1, 0) for factor in FACTORS],
    ("RandomColorAdjust", (), 0, 0),
    ("RandomColorAdjust", (0, 0, 0, (0.2, 0.2)), 1, 0),
    ("RandomEqualize", (1.0,), 0, 0),
    ("RandomEqualize", (0.0,), 0, 0),
    ("RandomInvert", (1.0,), 0, 0),
    ("RandomLighting", (0,), 0, 0),
    ("RandomPosterize", (3,), 0, 0),
    ("RandomPosterize", (), 0, 0),
    *[("RandomSharpness", ((factor, factor),), 0, 1) for factor in FACTORS],
    ("RandomSolarize", ((90, 90),), 0, 0),
]


@pytest.fixture
def theirs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    import mindspore.dataset

    config.set_seed(1)
    return mindspore.dataset.vision


def draws(op, image, count, pil=False):
    """MindSpore's results from a seeded pipeline. Called directly, its ops repeat one draw once a seed is set."""
    from mindspore import dataset

    dataset.config.set_seed(1)
    if pil:
        return [np.asarray(op(Image.fromarray(image))) for _ in range(count)]
    rows = dataset.NumpySlicesDataset({"image": np.stack([image] * count)}, shuffle=False)
    return [row[0] for row in rows.map(op, num_parallel_workers=1).create_tuple_iterator(output_numpy=True)]


@pytest.mark.parametrize(("name", "arguments", "for_arrays", "for_pil"), PINNED, ids=str)
def test_pinned(theirs, name, arguments, for_arrays, for_pil):
    ours, expected = getattr(vision, name)(*arguments), getattr(theirs, name)(*arguments)
    for image in IMAGES:
        assert ours(image).dtype == expected(image.copy()).dtype
        assert gap(ours(image), expected(image.copy())) <= for_arrays
        assert gap(ours(Image.fromarray(image)), expected(Image.fromarray(image))) <= for_pil


@pytest.mark.parametrize("factor", [-0.5, -0.1, -0.003])
def test_negative_hue(theirs, factor):
    # MindSpore raises OverflowError here for a PIL image, with NumPy 2.
    for image in IMAGES:
        assert gap(vision.AdjustHue(factor)(image), theirs.AdjustHue(factor)(image.copy())) <= 1


@pytest.mark.parametrize(
    ("name", "arguments", "dtypes"),
    [
        ("AdjustBrightness", (1.37,), ["uint16", "float32", "float64"]),
        ("AdjustContrast", (1.37,), ["uint16", "float32"]),
        ("AdjustSaturation", (1.37,), ["uint16", "float32"]),
        ("AdjustSharpness", (1.37,), ["uint16", "float32", "float64"]),
        ("AdjustGamma", (2.2,), ["float32"]),
        ("GaussianBlur", (5,), ["uint16", "float32", "float64"]),
        ("Invert", (), ["float32", "float64"]),
        ("Solarize", (100.5,), ["float32", "float64"]),
    ],
)
def test_other_dtypes(theirs, name, arguments, dtypes):
    for image in (noise(dtype=dtype) * (255 if name in ("Invert", "Solarize") else 1) for dtype in dtypes):
        result, expected = (getattr(module, name)(*arguments)(image.copy()) for module in (vision, theirs))
        assert result.dtype == expected.dtype
        assert gap(result, expected) <= (1 if image.dtype.kind == "u" else 1e-6 * max(1, expected.max()))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[(name, (1.37,)) for name in ("AdjustBrightness", "AdjustGamma", "AdjustSharpness", "Solarize")],
        *[(name, (3,)) for name in ("AutoContrast", "GaussianBlur", "Posterize")],
        ("Equalize", ()),
    ],
)
def test_grey(theirs, name, arguments):
    grey = photo()[..., 1].copy()
    for image in grey, grey[..., None], Image.fromarray(grey):
        assert gap(*(getattr(module, name)(*arguments)(image.copy()) for module in (vision, theirs))) == 0


@pytest.mark.parametrize("name", ["AdjustBrightness", "AdjustContrast", "AdjustSaturation"])
def test_pil_with_alpha(theirs, name):
    image = Image.fromarray(noise((9, 11, 4)))
    assert gap(getattr(vision, name)(1.37)(image), getattr(theirs, name)(1.37)(image)) == 0


@pytest.mark.parametrize("mode", vision.ConvertMode)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_convert_color(theirs, mode, dtype):
    source = mode.name.removeprefix("COLOR_").split("2")[0]
    image = noise((9, 11) if source == "GRAY" else (9, 11, len(source)), dtype)
    expected = theirs.ConvertColor(theirs.ConvertMode(mode))(image.copy())
    assert gap(vision.ConvertColor(mode)(image), expected) <= (1e-6 if dtype == "float32" else 0)
    if dtype == "uint8":
        assert gap(vision.ConvertColor(mode)(Image.fromarray(image)), expected) == 0


@pytest.mark.parametrize(("name", "argument"), [("Grayscale", 1), ("Grayscale", 3), ("RandomGrayscale", 1.0)])
def test_grayscale(theirs, name, argument):
    for image in IMAGES:
        ours, expected = getattr(vision, name)(argument), getattr(theirs, name)(argument)(Image.fromarray(image))
        assert ours(Image.fromarray(image)) == expected
        assert gap(ours(image), expected) <= 1  # MindSpore takes no arrays.


@pytest.mark.parametrize("name", ["RgbToHsv", "HsvToRgb"])
@pytest.mark.parametrize(("shape", "is_hwc"), [((3, 9, 11), False), ((9, 11, 3), True), ((2, 3, 4, 5), False)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_hsv(theirs, name, shape, is_hwc, dtype):
    image = noise(shape, dtype).round(1)  # So that some channels tie.
    result, expected = getattr(vision, name)(is_hwc)(image), getattr(theirs, name)(is_hwc)(image)
    assert result.dtype == expected.dtype
    assert gap(result, expected) < 1e-6


def test_linear_transformation(theirs):
    arguments, image = (noise((60, 60), "float32"), noise((60,), "float32")), noise((3, 4, 5), "float32")
    result, expected = (module.LinearTransformation(*arguments)(image) for module in (vision, theirs))
    assert result.dtype == expected.dtype
    assert gap(result, expected) < 1e-5


@pytest.mark.parametrize(
    "image",
    [noise((4, 5, channels)) for channels in (1, 2, 3, 4)]
    + [noise((4, 5)).astype(dtype) for dtype in ("bool", "uint8", "int16", "uint16", "int32", "float32", "float64")],
)
def test_to_pil(theirs, image):
    assert vision.ToPIL()(image) == theirs.ToPIL()(image)


@pytest.mark.parametrize("pil", [False, True])
def test_pinned_colour_jitter_gives_the_same_results_in_every_order(theirs, pil):
    # Rows of under 16 pixels, since MindSpore's OpenCV rounds a hue down only where it works on a whole vector.
    ranges, image = [(1.3, 1.3), (0.7, 0.7), (1.4, 1.4), (0.1, 0.1)], photo(size=(15, 12))
    op = vision.RandomColorAdjust(*ranges)
    results = {np.asarray(op(Image.fromarray(image) if pil else image)).tobytes() for _ in range(400)}
    assert len(results) == 24
    assert results == {x.tobytes() for x in draws(theirs.RandomColorAdjust(*ranges), image, 400, pil)}


@pytest.mark.parametrize("pil", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("RandomAdjustSharpness", (2, 0.3)),
        ("RandomAutoContrast", ()),
        ("RandomColor", ()),
        ("RandomColorAdjust", (0.4, 0.4, 0.4, (0, 0.1))),
        ("RandomEqualize", ()),
        ("RandomGrayscale", (0.3,)),
        ("RandomInvert", ()),
        ("RandomLighting", (0.5,)),
        ("RandomPosterize", ((2, 6),)),
        ("RandomSharpness", ()),
        ("RandomSolarize", ((40, 200),)),
    ],
)
def test_in_distribution(theirs, name, arguments, pil):
    """Each value's mean and spread over many draws agree, to five standard errors and one level."""
    image, count = photo(size=(8, 6)), 2000
    ours, op = getattr(vision, name)(*arguments), getattr(theirs, name)(*arguments)
    by_pillow = name == "RandomGrayscale" or (pil and hasattr(op, "_execute_py"))
    results = np.array([ours(Image.fromarray(image) if pil else image) for _ in range(count)], float)
    expected = np.array(draws(op, image, count, by_pillow), float)
    allowed = 1 + 5 * expected.std(0) * (2 / count) ** 0.5
    assert expected.std(0).max() > 3
    assert (abs(results.mean(0) - expected.mean(0)) <= allowed).all()
    assert (abs(results.std(0) - expected.std(0)) <= 2 * allowed - 1).all()


@pytest.mark.parametrize("image", [photo(), photo()[..., 0].copy()])
def test_encoding_and_writing(theirs, image, tmp_path):
    for kind, level in ("jpeg", 75), ("jpeg", 20), ("png", 3):
        encoded = [getattr(module, f"encode_{kind}")(image.copy(), level) for module in (vision, theirs)]
        assert gap(*map(vision.Decode(), encoded)) == 0
        getattr(vision, f"write_{kind}")(tmp_path / "ours", image, level)
        getattr(theirs, f"write_{kind}")(str(tmp_path / "theirs"), image.copy(), level)
        assert gap(vision.read_image(tmp_path / "ours"), theirs.read_image(str(tmp_path / "theirs"))) == 0
    vision.write_file(tmp_path / "bytes", encoded[0])
    assert gap(theirs.read_file(str(tmp_path / "bytes")), encoded[0]) == 0
    for given in image.copy(), Image.fromarray(image):
        assert vision.get_image_size(given) == theirs.get_image_size(given)
        assert vision.get_image_num_channels(given) == theirs.get_image_num_channels(given)


@pytest.mark.parametrize("name", ["everyday/cat.jpg", "people/cameraman.png", "people/astronaut.jpg"])
@pytest.mark.parametrize("mode", vision.ImageReadMode)
def test_reading(theirs, name, mode):
    path = str(SAMPLES / name)
    assert gap(vision.read_file(path), theirs.read_file(path)) == 0
    result, expected = vision.read_image(path, mode), theirs.read_image(path, theirs.ImageReadMode(mode))
    if mode == vision.ImageReadMode.GRAYSCALE and name.endswith(".jpg"):
        # MindSpore gives the file's luma, and we the grey of its colours, some of which were clipped.
        assert gap(result, expected) <= 6
        assert (result != expected).mean() < 0.05
    else:
        assert gap(result, expected) == 0
