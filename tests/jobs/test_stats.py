import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import DataError, config
from minddata import transforms as t
from minddata.jobs.inputs import list_inputs
from minddata.jobs.stats import measuring
from minddata.jobs.stats.measuring import measure, moments_of
from tests.codecs.image_files import tiff
from tests.displays import MARKUP, OUR_TAGS, Shown

DECODE, UNCHANGED = t.Decode(), t.Decode(mode="unchanged")


@pytest.fixture
def photos(tmp_path):
    """Of different sizes and brightness, so that a mean of means, or of stds, is far off."""
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 20 * n + 9, (5 * n + 3, 40 - n, 3), np.uint8) for n in range(12)]
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{number:02}.png")
    return images


def summary(folder, *ops, workers=2, **options):
    return measure(list_inputs(folder), t.Compose(ops).transforms, workers=workers, **options).summary()


def assert_moments(found, images, rtol=1e-13):
    pixels = np.concatenate([image.reshape(-1, image.shape[-1]) for image in images]).T.astype(float, order="C")
    np.testing.assert_allclose(found["mean"], pixels.mean(axis=1), rtol=rtol)
    np.testing.assert_allclose(found["std"], pixels.std(axis=1), rtol=rtol)


def test_every_pixel_counts_alike(tmp_path, photos):
    found = summary(tmp_path, DECODE)
    assert (found["images"], found["pixels"]) == (12, sum(image.size for image in photos) // 3)
    assert_moments(found["0..255"], photos)
    assert_moments(found["0..1"], [image / 255 for image in photos])


@pytest.mark.parametrize("ops", [[], [t.HWC2CHW()], [t.TypeCast("float16")], [t.ToPIL()]], ids=str)
def test_storage_and_part_size_change_nothing(tmp_path, photos, ops, monkeypatch):
    monkeypatch.setattr(measuring, "VALUES_AT_ONCE", 100)
    assert_moments(summary(tmp_path, DECODE, *ops)["0..255"], photos)


@pytest.mark.parametrize(
    "ops", [[t.ToTensor()], [t.Rescale(1 / 255, 0)], [t.Normalize([0], [255])], [t.Rescale(4, 0)]], ids=str
)
def test_both_scales_are_found_after_scaling(tmp_path, photos, ops):
    assert_moments(summary(tmp_path, DECODE, *ops)["0..255"], photos, rtol=1e-6)


def test_other_values_are_given_only_as_measured(tmp_path, photos):
    found = summary(tmp_path, DECODE, t.Rescale(1, -100), t.Quantize("int16", scale=0.5, zero_point=7))
    assert_moments(found["measured"], [image - 100.0 for image in photos])
    assert found["0..255"] is found["0..1"] is None
    assert summary(tmp_path, DECODE, lambda x: x / 3)["white"] is None


def test_no_bit_depends_on_the_workers(tmp_path, photos):
    ops = DECODE, t.RandomResizedCrop(9), t.ToTensor()
    one, *others = (summary(tmp_path, *ops, workers=workers) for workers in (1, 2, 7))
    assert others == [one, one]
    assert summary(tmp_path, *ops, seed=1) != one


def test_a_small_spread_far_from_zero(tmp_path, photos):
    found = summary(tmp_path, DECODE, lambda x: x + 1e10)["measured"]
    np.testing.assert_allclose(found["std"], np.concatenate([x.reshape(-1, 3) for x in photos]).std(0), rtol=1e-7)


def test_more_equal_values_than_float32_can_count():
    image = np.full((4200, 4200), 255, np.uint8)
    image[0, 0] = 0
    pixels, mean, squares = moments_of(image)
    np.testing.assert_allclose([mean[0], squares[0]], [255 - 255 / pixels, 255**2 * (1 - 1 / pixels)], rtol=1e-13)


def test_16_bits(tmp_path):
    image = np.random.default_rng(0).integers(0, 65536, (9, 7, 1), np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), image)
    found = summary(tmp_path, UNCHANGED)
    assert_moments(found["measured"], [image])
    assert_moments(found["0..1"], [image / 65535])


@pytest.mark.parametrize("other", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3), np.uint16)], ids=["grey", "deep"])
def test_different_kinds_of_image_are_not_pooled(tmp_path, photos, other):
    cv2.imwrite(str(tmp_path / "other.png"), other)
    with pytest.raises(DataError, match=r"other.png: it gives uint\d+ \(4, 4, \d\), but 00.png gives uint8"):
        summary(tmp_path, UNCHANGED)


def test_bad_files_are_skipped_and_told(tmp_path, photos):
    (tmp_path / "0.jpg").write_bytes(b"")
    told = []
    found = summary(tmp_path, DECODE, on_skip=told.append)
    assert (told, found["images"], found["skipped"]) == (["0.jpg: Decode: the file is empty"], 12, 1)
    assert_moments(found["measured"], photos)


