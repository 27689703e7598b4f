"""Move boxes and points. Boxes here are rows of float64 (left, top, right, bottom).

A box that has been rotated or distorted becomes an *outline*: the polygon of its visible part. Outlines are stored as
(n, k, 2), and one with fewer than k corners repeats its last corner.
"""

from typing import Literal

import numpy as np

from minddata.core.types import Array
from minddata.transforms.annotations.edges import Line, borders

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yolo"]
SLIVER = 1e-3
"""A box narrower than this many pixels counts as empty, because its width is only rounding error."""
CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]
POINTS_ALONG_A_SIDE = 24
"""How finely an outline follows a distortion, which bends its sides."""

Point = list[float]


def to_corners(boxes: Array, box_format: BoxFormat, size: tuple[int, int]) -> Array:
    values = np.array(boxes[:, :4], float)
    if not np.isfinite(values).all():
        raise ValueError("a box holds NaN or infinity")
    if box_format == "yolo":
        values *= size[::-1] * 2
    if box_format in ("cxcywh", "yolo"):
        values[:, :2] -= values[:, 2:] / 2
    if box_format != "xyxy":
        values[:, 2:] += values[:, :2]
    is_backwards = values[:, 2:] < values[:, :2]
    if is_backwards.any():
        box = boxes[is_backwards.any(1)][0, :4].tolist()
        raise ValueError(f'the box {box} has a negative side. Is it really "{box_format}"?')
    return values


def from_corners(corners: Array, box_format: BoxFormat, size: tuple[int, int]) -> Array:
    values = corners.copy()
    if box_format != "xyxy":
        values[:, 2:] -= values[:, :2]
    if box_format in ("cxcywh", "yolo"):
        values[:, :2] += values[:, 2:] / 2
    return values / (size[::-1] * 2) if box_format == "yolo" else values


def checked_corners(oriented: Array) -> Array:
    values = np.array(oriented, float).reshape(-1, 4, 2)
    if not np.isfinite(values).all():
        raise ValueError("an oriented box holds NaN or infinity")
    return values


def move_points(points: Array, matrix: Array) -> Array:
    if matrix[2].tolist() == [0, 0, 1]:
        return np.asarray(points.dot(matrix[:2, :2].T) + matrix[:2, 2])
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    with np.errstate(all="ignore"):
        return np.asarray(moved[..., :2] / moved[..., 2:])


def move_upright(boxes: Array, matrix: Array) -> Array:
    """Move boxes by a matrix that keeps them axis-aligned. A flip swaps two sides, which `in_order` puts right."""
    (a, _, x), (_, d, y), (_, _, divisor) = matrix.tolist()
    moved: Array = boxes * (a, d, a, d) + (x + 0.0, y + 0.0) * 2  # Adding 0.0 turns -0.0 into 0.0.
    return moved if divisor == 1 else moved / divisor


def in_order(boxes: Array) -> Array:
    """The boxes with their sides sorted, so that left is before right and top before bottom."""
    first, second = boxes[:, :2], boxes[:, 2:]
    return np.concatenate([np.minimum(first, second), np.maximum(first, second)], 1)


def outlines_of(boxes: Array) -> Array:
    return boxes[:, CORNERS]


def framed(outlines: Array) -> Array:
    """The bounding box of each outline."""
    return np.concatenate([outlines.min(1), outlines.max(1)], 1)


def least_sides(boxes: Array) -> Array:
    return np.asarray(np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]))


def is_large(boxes: Array, min_size: float) -> Array:
    return least_sides(boxes) >= min_size - 1e-9


def fitted(boxes: Array, frames: Array) -> Array:
    """Fit each box to its mask's bounding box in `frames`.

    A frame has whole-pixel sides. So a box's own side is kept if it is less than a pixel away, being more exact.
    """
    sides = np.where(abs(boxes - frames) < 1 - SLIVER, boxes, frames)
    return np.where(least_sides(sides)[:, None] > SLIVER, sides, frames)


def tightened(oriented: Array, outlines: Array) -> Array:
    """The oriented boxes with each side moved inward until it touches the outline of that box's visible part."""
    sides = np.roll(oriented, -1, 1) - oriented
    before = np.roll(sides, 1, 1)
    turns = cross(before, sides)
    # A gap is the distance from a side to the outline, times that side's length.
    gaps = (cross(sides[:, :, None], outlines[:, None] - oriented[:, :, None]) * np.sign(turns)[..., None]).min(2)
    gaps[~(gaps > SLIVER * np.linalg.norm(sides, axis=2))] = 0
    is_convex = np.asarray((turns > SLIVER).all(1) | (turns < -SLIVER).all(1))[:, None, None]
    steps = np.roll(gaps, 1, 1)[..., None] * sides - gaps[..., None] * before
    return np.asarray(oriented + np.divide(steps, abs(turns)[..., None], out=np.zeros_like(steps), where=is_convex))


def cross(first: Array, second: Array) -> Array:
    """The cross product of 2-D vectors. Its sign tells which way the second turns from the first."""
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def areas(outlines: Array) -> Array:
    x, y = outlines[..., 0], outlines[..., 1]
    result: Array = abs((x * np.roll(y, 1, 1) - y * np.roll(x, 1, 1)).sum(1)) / 2
    return result


def upright_areas(boxes: Array) -> Array:
    return np.asarray(abs((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])))


def with_more_points(outlines: Array) -> Array:
    if outlines.shape[1] >= POINTS_ALONG_A_SIDE:
        return outlines
    shares = np.arange(POINTS_ALONG_A_SIDE)[:, None] / POINTS_ALONG_A_SIDE
    points: Array = outlines[:, :, None] + (np.roll(outlines, -1, 1) - outlines)[:, :, None] * shares
    return points.reshape(len(outlines), -1, 2)


def visible_parts(outlines: Array, matrix: Array, size: tuple[int, int]) -> Array:
    """What an image of `size` still shows of each outline, once the matrix has moved it."""
    height, width = size
    moved = move_points(outlines, matrix)
    edges = borders(size)
    corners = outlines @ matrix[:, :2].T + matrix[:, 2]
    # A perspective also shows what lies behind its horizon, where the signs are the other way round.
    signs = (1, -1) if matrix[2, :2].any() or matrix[2, 2] < 0 else (1,)
    for index in np.flatnonzero((corners @ np.transpose(edges) < 0).any((1, 2))):
        inside = [point for sign in signs for point in _clipped((sign * corners[index]).tolist(), edges)]
        points = [(x / w, y / w) for x, y, w in inside] or [(0, 0)]
        if len(points) > moved.shape[1]:
            moved = np.concatenate([moved, moved[:, -1:].repeat(len(points) - moved.shape[1], 1)], 1)
        moved[index] = points + points[-1:] * (moved.shape[1] - len(points))
    return np.minimum(np.maximum(moved, 0), (width, height))


def _clipped(points: list[Point], edges: list[Line]) -> list[Point]:
    """The part of an outline inside every edge (Sutherland and Hodgman's method)."""
    for a, b, c in edges:
        heights, kept = [a * x + b * y + c * w for x, y, w in points], []
        for index, (point, height) in enumerate(zip(points, heights, strict=True)):
            before, height_before = points[index - 1], heights[index - 1]
            if (height < 0) != (height_before < 0):
                share = height_before / (height_before - height)
                kept.append([start + (end - start) * share for start, end in zip(before, point, strict=True)])
            if height >= 0:
                kept.append(point)
        points = kept
    return points
