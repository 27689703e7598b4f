"""The step that joins four rows in one image, with the geometry of YOLO's recipes.

Four *tiles*, each fitted into the result's size, meet at a random point of a canvas of twice that size. One affine
warp cuts the result from the canvas. The tiles are first laid out whole, on a *sheet*, so that a single `Together`
makes both cuts and knows how much of each box is left. The kernels never store a sheet: their warp reads the tiles.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.arguments import checked, integer, interval, number, one_or, optional, pair
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Size, Window, scale_and_shift
from minddata.core.tensor import mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.steps.mixing import PICTURES, Mixing, channels_last, row_at
from minddata.datasets.steps.order import epochs_so_far
from minddata.datasets.steps.partners import Partners
from minddata.engine.plan.canvas import Canvas, Sheet
from minddata.engine.plan.planner import Planner
from minddata.engine.run.rows import Loading, Outcome, Row, computed, finished, unwrapped
from minddata.transforms import Crop, Inter, Letterbox, ResizeToFit
from minddata.transforms.annotations.boxes import from_corners, to_corners
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.objects import unflattened
from minddata.transforms.geometry.warp import MAX_WARP_SIDE, Warp
from minddata.transforms.values.fill import stored_colour

MARGIN = 2
"""Bilinear interpolation reads up to this many pixels beyond the point that it samples."""
HELD_DISCOUNT = 32
"""A sheet counts its tiles' bytes divided by this, so that more mosaics may wait to be painted.

The tiles have left the CPU cache anyway, and planning several mosaics in succession is far quicker than switching
between Python and the kernels.
"""


class View(NamedTuple):
    """What the result shows of a canvas. `x` and `y` say where the canvas's middle lands in the result."""

    scale: float
    radians: float
    x: float
    y: float

    def source_of(self, x: float, y: float) -> tuple[float, float]:
        """How far from the canvas's middle that place of the result comes from."""
        cos, sin = math.cos(self.radians) / self.scale, math.sin(self.radians) / self.scale
        return cos * (x - self.x) - sin * (y - self.y), sin * (x - self.x) + cos * (y - self.y)


