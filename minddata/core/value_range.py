"""What black and white have come to after some ops. Warnings about a mean and std, `stats` and `preview` rest on it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.spec import TensorSpec


class ValueRange(NamedTuple):
    """One value for all channels, or one for each."""

    black: tuple[float, ...]
    white: tuple[float, ...]

    def reaches_to(self, white: float) -> bool:
        """Whether the values run from 0 to about `white`, as they do after dividing by 255 or by 256."""
        return all(abs(end) <= white / 100 for end in (*self.black, *(end - white for end in self.white)))

    def rescaled(self, factor: float, shift: float) -> "ValueRange":
        return ValueRange(*(tuple(end * factor + shift for end in ends) for ends in self))

    def normalized(self, mean: Sequence[float], std: Sequence[float]) -> "ValueRange | None":
        if len({len(self.black), len(mean), 1}) > 2:  # The channels have changed since the last such op.
            return None
        return ValueRange(*(tuple(((np.array(ends) - mean) / std).tolist()) for ends in self))

    def cast(self, name: Any) -> "ValueRange | None":
        dtype = np.dtype(name)
        return self if dtype.kind == "f" or (self.reaches_to(255) and np.can_cast("uint8", dtype)) else None


PIXELS = ValueRange((0.0,), (255.0,))


def range_of(specs: Sequence[TensorSpec] | None) -> ValueRange | None:
    """What the first spec alone says: that an image of uint8 runs from 0 to 255."""
    if not specs or specs[0].dtype != np.uint8 or specs[0].quantization or len(specs[0].shape or ()) < 2:
        return None
    return PIXELS
