import io

import numpy as np
import pytest
from PIL import Image, ImageOps

import minddata as md
from minddata import transforms as T
from tests.pipelines import arrays, encoded, picture

PHOTO = picture(np.random.default_rng(0), 400, 640)


def test_orientation_is_applied_unless_turned_off():
    file = encoded(PHOTO, orientation=6)
    stored = Image.open(io.BytesIO(file))
    assert np.array_equal(T.Decode()(file), ImageOps.exif_transpose(stored))
    assert np.array_equal(T.Decode(apply_orientation=False)(file.tobytes()), stored)


@pytest.mark.parametrize(("mode", "name"), [("rgb", "RGB"), ("gray", "L"), ("rgba", "RGBA")])
def test_to_pil(mode, name):
    image = T.Decode(True, mode=mode)(encoded(PHOTO, "PNG"))
    assert (image.mode, image.size) == (name, (640, 400))


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_max_pixels(optimize):
    md.config.set_optimize(optimize)
    with pytest.raises(md.DataError, match="too large"):
        list(arrays([encoded(PHOTO)]).map([T.Decode(max_pixels=400 * 640 - 1), T.CenterCrop(2)]))


@pytest.mark.parametrize(("size", "reduction"), [(25, 8), (26, 4), (100, 2), (101, 1)])
def test_draft_leaves_a_factor_of_two_to_the_resize(size, reduction):
    file = encoded(PHOTO, subsampling=0)
    image = Image.open(io.BytesIO(file))
    image.draft("RGB", (640 // reduction, 400 // reduction))
    expected = image.resize((size * 640 // 400, size), Image.Resampling.BILINEAR)
    ops = [T.Decode(draft=True), T.Resize(size, antialias=True)]
    assert np.array_equal(T.Compose(ops)(file), expected)
    assert np.array_equal(next(iter(arrays([file]).map(ops[0]).map(ops[1])))[0], expected)


@pytest.mark.parametrize(
    "resize",
    [
        T.ResizeToFit(80, antialias=True),
        T.ResizeCapped(60, 80, antialias=True),
        T.ResizeLeast((50, 60), antialias=True),
        T.ResizeBy(1 / 8, antialias=True),
        T.RandomScale((1 / 8, 1 / 8), antialias=True),
        T.TorchvisionResize(50),
        T.ScaleJitter(80, (1, 1)),
        T.RandomShortestSize(50),
        T.ResizedCrop(0, 0, 400, 640, (50, 80), "antialias"),
    ],
    ids=repr,
)
def test_draft_works_before_every_resize(resize):
    file = encoded(PHOTO, subsampling=0)
    image = Image.open(io.BytesIO(file))
    image.draft("RGB", (160, 100))
    method = Image.Resampling.LANCZOS if isinstance(resize, T.ResizedCrop) else Image.Resampling.BILINEAR
    expected, ops = image.resize((80, 50), method), [T.Decode(draft=True), resize]
    assert np.array_equal(T.Compose(ops)(file), expected)
    md.config.set_optimize("always")
    assert np.array_equal(next(iter(arrays([file]).map(ops[0]).map(ops[1])))[0], expected)


@pytest.mark.parametrize("to_pil", [False, True])
@pytest.mark.parametrize("resize", [T.RandomResize(16), T.TorchvisionResize(16, as_tensor=True)], ids=repr)
def test_draft_changes_the_other_resizes_a_little(resize, to_pil):
    smooth = encoded(np.asarray(Image.fromarray(PHOTO[:4, :6]).resize((640, 400), Image.Resampling.BICUBIC)))

    def resized(draft):
        md.config.set_seed(1)
        return next(iter(arrays([smooth] * 4).map([T.Decode(to_pil, draft=draft), resize]).batch(4)))[0].astype(int)

    assert 0 < abs(resized(True) - resized(False)).mean() < 2


def test_draft_keeps_a_random_crop_in_its_place():
    def crops(draft):
        md.config.set_seed(1)
        ops = [T.Decode(draft=draft), T.RandomResizedCrop(16, antialias=True)]
        return next(iter(arrays([encoded(PHOTO, orientation=5)] * 8).map(ops).batch(8)))[0].astype(int)

    assert 0 < abs(crops(True) - crops(False)).mean() < 4


def test_draft_changes_nothing_without_a_resize_or_a_jpeg():
    assert np.array_equal(T.Decode(draft=True)(encoded(PHOTO)), T.Decode()(encoded(PHOTO)))
    assert np.array_equal(T.Compose([T.Decode(draft=True), T.Resize(8)])(encoded(PHOTO, "PNG")), T.Resize(8)(PHOTO))


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize("ops", [[T.Decode()], [T.Decode(draft=True), T.Resize(25)], [T.RandomCropDecodeResize(8)]])
def test_int8_bytes_are_the_same_file(optimize, ops):
    md.config.set_optimize(optimize)
    md.config.set_seed(0)
    signed, unsigned = (next(iter(arrays([encoded(PHOTO).view(dtype)]).map(ops)))[0] for dtype in ("int8", "uint8"))
    assert np.array_equal(signed, unsigned)
