"""Rasterise edges by pycocotools' rule, and turn pixels back into edges.

A mask is stored as *runs*: stretches of set pixels down a column. A *turn* is a place in a column where the mask
switches on or off.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from minddata.core.errors import DataError
from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.kernels.calls import TURNS
from minddata.transforms.annotations.edges import Edges, counted

FINE = 5
"""An outline is traced on a fine grid, with this many steps to a pixel."""
CROSSINGS_AT_ONCE = 1 << 18
"""Tracing takes about 150 bytes for each crossing of an edge and a column, so long outlines are traced in groups."""
MAX_CROSSINGS = 1 << 24
"""The limit on one object's crossings. Enlarging an image lengthens outlines beyond what their source has checked."""

Region = tuple[slice, slice]


class Runs(NamedTuple):
    """Each run belongs to an object, and covers one column from its top to just before its bottom.

    The runs are sorted by object, then by column, then by top.
    """

    owners: Array
    columns: Array
    tops: Array
    bottoms: Array

    @classmethod
    def between(cls, turns: Array, size: Size) -> "Runs":
        """The runs between alternating on and off `turns`, given as flat indices into (objects, width, height + 1)."""
        on, off = turns[0::2], turns[1::2]
        if not (has_pixels := on < off).all():
            on, off = on[has_pixels], off[has_pixels]
        columns = on // (size[0] + 1)  # NumPy's `divmod` is several times slower.
        owners, starts = columns // size[1], columns * (size[0] + 1)
        return cls(owners, columns - owners * size[1], on - starts, off - starts)

    @classmethod
    def of_mask(cls, mask: Array, owner: int = 0, top: int = 0, left: int = 0) -> "Runs":
        """The runs of the pixels that are not 0, for a mask whose first pixel lies at (`top`, `left`) in the image."""
        framed = np.zeros((mask.shape[1], mask.shape[0] + 2), bool)
        framed[:, 1:-1] = mask.T
        columns, rows = np.divmod(np.flatnonzero(framed[:, 1:] != framed[:, :-1]), mask.shape[0] + 1)
        return cls(np.full(len(rows) // 2, owner), columns[0::2] + left, rows[0::2] + top, rows[1::2] + top)

    @classmethod
    def joined(cls, parts: "list[Runs]") -> "Runs":
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts else cls(*np.empty((4, 0), np.int64))

    def frames(self, count: int) -> Array:
        """For each of `count` objects, (left, top, right, bottom) around its pixels. Without a pixel, they are 0."""
        frames = np.zeros((count, 4), np.int64)
        bounds = self.owners.searchsorted(np.arange(count + 1))
        if len(seen := (bounds[:-1] < bounds[1:]).nonzero()[0]):
            starts = bounds[seen]
            tops, bottoms = np.minimum.reduceat(self.tops, starts), np.maximum.reduceat(self.bottoms, starts)
            frames.T[:, seen] = self.columns[starts], tops, self.columns[bounds[seen + 1] - 1] + 1, bottoms
        return frames

    def patches(self, order: Array) -> Iterator[tuple[int, Region, Array]]:
        """Yield the number, bounding slices and cropped mask of each object with pixels. `order` lists all objects."""
        frames = self.frames(len(order))
        lefts, tops, _, bottoms = frames[self.owners].T
        column_starts = (self.columns - lefts) * (bottoms - tops) - tops
        turns = np.stack([column_starts + self.tops, column_starts + self.bottoms], 1).ravel()
        starts = (2 * self.owners.searchsorted(np.arange(len(order) + 1))).tolist()
        for number, (left, top, right, bottom) in zip(order.tolist(), frames[order].tolist(), strict=True):
            if right:
                stops = np.concatenate(
                    [[0], turns[starts[number] : starts[number + 1]], [(right - left) * (bottom - top)]]
                )
                levels = np.zeros(len(stops) - 1, np.uint8)
                levels[1::2] = 1
                columns = levels.repeat(stops[1:] - stops[:-1]).reshape(right - left, -1)
                yield number, np.s_[top:bottom, left:right], cv2.transpose(columns)

    def edges(self, size: Size) -> Edges:
        """The edges between the pixels inside the runs and the pixels outside."""
        height, width = size
        owners, xs, ys = np.tile(self.owners, 2), np.tile(self.columns, 2), np.concatenate([self.tops, self.bottoms])
        # Between two columns, a vertical edge runs from one turn in either column to the next such turn.
        turns = (owners * (width + 1) + xs) * (height + 1) + ys
        sides = Runs.between(np.sort(np.concatenate([turns, turns + height + 1])), (height, width + 1))
        across = np.stack([xs, ys, xs + 1, ys], 1)
        down = np.stack([sides.columns, sides.tops, sides.columns, sides.bottoms], 1)
        owners = np.concatenate([owners, sides.owners])
        return Edges(np.concatenate([across, down]).reshape(-1, 2, 2).astype(float), owners, np.zeros_like(owners))


def traced(edges: Edges, size: Size, *, by_kernel: bool) -> Runs:
    """Rasterise the edges into runs.

    A polygon switches on or off wherever an edge crosses the middle of a column. An object's mask is on where any of
    its polygons is.
    """
    height, width = size
    fine = np.floor(edges.ends * FINE + 0.5).astype(np.int64, order="C")
    first, counts = crossings(fine[..., 0], width)
    total = int(counts.sum())
    if total > CROSSINGS_AT_ONCE and (low := edges.owners.min()) < (high := edges.owners.max()):
        is_early = edges.owners <= (low + high) // 2
        return Runs.joined([traced(edges.where(half), size, by_kernel=by_kernel) for half in (is_early, ~is_early)])
    if total > MAX_CROSSINGS:
        raise DataError(f"an object's outline is over {MAX_CROSSINGS:,} pixels long at {height} x {width}. Simplify it")
    if by_kernel:
        TURNS(fine, edges.owners, first, counts, FINE, height, width, turns := np.empty(total, np.int64))
    else:
        edge, step = counted(counts)
        column = first[edge] + step
        y = _heights(fine[:, 0], fine[:, 1], edge, column * FINE + FINE // 2)
        turns = (edges.owners[edge] * width + column) * (height + 1) + ((y + FINE // 2) // FINE).clip(0, height)
    if not edges.polygons.any():
        return Runs.between(np.sort(turns), size)
    # A closed outline crosses each column an even number of times, so each polygon's turns are pairs of on and off.
    turns = turns[np.lexsort((turns, edges.polygons.repeat(counts)))]
    order = turns.argsort(kind="stable")
    is_on = np.cumsum(1 - order % 2 * 2) > 0
    return Runs.between(turns[order][np.diff(is_on, prepend=False)], size)


def crossings(xs: Array, width: int) -> tuple[Array, Array]:
    """For edges between these pairs of x on the fine grid: the first column whose middle each crosses, and how many."""
    one, other = np.minimum(np.maximum((xs + FINE // 2) // FINE, 0), width).T
    return np.minimum(one, other), abs(one - other)


def _heights(starts: Array, ends: Array, edge: Array, x: Array) -> Array:
    """The lesser y of the step that each `edge` takes between `x` and `x` + 1.

    pycocotools traces an edge along its longer axis, and rounds from the end that is lower on that axis. Only these
    steps are computed here, so an edge costs no more for being long.
    """
    reach = abs(ends - starts)
    is_steep = reach[:, :1] < reach[:, 1:]
    starts, ends = (np.where(is_steep, points[:, ::-1], points) for points in (starts, ends))
    is_back = starts[:, :1] > ends[:, :1]
    low, high = np.where(is_back, ends, starts), np.where(is_back, starts, ends)
    slope = ((high[:, 1] - low[:, 1]) / np.maximum(reach.max(1), 1))[edge]
    along, aside, is_steep = low[edge, 0], low[edge, 1], is_steep[edge, 0]

    def aside_after(steps: Array) -> Array:
        return np.asarray(aside + slope * steps + 0.5).astype(np.int64)

    # Division finds the step of a steep edge to within one, and the rounding itself then decides.
    near = np.rint((x + 0.5 - aside) / np.where(is_steep, slope, 1)).astype(np.int64)
    is_past = (aside_after(near) > x) == (slope > 0)
    return np.where(is_steep, along + near - is_past, np.minimum(aside_after(x - along), aside_after(x + 1 - along)))
