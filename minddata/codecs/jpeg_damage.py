"""Damage in a JPEG's scans that OpenCV would decode without a word."""

from minddata.core.types import Array
from minddata.kernels.calls import CHECK, with_scratch
from minddata.kernels.jpeg import statuses

DAMAGE = {
    statuses.NO_END: "the JPEG is truncated: it has no end marker",
    statuses.ENDS_EARLY: "the JPEG is truncated or corrupt: its data ends before the image does",
    statuses.BAD_CODE: "the JPEG is corrupt: its data holds an invalid code",
    statuses.BAD_RESTART: "the JPEG is corrupt: its restart markers are out of order",
    statuses.LEFT_OVER: "the JPEG is corrupt: its data does not end where the image does",
    statuses.ZEROED: "the JPEG is corrupt: a stretch of its data is all zeros",
}


def scan_damage(data: Array) -> str | None:
    """What is wrong with the scans of a sequential Huffman JPEG. None if nothing is, or for any other kind of file."""
    return DAMAGE.get(with_scratch(CHECK, data))
