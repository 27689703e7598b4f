import ctypes
import mmap
import os

import cv2
import numpy as np
import pytest
from PIL import Image

from minddata.kernels import program as resize
from tests.kernels.steps import resize_window

FILTERS = {
    resize.PILLOW_BILINEAR: Image.Resampling.BILINEAR,
    resize.PILLOW_BICUBIC: Image.Resampling.BICUBIC,
    resize.PILLOW_LANCZOS: Image.Resampling.LANCZOS,
}
METHODS = [resize.LINEAR, *FILTERS]


def reference(image, height, width, method):
    if method == resize.LINEAR:
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR).reshape(height, width, -1)
    old_height, old_width, channels = image.shape
    rows_first = old_height - height > max(0, 2 * (old_width - width))
    halfway = (old_width, height) if rows_first else (width, old_height)
    planes = [Image.fromarray(image[..., channel]) for channel in range(channels)]
    return np.dstack([p.resize(halfway, FILTERS[method]).resize((width, height), FILTERS[method]) for p in planes])


def noise(rng, *shape):
    # Half the images are black and white only, which makes the sharper filters overshoot.
    return rng.integers(0, 256, shape, np.uint8) if rng.random() < 0.5 else rng.integers(0, 2, shape, np.uint8) * 255


def random_window(rng, size):
    start = int(rng.integers(size)) if rng.random() < 0.5 else 0
    return start, int(rng.integers(1, size - start + 1)) if rng.random() < 0.5 else size - start


def check_window(rng, image, resized_height, resized_width, method):
    """Give the kernel only the spans that it asks for, bare or amid noise."""
    height, width, channels = image.shape
    (top, rows), (left, columns) = random_window(rng, resized_height), random_window(rng, resized_width)
    y, span_rows = resize.source_span(method, height, resized_height, top, rows)
    x, span_columns = resize.source_span(method, width, resized_width, left, columns)
    above, below, before, after = (rng.integers(0, 4, 4) * rng.integers(2)).tolist()
    source = noise(rng, above + span_rows + below, before + span_columns + after, channels)
    source[above : above + span_rows, before : before + span_columns] = image[y : y + span_rows, x : x + span_columns]
    source.flags.writeable = bool(rng.integers(2))
    sizes = (height, width, resized_height, resized_width)
    result = resize_window(source, y - above, x - before, *sizes, top, left, rows, columns, method)
    expected = reference(image, resized_height, resized_width, method)[top : top + rows, left : left + columns]
    assert np.array_equal(result, expected), (sizes, channels, (top, left, rows, columns))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("limit", "trials"), [(5, 200), (40, 400), (300, 60)])
def test_random_windows_equal_the_reference(method, limit, trials):
    rng = np.random.default_rng([method, limit])
    for _ in range(trials):
        height, width, resized_height, resized_width = rng.integers(1, limit, 4).tolist()
        check_window(rng, noise(rng, height, width, rng.integers(1, 5)), resized_height, resized_width, method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(
    ("size", "resized"),
    [
        ((60, 82), (30, 41)),
        ((60, 82), (30, 40)),
        ((60, 81), (20, 27)),
        ((30, 41), (60, 82)),
        ((30, 41), (30, 41)),
        ((30, 41), (30, 17)),
        ((30, 41), (47, 41)),
        ((1, 1), (19, 35)),
        ((300, 700), (1, 1)),
        ((3, 5000), (2, 37)),
        ((5000, 3), (37, 2)),
    ],
)
def test_special_sizes_equal_the_reference(method, channels, size, resized):
    rng = np.random.default_rng(0)
    for _ in range(3):
        check_window(rng, noise(rng, *size, channels), *resized, method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("corner", [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_a_source_that_misses_needed_pixels_is_refused(method, corner):
    with pytest.raises(ValueError, match="does not cover"):
        resize_window(np.zeros((8, 8, 3), np.uint8), *corner, 8, 8, 11, 11, 0, 0, 11, 11, method)


@pytest.mark.parametrize("window", [(-1, 0, 2, 2), (0, 3, 2, 2), (3, 0, 2, 2), (0, 0, 0, 2)])
def test_a_window_outside_the_result_is_refused(window):
    with pytest.raises(ValueError, match="window is empty or reaches outside"):
        resize_window(np.zeros((8, 8, 3), np.uint8), 0, 0, 8, 8, 4, 4, *window, resize.LINEAR)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_read_outside_the_source(method):
    """The source lies against a page that may not be read, so a stray read kills the process."""
    page, rng = mmap.PAGESIZE, np.random.default_rng(0)
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    for guard in (memory, memory[2 * page :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), ctypes.c_size_t(page), 0) == 0
    for trial in range(200):
        height, width, rows, columns = rng.integers(1, 32, 4).tolist()
        image = noise(rng, height, width, rng.integers(1, 5))
        start = page if trial % 4 == 0 else 2 * page - image.size
        source = memory[start : start + image.size].reshape(image.shape)
        source[:] = image
        result = resize_window(source, 0, 0, height, width, rows, columns, 0, 0, rows, columns, method)
        assert np.array_equal(result, reference(image, rows, columns, method))