def test_nan_and_infinity_are_left_out_and_their_images_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "VALUES_AT_ONCE", 50)
    tiles = np.random.default_rng(0).normal(-20, 5, (4, 6, 7, 5)).astype(np.float32)
    tiles[0], tiles[1, ..., 2], tiles[2, :3], tiles[3, 0, 0, 1] = np.nan, np.nan, np.nan, -np.inf
    for number, tile in enumerate(tiles):
        (tmp_path / f"{number}.tif").write_bytes(tiff(tile, photometric="minisblack"))
    found = summary(tmp_path, UNCHANGED)
    assert (found["images"], found["skipped"], found["pixels"], found["not_finite"]) == (4, 0, 105, 358)
    expected = np.ma.masked_invalid(tiles.reshape(-1, 5).astype(float))
    np.testing.assert_allclose(found["measured"]["mean"], expected.mean(axis=0), rtol=1e-13)
    np.testing.assert_allclose(found["measured"]["std"], expected.std(axis=0), rtol=1e-13)
    with pytest.raises(DataError, match="channel 1 is NaN or infinite in every image"):
        summary(tmp_path, UNCHANGED, lambda x: x * [1, np.nan, 1, 1, 1])


@pytest.mark.parametrize(("op", "cause"), [(np.ravel, "not an image"), (t.FiveCrop(2), "5 tensors")])
def test_a_mistake_in_the_ops_is_one_error(tmp_path, photos, op, cause):
    with pytest.raises(DataError, match=cause):
        summary(tmp_path, DECODE, op, on_skip=pytest.fail)


def test_memory_does_not_grow_with_the_files(tmp_path):
    config.set_optimize("off")  # The kernels' fixed blocks of memory would count in full, used or not.
    for number in range(60):
        (tmp_path / f"{number}.jpg").symlink_to(Path(__file__).parents[2] / "samples/everyday/cat.jpg")
    tracemalloc.start()
    try:
        summary(tmp_path, DECODE)
        assert tracemalloc.get_traced_memory()[1] < 10 * 300 * 451 * 3
    finally:
        tracemalloc.stop()


def assert_stats(found, images):
    assert found.images == len(images)
    assert_moments({"mean": found.mean, "std": found.std}, images, rtol=1e-6)


def test_stats_takes_the_sources_and_recipes_of_a_job(tmp_path, photos):
    assert_stats(md.stats(tmp_path), photos)
    assert_stats(md.stats([tmp_path / "03.png", tmp_path / "07.png"]), [photos[3], photos[7]])
    assert_stats(md.stats(tmp_path, [np.invert]), [255 - photo for photo in photos])


def test_a_dataset_is_measured_after_its_steps(photos):
    data = md.GeneratorDataset(list(enumerate(photos)), ["number", "image"])
    corners = [photo[:3, :5] for photo in photos]
    cropped = data.map(t.Crop((0, 0), (3, 5)), "image")
    assert_stats(md.stats(data.padded_batch(5, pad_info={}).repeat()), photos)
    assert_stats(md.stats(data.filter(lambda number: number > 8, "number")), photos[9:])
    assert_stats(md.stats(cropped.batch(5).map(t.ToTensor(), "image")), [corner / 255 for corner in corners])
    assert_stats(md.stats(cropped.repeat().map(np.invert, "image")), [255 - corner for corner in corners])
    assert_stats(md.stats(md.GeneratorDataset(iter(photos), "pixels")), photos)


@pytest.mark.parametrize("as_dataset", [False, True])
def test_stats_names_bad_files_as_text(tmp_path, as_dataset):
    (tmp_path / "a").mkdir()
    Image.fromarray(np.array([[[0, 10, 20], [2, 30, 20]]], np.uint8)).save(tmp_path / "a/good.png")
    (tmp_path / f"a/{MARKUP}.png").touch()
    found = md.stats(md.ImageFolderDataset(tmp_path).batch(2) if as_dataset else tmp_path)
    assert found.skipped == {f"a/{MARKUP}.png": "Decode: the file is empty"}
    assert "Normalize(mean=[1, 20, 20], std=[1, 10, 1])" in repr(found)
    page = Shown(found)
    assert page.tags <= OUR_TAGS
    assert page.texts[4:13] == ["0", "1", "1", "1", "20", "10", "2", "20", "0"]
    assert page.texts[-1] == f"Skipped a/{MARKUP}.png: Decode: the file is empty"


def test_a_bad_file_does_not_cost_its_batch_unnoticed(tmp_path, photos):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/bad.png").touch()
    (tmp_path / "00.png").rename(tmp_path / "a/good.png")
    for path in tmp_path.glob("*.png"):
        path.unlink()
    data = md.ImageFolderDataset(tmp_path, decode=True).batch(2).map(t.ToTensor())
    with pytest.raises(DataError, match=r"bad\.png"):
        md.stats(data)
    config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert list(md.stats(data).skipped) == ["a/bad.png"]
