"""Images with annotations in COCO's JSON format."""

import contextlib
import functools
import json
import os
import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.arguments import boolean, checked, one_of
from minddata.core.spec import TensorSpec
from minddata.core.tensor import read_only
from minddata.core.types import Array, Values
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import AnnotatedPhotos, Size
from minddata.datasets.sources.base import (
    FILE_BYTES,
    IndexedDataset,
    Path,
    decoded,
    existing_folder,
    names_checksum,
    read_text,
)
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value

Annotations = Sequence[dict[str, Any]]

BOXES, POINTS = TensorSpec("float32", (None, 4)), TensorSpec("float32", (None, None))
COUNTS = TensorSpec("uint32", (None, 1))
TASKS = {
    "Detection": {"bbox": BOXES, "category_id": COUNTS, "iscrowd": COUNTS},
    "Stuff": {"segmentation": POINTS, "iscrowd": COUNTS},
    "Panoptic": {"bbox": BOXES, "category_id": COUNTS, "iscrowd": COUNTS, "area": COUNTS},
    "Keypoint": {"keypoints": POINTS, "num_keypoints": COUNTS},
    "Captioning": {"captions": TensorSpec(None, (None, 1))},
}
FILE_NAME = {"_meta-filename": TensorSpec(None, ())}


class _Image(NamedTuple):
    name: str
    size: Size | None
    values: Values


class CocoDataset(IndexedDataset):
    """Column `image`, then the task's columns with one row for each annotation. Boxes are (x, y, width, height).

    Images without annotations are left out. `apply_orientation` says whether photos were annotated upright or as
    stored; by default the sizes in the annotation file tell.
    """

    def __init__(
        self,
        dataset_dir: Path,
        annotation_file: Path,
        task: str = "Detection",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        decode: bool = False,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        extra_metadata: bool = False,
        decrypt: Callable[[str], bytes] | None = None,
        *,
        apply_orientation: bool | None = None,
    ) -> None:
        root, task = existing_folder(dataset_dir), checked("task", task, one_of(TASKS))
        named = checked("extra_metadata", extra_metadata, boolean)
        images, classes = _parse(os.fspath(annotation_file), task)
        rows = decoded(Indexed(_Coco(root, task, images, classes, named, decrypt, apply_orientation)), decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


class _Coco(AnnotatedPhotos):
    def __init__(
        self, root: str, task: str, images: list[_Image], classes: Any, named: bool, decrypt: Any, upright: bool | None
    ) -> None:
        fits_any_size = task == "Captioning"
        super().__init__([None if fits_any_size else image.size for image in images], decrypt, fits_any_size or upright)
        self._root, self._images, self._named, self.class_indexing = root, images, named, classes
        self.columns = {"image": FILE_BYTES, **TASKS[task], **(FILE_NAME if named else {})}
        self.fingerprint = f"CocoDataset({task}, listing {names_checksum(image.name for image in images)})"

    def path(self, index: int) -> str:
        return os.path.join(self._root, self._images[index].name)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        name, _, values = self._images[index]
        stem = [np.array(os.path.splitext(name)[0])] if self._named else []
        return self.photo(index, content), *map(read_only, values), *stem


def _parse(path: str, task: str) -> tuple[list[_Image], dict[str, list[int]]]:
    text, where = read_text(path), "the file"
    try:
        document = json.loads(text, object_hook=functools.partial(_compact, TASKS[task]))
        del text  # It is as large as all that follows.
        by_image: dict[str, list[Any]] = defaultdict(list)
        images: dict[str, _Image] = {}
        listed, annotations = document["images"], document["annotations"]
        where = "an annotation"
        for annotation in annotations:
            by_image[str(annotation["image_id"])] += annotation["segments_info"] if task == "Panoptic" else [annotation]
        for image in listed:
            where = "an image"
            where, identifier = image["file_name"], str(image["id"])
            if identifier in images:
                raise ValueError(f"its id, {identifier}, is that of another image too")
            own = by_image.pop(identifier, None)
            size = (int(image["height"]), int(image["width"])) if image.get("height") and image.get("width") else None
            values = tuple(_column(column, own) for column in TASKS[task]) if own else ()
            images[identifier] = _Image(image["file_name"].replace("\\", "/"), size, values)
        where = "a category"
        classes = {
            category["name"]: [_category_id(category["id"]), *([category["isthing"]] if task == "Panoptic" else [])]
            for category in document.get("categories", ())
        }
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: this is not valid JSON: {error}") from None
    except KeyError as error:
        raise ValueError(f'{path}: {where}: {error} is missing, which task "{task}" needs') from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path}: {where}: not in COCO's format: {error}") from None
    if not (annotated := [image for image in images.values() if image.values]):
        raise ValueError(f"{path}: no image in it has an annotation")
    if by_image:
        warnings.warn(f"{path}: ignoring the annotations of {len(by_image):,} image(s) it does not list", stacklevel=3)
    return annotated, classes


def _category_id(written: Any) -> Any:
    """As the rows have it, also where the file says "1" or 1.0."""
    digits = str(written).strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() else written


def _compact(columns: Collection[str], entry: dict[str, Any]) -> dict[str, Any]:
    """For each JSON object, as soon as it is parsed: a Python float in a list takes eight times a float32's memory."""
    for name in ("segmentation", "keypoints"):
        if name not in columns:
            entry.pop(name, None)
    with contextlib.suppress(TypeError, OverflowError):  # `_column` knows the image, and so words the error.
        if isinstance(polygons := entry.get("segmentation"), list):
            entry["segmentation"] = [array("f", polygon) for polygon in polygons]
        for name in ("bbox", "keypoints", "counts"):
            if isinstance(entry.get(name), list):
                entry[name] = array("f", entry[name])
    return entry


def _column(name: str, annotations: Annotations) -> Array:
    if name == "captions":
        return np.array([[annotation["caption"]] for annotation in annotations], str)
    if name == "segmentation":
        return _padded([line for annotation in annotations for line in _lines(annotation["segmentation"])])
    if name == "keypoints":
        return _padded([annotation["keypoints"] for annotation in annotations])
    if name == "bbox":
        boxes = np.array([annotation["bbox"] for annotation in annotations], np.float32)
        if boxes.shape[1:] != (4,) or not np.isfinite(boxes).all():
            raise ValueError("a bbox must be four numbers")
        return boxes
    values = [int(annotation.get(name, 0) if name == "iscrowd" else annotation[name]) for annotation in annotations]
    return np.array(values, np.uint32)[:, None]


def _lines(segmentation: Any) -> Sequence[Sequence[float]]:
    """Polygons, or one line of run lengths."""
    if not isinstance(segmentation, dict):
        return list(segmentation)
    counts = segmentation["counts"]
    return [_run_lengths(counts) if isinstance(counts, str) else counts]


def _run_lengths(packed: str) -> list[int]:
    """Each character holds 5 bits and whether more follow. From the fourth on, a run adds to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in packed:
        bits = ord(character) - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("its run lengths are damaged")
        if not bits & 32:
            runs.append(value - ((bits & 16) << shift - 4) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _padded(lines: Sequence[Sequence[float]]) -> Array:
    table = np.full((len(lines), max(map(len, lines), default=0)), -1, np.float32)
    for row, line in zip(table, lines, strict=True):
        row[: len(line)] = line
    return table
