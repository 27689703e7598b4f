import re

import numpy as np
import pytest

from minddata.kernels.seek_index import SeekIndex
from tests.codecs.jpeg_files import FACTORS, SAMPLINGS, as_array, encode, opencv_pixels, picture, random_file, segment
from tests.codecs.progressive_files import MOZJPEG, PHOTOSHOP, synthesize_progressive
from tests.kernels.steps import open_jpeg
from tests.kernels.test_jpeg import assert_windows_equal

END = b"\xff\xd9"
PADDING = segment(0xFE, bytes(2048))  # A short file is not indexed.


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def indexable(data):
    return data[:2] + PADDING + data[2:]


def is_declined(data):
    """For the first pixel, twice, so that a file that got into the index would show."""
    jpeg = open_jpeg(as_array(data), SeekIndex().memory(1 << 20))
    return jpeg.read(0, 0, 1, 1) is None and jpeg.read(0, 0, 1, 1) is None


def scan_headers(data):
    return [found.start() for found in re.finditer(b"\xff\xda", data)]


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_random_sizes_qualities_restarts_and_windows(rng, sampling):
    for largest in [40] * 8 + [250] * 3:
        assert_windows_equal(rng, indexable(random_file(rng, sampling, largest, progressive=True)), count=2)


@pytest.mark.parametrize("sampling", FACTORS)
def test_other_scripts_and_tables(rng, sampling):
    for script in [None, None, None] + [MOZJPEG, PHOTOSHOP] * (sampling != "grey"):
        data = synthesize_progressive(rng, 21, 67, FACTORS[sampling], script, restarts=(0, 0, 3))
        assert_windows_equal(rng, indexable(data), count=2)


def test_a_run_of_empty_blocks_that_spans_many_rows(rng):
    image = np.full((400, 400, 3), 255, np.uint8)
    image[180:220, 150:250] = picture(rng, 40, 100)
    data = encode(image, progressive=True)
    assert bytes(100) in data  # Among the DCs these are no hole.
    assert_windows_equal(rng, data)


def test_coefficients_that_overflow_are_equal_or_handed_over(rng):
    outcomes = set()
    for largest in [60, 300, 1000, 16000] * 3:
        for quantizer in (1, 64, 255, 16384):
            data = synthesize_progressive(rng, 8, 24, FACTORS["grey"], largest=largest, quantizer=quantizer)
            pixels = open_jpeg(as_array(indexable(data))).read(0, 0, 8, 24)
            assert pixels is None or np.array_equal(pixels, opencv_pixels(data))
            outcomes.add(pixels is None)
    assert outcomes == {True, False}


DC, AC = ([0], 0, 0, 0, 0), ([0], 1, 63, 0, 0)
SINGLES = [([0], index, index, 0, 0) for index in range(1, 64)]
SCRIPTS = {
    "whole": ([DC, AC], False),
    "64 scans": ([DC, *SINGLES], False),
    "65 scans": ([([0], 0, 0, 0, 1), *SINGLES, ([0], 0, 0, 1, 0)], True),
    "no AC": ([DC], True),
    "a missing coefficient": ([DC, ([0], 1, 62, 0, 0)], True),
    "a missing bit": ([DC, ([0], 1, 63, 0, 1)], True),
    "a skipped bit": ([DC, ([0], 1, 63, 0, 2), ([0], 1, 63, 1, 0)], True),
    "AC before DC": ([AC, DC], True),
    "a band twice": ([DC, AC, ([0], 5, 9, 0, 0)], True),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_only_whole_and_legal_scripts_are_taken(rng, name):
    script, is_left_to_opencv = SCRIPTS[name]
    assert is_declined(indexable(synthesize_progressive(rng, 8, 24, FACTORS["grey"], script))) == is_left_to_opencv


def test_a_fault_at_the_end_of_any_scan_is_found_from_the_first_pixel(rng):
    data = encode(picture(rng, 96, 96), progressive=True)
    assert not is_declined(data)
    for header in scan_headers(data):
        end = re.compile(rb"\xff[^\0]").search(data, header + 2).start()
        assert is_declined(data[: end - 2].rstrip(b"\xff") + data[end:])
        assert is_declined(data[:end] + b"stray" + data[end:])
    assert is_declined(data[:-2])


def test_a_quantizer_table_between_scans_is_left_to_opencv(rng):
    data = encode(picture(rng, 32, 32), progressive=True)
    last = scan_headers(data)[-1]
    assert is_declined(data[:last] + segment(0xDB, bytes(range(65))) + data[last:])
    assert_windows_equal(rng, data[:last] + segment(0xFE, b"comment") + data[last:])
