import cv2
import numpy as np
import pytest

from minddata.codecs.jpeg_damage import scan_damage
from tests.codecs.jpeg_files import (
    FACTORS,
    SAMPLINGS,
    as_array,
    encode,
    opencv_pixels,
    picture,
    random_file,
    scan_start,
    synthesize,
)

END = b"\xff\xd9"
LAYOUTS = [*FACTORS.values(), [(4, 1), (1, 1), (1, 1)], [(2, 2), (2, 1), (1, 2)], [(1, 1)] * 4, [(2, 2)]]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def damage(data):
    return scan_damage(as_array(data))


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_sound_files(rng, sampling):
    flat = encode(np.full((300, 300, 3), 128, np.uint8), sampling, optimize=True)
    assert bytes(100) in flat
    assert {damage(data) for data in [flat, *(random_file(rng, sampling, 200) for _ in range(40))]} == {None}


@pytest.mark.parametrize("factors", LAYOUTS)
@pytest.mark.parametrize("interleaved", [True, False])
@pytest.mark.parametrize("restart", [0, 3])
def test_a_cut_file_with_a_new_end_marker(rng, factors, interleaved, restart):
    data = synthesize(rng, 45, 67, factors, restart=restart, interleaved=interleaved)
    assert opencv_pixels(data) is not None
    assert damage(data) is None
    last_scan = data.rindex(b"\xff\xda") + 16
    for length in rng.integers(last_scan, len(data) - 4, 20):
        assert "truncated" in damage(data[:length] + END)


def test_a_missing_scan(rng):
    data = synthesize(rng, 30, 30, FACTORS["444"], interleaved=False)
    assert "truncated" in damage(data[: data.rindex(b"\xff\xda")] + END)


def test_no_end_marker(rng):
    assert damage(encode(picture(rng, 40, 40))[:-2]) == "the JPEG is truncated: it has no end marker"


def test_a_zeroed_stretch(rng):
    data = encode(picture(rng, 100, 100))
    for start in range(scan_start(data), len(data) - 130, 61):
        assert "corrupt" in damage(data[:start] + bytes(128) + data[start + 128 :])


def test_an_invalid_code(rng):
    data = encode(picture(rng, 100, 100))
    assert "invalid code" in damage(data[:1500] + b"\xff\0" * 6 + data[1500:])


def test_restart_markers_out_of_order(rng):
    assert "restart markers" in damage(encode(picture(rng, 64, 64), restart=2).replace(b"\xff\xd2", b"\xff\xd5"))


def test_stray_bytes_after_a_whole_scan_are_no_damage(rng):
    data = encode(picture(rng, 40, 40))[:-2]
    assert {damage(data + stray + END) for stray in (b"more", b"a longer note " * 40, bytes(50))} == {None}


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_blocks_that_are_left_after_the_last_one(rng, sampling):
    for _ in range(20):
        data = encode(picture(rng, 64, 48), sampling)
        height = data.index(b"\xff\xc0") + 6
        assert "does not end where" in damage(data[:height] + b"\x30" + data[height + 1 :])


def test_kinds_that_it_cannot_walk(rng):
    image = picture(rng, 60, 60)
    progressive = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
    assert {damage(data) for data in (b"", b"\xff\xd8", cv2.imencode(".png", image)[1], progressive[:700] + END)} == {
        None
    }
