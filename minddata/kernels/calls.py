"""The kernels that Python calls, and the scratch memory that they work in. Does not import Numba."""

import threading
from typing import Any

import numpy as np

from minddata.kernels.compiler.native import Kernel

EXECUTE = Kernel("minddata.kernels.execute.execute")
FETCH = Kernel("minddata.kernels.fetch.fetch")
PROBE = Kernel("minddata.kernels.jpeg.decoder.probe", keeps_lock=True)
CHECK = Kernel("minddata.kernels.jpeg.decoder.check")
GATHER = Kernel("minddata.kernels.png.chunks.gather")
REMEMBER = Kernel("minddata.kernels.png.chunks.remember", keeps_lock=True)
TURNS = Kernel("minddata.kernels.outlines.turns", keeps_lock=True)
DRAW = Kernel("minddata.kernels.outlines.draw")
KERNELS = TURNS, DRAW, EXECUTE, FETCH, PROBE, CHECK, GATHER, REMEMBER

SCRATCH_BYTES = 16 << 20
"""Each thread keeps two blocks of this size, for a step's input and for its result. Unused pages cost no memory."""


class _Thread(threading.local):
    def __init__(self) -> None:
        self.scratch = np.empty((2, SCRATCH_BYTES), np.uint8)


_thread = _Thread()


def with_scratch(kernel: Kernel, *arguments: Any) -> int:
    """Call a kernel whose first parameter is scratch memory. If the memory runs out, call it again with more."""
    scratch = _thread.scratch
    while True:
        scratch[:, :8] = 0
        try:
            return kernel(scratch, *arguments)
        except MemoryError:
            # The first word of each block says how many bytes the kernel had asked for (see `scratch.take`).
            wanted = scratch[:, :8].copy().view(np.int64).max()
        scratch = np.empty((2, wanted * 3 // 2 & -64), np.uint8)
