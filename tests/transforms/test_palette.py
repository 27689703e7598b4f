"""A palette PIL image gives its indices: right for a mask, and nonsense as a picture."""

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as t

pytestmark = pytest.mark.filterwarnings("error")

INDICES = np.random.default_rng(0).integers(0, 21, (12, 16), np.uint8) * 10


def palette_image():
    image = Image.frombytes("P", (16, 12), INDICES.tobytes())
    image.putpalette(bytes(range(256)) * 3)
    return image


@pytest.fixture(params=["off", "always"])
def source(request):
    md.config.set_optimize(request.param)
    return md.GeneratorDataset([(palette_image(),)], ["image"])


@pytest.mark.parametrize(
    "op",
    [
        t.ToTensor(),
        t.Normalize([9], [9]),
        t.Rescale(0.5, 0),
        t.GaussianBlur(3),
        t.Grayscale(3),
        t.RandomInvert(0),
        t.RandAugment(0),
    ],
    ids=repr,
)
def test_colour_ops_and_scaling_are_refused(source, op):
    md.config.set_error_samples_mode(md.config.ErrorSamplesMode.SKIP)
    flipped = source.map(t.HorizontalFlip())
    for rows in flipped, flipped.shuffle(2).cache():
        with pytest.raises(md.DataError, match=r'indices of a palette PIL image.*convert\("RGB"\).* first$'):
            list(rows.map([t.Pad(0), op]))
    ((result,),) = flipped.map([t.AssumeRange(0, 255), op])
    assert np.array_equal(result, op(INDICES[:, ::-1]))


@pytest.mark.parametrize(
    "op",
    [t.Resize((9, 23)), t.Resize((9, 23), "bicubic", antialias=True), t.TorchvisionResize((9, 23), as_tensor=True)],
    ids=repr,
)
def test_a_resize_takes_the_nearest_pixel(source, op):
    expected = np.asarray(palette_image().resize((23, 9), Image.Resampling.NEAREST))
    for ops in [op], [t.TypeCast("int64"), op]:
        ((result,),) = source.map(t.Pad(0)).map(ops)
        assert np.array_equal(result, expected)
    assert np.array_equal(op(palette_image()), expected)


def test_a_warp_takes_the_nearest_pixel(source):
    ((result,),) = source.map(t.Rotate(9, "bilinear"))
    assert np.array_equal(result, t.Rotate(9)(INDICES))
    ((result,),) = source.map(t.ElasticTransform(90, 3))
    assert np.isin(result, INDICES).all()


def test_what_a_mask_needs_is_quiet(source):
    ((mask,),) = source.map([t.Resize((24, 32), "nearest"), t.Rotate(0), t.Pad(0), t.TypeCast("int64")])
    assert np.array_equal(mask[::2, ::2], INDICES)
    ((picture,),) = source.map([lambda _: palette_image().convert("RGB"), t.Resize(6), t.ToTensor()])
    assert picture.shape == (3, 6, 8)
    t.Together([t.Resize(6), t.ToTensor()], ["image", "mask"])(INDICES, palette_image())
    assert t.Resize(6)(palette_image()).mode == "P"


def test_a_palette_image_that_is_handed_to_an_op_or_made_in_a_map():
    with pytest.raises(md.DataError, match="ToTensor: the values are the indices"):
        t.ToTensor()(palette_image())
    ((result,),) = md.NumpySlicesDataset([0]).map(lambda _: palette_image()).map(t.Resize(6))
    assert np.isin(result, INDICES).all()
    assert np.array_equal(
        t.Compose([t.Grayscale(), t.Invert()])(palette_image()), ~np.asarray(palette_image().convert("L"))
    )
