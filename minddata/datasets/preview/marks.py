"""Drawing masks, boxes and keypoints on a tile, after it has been scaled, so that lines stay sharp."""

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from minddata.core.stages import Size, scale_and_shift
from minddata.core.types import Array
from minddata.transforms.annotations.boxes import BoxFormat, to_corners
from minddata.transforms.annotations.instances import Instances

OPACITY = 0.5
POINT_RADIUS, NAME_POINTS = 2, 10
GOLDEN_TURN = 0.381966
"""The step in hue from one label to the next. The golden angle keeps the colours of any few labels far apart."""


def with_marks(
    picture: Image.Image, size: Size, by_role: Mapping[Any, Array], box_format: BoxFormat, names: Mapping[int, str]
) -> Image.Image:
    count = len(by_role.get("boxes", ()))
    labels = by_role["labels"].reshape(-1)[:count].tolist() if "labels" in by_role else [0] * count
    pixels, scale = np.array(picture), np.divide(picture.size, size[::-1])
    if "mask" in by_role:
        mask = _scaled(by_role["mask"], picture)
        for label in np.unique(mask[mask != 0]).tolist():
            _tint(pixels, mask == label, label)
    if len(by_role.get("instances", ())):
        # Instances may be drawn at a stride, so they have a scale of their own.
        own_scale = np.divide(picture.size, by_role["instances"].shape[:0:-1])
        numbers = Instances.of(by_role["instances"]).moved(scale_and_shift(*own_scale), picture.size[::-1]).map()
        for number in np.unique(numbers[numbers != 0]).tolist():
            _tint(pixels, numbers == number, labels[number - 1] if labels else number)
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    if "corners" in by_role:
        _draw_oriented(pen, by_role["corners"] * scale, labels, names)
    elif count:
        corners = to_corners(by_role["boxes"], box_format, size) * np.tile(scale, 2)
        _draw_boxes(pen, corners, labels, names)
    for points in by_role.get("keypoints", ()):
        for joint, (x, y, *visibility) in enumerate(np.atleast_2d(points).tolist()):
            if not visibility or visibility[0]:
                pen.circle((x * scale[0], y * scale[1]), POINT_RADIUS, colour_of(joint), "black")
    return picture


def _draw_boxes(pen: ImageDraw.ImageDraw, corners: Array, labels: Sequence[int], names: Mapping[int, str]) -> None:
    font = ImageFont.load_default(NAME_POINTS)
    for (left, top, right, bottom), label in zip(corners, labels, strict=True):
        pen.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), outline=colour_of(label))
        pen.text((left + 2, top), names.get(label, str(label)), colour_of(label), font, stroke_width=1, stroke_fill=0)


def _draw_oriented(pen: ImageDraw.ImageDraw, oriented: Array, labels: Sequence[int], names: Mapping[int, str]) -> None:
    """Draw oriented boxes, each with its class name at its highest corner."""
    font = ImageFont.load_default(NAME_POINTS)
    for corners, label in zip(oriented, labels or [0] * len(oriented), strict=True):
        pen.line(corners[[0, 1, 2, 3, 0]].ravel().tolist(), colour_of(label))
        x, y = corners[corners[:, 1].argmin()].clip(0)
        pen.text((x + 2, y), names.get(label, str(label)), colour_of(label), font, stroke_width=1, stroke_fill=0)


def colour_of(label: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * GOLDEN_TURN % 1, 0.85, 1))


def _scaled(mask: Array, picture: Image.Image) -> Array:
    labels = np.asarray(mask, np.float32).reshape(mask.shape[:2])
    return cv2.resize(labels, picture.size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int64)


def _tint(pixels: Array, where: Array, label: int) -> None:
    pixels[where] = np.rint((1 - OPACITY) * pixels[where] + OPACITY * np.array(colour_of(label)))
