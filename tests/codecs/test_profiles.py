import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

import minddata as md
from minddata import vision
from tests.codecs.image_files import saved
from tests.pipelines import arrays, as_bytes, encoded, picture

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = picture(np.random.default_rng(0), 24, 32)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SWAPPED = SRGB.replace(b"rXYZ", b"-XYZ").replace(b"bXYZ", b"rXYZ").replace(b"-XYZ", b"bXYZ")
"""A profile whose red is sRGB's blue, and the other way round."""
LINEAR_GREY = struct.pack(
    ">I4xI4s4s4s12x4s28x3I48xI4sII4s8x",
    156,
    2 << 24,
    b"mntr",
    b"GRAY",
    b"XYZ ",
    b"acsp",
    63190,
    65536,
    54061,
    1,
    b"kTRC",
    144,
    12,
    b"curv",
)


def gap(a, b):
    return abs(np.asarray(a, int) - b).max()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_the_profile_is_applied(kind):
    file = encoded(PIXELS, kind, 6, icc_profile=SWAPPED)
    assert gap(vision.Decode(to_srgb=True)(file), vision.Decode()(file)[..., ::-1]) <= 1


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_the_profile_of_heic_and_avif_is_applied(kind):
    file = saved(PIXELS, kind, icc_profile=SWAPPED)
    assert gap(vision.Decode(to_srgb=True)(file), vision.Decode()(file)[..., ::-1]) <= 1


def heic_with_codes(primaries, transfer):
    colour = np.full((16, 16, 3), (200, 100, 80), np.uint8)
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    return saved(colour, "HEIF", quality=-1, save_nclx_profile=True, full_range_flag=1, **codes)


@pytest.mark.parametrize(
    ("primaries", "to_linear_srgb"),
    [
        (1, np.eye(3)),
        (9, [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),
        (12, [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
    ],
)
def test_primaries_that_a_heic_names_in_place_of_a_profile(primaries, to_linear_srgb):
    file = heic_with_codes(primaries, 13)
    stored = vision.Decode()(file)[0, 0]
    assert gap(stored, [200, 100, 80]) <= 2
    linear = to_linear_srgb @ ((stored / 255 + 0.055) / 1.055) ** 2.4
    assert gap(vision.Decode(to_srgb=True)(file), 255 * (1.055 * linear ** (1 / 2.4) - 0.055)) <= 1


def test_hdr_is_refused():
    with pytest.raises(md.DataError, match="HDR"):
        vision.Decode(to_srgb=True)(heic_with_codes(9, 16))


def test_alpha_is_kept():
    rgba = np.dstack([PIXELS, PIXELS[..., :1]])
    assert (
        gap(
            vision.Decode(mode="rgba", to_srgb=True)(encoded(rgba, "PNG", icc_profile=SWAPPED)), rgba[..., [2, 1, 0, 3]]
        )
        <= 1
    )


def test_a_grey_profile():
    file = encoded(np.uint8([[0, 55, 128, 255]]), "PNG", icc_profile=LINEAR_GREY)
    assert gap(vision.Decode(mode="gray", to_srgb=True)(file).ravel(), [0, 128, 188, 255]) <= 1


@pytest.mark.parametrize("profile", [None, SRGB])
def test_srgb_stays_as_it_is(profile):
    file = encoded(PIXELS, icc_profile=profile)
    assert_array_equal(vision.Decode(to_srgb=True)(file), np.asarray(Image.open(io.BytesIO(file))))


@pytest.mark.parametrize(("profile", "words"), [(SWAPPED[:99], "damaged"), (LINEAR_GREY, "for L pixels")])
def test_a_profile_that_cannot_apply_gets_a_warning(profile, words):
    with pytest.warns(UserWarning, match=words):
        assert_array_equal(vision.Decode(to_srgb=True)(encoded(PIXELS, "PNG", icc_profile=profile)), PIXELS)


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize(("format", "name", "tolerance"), [("png", "a.jpg.png", 1), ("jpg", "a.jpg", 3)])
def test_a_job_that_writes_pictures_applies_the_profile(tmp_path, optimize, format, name, tolerance):
    (src := tmp_path / "src").mkdir()
    encoded(np.full((24, 32, 3), (200, 100, 30), np.uint8), quality=100, icc_profile=SWAPPED).tofile(src / "a.jpg")
    md.preprocess(src, tmp_path / "out", [vision.Resize(12)], format=format, optimize=optimize)
    with Image.open(tmp_path / "out" / name) as written:
        assert gap(written, [30, 100, 200]) <= tolerance
        assert "icc_profile" not in written.info


def test_fast_equals_plain(tmp_path):
    files = [encoded(PIXELS, icc_profile=[None, SRGB, SWAPPED][number % 3]) for number in range(90)]
    for number, file in enumerate(files):
        file.tofile(tmp_path / f"{number}.jpg")
    for source in arrays(files), md.ImageFolderDataset(tmp_path, shuffle=False):
        data = source.map([vision.Decode(to_srgb=True), vision.CenterCrop(9)]).batch(45)
        md.config.set_optimize("off")
        plain = as_bytes(data)
        md.config.set_optimize("always")
        assert as_bytes(data) == plain
