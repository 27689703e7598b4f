"""Round real numbers to whole ones."""

import numpy as np

from minddata.core.types import Array


def rounded_to(dtype: np.dtype[np.generic], values: Array) -> Array:
    """Convert to the dtype. Unlike a cast, this rounds to the nearest integer and saturates instead of wrapping."""
    if dtype.kind in "iu" and values.dtype.kind == "f":
        limits = np.iinfo(dtype.name)
        values = np.rint(values).clip(limits.min, limits.max)
    return values.astype(dtype, copy=False)


def round_half_away(values: Array) -> Array:
    whole = np.trunc(values)
    with np.errstate(invalid="ignore"):
        rounded: Array = np.where(abs(values - whole) >= 0.5, whole + np.sign(values), whole)
    return rounded
