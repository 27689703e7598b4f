"""Calling users' own code, which may not be thread-safe."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minddata.engine.runtime import Runtime


class UserCode:
    """One call at a time, unless `workers` says more: then in threads or, with `processes`, in that many processes."""

    def __init__(self, function: Callable[..., Any], workers: int | None = None, processes: bool = False) -> None:
        self.function = function
        self.workers = workers or 1
        self.processes = processes and self.workers > 1

    def call(self, runtime: Runtime, key: int, *arguments: Any) -> Any:
        """`key` is the sample's, and seeds `random` and `numpy.random` wherever calls do not overlap."""
        if self.workers > 1 and not self.processes:
            return self.function(*arguments)
        with runtime.user_code_lock:
            if not runtime.seeded:
                return self.function(*arguments)
            with global_generators_seeded(key):
                return self.function(*arguments)


@contextmanager
def global_generators_seeded(key: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for a while, then give the program its own states back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(key)
    np.random.seed([key >> 32, key & 0xFFFFFFFF])  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
