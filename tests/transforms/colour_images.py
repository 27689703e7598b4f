"""Images for the tests of the colour ops and the policies."""

import functools
from pathlib import Path

import numpy as np
from PIL import Image

SAMPLES = Path(__file__).parents[2] / "samples"


@functools.cache
def photo(name="everyday/coffee.jpg", size=(61, 47)):
    """A small read-only RGB photo that does not use the whole range of levels."""
    with Image.open(SAMPLES / name) as image:
        pixels = (np.asarray(image.convert("RGB").resize(size)) * 0.8 + 20).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def noise(shape=(23, 37, 3), dtype="uint8"):
    values = np.random.default_rng(0).random(shape)
    return (values if np.dtype(dtype).kind == "f" else values * (np.iinfo(dtype).max + 1)).astype(dtype)


def gap(first, second):
    """The largest difference between two images of one shape."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    assert first.shape == second.shape
    return abs(first - second).max()
