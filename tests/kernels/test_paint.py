import itertools

import numpy as np
import pytest

from tests.kernels.steps import paint


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
@pytest.mark.parametrize(("channels", "out_channels"), [(1, 1), (1, 3), (2, 2), (3, 3), (3, 4), (4, 4), (4, 5), (7, 9)])
@pytest.mark.parametrize("channels_first", [False, True])
def test_equals_numpy_and_touches_only_its_window(dtype, channels, out_channels, channels_first):
    rng = np.random.default_rng(0)
    table = rng.integers(0, np.iinfo(dtype).max, (out_channels, 256), dtype, endpoint=True)
    for flip_rows, flip_columns, streams, width in itertools.product(*[[False, True]] * 3, [1, 7, 8, 16, 37, 224]):
        height = int(rng.integers(1, 5))
        y, x, top, left, below, after = rng.integers(0, 3, 6).tolist()
        source = rng.integers(0, 256, (y + height + after, x + width + below, channels), np.uint8)
        source.flags.writeable = flip_rows
        window = source[y : y + height, x : x + width][:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]
        levels = np.pad(window, [(0, 0), (0, 0), (0, out_channels - channels)])
        expected = rng.integers(0, 256, (top + height + below, left + width + after, out_channels), dtype)
        out = expected.transpose(2, 0, 1).copy() if channels_first else expected.copy()
        expected[top : top + height, left : left + width] = table[np.arange(out_channels), levels]

        given = source, (y, x, height, width), (flip_rows, flip_columns), table, channels_first, out, (top, left)
        paint(*given, None, streams)

        assert np.array_equal(out.transpose(1, 2, 0) if channels_first else out, expected)
        inside = expected[top : top + height, left : left + width].copy()
        expected[:], expected[top : top + height, left : left + width] = table[:, 9], inside
        paint(*given, table[:, 9].copy(), streams)
        assert np.array_equal(out.transpose(1, 2, 0) if channels_first else out, expected)


@pytest.mark.parametrize(
    ("corner", "out_corner", "dtype", "message"),
    [
        ((1, 0), (0, 0), np.uint32, "outside its image"),
        ((0, -1), (0, 0), np.uint32, "outside its image"),
        ((0, 0), (-1, 0), np.uint32, "outside its image"),
        ((0, 0), (0, 1), np.uint32, "outside its image"),
        ((0, 0), (0, 0), np.uint64, "1, 2 or 4 bytes"),
    ],
)
def test_what_would_overrun_an_array_is_refused(corner, out_corner, dtype, message):
    source, out, table = np.zeros((4, 5, 3), np.uint8), np.zeros((3, 4, 5), dtype), np.zeros((3, 256), dtype)
    with pytest.raises(ValueError, match=message):
        paint(source, (*corner, 4, 5), (False, False), table, True, out, out_corner)
