"""What `check` finds in the labels of rows that their source could read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.datasets.listing.files import image_test
from minddata.datasets.listing.yolo_layout import orphans_of
from minddata.formats.storage import is_visible
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.transforms.annotations.boxes import cross, to_corners

PIXELS_OUTSIDE = 1
"""A box may reach this far outside its image, because rounding and counting from 1 put it there."""
LEAST_AREA = 0.1
"""An oriented box under this many square pixels has no area. Rounding gives this much to corners on one line."""


class Findings(NamedTuple):
    labels: list[Any]
    """The label of each object, or else the labels that occur in the mask or in a multi-label column."""
    faults: list[str]
    faulty_boxes: Sequence[Array] = ()
    """The corners of each box that has a fault."""


class Audit:
    def __init__(self, inputs: DatasetInputs) -> None:
        self._inputs = inputs
        self._names = inputs.class_names
        self.counts_objects = "boxes" in inputs.schema.others.values()
        self._counts = Counter[int]()
        self.faults: list[tuple[int, str]] = []
        self._empty: list[int] = []

    def findings(self, others: Sequence[Any], size: Size) -> Findings:
        """The labels and faults in one row's other columns. This runs on any thread."""
        schema = self._inputs.schema
        by_role = schema.by_role(others)
        if self.counts_objects:
            labels = by_role.get("labels", np.empty(0)).ravel().tolist()
            unknown = sorted(set(labels).difference(self._names)) if self._names else []
            corners = to_corners(by_role["boxes"], schema.box_format, size)
            points = by_role.get("keypoints", np.empty(0))
            has_points = (
                [(own[:, 2:3] > 0).all(1).any() for own in points] if points.ndim == 3 else [False] * len(corners)
            )
            faults = [*_box_faults(corners, has_points, size), *_corner_faults(by_role.get("corners", ()))]
            causes = [*(f"class {label} has no name" for label in unknown), *(cause for _, cause in faults)]
            return Findings(labels, causes, [corners[place] for place, _ in faults])
        if "mask" in by_role:
            return Findings(np.unique(by_role["mask"]).tolist(), [])
        label = dict(zip(schema.others, others, strict=True)).get("label")
        if label is not None and label.ndim:  # A multi-label row has a flag for each class.
            return Findings(np.flatnonzero(label).tolist(), [])
        return Findings([], [])

    def add(self, index: int, findings: Findings) -> None:
        self._counts.update(findings.labels)
        self.faults += [(index, fault) for fault in findings.faults]
        if self.counts_objects and not findings.labels:
            self._empty.append(index)

    def classes(self) -> dict[str, int]:
        """How many objects each class has or, in a set without boxes, how many images."""
        return {
            self._names.get(label, str(label)): self._counts[label] for label in sorted({*self._names, *self._counts})
        }

    def lists(self) -> dict[str, list[Any]]:
        inputs = self._inputs
        has_label_files = bool(self._empty) and any(len(inputs.files_of(index)) > 1 for index in range(len(inputs)))
        without_file = [index for index in self._empty if has_label_files and len(inputs.files_of(index)) == 1]
        return {
            "label_faults": [{"path": inputs.path(index), "cause": cause} for index, cause in self.faults],
            "without_objects": list(map(inputs.path, self._empty)),
            "without_label_file": list(map(inputs.path, without_file)),
            "unlisted": list(self._unlisted()),
            "without_image": self._orphan_label_files(),
        }

    def _orphan_label_files(self) -> list[str]:
        """YOLO's label files that have no image, and so are no rows."""
        rows = map(self._inputs.files_of, range(len(self._inputs))) if self.counts_objects else ()
        folders = {os.path.dirname(files[0]) for files in rows if len(files) > 1 and files[1].lower().endswith(".txt")}
        paths = {path for folder in folders if os.path.isdir(folder or ".") for path in orphans_of(folder or ".")}
        return list(map(self._inputs.name_for, sorted(paths)))

    def _unlisted(self) -> Iterator[str]:
        """The images that lie in the same folders as the rows' images, but belong to no row."""
        inputs, is_image = self._inputs, image_test(None, lambda _: False)
        used = set(map(os.path.abspath, inputs.files_read()))
        folders = {os.path.dirname(os.path.abspath(inputs.full_path(index))) for index in range(len(inputs))}
        for folder in filter(os.path.isdir, sorted(folders)):
            for name in filter(is_visible, sorted(os.listdir(os.fsencode(folder)))):
                path = os.path.join(folder, os.fsdecode(name))
                if is_image(name) and path not in used:
                    yield inputs.name_for(path)


def _box_faults(corners: Array, has_points: Sequence[Any], size: Size) -> Iterator[tuple[int, str]]:
    """The index and the fault of each faulty box. An object with marked keypoints needs no area."""
    height, width = size
    for place, (left, top, right, bottom) in enumerate(corners.tolist()):
        box = f"the box ({left:g}, {top:g}) to ({right:g}, {bottom:g})"
        if (right <= left or bottom <= top) and not has_points[place]:
            yield place, f"{box} has no area"
        elif max(-left, -top, right - width, bottom - height) > PIXELS_OUTSIDE:
            is_gone = min(right, bottom, width - left, height - top) <= 0
            yield place, f"{box} {'lies' if is_gone else 'reaches'} outside the image of {width} x {height}"


def _corner_faults(oriented: Iterable[Array]) -> Iterator[tuple[int, str]]:
    for place, corners in enumerate(oriented):
        sides = np.roll(corners, -1, 0).astype(float) - corners
        turns = cross(sides, np.roll(sides, -1, 0))
        box = f"the oriented box {', '.join(f'({x:g}, {y:g})' for x, y in corners.tolist())}"
        if (turns > 0).sum() == (turns < 0).sum() == 2:
            yield place, f"{box} crosses itself, so its corners are not in order around it"
        # If the upright box around it has no area either, `_box_faults` reports that.
        elif abs(turns).max() < LEAST_AREA and np.ptp(corners, axis=0).all():
            yield place, f"{box} has no area"
