"""Pointwise ops on a uint8 image, as one lookup table.

It is filled by running the plain ops on a ramp: an image of one row that holds all 256 levels in every channel. So it
is exact whatever the ops are. A constant pad adds one more pixel to the ramp, which holds its fill.
"""

import functools
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from minddata.core.errors import DataError
from minddata.core.ops import apply_all
from minddata.core.spec import PilMode, Quantization, TensorSpec
from minddata.core.tensor import mark, spec_of, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array

LEVELS = 256
MAX_ITEM_BYTES = 4


class LookupTable:
    """`levels` is (channels, 256) and `fills` (pads, channels). The identity changes nothing."""

    def __init__(self, ramp: Array, is_identity: bool = False) -> None:
        self.ramp = ramp
        self.is_identity = is_identity
        self.spec = spec = replace(spec_of(ramp), layout=spec_of(ramp).layout or "HWC")
        self.channels_first = spec.layout == "CHW"
        values, width = np.asarray(ramp), spec.size[1]
        by_channel = values.reshape(-1, width) if self.channels_first else values.reshape(width, -1).T
        self.levels, self.fills = by_channel[:, :LEVELS].copy(), by_channel[:, LEVELS:].T.copy()
        self.channels = len(self.levels)
        self.can_be_resized = ramp.dtype == np.uint8 and not self.channels_first and self.channels <= 4

    @functools.cached_property
    def identity(self) -> "LookupTable":
        """The one for an image that this table has given."""
        return identity(self.ramp.shape[2:], self.spec.quantization, self.spec.pil)

    @functools.cached_property
    def without_pil_mark(self) -> "LookupTable":
        return LookupTable(without_pil_mark(self.ramp), self.is_identity)


@functools.lru_cache(64)
def identity(channel_axis: tuple[int, ...], quantization: Quantization | None, pil: PilMode | None) -> LookupTable:
    """`channel_axis` is empty for a 2-D image."""
    levels = np.arange(LEVELS, dtype=np.uint8).reshape(1, LEVELS, *(1 for _ in channel_axis))
    ramp = np.broadcast_to(levels, (1, LEVELS, *channel_axis)).copy()
    return LookupTable(mark(ramp, TensorSpec(layout="HWC", quantization=quantization, pil=pil)), is_identity=True)


@functools.lru_cache(1024)
def extended(table: LookupTable, op: Transform, user_id: Hashable = None, new_pixels: int = 0) -> LookupTable | None:
    """The table with one more op, or None if no table can stand in for it. `user_id` tells equal ops apart."""
    try:
        (ramp,) = apply_all([op], (table.ramp,))
        fits = ramp.ndim <= 3 and spec_of(ramp).size == (1, LEVELS + len(table.fills) + new_pixels)
    except (DataError, ValueError):
        return None
    return LookupTable(ramp) if fits and ramp.dtype.kind in "biuf" and ramp.itemsize <= MAX_ITEM_BYTES else None


@functools.lru_cache(256)
def filled(table: LookupTable, add_pixel: Transform) -> LookupTable | None:
    """The table with that op's pixel as its fill. It has room for one."""
    longer = extended(table, add_pixel, None, 1)
    if longer is None or not len(table.fills):
        return longer
    return table if longer.fills[0].tobytes() == longer.fills[1].tobytes() else None


@functools.lru_cache(4096)
def spec_at(table: LookupTable, height: int, width: int) -> TensorSpec:
    return table.spec.with_size(height, width)
