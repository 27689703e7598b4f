"""An image that has not been computed yet.

Crops, flips, constant pads and pointwise ops only change a canvas's numbers. When it is painted, it asks its source
for just the window that is left, and a resized source asks its own for just what that window needs.
"""

import copy
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from minddata.codecs.orientation import make_upright, stored_window
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.compiled import kernels
from minddata.engine.profile import timed
from minddata.engine.tail import Tail, spec_at

PAINTING = "pointwise ops, flips and pads"

Window = tuple[Array, int, int]
"""A contiguous (height, width, channels) uint8 array, and the top and left of what was asked for within it."""


class Source(Protocol):
    def render(self, top: int, left: int, height: int, width: int) -> Window: ...


@dataclass(slots=True)
class Pixels:
    image: Array

    def render(self, top: int, left: int, height: int, width: int) -> Window:
        return with_channel_axis(np.ascontiguousarray(self.image)), top, left


@dataclass(slots=True)
class JpegPixels:
    jpeg: Any
    orientation: int
    size: tuple[int, int]
    decode: Transform

    def render(self, top: int, left: int, height: int, width: int) -> Window:
        window = top, left, height, width
        if self.orientation != 1:
            window = stored_window(window, self.size, self.orientation)
        pixels = timed("Decode", self.jpeg.read, *window)
        if pixels is None:  # Something irregular: the decoder of record has the last word.
            return np.asarray(timed("Decode", self.decode._apply, (self.jpeg.data,), RandomStream(0))[0]), top, left
        return pixels if self.orientation == 1 else timed("Decode", make_upright, pixels, self.orientation), 0, 0


@dataclass(slots=True)
class Resized:
    canvas: "Canvas"
    size: tuple[int, int]
    method: int

    def render(self, top: int, left: int, height: int, width: int) -> Window:
        canvas, (new_height, new_width), method = self.canvas, self.size, self.method
        old_height, old_width, compiled = canvas.height, canvas.width, kernels()
        first_row, rows, first_column, columns = 0, old_height, 0, old_width
        if height < new_height or width < new_width:
            first_row, rows = compiled.source_span(method, old_height, new_height, top, height)
            first_column, columns = compiled.source_span(method, old_width, new_width, left, width)
        pixels, row, column = canvas.render(first_row, first_column, rows, columns)
        given = pixels, first_row - row, first_column - column, old_height, old_width, new_height, new_width
        return timed("Resize", compiled.resize_window, *given, top, left, height, width, method), 0, 0


class Strip(NamedTuple):
    """A part of a pad's border, filled with that pad's entry in `Tail.fills`."""

    top: int
    left: int
    bottom: int
    right: int
    fill: int


class Axis:
    """Along one axis: `count` source pixels from `first` on, in order or flipped, lie at `offset` on the canvas."""

    __slots__ = ("count", "first", "flipped", "offset")

    def __init__(self, count: int, first: int = 0, offset: int = 0, flipped: bool = False) -> None:
        self.count = count
        self.first = first
        self.offset = offset
        self.flipped = flipped

    def cropped(self, start: int, length: int) -> "Axis":
        end, own_end = start + length, self.offset + self.count
        cut_before = start - self.offset if start > self.offset else 0
        cut_after = own_end - end if own_end > end else 0
        first = self.first + (cut_after if self.flipped else cut_before)
        return Axis(self.count - cut_before - cut_after, first, self.offset + cut_before - start, self.flipped)

    def moved(self, distance: int) -> "Axis":
        return Axis(self.count, self.first, self.offset + distance, self.flipped)

    def mirrored(self, length: int) -> "Axis":
        return Axis(self.count, self.first, length - self.offset - self.count, not self.flipped)


_whole = functools.lru_cache(4096)(Axis)


