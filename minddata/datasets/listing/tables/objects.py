"""Hugging Face's `objects`: for each image, the lists `bbox` and `category`."""

import bisect
import reprlib
from typing import Any, NamedTuple

import numpy as np

from minddata.core.types import Array
from minddata.datasets.listing.classes import Classes
from minddata.datasets.listing.tables.cells import CATEGORY_KEYS, Column, by_field
from minddata.datasets.listing.tables.labels import single_labels
from minddata.transforms.annotations.boxes import BoxFormat

TELLING_COUNT = 10
"""With at least this many boxes, it is no chance if all of them look like corners."""


class TableObjects(NamedTuple):
    """The objects of all rows, one after another. Row k has those from `starts[k]` to `starts[k + 1]`."""

    values: Array
    """The labels."""
    classes: Classes | None
    problems: dict[int, str]
    boxes: Array
    starts: list[int]


def objects_in_column(column: Column, classes: Classes) -> TableObjects:
    cells = list(map(by_field, column.cells))
    keys = list(dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell))
    key = next((key for key in CATEGORY_KEYS if key in keys), None)
    if "bbox" not in keys or not key:
        raise ValueError(
            f'{column.where(0)}: "{column.name}" has the keys {reprlib.repr(keys)}, but objects need "bbox" and '
            f'"category". Take it as it is with columns=["{column.name}"].'
        )
    boxes, categories, starts, problems = [np.zeros((0, 4))], [], [0], {}
    for index, cell in enumerate(cells):
        try:
            own_boxes, own_categories = _objects(cell, key)
            boxes.append(own_boxes)
            categories += own_categories
        except (ValueError, TypeError, OverflowError):
            problems[index] = f'its "{column.name}" must list four numbers in "bbox" for each of its "{key}"'
        starts.append(len(categories))

    def row_of(place: int) -> int:
        return bisect.bisect(starts, place) - 1

    labels = single_labels(column._replace(cells=categories, where=lambda place: column.where(row_of(place))), classes)
    if labels.classes is None:
        raise ValueError(f'{column.where(0)}: each "{key}" in "{column.name}" must be a name or a small whole number.')
    problems |= {row_of(place): problem for place, problem in labels.problems.items()}
    return TableObjects(labels.values, labels.classes, problems, np.concatenate(boxes), starts)


def usual_box_format(boxes: Array, where: str) -> BoxFormat:
    """ "xywh", which Hugging Face documents. No file states its format, so boxes that look different are refused."""
    if len(boxes) and boxes.max() <= 1:
        look = "fractions of the image's size"
    elif len(boxes) >= TELLING_COUNT and (boxes[:, 2:] >= boxes[:, :2]).all():
        look = "corners"
    else:
        return "xywh"
    raise ValueError(
        f"{where}: the boxes look like {look}, not like (x, y, width, height) in pixels. Say what they are, with "
        'box_format="xyxy", "xywh", "cxcywh" or "yolo".'
    )


def _objects(cell: Any, key: str) -> tuple[Array, list[Any]]:
    if not isinstance(cell, dict):
        raise TypeError
    boxes, categories = np.array(cell.get("bbox") or np.zeros((0, 4)), float), cell.get(key, [])
    if not isinstance(categories, list) or boxes.shape != (len(categories), 4) or not np.isfinite(boxes).all():
        raise ValueError
    if any(isinstance(category, list | dict) for category in categories):
        raise TypeError
    return boxes, categories
