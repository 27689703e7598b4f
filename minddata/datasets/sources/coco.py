"""Images with annotations in COCO's JSON format."""

import contextlib
import functools
import json
import os
import warnings
from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.arguments import boolean, checked, integer, one_of, optional
from minddata.core.errors import BadFileError
from minddata.core.spec import TensorSpec
from minddata.core.stages import Size
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.any_case import AnyCase
from minddata.datasets.listing.files import existing_folder
from minddata.datasets.listing.written import shortened, with_distinct_names
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources import coco_instances
from minddata.datasets.sources.annotated import (
    BOXES,
    COUNTS,
    FILE_NAME,
    INSTANCES,
    LABELS,
    UPRIGHT_BY_FLAG,
    AnnotatedPhotos,
    decoded_size,
    keypoints_spec,
)
from minddata.datasets.sources.base import FILE_BYTES, IndexedDataset, Path, decoded, names_checksum, read_text
from minddata.datasets.sources.coco_instances import CocoInstances
from minddata.datasets.sources.coco_values import (
    Annotations,
    Lines,
    box_of,
    check_padded_size,
    image_id,
    keypoints_of,
    short_name,
    whole,
)
from minddata.datasets.sources.openers import opens
from minddata.datasets.sources.polygons import unpacked_runs
from minddata.datasets.sources.source import Decrypt
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.objects import FlipPairs

POINTS = TensorSpec("float32", (None, None))
TASKS = {
    "Detection": {"bbox": BOXES, "category_id": COUNTS, "iscrowd": COUNTS},
    "Stuff": {"segmentation": POINTS, "iscrowd": COUNTS},
    "Panoptic": {"bbox": BOXES, "category_id": COUNTS, "iscrowd": COUNTS, "area": COUNTS},
    "Keypoint": {"keypoints": POINTS, "num_keypoints": COUNTS},
    "Captioning": {"captions": TensorSpec(None, (None, 1))},
    "Instances": {"boxes": BOXES, "labels": LABELS, "instances": INSTANCES, "iscrowd": LABELS},
}
ROLES: dict[str, Any] = {
    **{name: name for name in ("image", "boxes", "labels", "instances", "keypoints")},
    **dict.fromkeys(["category_id", "iscrowd", "area", "num_keypoints"], "labels"),
    "bbox": "boxes",
}


class _Image(NamedTuple):
    """One image's entry.

    Jobs store a hash of its pickle (`made_from`), so this class and those in `values` must keep their names and fields.
    """

    name: str
    size: Size | None
    values: tuple[Array | Lines, ...] | CocoInstances | str
    """The image's columns. For "Instances", a string instead says what is wrong with its annotations."""
    identifier: Any


class _Document(NamedTuple):
    path: str
    images: list[_Image]
    classes: dict[str, Any]
    joints: int | None
    flip_pairs: FlipPairs
    former_words: tuple[tuple[str, str], ...]
    options: str
    """The keywords that changed the annotations, as the fingerprint shows them."""


