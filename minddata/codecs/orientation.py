"""EXIF orientation: reading the tag, and turning pixels and windows by it."""

import struct

import cv2
import numpy as np

from minddata.core.each import Each, pick
from minddata.core.types import Array

ORIENTATION_TAG = 0x0112
# What makes stored pixels upright, in this order: swap the axes, reverse the rows, reverse the columns.
TURNS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}
_TURN_TABLE = np.array([TURNS[1], *TURNS.values()])
_FLIP_CODES = {(True, False): 0, (False, True): 1, (True, True): -1}


def exif_orientation(exif: bytes | memoryview) -> int:
    """The orientation, 1 to 8, in an EXIF block that starts at its TIFF header; 1 if it has no valid one."""
    order = "<" if exif[:2] == b"II" else ">"
    try:
        (directory,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, directory)
        for entry in range(directory + 2, directory + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(order + "HH", exif, entry)
            if tag == ORIENTATION_TAG:
                value: int = struct.unpack_from(order + ("I" if kind == 4 else "H"), exif, entry + 8)[0]
                return value if value in TURNS else 1
    except struct.error:
        pass
    return 1


def turns_of(orientation: Each) -> tuple[Each, ...]:
    """The orientation's entry in `TURNS`. For an array of orientations, each of the three flags is an array."""
    return tuple(_TURN_TABLE[orientation].T) if type(orientation) is np.ndarray else TURNS[orientation]


def upright_size(height: Each, width: Each, orientation: Each) -> tuple[int, int]:
    swap = turns_of(orientation)[0]
    return pick(swap, width, height), pick(swap, height, width)


def inverse_orientation(orientation: int) -> int:
    """The orientation that turns upright pixels back into the stored ones."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def make_upright(pixels: Array, orientation: int) -> Array:
    if orientation == 1:
        return np.ascontiguousarray(pixels)
    swap, reverse_rows, reverse_columns = TURNS[orientation]
    if pixels.dtype in (np.uint8, np.uint16) and pixels.shape[2:] in ((), (1,), (3,), (4,)) and pixels.size:
        turned = cv2.transpose(pixels) if swap else pixels  # NumPy copies three bytes at a time, far slower.
        if reverse_rows or reverse_columns:
            turned = cv2.flip(turned, _FLIP_CODES[reverse_rows, reverse_columns], dst=turned if swap else None)
        return turned.reshape(turned.shape[:2] + pixels.shape[2:])
    if swap:
        pixels = pixels.swapaxes(0, 1)
    return np.ascontiguousarray(pixels[:: -1 if reverse_rows else 1, :: -1 if reverse_columns else 1])


def stored_window(
    window: tuple[int, int, int, int], size: tuple[int, int], orientation: Each
) -> tuple[int, int, int, int]:
    """Where a (top, left, height, width) window of the upright image, of that `size`, lies in the stored one."""
    top, left, height, width = window
    swap, reverse_rows, reverse_columns = turns_of(orientation)
    top, left = pick(reverse_rows, size[0] - top - height, top), pick(reverse_columns, size[1] - left - width, left)
    return pick(swap, left, top), pick(swap, top, left), *upright_size(height, width, orientation)
