"""Lookup tables of 256 values, of 1, 2 or 4 bytes each."""

import numpy as np

from minddata.kernels.compiler.instructions import WORDS, has_wide_vectors, look_up_words
from minddata.kernels.compiler.parts import part
from minddata.kernels.compiler.vectors import Vector, cases, loop, shuffle, stack, vector_code
from minddata.kernels.lines import ITEM_BYTES

LEVELS = 256
PREPARED_BYTES = 4 * LEVELS
GROUP = 8  # Pixels for each iteration of the loop, without AVX-512.


@vector_code
def prepare(table: Vector, size: Vector, prepared: Vector) -> None:
    """Copy a table into `look_up`'s layout. With AVX-512, that is all values' low 16 bits and then their high ones."""
    for itemsize in cases(size, ITEM_BYTES):
        for level in loop(0, size.like(LEVELS), WORDS):
            values = table.memory().view(f"u{itemsize}").load(level, WORDS)
            if has_wide_vectors():
                for half in range(max(itemsize // 2, 1)):
                    prepared.memory().view(np.uint16).store(level + half * LEVELS, values >> 16 * half)
            else:
                prepared.memory().view(values.dtype).store(level, values)


@vector_code
def _look_up(prepared: Vector, size: Vector, line: Vector, width: Vector, target: Vector) -> None:
    for itemsize in cases(size, ITEM_BYTES):
        out = target.memory().view(f"u{itemsize}")
        if has_wide_vectors():
            words = prepared.memory().view(np.uint16)
            halves = [words.load(half * LEVELS, LEVELS) for half in range(max(itemsize // 2, 1))]
            for x in loop(0, width, WORDS):
                found = [look_up_words(half, line.memory().load(x, WORDS)) for half in halves]
                order = [index + side for index in range(WORDS) for side in (0, WORDS)]
                out.store(x, shuffle(found[0], found[1], order).view(np.uint32) if itemsize == 4 else found[0])
        else:  # No AVX2 instruction beats scalar loads here, so load the values one by one and store them together.
            table, lanes = prepared.memory().view(out.dtype), min(16 // itemsize, GROUP)
            for x in loop(0, width, GROUP):
                values = [table[line.memory()[x + pixel]] for pixel in range(GROUP)]
                for first in range(0, GROUP, lanes):
                    out.store(x + first, stack(values[first : first + lanes]))


@part
def look_up(prepared: int, itemsize: int, line: int, width: int, out: int) -> None:
    _look_up(prepared, itemsize, line, width, out)
