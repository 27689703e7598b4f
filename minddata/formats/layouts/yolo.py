"""A YOLO set as Ultralytics reads it: `images/`, `labels/`, a list of the pictures of each split, and `data.yaml`."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.formats.layouts.annotated import AnnotatedSet, RowObjects
from minddata.formats.layouts.base import SampleInfo, Writer
from minddata.formats.layouts.encodings import ByteChunks
from minddata.formats.layouts.mirrored import stem_of
from minddata.formats.manifest import Record
from minddata.formats.schema import SPLITS
from minddata.formats.staging import GrowingFile, Staging
from minddata.transforms.annotations.boxes import from_corners, least_sides, outlines_of
from minddata.transforms.annotations.loops import one_loop, polygons_of

DESCRIPTION = "data.yaml"
DIGITS = 7
"""Decimals of a coordinate from 0 to 1. The error is under a fiftieth of a pixel even in the largest JPEG."""


class Yolo(AnnotatedSet):
    name = "yolo"
    numbers_classes = True
    files_a_row = 2

    @functools.cached_property
    def numbers(self) -> dict[int, int]:
        """YOLO's class number for each label. Those numbers count from 0, without gaps."""
        return {label: number for number, label in enumerate(self.class_names)}

    def files_of(self, sample: SampleInfo) -> list[str]:
        return [*super().files_of(sample), f"labels/{stem_of(self.own_name(sample))}.txt"]

    def described(self, objects: RowObjects, further: Mapping[str, Array]) -> dict[str, Any]:
        """A crowd is left out, since YOLO would learn it as one object."""
        has_area = (least_sides(objects.boxes) > 0).tolist()
        each = zip(objects.labels, _coordinates(objects), objects.crowds, has_area, strict=True)
        lines = [[label, _written(shares)] for label, shares, is_crowd, shows in each if shows and not is_crowd]
        return {"lines": lines, "joints": 0 if objects.keypoints is None else objects.keypoints.shape[1]}

    def writer(self, staging: Staging, shard: int, samples: Sequence[SampleInfo]) -> Writer:
        return YoloWriter(self, staging)

    @property
    def indexes(self) -> Sequence[str]:
        return [DESCRIPTION, *(f"{split}.txt" for split in SPLITS)]

    def write_indexes(self, staging: Staging, records: Callable[[], Iterator[Record]]) -> None:
        lists: dict[str, GrowingFile] = {}
        joints = 0
        for name, entry in self.entries(records()):
            if (split := entry["split"]) not in lists:
                lists[split] = staging.start(f"{split}.txt")
            lists[split].append(f"./{name}\n".encode())
            joints = max(joints, entry["joints"])
        for file in lists.values():
            file.finish()
        staging.add(DESCRIPTION, self._description({split: file.name for split, file in lists.items()}, joints))

    def _description(self, lists: dict[str, str], joints: int) -> bytes:
        import yaml  # It is slow to import.

        # Ultralytics needs both "train" and "val". A missing split stays empty: filling it from the other would leak
        # training images into validation.
        data: dict[str, Any] = {
            "train": None,
            "val": None,
            **lists,
            "names": dict(enumerate(self.class_names.values())),
        }
        if joints:
            data["kpt_shape"] = [joints, 3]
        if joints and (pairs := self.schema.flip_pairs):
            twins = dict(pairs) | {right: left for left, right in pairs}
            data["flip_idx"] = [twins.get(joint, joint) for joint in range(joints)]
        if (shape := self.image.shape) and shape[2:] in ((), (1,)):
            data["channels"] = 1
        return yaml.safe_dump(data, sort_keys=False, allow_unicode=True).encode()


class YoloWriter(Writer):
    def __init__(self, layout: Yolo, staging: Staging) -> None:
        self._layout, self._staging = layout, staging

    def add(self, sample: SampleInfo, chunks: ByteChunks, entry: str | None) -> None:
        image, labels = self._layout.files_of(sample)
        lines = (f"{self._layout.numbers[label]} {shares}\n" for label, shares in json.loads(entry or "")["lines"])
        self._staging.add(image, *chunks)
        self._staging.add(labels, "".join(lines).encode())


def _coordinates(objects: RowObjects) -> list[Array]:
    """For each object, the numbers of its line. A line has room for one kind of annotation."""
    boxes, scale = from_corners(objects.boxes, "yolo", objects.size), objects.size[::-1]
    if objects.keypoints is not None:
        places, visibility = objects.keypoints[..., :2] / scale, objects.keypoints[..., 2:]
        is_marked = (visibility > 0) & (abs(places - 0.5) <= 0.5).all(-1, keepdims=True)
        points = np.where(is_marked, np.concatenate([places, visibility], -1), 0)
        return [np.concatenate([box, own.ravel()]) for box, own in zip(boxes, points, strict=True)]
    if objects.corners is not None:
        return list(objects.corners.reshape(-1, 4, 2) / scale)
    if objects.instances is None:
        return list(boxes)
    shapes = zip(polygons_of(objects.instances, apart=True), outlines_of(objects.boxes), strict=True)
    return [(one_loop(polygons) if polygons else rectangle) / scale for polygons, rectangle in shapes]


def _written(shares: Array) -> str:
    return " ".join(f"{share:.{DIGITS}f}".rstrip("0").rstrip(".") for share in shares.ravel().tolist())
