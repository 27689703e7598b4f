import io
import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from minddata import codecs
from minddata.codecs.jpeg_damage import scan_damage
from minddata.kernels.jpeg.lookups import JOINED_FILE_BYTES
from minddata.kernels.seek_index import SeekIndex
from tests.codecs.jpeg_files import (
    FACTORS,
    SAMPLINGS,
    as_array,
    crop,
    encode,
    opencv_pixels,
    picture,
    random_file,
    random_window,
    scan_start,
    segment,
    synthesize,
)
from tests.kernels.steps import Jpeg, open_jpeg

REDUCTIONS = (1, 2, 4, 8)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_windows_equal(rng, data, count=4):
    """The first reading fills a seek index, and every other reduction goes on to use it."""
    for reduction, index in zip(
        rng.permutation(REDUCTIONS).tolist(), [SeekIndex().memory(1 << 20), None] * 2, strict=True
    ):
        jpeg, expected = open_jpeg(as_array(data), index).reduced(reduction), opencv_pixels(data, reduction)
        size = expected.shape[:2]
        assert (jpeg.height, jpeg.width) == size
        for window in [(0, 0, *size), *(random_window(rng, *size) for _ in range(count))]:
            assert np.array_equal(jpeg.read(*window), crop(expected, window)), (reduction, window)


def from_pillow(image, mode="RGB", **options):
    Image.fromarray(image).convert(mode).save(buffer := io.BytesIO(), "JPEG", **options)
    return buffer.getvalue()


def exif(orientation):
    return segment(0xE1, b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, orientation, 0, 0))


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize(("largest", "files"), [(40, 100), (400, 30)])
def test_random_sizes_qualities_restarts_and_windows(rng, sampling, largest, files):
    for _ in range(files):
        assert_windows_equal(rng, random_file(rng, sampling, largest))


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_every_single_pixel(rng, sampling, reduction):
    data = encode(rng.integers(0, 256, (34, 35, 3), np.uint8), sampling)
    jpeg = open_jpeg(as_array(data)).reduced(reduction)
    pixels = [[jpeg.read(y, x, 1, 1)[0, 0] for x in range(jpeg.width)] for y in range(jpeg.height)]
    assert np.array_equal(pixels, codecs.decode(as_array(data), reduction=reduction))


@pytest.mark.parametrize("restart", [0, 5, 200, 9000])
@pytest.mark.parametrize("sampling", ["444", "420"])
def test_a_large_image_that_is_half_flat(rng, sampling, restart):
    """The flat half packs more blocks into a stretch of the file than one scout can note."""
    image = np.full((1600, 1500, 3), 90, np.uint8)
    image[800:] = np.tile(picture(rng, 200, 300), (4, 5, 1))
    assert_windows_equal(rng, encode(image, sampling, restart=restart, optimize=True), count=2)


@pytest.mark.parametrize("sampling", FACTORS)
def test_unusual_huffman_tables(rng, sampling):
    for restart in (0, 0, 0, 2):
        data = synthesize(rng, 90, 100, FACTORS[sampling], restart=restart)
        assert_windows_equal(rng, data)
        assert_windows_equal(rng, data + bytes(JOINED_FILE_BYTES), count=0)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_coefficients_that_overflow_are_equal_or_handed_over(rng, reduction):
    outcomes = set()
    for largest in [60, 150, 300, 1000, 16000] * 8:
        for quantizer in (1, 3, 64, 255, 256, 16384):
            data = synthesize(rng, 8, 8, FACTORS["grey"], largest=largest, quantizer=quantizer)
            pixels = open_jpeg(as_array(data)).reduced(reduction).read(0, 0, 8 // reduction, 8 // reduction)
            assert pixels is None or np.array_equal(pixels, opencv_pixels(data, reduction))
            outcomes.add(pixels is None)
    assert outcomes == {True, False}


def test_an_overflow_that_cancels_out_is_handed_over(rng):
    """Rows 1 and 3 of the first column. With the second saturated, the 2x2 samples would be nearly flat."""
    block = [0] * 64
    block[2], block[9] = 180, 1000
    data = synthesize(rng, 8, 8, FACTORS["grey"], quantizer=64, block=block)
    assert open_jpeg(as_array(data)).reduced(4).read(0, 0, 2, 2) is None


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8, 9, 16, 17])
def test_narrow_images(rng, sampling, width):
    data = encode(rng.integers(0, 256, (19, width, 3), np.uint8), sampling)
    if width <= 4 and sampling in ("422", "420"):
        assert open_jpeg(as_array(data)) is None
    else:
        assert_windows_equal(rng, data)


