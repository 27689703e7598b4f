"""A COCO set: `images/`, and a JSON file for each split whose file names start at the folder."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.formats.layouts.annotated import AnnotatedSet, RowObjects
from minddata.formats.layouts.pictures import as_json
from minddata.formats.manifest import Record
from minddata.formats.schema import SPLITS
from minddata.formats.staging import GrowingFile, Staging
from minddata.transforms.annotations.boxes import areas, from_corners
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.loops import polygons_of

DIGITS = 3


class Coco(AnnotatedSet):
    name = "coco"

    def described(self, objects: RowObjects, further: Mapping[str, Array]) -> dict[str, Any]:
        """A further column with a value for each object goes into the annotations. Any other goes into the image."""
        boxes = from_corners(objects.boxes, "xywh", objects.size)
        fields: dict[str, Any] = {
            "category_id": objects.labels,
            "bbox": _rounded(boxes),
            "area": _rounded(boxes[:, 2] * boxes[:, 3]),
            "iscrowd": list(map(int, objects.crowds)),
        }
        if objects.corners is not None:
            corners = objects.corners.reshape(-1, 4, 2)
            fields |= {"segmentation": _rounded(corners.reshape(-1, 1, 8)), "area": _rounded(areas(corners))}
        if objects.instances is not None:
            drawn = objects.instances.areas()
            fields["segmentation"] = _segmentations(objects.instances, objects.crowds)
            fields["area"] = _rounded(np.where(drawn, drawn, fields["area"]))
        if (points := objects.keypoints) is not None:
            is_marked = points[..., 2:] > 0
            fields["keypoints"] = _rounded(np.where(is_marked, points, 0).reshape(len(points), points.shape[1] * 3))
            fields["num_keypoints"] = is_marked.sum((1, 2)).tolist()
        image: dict[str, Any] = {"height": objects.size[0], "width": objects.size[1]}
        for name, value in further.items():
            if self.schema.roles[name]:
                fields.setdefault(name, as_json(value[:, 0] if value.shape[1:] == (1,) else value))
            else:
                image.setdefault(name, as_json(value))
        annotations = [dict(zip(fields, own, strict=True)) for own in zip(*fields.values(), strict=True)]
        return {"image": image, "annotations": annotations, "joints": 0 if points is None else points.shape[1]}

    @property
    def indexes(self) -> Sequence[str]:
        return [f"{split}.json" for split in SPLITS]

    def write_indexes(self, staging: Staging, records: Callable[[], Iterator[Record]]) -> None:
        """Images keep their ids, by which results are evaluated, unless some have none or share one, as tiles do."""
        images: dict[str, list[dict[str, Any]]] = {}
        joints = 0
        for name, entry in self.entries(records()):
            images.setdefault(entry["split"], []).append(entry["image"] | {"file_name": name})
            joints = max(joints, entry["joints"])
        files = {}
        for split, own in images.items():
            _give_ids(own)
            files[split] = _Annotations(staging.start(f"{split}.json"), own, self._categories(joints))
        for _, entry in self.entries(records()):
            files[entry["split"]].add(entry["annotations"])
        for file in files.values():
            file.finish()

    def _categories(self, joints: int) -> list[dict[str, Any]]:
        """The keypoints' names say which of them swap in a mirror image."""
        names = [f"point_{joint}" for joint in range(joints)]
        for left, right in self.schema.flip_pairs or () if joints else ():
            names[left], names[right] = f"left_{left}", f"right_{left}"
        keypoints = {"keypoints": names, "skeleton": []} if joints else {}
        return [{"id": label, "name": name, **keypoints} for label, name in self.class_names.items()]


class _Annotations:
    """One split's file. The annotations are most of it, so they are written as they come."""

    def __init__(self, file: GrowingFile, images: list[dict[str, Any]], categories: list[dict[str, Any]]) -> None:
        self._file, self._image_ids, self._count = file, (image["id"] for image in images), 0
        start = {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": []}
        file.append(json.dumps(start).removesuffix("]}").encode())

    def add(self, annotations: list[dict[str, Any]]) -> None:
        """Write the annotations of the next image."""
        image_id = next(self._image_ids)
        for annotation in annotations:
            self._count += 1
            separator = b",\n" if self._count > 1 else b"\n"
            self._file.append(separator, json.dumps(annotation | {"id": self._count, "image_id": image_id}).encode())

    def finish(self) -> None:
        self._file.append(b"]}\n")
        self._file.finish()


def _give_ids(images: list[dict[str, Any]]) -> None:
    given = [image.get("image_id") for image in images]
    keeps_ids = all(isinstance(each, int | str) for each in given) and len(set(given)) == len(given)
    for number, image in enumerate(images, 1):
        image["id"] = image.pop("image_id") if keeps_ids else number


def _segmentations(instances: Instances, crowds: list[bool]) -> list[Any]:
    """Polygons for single objects and run lengths for crowds, as COCO itself has them."""
    polygons = iter(polygons_of(instances[~np.array(crowds, bool)]))
    return [
        {"size": instances.size, "counts": instances[number : number + 1].run_lengths().tolist()}
        if is_crowd
        else [_rounded(polygon.ravel()) for polygon in next(polygons)]
        for number, is_crowd in enumerate(crowds)
    ]


def _rounded(values: Array) -> Any:
    return values.astype(float).round(DIGITS).tolist()
