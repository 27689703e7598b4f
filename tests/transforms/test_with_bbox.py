import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from minddata import transforms as t
from minddata.core import config
from minddata.core.errors import DataError
from minddata.core.ops import draws
from tests.transforms.colour_images import noise

IMAGE = noise((20, 40, 3))
BOXES = np.float32([[2, 4, 6, 8, 77], [8, 0, 8, 2, 88]])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("RandomHorizontalFlip", (1,), [[32, 4, 6, 8, 77], [24, 0, 8, 2, 88]]),
        ("RandomVerticalFlip", (1,), [[2, 8, 6, 8, 77], [8, 18, 8, 2, 88]]),
        ("Resize", ((40, 10), "cubic"), [[0.5, 8, 1.5, 16, 77], [2, 0, 2, 4, 88]]),
        ("RandomResize", (10,), [[1, 2, 3, 4, 77], [4, 0, 4, 1, 88]]),
        ("RandomCrop", ((22, 41), (1, 2, 0, 0)), [[3, 6, 6, 8, 77], [9, 2, 8, 2, 88]]),
        ("RandomResizedCrop", (10, (9, 9), (1, 1)), [[0, 0, 3, 1, 88]]),
    ],
)
def test_each_is_its_namesake_with_boxes(name, arguments, expected):
    op, namesake = getattr(t, f"{name}WithBBox")(*arguments), getattr(t, name)(*arguments)
    assert (draws(op), op.one_to_one()) == (name != "Resize", False)
    for image in (IMAGE, Image.fromarray(IMAGE)):
        config.set_seed(0)
        result, boxes = op(image, BOXES)
        config.set_seed(0)
        assert_array_equal(result, namesake(IMAGE))
        assert isinstance(result, type(image))
        assert_allclose(boxes, np.float32(expected), strict=True)


def test_bounding_box_augment_changes_only_the_inside_of_boxes():
    expected = IMAGE.copy()
    expected[4:12, 2:8], expected[:2, 8:16] = IMAGE[4:12, 7:1:-1], IMAGE[:2, 15:7:-1]
    op = t.BoundingBoxAugment(t.HorizontalFlip(), 1)
    image, boxes = op(IMAGE, BOXES)
    assert_array_equal(image, expected)
    assert_array_equal(boxes, BOXES)
    assert op(Image.fromarray(IMAGE), BOXES)[0] == Image.fromarray(expected)
    assert_array_equal(op(t.HWC2CHW()(IMAGE), BOXES)[0], expected.transpose(2, 0, 1))
    assert_array_equal(op(IMAGE, [])[0], IMAGE)


def test_bounding_box_augment_fits_the_result_back():
    image, _ = t.BoundingBoxAugment(t.Crop((0, 0), 1), 1)(IMAGE, [[36, 15, 9, 9]])
    assert (image[15:, 36:] == IMAGE[15, 36]).all()
    with pytest.raises(DataError, match="cannot go back"):
        t.BoundingBoxAugment(t.Rescale(1, 0), 1)(IMAGE, BOXES)


def test_bounding_box_augment_takes_its_share_of_the_boxes():
    config.set_seed(0)
    image, _ = t.BoundingBoxAugment(t.Fill(1))(np.zeros((1, 500)), [[left, 0, 1, 1] for left in range(500)])
    assert image.mean() == pytest.approx(0.3, abs=0.06)
