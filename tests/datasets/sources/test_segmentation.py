import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from tests.datasets.source_files import noise, save_photo

pytestmark = pytest.mark.filterwarnings("error")

LABELS = noise(0, 16, 24) % 3
COLOURS = [(0, 0, 0), (255, 0, 0), (0, 9, 200)]
PAINTED = Image.fromarray(np.uint8(COLOURS)[LABELS])


def with_palette():
    image = Image.fromarray(LABELS).convert("P")
    image.putpalette(np.uint8(COLOURS).tobytes())
    return image


def folders(root, mask=None, name="a.png"):
    save_photo(root / "images/a.JPG")
    (root / "masks").mkdir(exist_ok=True)
    (mask or Image.fromarray(LABELS)).save(root / "masks" / name)
    return root / "images", root / "masks"


def masks(*places, **options):
    return [np.asarray(mask) for _, mask in md.SegmentationDataset(*places, shuffle=False, **options)]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (with_palette(), LABELS),
        (Image.fromarray(LABELS), LABELS),
        (Image.fromarray(LABELS).convert("RGB"), LABELS),
        (Image.fromarray(LABELS).convert("LA"), LABELS),
        (Image.fromarray(LABELS * np.uint16(1000)), LABELS * np.uint16(1000)),
        (Image.fromarray(LABELS > 0), (LABELS > 0).astype(np.uint8)),
    ],
    ids=["palette", "grey", "grey as RGB", "with alpha", "16 bits", "1 bit"],
)
def test_masks_keep_their_labels(tmp_path, image, expected, name):
    assert_array_equal(masks(*folders(tmp_path, image, name))[0], expected, strict=True)


@pytest.mark.parametrize("image", [PAINTED, with_palette()])
def test_colours_become_labels(tmp_path, image):
    places = folders(tmp_path, image)
    assert_array_equal(masks(*places, colors=COLOURS)[0], LABELS, strict=True)
    assert_array_equal(
        masks(*places, colors=dict(zip(COLOURS, [7, 7, 300], strict=True)))[0], np.choose(LABELS, [7, 7, 300])
    )
    with pytest.raises(md.DataError, match=r"a\.png: .*\(0, 9, 200\), at x \d+ and y \d+, is not in colors"):
        masks(*places, colors=COLOURS[:2])


def test_a_painted_mask_asks_for_its_colours(tmp_path):
    with pytest.raises(md.DataError, match=r"a\.png: .*colors="):
        masks(*folders(tmp_path, PAINTED))


def test_a_suffix(tmp_path):
    images, others = folders(tmp_path, name="a_mask.png")
    with pytest.raises(ValueError, match=r"a\.JPG and a_mask\.png.*mask_suffix="):
        masks(images, others)
    assert_array_equal(masks(images, others, mask_suffix="_mask"), [LABELS])
    (others / "a_mask.png").rename(images / "a_mask.png")
    assert_array_equal(masks(images, images, mask_suffix="_mask"), [LABELS])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"images/b.jpg": (16, 24)}, r"b\.jpg: .*no mask"),
        ({"masks/b.png": (16, 24)}, r"b\.png: .*no image"),
        ({"images/b.jpg": (16, 24), "masks/b.png": (8, 24)}, r"b\.png: .*24 x 8, but .*b\.jpg is 24 x 16"),
        ({"images/b.jpg": (16, 24), "masks/b.png": (16, 24), "masks/b.bmp": (16, 24)}, r"b\.jpg: .*several masks"),
    ],
)
def test_a_bad_pair_is_named_and_obeys_the_error_mode(tmp_path, files, words):
    places = folders(tmp_path)
    for name, size in files.items():
        Image.new("L", size[::-1]).save(tmp_path / name)
    with pytest.raises(md.DataError, match=words):
        masks(*places)
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    assert_array_equal(masks(*places), [LABELS])


@pytest.mark.parametrize("stored_size", [(16, 24), (24, 16)])
def test_a_rotated_photo_follows_its_mask(tmp_path, stored_size):
    places = folders(tmp_path)
    save_photo(tmp_path / "images/a.JPG", size=stored_size, orientation=6)
    ((image, _),) = md.SegmentationDataset(*places, decode=True)
    assert image.shape == (16, 24, 3)
