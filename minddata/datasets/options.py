"""Arguments that many sources and steps share."""

from dataclasses import dataclass

from minddata.core.arguments import checked, integer, optional
from minddata.datasets.iteration.node import Node
from minddata.datasets.steps.cache import Cache

DEFAULT_CACHE_BYTES = 1 << 32


@dataclass(frozen=True)
class DatasetCache:
    """MindSpore's way to ask for `Dataset.cache`. `size` is in megabytes, with 0 for 4 GB; the rest has no effect."""

    session_id: int
    size: int = 0
    spilling: bool = False
    hostname: str | None = None
    port: int | None = None
    num_connections: int | None = None
    prefetch_size: int | None = None

    def __post_init__(self) -> None:
        checked("size", self.size, integer(0))


def cached(node: Node, cache: DatasetCache | None) -> Node:
    if cache is not None and not isinstance(cache, DatasetCache):
        raise TypeError(f"cache must be a DatasetCache, but is {cache!r}")
    return node if cache is None else Cache(node, cache.size << 20 or DEFAULT_CACHE_BYTES)


def check_workers(num_parallel_workers: int | None) -> int | None:
    workers: int | None = checked("num_parallel_workers", num_parallel_workers, optional(integer(1)))
    return workers
