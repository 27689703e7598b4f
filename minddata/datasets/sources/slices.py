"""Rows from data that is in memory already."""

import functools
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.tensor import Tensor, read_only
from minddata.core.types import Array, Values
from minddata.datasets.iteration.node import column_names as check_names
from minddata.datasets.samplers.base import Catalog
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import IndexedDataset
from minddata.datasets.sources.source import Source, picked_rows
from minddata.datasets.sources.users_rows import own_array
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.runtime import Runtime

ColumnValues = Array | Sequence[Any]
"""One array, or values that make no single one: they differ in shape, or are text."""


class NumpySlicesDataset(IndexedDataset):
    """Slices along the first axis: of an array or list, of each one in a tuple, or of each one in a dict.

    >>> data = NumpySlicesDataset({"x": [[1, 2], [3, 4]], "label": [0, 1]}, shuffle=False)
    >>> [(x.tolist(), label.item()) for x, label in data]
    [([1, 2], 0), ([3, 4], 1)]
    """

    def __init__(
        self,
        data: Any,
        column_names: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        if isinstance(data, Mapping) or hasattr(data, "columns"):
            names, parts = list(data), [data[name] for name in data]
        else:
            parts = list(data) if isinstance(data, tuple) else [data]
            names = [f"column_{place}" for place in range(len(parts))]
        rows = Indexed(_Slices("NumpySlicesDataset", names if column_names is None else column_names, parts))
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id)


class PaddedDataset(IndexedDataset):
    """These rows, each a dict by column name, in order. Add it to a dataset to make shards come out even."""

    def __init__(self, padded_samples: Sequence[Mapping[str, Any]]) -> None:
        if not isinstance(padded_samples, list | tuple) or not all(isinstance(row, Mapping) for row in padded_samples):
            raise TypeError(f"padded_samples must be a list of dicts, but is {padded_samples!r:.60}")
        if not padded_samples or any(row.keys() != padded_samples[0].keys() for row in padded_samples):
            raise ValueError("padded_samples must hold one dict or more, all with the same keys")
        names = list(padded_samples[0])
        rows = Indexed(_Slices("PaddedDataset", names, [[row[name] for row in padded_samples] for name in names]))
        super().__init__(rows, shuffle=False)


class _Slices(Source):
    borrows_data = True

    def __init__(self, kind: str, names: str | Sequence[str], parts: Sequence[Any]) -> None:
        names, columns = check_names(kind, names), list(map(_column, parts))
        if len(names) != len(columns):
            raise ValueError(f"{kind}: there are {len(columns)} column(s) for the name(s) {list(names)}")
        if len(lengths := set(map(len, columns))) > 1 or 0 in lengths:
            raise ValueError(f"{kind}: the columns must have one length, above 0, but have {list(map(len, columns))}")
        self._values = columns
        specs = [TensorSpec(c.dtype, c.shape[1:]) if isinstance(c, np.ndarray) else UNKNOWN for c in columns]
        self.columns = dict(zip(names, specs, strict=True))
        self.catalog = Catalog(functools.partial(_labels, dict(zip(names, columns, strict=True))))
        self.fingerprint = f"{kind} of {', '.join(f'{name}: {spec}' for name, spec in self.columns.items())}"

    def __len__(self) -> int:
        return len(self._values[0])

    def row(self, index: int) -> Values:
        try:
            return tuple(
                read_only(column[index, ...]) if isinstance(column, np.ndarray) else own_array(column[index])
                for column in self._values
            )
        except (TypeError, ValueError) as error:
            raise DataError(str(error)) from error

    def stacked_columns(self, indices: Sequence[int], runtime: Runtime) -> tuple[Array, ...]:
        return picked_rows(self._values, indices)  # Only columns that are arrays have the shapes that a block needs.


def _labels(columns: Mapping[str, ColumnValues], name: str) -> Array:
    if name not in columns or (values := np.asarray(columns[name])).ndim != 1:
        raise ValueError(f'PKSampler: class_column must name a column of single values, but is "{name}"')
    return values


def _column(values: Any) -> ColumnValues:
    if not isinstance(values, Sized) or isinstance(values, str | bytes | set) or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"data must hold arrays or lists, with one item for each row, not {values!r:.60}")
    if isinstance(values, list | tuple) and not all(isinstance(value, int | float) for value in values):
        return list(values)
    array = np.asarray(values.asnumpy() if hasattr(values, "asnumpy") else values)
    has_facts = isinstance(values, Tensor) and (values.layout or values.quantization)
    if array.dtype.kind not in "biufc" or not array.dtype.isnative or has_facts:
        return list(values if isinstance(values, Tensor) else array)
    return array
