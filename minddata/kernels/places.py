"""Where a warp reads its source: in fixed point, rounded as by OpenCV 4.11's `warpAffine`."""

import numpy as np

from minddata.kernels.compiler.parts import inlined

BITS, FRACTION_BITS = 10, 5  # Of a place, after the point: while it is summed, and once it is rounded for a blend.
WHOLE = 1 << FRACTION_BITS


@inlined
def fixed(place: float) -> int:
    return int(np.rint(place * (1 << BITS)))


@inlined
def half_step(is_linear: int) -> int:
    """Adding this to a sum rounds it to the nearest, once its last bits are dropped."""
    return 1 << BITS - FRACTION_BITS * is_linear - 1
