import io
import zlib

import cv2
import numpy as np
import pytest
from isal import isal_zlib
from PIL import Image

import minddata as md
from minddata import transforms as T
from minddata.codecs import png_windows
from minddata.core.stages import Window
from minddata.engine.backends.loading import kernels
from minddata.engine.plan.planner import opened
from minddata.engine.plan.values import to_array
from tests import fuzz_png
from tests.codecs import jpeg_files
from tests.codecs import png_files as files
from tests.pipelines import arrays, encoded, picture


def window_of(file, window, decode=None):
    return to_array(opened(file, decode or T.Decode(), kernels()).crop(Window(*window)))


@pytest.fixture
def inflated(monkeypatch):
    """How many bytes each call of the library is asked for."""
    sizes, real = [], png_windows.igzip_lib.IgzipDecompressor

    class Counting:
        def __init__(self, *flags):
            self.own = real(*flags)

        def decompress(self, data, size):
            sizes.append(size)
            return self.own.decompress(data, size)

        def __getattr__(self, name):
            return getattr(self.own, name)

    monkeypatch.setattr(png_windows.igzip_lib, "IgzipDecompressor", Counting)
    md.config.set_optimize("always")
    return sizes


@pytest.mark.parametrize(("kind", "bits"), sorted(set(files.KINDS)))
def test_windows_have_opencvs_pixels(kind, bits):
    rng = np.random.default_rng([kind, bits])
    for height, width in (1, 1), (3, 70), (100, 2), (95, 131), (64, 33):
        file = files.joined(
            [chunk for chunk in files.random_chunks(rng, height, width, kind, bits) if chunk[0] != b"eXIf"]
        )
        expected = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)
        for window in (0, 0, height, width), *(jpeg_files.random_window(rng, height, width) for _ in range(4)):
            found = window_of(file, window, T.Decode(background=None))
            np.testing.assert_array_equal(found, jpeg_files.crop(expected, window), strict=True)


def test_every_level_is_blended_at_every_alpha():
    level, alpha = np.mgrid[:256, :256]
    file = encoded(np.dstack([level, level, level, alpha]).astype(np.uint8), "PNG")
    expected = np.rint((level * alpha)[..., None] / 255 + (1 - alpha[..., None] / 255) * [0, 77, 255])
    np.testing.assert_array_equal(window_of(file, (0, 0, 256, 256), T.Decode(background=(0, 77, 255))), expected)


def test_a_known_file_is_inflated_to_the_last_row_of_the_crop(tmp_path, inflated):
    pixels = picture(np.random.default_rng(0), 50, 20)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    data = md.ImageFolderDataset(tmp_path).map([T.Decode(), T.Crop((3, 4), (7, 9))])
    for _ in range(2):
        np.testing.assert_array_equal(next(iter(data))[0], pixels[3:10, 4:13])
    assert inflated == [50 * 61 + 1, 10 * 61]


@pytest.mark.parametrize("bits", [4, 8])
def test_a_mask_is_a_window_too(tmp_path, inflated, bits):
    labels = np.random.default_rng(0).integers(0, 16, (50, 20), np.uint8)
    Image.new("RGB", (20, 50)).save(tmp_path / "a.jpg")
    (mask := Image.frombytes("P", (20, 50), labels.tobytes())).putpalette(bytes(range(256))[: 2**bits] * 3)
    mask.save(tmp_path / "a_mask.png")
    data = md.SegmentationDataset(tmp_path, tmp_path, mask_suffix="_mask").augment([T.Crop((3, 4), (7, 9))])
    for _ in range(2):
        np.testing.assert_array_equal(next(iter(data))[1], labels[3:10, 4:13], strict=True)
    assert inflated[-1] == 10 * (1 + 20 * bits // 8)


def damaged_at_the_end():
    rows = files.random_rows(np.random.default_rng(0), 40, 40, 2, 8)
    header, *_ = files.random_chunks(np.random.default_rng(0), 40, 40, 2, 8, rows)
    packed = zlib.compress(rows)
    streams = packed[:-40], packed[:-1] + bytes([packed[-1] ^ 1]), zlib.compress(rows[:-1])
    for stream in *streams, zlib.compress(rows[:-121] + b"\5" + rows[-120:]):
        yield files.joined([header, (b"IDAT", stream), (b"IEND", b"")])
    whole = files.joined([header, (b"IDAT", packed), (b"IEND", b"")]).copy()
    yield whole[:-30].copy()
    whole[-13] ^= 1  # The CRC of its pixels.
    yield whole


@pytest.mark.parametrize("file", list(damaged_at_the_end()))
def test_damage_below_the_crop_is_refused_in_every_epoch(file):
    md.config.set_optimize("always")
    data = arrays([file]).map([T.Decode(), T.Crop((0, 0), 4)])
    for _ in range(2):
        with pytest.raises(md.DataError, match=r"Decode: (corrupt|truncated): .*PNG"):
            list(data)


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_fault_in_an_optional_chunk_costs_no_mask(optimize):
    md.config.set_optimize(optimize)
    header, *rest = files.random_chunks(np.random.default_rng(1), 5, 5, 3, 8)
    expected = Image.open(io.BytesIO(files.joined([header, *rest]).tobytes()))
    data = arrays([files.joined([header, (b"pHYs", b"short"), *rest])])
    np.testing.assert_array_equal(next(iter(data.map(T.Decode(mode="index", apply_orientation=False))))[0], expected)


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_huffman_codes_with_unused_words_are_taken_on_both_paths(optimize):
    packed = bytes.fromhex(
        "780105c1810d00000cc2209bf9ffc97502b9d9ac881c569b15919a865b2e3621926120b866a78d875d30c730a7659886620d"
        "e4e0664d6759098c79e41c8e0c000e6e76296361bb50058b17bb95006c989b9d25b01be7d00bdd2e767661237b05b95479"
    )
    with pytest.raises(zlib.error, match="invalid distances set"):
        zlib.decompress(packed)
    header = b"IHDR", bytes.fromhex("0000000e0000004f0100000000")
    odd, usual = (
        files.joined([header, (b"IDAT", stream), (b"IEND", b"")])
        for stream in (packed, zlib.compress(isal_zlib.decompress(packed)))
    )
    md.config.set_optimize(optimize)
    np.testing.assert_array_equal(next(iter(arrays([odd]).map(T.Decode())))[0], cv2.imdecode(usual, cv2.IMREAD_COLOR))


def test_altered_files_give_the_plain_pixels_or_are_handed_over():
    outcomes, _ = fuzz_png.outcomes_of(1500, seed=0)
    assert sorted(outcomes) == ["equal", "handed over"]
    assert min(outcomes.values()) > 300
