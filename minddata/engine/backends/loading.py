"""Loading the compiled kernels, and keeping off those that would lose or give other pixels on this machine."""

import functools

from minddata.core.forks import Lock
from minddata.engine.backends import trials
from minddata.engine.backends.compiled import Compiled
from minddata.kernels.calls import EXECUTE, KERNELS

NEEDED_FEATURES = frozenset(["avx2", "fma"])
"""Without them, only the decoder and the kernels for Pillow's pixels beat the library that they stand in for."""

_loading = Lock()


class _Tried(Compiled):
    """Each kernel is tried when it is first asked for, so that a job waits only for the trials that it needs."""

    def __init__(self, features: frozenset[str]) -> None:
        super().__init__()
        self._is_quick = features >= NEEDED_FEATURES
        self._method_agrees = functools.cache(trials.method_agrees)
        self._decoder_agrees = functools.cache(trials.decoder_agrees)

    def computes(self, method: str | None) -> bool:
        wins = self._is_quick or (str(method).startswith("Pillow") and "NEAREST" not in str(method))
        return wins and super().computes(method) and self._method_agrees(method)

    def decodes(self, reduction: int) -> bool:
        return super().decodes(reduction) and self._decoder_agrees(reduction)


def kernels() -> Compiled:
    """Compile or load every kernel, now."""
    with _loading:
        return _kernels()


@functools.cache
def _kernels() -> Compiled:
    for kernel in KERNELS:
        kernel.load()
    return _Tried(EXECUTE.load().features)


def are_loaded() -> bool:
    return _kernels.cache_info().currsize > 0


def as_they_will_be() -> Compiled:
    """For `explain`, which loads nothing."""
    return kernels() if are_loaded() else Compiled()
