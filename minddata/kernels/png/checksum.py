"""The CRC-32 of a chunk. A file may have hundreds, and calling zlib would take the interpreter lock between them."""

import zlib

import numpy as np

from minddata.core.types import Array
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, cases, loop, vector_code

GROUP = 16  # Slicing by 16: each byte of a group has its own table, so that few lookups depend on another.
ALL_BITS = 0xFFFFFFFF
# Entry 256 * n + byte is what that byte adds to the remainder when n more bytes follow it.
REMAINDERS = np.array(
    [zlib.crc32(bytes([byte]) + bytes(n), ALL_BITS) ^ ALL_BITS for n in range(GROUP) for byte in range(256)], np.uint32
)


@vector_code
def _update(remainders: Memory, before: Vector, data: Memory, start: Vector, stop: Vector, group: Vector) -> Vector:
    remainder = Variable(before)
    for size in cases(group, (1, GROUP)):
        for at in loop(start, stop, size):
            total = remainder.value >> 32 if size == GROUP else remainder.value >> 8
            for place in reversed(range(size)):
                byte = data[at + place].astype(np.int64)
                byte ^= (remainder.value >> 8 * place) & 255 if place < 4 else 0
                total ^= remainders[byte + 256 * (size - 1 - place)]
            remainder.value = total
    return remainder.value


@part
def crc32(data: Array, start: int, stop: int) -> int:
    rest = stop - (stop - start) % GROUP
    remainder = _update(REMAINDERS, ALL_BITS, data, start, rest, GROUP)
    return _update(REMAINDERS, remainder, data, rest, stop, 1) ^ ALL_BITS
