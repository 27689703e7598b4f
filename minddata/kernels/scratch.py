"""Memory for compiled code: a kernel takes from a block that its thread keeps, and frees it all at once."""

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.arrays import Struct, records_of
from minddata.kernels.compiler.parts import compact, inlined, raising
from minddata.kernels.compiler.system import start_of

CACHE_LINE = 64
SLACK = 4 * CACHE_LINE
"""Spare bytes around each allocation. A vector loop may read that far past both ends, and write past the upper one."""

# This record is at the start of the block. After a MemoryError, `calls.with_scratch` reads `used` from there.
SCRATCH = np.dtype([("used", "i8"), ("start", "i8"), ("size", "i8")])
scratch_at = records_of(SCRATCH)


@inlined
def empty(scratch: Struct) -> None:
    scratch.used = (-scratch.start & CACHE_LINE - 1) + SLACK


@compact
def emptied(block: Array) -> Struct:
    scratch = scratch_at(start_of(block))
    scratch.start, scratch.size = start_of(block), len(block)
    empty(scratch)
    return scratch


@raising
def take(scratch: Struct, size: int) -> int:
    """Allocate `size` bytes at the start of a cache line, and return their address."""
    start: int = scratch.start + scratch.used
    scratch.used += size + SLACK + CACHE_LINE - 1 & -CACHE_LINE
    if scratch.used > scratch.size:
        raise MemoryError
    return start
