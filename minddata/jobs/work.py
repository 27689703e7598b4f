"""What a job does to one file. The result depends on the file, its path and these settings alone."""

import functools
import os
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from minddata.codecs import Header, probe
from minddata.codecs.signatures import image_format
from minddata.core.errors import DataError
from minddata.core.random import derive
from minddata.core.tensor import mark, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.canvas import to_array
from minddata.engine.chain import Chain
from minddata.engine.runtime import Runtime
from minddata.formats.layouts.base import from_npy
from minddata.transforms.compose import Compose
from minddata.transforms.decode import Decode
from minddata.transforms.scale_check import PIXELS, scale_after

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
    _warned: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[object, ...]:
        return Work, (self.ops, self.seed)

    def run(self, path: str, data: Array, runtime: Runtime) -> Array:
        """A contiguous array of numbers."""
        key = file_key(self.seed, path)
        if path.endswith(".npy"):  # A member of a tar shard that is decoded already.
            values = self._after_decoding.run((from_npy(data),), key, runtime)
        else:
            values = self._chain.run((data,), key, runtime)
            self._warn_of_depth(path, data)
        if len(values) != 1:
            raise DataError(f"the ops give {len(values)} tensors, but a job writes one for each image")
        row = to_array(values[0])
        if row.dtype.kind not in "biufc":
            raise DataError(f"the ops give {row.dtype.name} values, but a job writes numbers")
        if row.flags.c_contiguous and row.dtype.isnative:
            return row
        return mark(np.array(row, row.dtype.newbyteorder("="), order="C"), spec_of(row))

    def _warn_of_depth(self, path: str, data: Array) -> None:
        """Once. A JPEG that decodes has 8 bits, so its header is not read again."""
        if self._warned.locked() or not self._decodes_to_8_bits or image_format(data.data) == "jpeg":
            return
        if is_deep(probe(data)) and self._warned.acquire(blocking=False):
            cause = "is deeper than 8 bits, as other files may be, and Decode scales it to 8"
            warnings.warn(f"{path} {cause}. To keep its depth, {TO_KEEP_ALL}.", stacklevel=1)

    @functools.cached_property
    def _decodes_to_8_bits(self) -> bool:
        return scale_after(self._chain.ops[0], None) == PIXELS

    @functools.cached_property
    def _chain(self) -> Chain:
        return Chain(self.ops)

    @functools.cached_property
    def _after_decoding(self) -> Chain:
        ops = list(self.ops)
        while isinstance(ops[0], Compose):
            ops[:1] = ops[0].transforms
        return Chain(ops[1:] if isinstance(ops[0], Decode) else ops)
