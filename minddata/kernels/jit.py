"""The decorators that every kernel is compiled with."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

import numba

from minddata.kernels import cache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it breaks bit equality with the plain path.
OPTIONS = {"nogil": True, "error_model": "numpy"}


@overload
def kernel(function: Function, *, nogil: bool = True) -> Function: ...
@overload
def kernel(*, nogil: bool) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, *, nogil: bool = True) -> Any:
    """Compile an entry point: it releases the interpreter lock and is kept on disk.

    `@kernel(nogil=False)` keeps the lock, for a call that is shorter than the wait to get it back.
    """
    if function is None:
        return partial(kernel, nogil=nogil)
    # Numba picks the cache folder when it decorates, so the user's own functions keep theirs.
    users_directory, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache.directory())
    try:
        return numba.njit(cache=True, **OPTIONS | {"nogil": nogil})(function)
    finally:
        numba.config.CACHE_DIR = users_directory


def stage(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references in hot loops."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function))
