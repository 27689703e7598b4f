"""What `chunks.gather` finds in a file. Does not import Numba."""

from typing import NamedTuple

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
"""The colour types."""
NONE, SUB, UP, AVERAGE, PAETH = range(5)
"""The filters. Each inflated row starts with its filter's number."""


class Facts(NamedTuple):
    height: int
    width: int
    bits: int
    colour_type: int
    packed_size: int
    # Where the contents of three chunks start in the file, or 0 for one that it lacks.
    palette: int
    transparency: int
    exif: int
    key: int
    """The hash by which a seek index knows the file."""
    is_known: int
    """Whether the index says that the file is sound."""
