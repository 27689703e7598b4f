import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from minddata.codecs import MODES, decode, probe
from minddata.core.errors import BadFileError, DataError
from tests.codecs.image_files import (
    HEIGHT,
    WIDTH,
    as_data,
    lossless_jpeg,
    noise,
    one_of_each_kind,
    png,
    png_chunk,
    saved,
    smooth,
    tiff,
    to_pil,
)

KINDS = one_of_each_kind()
FRAMES = {"save_all": True, "append_images": [to_pil(noise(seed=1))]}


def assert_close(actual, expected, mean_error):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(float) - expected).mean() <= mean_error


def upright(pixels, orientation):
    image = to_pil(pixels)
    image.getexif()[0x0112] = orientation
    return np.array(ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("format", "options", "name"),
    [
        ("PNG", {}, "png"),
        ("PNG", FRAMES, "png"),
        ("PNG", FRAMES | {"default_image": True}, "png"),
        ("WEBP", {"lossless": True}, "webp"),
        ("WEBP", FRAMES | {"lossless": True}, "webp"),
        ("TIFF", FRAMES, "tiff"),
        ("TIFF", {"compression": "tiff_lzw"}, "tiff"),
        ("TIFF", {"compression": "lzma"}, "tiff"),
        ("BMP", {}, "bmp"),
        ("PPM", {}, "pnm"),
        ("JPEG2000", {}, "jpeg2000"),
        ("JPEG2000", {"no_jp2": True}, "jpeg2000"),
    ],
)
def test_lossless_files_give_their_first_frame_exactly(format, options, name):
    data = saved(noise(), format, **options)
    assert probe(data)[:5] == (name, HEIGHT, WIDTH, 1, False)
    assert_array_equal(decode(data), noise(), strict=True)


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "CMYK", {}),
        ("MPO", "RGB", FRAMES),
        ("WEBP", "RGB", {}),
        ("GIF", "RGB", FRAMES),
        ("AVIF", "RGB", {}),
        ("HEIF", "RGB", {}),
        ("TIFF", "CMYK", {}),
        ("TIFF", "YCbCr", {}),
        ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ],
)
def test_lossy_files_are_close(format, mode, options):
    assert_close(decode(saved(to_pil(smooth()).convert(mode), format, quality=95, **options)), smooth(), 4)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("reduction", "flag"), [(1, 0), (2, 16), (4, 32), (8, 64)])
