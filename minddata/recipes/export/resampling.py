"""Resizing in the graph, with the fixed-point sums of Pillow and of OpenCV. Images are (1, channels, height, width).

ONNX's `Resize` rounds otherwise, and lacks some filters. So the graph computes each new row's *taps*, which are the old
rows that it is made from, and their weights. It gathers those rows and sums them in integers. Columns are rows of the
transposed image.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minddata.core.each import Each, at_least, at_most, pick
from minddata.recipes.export.graph import Graph
from minddata.recipes.export.numbers import Untraceable, as_number, as_tensor, counting

GraphSize = tuple[Each, Each]
ROWS, COLUMNS = 2, 3
PILLOW_ONE, OPENCV_ONE = 1 << 22, 1 << 11
"""A weight of 1 in each library's fixed-point numbers."""


class GraphTaps(NamedTuple):
    """For each new row, the old rows that it is made from, and their weights. Both have the shape (new rows, taps)."""

    rows: Each
    weights: Each


def resampled(graph: Graph, image: str, method: str | None, old: GraphSize, new: GraphSize) -> str:
    """Resize a uint8 image. The result is uint8 too."""
    old = as_number(graph, old[0]), as_number(graph, old[1])
    if method in ("OpenCV NEAREST", "Pillow NEAREST"):
        for axis, before, after in zip((ROWS, COLUMNS), old, new, strict=True):
            image = picked(graph, image, axis, _nearest(before, after, by_pillow=method == "Pillow NEAREST"))
        return image
    if method in PILLOW_FILTERS:
        return _by_pillow(graph, image, *PILLOW_FILTERS[method], old, new)
    if method in ("OpenCV BILINEAR", "OpenCV BICUBIC"):
        return _by_opencv(graph, image, old, new, is_cubic=method == "OpenCV BICUBIC")
    raise Untraceable("the graph lacks that interpolation. Use another, or antialias=True")


def picked(graph: Graph, image: str, axis: int, places: Each) -> str:
    return graph.add("Gather", image, as_tensor(graph, places, np.int64), axis=axis)


def _nearest(old: Each, new: Each, *, by_pillow: bool) -> Each:
    """The source index of each new pixel along one axis. Pillow sums its steps, so their rounding errors add up."""
    numbers = counting(old.graph, new)
    if by_pillow:
        places = (numbers == 0).pick(old / new * 0.5, old / new).along("CumSum", old.graph.constant(0, np.int64))
    else:
        places = numbers * (1 / (new / old))
    return at_most(old - 1, math.floor(places))


def _by_pillow(
    graph: Graph, image: str, weigh: Callable[[Each], Each], reach: float, old: GraphSize, new: GraphSize
) -> str:
    """Pillow rounds after each axis. It starts with the height only if that shrinks by much more than the width."""
    rows_first = old[0] - new[0] > at_least(0, 2 * (old[1] - new[1]))
    height = pick(rows_first, new[0], old[0])
    for turns, before, after in (False, old[0], height), (True, old[1], new[1]), (True, height, new[0]):
        sums = _summed(graph, _transposed(graph, image) if turns else image, _pillow_taps(before, after, weigh, reach))
        image = _as_levels(graph, sums, PILLOW_ONE)
    return image


def _pillow_taps(old: Each, new: Each, weigh: Callable[[Each], Each], reach: float) -> GraphTaps:
    graph, scale = old.graph, old / new
    stretch, middles = at_least(1, scale), (_column(graph, new) + 0.5) * scale
    support = pick(old == new, 0.5, reach * stretch)  # An axis that stays as it is needs only one tap.
    first, end = at_least(0, (middles - support + 0.5).truncated()), at_most(old, (middles + support + 0.5).truncated())
    rows = first + counting(graph, (end - first).along("ReduceMax", keepdims=0))
    weights = pick(rows < end, weigh((rows - middles + 0.5) * (1 / stretch)), 0)
    weights = weights / weights.along("ReduceSum", graph.integers(1))
    return GraphTaps(at_most(old - 1, rows), (weights * PILLOW_ONE + pick(weights < 0, -0.5, 0.5)).truncated())


