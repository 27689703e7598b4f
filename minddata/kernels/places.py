"""Fixed-point source coordinates (*places*) for the warps, rounded as OpenCV 4.11's `warpAffine` rounds them."""

import numpy as np

from minddata.kernels.compiler.parts import inlined

# A coordinate has BITS fraction bits while its terms are summed, and FRACTION_BITS once it is rounded for a blend.
BITS, FRACTION_BITS = 10, 5
WHOLE = 1 << FRACTION_BITS


@inlined
def fixed(place: float) -> int:
    return int(np.rint(place * (1 << BITS)))


@inlined
def half_step(is_linear: int) -> int:
    """What to add to a coordinate so that dropping its last bits rounds it to the nearest."""
    return 1 << BITS - FRACTION_BITS * is_linear - 1
