"""Decoding, padding, crops, flips, resizes, scaling and casts against the real MindSpore: the same bytes."""

import numpy as np
import pytest
from PIL import Image

from minddata.transforms import IgnoreRange
from tests.mindspore.geometry_peer import assert_alike, assert_same, both, mindspore_ops, places, run  # noqa: F401
from tests.transforms.colour_images import SAMPLES, noise, photo

pytestmark = pytest.mark.mindspore

IMAGES = [photo(), photo("people/astronaut.jpg", (150, 203)), noise((21, 57, 3))]
BORDERS = ["Border.CONSTANT", "Border.EDGE", "Border.REFLECT", "Border.SYMMETRIC"]
SIZES = [21, 64, 256, (17, 90), (300, 11)]
MEAN_AND_STD = "[121.0, 115.0, 100.0], [70.0, 68.0, 71.0]"

FOR_BOTH = [
    *[f"Pad({sides}, (1, 2, 3), {mode})" for sides in (3, (1, 4), (0, 2, 70, 5)) for mode in BORDERS],
    *[f"PadToSize((204, 211), {offset}, 7, {mode})" for offset in (None, 1, (0, 5)) for mode in BORDERS],
    "Crop((2, 5), (11, 13))",
    "Crop((0, 0), 21)",
    *[f"CenterCrop({size})" for size in (*range(10, 18), (14, 19), (22, 58), (23, 60), (50, 9), (24, 64))],
    "RandomHorizontalFlip(1.0)",
    "RandomHorizontalFlip(0.0)",
    "RandomVerticalFlip(1.0)",
    "RandomVerticalFlip(0.0)",
    "HorizontalFlip()",
    "VerticalFlip()",
    *[f"Resize({size}, Inter.{mode})" for size in SIZES for mode in ("NEAREST", "LINEAR", "CUBIC")],
    # No box of this area fits, so both take the largest one in the middle.
    *[f"RandomResizedCrop(32, (9.0, 9.0), (1.0, 1.0), Inter.{mode})" for mode in ("NEAREST", "LINEAR", "CUBIC")],
    f"Normalize({MEAN_AND_STD})",
    "Normalize([127.5], [63.75])",
    "Rescale(1 / 255, -0.3)",
    "Rescale(0.017, 0)",
    "HWC2CHW()",
    *[f"TypeCast('{dtype}')" for dtype in ("float16", "float32", "int8", "int32", "bool")],
]
FOR_ARRAYS = [
    *[f"Resize({size}, Inter.{mode})" for size in SIZES for mode in ("AREA", "PILCUBIC")],
    "ToTensor()",
    "ToTensor(np.float16)",
    f"Compose([Resize(40), CenterCrop(32), Normalize({MEAN_AND_STD}), HWC2CHW()])",
]
FOR_PIL = [f"Resize({size}, Inter.ANTIALIAS)" for size in SIZES]


@pytest.mark.parametrize("source", FOR_BOTH + FOR_ARRAYS)
def test_arrays(source):
    ours, theirs = both(source)
    for image in IMAGES:
        assert_same(ours(image), theirs(image))


@pytest.mark.parametrize("source", FOR_BOTH + FOR_PIL)
def test_pil_images(source):
    ours, theirs = both(source)
    for image in map(Image.fromarray, IMAGES):
        assert_same(ours(image), theirs(image))


@pytest.mark.parametrize("mode", ["L", "RGBA", "P"])
@pytest.mark.parametrize("source", ["Resize(30)", "Resize((9, 70), Inter.CUBIC)", "CenterCrop((50, 20))"])
def test_other_pil_modes(source, mode):
    ours, theirs = both(source)
    image = Image.fromarray(noise((31, 42, 4))).convert(mode)
    assert_same(ours(image), theirs(image))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(23, 37), (23, 37, 1), (23, 37, 3)])
