"""Instances from the polygons and run lengths in annotation files."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.transforms.annotations.edges import Edges, counted
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.tracing import FINE, Runs, crossings

MAX_TRACED = 1 << 24
"""How many steps on the fine grid the polygons of one image may have together."""
LEAST_CROSSINGS = 1 << 14
"""An object's outline may cross columns as often as the image has pixels, or this often in a smaller image."""


class RunLengths(Protocol):
    """Lengths of zeros and ones in turn, down one column after another, in an image of `size`."""

    @property
    def size(self) -> Size: ...

    @property
    def lengths(self) -> Array: ...


Outline = list[Array] | RunLengths
"""One object: its polygons on the fine grid, or its run lengths."""


def on_fine_grid(polygon: Sequence[float] | Array) -> Array:
    """A polygon's x and y in turn, as int32 (n, 2) on the tracing grid, which has `FINE` steps to a pixel."""
    values = np.asarray(polygon, float)
    if values.ndim != 1 or len(values) % 2 or not (abs(values) < 1e8).all():
        raise ValueError("a polygon must be a list of x and y in turn")
    corners: Array = (values * FINE + 0.5).astype(np.int32)
    return corners.reshape(-1, 2)


def outlined(objects: Sequence[Outline], size: Size) -> Instances:
    polygons = {owner: outline for owner, outline in enumerate(objects) if isinstance(outline, list) and outline}
    runs = [_runs(outline, owner, size) for owner, outline in enumerate(objects) if not isinstance(outline, list)]
    parts = [_polygon_edges(polygons, size)] if polygons else []
    parts += [Runs.joined(runs).edges(size)] if runs else []
    return Instances(parts[0] if len(parts) == 1 else Edges.joined(parts), len(objects), size)


def _polygon_edges(objects: dict[int, list[Array]], size: Size) -> Edges:
    numbers = [(owner, number, len(each)) for owner, own in objects.items() for number, each in enumerate(own)]
    owners, polygons, counts = np.array(numbers).T
    starts = np.concatenate([polygon for own in objects.values() for polygon in own]).astype(np.int64)
    following, stops = np.arange(1, len(starts) + 1), counts.cumsum()
    following[stops - 1] = stops - counts
    ends, owners = np.concatenate([starts, starts.take(following, 0)], 1).reshape(-1, 2, 2), owners.repeat(counts)
    if np.maximum(*abs(ends[:, 1] - starts).T).sum() > MAX_TRACED:
        raise ValueError(f"its polygons' outline is over {MAX_TRACED // FINE:,} pixels long in all")
    longest = int(np.bincount(owners, crossings(ends[..., 0], size[1])[1]).max())
    if longest > max(size[0] * size[1], LEAST_CROSSINGS):
        raise ValueError(f"an object's outline is over {longest:,} pixels long, more than the image has")
    return Edges(ends / FINE, owners, polygons.repeat(counts))


def _runs(runs: RunLengths, owner: int, size: Size) -> Runs:
    height, width = size
    if runs.size != size:
        raise ValueError(f"a mask is {runs.size[1]} x {runs.size[0]}, but the image is {width} x {height}")
    turns: Array = np.cumsum(runs.lengths, dtype=np.int64)
    if runs.lengths.min(initial=0) < 0 or not len(turns) or turns[-1] != height * width:
        total = runs.lengths.sum()
        raise ValueError(f"its run lengths add up to {total:,}, but the image has {height * width:,} pixels")
    on, off = turns[: len(turns) // 2 * 2].reshape(-1, 2).T  # A last run of zeros is dropped.
    on, off = on[on < off], off[on < off]
    run, step = counted((off - 1) // height - on // height + 1)  # A run may go on in the next column.
    columns = on[run] // height + step
    tops, bottoms = ((turn[run] - columns * height).clip(0, height) for turn in (on, off))
    return Runs(np.full(len(run), owner), columns, tops, bottoms)


def unpacked_runs(packed: str) -> list[int]:
    """Decode COCO's compressed run lengths.

    Each character holds 5 bits, and whether more follow. From the fourth run on, each is stored as its difference from
    the run two before it.
    """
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
