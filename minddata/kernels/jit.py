"""Kernels: the compiled functions that Python calls."""

import inspect
import threading
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

import numba
from numba import types

from minddata.kernels import cache

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

ERROR_MODEL = "numpy"  # No test for a zero before each division.
SCALARS = {int: types.int64, bool: types.boolean}


class Kernel(Generic[Parameters, Result]):
    """Compiled on first use for one signature, to which Numba converts every caller's arguments, and kept on disk."""

    def __init__(self, function: Callable[Parameters, Result], signature: tuple[Any, ...], nogil: bool) -> None:
        self._signature, self._lock = signature, threading.Lock()
        self._call: Callable[..., Result] = self._load_and_call
        # Numba picks the cache folder when it decorates, so the user's own functions keep theirs.
        users_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache.directory())
        try:
            # No fastmath: it breaks bit equality with the plain path.
            self._dispatcher = numba.njit(cache=True, nogil=nogil, error_model=ERROR_MODEL)(function)
        finally:
            numba.config.CACHE_DIR = users_directory

    if TYPE_CHECKING:

        def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result: ...

    else:  # A method would add half a microsecond under the interpreter lock to every call.
        __call__ = property(attrgetter("_call"))

    @property
    def signatures(self) -> list[Any]:
        """Those compiled so far."""
        return list(self._dispatcher.signatures)

    def _load_and_call(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self.load()(*args, **kwargs)

    def load(self) -> Callable[Parameters, Result]:
        """Compile it, or read it from disk, now."""
        if inspect.isfunction(self._dispatcher):
            raise RuntimeError(
                "minddata's kernels cannot run while NUMBA_DISABLE_JIT is set. "
                'Unset it, or do without them: set_optimize("off"), or --optimize off.'
            )
        with self._lock:
            if self._call is not self._dispatcher:
                self._dispatcher.compile(self._signature)
                self._dispatcher.disable_compile()
                self._call = self._dispatcher
            return self._call


def kernel(
    *, nogil: bool = True, **arrays: Any
) -> Callable[[Callable[Parameters, Result]], Kernel[Parameters, Result]]:
    """Make a `Kernel`, given the type of each array parameter by name. The others are annotated `int` or `bool`.

    `nogil=False` keeps the interpreter lock, for a call that is shorter than the wait to get it back.
    """

    def decorate(function: Callable[Parameters, Result]) -> Kernel[Parameters, Result]:
        parameters = inspect.signature(function).parameters.values()
        return Kernel(function, tuple(arrays.get(p.name) or SCALARS[p.annotation] for p in parameters), nogil)

    return decorate


def reads(dimensions: int) -> Any:
    """The type of a C-contiguous uint8 array that a kernel only reads. It takes writable arrays too."""
    return types.Array(types.uint8, dimensions, "C", readonly=True)


def writes(dimensions: int) -> Any:
    """The type of a C-contiguous uint8 array that a kernel writes."""
    return types.Array(types.uint8, dimensions, "C")
