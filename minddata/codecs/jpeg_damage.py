"""Damage in a JPEG's scans that OpenCV would decode without a word. Importing this module imports Numba."""

from minddata.core.types import Array
from minddata.kernels.jpeg import entry, layout

DAMAGE = {
    layout.NO_END: "the JPEG is truncated: it has no end marker",
    layout.ENDS_EARLY: "the JPEG is truncated or corrupt: its data ends before the image does",
    layout.BAD_CODE: "the JPEG is corrupt: its data holds an invalid code",
    layout.BAD_RESTART: "the JPEG is corrupt: its restart markers are out of order",
    layout.LEFT_OVER: "the JPEG is corrupt: its data does not end where the image does",
    layout.ZEROED: "the JPEG is corrupt: a stretch of its data is all zeros",
}


def scan_damage(data: Array) -> str | None:
    """What is wrong with the scans of a sequential Huffman JPEG. None if nothing is, or for any other kind of file."""
    return DAMAGE.get(entry.check(data))
