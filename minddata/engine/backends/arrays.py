"""Paints blocks of tiny images, such as CIFAR's, with NumPy and OpenCV. A short job then need not load the kernels."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from minddata.core.each import Each, any_of, stacked
from minddata.core.forks import Lock
from minddata.core.ops import unchecked
from minddata.core.types import Array
from minddata.engine.plan.canvas import Axis, Backend, Canvas, Derived, Painting
from minddata.engine.profile import PAINTING, timed

MAX_PIXELS, MAX_SIDE = 64 * 64, 128
"""The largest image. A block's images are stacked into one tall image, and `cv2.remap`'s coordinates have 16 bits."""

_resizing = Lock()


class Arrays(Backend):
    least_block = 1

    def computes(self, method: str | None) -> bool:
        return method == "OpenCV BILINEAR"

    def for_single_rows(self) -> None:
        """None, because for a single row the plain ops are as quick."""

    def takes(self, height: Each, width: Each) -> bool:
        return type(height * width) is int and height * width <= MAX_PIXELS and max(height, width) <= MAX_SIDE

    def paint(self, paintings: Sequence[Painting]) -> list[int]:
        for painting in paintings:
            timed(PAINTING, _paint, *painting)
        return []


def _paint(canvas: Canvas, out: Array, places: Each) -> None:
    """Paint one channel at a time, because allocating memory for a whole block costs more than the work."""
    table, count = canvas.table, len(places)
    source = _source(canvas, count)
    tall = source.reshape(-1, *source.shape[2:])
    if not _is_whole(canvas, source):
        tall, is_margin = _placed(canvas, tall, count)
    bits = np.dtype({1: np.uint8, 2: np.uint16, 4: np.int32}[table.levels.itemsize])
    shape = (len(out), -1, *canvas.size) if table.channels_first else (len(out), *canvas.size, -1)
    planes = np.moveaxis(out.view(bits).reshape(shape), 1 if table.channels_first else 3, 0)
    plane = np.empty((count, *canvas.size), bits)
    for channel, levels in enumerate(table.levels.view(bits)):
        if channel < source.shape[3]:
            cv2.LUT(cv2.extractChannel(tall, channel), levels, plane.reshape(-1, canvas.width))
        else:
            plane[...] = levels[0]
        if len(table.fills):
            np.copyto(plane, table.fills.view(bits)[0, channel], where=is_margin)
        planes[channel][places] = plane


def _placed(canvas: Canvas, tall: Array, count: int) -> tuple[Array, Array]:
    """Crop, flip and pad the `count` images that are stacked in `tall`. Returns them, and a mask of the margins."""
    (rows, has_row), (columns, has_column) = map(_picks, (canvas.rows, canvas.columns), canvas.size)
    picks = np.empty((count, *canvas.size, 2), np.int16)
    picks[..., 0] = columns[:, None]
    picks[..., 1] = (np.arange(count)[:, None] * (len(tall) // count) + rows)[..., None]
    placed = cv2.remap(tall, picks.reshape(-1, canvas.width, 2), np.empty(0), cv2.INTER_NEAREST)
    return placed, ~(has_row[..., None] & has_column[:, None])


def _source(canvas: Canvas, count: int) -> Any:
    if not isinstance(source := canvas.source, Derived):
        return source
    inner = source.canvas
    images = inner.source
    if not (isinstance(images, np.ndarray) and inner.is_window() and _is_whole(inner, images)):
        _paint(inner, images := np.empty((count, *inner.size, inner.table.channels), np.uint8), np.arange(count))
    with _resizing:  # Each call gives up the interpreter lock, and two threads would spend their time on that.
        resized = timed("Resize", lambda: stacked([unchecked(source.op, image) for image in images]))
    return resized.reshape(*resized.shape[:3], -1)


def _is_whole(canvas: Canvas, source: Array) -> bool:
    (_, _, _, flips_rows), (_, _, _, flips_columns) = canvas.rows, canvas.columns
    is_flipped = any_of(flips_rows | flips_columns)
    return source.shape[1:3] == canvas.size and not is_flipped and not len(canvas.table.fills)


def _picks(axis: Axis, length: int) -> tuple[Array, Array]:
    """For each image and each position on this axis: the source pixel to read, and whether it lies in the window."""
    first, count, offset, is_flipped = (np.reshape(number, (-1, 1)) for number in axis)
    inside = np.arange(length) - offset
    return first + np.where(is_flipped, count - 1 - inside, inside), (inside >= 0) & (inside < count)


ARRAYS = Arrays()