class CocoDataset(IndexedDataset):
    """Column `image`, then the task's columns with one row for each annotation. Boxes are (x, y, width, height).

    Images without annotations are left out. `apply_orientation` says whether photos were annotated upright or as
    stored; by default the sizes in the annotation file tell.

    "Instances" keeps every image, and gives `boxes` (xyxy), `labels`, `instances`, `iscrowd` and `image_id`, and with
    `keypoints=True` also `keypoints`.

    `crowds=False` leaves out the annotations of crowds. `first_label` numbers the categories without gaps from there,
    in the order of their ids.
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
        decrypt: Decrypt | None = None,
        *,
        apply_orientation: bool | None = None,
        keypoints: bool = False,
        crowds: bool = True,
        first_label: int | None = None,
    ) -> None:
        root, task = existing_folder(dataset_dir), checked("task", task, one_of(TASKS))
        has_name_column = checked("extra_metadata", extra_metadata, boolean)
        if checked("keypoints", keypoints, boolean) and task != "Instances":
            raise ValueError('keypoints=True is for task "Instances"')
        first_label = checked("first_label", first_label, optional(integer(0, 2**30)))
        document = _parse(os.fspath(annotation_file), task, keypoints, checked("crowds", crowds, boolean), first_label)
        kind = _CocoInstances if task == "Instances" else _Coco
        rows = decoded(Indexed(kind(root, task, document, has_name_column, decrypt, apply_orientation)), decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


@opens("a COCO file", ".json")
def _from_flags(path: str, images: str | None = None, task: str = "detect", orientation: str | None = None) -> Dataset:
    root, upright = images or os.path.dirname(path) or ".", UPRIGHT_BY_FLAG[orientation]
    data = CocoDataset(root, path, "Instances", shuffle=False, apply_orientation=upright, keypoints=task == "pose")
    return data.project([name for name in data.get_col_names() if name != "instances" or task == "segment"])


class _Coco(AnnotatedPhotos):
    def __init__(
        self,
        root: str,
        task: str,
        document: _Document,
        has_name_column: bool,
        decrypt: Decrypt | None,
        upright: bool | None,
    ) -> None:
        fits_any_size, images = task == "Captioning", document.images
        super().__init__([None if fits_any_size else image.size for image in images], decrypt, fits_any_size or upright)
        self.root, self._document, self.class_indexing = root, document, document.classes
        self._has_name_column, self._any_case = has_name_column, AnyCase()
        self.columns = {"image": FILE_BYTES, **TASKS[task], **self._later_columns()}
        self.columns |= FILE_NAME if has_name_column else {}
        if task != "Stuff":  # In "Stuff", polygons look like run lengths, and so cannot be moved.
            is_ours = task == "Instances"
            box_format: BoxFormat = "xyxy" if is_ours else "xywh"
            self.roles = Roles(ROLES, box_format, document.flip_pairs, allows_fixed_geometry=not is_ours)
        self.former_words = document.former_words
        self.changed_in = 2 if self.former_words and "keypoints" in self.columns else 0
        listing = names_checksum(image.name for image in images)
        self.fingerprint = f"CocoDataset({task}{document.options}, listing {listing})"

    def _later_columns(self) -> dict[str, TensorSpec]:
        return {}

    def path(self, index: int) -> str:
        name = self._document.images[index].name
        path = os.path.join(self.root, name)
        # macOS stores an accent as a character of its own.
        return path if name.isascii() else self._any_case.find(path) or path

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        return [], self._document.images[index]._replace(values=self._values(index))

    def _values(self, index: int) -> Any:
        values: Any = self._document.images[index].values
        return tuple(column.padded(-1) if isinstance(column, Lines) else column for column in values)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        stem = [np.array(os.path.splitext(self._document.images[index].name)[0])] if self._has_name_column else []
        return *self._annotated(index, content), *stem

    def _annotated(self, index: int, content: File) -> tuple[Value, ...]:
        return self.photo(index, content), *map(read_only, self._values(index))


class _CocoInstances(_Coco):
    @functools.cached_property
    def _has_numbered_images(self) -> bool:
        return all(type(image.identifier) is int and abs(image.identifier) < 2**63 for image in self._document.images)

    def _later_columns(self) -> dict[str, TensorSpec]:
        joints = self._document.joints
        keypoints = {} if joints is None else {"keypoints": keypoints_spec(joints)}
        return {"image_id": TensorSpec("int64" if self._has_numbered_images else None, ()), **keypoints}

    def _values(self, index: int) -> Any:
        values = self._document.images[index].values
        return values.with_joints(self._document.joints) if isinstance(values, CocoInstances) else values

    def _annotated(self, index: int, content: File) -> tuple[Value, ...]:
        values, written = self._values(index), self._document.images[index].identifier
        identifier = np.array(written, np.int64) if self._has_numbered_images else np.array(str(written))
        try:
            if not isinstance(values, CocoInstances):
                raise ValueError(values)
            photo = self.photo(index, content, has_annotations=len(values.boxes) > 0)
            return photo, *values.columns(decoded_size(photo), identifier)
        except ValueError as error:
            raise BadFileError(f"in {self._document.path}: {error}") from None


def _parse(path: str, task: str, has_keypoints: bool, crowds: bool, first_label: int | None) -> _Document:
    text, is_instances = read_text(path), task == "Instances"
    where = "the file"  # What an error is about.
    try:
        compact = coco_instances.compacted if is_instances else functools.partial(_compacted, TASKS[task])
        document = json.loads(text, object_hook=compact)
        del text  # The text takes as much memory as all that follows.
        listed = document["images"]
        annotations = document.get("annotations", []) if is_instances else document["annotations"]

        where, categories = "a category", document.get("categories", ())
        labels = None if first_label is None else _without_gaps(categories, first_label)
        classes = _classes([_relabelled(category, "id", labels) for category in categories], task)
        flip_pairs, former_words = coco_instances.flip_pairs(categories), coco_instances.former_words(categories)

        where = "an annotation"
        joints = coco_instances.joint_count(annotations, categories) if has_keypoints else None
        by_image: dict[str, list[Any]] = defaultdict(list)
        for annotation in annotations:
            objects = annotation["segments_info"] if task == "Panoptic" else [annotation]
            kept = (_relabelled(each, "category_id", labels) for each in objects if crowds or not _is_crowd(each))
            by_image[str(image_id(annotation["image_id"]))] += kept
        annotated_ids = len(by_image)

        images: dict[str, _Image] = {}
        for image in listed:
            where = "an image"
            where = short_name("file_name", image["file_name"])
            identifier = str(image_id(image["id"]))
            if identifier in images:
                raise ValueError(f"its id, {identifier}, is that of another image too")
            images[identifier] = _image(image, by_image.pop(identifier, []), task, joints)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: this is not valid JSON: {error}") from None
    except KeyError as error:
        raise ValueError(f'{path}: {where}: {error} is missing, which task "{task}" needs') from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path}: {shortened(where)}: not in COCO's format: {shortened(error)}") from None
    if by_image and len(by_image) == annotated_ids:
        example = shortened(next(iter(by_image)))
        raise ValueError(f"{path}: no annotation's image_id, such as {example}, is an image's id. Write the two alike")
    if not (annotated := [image for image in images.values() if image.values]):
        raise ValueError(f"{path}: no image in it has an annotation")
    if by_image:
        warnings.warn(f"{path}: ignoring the annotations of {len(by_image):,} image(s) it does not list", stacklevel=3)
    options = ", crowds=False" * (not crowds) + f", first_label={first_label}" * (first_label is not None)
    return _Document(path, annotated, classes, joints, flip_pairs, former_words, options)


def _without_gaps(categories: Annotations, first_label: int) -> dict[Any, int]:
    """The label for each category's id."""
    identifiers = {_category_id(category["id"]) for category in categories}
    return {identifier: label for label, identifier in enumerate(sorted(identifiers), first_label)}


