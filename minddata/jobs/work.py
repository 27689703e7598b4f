"""What a job does to one file. The result depends on the file, its path and these settings alone."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash

from minddata.codecs import Header, probe
from minddata.codecs.signatures import image_format
from minddata.core.errors import DataError
from minddata.core.ops import range_after
from minddata.core.random import derive
from minddata.core.tensor import mark, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import PIXELS
from minddata.datasets.sources.source import Source
from minddata.engine.plan.values import bytes_of
from minddata.engine.run.chain import Chain
from minddata.engine.run.files import FileBlocks
from minddata.engine.run.rows import Outcome, Row, computed
from minddata.engine.runtime import Runtime
from minddata.formats.layouts.base import from_npy
from minddata.transforms.values.decode import Unpacked

TO_KEEP_ALL = """begin with --op 'Decode(mode="unchanged")'"""


def is_deep(header: Header) -> bool:
    """Whether a sample has more than 8 bits."""
    return header.bits > 8 or (header.white or 0) > 255


def file_key(seed: int, path: str) -> int:
    """What a file's random draws are derived from. Other files, and the order of work, have no part in it."""
    return derive(derive(seed, 0), xxhash.xxh3_64_intdigest(os.fsencode(path)))


@dataclass(frozen=True)
class Work:
    ops: Sequence[Transform]
    seed: int
    _warnings_left: dict[str, bool] = field(default_factory=lambda: {"depth": True}, init=False, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        return Work, (self.ops, self.seed)

    def run(self, rows: Iterable[Outcome], runtime: Runtime) -> Iterator[Array | DataError]:
        """For each row of `Inputs`, a contiguous array of numbers."""
        planned = (self._planned(row, runtime) if isinstance(row, Row) else row for row in rows)
        return (_storable(row) if isinstance(row, Row) else row for row in computed(planned))

    def run_together(self, rows: Sequence[Outcome], runtime: Runtime) -> Iterator[Array | DataError]:
        """The same, but the JPEGs are planned at once where the ops allow that."""
        files = [row.values[0] if isinstance(row, Row) and not row.origin.endswith(".npy") else None for row in rows]
        keys = [file_key(self.seed, row.origin) if isinstance(row, Row) else 0 for row in rows]
        done = self._blocks.results(files, keys, runtime)
        others = self.run((row for place, row in enumerate(rows) if place not in done), runtime)
        return (done[place] if place in done else next(others) for place in range(len(rows)))

    def run_one(self, inputs: Source, index: int) -> Array:
        """On the plain path. It raises what goes wrong."""
        runtime = Runtime(optimize="off", seeded=True)
        (result,) = self.run(inputs.read([index], runtime), runtime)
        if isinstance(result, DataError):
            raise result
        return result

    def _planned(self, row: Row, runtime: Runtime) -> Outcome:
        file: Any = row.values[0]
        path, is_npy = row.origin, row.origin.endswith(".npy")  # A member of a tar shard that is decoded already.
        try:
            given = from_npy(bytes_of(file)).copy("K").view(Unpacked) if is_npy else file
            values = self._chain.run((given,), file_key(self.seed, path), runtime)
            if not is_npy:
                self._warn_of_depth(path, bytes_of(file))
        except DataError as error:
            error.file = path
            return error
        return Row(values, path)

    def _warn_of_depth(self, path: str, data: Array) -> None:
        """Once. A JPEG that decodes has 8 bits, so its header is not read again."""
        if not self._warnings_left or not self._decodes_to_8_bits or image_format(data.data) == "jpeg":
            return
        if is_deep(probe(data)) and self._warnings_left.pop("depth", False):
            cause = "is deeper than 8 bits, as other files may be, and Decode scales it to 8"
            warnings.warn(f"{path} {cause}. To keep its depth, {TO_KEEP_ALL}.", stacklevel=1)

    @functools.cached_property
    def _decodes_to_8_bits(self) -> bool:
        return range_after(self._chain.ops[:1], None) == PIXELS

    @functools.cached_property
    def _chain(self) -> Chain:
        return Chain(self.ops)

    @functools.cached_property
    def _blocks(self) -> FileBlocks:
        return FileBlocks(self._chain)


def _storable(row: Row) -> Array | DataError:
    array, *others = row.arrays()
    if others:
        return DataError(
            f"the ops give {len(row.values)} tensors, but a job writes one for each image", file=row.origin
        )
    if array.dtype.kind not in "biufc":
        return DataError(f"the ops give {array.dtype.name} values, but a job writes numbers", file=row.origin)
    if array.flags.c_contiguous and array.dtype.isnative:
        return array
    return mark(np.array(array, array.dtype.newbyteorder("="), order="C"), spec_of(array))
