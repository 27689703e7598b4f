"""Results that stay in a worker's shared memory while the parent uses them.

A worker paints a batch into a *block*, and *lends* it: the parent gets a view, and no byte is copied. Once the last
view of a loan is gone, the parent's next request says so, and the worker uses the block again.
"""

import itertools
import math
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.forks import at_fork
from minddata.core.shared_memory import SharedMemory
from minddata.core.types import Array
from minddata.engine.buffers import Buffers
from minddata.engine.workers.wire import LEAST_SHARED_BYTES, copy_into, laid_out

CALLS_TO_KEEP = 256
"""A block is freed after this many calls without use. It is kept so long because a new one costs page faults."""


class Loan(NamedTuple):
    number: int
    block: int
    start: int
    stop: int


class Loans(NamedTuple):
    """What comes with a worker's answer."""

    loans: list[Loan]
    new_blocks: list[tuple[int, int]]
    """The number and the size of each new block. Their descriptors come with the message."""
    dropped_blocks: list[int]


class Return(NamedTuple):
    loan: int
    is_reusable: bool
    """False if a forked child of the parent may still see the block."""


class Lender(Buffers):
    """The worker's side."""

    def __init__(self) -> None:
        self._blocks: dict[int, SharedMemory] = {}
        self._unused: dict[int, int] = {}
        """For each unused block, the value of `_calls` when it became free."""
        self._calls = 0
        self._unsent: set[int] = set()
        self._dropped: list[int] = []
        self._lent: dict[int, tuple[int, object]] = {}
        self._numbers = itertools.count()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        size = math.prod(shape) * dtype.itemsize
        if size < LEAST_SHARED_BYTES or dtype.hasobject:
            return np.empty(shape, dtype)
        number = self._block_for(size)
        # Every view of `flat`, however it was made, keeps `flat` alive.
        flat = np.frombuffer(self._blocks[number].bytes.data, dtype, math.prod(shape))
        weakref.finalize(flat, self._mark_unused, number).atexit = False
        return flat.reshape(shape)

    def lend(self, arrays: Sequence[memoryview]) -> tuple[Loans, list[SharedMemory]]:
        """Lend the arrays. Returns the loans, and the blocks that the parent has yet to be sent.

        Arrays that lie outside shared memory are first copied, all into one block.
        """
        views = [np.frombuffer(array, np.uint8) for array in arrays]
        if elsewhere := [place for place, view in enumerate(views) if not self._find(view)]:
            ranges = laid_out([arrays[place] for place in elsewhere])
            block = self.empty((ranges[-1].stop,), np.dtype(np.uint8))
            copy_into(block, ranges, [arrays[place] for place in elsewhere])
            for place, (start, stop) in zip(elsewhere, ranges, strict=True):
                views[place] = block[start:stop]
        loans = list(map(self._loan_of, views))
        new = sorted(self._unsent.intersection(loan.block for loan in loans))
        self._unsent.difference_update(new)
        dropped, self._dropped = self._dropped, []
        memories = [self._blocks[number] for number in new]
        return Loans(loans, [(n, len(m.bytes)) for n, m in zip(new, memories, strict=True)], dropped), memories

    def take_back(self, returns: Iterable[Return]) -> None:
        """End the returned loans, and free blocks that have long been unused. This runs at the start of each call."""
        self._calls += 1
        for loan, is_reusable in returns:
            block, _ = self._lent.pop(loan)
            if not is_reusable:
                self._drop(block)
        for number, since in self._unused.copy().items():
            if self._calls - since > CALLS_TO_KEEP:
                self._drop(number)

    def _mark_unused(self, block: int) -> None:
        if block in self._blocks:
            self._unused[block] = self._calls

    def _block_for(self, size: int) -> int:
        for number in reversed(self._unused.copy()):
            if size <= len(self._blocks[number].bytes) <= 4 * size:
                del self._unused[number]
                return number
        # The size is rounded up so that results of differing sizes share blocks. Untouched pages cost nothing.
        self._blocks[number := next(self._numbers)] = SharedMemory(1 << (size - 1).bit_length())
        self._unsent.add(number)
        return number

    def _drop(self, block: int) -> None:
        self._unused.pop(block, None)
        if self._blocks.pop(block, None):
            self._dropped.append(block)

    def _find(self, view: Array) -> tuple[int, int] | None:
        """The block that holds this view, and its place there."""
        address = view.ctypes.data
        for number, block in reversed(self._blocks.items()):
            if 0 <= (start := address - block.address) < len(block.bytes):
                return number, start
        return None

    def _loan_of(self, view: Array) -> Loan:
        block, start = self._find(view) or (-1, 0)
        self._lent[number := next(self._numbers)] = block, view
        return Loan(number, block, start, start + len(view))


class Borrower:
    """The parent's side, for one worker."""

    forks = 0

    def __init__(self) -> None:
        self._blocks: dict[int, Array] = {}
        self._returns: deque[Return] = deque()

    def borrow(self, loans: Loans, descriptors: Sequence[int]) -> list[Array]:
        for (number, size), descriptor in zip(loans.new_blocks, descriptors, strict=True):
            self._blocks[number] = SharedMemory(size, descriptor).bytes
        views = [np.frombuffer(self._blocks[block][start:stop].data, np.uint8) for _, block, start, stop in loans.loans]
        for loan, view in zip(loans.loans, views, strict=True):
            weakref.finalize(view, _give_back, self._returns, loan.number, Borrower.forks).atexit = False
        for number in loans.dropped_blocks:
            self._blocks.pop(number, None)
        return views

    def returns(self) -> list[Return]:
        """The loans that have ended since the last call. Any thread may add one meanwhile."""
        return [self._returns.popleft() for _ in range(len(self._returns))]


def _give_back(returns: deque[Return], loan: int, forks: int) -> None:
    returns.append(Return(loan, forks == Borrower.forks))


def _count_fork() -> None:
    Borrower.forks += 1


at_fork(before=_count_fork)
