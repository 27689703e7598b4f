"""The seek index: a hash table from a file's content to its entry points, which workers share without a lock.

The key is a hash of every byte of the file, so a file that has changed finds nothing. A record is complete before it is
published, and never changes. Two workers that add to one bucket at once may lose a record, which only costs time.

`index` is always the address of the memory that `kernels.seek_index` lays out.
"""

import numpy as np

from minddata.core.random import FIRST_MULTIPLIER, SECOND_MULTIPLIER, STEP
from minddata.core.types import Array
from minddata.kernels.compiler.arrays import int64_at
from minddata.kernels.compiler.parts import compact, inlined
from minddata.kernels.compiler.system import add_atomically, copy_bytes, publish, published, start_of
from minddata.kernels.compiler.vectors import Memory, Variable, Vector, loop, vector_code
from minddata.kernels.seek_index import ALLOWED, BUCKET_COUNT, BUCKETS, SEED, SIZE, USED

NEXT, KEY, LENGTH, ENTRIES = range(4)  # The words of a record.
STRIPE = 64  # Bytes that are hashed at once.


def _mixed(bits: Vector) -> Vector:
    bits = (bits ^ bits >> 30) * FIRST_MULTIPLIER
    bits = (bits ^ bits >> 27) * SECOND_MULTIPLIER
    return bits ^ bits >> 31


@vector_code
def _hash(data: Memory, size: Vector, seed: Vector) -> Vector:
    """Hash `size` bytes, which must be at least STRIPE.

    Each lane keeps two sums. The sum of its words notices any change within one word. The sum of the products of each
    word's halves, under a mask that changes with the position, notices words that have moved.
    """
    steps = _mixed((seed + size).view(np.uint64).repeat(STRIPE // 8) + tuple(range(STRIPE // 8))) | 1
    masks, sums, products = Variable(steps * STEP), Variable(steps), Variable(steps * 0)
    for start in loop(0, size, STRIPE):
        words = data.load(start.minimum(size - STRIPE), STRIPE).view(np.uint64)
        masked = words ^ masks.value
        sums.value += words
        products.value += (masked & 0xFFFFFFFF) * (masked >> 32)
        masks.value += steps
    return _mixed(_mixed(sums.value) + products.value).across("add")


@inlined
def _words(index: int) -> tuple[Array]:
    return (int64_at(index, int64_at(index, BUCKETS)[SIZE]),)


@compact
def key_of(index: int, data: Array) -> int:
    return _hash(data, len(data), int64_at(index, BUCKETS)[SEED])


@compact
def find(index: int, key: int, length: int) -> int:
    """The address of the `length` entries for this key, or 0."""
    (words,) = _words(index)
    record = published(words, BUCKETS + key % words[BUCKET_COUNT])
    while record and (words[record + KEY] != key or words[record + LENGTH] != length):
        record = words[record + NEXT]
    return index + 8 * (record + ENTRIES) if record else 0


@compact
def has_room(index: int, length: int) -> bool:
    (words,) = _words(index)
    return bool(words[USED] + ENTRIES + length <= words[ALLOWED])


@compact
def add(index: int, key: int, entries: Array) -> None:
    (words,) = _words(index)
    size, bucket = ENTRIES + len(entries), BUCKETS + key % words[BUCKET_COUNT]
    record = add_atomically(words, USED, size)
    if record + size <= len(words):
        words[record + NEXT], words[record + KEY], words[record + LENGTH] = published(words, bucket), key, len(entries)
        copy_bytes(index + 8 * (record + ENTRIES), start_of(entries), 8 * len(entries))
        publish(words, bucket, record)
