"""Where a geometric op moves each point.

Such an op has two methods, which take the spec of its input image. `_mapping(x)` is a 3 x 3 matrix on (x, y, 1), where
the first pixel reaches from (0, 0) to (1, 1). `_for_mask(x, fill)` is the op that does the same to a mask.
An `ImageTransform` of this package that has neither is taken to leave every pixel in its place.
"""

import numpy as np

from minddata.core.types import Array


def scale_and_shift(scale_x: float, scale_y: float, shift_x: float = 0, shift_y: float = 0) -> Array:
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y], [0, 0, 1]], float)
