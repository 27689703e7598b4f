"""`PairedDataset`. That a target stays on its image through any geometry is tested in test_augment.py."""

import pickle

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minddata as md
from minddata import vision as v
from tests.pipelines import as_bytes, encoded, picture

IMAGE = picture(np.random.default_rng(0), 12, 16)
DEPTH = np.arange(1, 193, dtype=np.uint16).reshape(12, 16) * 300
MEAN, STD = [0.5, 0.4, 0.3], [0.2, 0.3, 0.4]
TO_MODEL = [v.ToTensor(), v.Normalize(MEAN, STD, is_hwc=False)]


def times(factor, image):
    return image.repeat(factor, 0).repeat(factor, 1)


def pairs(root, image, target, ending="png", **options):
    for path, pixels in (root / "in/7.png", image), (root / f"out/7.{ending}", target):
        path.parent.mkdir(exist_ok=True)
        cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    return md.PairedDataset(root / "in", root / "out", **options)


def only_row(data):
    """It is what the dataset said that it would be."""
    (row,) = data.create_tuple_iterator(output_numpy=True)
    assert data.output_types() == [x.dtype for x in row]
    assert data.output_shapes() == [list(x.shape) for x in row]
    return row


@pytest.mark.parametrize("factor", [1, 3])
@pytest.mark.parametrize("decode", [False, True])
def test_a_picture_is_cropped_filled_and_scaled_as_its_image(tmp_path, factor, decode):
    md.config.set_seed(0)
    moves = [v.RandomCrop(8, 2, fill_value=(1, 2, 3)), v.RandomHorizontalFlip(), v.RandomRotate90()]
    data = pairs(tmp_path, IMAGE, times(factor, IMAGE), decode=decode).augment([*moves, *TO_MODEL])
    ((images, targets),) = data.repeat(12).batch(12)
    assert images.shape == (12, 3, 8, 8)
    assert_array_equal(targets, images.repeat(factor, 2).repeat(factor, 3), strict=True)


def test_a_target_is_neither_degraded_nor_recoloured(tmp_path):
    pairs(tmp_path, IMAGE, IMAGE)
    spoil = [v.GaussianBlur(3), v.JpegCompression(10), v.RandomColorAdjust(0.9), v.CutOut(4), v.Grayscale()]
    on_floats = [v.GaussianNoise(50), v.Clip(0.4, 0.6), v.RandomApply([v.Rescale(-1, 1)], 1)]
    data = md.PairedDataset(tmp_path / "in", tmp_path / "in").augment([*spoil, v.ToTensor(), *on_floats])
    image, target = only_row(data)
    assert image.shape == (1, 12, 16)
    assert_allclose(target, IMAGE.transpose(2, 0, 1) / 255, atol=1e-6)


def test_a_grey_pair_is_decoded_alike(tmp_path):
    data = pairs(tmp_path, IMAGE[..., 0], IMAGE[..., 0])
    assert_array_equal(*only_row(data.augment(TO_MODEL)))
    assert_array_equal(*only_row(data.augment([v.Decode(mode="gray"), v.ToTensor()])))
    assert_array_equal(*only_row(data.map(v.Decode()).augment(v.Resize(9))))