def test_other_kinds_of_file_are_not_opened(rng):
    image = picture(rng, 40, 40)
    plain = encode(image, "444")
    frame = plain.index(b"\xff\xc0")
    kinds = {
        "empty": b"",
        "png": cv2.imencode(".png", image)[1],
        "progressive cmyk": from_pillow(image, "CMYK", progressive=True),
        "cmyk": from_pillow(image, "CMYK"),
        "rgb": from_pillow(image, keep_rgb=True),
        "4:1:1": synthesize(rng, 40, 40, [(4, 1), (1, 1), (1, 1)]),
        "4:4:0": synthesize(rng, 40, 40, [(1, 2), (1, 1), (1, 1)]),
        "three scans": synthesize(rng, 40, 40, FACTORS["444"], interleaved=False),
        "12 bits": plain[: frame + 4] + b"\x0c" + plain[frame + 5 :],
        "larger than its data allows": plain[: frame + 5] + b"\x70\x00\x70\x00" + plain[frame + 9 :],
        "cut in the header": plain[: scan_start(plain) - 1],
    }
    assert [name for name, data in kinds.items() if open_jpeg(as_array(data))] == []


def test_a_file_that_opencv_refuses_gives_no_pixels_even_before_the_fault(rng):
    data = encode(picture(rng, 64, 64))
    endings = [b"", b"\xff", b"\xff\xd8\xff\xd9", b"\xff\x02\xff\xd9", segment(0xC4, b"\x99" * 20) + b"\xff\xd9"]
    broken = [data[:length] for length in range(scan_start(data) + 200, len(data), 7)]
    broken += [data[:-2] + ending for ending in endings]
    assert sum(opencv_pixels(file) is None for file in broken) > len(broken) - 8
    assert all(open_jpeg(as_array(file)).read(0, 0, 1, 1) is None for file in broken)


def test_padding_before_markers_and_bytes_after_the_end(rng):
    data = encode(picture(rng, 64, 64), restart=2)
    for marker in (b"\xff\xc0", b"\xff\xd1", b"\xff\xd9"):
        data = data.replace(marker, b"\xff\xff" + marker)
    assert_windows_equal(rng, data + rng.bytes(500))


@pytest.mark.parametrize(
    ("segments", "orientation"),
    [(b"", 1), (exif(6), 6), (exif(9), 1), (exif(3) + exif(8), 3), (segment(0xE1, b"http://ns.adobe") + exif(5), 5)],
)
def test_orientation_is_reported_and_not_applied(rng, segments, orientation):
    data = encode(picture(rng, 20, 30))
    data = data[:2] + segments + data[2:]
    assert open_jpeg(as_array(data)).orientation == orientation
    assert_windows_equal(rng, data)


@pytest.mark.parametrize("window", [(-1, 0, 5, 5), (0, 0, 21, 30), (0, 26, 5, 5), (3, 3, 0, 5)])
def test_the_kernel_refuses_a_window_outside_the_image(rng, window):
    assert open_jpeg(as_array(encode(picture(rng, 20, 30)))).read(*window) is None


@pytest.mark.parametrize("reduction", [-2, 0, 3, 6, 16])
def test_the_kernel_refuses_other_reductions(rng, reduction):
    data = as_array(encode(picture(rng, 20, 30)))
    assert Jpeg(data, 20, 30, 1, reduction).read(0, 0, 1, 1) is None


def test_the_kernel_refuses_a_window_outside_the_reduced_image(rng):
    jpeg = open_jpeg(as_array(encode(picture(rng, 20, 30)))).reduced(4)
    assert [jpeg.read(*corner, 5, 8) is not None for corner in [(0, 0), (1, 0), (0, 1)]] == [True, False, False]


def test_read_only_files_and_numpy_integers_are_taken(rng):
    data = as_array(encode(picture(rng, 20, 30)))
    for given in (data, data.copy()):
        pixels = open_jpeg(given).read(np.int32(1), np.uint8(2), 3, 4)
        assert pixels.flags.c_contiguous
        assert np.array_equal(pixels, opencv_pixels(data)[1:4, 2:6])
        assert scan_damage(given) is None


def test_threads_share_nothing(rng):
    files = [random_file(rng, "420", 300) for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda data: assert_windows_equal(np.random.default_rng(1), data), files * 4))
