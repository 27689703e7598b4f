"""Loading the compiled kernels, and avoiding any that would be slower or give other pixels on the user's machine."""

import functools

from minddata.core.forks import Lock
from minddata.engine.backends import trials
from minddata.engine.backends.compiled import Compiled
from minddata.kernels.calls import EXECUTE, KERNELS

NEEDED_FEATURES = frozenset(["avx2", "fma"])
"""Without these CPU features, only the decoder and the kernels for Pillow's pixels beat the library they replace."""

_loading = Lock()


class _Tried(Compiled):
    """The compiled back end, limited to kernels that pass their trials.

    A trial runs on first use, to keep starts short.
    """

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
    """The compiled back end for `explain`, without loading anything. Until it is loaded, all trials count as passed."""
    return kernels() if are_loaded() else Compiled()
