"""A palette PIL image gives its indices: right for a mask, and nonsense as a picture."""

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import transforms as t

pytestmark = pytest.mark.filterwarnings("error")

INDICES = np.random.default_rng(0).integers(0, 21, (12, 16), np.uint8)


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
        t.Resize(6),
        t.Rotate(9, "bilinear"),
        t.ToTensor(),
        t.Normalize([9], [9]),
        t.Rescale(0.5, 0),
        t.GaussianBlur(3),
        t.Grayscale(3),
    ],
    ids=repr,
)
def test_blending_or_scaling_warns_and_changes_no_result(source, op):
    with pytest.warns(UserWarning, match=r'indices of a palette PIL image .*convert\("RGB"\)'):
        ((result,),) = source.map(t.HorizontalFlip()).map([t.Pad(0), op])
    assert np.array_equal(result, op(INDICES[:, ::-1]))


def test_what_a_mask_needs_is_quiet(source):
    ((mask,),) = source.map([t.Resize((24, 32), "nearest"), t.Rotate(0), t.Pad(0), t.TypeCast("int64")])
    assert np.array_equal(mask[::2, ::2], INDICES)
    ((picture,),) = source.map([lambda _: palette_image().convert("RGB"), t.Resize(6), t.ToTensor()])
    assert picture.shape == (3, 6, 8)
    t.Together([t.Resize(6), t.ToTensor()], ["image", "mask"])(INDICES, palette_image())
    assert t.Resize(6)(palette_image()).mode == "P"


def test_a_palette_image_that_is_handed_to_an_op_or_made_in_a_map():
    with pytest.warns(UserWarning, match="ToTensor takes the indices"):
        t.ToTensor()(palette_image())
    with pytest.warns(UserWarning, match="Resize takes the indices"):
        list(md.NumpySlicesDataset([0]).map(lambda _: palette_image()).map(t.Resize(6)))
