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
DISC = np.uint8(np.hypot(*(np.indices((16, 24)) - 8)) < 6)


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


def test_suffixes_on_both_sides(tmp_path):
    save_photo(tmp_path / "bonn/1_leftImg8bit.png")
    for kind, labels in ("labelIds", LABELS), ("instanceIds", LABELS + 9):
        Image.fromarray(labels).save(tmp_path / f"bonn/1_gtFine_{kind}.png")
    assert_array_equal(masks(tmp_path, tmp_path, image_suffix="_leftImg8bit", mask_suffix="_gtFine_labelIds"), [LABELS])
    (tmp_path / "bonn/1_gtFine_instanceIds.png").unlink()
    (tmp_path / "bonn/1_gtFine_labelIds.png").rename(tmp_path / "bonn/1.png")
    assert_array_equal(masks(tmp_path, tmp_path, image_suffix="_leftImg8bit"), [LABELS])


@pytest.mark.parametrize(
    ("dtype", "label_map", "expected"),
    [
        (np.uint8, {0: 1, 1: 0, -1: -1}, np.uint8([1, 0, 2])),
        (np.uint8, {2: -100}, np.int16([0, 1, -100])),
        (np.uint16, {1: 300}, np.uint16([0, 300, 2])),
        (np.int32, {2: 255}, np.int32([0, 1, 255])),
    ],
)
def test_label_map(tmp_path, dtype, label_map, expected):
    places = folders(tmp_path, Image.fromarray(LABELS.astype(dtype)), "a.tif")
    assert_array_equal(masks(*places, label_map=label_map)[0], expected[LABELS], strict=True)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("labels", [DISC, DISC * 0])
def test_a_black_and_white_jpeg(tmp_path, mode, labels):
    places = folders(tmp_path, Image.fromarray(labels * 255).convert(mode), "a.jpg")
    assert_array_equal(masks(*places)[0], labels * 255, strict=True)
    assert_array_equal(md.vision.Decode(mode="index")((places[1] / "a.jpg").read_bytes()), labels * 255)
    assert_array_equal(masks(*places, label_map={255: 1})[0], labels, strict=True)
    assert_array_equal(masks(*places, colors=[(0, 0, 0), (255, 255, 255)])[0], labels, strict=True)


@pytest.mark.parametrize("levels", [(0, 1, 2), (0, 128, 0), (0, 128, 255), (0, 255, 12)])
def test_a_jpeg_of_other_labels_is_refused(tmp_path, levels):
    labels = np.where(np.arange(24) < 14, DISC, 2)
    with pytest.raises(md.DataError, match=r"a\.jpg: .*not just black and white.*PNG"):
        masks(*folders(tmp_path, Image.fromarray(np.uint8(levels)[labels]), "a.jpg"))


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (255, 0, 0), (255,)])
@pytest.mark.parametrize("labels", [DISC, DISC * 0])
def test_a_mask_in_alpha(tmp_path, colour, labels):
    pixels = np.dstack([np.full((16, 24, len(colour)), colour, np.uint8), labels * 255])
    assert_array_equal(masks(*folders(tmp_path, Image.fromarray(pixels)))[0], labels * 255, strict=True)


def test_alpha_that_leaves_a_doubt_is_refused(tmp_path):
    for grey, alpha, options in (
        (255 - DISC * 255, DISC * 255, {}),
        (DISC * 0, DISC, {}),
        (DISC * 0, DISC, {"colors": COLOURS}),
    ):
        with pytest.raises(md.DataError, match=r"a\.png: .*alpha"):
            masks(*folders(tmp_path, Image.fromarray(np.dstack([grey, alpha]))), **options)


@pytest.mark.parametrize("ending", ["png", "gif", "tif", "bmp"])
def test_palettes_that_differ(tmp_path, ending):
    for name, colour in zip("ab", COLOURS[1:], strict=True):
        image = Image.fromarray(DISC).convert("P")
        image.putpalette([0, 0, 0, *colour])
        places = folders(tmp_path, image, f"{name}.{ending}")
    save_photo(tmp_path / "images/b.jpg")
    assert_array_equal(masks(*places, colors=COLOURS), [DISC, DISC * 2])
    assert_array_equal(masks(*places, colors=[]), [DISC, DISC])
    md.config.set_error_samples_mode("skip")
    with pytest.raises(md.DataError, match=r"index 1 of its palette is \(255, 0, 0\), but \(0, 9, 200\) in .*colors="):
        masks(*places)


def test_palettes_may_differ_where_they_are_not_used(tmp_path):
    image = Image.fromarray(DISC).convert("P")
    image.putpalette([0, 0, 0, 255, 0, 0, 7, 7, 7])
    folders(tmp_path, image, "b.png")
    save_photo(tmp_path / "images/b.jpg")
    assert_array_equal(masks(*folders(tmp_path, with_palette())), [LABELS, DISC])
