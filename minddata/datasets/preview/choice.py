"""Which rows a preview shows, and the limits on its size."""

import numpy as np

from minddata.core.random import derive, permutation
from minddata.core.types import Array

MAX_TILE_PIXELS = 50_000_000
MAX_ROWS, MAX_DRAWS, MIN_SIZE, MAX_SIZE = 256, 64, 64, 2048


def check_room(rows: int, columns: int, size: int) -> None:
    if rows * columns * size**2 > MAX_TILE_PIXELS:
        raise ValueError(
            f"{columns:,} columns of {size} pixels for each image are more than a preview holds "
            f"({MAX_TILE_PIXELS:,} pixels). Ask for fewer images or draws, or for a smaller size."
        )


def spread_over_classes(labels: Array, seed: int) -> Array:
    """Every index, in a random order that has one of each class before a second of any."""
    shuffled = permutation(derive(seed, 0), len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    classes = labels[by_class]
    turns = np.arange(len(labels)) - np.searchsorted(classes, classes)
    distinct, which = np.unique(classes, return_inverse=True)
    places = permutation(derive(seed, 1), len(distinct))[which]
    return by_class[np.lexsort((places, turns))]