def _by_opencv(graph: Graph, image: str, old: GraphSize, new: GraphSize, *, is_cubic: bool) -> str:
    """OpenCV resizes the width first, and rounds only at the end."""
    across = _opencv_taps(old[1], new[1], is_cubic=is_cubic, stays_inside=not is_cubic)
    down = _opencv_taps(old[0], new[0], is_cubic=is_cubic, stays_inside=False)
    sums = _transposed(graph, _summed(graph, _transposed(graph, image), across))
    if is_cubic:
        return _as_levels(graph, _summed(graph, sums, down), OPENCV_ONE**2)
    # To stay within 16 bits, OpenCV's bilinear resize drops 4 bits of each sum and then 16 of each product.
    rows = picked(graph, graph.add("Div", sums, graph.constant(1 << 4, np.int32)), ROWS, down.rows)
    weights = graph.add("Unsqueeze", as_tensor(graph, down.weights, np.int32), graph.integers(2))
    products = graph.add("Div", graph.add("Mul", rows, weights), graph.constant(1 << 16, np.int32))
    upper, lower = (graph.add("Gather", products, graph.constant(tap, np.int64), axis=3) for tap in (0, 1))
    return _as_levels(graph, graph.add("Add", upper, lower), 1 << 2)


def _opencv_taps(old: Each, new: Each, *, is_cubic: bool, stays_inside: bool) -> GraphTaps:
    graph = old.graph
    places = ((_column(graph, new) + 0.5) * (1 / (new / old)) - 0.5).in_float32()
    places = at_least(0, at_most(old - 1, places)) if stays_inside else places
    offsets = counting(graph, 4) - 1 if is_cubic else counting(graph, 2)
    distances = offsets - (places - math.floor(places)).in_float32()
    weights = (_cubic(distances, -0.75) if is_cubic else _triangle(distances)).in_float32()
    return GraphTaps(at_least(0, at_most(old - 1, math.floor(places) + offsets)), round(weights * OPENCV_ONE))


def _column(graph: Graph, count: Each) -> Each:
    return counting(graph, count).along("Unsqueeze", graph.integers(1))


def _transposed(graph: Graph, image: str) -> str:
    return graph.add("Transpose", image, perm=[0, 1, 3, 2])


def _summed(graph: Graph, image: str, taps: GraphTaps) -> str:
    """The weighted sum of each new row's taps, as int32."""
    weights = graph.add("Unsqueeze", as_tensor(graph, taps.weights, np.int32), graph.integers(1))
    rows = graph.cast(picked(graph, image, ROWS, taps.rows), np.int32)
    return graph.add("Squeeze", graph.add("MatMul", weights, rows), graph.integers(3))


def _as_levels(graph: Graph, sums: str, one: int) -> str:
    half, whole, black, white = (graph.constant(value, np.int32) for value in (one // 2, one, 0, 255))
    return graph.cast(graph.add("Clip", graph.add("Div", graph.add("Add", sums, half), whole), black, white), np.uint8)


def _box(distances: Each) -> Each:
    return pick((distances > -0.5) & (distances <= 0.5), 1, 0)


def _triangle(distances: Each) -> Each:
    return at_least(0, 1 - abs(distances))


def _cubic(distances: Each, a: float = -0.5) -> Each:
    """Keys' kernel."""
    x = abs(distances)
    return pick(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, pick(x < 2, (((x - 5) * x + 8) * x - 4) * a, 0))


def _lanczos(distances: Each) -> Each:
    def sinc(x: Each) -> Each:
        return pick(x == 0, 1, (x * math.pi).then("Sin") / (x * math.pi))

    return pick(abs(distances) < 3, sinc(distances) * sinc(distances / 3), 0)


PILLOW_FILTERS: dict[str | None, tuple[Callable[[Each], Each], float]] = {
    "Pillow BOX": (_box, 0.5),
    "Pillow BILINEAR": (_triangle, 1),
    "Pillow BICUBIC": (_cubic, 2),
    "Pillow LANCZOS": (_lanczos, 3),
}
"""For each filter, its weight as a function of distance, and its radius in pixels."""
