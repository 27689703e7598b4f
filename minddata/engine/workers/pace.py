"""How many rows a worker takes at once. No result depends on this."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from minddata.engine.workers.pool import BYTES_FOR_A_RUN, Pool

SECONDS_FOR_A_RUN = 0.06
"""How long a run should take. It must outweigh its few waits for the interpreter lock, of up to 5 ms each."""
MOST_BATCHES = 16
UNTIMED_ROWS, USUAL_ROWS, MOST_ROWS = 8, 32, 128


class Pace:
    """Runs start short, so that the first rows come soon. Slow rows stay in short runs, which keeps memory low."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._rows_in_time = UNTIMED_ROWS
        """The rows that take `SECONDS_FOR_A_RUN`, by the latest timing."""
        self._handed_out = 0
        """The rows that the feeder has given to the workers."""
        self._begun = 0
        """The rows in the batches that workers have begun. One count for both would depend on which thread is first."""

    def next_run(self, rows_left: int) -> int:
        wanted = min(USUAL_ROWS, -(-rows_left // self._pool.workers), self._rows_that_fit())
        length = self._limited(wanted, self._handed_out)
        self._handed_out += length
        return length

    def runs_of_batch(self, rows: int) -> list[range]:
        """Workers share a large batch, and each takes a small or a quick one whole."""
        self._begun += rows
        share = max(-(-rows // self._pool.workers), USUAL_ROWS, self._rows_in_time // 6)
        return equal_runs(rows, self._limited(min(share, MOST_ROWS, rows), self._begun))

    def next_batches(self, size: int, batches_left: int) -> int:
        """Like `batches_in_a_run`, except that several threads may still share a run of a single batch."""
        count = self.batches_in_a_run(size, batches_left)
        if count == 1 and not self._pool.has_processes:
            self._pool.whole_runs = 1
        return count

    def batches_in_a_run(self, size: int, batches_left: int) -> int:
        """How many whole batches a worker takes at once.

        A process takes twice as many as a thread, since each of its runs costs a message. The last runs are short, so
        that all workers end together.
        """
        pool = self._pool
        rows = min(2 * self._rows_in_time, self._rows_that_fit()) // (1 if pool.has_processes else 2)
        most = min(rows // size, MOST_BATCHES)
        count = max(min(most, self._handed_out // size // pool.workers, batches_left // pool.runs_at_once), 1)
        self._handed_out += count * size
        pool.whole_runs = count * size
        return count

    @contextmanager
    def timing(self, rows: int) -> Iterator[None]:
        start, cpu_start = time.perf_counter(), time.thread_time()
        yield
        seconds = max(time.perf_counter() - start, 1e-6)
        self._rows_in_time = int(SECONDS_FOR_A_RUN * rows / seconds)
        if self._pool.on_run:
            self._pool.on_run(seconds, time.thread_time() - cpu_start, rows)

    def _rows_that_fit(self) -> int:
        return int(BYTES_FOR_A_RUN / self._pool.sample_bytes)

    def _limited(self, rows: int, rows_so_far: int) -> int:
        length = max(min(rows, self._rows_in_time, rows_so_far // self._pool.workers // 2), 1)
        self._pool.run_length = length
        return length


def equal_runs(rows: int, longest: int) -> list[range]:
    """
    >>> equal_runs(9, 8)
    [range(0, 4), range(4, 9)]
    """
    count = -(-rows // longest)
    return [range(rows * number // count, rows * (number + 1) // count) for number in range(count)]
