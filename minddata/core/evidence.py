"""Guessing an image's range from its values when the spec has none, as after a user's function.

A guess can only make an op refuse its input, so no result depends on one. A black or dark image gives no evidence.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.core.value_range import PIXELS, UNIT, ValueRange

BRIGHT_LEVEL = 8
"""An image of 0..1 may have highlights above this level, but never a mean above it."""
FULLEST_LEVEL, LEAST_CONTRAST = 1 / 20, 0.15
"""These tell an image of 0..1 from a near-black one of 0..255, which has one dominant level or little contrast."""


class Evidence(NamedTuple):
    value_range: ValueRange
    """0..255 also stands for any wider range."""
    is_in: Callable[[Array], bool]
    """Whether an image shows this range."""
    may_be_in: Callable[[Array], bool]
    """Whether some image made of the given values could show this range."""


def _has_fractions(x: Array) -> bool:
    return bool(((x > 0) & (x < 1)).any())


def _is_unit(x: Array) -> bool:
    if x.dtype.kind != "f" or not (x.max() <= 1 and x.min() >= 0 and _has_fractions(x)):
        return False
    exact = x.ravel().astype(np.float64) * 255
    levels = np.rint(exact)
    counts = np.bincount(levels.astype(np.intp))
    if abs(exact - levels).max() <= 255 * np.finfo(x.dtype if x.itemsize < 4 else np.float32).eps:
        # The values are bytes divided by 255. Thirds or fifths alone prove nothing, as blending 0 and 1 gives those.
        return bool(np.gcd.reduce(np.flatnonzero(counts), initial=255) == 1)
    return bool(counts.max() <= FULLEST_LEVEL * x.size and exact.std() >= 255 * LEAST_CONTRAST)


def _is_bright(x: Array) -> bool:
    return bool(x.max() > BRIGHT_LEVEL and BRIGHT_LEVEL < x.mean(dtype=np.float64) < np.inf)


EVIDENCE = (
    Evidence(UNIT, _is_unit, _has_fractions),
    Evidence(PIXELS, _is_bright, lambda x: bool((x > BRIGHT_LEVEL).any())),
)
