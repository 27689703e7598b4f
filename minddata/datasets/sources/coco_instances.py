"""The objects of one COCO image for the task "Instances"."""

import contextlib
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from minddata.core.stages import Size
from minddata.core.tensor import read_only
from minddata.core.transform import literal
from minddata.core.types import Array
from minddata.datasets.listing.written import shortened
from minddata.datasets.sources.coco_values import (
    MAX_KEYPOINTS,
    Annotations,
    Lines,
    box_of,
    check_padded_size,
    keypoints_of,
    whole,
)
from minddata.datasets.sources.keypoint_names import pairs_by_name
from minddata.datasets.sources.polygons import on_fine_grid, outlined, unpacked_runs
from minddata.engine.plan.values import Value
from minddata.transforms.annotations.objects import FlipPairs
from minddata.transforms.annotations.tracing import FINE


class _Runs(NamedTuple):
    size: Size
    lengths: Array


class CocoInstances(NamedTuple):
    boxes: Array
    labels: Array
    outlines: list[list[Array] | _Runs]
    crowds: Array
    keypoints: Any
    """A tuple that holds one `Lines`, or is empty without keypoints. `with_joints` turns the `Lines` into an array."""

    def with_joints(self, joints: int | None) -> "CocoInstances":
        if joints is None:
            return self
        return self._replace(keypoints=(self.keypoints[0].padded(0, 3 * joints).reshape(len(self.boxes), joints, 3),))

    def columns(self, size: Size, image_id: Array) -> tuple[Value, ...]:
        masks = outlined(self.outlines, size)
        boxes, labels, crowds, *keypoints = map(read_only, (self.boxes, self.labels, self.crowds, *self.keypoints))
        return boxes, labels, masks, crowds, image_id, *keypoints


def compacted(entry: dict[str, Any]) -> dict[str, Any]:
    """Turn each JSON object's polygons into arrays as it is parsed, to save memory. `instances_of` reports errors."""
    if isinstance(entry.get("segmentation"), list):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            entry["segmentation"] = tuple(_polygons(entry["segmentation"]))
    return entry


def instances_of(annotations: Annotations, joints: int | None) -> CocoInstances | str:
    """One image's objects, or a text that says what is wrong with them. That is an error only when the row is read."""
    objects = []
    for annotation in annotations:
        try:
            objects.append(_object(annotation, joints))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            return shortened(f"annotation {annotation.get('id', 'without an id')}: {cause}")
    try:
        check_padded_size("keypoints", len(objects), 3 * (joints or 0))
    except ValueError as error:
        return str(error)
    boxes, labels, outlines, crowds, points = zip(*objects, strict=True) if objects else [()] * 5
    keypoints = () if joints is None else (Lines.of(points),)
    corners = np.array(boxes, np.float32).reshape(-1, 4)
    return CocoInstances(corners, np.array(labels, np.int32), list(outlines), np.array(crowds, np.int32), keypoints)


def joint_count(annotations: Annotations, categories: Annotations) -> int:
    """The most keypoints that an annotation has.

    A stray annotation with more than the categories name is ignored, so that it does not widen every row.
    """
    lists = (annotation.get("keypoints") for annotation in annotations)
    counts = Counter(len(points) // 3 for points in lists if isinstance(points, list) and points)
    named = max((len(category.get("keypoints") or ()) for category in categories), default=0)
    limit = max(named, *(count for count, _ in counts.most_common(1))) if named and counts else MAX_KEYPOINTS
    return max((count for count in counts if count <= min(limit, MAX_KEYPOINTS)), default=0)


def flip_pairs(categories: Annotations) -> FlipPairs:
    """The pairs of keypoints that a flip swaps, going by their names, if all categories agree on them."""
    listed = {tuple(map(str, category.get("keypoints") or ())) for category in categories} - {()}
    found = {pairs_by_name(names) if len(names) <= MAX_KEYPOINTS else None for names in listed}
    return found.pop() if len(found) == 1 else None


def former_words(categories: Annotations) -> tuple[tuple[str, str], ...]:
    """The flip pairs as `augment`'s fingerprint spells them, and as version 1 did, if the two differ.

    Version 1 of saved states paired keypoints only by the words "left" and "right".
    """
    listed = {tuple(str(name).lower() for name in category.get("keypoints") or ()) for category in categories} - {()}
    places = {name: place for names in listed for place, name in enumerate(names)} if len(listed) == 1 else {}
    others = ((place, name.replace("left", "right")) for name, place in places.items() if "left" in name)
    both = flip_pairs(categories), tuple((place, places[other]) for place, other in others if other in places)
    new, former = (f"flip_pairs={literal(pairs)}, frame_once=True" if pairs else "frame_once=True" for pairs in both)
    return () if new == former else ((new, former),)


def _object(annotation: dict[str, Any], joints: int | None) -> tuple[Any, ...]:
    label, crowd = whole("category_id", annotation["category_id"]), whole("iscrowd", annotation.get("iscrowd", 0))
    points = np.empty((0, 3)) if joints is None else _points(annotation, joints or MAX_KEYPOINTS)
    outline = _outline(annotation.get("segmentation") or ())
    if annotation.get("bbox") in (None, []):
        return _frame(annotation, outline), label, outline, crowd, points.ravel()
    box = box_of(annotation["bbox"])
    if box[2:].min() < 0:
        raise ValueError(f"a bbox must be x, y, width and height, but is {annotation['bbox']}")
    return (*box[:2], *(box[:2] + box[2:])), label, outline, crowd, points.ravel()


def _points(annotation: dict[str, Any], limit: int = MAX_KEYPOINTS) -> Array:
    points = keypoints_of(annotation.get("keypoints") or (), limit)
    if points.ndim != 1 or len(points) % 3:
        raise ValueError(
            f"keypoints must be one list of x, y and visibility in turn, but have the shape {points.shape}"
        )
    return points.reshape(-1, 3)


def _frame(annotation: dict[str, Any], outline: list[Array] | _Runs) -> tuple[float, ...]:
    """For an annotation without a box: the box around its polygons, or else around its marked keypoints."""
    if isinstance(outline, list) and outline:
        places = np.concatenate(outline) / FINE
    else:
        points = _points(annotation)
        places = points[points[:, 2] > 0, :2]
    if not (len(places) and np.isfinite(places).all()):
        raise ValueError("'bbox' is missing, and it has no polygon or marked keypoint to frame")
    return *places.min(0), *places.max(0)


def _outline(segmentation: Any) -> list[Array] | _Runs:
    if not isinstance(segmentation, dict):
        return list(segmentation) if isinstance(segmentation, tuple) else _polygons(segmentation)
    counts, (height, width) = segmentation["counts"], (whole("size", side) for side in segmentation["size"])
    return _Runs((height, width), np.array(unpacked_runs(counts) if isinstance(counts, str) else counts, np.int32))


def _polygons(lists: Any) -> list[Array]:
    """The polygons on the fine grid. Some tools write a lone polygon without the list around it."""
    if lists and not isinstance(lists[0], list):
        lists = [lists]
    return [on_fine_grid(polygon) for polygon in lists if polygon]
