"""The objects of one COCO image for the task "Instances". They stay polygons and run lengths until the row is read."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.stages import Size
from minddata.core.tensor import read_only
from minddata.core.types import Array, Values
from minddata.datasets.sources.polygons import instance_masks, on_fine_grid, unpacked_runs
from minddata.transforms.annotations.objects import FlipPairs

Annotations = Sequence[dict[str, Any]]


class _Runs(NamedTuple):
    size: Size
    lengths: Array


class Instances(NamedTuple):
    boxes: Array
    labels: Array
    outlines: list[list[Array] | _Runs]
    crowds: Array
    keypoints: Values

    def columns(self, size: Size, image_id: Array) -> Values:
        masks = instance_masks(self.outlines, size)
        boxes, labels, crowds, *keypoints = map(read_only, (self.boxes, self.labels, self.crowds, *self.keypoints))
        return boxes, labels, masks, crowds, image_id, *keypoints


def compacted(entry: dict[str, Any]) -> dict[str, Any]:
    """For each JSON object, as soon as it is parsed. `instances_of` words any error."""
    if isinstance(entry.get("segmentation"), list):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            entry["segmentation"] = tuple(_polygons(entry["segmentation"]))
    return entry


def instances_of(annotations: Annotations, joints: int | None) -> Instances | str:
    """Or else what is wrong with them, which is an error only when their row is read."""
    objects = []
    for annotation in annotations:
        try:
            objects.append(_object(annotation, joints or 0))
        except KeyError as error:
            return f"annotation {annotation.get('id', 'without an id')}: {error} is missing"
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            return f"annotation {annotation.get('id', 'without an id')}: {error}"
    boxes, labels, outlines, crowds, points = zip(*objects, strict=True) if objects else [()] * 5
    keypoints = () if joints is None else (np.array(points, np.float32).reshape(len(objects), joints, 3),)
    corners = np.array(boxes, np.float32).reshape(-1, 4)
    return Instances(corners, np.array(labels, np.int32), list(outlines), np.array(crowds, np.int32), keypoints)


def joint_count(annotations: Annotations) -> int:
    return max((len(annotation.get("keypoints") or ()) // 3 for annotation in annotations), default=0)


def flip_pairs(categories: Annotations) -> FlipPairs:
    """The keypoints whose names differ in "left" and "right", if all categories name theirs alike."""
    listed = {tuple(str(name).lower() for name in category.get("keypoints") or ()) for category in categories} - {()}
    places = {name: place for names in listed for place, name in enumerate(names)} if len(listed) == 1 else {}
    others = ((place, name.replace("left", "right")) for name, place in places.items() if "left" in name)
    return tuple((place, places[other]) for place, other in others if other in places) or None


def _object(annotation: dict[str, Any], joints: int) -> tuple[Any, ...]:
    box = np.array(annotation["bbox"], float)
    if box.shape != (4,) or not np.isfinite(box).all() or box[2:].min() < 0:
        raise ValueError(f"a bbox must be x, y, width and height, but is {annotation['bbox']}")
    label, crowd = _whole(annotation["category_id"]), _whole(annotation.get("iscrowd", 0))
    points = np.zeros((joints, 3), np.float32)
    if joints:
        own = np.array(annotation.get("keypoints") or (), np.float32).reshape(-1, 3)
        points[: len(own)] = own
    return (*box[:2], *(box[:2] + box[2:])), label, _outline(annotation.get("segmentation") or ()), crowd, points


def _whole(written: Any) -> int:
    if not (float(written).is_integer() and 0 <= float(written) < 2**31):
        raise ValueError(f"{written!r} stands where a whole number should")
    return int(float(written))


def _outline(segmentation: Any) -> list[Array] | _Runs:
    if not isinstance(segmentation, dict):
        return list(segmentation) if isinstance(segmentation, tuple) else _polygons(segmentation)
    counts, (height, width) = segmentation["counts"], map(_whole, segmentation["size"])
    return _Runs((height, width), np.array(unpacked_runs(counts) if isinstance(counts, str) else counts, np.int32))


def _polygons(lists: Any) -> list[Array]:
    """Some tools write a lone polygon without the list around it."""
    if lists and not isinstance(lists[0], list):
        lists = [lists]
    return [on_fine_grid(polygon) for polygon in lists if polygon]
