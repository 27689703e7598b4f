"""Settings for the whole process. A pass over a dataset reads them when it starts."""

import random
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from minddata.core.arguments import boolean, checked, integer, member, one_of, optional
from minddata.core.frameworks import mindspore_seed
from minddata.core.random import MAX_SEED, reseed

__all__ = [
    "ErrorSamplesMode",
    "get_enable_shared_mem",
    "get_error_samples_mode",
    "get_num_parallel_workers",
    "get_numa_enable",
    "get_optimize",
    "get_prefetch_size",
    "get_seed",
    "get_seek_index_size",
    "get_worker_kind",
    "set_enable_shared_mem",
    "set_error_samples_mode",
    "set_num_parallel_workers",
    "set_numa_enable",
    "set_optimize",
    "set_prefetch_size",
    "set_seed",
    "set_seek_index_size",
    "set_worker_kind",
]

Optimize = Literal["auto", "always", "off"]
WorkerKind = Literal["auto", "threads", "processes"]


class ErrorSamplesMode(IntEnum):
    """What a pipeline does with a sample that fails: raise, put a good one in its place, or leave it out."""

    RETURN = 0
    REPLACE = 1
    SKIP = 2


@dataclass
class _Settings:
    seed: int | None = None
    times_seeded: int = 0
    workers: int | None = None
    worker_kind: WorkerKind = "auto"
    prefetch_size: int = 16
    optimize: Optimize = "auto"
    seek_index_size: int = 256 << 20
    error_samples_mode: ErrorSamplesMode = ErrorSamplesMode.RETURN
    shared_mem: bool = True
    numa: bool = False


_settings = _Settings()


def set_seed(seed: int | None) -> None:
    """Fix every shuffle and random op, and seed `random` and `numpy.random` as MindSpore does. None undoes it."""
    _settings.seed = seed = checked("seed", seed, optional(integer(0, MAX_SEED)))
    _settings.times_seeded += 1
    reseed(seed)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def get_seed() -> int:
    """The seed, or else that of `mindspore.set_seed`. While neither is set this is 5489, as in MindSpore."""
    return next(seed for seed in (_settings.seed, mindspore_seed(), 5489) if seed is not None)


def set_num_parallel_workers(num: int) -> None:
    """Set the number of workers. It never changes a result."""
    _settings.workers = checked("num", num, integer(1, 1024))


def get_num_parallel_workers() -> int:
    """The number of workers: by default, the cores that this process may use, within a container's quota."""
    import loky

    return _settings.workers or int(loky.cpu_count())


def set_worker_kind(kind: WorkerKind) -> None:
    """Work in "threads" or "processes", or turn to processes when they pay ("auto"). It never changes a result."""
    _settings.worker_kind = checked("kind", kind, one_of(("auto", "threads", "processes")))


def get_worker_kind() -> WorkerKind:
    return _settings.worker_kind


def set_prefetch_size(size: int) -> None:
    """Set how many samples are prepared ahead of the loop. A large sample counts once for each 16 MiB."""
    _settings.prefetch_size = checked("size", size, integer(1))


def get_prefetch_size() -> int:
    return _settings.prefetch_size


def set_optimize(mode: Optimize) -> None:
    """Use the compiled kernels "always", never ("off"), or when they pay ("auto"). It never changes a result."""
    _settings.optimize = checked("mode", mode, one_of(("auto", "always", "off")))


def get_optimize() -> Optimize:
    return _settings.optimize


def set_seek_index_size(size: int) -> None:
    """Set the memory, in bytes, for the seek indexes of all datasets. They make a JPEG's later decodings faster.

    A JPEG needs about 1 kB, and 0 turns the indexes off. The setting never changes a result.
    """
    _settings.seek_index_size = checked("size", size, integer(0, 1 << 40))


def get_seek_index_size() -> int:
    return _settings.seek_index_size


def set_error_samples_mode(error_samples_mode: ErrorSamplesMode | str) -> None:
    _settings.error_samples_mode = checked("error_samples_mode", error_samples_mode, member(ErrorSamplesMode))


def get_error_samples_mode() -> ErrorSamplesMode:
    return _settings.error_samples_mode


def set_enable_shared_mem(enable: bool) -> None:
    """Accepted for MindSpore's sake. It has no effect."""
    _settings.shared_mem = checked("enable", enable, boolean)


def get_enable_shared_mem() -> bool:
    return _settings.shared_mem


def set_numa_enable(numa_enable: bool) -> None:
    """Accepted for MindSpore's sake. It has no effect."""
    _settings.numa = checked("numa_enable", numa_enable, boolean)


def get_numa_enable() -> bool:
    return _settings.numa
