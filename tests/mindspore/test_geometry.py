"""Warps, patches, erasing, mixing and boxes against the real MindSpore."""

import numpy as np
import pytest
from PIL import Image

from tests.mindspore.geometry_peer import assert_alike, assert_same, both, mindspore_ops, places, run  # noqa: F401
from tests.transforms.colour_images import gap, noise, photo

pytestmark = pytest.mark.mindspore

IMAGES = [photo(), photo("people/astronaut.jpg", (150, 203)), photo("space/rocket.jpg", (224, 224))]
BOXES = np.float32([[3, 4, 20, 11, 7], [10.5, 0.25, 30, 40, 8], [50, 40, 4, 3, 9]])
SQUARE = [[0, 0], [60, 0], [60, 46], [0, 46]]
LEVELS = {"NEAREST": 0, "BILINEAR": 0, "AREA": 0, "BICUBIC": 1}
STRAYS = 0.001
"""The share of values that may differ by more: a place that lies on the very border between two steps."""

WARPS = [
    "Affine(0, (0.1, -0.21), 1, 0, Inter.{})",
    "Affine(0, (0, 0), 1, 17.2, Inter.{}, 128)",
    "Affine(0, (0, 0), 1, (0, -9), Inter.{}, (1, 2, 3))",
    "Affine(-131.7, (0.05, 0.1), 1.37, (10, -20), Inter.{}, (200, 0, 9))",
    "Affine(90, (0, 0), 0.5, 0, Inter.{})",
    *[f"Rotate({degrees}, Inter.{{}}, {expand})" for degrees in (9, -30.5, 90, 180, 405) for expand in (False, True)],
    *[f"Rotate(33, Inter.{{}}, {expand}, (10, 25), 77)" for expand in (False, True)],
    f"Perspective({SQUARE}, [[3, 5], [55, 1], [70, 50], [-4, 39]], Inter.{{}})",
    f"Perspective({SQUARE}, [[10, 0], [50, 0], [60, 46], [0, 46]], Inter.{{}})",
    *[f"RandomRotation(({d}, {d}), Inter.{{}}, {expand})" for d in (0, -17, 90, 180, 270) for expand in (False, True)],
    *[f"RandomRotation((33, 33), Inter.{{}}, {expand}, (10, 25), 77)" for expand in (False, True)],
    "RandomAffine((25, 25), None, (0.8, 0.8), (5, 5, -12, -12), Inter.{})",
    "RandomAffine(0, None, None, (20, 20), Inter.{})",
]
EXACT = [
    *[f"ResizedCrop(3, 5, 30, 40, {size}, Inter.{mode})" for size in (19, (50, 21)) for mode in LEVELS],
    *[f"SlicePatches({grid}, SliceMode.{mode}, 9)" for grid in ("1, 1", "2, 3", "7, 1") for mode in ("PAD", "DROP")],
    "Erase(3, 5, 10, 20)",
    "Erase(40, 50, 20, 30, (1, 2, 3))",
]


@pytest.mark.parametrize("mode", LEVELS)
@pytest.mark.parametrize("source", WARPS)
def test_warps(source, mode):
    ours, theirs = both(source.format(mode))
    takes_pil = mode != "AREA" or source.startswith(("Affine", "Rotate"))
    for image in IMAGES + [Image.fromarray(image) for image in IMAGES] * takes_pil:
        result, expected = np.asarray(ours(image), int), np.asarray(theirs(image))
        if source.startswith(("Rotate", "RandomRotation")) and mode != "BICUBIC":
            assert gap(result, expected) <= LEVELS[mode]
        assert result.shape == expected.shape
        assert (abs(result - expected) > LEVELS[mode]).mean() <= STRAYS


@pytest.mark.parametrize(("dtype", "limit"), [("uint16", 1), ("float32", 1e-6)])
@pytest.mark.parametrize("shape", [(23, 37), (23, 37, 4), (23, 37, 6)])
def test_warps_of_other_dtypes_and_shapes(dtype, limit, shape):
    for source in ("Rotate(20)", "Rotate(20, Inter.BILINEAR, True)", "Affine(20, (0.1, 0), 1.2, 5, Inter.BILINEAR)"):
        ours, theirs = both(source)
        assert gap(ours(noise(shape, dtype)), theirs(noise(shape, dtype))) <= limit


def test_random_affine_moves_arrays_by_a_pinned_range():
    for source in (
        "RandomAffine(0, (-0.1, -0.1))",
        "RandomAffine((9, 9), (0.1, 0.1, -0.2, -0.2), fill_value=(1, 2, 3))",
    ):
        ours, theirs = both(source)
        assert_same(ours(photo()), theirs(photo()))


@pytest.mark.parametrize("source", EXACT)
def test_same_bytes(source):
    ours, theirs = both(source)
    for image in [*IMAGES, *map(Image.fromarray, IMAGES)]:
        assert_same(ours(image), theirs(image.copy()))


@pytest.mark.parametrize("source", ["FiveCrop(20)", "FiveCrop((16, 31))", "TenCrop(18)", "TenCrop((9, 40), True)"])
def test_five_and_ten_crops(source):
    ours, theirs = both(source)
    for image in IMAGES:
        expected = theirs(Image.fromarray(image))
        assert_same(ours(image), expected)
        assert_same(ours(Image.fromarray(image)), expected)


