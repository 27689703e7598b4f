"""The worker threads: results in order, a bounded amount of work ahead, and nothing left running."""

import itertools
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import cv2

from minddata.core import config

Result = TypeVar("Result")
Note = TypeVar("Note")

THREAD_NAME = "minddata"
SAMPLES_PER_WORKER = 4
SECONDS_FOR_A_BLOCKED_SOURCE = 2.0


@dataclass(frozen=True)
class Parts(Generic[Result]):
    """A result that several workers can share: `do` for each of range(count), in any order, and then `finish`."""

    count: int
    do: Callable[[int], None]
    finish: Callable[[], Result]


def whole(result: Result | Parts[Result]) -> Result:
    """Do any parts on this thread."""
    if not isinstance(result, Parts):
        return result
    for index in range(result.count):
        result.do(index)
    return result.finish()


def samples_ahead(workers: int) -> int:
    return max(config.get_prefetch_size(), SAMPLES_PER_WORKER * workers)


class Pool:
    """Use it in a `with` block. Threads start when work comes."""

    _open: ClassVar[set[int]] = set()
    _opencv_threads: ClassVar[int] = 0

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(workers, THREAD_NAME)
        self._samples_ahead = samples_ahead(workers)
        self._stopped = False

    def __enter__(self) -> "Pool":
        if not Pool._open:  # Whole samples run in parallel, so a second pool inside OpenCV would only compete.
            Pool._opencv_threads = cv2.getNumThreads()
            cv2.setNumThreads(0)
        Pool._open.add(id(self))
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._threads.shutdown(wait=_may_wait())
        Pool._open.discard(id(self))
        if not Pool._open and not sys.is_finalizing():
            cv2.setNumThreads(Pool._opencv_threads)

    def stop(self) -> None:
        """Let the samples in hand finish, and fail all others with `CancelledError`."""
        self._stopped = True

    def in_order(
        self, tasks: Iterable[tuple[Callable[[int], Result | Parts[Result]], int, int, Note]]
    ) -> Generator[tuple[Future[Result], Note], None, None]:
        """Run `function(index)` for each (function, index, samples, note), and yield its future and its note.

        At least two tasks run ahead, and more until they hold enough samples to keep every worker busy.
        """
        pending: deque[tuple[Future[Result], int, Note]] = deque()
        ahead, failure = 0, None
        tasks = iter(tasks)
        while not self._stopped:
            try:
                function, index, samples, note = next(tasks)
            except StopIteration:
                break
            except Exception as error:  # It belongs after the results that came before it.
                failure = error
                break
            pending.append((Future(), samples, note))
            self._threads.submit(self._start, function, index, pending[-1][0])
            ahead += samples
            while len(pending) >= 2 and ahead >= self._samples_ahead:
                ahead -= pending[0][1]
                yield pending.popleft()[::2]
        while pending:
            yield pending.popleft()[::2]
        if failure or self._stopped:
            raise failure or CancelledError()

    def _start(self, function: Callable[[int], Any], index: int, future: Future[Any]) -> None:
        try:
            if self._stopped:
                raise CancelledError
            result = function(index)
            if not isinstance(result, Parts):
                future.set_result(result)
                return
            shared = _SharedWork(result, future, self)
            for _ in range(min(self.workers, result.count) - 1):
                self._threads.submit(shared.join)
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
            try:
                if self._pool._stopped:
                    raise CancelledError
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


@contextmanager
def one_ahead(items: Generator[Result, None, None]) -> Iterator[Iterator[Result]]:
    """Pull items on another thread, so that sources are read and work is handed out while the user's loop runs."""
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
    ready: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def feed() -> None:
        with closing(items):
            try:
                while wanted.get():
                    ready.put(next(items))
            except BaseException as error:
                ready.put(error)

    def receive() -> Iterator[Result]:
        wanted.put(True)
        while not isinstance(item := ready.get(), BaseException):
            wanted.put(True)
            yield item
        if not isinstance(item, StopIteration):
            raise item

    # A daemon, because a user's source may block for ever, and that must not keep Ctrl-C from working.
    feeder = threading.Thread(target=feed, name=f"{THREAD_NAME}_feeder", daemon=True)
    feeder.start()
    try:
        yield receive()
    finally:
        wanted.put(False)
        if _may_wait():
            feeder.join(SECONDS_FOR_A_BLOCKED_SOURCE)


def _may_wait() -> bool:
    """The garbage collector can close a pass from any thread, and one of ours would wait for itself."""
    return not sys.is_finalizing() and not threading.current_thread().name.startswith(THREAD_NAME)