def test_jpeg_equals_opencv_at_every_reduction(channels, reduction, flag):
    data = saved(noise(channels)[:37, :51], "JPEG")
    result = decode(data, reduction=reduction)
    assert result.shape == (-(-37 // reduction), -(-51 // reduction), 3)
    assert_array_equal(result, cv2.imdecode(data, cv2.IMREAD_COLOR_RGB | flag))


def test_lossless_jpeg():
    grey = noise(1)
    assert_array_equal(decode(lossless_jpeg(grey[..., 0])), grey.repeat(3, 2))
    assert decode(lossless_jpeg(grey[..., 0]), reduction=8).shape == (5, 7, 3)


@pytest.mark.parametrize(
    "extra",
    [b"stray", b"\xff\xff\xff", b"\xff\x00", b"\xff\x01", b"\xff\xd0", b"\xff\xfe\0\0", b"\xff\xe1\0\x08http:/"],
)
def test_what_libjpeg_steps_over_does_not_hide_the_size_or_orientation(extra):
    data = saved(smooth(), "JPEG", orientation=6)
    content = data.tobytes()
    padded = as_data(content[:20] + extra + content[20:] + b"a video")  # After the JFIF segment.
    assert_array_equal(decode(padded), cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_orientation_in_every_format(format, orientation):
    data = saved(smooth(), format, orientation=orientation, quality=95, **{"speed": 10} if format == "AVIF" else {})
    assert probe(data)[1:4] == (HEIGHT, WIDTH, orientation)
    assert_close(decode(data), upright(smooth(), orientation), 3)
    assert_close(decode(data, apply_orientation=False), smooth(), 3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("layout", [{"rowsperstrip": 7}, {"tile": (16, 16)}, {"planar": True}])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
def test_orientation_in_every_tiff_layout(orientation, layout, scale):
    data = tiff(noise() * scale, photometric="rgb", extratags=[(274, "H", 1, orientation)], **layout)
    assert_array_equal(decode(data), upright(noise(), orientation))
    assert_array_equal(decode(data, mode="unchanged", apply_orientation=False), noise() * scale, strict=True)


def test_png_orientation_after_the_pixels():
    exif = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 2, 0, 0)
    data = png(3, 1, 8, 0, [b"\1\2\3"], after=png_chunk(b"eXIf", exif))
    assert decode(data, mode="gray").ravel().tolist() == [3, 2, 1]


def test_avif_is_cropped_to_its_clean_aperture_before_it_is_turned():
    # An ICC profile's box is the place to put it: 28 bytes of profile make it as long as a crop's box.
    content = saved(smooth(), "AVIF", orientation=6, quality=95, icc_profile=bytes(28)).tobytes()
    crop = b"clap" + struct.pack(">IIIIiIiI", 20, 1, 10, 1, 4, 1, -3, 1)
    start = content.index(b"ipma") + 15
    links = bytes(link | 0x80 * (link == 4) for link in content[start : start + content[start - 1]])  # Essential.
    content = content[:start] + links + content[start + len(links) :]
    data = as_data(content.replace(b"colrprof" + bytes(28), crop))
    assert probe(data)[1:4] == (10, 20, 6)
    assert_close(decode(data), upright(smooth()[12:22, 22:42], 6), 2)


@pytest.mark.skipif(not cv2.haveImageWriter(".avif"), reason="this OpenCV has no AVIF")
def test_ten_bit_avif_fills_sixteen_bits():
    deep = smooth().astype(np.uint16) * 4
    data = cv2.imencode(".avif", deep[..., ::-1], [cv2.IMWRITE_AVIF_DEPTH, 10])[1].ravel()
    assert_close(decode(data), smooth(), 3)
    assert_close(decode(data, mode="unchanged"), deep * 64, 3 * 256)


@pytest.mark.parametrize(
    ("format", "channels", "options"),
    [
        *(("PNG", channels, {}) for channels in (2, 4)),
        *(("TIFF", channels, {}) for channels in (2, 4)),
        *(("JPEG2000", channels, {}) for channels in (2, 4)),
        ("WEBP", 4, {"lossless": True, "exact": True}),
    ],
)
def test_modes_of_a_transparent_image(format, channels, options):
    image = to_pil(noise(channels))
    data, rgba = saved(image, format, **options), np.array(image.convert("RGBA"))
    assert probe(data).has_alpha
    assert_array_equal(decode(data), rgba[..., :3])
    assert_array_equal(decode(data, mode="bgr"), rgba[..., 2::-1])
    assert_array_equal(decode(data, mode="rgba"), rgba)
    assert_array_equal(decode(data, mode="unchanged"), rgba)
    assert_close(decode(data, mode="gray"), rgba[..., :3] @ [[0.299], [0.587], [0.114]], 0.3)
    alpha = rgba[..., 3:] / 255
    blended = np.rint(rgba[..., :3] * alpha + (1 - alpha) * [255, 100, 0])
    assert_array_equal(decode(data, background=(255, 100, 0)), blended)
    assert_array_equal(decode(data, background=(255, 100, 0), mode="bgr"), blended[..., ::-1])


@pytest.mark.parametrize("channels", [1, 3])
def test_an_opaque_image_gets_full_alpha_and_no_background(channels):
    data = saved(noise(channels), "PNG")
    assert_array_equal(decode(data, mode="rgba"), np.array(to_pil(noise(channels)).convert("RGBA")))
    assert_array_equal(decode(data, background=(1, 2, 3)), np.broadcast_to(noise(channels), (HEIGHT, WIDTH, 3)))


@pytest.mark.parametrize(("bits", "row"), [(4, b"\x12\x30"), (8, b"\1\2\3"), (16, b"\0\1\0\2\0\3")])
def test_grey_png_with_a_transparent_value(bits, row):
    data = png(3, 1, bits, 0, [row], before=png_chunk(b"tRNS", b"\0\2"))
    assert decode(data, mode="rgba", force_8_bits=True)[0, :, 3].tolist() == [255, 0, 255]


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_transparent_palette_entry(format):
    image = to_pil(smooth()).quantize(16)
    result = decode(saved(image, format, transparency=3), mode="rgba")
    assert_array_equal(result[..., :3], np.array(image.convert("RGB")))
    assert_array_equal(result[..., 3], (np.array(image) != 3) * 255)


def test_premultiplied_tiff_gives_straight_colours():
    data = tiff(np.array([[[10, 20, 51, 51], [0, 0, 0, 0]]], np.uint8), photometric="rgb", extrasamples=[1])
    assert decode(data, mode="rgba").tolist() == [[[50, 100, 255, 51], [0, 0, 0, 0]]]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("extension", [".png", ".tif", ".pnm", ".jp2"])
def test_sixteen_bits_are_scaled_or_kept(extension, channels):
    deep = noise(channels, np.uint16)
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] * (extension == ".jp2")
    data = cv2.imencode(extension, deep[..., ::-1].copy(), lossless)[1].ravel()
    assert_array_equal(decode(data, mode="unchanged"), deep, strict=True)
    assert_array_equal(decode(data), np.broadcast_to(np.rint(deep / 257), (HEIGHT, WIDTH, 3)))


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0.2, 0.4, 0.6], "f4", [51, 102, 153]),
        ([0.2, 0.4, 0.6], "f2", [51, 102, 153]),
        ([200, 400, 1000], "f8", [51, 102, 255]),
        ([-1, -0.6, 1], "f4", [0, 51, 255]),
        ([np.nan, np.inf, -3.4e38, 0.2], "f4", [0, 0, 0, 51]),
        ([3, 7, 200], "i4", [3, 7, 200]),
        ([-1000, 0, 4000], "i2", [0, 51, 255]),
    ],
)
def test_types_without_an_agreed_white_are_never_clipped(values, dtype, expected):
    assert decode(tiff(np.array(values, dtype).reshape(1, -1, 1)), force_8_bits=True)[0, :, 0].tolist() == expected


