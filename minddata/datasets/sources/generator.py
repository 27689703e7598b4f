"""Rows from the user's own Python objects."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any

from minddata.core.arguments import boolean, checked, dtype_name, integer, optional, sequence
from minddata.core.errors import DataError
from minddata.core.random import RandomStream, sample_stream
from minddata.core.types import Values
from minddata.datasets.dataset import Dataset
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.node import column_names as check_names
from minddata.datasets.options import check_workers
from minddata.datasets.samplers.base import Sampler
from minddata.datasets.samplers.builtin import Shuffle, as_sampler, choose_sampler, shuffle_mode
from minddata.datasets.sources.source import Source
from minddata.datasets.sources.stream import Stream
from minddata.datasets.sources.users_rows import own_row, source_error, specs_of
from minddata.datasets.steps.batch_sampler import SampledBatches
from minddata.datasets.steps.indexed import Indexed, Sampled
from minddata.datasets.steps.order import Take
from minddata.engine.profile import timed
from minddata.engine.run.rows import Outcome, Row, named
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.calls import UserCode


class GeneratorDataset(Dataset):
    """Rows from an object with `__getitem__` and `__len__`, or from an iterable or a generator function.

    The first kind is shuffled unless told otherwise, and can be sampled, sharded and read by several workers. A row is
    a tuple with a value for each column, or a dict with their names among its keys.

    >>> data = GeneratorDataset([(1.5, "a"), (2.5, "b")], ["x", "name"], shuffle=False)
    >>> [(x.item(), name.item()) for x, name in data]
    [(1.5, 'a'), (2.5, 'b')]
    """

    def __init__(
        self,
        source: Any,
        column_names: str | Sequence[str] | None = None,
        column_types: Sequence[Any] | None = None,
        schema: None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: Any = None,
        batch_sampler: Any = None,
        collate_fn: Callable[..., Any] | None = None,
    ) -> None:
        if column_names is None:
            column_names = getattr(source, "column_names", None)  # A Hugging Face dataset has this attribute.
        if schema is not None or column_names is None:
            raise ValueError("GeneratorDataset needs column_names. A schema is not offered in their place")
        columns = check_names("GeneratorDataset", column_names)
        dtypes = checked("column_types", column_types, optional(sequence(_column_type, len(columns))))
        workers = check_workers(num_parallel_workers)
        checked("python_multiprocessing", python_multiprocessing, boolean)
        if collate_fn is not None and (batch_sampler is None or not callable(collate_fn)):
            raise ValueError("collate_fn must be callable, and goes only with batch_sampler")
        self.source = source
        if isinstance(source, type | str | dict) and not (isinstance(source, dict) and 0 in source):
            raise TypeError(
                f"source must hold rows, but is {source!r:.60}. For a dict of columns, use NumpySlicesDataset"
            )
        if not (isinstance(source, Sized) and hasattr(source, "__getitem__")):
            if not (sampler is batch_sampler is None and num_shards in (None, 1)):
                raise ValueError("a sampler or shards need a source with __getitem__ and __len__")
            super().__init__(_stream(source, columns, dtypes, num_samples, shuffle))
            return
        rows = Indexed(_UsersRows(source, columns, dtypes, workers, python_multiprocessing))
        if batch_sampler is not None:
            if not (sampler is num_samples is shuffle is num_shards is shard_id is None):
                raise ValueError("batch_sampler cannot go with sampler, shuffle, num_samples, num_shards or shard_id")
            super().__init__(SampledBatches(rows, batch_sampler, collate_fn))
            return
        if sampler is not None and not isinstance(sampler, Sampler):
            if num_shards not in (None, 1) and not as_sampler(sampler)._is_for_one_process():
                raise ValueError(
                    "GeneratorDataset: the sampler alone picks the rows, so every shard would get the same. If it does "
                    "its own sharding, leave out num_shards. Otherwise add_sampler(DistributedSampler(...)) after it"
                )
            shuffle = num_shards = shard_id = None  # MindSpore ignores these too, and scripts rely on it.
        super().__init__(Sampled(rows, choose_sampler(sampler, num_samples, shuffle, num_shards, shard_id)))


def _column_type(value: Any) -> str:
    return dtype_name("str" if str(value) == "String" else value)


def _name(source: Any) -> str:
    return str(getattr(source, "__name__", type(source).__name__))


def _stream(
    source: Any, columns: Sequence[str], dtypes: Sequence[str] | None, num_samples: int | None, shuffle: Any
) -> Node:
    if not (isinstance(source, Iterable) or (callable(source) and not hasattr(source, "__getitem__"))):
        raise TypeError(
            f"source must have __getitem__ and __len__, or be iterable, or be a generator function, but is {source!r}"
        )
    if checked("shuffle", shuffle, optional(shuffle_mode)) not in (None, Shuffle.FALSE):
        raise ValueError(
            "GeneratorDataset: a stream cannot be shuffled as a whole. Leave out shuffle, and add "
            ".shuffle(buffer_size) or give the source __getitem__ and __len__"
        )
    stream = Stream(source, _name(source), columns, dtypes)
    count = checked("num_samples", num_samples, optional(integer(0)))
    return Take(stream, count) if count else stream


class _UsersRows(Source):
    is_users = True

    def __init__(
        self, source: Any, columns: Sequence[str], dtypes: Sequence[str] | None, workers: int | None, processes: bool
    ) -> None:
        self.columns = dict(zip(columns, specs_of(columns, dtypes), strict=True))
        self.fingerprint = f"GeneratorDataset({_name(source)}) of {', '.join(columns)}"
        self._code = UserCode(functools.partial(_fetch, source, columns, dtypes), workers, processes)
        self.workers, self._count = self._code.workers, len(source)

    def __len__(self) -> int:
        return self._count

    @property
    def can_move(self) -> bool:
        return self._code.can_move

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        for index, key in zip(indices, keys, strict=True):
            try:
                yield Row(timed("read", self._code.call, runtime, key, index, key), self.path(index))
            except DataError as error:
                yield named(error, self.path(index))


def _fetch(source: Any, columns: Sequence[str], dtypes: Sequence[str] | None, index: int, key: int) -> Values:
    token = sample_stream.set(RandomStream(key))
    try:
        return own_row(source[index], columns, dtypes)
    except Exception as error:
        raise source_error(error) from error
    finally:
        sample_stream.reset(token)
