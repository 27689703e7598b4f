import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.vision import c_transforms
from tests.transforms.colour_images import SAMPLES, noise


def counting(width, height=1):
    return np.arange(1, width * height + 1, dtype=np.uint8).reshape(height, width)


def test_crop():
    assert_array_equal(t.Crop((2, 5), (11, 13))(noise()), noise()[2:13, 5:18])
    assert t.Crop((2, 5), 4)(Image.fromarray(noise())) == Image.fromarray(noise()).crop((5, 2, 9, 6))
    for op in (t.Crop((20, 0), 4), t.Crop((0, 34), 4)):
        with pytest.raises(DataError, match="does not fit"):
            op(noise())
    with pytest.raises(ValueError, match="at least 0"):
        t.Crop((-1, 0), 4)


@pytest.mark.parametrize(
    ("margin", "floor", "even"), [(0, 0, 0), (1, 0, 0), (3, 1, 2), (4, 2, 2), (5, 2, 2), (7, 3, 4)]
)
def test_center_crop_rounding(margin, floor, even):
    x = counting(margin + 1)
    assert t.CenterCrop(1)(x).item() == floor + 1
    assert t.CenterCrop(1)(x.T).item() == floor + 1
    assert t.CenterCrop(1)(Image.fromarray(x)).getpixel((0, 0)) == even + 1
    assert t.CenterCrop(1, rounding="torchvision")(x).item() == even + 1


def test_center_crop_pads_a_small_image_with_zeros():
    assert t.CenterCrop((1, 5))(counting(2)).tolist() == [[0, 0, 1, 2, 0]]
    assert t.CenterCrop((1, 5), rounding="torchvision")(counting(2)).tolist() == [[0, 1, 2, 0, 0]]
    assert t.CenterCrop((3, 1))(counting(3)).tolist() == [[0], [2], [0]]
    assert t.CenterCrop(3)(Image.new("RGBA", (1, 1), "red")).getpixel((0, 0)) == (0, 0, 0, 0)


def test_random_crop_reaches_every_place():
    config.set_seed(0)
    assert {t.RandomCrop(2)(counting(4, 3))[0, 0] for _ in range(100)} == {1, 2, 3, 5, 6, 7}
    padded = {tuple(t.RandomCrop((1, 2), (1, 0), fill_value=9)(counting(2))[0]) for _ in range(40)}
    assert padded == {(9, 1), (1, 2), (2, 9)}
    grown = {tuple(t.RandomCrop((1, 3), pad_if_needed=True)(counting(1))[0]) for _ in range(40)}
    assert grown == {(0, 0, 1), (0, 1, 0), (1, 0, 0)}
    with pytest.raises(DataError, match="pad_if_needed"):
        t.RandomCrop(3)(counting(2))


def test_random_resized_crop_draws_area_evenly_and_aspect_evenly_in_the_logarithm():
    op, x = t.RandomResizedCrop(8, (0.1, 0.3), (1 / 3, 3)), TensorSpec("uint8", (1000, 1000, 3))
    crops = [op.choose(x, RandomStream(key))[0] for key in range(2000)]
    top, left, height, width = np.transpose([(*crop.coordinates, *crop.size) for crop in crops])
    assert np.quantile(height * width / 1e6, [0, 0.5, 1]) == pytest.approx([0.1, 0.2, 0.3], abs=0.01)
    assert np.quantile(width / height, [0, 0.25, 0.5, 1]) == pytest.approx([1 / 3, 3**-0.5, 1, 3], rel=0.06)
    for start, length in ((top, height), (left, width)):
        assert np.quantile(start / (1000 - length), [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.04)


def test_random_resized_crop_falls_back_to_the_middle():
    op = t.RandomResizedCrop(1, (9, 9), (1, 1))
    assert op(counting(4)).item() == 3
    assert op(Image.fromarray(counting(4))).getpixel((0, 0)) == 2
    assert t.RandomResizedCrop(3)(counting(1)).tolist() == [[1] * 3] * 3


def test_random_crop_decode_resize_is_the_two_steps():
    data, results = (SAMPLES / "everyday/coffee.jpg").read_bytes(), []
    for op in (t.RandomCropDecodeResize(20), t.Compose([t.Decode(), t.RandomResizedCrop(20)])):
        config.set_seed(3)
        results.append(op(data))
    assert_array_equal(*results)


def test_resized_crop_follows_the_rules_for_arrays():
    op, expected = t.ResizedCrop(1, 2, 10, 20, 7), t.Resize((7, 7))(noise()[1:11, 2:22])
    assert_array_equal(op(noise()), expected)
    assert op(Image.fromarray(noise())) == Image.fromarray(expected)
    with pytest.raises(ValueError, match="does not fit"):
        op.output_spec(TensorSpec("uint8", (10, 30, 3)))


@pytest.mark.parametrize(
    "kind", [t.RandomCrop, t.RandomCropWithBBox, c_transforms.RandomCrop, c_transforms.RandomCropWithBBox]
)
def test_a_second_side_is_not_taken_for_padding(kind):
    for height, width in (224, 224), (8, 8), (384, 128), (480, 640):
        ways_out = rf"write {kind.__name__}\(\({height}, {width}\)\).* {kind.__name__}\({height}, padding={width}\)"
        with pytest.raises(ValueError, match=ways_out):
            kind(height, width)
    for size, padding in (32, 4), (32, 16), (224, 32), ((224, 224), 224):
        assert kind(size, padding) == kind(size, padding=padding)
    assert repr(kind(224, padding=224)) == f"{kind.__name__}(224, padding=224)"
