"""The worker threads: results in order, a bounded amount of work ahead, and nothing left running."""

import atexit
import functools
import itertools
import math
import os
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from minddata.core import config
from minddata.core.forks import at_fork
from minddata.engine.workers.opencv_threads import opencv_threads

Result = TypeVar("Result")
Note = TypeVar("Note")

THREAD_NAME = "minddata"
SAMPLES_PER_WORKER = 4
BYTES_PER_PREFETCHED_SAMPLE = 16 << 20
BYTES_FOR_A_RUN = 80 << 20
"""The most bytes of results in one run, unless the run is a single row or a single batch."""
SECONDS_BETWEEN_WAKINGS = 0.5
SECONDS_FOR_SAMPLES_IN_HAND = 2.0
"""A source or a sample may be stuck for ever. After this long, a pool that closes leaves its thread behind."""


@dataclass(frozen=True)
class Parts(Generic[Result]):
    """A result that several workers can share: `do` for each of range(count), in any order, and then `finish`."""

    count: int
    do: Callable[[int], None]
    finish: Callable[[], Result]


def on_this_thread(result: Parts[Result]) -> Result:
    for index in range(result.count):
        result.do(index)
    return result.finish()


class Pool:
    """A pool of threads, to use in a `with` block. Threads start when work comes.

    `ThreadPoolExecutor` will not do, because Python waits for its threads at exit, even after Ctrl-C.
    """

    def __init__(self, workers: int, spare_runs: int = 1, sample_bytes: float = math.inf) -> None:
        self._spare_runs = spare_runs
        self.workers = workers
        self.runs_at_once = workers
        """How many runs may be under way, each on its own thread. With worker processes this exceeds `workers`."""
        self.run_length = 1
        """The number of rows in the latest run."""
        self.whole_runs = 1
        """The samples that a worker takes at once, if it takes whole batches, as a process always does."""
        self.sample_bytes: float = sample_bytes
        """The bytes per sample in the latest result."""
        self.on_run: Callable[[float, float, int], None] | None = None
        """Called with each run's seconds, its seconds of CPU time, and its number of rows."""
        self._most_bytes = config.get_prefetch_size() * BYTES_PER_PREFETCHED_SAMPLE
        self._least_ahead = max(config.get_prefetch_size(), SAMPLES_PER_WORKER * workers)
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._starting, self._started = threading.Lock(), 0
        self._threads: list[threading.Thread] = []
        self._wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._stopped = False

    def __enter__(self) -> "Pool":
        _open_pools.add(self)
        opencv_threads.switch_off(self)  # Samples already run in parallel, so OpenCV's threads would only compete.
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._close()
        finally:
            _open_pools.discard(self)
            opencv_threads.release(self)

    def _close(self) -> None:
        self.stop()
        self._tasks.put(None)
        self._wanted.put(False)
        # The garbage collector can close a pass on one of its own threads, which the others may be waiting for.
        if not sys.is_finalizing() and getattr(_this_thread, "pool", None) is not self:
            deadline = time.monotonic() + SECONDS_FOR_SAMPLES_IN_HAND
            for thread in self._threads:
                _join(thread, deadline)

    def stop(self) -> None:
        """Let the samples in hand finish, and fail all others with `CancelledError`."""
        self._stopped = True

    @property
    def has_processes(self) -> bool:
        return self.runs_at_once > self.workers

    def samples_ahead(self) -> int:
        """How many samples to have under way.

        With large samples, it is only enough to keep every worker busy. All count as large until the first result.
        """
        run = max(self.run_length, self.whole_runs)
        wanted = max(self._least_ahead, (self.runs_at_once + self._spare_runs) * run)
        # A process's second run is worth its memory only if the run is of a usual size.
        busy = (self.runs_at_once if run * self.sample_bytes <= BYTES_FOR_A_RUN else self.workers) * run
        return int(min(wanted, max(self._most_bytes / self.sample_bytes, busy)))

    def in_order(
        self, tasks: Iterable[tuple[Callable[[], Result | Parts[Result]] | None, int, Note]]
    ) -> Generator[tuple[Future[Result], Note], None, None]:
        """Call the function of each (function, samples, note), and yield its future and its note.

        At least two tasks run ahead, and more until they hold enough samples to keep every worker busy. A task without
        a function is already done: it is yielded, after the tasks before it, without pulling any later task.
        """
        # No variable names a future, or it would keep its batch alive after the user has dropped it.
        pending: deque[tuple[Future[Result], Note, int]] = deque()
        ahead, failure = 0, None
        tasks = iter(tasks)
        while not self._stopped:
            try:
                function, samples, note = next(tasks)
            except StopIteration:
                break
            except Exception as error:  # Raise this only after yielding the earlier results.
                failure = error
                break
            pending.append((Future(), note, samples))
            if function is None:
                pending[-1][0].set_result(None)  # type: ignore[arg-type]
                while pending:
                    yield pending.popleft()[:2]
                ahead = 0
                continue
            self._submit(functools.partial(self._start, function, pending[-1][0]))
            if self._stopped:  # The workers may have left, so nobody must wait for that task.
                raise CancelledError
            ahead += samples
            while len(pending) >= 2 and ahead >= self.samples_ahead():
                ahead -= pending[0][2]
                yield pending.popleft()[:2]
        while pending:
            yield pending.popleft()[:2]
        if failure or self._stopped:
            raise failure or CancelledError()

    def one_ahead(self, items: Generator[Result, None, None]) -> Iterator[Result]:
        """Pull items on another thread, so that sources are read and work is handed out while the user's loop runs."""
        ready: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def feed() -> None:
            with closing(items):
                try:
                    while self._wanted.get():
                        ready.put(next(items))
                    raise CancelledError
                except BaseException as error:
                    ready.put(error)

        self._start_thread(feed, "feeder")
        self._wanted.put(True)
        while not isinstance(item := _interruptible_get(ready), BaseException):
            self._wanted.put(True)
            yield item
        if not isinstance(item, StopIteration):
            raise item

    def _submit(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        with self._starting:
            if (number := self._started) < self.runs_at_once:
                self._started += 1
                self._start_thread(self._work, str(number))

    def _start_thread(self, target: Callable[[], None], name: str) -> None:
        def run() -> None:
            _this_thread.pool = self
            target()

        thread = threading.Thread(target=run, name=f"{THREAD_NAME}_{name}", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # An idle worker must not keep a batch alive.
        self._tasks.put(None)  # Pass the stop signal on to the next worker.

    def _start(self, function: Callable[[], Any], future: Future[Any]) -> None:
        try:
            if self._stopped:
                raise CancelledError
            result = function()
            if not isinstance(result, Parts):
                future.set_result(result)
                return
            shared = _SharedWork(result, future, self)
            for _ in range(min(self.workers, result.count) - 1):
                self._submit(shared.join)
        except BaseException as error:
            future.set_exception(error)
        else:
            shared.join()


class _SharedWork:
    """Workers take one part after another, and the one that completes the last part finishes. None of them waits."""

    def __init__(self, parts: Parts[Any], future: Future[Any], pool: Pool) -> None:
        self._parts: Parts[Any] | None = parts
        self._future: Future[Any] | None = future
        self._pool = pool
        self._taken = itertools.count()
        self._done = itertools.count(1)
        self._errors: dict[int, BaseException] = {}

    def join(self) -> None:
        parts, future, errors = self._parts, self._future, self._errors
        while parts and future and (index := next(self._taken)) < parts.count:
            if self._pool._stopped:
                with suppress(InvalidStateError):  # Another worker saw it first.
                    future.set_exception(CancelledError())
                return
            try:
                parts.do(index)
            except BaseException as error:
                errors[index] = error
            if next(self._done) == parts.count:
                self._parts = self._future = None  # A `join` that is still queued must not keep the batch alive.
                try:
                    if errors:
                        raise errors[min(errors)]
                    future.set_result(parts.finish())
                except BaseException as error:
                    future.set_exception(error)


def _join(thread: threading.Thread, deadline: float) -> None:
    """Wait until the thread has left the operating system too.

    After `Thread.join` it still frees its OpenCV state under a global mutex, which a fork would copy as held.
    """
    thread.join(max(deadline - time.monotonic(), 0))
    while os.path.exists(f"/proc/self/task/{thread.native_id}") and time.monotonic() < deadline:
        time.sleep(0)


def _close_all() -> None:
    for pool in list(_open_pools):
        pool._close()


_this_thread = threading.local()
_open_pools: set[Pool] = set()
at_fork(after_in_child=_open_pools.clear)
atexit.register(_close_all)  # As in `core/exits.py`, no thread may be inside OpenCV when Python shuts down.


def _interruptible_get(items: queue.SimpleQueue[Any]) -> Any:
    """`items.get()` in short waits, because a Ctrl-C that comes just as a wait begins does not end that wait."""
    while True:
        with suppress(queue.Empty):
            return items.get(timeout=SECONDS_BETWEEN_WAKINGS)
