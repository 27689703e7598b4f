"""Transparency is blended onto white by default, but never in a mask."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import minddata as md
from minddata import vision
from tests.codecs.image_files import as_data, noise, saved, tiff, to_pil
from tests.pipelines import arrays

DRAWING = np.zeros((32, 48, 4), np.uint8)
DRAWING[8:24, 16:32, 3] = 255
ON_WHITE = np.repeat(255 - DRAWING[..., 3:], 3, axis=2)


def palette_drawing():
    image = Image.fromarray(DRAWING[..., 3] // 255)
    image.putpalette([9, 9, 9, 0, 0, 0])
    return image


FILES = {
    "rgba png": saved(DRAWING, "PNG"),
    "grey png with alpha": saved(DRAWING[..., 2:], "PNG"),
    "grey png with a key": saved(ON_WHITE[..., :1] // 255, "PNG", transparency=1),
    "rgb png with a key": saved(ON_WHITE // 255, "PNG", transparency=(1, 1, 1)),
    "palette png": saved(palette_drawing(), "PNG", transparency=0),
    "gif": saved(palette_drawing(), "GIF", transparency=0, optimize=False),
    "webp": saved(DRAWING, "WEBP", lossless=True, exact=True),
    "lossy webp": saved(DRAWING, "WEBP"),
    "tiff": saved(DRAWING, "TIFF"),
    "16-bit tiff": tiff(DRAWING * np.uint16(257), photometric="rgb", extrasamples=[2]),
    "float tiff": tiff(DRAWING / np.float32(255), photometric="rgb", extrasamples=[2]),
    "jpeg 2000": saved(DRAWING, "JPEG2000"),
    "avif": saved(DRAWING, "AVIF", quality=100, speed=10),
    "heic": saved(DRAWING, "HEIF", quality=-1),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_black_drawing_lies_on_white(kind, tmp_path):
    file, tolerance = FILES[kind], 2 if kind in ("lossy webp", "avif", "heic") else 0
    file.tofile(path := tmp_path / "drawing")
    results = [vision.Decode(mode=mode)(file) for mode in ("rgb", "bgr", "gray")]
    results += [vision.read_image(path, mode) for mode in (vision.ImageReadMode.COLOR, vision.ImageReadMode.GRAYSCALE)]
    results += [np.asarray(vision.Decode(True)(file)), vision.Decode(to_srgb=True)(file)]
    assert max(abs(result.astype(int) - ON_WHITE).max() for result in results) <= tolerance
    assert vision.Decode(background=None)(file).max() <= 9
    assert vision.Decode(mode="rgba")(file)[0, 0, 3] == vision.read_image(path)[0, 0, 3] == 0


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_pipeline_blends_as_pillow_does(optimize):
    md.config.set_optimize(optimize)
    expected = Image.alpha_composite(Image.new("RGBA", (56, 40), "white"), to_pil(noise(4)))
    ((image,),) = arrays([saved(noise(4), "PNG")]).map([vision.Decode(), vision.HorizontalFlip()])
    assert_array_equal(image, np.asarray(expected)[:, ::-1, :3])


def test_an_erased_region_does_not_come_back_from_a_job(tmp_path):
    erased = noise(4)
    erased[..., 3] = np.where(np.arange(56) < 20, 0, 255)
    (src := tmp_path / "src").mkdir()
    saved(erased, "PNG").tofile(src / "a.png")
    md.preprocess(src, tmp_path / "out", [vision.Decode()], format="png")
    assert_array_equal(Image.open(tmp_path / "out/a.png"), np.where(erased[..., 3:], erased[..., :3], 255))


def test_a_mask_keeps_the_labels_that_are_shown_as_transparent():
    op = vision.Together([vision.Decode(), vision.HorizontalFlip()], ["image", "mask"])
    image, mask = op(FILES["palette png"], FILES["palette png"])
    assert_array_equal(image, ON_WHITE)
    assert_array_equal(mask, DRAWING[..., 3] // 255)


def test_a_photo_that_was_annotated_as_stored_keeps_its_transparency(tmp_path):
    for name, file in {"images": saved(DRAWING, "PNG", orientation=6), "masks": FILES["palette png"]}.items():
        (tmp_path / name).mkdir()
        file.tofile(tmp_path / name / "a.png")
    ((image, _),) = md.SegmentationDataset(tmp_path / "images", tmp_path / "masks").augment([vision.Decode()])
    assert_array_equal(image, ON_WHITE)


def test_a_bmp_whose_alpha_was_never_filled_in_is_opaque():
    def bmp(alpha):
        masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
        info = struct.pack("<IiiHHI20x", 108, 2, 1, 1, 32, 3) + masks + bytes(52)
        return as_data(b"BM" + struct.pack("<I4xI", 130, 122) + info + bytes([3, 2, 1, 0, 6, 5, 4, alpha]))

    assert vision.Decode()(bmp(0)).tolist() == [[[1, 2, 3], [4, 5, 6]]]
    assert vision.Decode()(bmp(255)).tolist() == [[[255, 255, 255], [4, 5, 6]]]


def test_a_colour_is_refused_where_alpha_is_kept():
    with pytest.raises(ValueError, match="rgba"):
        vision.Decode(mode="rgba", background=(255, 255, 255))
    with pytest.raises(TypeError, match="background"):
        vision.Decode(background="green")
