"""MindSpore's own file format."""

import bisect
import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import checked, integer
from minddata.core.errors import DataError
from minddata.core.spec import TensorSpec, merged
from minddata.core.tensor import spec_of
from minddata.core.types import Array
from minddata.datasets.indexed import Indexed
from minddata.datasets.node import column_names
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers import Shuffle
from minddata.datasets.sampling import Catalog
from minddata.datasets.sources.base import IndexedDataset, Path, names_checksum
from minddata.datasets.sources.mindrecord_file import MindRecordFile
from minddata.datasets.sources.rows import own_array
from minddata.datasets.spans import Row


class MindDataset(IndexedDataset):
    """The rows of MindRecord files. One name stands for all the files written with it, and a list for just those.

    `num_padded` copies of `padded_sample` follow the last row. A `bytes` field is a 1-D uint8 array.
    """

    def __init__(
        self,
        dataset_files: Path | Sequence[Path],
        columns_list: Sequence[str] | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        sampler: Any = None,
        padded_sample: Mapping[str, Any] | None = None,
        num_padded: int | None = None,
        num_samples: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        files = _open(dataset_files)
        specs = _chosen(files, columns_list or list(files[0].specs))
        columns, starts = list(specs), [0, *itertools.accumulate(file.count for file in files)]
        if (padded_sample is None) != (num_padded is None):
            raise ValueError("padded_sample and num_padded go together")
        padded = checked("num_padded", num_padded or 0, integer(0))
        padding = Row((), "") if padded_sample is None else _padding(padded_sample, specs)
        for name, array in zip(columns, padding.arrays(), strict=False):
            specs[name] = merged(specs[name], spec_of(array))
        read = functools.partial(_read, files, starts, padding, columns)
        listing = names_checksum(f"{os.path.basename(file.path)}:{file.count}" for file in files)
        description = f"MindDataset (listing {listing}) of {', '.join(columns)}"
        catalog = Catalog(functools.partial(_labels, files), [*(file.count for file in files), padded])
        rows = Indexed(description, specs, starts[-1] + padded, read, None, catalog)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _read(files: Sequence[MindRecordFile], starts: list[int], padding: Row, columns: Sequence[str], index: int) -> Row:
    if index >= starts[-1]:
        return padding.read_only()
    place = bisect.bisect(starts, index) - 1
    return _row(files[place], index - starts[place], columns)


def _row(file: MindRecordFile, index: int, columns: Sequence[str]) -> Row:
    origin = f"{file.path}, row {index}"
    try:
        return Row(file.read(index, columns), origin)
    except DataError as error:
        error.file = origin
        raise


def _labels(files: Sequence[MindRecordFile], name: str) -> Array:
    if _chosen(files, [name])[name].shape:
        raise ValueError(f'PKSampler: class_column must name a column of single values, but is "{name}"')
    return np.array([_row(file, index, [name]).values[0] for file in files for index in range(file.count)])


def _open(dataset_files: Path | Sequence[Path]) -> list[MindRecordFile]:
    if isinstance(dataset_files, list | tuple):
        if not dataset_files:
            raise ValueError("dataset_files must not be empty")
        return [MindRecordFile(os.fspath(path)) for path in dataset_files]
    if not isinstance(dataset_files, str | os.PathLike):
        raise TypeError(f"dataset_files must be a path or a list of paths, but is {dataset_files!r}")
    named = MindRecordFile(os.fspath(dataset_files))
    folder, name = os.path.split(named.path)
    if len(named.siblings) == 1:
        return [named]
    if name not in named.siblings:
        raise ValueError(
            f"{named.path}: it was renamed, so the other {len(named.siblings) - 1} file(s) written with it cannot be "
            "found. Pass a list of all the files."
        )
    return [named if other == name else MindRecordFile(os.path.join(folder, other)) for other in named.siblings]


def _chosen(files: Sequence[MindRecordFile], columns: Sequence[str]) -> dict[str, TensorSpec]:
    names, first = column_names("MindDataset", columns), files[0]
    for file, name in itertools.product(files, names):
        if name not in file.specs:
            raise ValueError(f'{file.path}: there is no column "{name}". The columns are {", ".join(file.specs)}')
        if file.specs[name] != first.specs[name]:
            raise ValueError(f'"{name}" is {first.specs[name]} in {first.path} but {file.specs[name]} in {file.path}')
    return {name: first.specs[name] for name in names}


def _padding(sample: Mapping[str, Any], specs: Mapping[str, TensorSpec]) -> Row:
    if missing := [name for name in specs if name not in sample]:
        raise ValueError(f"padded_sample has no value for {', '.join(missing)}")
    arrays = (np.asarray(own_array(sample[name]), spec.dtype) for name, spec in specs.items())
    return Row(tuple(arrays), "padded_sample")
