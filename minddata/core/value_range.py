"""What a tensor's values stand for: above all, which of them are black and white."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np


class ValueRange(NamedTuple):
    """`black` and `white` hold one value for all channels, one for each, or none if they are not known.

    Black is never above white. The kind "capacity" gives only what 16 bits can hold, since a camera may use fewer.
    "normalized" is brightness minus a mean, "indices" point into a palette, and "ignored" marks numbers that the user
    has told the ops not to judge.

    >>> PIXELS.rescaled(1 / 127.5, -1)
    ValueRange(black=(-1.0,), white=(1.0,), kind='brightness')
    """

    black: tuple[float, ...] = ()
    white: tuple[float, ...] = ()
    kind: Literal["brightness", "capacity", "normalized", "indices", "ignored"] = "brightness"

    def __str__(self) -> str:
        return f"{self.low:.5g}..{self.high:.5g}" if self.white else self.kind

    @property
    def low(self) -> float:
        return min(self.black)

    @property
    def high(self) -> float:
        return max(self.white)

    @property
    def span(self) -> float:
        return self.high - self.low

    def reaches_to(self, white: float) -> bool:
        """Whether the values run from 0 to about `white`, as they do after dividing by 255 or by 256."""
        gaps = (*self.black, *(end - white for end in self.white))
        return bool(gaps) and all(abs(gap) <= white / 100 for gap in gaps)

    def for_channels(self, count: int | None) -> "ValueRange":
        """The range for an image of `count` channels. If the stored channels are others, one range covers them all."""
        if len(self.white) in (0, 1, count):
            return self
        return ValueRange((self.low,), (self.high,), self.kind)

    def rescaled(self, factor: float, shift: float) -> "ValueRange | None":
        if not self.white:
            return self if self == IGNORED else None
        return self._scaled_to(*([end * factor + shift for end in ends] for ends in (self.black, self.white)))

    def normalized(self, mean: Sequence[float], std: Sequence[float]) -> "ValueRange | None":
        if self == IGNORED:
            return self
        given = self.for_channels(len(mean)) if len(mean) > 1 else self
        count = max(len(mean), len(given.white)) if given.white else 0
        black, white = (
            [(ends[c % len(ends)] - mean[c % len(mean)]) / std[c % len(std)] for c in range(count)]
            for ends in (given.black, given.white)
        )
        result = self._scaled_to(black, white)
        return (result or ValueRange())._replace(kind="normalized") if subtracts(mean) else result

    def _scaled_to(self, black: Sequence[float], white: Sequence[float]) -> "ValueRange | None":
        """The range with these new ends, or None if it is no longer known.

        A capacity stays known only if it is scaled to 1 or 255. Another factor, such as 1 / 4095, implies fewer bits.
        """
        result = between(black, white)
        if result and self.kind == "capacity":
            return result if result.low == 0 and min(abs(result.high / end - 1) for end in (1, 255)) < 1 / 200 else None
        return result

    def cast(self, dtype: np.dtype[Any]) -> "ValueRange | None":
        """The range after a cast. It is None if the dtype cannot hold the range, or implies a range of its own."""
        if dtype.kind == "f" or (dtype.kind in "iu" and not self.white):
            return self
        if dtype.kind not in "iu" or self.low < np.iinfo(dtype).min or self.high > np.iinfo(dtype).max:
            return None
        return None if dtype == np.uint8 and self != UNIT else self  # Bytes are pixels, unless they are only 0 and 1.


PIXELS = ValueRange((0.0,), (255.0,))
UNIT = ValueRange((0.0,), (1.0,))
INDICES = ValueRange(kind="indices")
IGNORED = ValueRange(kind="ignored")

IMPLIED: dict[Any, ValueRange] = {
    np.dtype("bool"): UNIT,
    np.dtype("uint8"): PIXELS,
    np.dtype("uint16"): ValueRange((0.0,), (65535.0,), "capacity"),
}
"""The range of an image about which only the dtype is known."""


def between(ones: Sequence[float], others: Sequence[float]) -> ValueRange | None:
    """The range with these ends for each channel, in either order. None if it is empty or infinite."""
    # Rounding lets a scaling and its inverse come back to the same ends.
    pairs = [sorted(float(f"{end:.12g}") for end in pair) for pair in zip(ones, others, strict=True)]
    if not pairs or not all(0 < white - black < math.inf for black, white in pairs):
        return None
    black, white = zip(*(pairs[:1] if pairs.count(pairs[0]) == len(pairs) else pairs), strict=True)
    return ValueRange(black, white)


def subtracts(mean: Sequence[float]) -> bool:
    """Whether `Normalize` removes an image's mean. With zeros it only divides, and a negative mean adds one back."""
    return min(mean) >= 0 and max(mean) > 0
