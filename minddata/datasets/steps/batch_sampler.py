"""Batches whose rows a user's `batch_sampler` lists."""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.samplers.base import UsersSampler, as_indices, checksum, is_one_shot
from minddata.datasets.steps.batch import Batch
from minddata.datasets.steps.edited_batch import MappedBatch
from minddata.datasets.steps.indexed import Indexed, Sampled


class _BatchSampler(UsersSampler):
    """Joins the user's batches into one order of rows. `sizes` are the batch sizes in the latest order."""

    sizes: Sequence[int] = ()

    def _order(self, rows: int, key: int) -> Array:
        batches = self._items(self._own, rows)
        if not all(isinstance(batch, Sized) and len(batch) for batch in batches):
            raise TypeError("batch_sampler must yield lists of indices, none of them empty")
        self.sizes = list(map(len, batches))
        return as_indices([index for batch in batches for index in batch])

    def _fingerprint(self) -> str:
        if not isinstance(self._own, list | tuple):
            return super()._fingerprint()
        return f"batches {checksum(self._order(0, 0))} of sizes {checksum(as_indices(self.sizes))}"


class SampledBatches(Node):
    batches = True

    def __init__(self, rows: Indexed, own: Any, collate: Callable[..., Any] | None) -> None:
        if not isinstance(own, Iterable):
            raise TypeError(f"batch_sampler must yield lists of indices, but is {own!r}")
        self._sampler = _BatchSampler(list(own) if is_one_shot(own) else own)
        self._rows = Sampled(rows, self._sampler)
        if collate is None:
            self._batch = Batch(self._rows, _any_size, False)
        else:
            function = functools.partial(_collate, collate)
            self._batch = MappedBatch(self._rows, _any_size, False, function)
        super().__init__(self._rows)
        self.specs, self.streams = self._batch.specs, self._batch.streams

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        self._rows.order(self._rows.input.length() or 0, context)
        batch, sizes = copy.copy(self._batch), self._sampler.sizes
        batch.size = lambda info: sizes[info.get_batch_num()]
        return batch.spans(context, cursor)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return False

    def fingerprint(self) -> str:
        return "batch as the sampler says"


def _any_size(_: object) -> int:
    """A placeholder for the batch size, which each pass replaces with the sampler's sizes."""
    return 1


def _collate(collate: Callable[..., Any], *columns_and_info: Any) -> Any:
    return collate(*columns_and_info[:-1])
