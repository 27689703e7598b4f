"""What indexable sources share."""

from typing import Any

from minddata.codecs import read_bytes
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec
from minddata.core.tensor import from_user
from minddata.core.types import Array
from minddata.datasets.dataset import Dataset
from minddata.datasets.indexed import Sampled
from minddata.datasets.node import Node
from minddata.datasets.options import DatasetCache, cached, check_workers
from minddata.datasets.samplers import choose_sampler

FILE_BYTES = TensorSpec("uint8", (None,))
LABEL = TensorSpec("int32", ())


class IndexedDataset(Dataset):
    """A source's rows, behind the cache and the sampler that its arguments ask for."""

    def __init__(
        self,
        rows: Node,
        *,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        check_workers(num_parallel_workers)
        super().__init__(
            Sampled(cached(rows, cache), choose_sampler(sampler, num_samples, shuffle, num_shards, shard_id))
        )


def read_file(path: str, decrypt: Any = None) -> Array:
    """A file's bytes, or what `decrypt(path)` makes of them."""
    try:
        return read_bytes(path) if decrypt is None else from_user(decrypt(path))
    except DataError as error:
        error.file = path
        raise
    except Exception as error:
        raise DataError(f"{type(error).__name__}: {error}", file=path, op="decrypt") from error
