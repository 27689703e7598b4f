"""A run of pointwise ops on a uint8 image, as one table.

The table is filled by running the plain ops on a ramp: an image of one row that holds all 256 levels in every
channel. So it is exact whatever the ops are. Each constant pad adds one more pixel to the ramp, holding its fill.
"""

import functools
from dataclasses import replace

import numpy as np

from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import PilMode, Quantization, TensorSpec
from minddata.core.tensor import mark, spec_of, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array

LEVELS = 256
MAX_ITEM_BYTES = 4


class Tail:
    def __init__(self, ramp: Array, is_blank: bool = False) -> None:
        self.ramp = ramp
        self.is_blank = is_blank
        self.spec = spec_of(ramp)
        self.channels_first = self.spec.layout == "CHW"
        self.width = self.spec.size[1]
        values = np.asarray(ramp)
        by_channel = values.reshape(-1, self.width) if self.channels_first else values.reshape(self.width, -1).T
        self.table = by_channel[:, :LEVELS].copy()
        self.fills = by_channel[:, LEVELS:].T.copy()
        self.channels = len(self.table)
        self.can_be_resized = ramp.dtype == np.uint8 and not self.channels_first and self.channels <= 4


@functools.lru_cache(64)
def blank(channel_axis: tuple[int, ...], quantization: Quantization | None, pil: PilMode | None) -> Tail:
    """The tail that changes nothing. `channel_axis` is empty for a 2-D image."""
    levels = np.arange(LEVELS, dtype=np.uint8).reshape(1, LEVELS, *(1 for _ in channel_axis))
    ramp = np.broadcast_to(levels, (1, LEVELS, *channel_axis)).copy()
    return Tail(mark(ramp, TensorSpec(layout="HWC", quantization=quantization, pil=pil)), is_blank=True)


@functools.lru_cache(1024)
def extended(tail: Tail, op: Transform, more_pixels: int = 0) -> Tail | None:
    """The tail with one more op, or None if a table cannot stand in for it."""
    try:
        (ramp,) = op._apply((tail.ramp,), RandomStream(0))
        fits = ramp.ndim <= 3 and spec_of(ramp).size == (1, tail.width + more_pixels)
    except (DataError, ValueError):
        return None
    return Tail(ramp) if fits and ramp.dtype.kind in "biuf" and ramp.itemsize <= MAX_ITEM_BYTES else None


@functools.lru_cache(256)
def unmarked(tail: Tail) -> Tail:
    return Tail(without_pil_mark(tail.ramp), tail.is_blank)


@functools.lru_cache(4096)
def spec_at(tail: Tail, height: int, width: int) -> TensorSpec:
    return replace(tail.spec, layout=tail.spec.layout or "HWC").with_size(height, width)
