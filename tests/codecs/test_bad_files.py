import struct
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from minddata.codecs import MODES, decode
from minddata.core.errors import BadFileError, DataError
from tests.codecs.image_files import HEIGHT, WIDTH, as_data, noise, one_of_each_kind, png, saved, smooth, tiff

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

KINDS = one_of_each_kind()


def replaced(data, old, new):
    assert old in data.tobytes()
    return as_data(data.tobytes().replace(old, new, 1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html><html>", "HTML page"),
        (b"<HTML><body>404", "HTML page"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied', "XML or JSON"),
        (b'{"error": "not found"}', "XML or JSON"),
        (b'<?xml version="1.0"?>\n<svg xmlns="x">', "SVG"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0isommp42", "video"),
        (bytes(1000), "zeros"),
        (b"BMW is a make of car, not a bitmap", "unsupported format"),
        (b"\x89PNG\n\x1a\n\0\0\0\x0dIHDR", "text mode"),
    ],
)
def test_what_is_no_image_is_named(content, cause):
    with pytest.raises(BadFileError, match=cause):
        decode(as_data(content))


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        ("jpeg", b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c", "unsupported: 12-bit JPEG"),
        ("jpeg", b"\xff\xc0\0\x11\x08\0\x28", b"\xff\xc0\0\x11\x08\0\0", "unsupported: .*no height"),
        ("jpeg", b"\xff\xc0", b"\xff\xf7", "unsupported: JPEG-LS"),
        ("tiff", struct.pack("<HHIH", 259, 3, 1, 1), struct.pack("<HHIH", 259, 3, 1, 34712), "compression 34712"),
        ("png", b"IHDR", b"CgBI", "unsupported: .*Apple"),
    ],
)
def test_unsupported_kinds_are_named(kind, old, new, cause):
    with pytest.raises(BadFileError, match=cause):
        decode(replaced(KINDS[kind], old, new))


def test_a_raw_photo_is_not_mistaken_for_its_thumbnail():
    with pytest.raises(BadFileError, match="raw file"):
        decode(tiff(noise(), extratags=[(50706, "B", 4, (1, 4, 0, 0))]))


def test_heic_without_the_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(BadFileError, match=r'pip install "minddata\[heif\]"'):
        decode(KINDS["heic"])


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_damaged_tiff_strip_is_refused(channels, dtype):
    data = tiff(np.dstack([smooth()] * 2)[..., :channels].astype(dtype), compression="zlib").copy()
    data[-60:-20] = 255
    with pytest.raises(BadFileError, match="corrupt"):
        decode(data)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_truncated_or_still_whole(kind):
    data, causes = KINDS[kind], []
    whole = decode(data)
    for size in {*np.linspace(20, len(data) - 1, 25, dtype=int), *range(len(data) - 8, len(data))}:
        try:
            assert_array_equal(decode(data[:size]), whole)
        except BadFileError as error:
            causes.append(error.cause.partition(":")[0])
    assert set(causes) == {"truncated"}


@pytest.mark.parametrize("kind", KINDS)
def test_an_altered_file_gives_pixels_or_a_data_error(kind):
    rng = np.random.default_rng(0)
    refusals = []
    for trial in range(60):
        data = KINDS[kind].copy()
        places = rng.integers(0, min(len(data), rng.choice([40, 300, len(data)])), rng.integers(1, 5))
        data[places] = rng.choice([0, 1, 2, 8, 255, rng.integers(256)], len(places))
        try:
            assert decode(data, mode=MODES[trial % len(MODES)], max_pixels=2**20).size
        except DataError as error:
            refusals.append(str(error))
    assert refusals
    assert not any("OpenCV" in cause or "Error" in cause for cause in refusals)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "text pgm"])
def test_max_pixels_is_the_largest_size_allowed(kind):
    assert decode(KINDS[kind], max_pixels=HEIGHT * WIDTH).size == HEIGHT * WIDTH * 3
    with pytest.raises(BadFileError, match=r"too large.*56 x 40 pixels.*max_pixels"):
        decode(KINDS[kind], max_pixels=HEIGHT * WIDTH - 1)


def test_many_bands_count_towards_max_pixels():
    with pytest.raises(BadFileError, match=r"too large.*13 bands"):
        decode(tiff(noise(13), photometric="minisblack"), mode="unchanged", max_pixels=HEIGHT * WIDTH)


@pytest.mark.parametrize("format", ["TIFF", "GIF", "BMP"])
def test_pillows_own_pixel_limit_does_not_apply(format, monkeypatch):
    data = saved(noise(1), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert_array_equal(decode(data, mode="gray"), noise(1))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_small_files_that_claim_gigabytes_are_refused_in_little_memory(tmp_path):
    (tmp_path / "pixels").write_bytes(png(60_000, 60_000, 8, 2, [bytes(100)]))
    (tmp_path / "chunk").write_bytes(replaced(KINDS["palette png"], b"\0\0\0\x30PLTE", b"\x70\0\0\x30PLTE"))
    script = """
import re
from minddata.codecs import decode, read_bytes
from minddata.core.errors import BadFileError
for name in ("pixels", "chunk"):
    try:
        decode(read_bytes(name))
    except BadFileError as error:
        print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    pixels, chunk, peak_kilobytes = result.stdout.splitlines()
    assert pixels.startswith("too large: the file declares 60,000 x 60,000 pixels")
    assert chunk.startswith("corrupt")
    assert int(peak_kilobytes) < 300_000
