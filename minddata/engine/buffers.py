"""Memory for batches. A fresh block costs a page fault every 4 kB, so a block is reused once nothing refers to it."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from minddata.core.types import Array

SMALL_BYTES = 1 << 20
SPARE_BLOCKS = 4
CACHE_LINE = 64


class Buffers:
    def __init__(self) -> None:
        self._spare: deque[Array] = deque(maxlen=SPARE_BLOCKS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, ()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        size = math.prod(shape) * dtype.itemsize
        if size < SMALL_BYTES:
            return np.empty(shape, dtype)
        block = self._block(size + CACHE_LINE)
        # Every view of `flat`, however it was made and in whichever library, keeps `flat` alive.
        flat = np.frombuffer(block.data, dtype, math.prod(shape), -block.ctypes.data % CACHE_LINE)
        weakref.finalize(flat, self._spare.append, block).atexit = False
        return flat.reshape(shape)

    def _block(self, size: int) -> Array:
        try:
            while len(block := self._spare.pop()) < size:
                pass
        except IndexError:
            return np.empty(size + size // 8, np.uint8)  # The next run may have a few more rows.
        return block
