"""The ops of detection and restoration recipes. Their draws are compared with torchvision's in tests/recipes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import transforms as T


@pytest.fixture(autouse=True)
def seeded():
    md.config.set_seed(0)


def with_boxes(*ops):
    return T.Together(ops, ["image", "boxes", "labels"], box_format="xyxy")


def test_sizes_are_rounded_down_and_never_empty():
    image = np.zeros((30, 70), np.uint8)
    assert T.ScaleJitter((100, 20), (1, 1))(image).shape == (20, 46)
    assert T.ScaleJitter((20, 100), (1, 1))(image).shape == (8, 20)
    assert T.ScaleJitter(1, (0.1, 0.1))(image).shape == (1, 1)
    assert {T.RandomShortestSize([10, 20, 60], 50)(image).shape for _ in range(30)} == {(10, 23), (20, 46), (21, 50)}


def test_a_zoom_out_keeps_the_image_under_its_box():
    image = np.full((6, 9), 7, np.uint8)
    for _ in range(10):
        result, ((left, top, right, bottom),), _ = with_boxes(T.RandomZoomOut(1))(image, [[0, 0, 9, 6]], [0])
        assert_array_equal(result[int(top) : int(bottom), int(left) : int(right)], image)
        assert (result == 1).sum() == result.size - image.size


def test_a_photometric_distortion_shuffles_channels_and_takes_grey():
    only_shuffle = T.RandomPhotometricDistort(0, 0, 0, 0, 1.0)
    assert len({only_shuffle(np.uint8([[[1, 2, 3]]])).tobytes() for _ in range(60)}) == 6
    assert T.RandomPhotometricDistort(prob=1.0)(np.zeros((2, 3), np.uint8)).shape == (2, 3)


def test_clip():
    assert_array_equal(T.Clip(high=1)(np.float32([-9, 2, np.nan])), np.float32([-9, 1, np.nan]), strict=True)
    assert_array_equal(T.Clip(1.5, 999)(np.uint8([0, 255])), np.uint8([2, 255]), strict=True)
    assert_array_equal(T.Clip(0, 1e9)(np.float16([-1, 9])), np.float16([0, 9]), strict=True)
    noisy = [T.ToTensor(), T.Normalize([0.5, 0.25], [0.5, 0.25], is_hwc=False), T.GaussianNoise(999), T.Clip()]
    result = T.Compose(noisy)(np.zeros((9, 9, 2), np.uint8))
    assert (result.min((1, 2)).tolist(), result.max((1, 2)).tolist()) == ([-1, -1], [1, 3])
    with pytest.raises(md.DataError, match=r"as in Clip\(0, 1\)"):
        T.Clip()(np.zeros((2, 2)))
    with pytest.raises(md.DataError, match="uint8 holds no value"):
        T.Clip(0.2, 0.8)(np.uint8([1]))
    with pytest.raises(ValueError, match="low must not be above high"):
        T.Clip(1, 0)


def test_an_iou_crop_overlaps_a_box_and_keeps_those_centred_in_it():
    places = np.dstack(np.mgrid[:60, :80][::-1]).astype(np.uint8)
    boxes = np.float32([[30, 20, 70, 55], [2, 2, 30, 20], [50, 0, 80, 12]])
    crop = with_boxes(T.HorizontalFlip(), T.RandomIoUCrop(sampler_options=[0.5]), T.HorizontalFlip())
    kept = set()
    for _ in range(30):
        image, _, labels = crop(places, boxes, [0, 1, 2])
        (left, top), (right, bottom) = image[0, 0].tolist(), (image[-1, -1] + 1).tolist()
        shared = (min(right, 70) - max(left, 30)) * (min(bottom, 55) - max(top, 20))
        assert shared / (40 * 35 + (right - left) * (bottom - top) - shared) >= 0.5 or 1 in labels
        centres = enumerate([(50, 37.5), (16, 11), (65, 6)])
        assert labels.tolist() == [n for n, (x, y) in centres if left < x < right and top < y < bottom]
        kept.add(len(labels))
    assert len(kept) > 1


@pytest.mark.parametrize("boxes", [[], [[0, 0, 1, 1]]])
def test_an_iou_crop_that_cannot_be_found_leaves_the_image_whole(boxes):
    crop = with_boxes(T.RandomIoUCrop(sampler_options=[0.9]))
    assert crop(np.zeros((40, 40)), boxes, [0] * len(boxes))[0].shape == (40, 40)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_cat_max_ratio_avoids_a_crop_of_one_class(dtype):
    mask = np.repeat([[0] * 8 + [1] * 4 + [255] * 4], 4, 0).astype(dtype)

    def mixed_crops(**options):
        crop = T.Together([T.RandomCrop(4, **options)], ["image", "mask"])
        rows = [crop(mask.astype(np.uint8), mask)[1][0].tolist() for _ in range(60)]
        return rows.count([0, 0, 1, 1]), rows.count([1, 1, 255, 255])

    # Of 13 places, one is mixed. Eleven draws find it with a chance of 59%, and one of two with 84%.
    assert mixed_crops()[0] < 13
    assert 25 < (found := mixed_crops(cat_max_ratio=0.75))[0] < 46 and found[1] < 8  # noqa: PT018
    assert min(mixed_crops(cat_max_ratio=0.75, ignore_index=None)) > 15


@pytest.mark.parametrize("op", [T.RandomIoUCrop(), T.RandomCrop(2, cat_max_ratio=0.5)])
def test_a_crop_that_sees_no_annotations_stops_the_loop(op):
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    with pytest.raises(md.DataError, match="needs augment or Together"):
        list(md.NumpySlicesDataset({"image": np.zeros((2, 8, 8, 3), np.uint8)}).map(op))