class Canvas:
    __slots__ = ("columns", "height", "rows", "source", "strips", "tail", "width")

    def __init__(self, source: Source, height: int, width: int, tail: Tail) -> None:
        self.source = source
        self.height = height
        self.width = width
        self.rows = _whole(height)
        self.columns = _whole(width)
        self.strips: list[Strip] = []
        self.tail = tail

    @property
    def spec(self) -> TensorSpec:
        return spec_at(self.tail, self.height, self.width)

    def crop(self, top: int, left: int, height: int, width: int) -> bool:
        """False, and no change, if only padding would be left: a bad file must fail whatever the crop."""
        rows, columns = self.rows.cropped(top, height), self.columns.cropped(left, width)
        if rows.count <= 0 or columns.count <= 0:
            return False
        self.height, self.width, self.rows, self.columns = height, width, rows, columns
        if self.strips:
            self._move_strips(-top, -left)
        return True

    def pad(self, left: int, top: int, right: int, bottom: int, tail: Tail) -> None:
        """`tail` ends with this pad's fill."""
        below, beside = top + self.height, left + self.width
        self.height, self.width, self.tail = below + bottom, beside + right, tail
        self.rows, self.columns = self.rows.moved(top), self.columns.moved(left)
        self._move_strips(top, left)
        fill = len(tail.fills) - 1
        self.strips += [
            Strip(0, 0, top, self.width, fill),
            Strip(top, 0, below, left, fill),
            Strip(top, beside, below, self.width, fill),
            Strip(below, 0, self.height, self.width, fill),
        ]

    def flip_rows(self) -> None:
        self.rows = self.rows.mirrored(self.height)
        self.strips = self.strips and [
            s._replace(top=self.height - s.bottom, bottom=self.height - s.top) for s in self.strips
        ]

    def flip_columns(self) -> None:
        self.columns = self.columns.mirrored(self.width)
        self.strips = self.strips and [
            s._replace(left=self.width - s.right, right=self.width - s.left) for s in self.strips
        ]

    def paint(self, out: Array) -> None:
        """Compute the image into a contiguous array of its shape and dtype."""
        rows, columns, tail = self.rows, self.columns, self.tail
        pixels, row, column = self.source.render(rows.first, columns.first, rows.count, columns.count)
        out = out if out.ndim == 3 else out[..., None]
        window = pixels, row, column, rows.count, columns.count, rows.flipped, columns.flipped
        timed(PAINTING, kernels().paint, *window, tail.table, tail.channels_first, out, rows.offset, columns.offset)
        for top, left, bottom, right, fill in self.strips:
            if top < bottom and left < right:
                (out.transpose(1, 2, 0) if tail.channels_first else out)[top:bottom, left:right] = tail.fills[fill]

    def to_array(self) -> Array:
        spec = self.spec
        shape: Any = spec.shape
        if self._is_only_a_window():
            pixels, top, left = self.render(0, 0, self.height, self.width)
            return mark(pixels[top : top + self.height, left : left + self.width].reshape(shape), spec)
        out = np.empty(shape, spec.dtype)
        self.paint(out)
        return mark(out, spec)

    def render(self, top: int, left: int, height: int, width: int) -> Window:
        """Serve as a resize's source."""
        if self._is_only_a_window():
            return self.source.render(self.rows.first + top, self.columns.first + left, height, width)
        part = copy.copy(self)
        if part.crop(top, left, height, width):
            top = left = 0
        return with_channel_axis(np.asarray(part.to_array())), top, left

    def _is_only_a_window(self) -> bool:
        return self.tail.is_blank and not (self.rows.flipped or self.columns.flipped)

    def _move_strips(self, down: int, across: int) -> None:
        height, width = self.height, self.width
        self.strips = [
            Strip(
                max(top + down, 0), max(left + across, 0), min(bottom + down, height), min(right + across, width), fill
            )
            for top, left, bottom, right, fill in self.strips
        ]


Value = Array | Canvas
"""What a column holds on its way through a pipeline."""


def to_array(value: Value) -> Array:
    return value.to_array() if isinstance(value, Canvas) else value


def holds_pixels(value: Any) -> bool:
    """Whether this is a canvas that keeps a whole decoded image alive until it is painted."""
    while type(value) is Canvas:
        value = value.source.canvas if type(value.source) is Resized else value.source
    return type(value) is Pixels


def with_channel_axis(image: Array) -> Array:
    return image[..., None] if image.ndim == 2 else image