def _relabelled(entry: dict[str, Any], field: str, labels: dict[Any, int] | None) -> dict[str, Any]:
    if labels is None or field not in entry:
        return entry
    if (identifier := _category_id(entry[field])) not in labels:
        raise ValueError(f"its category_id, {identifier}, is not among the categories, which first_label numbers")
    entry[field] = labels[identifier]  # A copy of every annotation would double the memory.
    return entry


def _is_crowd(annotation: dict[str, Any]) -> bool:
    """Whether the annotation is of a crowd. One with an invalid `iscrowd` is kept, so that it is reported later."""
    try:
        return whole("iscrowd", annotation.get("iscrowd", 0)) > 0
    except (TypeError, ValueError):
        return False


def _image(entry: dict[str, Any], annotations: Annotations, task: str, joints: int | None) -> _Image:
    size = (int(entry["height"]), int(entry["width"])) if entry.get("height") and entry.get("width") else None
    values: tuple[Array | Lines, ...] | CocoInstances | str = ()
    if task == "Instances":
        values = coco_instances.instances_of(annotations, joints)
    elif annotations:
        values = tuple(_column(column, annotations) for column in TASKS[task])
    return _Image(entry["file_name"].replace("\\", "/"), size, values, image_id(entry["id"]))


def _classes(categories: Annotations, task: str) -> dict[str, Any]:
    """The label for each class name. MindSpore's tasks have a list instead: the label, and for Panoptic `isthing`."""
    named = with_distinct_names((category["name"], _category_id(category["id"])) for category in categories)
    if task == "Instances":
        return dict(named)
    more = ([category["isthing"]] if task == "Panoptic" else [] for category in categories)
    return {name: [label, *own] for (name, label), own in zip(named, more, strict=True)}


def _category_id(written: Any) -> Any:
    """A category's id as an integer, as the rows have it, also where the file says "1" or 1.0."""
    digits = str(written).strip().removesuffix(".0")
    return whole("its id", digits, 32) if digits.isdecimal() else written


def _compacted(columns: Collection[str], entry: dict[str, Any]) -> dict[str, Any]:
    """Shrink each JSON object as it is parsed: a Python float in a list takes eight times a float32's memory."""
    for name in ("segmentation", "keypoints"):
        if name not in columns:
            entry.pop(name, None)
    with contextlib.suppress(TypeError, OverflowError):  # `_column` reports it later, with the image's name.
        if isinstance(polygons := entry.get("segmentation"), list):
            entry["segmentation"] = [array("f", polygon) for polygon in polygons]
        for name in ("bbox", "keypoints", "counts"):
            if isinstance(entry.get(name), list):
                entry[name] = array("f", entry[name])
    return entry


def _column(name: str, annotations: Annotations) -> Array | Lines:
    if name == "bbox":
        return np.array([box_of(annotation["bbox"]) for annotation in annotations], np.float32)
    if name == "captions":
        captions = [str(annotation["caption"]) for annotation in annotations]
        check_padded_size(name, len(captions), max(map(len, captions)))
        return np.array(captions)[:, None]
    if name == "keypoints":
        return _checked_lines(name, [keypoints_of(annotation[name]) for annotation in annotations])
    if name == "segmentation":
        return _checked_lines("polygons", [line for annotation in annotations for line in _lines(annotation[name])])
    written = [annotation.get(name, 0) if name == "iscrowd" else annotation[name] for annotation in annotations]
    return np.array([whole(name, int(each) if name == "area" else each, 32) for each in written], np.uint32)[:, None]


def _checked_lines(name: str, lines: Sequence[Sequence[float] | Array]) -> Lines:
    check_padded_size(name, len(lines), max(map(len, lines), default=0))
    return Lines.of(lines)


def _lines(segmentation: Any) -> Sequence[Sequence[float]]:
    """Polygons, or one line of run lengths."""
    if not isinstance(segmentation, dict):
        return list(segmentation)
    counts = segmentation["counts"]
    return [unpacked_runs(counts) if isinstance(counts, str) else counts]
