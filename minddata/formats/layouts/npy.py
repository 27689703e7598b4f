"""The `.npy` encoding, which several formats use."""

import functools
import io
import math
from typing import Any

import numpy as np

from minddata.core.errors import BadFileError
from minddata.core.forks import Lock
from minddata.core.types import Array

_parsing = Lock()
_LONGEST_NPY_HEADER = 1 << 14
_BEFORE_TEXT = 10
"""The bytes before a header's text: the magic string, the version and the text's length."""


def raw(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


@functools.lru_cache(256)
def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """NumPy leaves room for the first length to grow, so the header's size does not depend on it."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()


def padded_npy_header(dtype: np.dtype[Any], shape: tuple[int, ...], size: int) -> bytes:
    header, length = npy_header(dtype, shape), size - _BEFORE_TEXT
    return header[:8] + length.to_bytes(2, "little") + header[_BEFORE_TEXT:].rstrip().ljust(length - 1) + b"\n"


def to_npy(array: Array) -> tuple[bytes, Array]:
    return npy_header(array.dtype, array.shape), raw(array)


def from_npy(data: Array) -> Array:
    """A view of the array in a `.npy` file's bytes. Never a pickle."""
    start = io.BytesIO(data[:_LONGEST_NPY_HEADER].tobytes())
    try:
        first_version = np.lib.format.read_magic(start) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        with _parsing:  # Python 3.11's `ast`, which NumPy uses here, fails now and then if two threads are in it.
            shape, fortran_order, dtype = read(start)
        array: Array = np.frombuffer(data, dtype, math.prod(shape), start.tell())
        return array.reshape(shape, order="F" if fortran_order else "C")
    except Exception as error:  # NumPy parses the header as Python, and passes on whatever that raises.
        raise BadFileError(f"not a readable .npy file: {error}") from None