class Mosaic(Mixing):
    name = "mosaic"
    changed_in = 2

    def __init__(
        self,
        node: Node,
        size: int | Sequence[int],
        prob: float,
        *,
        scale: Sequence[float],
        translate: float,
        degrees: float,
        until_epoch: int | None,
        fill_value: Any,
        **options: Any,
    ) -> None:
        self._size = pair(checked("size", size, one_or(integer(2, MAX_WARP_SIDE // 2), 2)))
        self._scale = checked("scale", scale, interval(number(1e-3, 1e3)))
        self._translate = checked("translate", translate, number(0, 1))
        self._degrees = checked("degrees", degrees, number(0, 180))
        self._until_epoch = checked("until_epoch", until_epoch, optional(integer(0)))
        self._letterbox = Letterbox(self._size, fill_value)
        self._moves = (self._scale, self._translate, self._degrees) != ((1, 1), 0, 0)
        super().__init__(node, prob, [self._letterbox], **options)

    def _steps(
        self, rows: Span, partners: Partners, context: Context, places: Indices, visits: Visits
    ) -> Iterator[Callable[[RandomStream], Row]]:
        def unmixed(loading: Any, rng: RandomStream) -> Row:
            return self._moved(unwrapped(finished(loading)), [*self._decode, *self._alone(self._view(rng))], context)

        def new_tiles(keys: list[tuple[Partners, int]]) -> Iterator[Row | None]:
            loaded = rows.load([place for _, place in keys], [0] * len(keys))
            for row in computed((self._fitted(loading, context) for loading in loaded), keeps_outlines=True):
                yield row.read_only() if isinstance(row, Row) else None

        def new_tile(place: int) -> Row:
            return unwrapped(self._fitted(row_at(rows, place, 0), context)).read_only()

        def tile(place: int) -> Row:
            return context.runtime.recent_rows.get((partners, place), functools.partial(new_tile, place))

        def mosaic(place: int, visit: int, rng: RandomStream) -> Row:
            own, view = tile(place), self._view(rng)
            if not rng.chance(self._prob):
                return self._moved(own, self._alone(view), context)
            near = partners.near(place, visit)
            tiles = rng.shuffled([own, *(partners.first_good(near, tile) for _ in range(3))])
            return self._moved(*self._sheet(own, tiles, view, rng, context), context)

        is_over = self._until_epoch is not None and epochs_so_far(context) >= self._until_epoch
        if is_over or not self._prob:  # No row is used twice, so each goes from its file to the batch in one pass.
            yield from (functools.partial(unmixed, loading) for loading in rows.load(places, visits))
            return
        # Plan all of a group's tiles before decoding any, because decoding pushes Python's code out of the CPU cache.
        for _, pairs in itertools.groupby(zip(places, visits, strict=True), lambda pair: partners.group(pair[0])):
            group = list(pairs)
            context.runtime.recent_rows.prepare([(partners, place) for place, _ in group], new_tiles)
            yield from (functools.partial(mosaic, place, visit) for place, visit in group)

    def _fitted(self, loading: Loading, context: Context) -> Outcome:
        """The row as a tile, with its pictures only planned."""
        try:
            row = self._moved(unwrapped(finished(loading)), self._decode, context)
            if max(side - limit for side, limit in zip(self._size_of(row), self._size, strict=True)):
                return self._moved(row, [ResizeToFit._of(size=self._size)], context)
        except DataError as error:
            return error
        return row

    def _view(self, rng: RandomStream) -> View:
        y, x = (side * (0.5 + rng.uniform(-self._translate, self._translate)) for side in self._size)
        return View(rng.uniform(*self._scale), math.radians(rng.uniform(-self._degrees, self._degrees)), x, y)

    def _alone(self, view: View) -> list[Transform]:
        height, width = self._size
        return [self._letterbox, self._warp(view, height / 2, width / 2)] if self._moves else [self._letterbox]

    def _warp(self, view: View, middle_y: float, middle_x: float) -> Warp:
        """The warp that gives `view`, for an input in which the canvas's middle lies at (`middle_y`, `middle_x`)."""
        cos, sin = math.cos(view.radians) / view.scale, math.sin(view.radians) / view.scale
        x, y = view.source_of(0.5, 0.5)  # The warp counts from the middle of the first pixel.
        inverse = cos, -sin, x + middle_x - 0.5, sin, cos, y + middle_y - 0.5, 0.0, 0.0, 1.0
        style = {"interpolation": Inter.BILINEAR, "fill_value": self._letterbox.fill_value, "by_pillow": False}
        return Warp._of(inverse=inverse, size=self._size, **style)

    def _sheet(
        self, own: Row, tiles: list[Row], view: View, rng: RandomStream, context: Context
    ) -> tuple[Row, list[Transform]]:
        """The tiles in reading order as one row, and the ops that cut the result from it."""
        columns: Any = zip(*(tile.values for tile in tiles), strict=True)
        (a, b), (c, d), (e, f), (g, h) = map(self._size_of, tiles)
        y, x = max(a, c), max(b, f)  # The tiles meet here.
        places = [Window(y - a, x - b, a, b), Window(y - c, x, c, d), Window(y, x - f, e, f), Window(y, x, g, h)]
        size = y + max(e, g), x + max(d, h)
        middle_y, middle_x = (
            meeting + round(rng.uniform(-0.5, 0.5) * side) for meeting, side in zip((y, x), self._size, strict=True)
        )
        shown = self._shown(view, middle_y, middle_x, size)
        values = list(own.values)
        for column, (role, parts) in enumerate(zip(self._roles, columns, strict=True)):
            if role in PICTURES:
                spec = self._common_spec(role, parts, size, own)
                fill = stored_colour(self._letterbox.fill_value if role == "image" else self._op.mask_fill, spec)
                planned = _planned(parts, places, size, fill, context)
                values[column] = planned or _pasted(parts, places, spec, fill, shown)
            elif role:
                shifted = [self._shifted(role, part, at, size) for part, at in zip(parts, places, strict=True)]
                values[column] = self._all_objects(role, shifted, own)
        crop = Crop._of(coordinates=(shown.top, shown.left), size=(shown.height, shown.width))
        return Row(tuple(values), own.origin), [crop, self._warp(view, middle_y - shown.top, middle_x - shown.left)]

    def _shown(self, view: View, middle_y: int, middle_x: int, size: Size) -> Window:
        """The part of a sheet of that size which lies on the canvas and is read by the warp. It is never empty."""
        height, width = self._size
        xs, ys = zip(*(view.source_of(x, y) for x in (0, width) for y in (0, height)), strict=True)
        edges = []
        for read, middle, side, length in (ys, middle_y, height, size[0]), (xs, middle_x, width, size[1]):
            low, high = max(middle - side, 0), min(middle + side, length)
            start = min(max(math.floor(middle + min(read)) - MARGIN, low), high - 1)
            edges.append((start, min(max(math.ceil(middle + max(read)) + MARGIN, start + 1), high)))
        (top, bottom), (left, right) = edges
        return Window(top, left, bottom - top, right - left)

    def _shifted(self, role: str, part: Array | Instances, at: Window, size: Size) -> Array | Instances:
        """A tile's objects, where they lie on a sheet of that size."""
        if isinstance(part, Instances):
            return part.moved(scale_and_shift(1, 1, at.left, at.top), size)
        if role == "labels":
            return part
        if role == "instances":
            below, beside = size[0] - at.top - at.height, size[1] - at.left - at.width
            return np.pad(part, [(0, 0), (at.top, below), (at.left, beside)])
        moved = np.array(part)
        if role == "boxes":
            box_format = self._op.box_format or "xyxy"
            corners = to_corners(part, box_format, (at.height, at.width)) + (at.left, at.top) * 2
            moved[:, :4] = from_corners(corners, box_format, size)
        else:
            unflattened(moved)[..., :2] += at.left, at.top
        return moved

    def fingerprint(self) -> str:
        """Options at their defaults are left out, so that the text matches what states of version 1 hold."""
        moves = f", scale={self._scale}, translate={self._translate}, degrees={self._degrees}" * self._moves
        end = f", until_epoch={self._until_epoch}" * (self._until_epoch is not None)
        return f"mosaic({self._size}, {self._prob}{moves}{end}): {self._op._fingerprint()}"


def _planned(parts: Sequence[Array], places: list[Window], size: Size, fill: Array, context: Context) -> Canvas | None:
    """One column's sheet as an unpainted canvas, or None if the kernels cannot take its tiles."""
    if not (backend := context.runtime.backend and context.runtime.backend.for_single_rows()):
        return None
    first, *others = (Planner((), backend).canvas_of(part, backend) for part in parts)
    if not (first and all(others) and first.table.is_image):
        return None
    tiles = [(part, at.top, at.left) for part, at in zip(parts, places, strict=True)]
    sheet = Sheet(tiles, np.full(first.table.channels, fill).tobytes())
    return Canvas(sheet, *size, first.table, backend, sum(part.nbytes for part in parts) // HELD_DISCOUNT)


def _pasted(parts: Sequence[Array], places: list[Window], spec: TensorSpec, fill: Array, shown: Window) -> Array:
    """One column's sheet as an array. Only its `shown` part is written, since the rest is cropped away."""
    shape: Any = spec.shape
    sheet = mark(np.empty(shape, spec.dtype), spec)
    window = channels_last(sheet)[shown.top : shown.top + shown.height, shown.left : shown.left + shown.width]
    window[0] = fill
    window[1:] = window[0]  # NumPy copies a whole row of colours far quicker than it repeats one.
    for part, at in zip(parts, places, strict=True):
        top, left = at.top - shown.top, at.left - shown.left
        target = window[max(top, 0) : max(top + at.height, 0), max(left, 0) : max(left + at.width, 0)]
        target[:] = channels_last(part)[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
    return sheet
