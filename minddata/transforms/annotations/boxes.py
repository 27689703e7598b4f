"""Move boxes and points by a matrix. Boxes here are rows of float64 (left, top, right, bottom)."""

from typing import Literal

import numpy as np

from minddata.core.types import Array

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yolo"]
SLIVER = 1e-3
"""A box narrower than this many pixels is what rounding left of nothing."""
CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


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
    if (backwards := (values[:, 2:] < values[:, :2]).any(1)).any():
        box = boxes[backwards][0, :4].tolist()
        raise ValueError(f'the box {box} has a negative side. Is it really "{box_format}"?')
    return values


def from_corners(corners: Array, box_format: BoxFormat, size: tuple[int, int]) -> Array:
    values = corners.copy()
    if box_format != "xyxy":
        values[:, 2:] -= values[:, :2]
    if box_format in ("cxcywh", "yolo"):
        values[:, :2] += values[:, 2:] / 2
    return values / (size[::-1] * 2) if box_format == "yolo" else values


def move_points(points: Array, matrix: Array) -> Array:
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    with np.errstate(all="ignore"):
        result: Array = moved[..., :2] / moved[..., 2:]
    return result


def move_boxes(boxes: Array, matrix: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """The tightest box around what an image of `size` still shows of each box, and whether that is anything."""
    height, width = size
    outlines = boxes[:, CORNERS] @ matrix[:, :2].T + matrix[:, 2]
    corners = move_points(boxes[:, CORNERS], matrix)
    moved = np.hstack([corners.min(1), corners.max(1)])
    if matrix[0, 1] or matrix[1, 0] or matrix[2, :2].any():
        # A tilted box is cut before it is framed. Each edge of the image is a line (a, b, c) with the inside above 0.
        edges = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, width], [0, -1, height]])
        for index in np.flatnonzero((outlines @ edges.T < 0).any((1, 2))):
            # A perspective also shows what lies behind its horizon, where the signs are the other way round.
            shown = np.array([*_cut(outlines[index], edges), *_cut(-outlines[index], edges)]).reshape(-1, 3)
            points = shown[:, :2] / shown[:, 2:]
            moved[index] = [*points.min(0), *points.max(0)] if len(points) else 0
    moved = moved.clip(0, (width, height) * 2)
    return moved, (moved[:, 2:] - moved[:, :2] > SLIVER).all(1)


def _cut(outline: Array, edges: Array) -> list[Array]:
    """The part of a convex outline inside every edge (Sutherland and Hodgman's method)."""
    points = list(outline)
    for edge in edges:
        heights, kept = [float(point @ edge) for point in points], []
        for index, (point, height) in enumerate(zip(points, heights, strict=True)):
            before, height_before = points[index - 1], heights[index - 1]
            if (height < 0) != (height_before < 0):
                kept.append(before + (point - before) * (height_before / (height_before - height)))
            if height >= 0:
                kept.append(point)
        points = kept
    return points
