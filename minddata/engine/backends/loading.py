"""Loading the compiled kernels, and keeping off those that would lose or give other pixels on this machine."""

import functools

from minddata.core.forks import Lock
from minddata.engine.backends import trials
from minddata.engine.backends.compiled import Compiled
from minddata.kernels.calls import EXECUTE, KERNELS

NEEDED_FEATURES = frozenset(["avx2", "fma"])
PORTABLE_METHODS = frozenset(["Pillow BILINEAR", "Pillow BICUBIC", "Pillow LANCZOS", "OpenCV NEAREST warp"])
"""Without those features only these beat the libraries, which have code of their own for each processor."""

_loading = Lock()


def kernels() -> Compiled:
    """Compile or load every kernel, now."""
    with _loading:
        return _kernels()


@functools.cache
def _kernels() -> Compiled:
    for kernel in KERNELS:
        kernel.load()
    methods = Compiled.methods if EXECUTE.load().features >= NEEDED_FEATURES else PORTABLE_METHODS
    backend = Compiled()
    backend.methods = frozenset(filter(trials.method_agrees, methods))
    backend.reductions = frozenset(filter(trials.decoder_agrees, Compiled.reductions))
    return backend


def are_loaded() -> bool:
    return _kernels.cache_info().currsize > 0


def as_they_will_be() -> Compiled:
    """For `explain`, which loads nothing."""
    return kernels() if are_loaded() else Compiled()
