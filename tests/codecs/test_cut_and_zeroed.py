"""A JPEG that was cut and closed, or has a zeroed stretch, is a bad file by default, on every route."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import minddata as md
from minddata import transforms as T
from minddata.core.errors import BadFileError
from minddata.kernels.calls import CHECK
from tests.codecs.image_files import saved, to_pil
from tests.codecs.jpeg_files import FACTORS, as_array, opencv_pixels, synthesize
from tests.kernels.steps import open_jpeg
from tests.pipelines import arrays, picture

END = b"\xff\xd9"
PHOTO = picture(np.random.default_rng(0), 150, 200)
KINDS = {
    "usual": ("RGB", {}),
    "optimized": ("RGB", {"optimize": True}),
    "grey": ("L", {"optimize": True}),
    "restarts": ("RGB", {"restart_marker_blocks": 5}),
    "optimized with restarts": ("RGB", {"optimize": True, "restart_marker_blocks": 5}),
    "progressive": ("RGB", {"progressive": True}),
    "cmyk": ("CMYK", {}),
}
ROUTES = [
    [T.Decode()],
    [T.Decode(), T.Crop((0, 0), 8)],
    [T.Decode(), T.Crop((140, 190), 8)],
    [T.Decode(draft=True), T.Resize(9)],
    [T.Decode(mode="gray")],
]


def jpeg(kind, margin=None):
    """A wide margin makes "end of block" the shortest code of an optimized file, and so a flat area a run of zeros."""
    mode, options = KINDS[kind]
    pixels = PHOTO if margin is None else np.pad(PHOTO, [(200, 500), (120, 120), (0, 0)], constant_values=margin)
    return saved(to_pil(pixels).convert(mode), "JPEG", **options).tobytes()


def middle(file):
    """Of the only scan, or of a progressive file's second."""
    starts = [scan.start() for scan in re.finditer(b"\xff\xda", file)]
    return (starts[0] + len(file)) // 2 if len(starts) == 1 else (starts[1] + starts[2]) // 2


def zeroed(file, start, count):
    return file[:start] + bytes(count) + file[start + count :]


def assert_bad(file, cause):
    md.config.set_seek_index_size(1 << 20)  # Each error keeps its dataset, and the memory that its index reserves.
    for optimize in "off", "always":
        md.config.set_optimize(optimize)
        for ops in ROUTES:
            with pytest.raises(BadFileError, match=rf"{cause}.*strict=False"):
                list(arrays([as_array(file)]).map(ops))
    assert_array_equal(T.Decode(strict=False)(file), opencv_pixels(file))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("margin", [None, 255])
def test_cut_and_closed(kind, margin):
    file = jpeg(kind, margin)
    assert_bad(file[: middle(file)] + END, "truncated")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("margin", [None, 255])
def test_a_zeroed_stretch(kind, margin):
    file = jpeg(kind, margin)
    assert_bad(zeroed(file, middle(file), 512), "corrupt")
    assert_bad(zeroed(file, middle(file), len(file) - middle(file) - 2), "corrupt")


def test_a_short_zeroed_stretch_at_every_alignment():
    file = jpeg("usual")
    for start in range(middle(file), middle(file) + 32):
        assert open_jpeg(as_array(zeroed(file, start, 32))).read(0, 0, 1, 1) is None
        with pytest.raises(BadFileError, match="zeros"):
            T.Decode()(zeroed(file, start, 32))


def test_a_cut_at_a_restart_marker_or_in_the_last_interval():
    file = jpeg("restarts")
    last = max(file.rfind(bytes([0xFF, marker])) for marker in range(0xD0, 0xD8))
    assert_bad(file[:last] + END, "truncated")
    assert_bad(file[: last + 20] + END, "truncated")


def test_a_cut_in_a_file_with_a_scan_for_each_component():
    file = synthesize(np.random.default_rng(0), 160, 200, FACTORS["420"], interleaved=False)
    assert_array_equal(T.Decode()(file), opencv_pixels(file))
    assert_bad(file[:-500] + END, "truncated")
    assert_bad(file[: file.rindex(b"\xff\xda")] + END, "truncated")


def test_only_strict_looks_for_a_cut_in_the_last_scan_of_a_progressive_file():
    file = jpeg("progressive")
    assert T.Decode()(file[:-300] + END).shape == T.Decode(strict=True)(file).shape
    with pytest.raises(BadFileError, match="truncated"):
        T.Decode(strict=True)(file[:-300] + END)


def test_a_progressive_file_may_stop_after_a_whole_scan():
    file = jpeg("progressive")
    file = file[: file.rindex(b"\xff\xc4")] + END
    assert_array_equal(T.Decode()(file), opencv_pixels(file))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("margin", [None, 0, 128, 255])
def test_sound_files_pass_without_the_compiler_and_without_a_word(kind, margin, monkeypatch, capfd):
    file = jpeg(kind, margin)
    expected = opencv_pixels(file)
    monkeypatch.setattr(CHECK, "load", lambda: pytest.fail("a kernel was loaded"))
    assert_array_equal(T.Decode()(file), expected)
    assert capfd.readouterr().err == ""
    for ending in b"stray bytes" * 9 + END, bytes(100) + END, END + bytes(2000):
        assert_array_equal(T.Decode()(file[:-2] + ending), expected)


@pytest.mark.parametrize("level", [128, 255])
@pytest.mark.parametrize("options", [{"optimize": True}, {"progressive": True}])
def test_a_blank_picture_is_sound(level, options):
    file = saved(np.full((800, 800, 3), level, np.uint8), "JPEG", **options)
    assert bytes(512) in file.tobytes()
    assert (T.Decode()(file) == level).all()


def test_the_kernel_keeps_sound_files_whose_flat_areas_are_zeros():
    file = jpeg("optimized", 255)
    assert bytes(100) in file
    assert open_jpeg(as_array(file)).read(0, 0, 8, 8) is not None


@pytest.mark.parametrize("optimize", ["off", "always"])
def test_a_job_skips_them(tmp_path, optimize):
    file, src = jpeg("usual"), tmp_path / "src"
    src.mkdir()
    files = {"cut": file[: middle(file)] + END, "zeroed": zeroed(file, middle(file), 512)}
    for name, content in (files | {f"sound {number}": file for number in range(30)}).items():
        (src / f"{name}.jpg").write_bytes(content)
    md.preprocess(src, tmp_path / "out", [T.Crop((0, 0), 8)], optimize=optimize)
    assert len(np.load(tmp_path / "out/image-00000.npy")) == 30
