"""One compiled version of a kernel for all its callers."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types

# Numba passes a writable array to a read-only parameter, so this one type takes both.
READ_ONLY_IMAGE = types.Array(types.uint8, 3, "C", readonly=True)


def compiled_once(dispatcher: Any, *parameters: Any) -> Callable[[], Any]:
    """Return a function that gives the kernel, compiled on first use for these parameter types and no others."""
    lock = threading.Lock()

    @cache
    def load() -> Any:
        with lock:
            if not dispatcher.signatures:
                dispatcher.compile(parameters)
                dispatcher.disable_compile()
        return dispatcher

    return load
