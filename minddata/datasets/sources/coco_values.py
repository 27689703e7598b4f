"""The single values of a COCO file, for all its tasks."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.types import Array

Annotations = Sequence[dict[str, Any]]

MAX_NAME = 4096
"""The most characters in an image's id or file name."""
MAX_KEYPOINTS = 4096
MAX_PADDED = 1 << 24
"""How many values one column of one image may have, once its lines are padded to the longest."""


class Lines(NamedTuple):
    """Lines of numbers that are padded only when their row is read, so that a long one costs no memory until then."""

    values: Array
    lengths: Array

    @classmethod
    def of(cls, lines: Sequence[Sequence[float] | Array]) -> "Lines":
        values = np.concatenate([np.empty(0, np.float32), *(np.asarray(line, np.float32) for line in lines)])
        return cls(values, np.array(list(map(len, lines)), np.int32))

    def padded(self, fill: float, width: int | None = None) -> Array:
        width = int(self.lengths.max(initial=0)) if width is None else width
        table = np.full((len(self.lengths), width), fill, np.float32)
        table[np.arange(width) < self.lengths[:, None]] = self.values
        return table


def check_padded_size(name: str, count: int, longest: int) -> None:
    if count * longest > MAX_PADDED:
        raise ValueError(f"its {name} are {count:,} lines of up to {longest:,} values, over {MAX_PADDED:,} in all")


def image_id(written: Any) -> Any:
    """An image's id in one form, since tools write the same id as 1 and as 1.0."""
    identifier = int(written) if isinstance(written, float) and written.is_integer() else written
    short_name("id", str(identifier))
    return identifier


def short_name(key: str, name: Any) -> str:
    if not isinstance(name, str) or "\0" in name:
        raise ValueError(f"its {key} must be text, but is {name!r}")
    if len(name) > MAX_NAME:
        raise ValueError(f"its {key} has {len(name):,} characters, and the limit is {MAX_NAME:,}")
    return name


def whole(key: str, written: Any, bits: int = 31) -> int:
    """The value as a non-negative integer of that many bits, also where the file says "1" or 1.0."""
    try:
        if (number := float(written)).is_integer() and 0 <= number < 2**bits:
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{key} must be a whole number from 0 to {2**bits - 1:,}, but is {written!r}")


def box_of(written: Any) -> Array:
    """The box as float64 (x, y, width, height)."""
    try:
        if (box := np.array(written, float)).shape == (4,) and (abs(box) < 2**31).all():
            return box
    except (TypeError, ValueError, OverflowError):
        pass
    shown = written.tolist() if isinstance(written, array) else written
    raise ValueError(f"a bbox must be four numbers, [x, y, width, height], but is {shown!r}")


def keypoints_of(written: Any, limit: int = MAX_KEYPOINTS) -> Array:
    """The keypoints as they are written: x, y and visibility of one point after another."""
    try:
        values = np.array(written, np.float32)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"keypoints must be a list of numbers, but are {written!r}") from None
    if values.size > 3 * limit:
        raise ValueError(f"it has {values.size // 3:,} keypoints, and the limit for this file is {limit:,}")
    return values