@pytest.mark.parametrize("pil", [False, True])
def test_random_resize_gives_the_same_four_results(pil):
    ours, theirs = both("RandomResize(20)")
    results = [run(ours, Image.fromarray(photo()) if pil else photo()), run(theirs, photo())]
    assert len({*(np.asarray(image).tobytes() for image in results[0] + results[1])}) == 4
    assert_alike(*([[np.asarray(image).sum()] for image in side] for side in results))


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        ("RandomRotation(40)", "array pil"),
        ("RandomRotation((-100, 20), expand=True)", "array pil"),
        ("RandomAffine(30, (-0.05, 0.2), (0.7, 1.4), 15)", "array"),
        ("RandomAffine(30, (0.05, 0.2), (0.7, 1.4), 15)", "pil"),
        ("RandomAffine((0, 10), (-0.1, 0.2, 0.1, 0.3), None, (0, 5, -20, 20))", "array"),
        ("RandomPerspective(0.6, 0.8, Inter.NEAREST)", "pil"),
        ("CutOut(15, 2)", "array"),
    ],
)
def test_random_ops_agree_in_distribution(source, kinds):
    def measures(image):
        image = np.asarray(image, float)
        return [*image.shape, *image.mean((0, 1)), *image[:20, :20].mean((0, 1)), *image[20:, 30:].mean((0, 1))]

    for kind in kinds.split():
        image = Image.fromarray(places(40, 60)) if kind == "pil" else places(40, 60)
        assert_alike(*([measures(result) for result in run(op, image)] for op in both(source)))


@pytest.mark.parametrize("source", ["RandomErasing()", "RandomErasing(0.9, (0.2, 0.6), (0.5, 2), (1, 2, 3), False, 2)"])
def test_random_erasing(source):
    image = places(40, 60).transpose(2, 0, 1).astype(np.float32)
    assert_alike(*([np.asarray(op(image)).mean((1, 2)) for _ in range(1000)] for op in both(source)))


@pytest.mark.parametrize(
    "source",
    [
        "MixUp(4, 0.4)",
        "MixUpBatch(0.4)",
        "MixUpBatch(3.0)",
        "CutMixBatch(ImageBatchFormat.NHWC)",
        "CutMixBatch(ImageBatchFormat.NCHW, 0.5, 0.6)",
    ],
)
def test_mixing(source):
    images = np.uint8([0, 60, 120, 240])[:, None, None, None] + np.zeros((4, 12, 16, 3), np.uint8)
    images = images.transpose(0, 3, 1, 2).copy() if "NCHW" in source else images
    ours, theirs = (run(op, images, np.eye(4, dtype=np.int32)) for op in both(source))
    assert [(x.dtype, x.shape) for x in ours[0]] == [(x.dtype, x.shape) for x in theirs[0]]
    assert_alike(*([[x[0].mean(), x[3].mean(), *labels[1].round(4)] for x, labels in side] for side in (ours, theirs)))


@pytest.mark.parametrize(
    "source",
    [
        "RandomHorizontalFlipWithBBox(1.0)",
        "RandomHorizontalFlipWithBBox(0.0)",
        "RandomVerticalFlipWithBBox(1.0)",
        *[f"ResizeWithBBox({size}, Inter.{mode})" for size in (100, (20, 90)) for mode in LEVELS],
        "RandomCropWithBBox((54, 65), (1, 2, 3, 5), fill_value=(1, 2, 3))",
        "RandomResizedCropWithBBox(30, (9.0, 9.0), (1.0, 1.0))",
        "RandomResizedCropWithBBox((30, 50), (9.0, 9.0), (0.5, 0.5), Inter.CUBIC)",
        "BoundingBoxAugment(HorizontalFlip(), 1.0)",
        "BoundingBoxAugment(Resize((5, 5)), 1.0)",
        "BoundingBoxAugment(Invert(), 0.0)",
    ],
)
def test_boxes(source):
    ours, theirs = both(source)
    boxes = np.floor(BOXES) if "Augment" in source else BOXES
    for image in (photo(), Image.fromarray(photo())):
        result, expected = ours(image, boxes), theirs(image.copy(), boxes.copy())  # It writes to them.
        assert_same(result[0], expected[0])
        np.testing.assert_allclose(result[1], expected[1], atol=1e-4, strict=True)


@pytest.mark.parametrize(
    "source",
    [
        "RandomHorizontalFlipWithBBox(0.3)",
        "RandomVerticalFlipWithBBox()",
        "RandomCropWithBBox(30, 3)",
        "RandomResizeWithBBox(30)",
        "RandomResizedCropWithBBox(30, (0.4, 1.0))",
        "BoundingBoxAugment(Invert())",
    ],
)
def test_boxes_agree_in_distribution(source):
    results = (run(op, photo(), np.float32([[15, 12, 30, 25]])) for op in both(source))
    assert_alike(*([[image.mean(), *boxes[0].round(3)] for image, boxes in side] for side in results))
