"""The outlines of an image's objects, as one array of edges in any order.

A point is inside a polygon if a ray from it crosses that polygon's edges an odd number of times. That holds only while
edges that meet have the very same numbers for their common end. So points are moved by elementwise arithmetic here,
and not by a matrix product, whose rounding may depend on a point's place in the array.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from minddata.core.stages import Size
from minddata.core.types import Array

BENT_STEP = 2
"""Before a distortion, edges are split into pieces of at most this many pixels along each axis."""

Line = Sequence[float]


class Edges(NamedTuple):
    ends: Array
    """(edges, 2, 2): x and y of both ends."""
    owners: Array
    """The number of each edge's object."""
    polygons: Array
    """The number of each edge's polygon, among those of its object."""

    @classmethod
    def joined(cls, parts: Sequence["Edges"]) -> "Edges":
        if not parts:
            return cls(np.empty((0, 2, 2)), np.empty(0, np.int64), np.empty(0, np.int64))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, index: Array) -> "Edges":
        """The edges that a boolean mask or an array of indices selects."""
        numbers = index.nonzero()[0] if index.dtype == bool else index
        return Edges(self.ends.take(numbers, 0), self.owners[numbers], self.polygons[numbers])

    def of_objects(self, numbers: Array) -> "Edges":
        """The edges of these objects. The objects are renumbered from 0, in the given order."""
        order = self.owners.argsort(kind="stable")
        starts, stops = (self.owners[order].searchsorted(numbers, side) for side in ("left", "right"))
        owners, steps = counted(stops - starts)
        return self.where(order[starts[owners] + steps])._replace(owners=owners)

    def within(self, size: Size) -> "Edges":
        """The polygons clipped to an image of this size."""
        edges = self
        if self.ends.min(initial=0) < 0 or (self.ends > size[::-1]).any():
            for line in borders(size):
                edges = edges._above(line)
        return edges

    def moved(self, matrix: Array, size: Size) -> "Edges":
        """The edges moved by the matrix into an image of this size. They may reach outside that image."""
        if not (matrix[2, 0] or matrix[2, 1]):
            return self._projected(matrix)
        # A perspective sends points on its horizon to infinity, so clip before projecting. Points behind the horizon
        # have the opposite sign, and are clipped separately.
        parts = []
        for sign in 1, -1:
            edges = self
            for line in (sign * np.array(borders(size), float) @ matrix).tolist():
                edges = edges._above(line)
            parts.append(edges._projected(matrix))
        return Edges.joined(parts)

    def bent(self, move: Callable[[Array], Array]) -> "Edges":
        pieces = (abs(self.ends[:, 1] - self.ends[:, 0]).max(1) // BENT_STEP).astype(np.int64) + 1
        edge, step = counted(pieces)
        edges, shares = self.where(edge), (np.stack([step, step + 1], 1) / pieces[edge, None])[..., None]
        points = edges.ends[:, :1] * (1 - shares) + edges.ends[:, 1:] * shares
        return edges._replace(ends=move(points)) if len(edge) else self

    def _projected(self, matrix: Array) -> "Edges":
        across, down, depth = matrix.tolist()
        ends = np.empty(self.ends.shape)
        ends[..., 0], ends[..., 1] = self._heights(across), self._heights(down)
        return Edges(ends if depth == [0, 0, 1] else ends / self._heights(depth)[..., None], self.owners, self.polygons)

    def _heights(self, line: Line) -> Array:
        """a * x + b * y + c of each end, for the line (a, b, c)."""
        (a, b, c), x, y = line, self.ends[..., 0], self.ends[..., 1]
        return np.asarray((a * x + b * y if a and b else a * x if a else b * y) + c)

    def _above(self, line: Line) -> "Edges":
        """Clip the polygons to where the line's `_heights` are not negative, and close them again along the line."""
        heights = self._heights(line)
        is_out = heights < 0
        if not is_out.any():
            return self
        crossing = (is_out[:, 0] != is_out[:, 1]).nonzero()[0]
        cut, (before, after) = self.where(crossing), heights.take(crossing, 0).T
        points = cut.ends[:, 0] + (cut.ends[:, 1] - cut.ends[:, 0]) * (before / (before - after))[:, None]
        cut.ends[is_out.take(crossing, 0)] = points
        order = np.lexsort((points[:, 0] * line[1] - points[:, 1] * line[0], cut.polygons, cut.owners))
        closing = Edges(points.take(order, 0).reshape(-1, 2, 2), cut.owners[order[::2]], cut.polygons[order[::2]])
        return Edges.joined([self.where(~(is_out[:, 0] | is_out[:, 1])), cut, closing])


def counted(counts: Array) -> tuple[Array, Array]:
    """Given the sizes of consecutive groups, return each item's group and its index within that group."""
    groups = np.arange(len(counts)).repeat(counts)
    return groups, np.arange(len(groups)) - (counts.cumsum() - counts)[groups]


def borders(size: Size) -> list[Line]:
    """The four sides of an image as lines (a, b, c), where a * x + b * y + c is positive inside the image."""
    return [(1, 0, 0), (0, 1, 0), (-1, 0, size[1]), (0, -1, size[0])]
