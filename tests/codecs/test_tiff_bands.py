"""TIFFs as GDAL and tifffile write them, and small ones that claim much."""

import io
import logging
import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import minddata as md
from minddata.codecs import decode
from minddata.core.errors import BadFileError
from tests.codecs.image_files import HEIGHT, WIDTH, as_data, noise, tiff

LAYOUTS = [{"rowsperstrip": 7}, {"planar": True, "tile": (32, 32), "byteorder": ">"}]


def bands(pixels, **options):
    return tiff(pixels, photometric="minisblack", **options)


def with_tags(data, **values):
    file = io.BytesIO(data.tobytes())
    with tifffile.TiffFile(file) as opened:
        for name, value in values.items():
            opened.pages.first.tags[name].overwrite(value, dtype=None if name == "Compression" else "I")
    return as_data(file.getvalue())


def with_strip(pixels, strip, compression, **options):
    """A file of that shape whose only strip holds these bytes."""
    file = io.BytesIO()
    layout = {"shape": pixels.shape, "dtype": pixels.dtype, "rowsperstrip": len(pixels), "planarconfig": "contig"}
    tifffile.imwrite(file, iter([strip]), compression=compression, **layout, **options)
    return as_data(file.getvalue())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "lzma"])
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_compressions_with_their_predictors(dtype, compression, layout):
    pixels = noise(5, dtype)
    data = bands(pixels, compression=compression, predictor=True, **layout)
    assert_array_equal(decode(data, mode="unchanged"), pixels, strict=True)


def test_a_fourth_band_is_kept_under_zstd():
    data = tiff(noise(4), photometric="rgb", extrasamples=[0], compression="zstd")
    assert_array_equal(decode(data, mode="unchanged"), noise(4))


@pytest.mark.parametrize("layout", [{"rowsperstrip": 13}, {"planar": True, "tile": (32, 32)}])
@pytest.mark.parametrize("outer", [None, "deflate", "zstd"])
def test_lerc(outer, layout):
    for pixels in noise(1), noise(5, "i2"), noise(3, "f4"):
        data = bands(pixels, compression="lerc", compressionargs={"compression": outer}, **layout)
        assert_array_equal(decode(data, mode="unchanged"), pixels, strict=True)


@pytest.mark.parametrize("is_shared", [True, False])
def test_what_lerc_masks_is_nan(is_shared):
    pixels, valid = noise(3, "f4"), noise(1 if is_shared else 3) > 50
    if is_shared:
        strip = imagecodecs.lerc_encode(pixels, masks=valid[..., 0])
    else:
        strip = imagecodecs.lerc_encode(pixels.transpose(2, 0, 1), masks=valid.transpose(2, 0, 1), planar=True)
    data = with_strip(pixels, strip, "lerc", photometric="minisblack")
    assert_array_equal(decode(data, mode="unchanged"), np.where(valid, pixels, np.nan))


def test_lercs_mask_may_be_alpha():
    valid = noise(1) > 50
    data = with_strip(noise(4), imagecodecs.lerc_encode(noise(), masks=valid[..., 0]), "lerc", photometric="rgb")
    assert_array_equal(decode(data, mode="rgba"), np.dstack([noise(), np.full_like(noise(1), 255)]) * valid)


def test_only_lerc_needs_the_extra(tmp_path):
    for name in "lzw", "zstd", "lerc":
        bands(noise(5, "f4"), compression=name, predictor=name != "lerc").tofile(tmp_path / name)
    script = """if True:
        import sys
        sys.modules["imagecodecs"] = None
        from minddata import vision
        assert "tifffile" not in sys.modules
        for name in "lzw", "zstd", "lerc":
            sys.stdout.buffer.write(vision.Decode(mode="unchanged")(vision.read_file(name)).tobytes())
    """
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.stdout == 2 * noise(5, "f4").tobytes()
    assert b'ImportError: a TIFF with LERC compression needs imagecodecs: pip install "minddata[tiff]"' in result.stderr


def test_a_job_skips_no_file_for_a_missing_extra(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    for name in "zlib", "lerc":
        tiff(noise(), compression=name).tofile(tmp_path / f"src/{name}.tif")
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(md.DataError, match=r"lerc\.tif: .*minddata\[tiff\]"):
        md.preprocess(tmp_path / "src", tmp_path / "out", [])


def many_tags_on_the_same_bytes():
    entries = struct.pack("<HHII", 270, 7, 1_000_000, 8) * 4000
    return as_data(b"II*\0" + struct.pack("<IH", 8, 4000) + entries + bytes(1_000_000))


def lerc_that_claims_more():
    strip = imagecodecs.lerc_encode(np.zeros((2000, 2000, 5), "f4"))
    return with_strip(noise(5, "f4"), strip, "lerc", photometric="minisblack")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (many_tags_on_the_same_bytes, "too large: the TIFF's tags take more than 33,554,432 bytes"),
        (
            lambda: with_tags(bands(noise(13, "f4"), tile=(64, 64)), TileWidth=4096, TileLength=4096),
            "too large: .*tiles",
        ),
        (lerc_that_claims_more, "corrupt"),
    ],
)
def test_small_files_that_claim_much(file, cause):
    with pytest.raises(BadFileError, match=cause):
        decode(file(), mode="unchanged")


def test_a_strip_is_inflated_no_further_than_its_size():
    data = with_strip(noise(5), zlib.compress(bytes(10_000_000)), "zlib", photometric="minisblack")
    decode(data, mode="unchanged")  # This imports the readers.
    tracemalloc.start()
    pixels, (_, peak) = decode(data, mode="unchanged"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (pixels.shape, pixels.any()) == ((HEIGHT, WIDTH, 5), False)
    assert peak < 1_000_000


@pytest.mark.parametrize(
    "damage", [{"RowsPerStrip": 5}, {"StripOffsets": (0, 0)}, {"PlanarConfiguration": 7}, {"Compression": 5}]
)
def test_damage_is_refused_and_not_logged(damage, caplog):
    data = with_tags(bands(noise(5), rowsperstrip=20, compression="zlib"), **damage)
    with pytest.raises(BadFileError, match=r"^corrupt"):
        decode(data, mode="unchanged")
    logging.getLogger("tifffile").warning("the program's own")
    assert caplog.messages == ["the program's own"]


def test_a_lost_tag_is_refused_only_if_the_pixels_depend_on_it():
    def without(name):
        data = bands(noise(5, "f4"), description="a note of some length").copy()
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            struct.pack_into("<I", data, file.pages.first.tags[name].offset + 8, len(data))
        return data

    assert_array_equal(decode(without("ImageDescription"), mode="unchanged"), noise(5, "f4"))
    with pytest.raises(BadFileError, match="truncated"):
        decode(without("SampleFormat"), mode="unchanged")


@pytest.mark.parametrize("channels", [3, 5])
def test_packbits_with_a_predictor_is_refused(channels):
    with pytest.raises(BadFileError, match="PackBits compression and a predictor"):
        decode(bands(noise(channels), compression="packbits", predictor=True), mode="unchanged")
