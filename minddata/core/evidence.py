"""What values show of their range, where nothing has said it, as after a user's function.

Evidence only ever leads to a refusal, so no result depends on a guess. A black or a dark image shows nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.core.value_range import PIXELS, UNIT, ValueRange

BRIGHT_LEVEL = 8
"""An image of 0..1 may have highlights above this, but not such a mean."""
FULLEST_LEVEL, LEAST_CONTRAST = 1 / 20, 0.15
"""A near-black image of 0..255 can lie within 0..1 too. But then much of it has one value, or it has been blurred."""


class Evidence(NamedTuple):
    value_range: ValueRange
    """0..255 also stands for any wider range."""
    is_in: Callable[[Array], bool]
    """Whether an image shows this range."""
    may_be_in: Callable[[Array], bool]
    """Whether any image that is made of these values could."""


def _has_fractions(x: Array) -> bool:
    return bool(((x > 0) & (x < 1)).any())


def _is_unit(x: Array) -> bool:
    if x.dtype.kind != "f" or not (x.max() <= 1 and x.min() >= 0 and _has_fractions(x)):
        return False
    exact = x.ravel().astype(np.float64) * 255
    levels = np.rint(exact)
    counts = np.bincount(levels.astype(np.intp))
    if abs(exact - levels).max() <= 255 * np.finfo(x.dtype if x.itemsize < 4 else np.float32).eps:
        # These are bytes divided by 255, unless they are all thirds or fifths, which a blend of 0 and 1 also gives.
        return bool(np.gcd.reduce(np.flatnonzero(counts), initial=255) == 1)
    return bool(counts.max() <= FULLEST_LEVEL * x.size and exact.std() >= 255 * LEAST_CONTRAST)


def _is_bright(x: Array) -> bool:
    return bool(x.max() > BRIGHT_LEVEL and BRIGHT_LEVEL < x.mean(dtype=np.float64) < np.inf)


EVIDENCE = (
    Evidence(UNIT, _is_unit, _has_fractions),
    Evidence(PIXELS, _is_bright, lambda x: bool((x > BRIGHT_LEVEL).any())),
)
