"""Masks from polygons and from run lengths, with the pixels that pycocotools gives.

Both come down to *turns*: the places, counted down one column after another, at which a mask goes on or off.
"""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from minddata.core.stages import Size
from minddata.core.transform import MAX_OUTPUT_VALUES
from minddata.core.types import Array

FINE = 5
"""An outline is traced on a grid with so many steps to a pixel."""
MAX_TRACED = 1 << 24
"""How many such steps the outlines of one image may have together."""
LEAST_CROSSINGS = 1 << 14
"""One object's outline may cross columns once for each pixel of the image, and always this often."""


class Runs(Protocol):
    """Lengths of zeros and ones in turn, in an image of `size`."""

    @property
    def size(self) -> Size: ...

    @property
    def lengths(self) -> Array: ...


Outline = list[Array] | Runs
"""One object: its polygons on the fine grid, or its run lengths."""


def on_fine_grid(polygon: Sequence[float] | Array) -> Array:
    """From x and y in turn to int32 (n, 2)."""
    values = np.asarray(polygon, float)
    if values.ndim != 1 or len(values) % 2 or not (abs(values) < 1e8).all():
        raise ValueError("a polygon must be a list of x and y in turn")
    corners: Array = (values * FINE + 0.5).astype(np.int32)
    return corners.reshape(-1, 2)


def instance_masks(objects: Sequence[Outline], size: Size) -> Array:
    """(n, height, width) of 0 and 1."""
    height, width = size
    if len(objects) * height * width > MAX_OUTPUT_VALUES:
        raise ValueError(f"{len(objects):,} masks of {height} x {width} have over {MAX_OUTPUT_VALUES:,} pixels")
    edges = {place: _edges(outline) for place, outline in enumerate(objects) if isinstance(outline, list) and outline}
    if sum(int(abs(ends - starts).max(1).sum()) for starts, ends, _ in edges.values()) > MAX_TRACED:
        raise ValueError(f"its polygons' outline is over {MAX_TRACED // FINE:,} pixels long in all")
    masks = np.zeros((len(objects), height, width), np.uint8)
    for place, outline in enumerate(objects):
        if place in edges:
            _paint(masks[place], _polygon_turns(*edges[place], size))
        elif not isinstance(outline, list):
            _paint(masks[place], _run_turns(outline, size))
    return masks


def _edges(polygons: list[Array]) -> tuple[Array, Array, Array]:
    """Where each edge starts and ends, and the number of its polygon."""
    counts, starts = np.array(list(map(len, polygons))), np.concatenate(polygons).astype(np.int64)
    following, stops = np.arange(1, len(starts) + 1), counts.cumsum()
    following[stops - 1] = stops - counts
    return starts, starts[following], np.arange(len(polygons)).repeat(counts)


def _polygon_turns(starts: Array, ends: Array, polygon: Array, size: Size) -> Array:
    """Each polygon turns wherever it crosses the middle of a column, and the mask is on where any polygon is."""
    height, _ = size
    edge, column = _crossings(starts[:, 0], ends[:, 0], size)
    y = _heights(starts, ends, edge, column * FINE + FINE // 2)
    turns = column * height + ((y + FINE // 2) // FINE).clip(0, height)
    if not polygon[-1]:
        return np.sort(turns)
    # A closed outline crosses each column an even number of times, so each polygon's turns are pairs of on and off.
    turns = turns[np.lexsort((turns, polygon[edge]))]
    order = turns.argsort(kind="stable")
    is_on = np.cumsum(1 - order % 2 * 2) > 0
    changes: Array = turns[order][np.diff(is_on, prepend=False)]
    return changes


def _crossings(starts: Array, ends: Array, size: Size) -> tuple[Array, Array]:
    """For each step of an edge across the middle of a column of the image: the edge's number, and the column."""
    (height, width), sides = size, (np.minimum(starts, ends), np.maximum(starts, ends))
    first, stop = (((x + FINE // 2) // FINE).clip(0, width) for x in sides)
    counts = stop - first
    if counts.sum() > max(height * width, LEAST_CROSSINGS):
        raise ValueError(f"an object's outline is over {counts.sum():,} pixels long, more than the image has")
    edge = np.arange(len(counts)).repeat(counts)
    return edge, np.arange(len(edge)) - (counts.cumsum() - stop)[edge]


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


def _run_turns(runs: Runs, size: Size) -> Array:
    height, width = size
    if runs.size != size:
        raise ValueError(f"a mask is {runs.size[1]} x {runs.size[0]}, but the image is {width} x {height}")
    turns: Array = np.cumsum(runs.lengths, dtype=np.int64)
    if runs.lengths.min(initial=0) < 0 or not len(turns) or turns[-1] != height * width:
        total = runs.lengths.sum()
        raise ValueError(f"its run lengths add up to {total:,}, but the image has {height * width:,} pixels")
    return turns[:-1] if len(turns) % 2 else turns  # The end of a last run of zeros is no turn.


def _paint(mask: Array, turns: Array) -> None:
    """The turns are pairs of on and off."""
    height, width = mask.shape
    if len(turns) and turns[0] < mask.size:
        left, right = turns[0] // height, min(turns[-1] // height + 1, width)
        lengths = np.diff(turns, prepend=left * height, append=right * height)
        columns = (np.arange(len(lengths)) % 2).astype(np.uint8).repeat(lengths)
        mask[:, left:right] = cv2.transpose(columns.reshape(-1, height))


def unpacked_runs(packed: str) -> list[int]:
    """Each character holds 5 bits and whether more follow. From the fourth on, a run adds to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in packed:
        bits = ord(character) - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("its run lengths are damaged")
        if not bits & 32:
            runs.append(value - ((bits & 16) << shift - 4) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
