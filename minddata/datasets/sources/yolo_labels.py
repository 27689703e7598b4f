"""The objects in one YOLO label file.

A line does not say what it is: any even count of numbers may be a polygon. Keypoints, and the score and track id that
Ultralytics writes after a predicted box, are told from one by their values.
"""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from minddata.core.errors import BadFileError
from minddata.core.text import decode_text
from minddata.datasets.listing.written import shortened
from minddata.datasets.sources.source import read_file

MAX_LABEL_BYTES = 16 << 20
MAX_LINES = 100_000
LOWEST, HIGHEST = -1.0, 2.0
"""Coordinates are fractions of the image, and may lie outside it. Beyond these limits they are surely pixels."""
ROUNDING = 0.01
VISIBILITIES = {0, 1, 2}
ADD_SHAPE = "For keypoints, give their number in data.yaml, as in kpt_shape: [17, 3]"
REMOVE_SCORES = "Remove any score or track id from the end of the line"


class YoloObject(NamedTuple):
    """One object, in fractions of the image's size. A box is a polygon of its four corners."""

    label: int
    polygon: list[float]
    keypoints: list[float]


class LabelFormat(NamedTuple):
    task: str
    labels: Collection[int]
    keypoint_shape: tuple[int, int]
    """(0, 0) for a set without keypoints."""

    def read(self, path: str) -> list[YoloObject]:
        objects, doubts = [], []
        for number, line in enumerate(_lines(path), 1):
            if not (words := line.split()):
                continue
            try:
                label, values = self._numbers(words)
                objects.append(self._object(label, values))
            except ValueError as error:
                raise BadFileError(f"line {number}: {shortened(error)}", file=path) from None
            if self.task != "segment" and len(values) > 4 and not objects[-1].keypoints:
                doubts.append((number, _other_reading(values)))
        # One tool wrote the whole file, so a line that can only be a polygon vouches for the others.
        if doubts and all(doubt for _, doubt in doubts):
            number, doubt = doubts[0]
            raise BadFileError(f'line {number}: {doubt}. If it is a polygon, pass task="segment"', file=path)
        return objects

    def _numbers(self, words: list[str]) -> tuple[int, list[float]]:
        try:
            label, *values = map(float, words)
        except ValueError:
            raise ValueError(f"expected numbers with spaces between them, but got {' '.join(words)[:60]!r}") from None
        if label not in self.labels:
            raise ValueError(f"class {words[0]} is not one of the {len(self.labels)} in names, which count from 0")
        return int(label), values

    def _object(self, label: int, values: list[float]) -> YoloObject:
        joints, dimensions = self.keypoint_shape
        is_pose = joints and len(values) == 4 + joints * dimensions and self.task != "obb"
        if self.task == "obb":
            _check_oriented(len(values))
        elif not is_pose:
            self._check_box_or_polygon(values)
        shape, points = (values[:4], values[4:]) if is_pose else (values, [])
        places = shape + (points[0::dimensions] + points[1::dimensions] if points else [])
        for value in places:
            if not LOWEST <= value <= HIGHEST:
                raise ValueError(f"{value:g} is no share of the image. Divide pixels by its width and height")
        if len(shape) > 4:
            return YoloObject(label, shape, points)
        x, y, width, height = shape
        if min(width, height) < 0:
            raise ValueError("the box has a negative width or height")
        left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return YoloObject(label, [left, top, right, top, right, bottom, left, bottom], points)

    def _check_box_or_polygon(self, values: list[float]) -> None:
        (joints, dimensions), count = self.keypoint_shape, len(values)
        counted = f"after the class come {count} numbers, which is not"
        is_misfit = count < 4 or count % 2
        if joints and (is_misfit or self.task == "pose" or (self.task == "detect" and count > 4)):
            raise ValueError(f"{counted} a box and {joints} x {dimensions} for keypoints. Correct it, or kpt_shape")
        if is_misfit:
            ways = [ADD_SHAPE] * (count > 4 and count % 3 == 1) + [REMOVE_SCORES] * (count > 4)
            raise ValueError(". ".join([f"{counted} a box of 4, or a polygon of 6 or more", *ways]))
        if count == 4 or max(values[:4]) > HIGHEST:
            return
        # A polygon's corner does not lie a whole image outside the image.
        if _has_visibilities(values) and 2 in values[6::3]:
            raise ValueError(f"it has keypoints after its box. {ADD_SHAPE}")
        if values[-1] >= 2 and values[-1].is_integer() and max(values[:-1]) <= 1 + ROUNDING:
            raise ValueError(f"it ends in a score and the track id {values[-1]:g}. {REMOVE_SCORES}")


def _check_oriented(count: int) -> None:
    if count not in (4, 8):
        ways = {5: "Write the corners in place of an angle or a score", 9: REMOVE_SCORES}
        way_out = ways.get(count, 'For polygons, pass task="segment"')
        raise ValueError(f"after the class come {count} numbers, which is not x and y of 4 corners. {way_out}")


def _has_visibilities(values: Sequence[float]) -> bool:
    return len(values) % 3 == 1 and VISIBILITIES.issuperset(values[6::3])


def _other_reading(values: Sequence[float]) -> str | None:
    """What a line that fits a polygon is more likely to be, if anything."""
    x, y, width, height = values[:4]
    if max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) > 0.5 + ROUNDING or min(width, height) <= 0:
        return None
    if len(values) == 6 and 0 < values[4] <= 1 == values[5]:
        return f"it seems to be a box with a score and a track id. {REMOVE_SCORES}"
    points = zip(values[4::3], values[5::3], strict=False)
    are_near = (point == (0, 0) or (abs(point[0] - x) <= width and abs(point[1] - y) <= height) for point in points)
    return f"it seems to be a box with keypoints. {ADD_SHAPE}" if _has_visibilities(values) and all(are_near) else None


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb", buffering=0) as file:
            is_large = os.fstat(file.fileno()).st_size > MAX_LABEL_BYTES
            # `read(n)` allocates n bytes, even for a small file.
            content = file.read(MAX_LABEL_BYTES + 1 if is_large else -1)
    except OSError:
        content = read_file(path).tobytes()  # `read_file` raises the error with its usual message.
    if len(content) > MAX_LABEL_BYTES:
        raise BadFileError(f"it is over {MAX_LABEL_BYTES >> 20} MiB, too large for a label file", file=path)
    try:
        lines = decode_text(content).splitlines()
    except ValueError as error:
        raise BadFileError(str(error), file=path) from None
    if len(lines) > MAX_LINES:
        raise BadFileError(f"it has over {MAX_LINES:,} lines, too many for a label file", file=path)
    return lines