@pytest.mark.parametrize(
    ("depth", "ending"), [(DEPTH, "png"), (np.float32(DEPTH / 7), "tiff"), (np.uint8(DEPTH // 300), "png")]
)
@pytest.mark.parametrize("image", [IMAGE, IMAGE[..., 0]], ids=["colour", "grey"])
def test_measurements_keep_their_values_and_may_be_filled_with_nan(tmp_path, depth, ending, image):
    if depth.dtype == np.uint8 and image.ndim == 2:
        return  # That is a grey pair.
    data = pairs(tmp_path, image, depth, ending)
    assert_array_equal(only_row(data)[1], np.float32(depth[..., None]), strict=True)
    _, target = only_row(data.augment([v.ResizeBy(2), v.Pad(1, 99), *TO_MODEL], mask_fill=np.nan))
    assert_array_equal(target, np.pad(np.float32(times(2, depth)), 1, constant_values=np.nan)[None], strict=True)
    _, turned = only_row(data.augment(v.ToTensor()).augment(v.Rotate(30, "bilinear"), mask_fill=np.nan))
    assert np.isnan(turned[0, 0, 0])
    assert np.isin(turned[~np.isnan(turned)], depth).all()


def test_a_16_bit_picture_keeps_its_depth_and_comes_to_its_images_scale(tmp_path):
    deep = IMAGE.astype(np.uint16) * 256 + 9
    data = pairs(tmp_path, IMAGE, deep)
    assert_array_equal(only_row(data.augment([]))[1], np.float32(deep), strict=True)
    assert_allclose(only_row(data.augment(v.ToTensor()))[1], deep.transpose(2, 0, 1) / 65535, atol=1e-6)
    both = pairs(tmp_path, DEPTH, DEPTH).augment([v.Rescale(1 / 65535, 0), v.HWC2CHW()])
    for column in only_row(both):
        assert_allclose(column, DEPTH[None] / 65535, atol=1e-6)


def test_any_column_can_be_a_target():
    rows = {"image": IMAGE[None], "depth": DEPTH[None]}
    _, depth = only_row(md.NumpySlicesDataset(rows).with_roles(depth="target").augment([v.VerticalFlip(), *TO_MODEL]))
    assert_array_equal(depth, np.float32(DEPTH[None, ::-1]), strict=True)


def test_suffixes_pickling_and_tiles(tmp_path):
    for name, pixels in ("1x2.png", IMAGE), ("1.png", times(2, IMAGE)):
        (tmp_path / name).write_bytes(encoded(pixels, "PNG"))
    data = md.PairedDataset(tmp_path, tmp_path, image_suffix="x2", shuffle=False).tiles(14)
    assert len(data) == 2
    for image, target in data:
        assert_array_equal(target, times(2, image))
    assert as_bytes(pickle.loads(pickle.dumps(data))) == as_bytes(data)
    with pytest.raises(ValueError, match='target_suffix="_target"'):
        md.PairedDataset(tmp_path, tmp_path, target_suffix="_gt")


def test_a_pair_that_does_not_fit_is_a_bad_sample(tmp_path):
    with pytest.raises(md.DataError, match=r"out.7\.png: this target is 32 x 23, which is no whole multiple"):
        list(pairs(tmp_path, IMAGE, times(2, IMAGE)[1:]))
    (tmp_path / "in/8.png").write_bytes(encoded(IMAGE, "PNG"))
    (tmp_path / "out/9.png").write_bytes(encoded(IMAGE, "PNG"))
    data = pairs(tmp_path, IMAGE, IMAGE, shuffle=False)
    for row, cause in (1, r"8\.png: it has no target"), (2, r"9\.png: this target has no image"):
        with pytest.raises(md.DataError, match=cause):
            list(data.skip(row))
    (tmp_path / "out/7.png").write_bytes(cv2.imencode(".png", DEPTH)[1].tobytes())
    with pytest.raises(md.DataError, match="16 bits, but others have 8"):
        list(data)


def test_a_turned_image_needs_a_word_unless_the_sizes_tell(tmp_path):
    pairs(tmp_path, IMAGE, times(2, DEPTH))
    (tmp_path / "in/7.png").unlink()
    (tmp_path / "in/7.jpg").write_bytes(encoded(IMAGE, orientation=6))
    assert only_row(md.PairedDataset(tmp_path / "in", tmp_path / "out", decode=True))[0].shape == (12, 16, 3)
    (tmp_path / "in/7.jpg").write_bytes(encoded(IMAGE, orientation=3))
    with pytest.raises(md.DataError, match="apply_orientation"):
        list(md.PairedDataset(tmp_path / "in", tmp_path / "out"))


def test_map_does_not_move_one_of_the_pair_at_random(tmp_path):
    data = pairs(tmp_path, IMAGE, IMAGE, decode=True)
    for column in "image", "target":
        with pytest.raises(ValueError, match="Use augment"):
            data.map(v.RandomCrop(4), column)