def test_other_dtypes_and_shapes(dtype, shape):
    sources = ["Pad((1, 2), 5)", "CenterCrop(10)", "HorizontalFlip()", "Normalize([3], [7])", "HWC2CHW()", "ToTensor()"]
    for source in [*sources, *(f"Resize((40, 19), Inter.{mode})" for mode in ("NEAREST", "LINEAR", "AREA"))]:
        ours, theirs = both(source)
        assert_same(ours(IgnoreRange()(noise(shape, dtype))), theirs(noise(shape, dtype)), source)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "float32", "float64"])
def test_rescale(dtype):
    ours, theirs = both("Rescale(0.0173, -1.31)")
    assert_same(ours(noise(dtype=dtype)), theirs(noise(dtype=dtype)))


@pytest.mark.parametrize("source", ["Resize(9)", "CenterCrop(9)", f"Normalize({MEAN_AND_STD})", "VerticalFlip()"])
def test_batches(source):
    ours, theirs = both(source)
    assert_same(ours(noise((2, 12, 15, 3))), theirs(noise((2, 12, 15, 3))))


def test_to_tensor_of_a_pil_image_is_that_of_a_pipeline():
    ours, theirs = both("ToTensor()")
    image = Image.fromarray(noise())
    assert_same(ours(image), theirs(noise()))
    np.testing.assert_array_max_ulp(np.asarray(ours(image)), theirs(image), 1)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_normalize_pad_is_mindspores_channels_first_result(dtype):
    ours, theirs = both(f"NormalizePad({MEAN_AND_STD}, '{dtype}', False)")
    channels_first = np.ascontiguousarray(photo().transpose(2, 0, 1))
    expected = theirs(channels_first)
    assert_same(ours(channels_first), expected)
    channels_last = both(f"NormalizePad({MEAN_AND_STD}, '{dtype}')")[0]
    for image in (photo(), Image.fromarray(photo())):
        assert_same(channels_last(image), expected.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("source", "x"),
    [
        ("PadEnd([3, 4], 7)", np.int32([[1, 2], [3, 4]])),
        ("PadEnd([3])", np.float32([1.5])),
        ("PadEnd([3], 'pad')", np.array(["a"])),
        ("PadEnd([2])", np.array(["a"])),
        ("PadEnd([2])", np.array(5)),
        ("TypeCast('uint8')", np.int32([300, -1])),
        ("TypeCast('int32')", np.float32([1.9, -1.9])),
    ],
)
def test_tensors(source, x):
    ours, theirs = both(source)
    assert_same(ours(x), theirs(x))


@pytest.mark.parametrize("path", sorted([*SAMPLES.glob("*/*.jpg"), *SAMPLES.glob("*/*.png")]), ids=lambda p: p.name)
def test_decoding(path):
    data = np.fromfile(path, np.uint8)
    for source in [
        "Decode()",
        "Decode(True)",
        "RandomCropDecodeResize(64, (9.0, 9.0), (1.0, 1.0))",
        f"Compose([Decode(), Resize(256), CenterCrop(224), Normalize({MEAN_AND_STD}), HWC2CHW()])",
        "Compose([Decode(True), Resize(256), CenterCrop(224), ToNumpy()])",
    ]:
        ours, theirs = both(source)
        expected = theirs(data)
        assert_same(ours(data), expected[0] if isinstance(expected, tuple) else expected, source)


@pytest.mark.parametrize("pil", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        "RandomCrop((20, 30))",
        "RandomCrop((20, 30), (2, 9, 4, 0), fill_value=255)",
        "RandomCrop((50, 70), pad_if_needed=True, fill_value=255)",
        "RandomHorizontalFlip(0.3)",
        "RandomVerticalFlip(0.8)",
        "RandomResizedCrop(60, interpolation=Inter.NEAREST)",
        "RandomResizedCrop(60, (0.5, 0.9), (0.5, 3.0), Inter.NEAREST, 2)",
    ],
)
def test_random_ops_agree_in_distribution(source, pil):
    def measures(image):
        image = np.asarray(image, float)
        return [*image[0, 0], *image[-1, -1], *image.mean((0, 1))]

    image = Image.fromarray(places(40, 60)) if pil else places(40, 60)
    assert_alike(*([measures(result) for result in run(op, image)] for op in both(source)))
