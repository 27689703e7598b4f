"""Kernels: the compiled functions that Python calls."""

import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

import numba
from numba import types
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from minddata.core.forks import hold_during_forks
from minddata.kernels.compiler import cache

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

ERROR_MODEL = "numpy"  # No test for a zero before each division.
SCALARS = {int: types.int64, bool: types.boolean}


hold_during_forks(lambda: global_compiler_lock)


def cache_folder() -> Path:
    """Where the kernels for this processor are kept."""
    return cache.directory() / _processor()


@functools.cache
def _processor() -> str:
    with global_compiler_lock:
        description = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr(description).encode()).hexdigest()[:16]


class _KernelFile(NullCache):  # type: ignore[misc]
    """In place of Numba's own cache, which trusts damaged files and cannot read where it cannot write."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if "<locals>" in function.__qualname__:
            raise TypeError(f"{function.__qualname__}: a kernel is kept under its name, so define it at the top level")
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = cache.read(cache_folder() / self._name)
        return None if stored is None else CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Addresses that hold only in this process.
            cache.write(cache_folder() / self._name, serialize.dumps(compiled._reduce()))


class Kernel(Generic[Parameters, Result]):
    """Compiled on first use for one signature, to which Numba converts every caller's arguments, and kept on disk."""

    def __init__(self, function: Callable[Parameters, Result], signature: tuple[Any, ...], nogil: bool) -> None:
        self._signature = signature
        self._call: Callable[..., Result] = self._load_and_call
        # No fastmath: it breaks bit equality with the plain path.
        self._dispatcher = numba.njit(nogil=nogil, error_model=ERROR_MODEL)(function)
        self._dispatcher._cache = _KernelFile(function)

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
        with global_compiler_lock:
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


def integers(dimensions: int, *, readonly: bool = False) -> Any:
    """The type of a C-contiguous int64 array."""
    return types.Array(types.int64, dimensions, "C", readonly=readonly)
