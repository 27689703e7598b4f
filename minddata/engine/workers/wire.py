"""How values travel between a parent and its worker processes.

A class that must be another thing in a worker defines `for_workers`, which returns what `__reduce__` would. That
result may hold `SharedMemory`, which the worker then maps.
"""

import io
import itertools
import pickle
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import cloudpickle
import numpy as np

from minddata.core.shared_memory import SharedMemory
from minddata.core.types import Array

LEAST_SHARED_BYTES = 1 << 16
"""A smaller array is quicker to copy through the socket."""
ALIGNMENT = 64


class CannotSendError(Exception):
    """A value cannot be pickled here, or unpickled there."""


class ByteRange(NamedTuple):
    start: int
    stop: int


class Parcel:
    """A value that each worker gets once. As an argument of `Worker.call`, it arrives as that value.

    All workers read its large arrays from one copy.
    """

    alive: ClassVar["weakref.WeakValueDictionary[int, Parcel]"] = weakref.WeakValueDictionary()
    _numbers = itertools.count()

    def __init__(self, value: Any, max_bytes: float = float("inf")) -> None:
        """`max_bytes` limits the pickle, which each worker holds. The shared arrays may take eight times as much."""
        arrays: list[memoryview] = []
        try:
            pickler = _Pickler(file := io.BytesIO(), lambda buffer: _set_aside(buffer, arrays))
            pickler.dump(value)
        except Exception as error:
            raise CannotSendError(f"{type(error).__name__}: {error}") from error
        if max(file.tell(), sum(array.nbytes for array in arrays) // 8) > max_bytes:
            raise CannotSendError("it is too large to copy")
        self.ranges = laid_out([file.getbuffer(), *arrays])
        try:
            self.memories = [SharedMemory(self.ranges[-1].stop), *pickler.memories]
        except (OSError, AttributeError) as error:  # Windows has no such memory.
            raise CannotSendError(f"no memory can be shared: {error}") from error
        copy_into(self.memories[0].bytes, self.ranges, [file.getbuffer(), *arrays])
        self.number = next(self._numbers)
        self.alive[self.number] = self


def opened(ranges: Sequence[ByteRange], sizes: Sequence[int], descriptors: Iterator[int]) -> Any:
    """In a worker: the value of a parcel, whose memories have these sizes."""
    own = SharedMemory(sizes[0], next(descriptors), is_private=True)
    memories = [SharedMemory(size, next(descriptors)) for size in sizes[1:]]
    data, *arrays = (own.bytes[start:stop].data for start, stop in ranges)
    try:
        return _Unpickler(data, arrays, memories).load()
    except Exception as error:
        raise CannotSendError(f"{type(error).__name__}: {error}") from None


def laid_out(buffers: Sequence[memoryview]) -> list[ByteRange]:
    """Where these buffers lie when they are put one after another."""
    starts = itertools.accumulate((-(-buffer.nbytes // ALIGNMENT) * ALIGNMENT for buffer in buffers), initial=0)
    return [ByteRange(start, start + buffer.nbytes) for start, buffer in zip(starts, buffers, strict=False)]


def copy_into(memory: Array, ranges: Sequence[ByteRange], buffers: Sequence[memoryview]) -> None:
    for (start, stop), buffer in zip(ranges, buffers, strict=True):
        memory[start:stop] = np.frombuffer(buffer, np.uint8)


def dumps(value: Any) -> tuple[bytes, list[memoryview]]:
    """The pickle of a worker's result, and the large arrays that it leaves out."""
    arrays: list[memoryview] = []
    _Pickler(file := io.BytesIO(), lambda buffer: _set_aside(buffer, arrays)).dump(value)
    return file.getvalue(), arrays


def _set_aside(buffer: pickle.PickleBuffer, arrays: list[memoryview]) -> bool:
    """Pickle's `buffer_callback`. A large buffer goes into `arrays`, and returning False keeps it out of the pickle."""
    if (view := buffer.raw()).nbytes < LEAST_SHARED_BYTES:
        return True
    arrays.append(view)
    return False


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, buffer_callback: Callable[[pickle.PickleBuffer], bool]) -> None:
        super().__init__(file, 5, buffer_callback)
        self.memories: list[SharedMemory] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is SharedMemory:
            self.memories.append(value)
            return _memory_number, (len(self.memories) - 1,)
        if isinstance(value, BaseException):
            return _revived, _with_causes(value)
        if for_workers := getattr(type(value), "for_workers", None):
            return for_workers(value)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: memoryview, arrays: Sequence[memoryview], memories: Sequence[SharedMemory]) -> None:
        super().__init__(io.BytesIO(data), buffers=arrays)
        self._memories = memories

    def find_class(self, module: str, name: str) -> Any:
        is_memory = (module, name) == (__name__, _memory_number.__name__)
        return self._memories.__getitem__ if is_memory else super().find_class(module, name)


def _memory_number(number: int) -> SharedMemory:
    """Stands in a pickle for one of its parcel's memories, which `_Unpickler` supplies."""
    raise CannotSendError("shared memory travels only in a parcel")


def _with_causes(error: BaseException) -> tuple[bytes, BaseException | None, str]:
    """An error's pickle, cause and traceback. Pickling drops the last two, and the cause decides about skipping."""
    try:
        pickle.loads(data := cloudpickle.dumps(error))
    except Exception:  # Many exceptions do not survive pickling.
        data = pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    trace, error.__traceback__ = "".join(traceback.format_tb(error.__traceback__)), None  # Its frames hold memory.
    return data, error.__cause__ or error.__context__, trace


def _revived(data: bytes, cause: BaseException | None, trace: str) -> BaseException:
    error: BaseException = pickle.loads(data)
    error.__cause__ = cause
    if trace:
        error.add_note(f"In the worker process:\n{trace}")
    return error
