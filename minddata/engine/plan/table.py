"""Pointwise ops on a uint8 image, as one lookup table.

The table is filled by running the plain ops on a ramp: an image of one row that holds all 256 levels in every channel.
So it is exact whatever the ops are. A constant pad adds one more pixel to the ramp, which holds the pad's fill.
"""

import functools
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from minddata.core.errors import DataError
from minddata.core.ops import apply_all, may_refuse
from minddata.core.spec import PilMode, Quantization, TensorSpec, looks_channels_first
from minddata.core.tensor import mark, spec_of, states_range, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.values.fill import stored_colour

LEVELS = 256
MAX_ITEM_BYTES = 4


class LookupTable:
    """`levels` is (channels, 256) and `fills` (pads, channels). `before` is the table that this one extends."""

    def __init__(self, ramp: Array, before: "LookupTable | None" = None) -> None:
        self.ramp = ramp
        self.spec = spec = replace(spec_of(ramp), layout=spec_of(ramp).layout or "HWC")
        self.channels_first = spec.layout == "CHW"
        values, width = np.asarray(ramp), spec.size[1]
        by_channel = values.reshape(-1, width) if self.channels_first else values.reshape(width, -1).T
        self.levels, self.fills = by_channel[:, :LEVELS].copy(), by_channel[:, LEVELS:].T.copy()
        self.channels = len(self.levels)
        self.keeps_levels: bool = before is None or (before.keeps_levels and _are_same(before.levels, self.levels))
        self.is_image = ramp.dtype == np.uint8 and not self.channels_first and self.channels <= 4
        """Whether the table's result is an image that the kernels can take through further stages."""
        self.is_rgb = self.is_image and self.channels == 3 and not spec.quantization

    @functools.cached_property
    def identity(self) -> "LookupTable":
        """The identity table for an image that has come out of this table."""
        return identity(self.ramp.shape[2:], self.spec.quantization, self.spec.pil)

    @functools.cached_property
    def without_pil_mark(self) -> "LookupTable":
        return LookupTable(without_pil_mark(self.ramp), self)


def _are_same(a: Array, b: Array) -> bool:
    return a.dtype == b.dtype and a.tobytes() == b.tobytes()


@functools.lru_cache(64)
def identity(channel_axis: tuple[int, ...], quantization: Quantization | None, pil: PilMode | None) -> LookupTable:
    """The table that changes no level. `channel_axis` is (channels,), or empty for a 2-D image."""
    levels = np.arange(LEVELS, dtype=np.uint8).reshape(1, LEVELS, *(1 for _ in channel_axis))
    ramp = np.broadcast_to(levels, (1, LEVELS, *channel_axis)).copy()
    return LookupTable(mark(ramp, TensorSpec(layout="HWC", quantization=quantization, pil=pil)))


@functools.lru_cache(1024)
def extended(table: LookupTable, op: Transform, user_id: Hashable = None, new_pixels: int = 0) -> LookupTable | None:
    """The table with one more op, or None if no table can stand in for it. `user_id` tells equal ops apart."""
    if may_refuse(op, table.ramp):  # The op checks the real image's values, which the ramp cannot stand in for.
        return None
    try:
        (ramp,) = apply_all([op], (table.ramp,))
        fits = ramp.ndim <= 3 and spec_of(ramp).size == (1, LEVELS + len(table.fills) + new_pixels)
    except (DataError, ValueError):
        return None
    if ramp.dtype == np.uint8 and states_range(ramp):  # The back ends assume that uint8 spans 0..255.
        return None
    return LookupTable(ramp, table) if fits and ramp.dtype.kind in "biuf" and ramp.itemsize <= MAX_ITEM_BYTES else None


@functools.lru_cache(256)
def filled(table: LookupTable, add_pixel: Transform) -> LookupTable | None:
    """The table with the pixel that `add_pixel` appends as its fill. None if it already has a different fill."""
    longer = extended(table, add_pixel, None, 1)
    if longer is None or not len(table.fills):
        return longer
    return table if longer.fills[0].tobytes() == longer.fills[1].tobytes() else None


@functools.lru_cache(256)
def stored_fill(table: LookupTable, value: float | tuple[float, ...]) -> bytes | None:
    """The fill as one stored level for each channel, or None if the image cannot hold it."""
    try:
        return np.full(table.channels, stored_colour(value, table.spec)).tobytes()
    except ValueError:
        return None


@functools.lru_cache(4096)
def spec_at(table: LookupTable, height: int, width: int) -> TensorSpec:
    """The spec of the table's result at this size.

    Like an array's spec, it states HWC only where the shape would mislead, so that ops choose alike for both.
    """
    spec = table.spec.with_size(height, width)
    return spec if table.channels_first or looks_channels_first(spec.shape or ()) else replace(spec, layout=None)
