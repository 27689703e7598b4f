"""Turn instances back into the polygons of annotation files, by walking along their unordered edges.

A file's polygon is one closed line. So where an outline has several loops, as around a hole or after a cut, the line
goes from one to the next and returns the same way. Those two crossings cancel, and no pixel changes.
"""

import itertools
from collections import defaultdict

import numpy as np

from minddata.core.types import Array
from minddata.transforms.annotations.edges import Edges
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.tracing import FINE

POINTS_COMPARED = 64
"""At most this many points of each loop are compared to find a short bridge between two loops."""

Point = tuple[int, int]


def polygons_of(instances: Instances, *, apart: bool = False) -> list[list[Array]]:
    """Each object's polygons as (points, 2) arrays inside the image. With `apart`, its polygons do not overlap."""
    edges = instances.edges.within(instances.size)
    order = edges.owners.argsort(kind="stable")
    starts = edges.owners[order].searchsorted(np.arange(len(instances) + 1))
    objects = []
    for number in range(len(instances)):
        own = edges.where(order[starts[number] : starts[number + 1]])
        if apart and _has_overlaps(own := own._replace(owners=np.zeros_like(own.owners)), instances):
            own = Instances(own, 1, instances.size).as_drawn().edges
        loops = (_loops(own.ends[own.polygons == polygon]) for polygon in np.unique(own.polygons))
        objects.append([one_loop(each) / FINE for each in loops if each])
    return objects


def one_loop(loops: list[Array]) -> Array:
    """Join loops into one closed line. Each loop is entered from the one before, near where the two are closest."""
    entries, exits = [0], []
    for before, after in itertools.pairwise(loops):
        steps = [-(-len(loop) // POINTS_COMPARED) for loop in (before, after)]
        distances = ((before[:: steps[0], None] - after[:: steps[1]]) ** 2).sum(-1)
        exit_, entry = np.divmod(distances.argmin(), distances.shape[1]) * np.array(steps)
        exits.append(exit_)
        entries.append(entry)
    there, back = [], []
    for loop, entry, exit_ in zip(loops, entries, exits, strict=False):
        closed, turn = _closed_at(loop, entry), (exit_ - entry) % len(loop)
        there.append(closed[: turn + 1])
        back.append(closed[turn:])
    return np.concatenate([*there, _closed_at(loops[-1], entries[-1]), *reversed(back)])[:-1]


def _closed_at(loop: Array, start: int) -> Array:
    return np.concatenate([loop[start:], loop[: start + 1]])


def _has_overlaps(edges: Edges, instances: Instances) -> bool:
    """Whether one object's polygons share pixels, which a single line around them all would leave out."""
    if len(np.unique(edges.polygons)) < 2:
        return False
    as_one = edges._replace(polygons=np.zeros_like(edges.polygons))
    return bool(Instances(edges, 1, instances.size).areas() != Instances(as_one, 1, instances.size).areas())


def _loops(ends: Array) -> list[Array]:
    """Chain edges into closed loops, on the fine grid that masks are traced on.

    An even number of edges meets at each point, so every walk returns to its start.
    """
    neighbours: dict[Point, list[Point]] = defaultdict(list)
    for one, other in (map(tuple, edge) for edge in np.floor(ends * FINE + 0.5).astype(int).tolist()):
        if one != other:
            neighbours[one].append(other)
            neighbours[other].append(one)
    loops = []
    for start, ways in neighbours.items():
        while ways:
            loop = [start]
            while (point := neighbours[loop[-1]].pop(0)) != start:
                neighbours[point].remove(loop[-1])
                loop.append(point)
            ways.remove(loop[-1])
            loops.append(_corners(np.array(loop)))
    return [loop for loop in loops if len(loop) > 2]


def _corners(loop: Array) -> Array:
    """Drop the points in the middle of horizontal and vertical sides. A mask's outline has one for each pixel."""
    is_between = ((loop == np.roll(loop, 1, 0)) & (loop == np.roll(loop, -1, 0))).any(1)
    corners: Array = loop[~is_between]
    return corners