@pytest.mark.parametrize(
    "content", [b"P5 3 1 10\n\0\2\x0a", b"P2\n# a comment\n3 1\n10\n0 2 10", b"P5 3 1 1000\n\0\0\0\xc8\x03\xe8"]
)
def test_pnm_is_scaled_by_its_own_white(content):
    assert decode(as_data(content))[0, :, 0].tolist() == [0, 51, 255]
    assert decode(as_data(content), mode="unchanged").ravel().tolist() in ([0, 2, 10], [0, 200, 1000])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_tiff_in_which_zero_is_white(dtype):
    grey = noise(1, dtype)
    assert_array_equal(decode(tiff(grey, photometric="miniswhite"), mode="unchanged"), np.iinfo(dtype).max - grey)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": (16, 16)}, {"byteorder": ">", "bigtiff": True}])
@pytest.mark.parametrize("bands", [3, 13])
def test_tiff_bands_are_kept(dtype, layout, bands):
    pixels = noise(bands, dtype)
    for packing in ({}, {"compression": "zlib", "predictor": dtype[0] != "f"}):
        data = tiff(pixels, photometric="rgb" if bands == 3 else "minisblack", **layout, **packing)
        assert_array_equal(decode(data, mode="unchanged"), pixels, strict=True)


def test_many_bands_are_no_picture_but_three_are():
    assert_array_equal(decode(tiff(noise(3), photometric="minisblack")), noise(3))
    with pytest.raises(DataError, match=r"13 bands.*unchanged") as caught:
        decode(tiff(noise(13), photometric="minisblack"))
    assert not isinstance(caught.value, BadFileError)


@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF"])
def test_index_gives_a_palette_masks_labels(format):
    labels = noise(1)[..., 0] % 21
    image = Image.fromarray(labels)
    image.putpalette(noise().tobytes()[:768])
    assert_array_equal(decode(saved(image, format, optimize=False), mode="index"), labels, strict=True)


@pytest.mark.parametrize(
    "data",
    [
        png(3, 1, 1, 0, [bytes([0b01000000])]),
        png(3, 1, 2, 0, [bytes([0b00010000])]),
        png(3, 1, 8, 0, [b"\0\1\0"]),
        png(3, 1, 16, 0, [b"\0\0\0\1\0\0"]),
        png(3, 1, 8, 2, [b"\0\0\0\1\1\1\0\0\0"]),
        *(saved(Image.fromarray(np.array([[False, True, False]])), format) for format in ("BMP", "TIFF", "PPM")),
    ],
)
def test_index_gives_a_grey_masks_stored_values(data):
    assert_array_equal(decode(data, mode="index"), np.array([[0, 1, 0]], np.uint8), strict=True)


@pytest.mark.parametrize(("pixels", "message"), [(noise(), "colour image"), (noise(1, np.uint16), "0 to 255")])
def test_index_refuses_what_is_no_mask(pixels, message):
    with pytest.raises(DataError, match=message):
        decode(saved(pixels, "PNG"), mode="index")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "index"])
def test_results_are_contiguous_writable_and_of_the_stated_size(kind, mode):
    header, result = probe(KINDS[kind]), decode(KINDS[kind], mode=mode, apply_orientation=False)
    channels = {"gray": 1, "rgba": 4, "unchanged": 4 if header.has_alpha else header.colors}.get(mode, 3)
    assert result.shape == (header.height, header.width, channels)
    assert result.flags.c_contiguous
    assert result.flags.writeable


def test_threads_get_the_same_pixels():
    files = list(KINDS.values())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(decode, files * 4))
    for result, expected in zip(results, [decode(data) for data in files] * 4, strict=True):
        assert_array_equal(result, expected)


def test_unknown_mode():
    with pytest.raises(ValueError, match="rgb, bgr"):
        decode(KINDS["png"], mode="RGB")
