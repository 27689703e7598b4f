"""Images with boxes or masks in PASCAL VOC's folders."""

import contextlib
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.arguments import boolean, checked, one_of, optional, text
from minddata.core.errors import BadFileError
from minddata.core.types import Values
from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.classes import Classes, aligned_with_train, check_spellings, numbered, train_sibling
from minddata.datasets.listing.files import existing_folder
from minddata.datasets.listing.voc_layout import VocLayout, layout_of
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import BOXES, COUNTS, FILE_NAME, UPRIGHT_BY_FLAG, AnnotatedPhotos
from minddata.datasets.sources.base import (
    FILE_BYTES,
    IndexedDataset,
    Path,
    check_class_indexing,
    decoded,
    names_checksum,
)
from minddata.datasets.sources.openers import Flags, opens
from minddata.datasets.sources.source import Decrypt
from minddata.datasets.sources.voc_xml import Annotation, parse
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.transforms.values.decode import Decode

TASKS = {
    "Segmentation": {"target": FILE_BYTES},
    "Detection": {"bbox": BOXES, "label": COUNTS, "difficult": COUNTS, "truncate": COUNTS},
}
ROLES = Roles(
    {
        "image": "image",
        "target": "mask",
        "bbox": "boxes",
        **dict.fromkeys(["label", "difficult", "truncate"], "labels"),
    },
    "xywh",
    allows_fixed_geometry=True,
)


class _Object(NamedTuple):
    """One annotated object. Jobs store a hash of its pickle (`made_from`), so it must keep its name and fields."""

    name: str
    box: tuple[float, ...]
    difficult: int
    truncated: int


class VOCDataset(IndexedDataset):
    """Column `image`, then `target` (the mask) or, for "Detection", `bbox`, `label`, `difficult` and `truncate`.

    Boxes are (x, y, width, height), and images without one are left out. Classes are numbered in sorted order among the
    images of all lists, so alike for every `usage`. Without lists in ImageSets, every annotated image is "train".
    `apply_orientation` says whether photos were annotated upright or as stored; by default the sizes of the annotations
    tell. `encoding` overrides the one that the XML files declare.
    """

    def __init__(
        self,
        dataset_dir: Path,
        task: str = "Segmentation",
        usage: str = "train",
        class_indexing: Mapping[str, int] | None = None,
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
        encoding: str | None = None,
    ) -> None:
        root, has_masks = existing_folder(dataset_dir), checked("task", task, one_of(TASKS)) == "Segmentation"
        has_name_column = checked("extra_metadata", extra_metadata, boolean)
        classes = check_class_indexing(class_indexing, 0)
        if classes and has_masks:
            raise ValueError('class_indexing is only for task "Detection"')
        layout = layout_of(root, checked("usage", usage, text), has_masks=has_masks)
        names, encoding = layout.names(usage), checked("encoding", encoding, optional(text))
        parsed, own_classes = {}, classes
        if not has_masks:
            parsed = {name: parse(layout.annotation(name), encoding) for name in names}
            own_classes = classes or numbered(name for own in parsed.values() for name in own.classes)
            names = [name for name in names if _is_row(parsed[name], own_classes)]
        if not names:
            wanted = "image" if has_masks else "image with an object of the classes asked for"
            raise ValueError(f'{layout.lists or layout.root}: "{usage}" names no {wanted}')
        has_given_classes = bool(classes)
        if not (classes or has_masks):
            classes = _classes_of_all_splits(layout, own_classes, parsed, encoding)
            check_spellings(layout.annotations, classes)
        annotations = None if has_masks else [parsed[name] for name in names]
        source = _Voc(layout, names, annotations, classes, has_name_column, decrypt, apply_orientation)
        source.has_given_classes = has_given_classes
        # Saved states hold this checksum, which numbers only this list's classes.
        source.fingerprint = f"VOCDataset({task}, listing {names_checksum([*names, str(own_classes)])})"
        rows = decoded(Indexed(source), decode, ("image", "target") if has_masks else ("image",))
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _is_its_folder(path: str, flags: Flags) -> bool:
    if not (("split" in flags or "task" in flags) and os.path.isdir(path)):
        return False
    if os.path.isdir(os.path.join(path, "JPEGImages")):
        return True
    layouts = (layout_of(path, flags.get("split", "train"), has_masks=has_masks) for has_masks in (False, True))
    return not os.path.isfile(os.path.join(path, "data.yaml")) and any(layout.annotated() for layout in layouts)


@opens("a VOC set", is_asked_for=_is_its_folder)
def _from_flags(
    path: str,
    split: str = "train",
    task: str = "detect",
    class_indexing: Mapping[str, int] | None = None,
    encoding: str | None = None,
    orientation: str | None = None,
) -> Dataset:
    has_masks = checked("--task", task, one_of(("detect", "segment"))) == "segment"
    more: dict[str, Any] = {"apply_orientation": UPRIGHT_BY_FLAG[orientation], "encoding": encoding}
    data = VOCDataset(path, "Segmentation" if has_masks else "Detection", split, class_indexing, shuffle=False, **more)
    return data.map(Decode(mode="index"), "target") if has_masks else data


class _Voc(AnnotatedPhotos):
    """The rows of a VOC set: boxes if there are `annotations`, and otherwise masks."""

    roles = ROLES

    def __init__(
        self,
        layout: VocLayout,
        names: list[str],
        annotations: list[Annotation] | None,
        classes: dict[str, int],
        has_name_column: bool,
        decrypt: Decrypt | None,
        upright: bool | None,
    ) -> None:
        super().__init__([own.size for own in annotations] if annotations else [None] * len(names), decrypt, upright)
        self.root, self._layout, self._names = layout.root, layout, names
        self.class_indexing, self._parsed, self._has_name_column = classes, annotations, has_name_column
        self.columns = {"image": FILE_BYTES, **TASKS["Detection" if annotations else "Segmentation"]}
        self.columns |= FILE_NAME if has_name_column else {}

    def path(self, index: int) -> str:
        return self._layout.photo(self._names[index])

    def _annotation_path(self, index: int) -> str:
        return self._layout.annotation(self._names[index])

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        if not self._parsed:
            return [self._annotation_path(index)], None
        return [], (self._objects(index), self.class_indexing)

    def _objects(self, index: int) -> list[_Object]:
        return list(map(_Object._make, self._parsed[index].objects)) if self._parsed else []

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        name = [np.array(self._names[index])] if self._has_name_column else []
        if not self._parsed:
            return *self.photo_and_mask(index, content, self._annotation_path(index)), *name
        if fault := self._parsed[index].fault:
            raise BadFileError(fault, file=self._annotation_path(index))
        return self.photo(index, content), *_columns(self._objects(index), self.class_indexing or {}), *name


def _is_row(annotation: Annotation, classes: Classes) -> bool:
    return bool(annotation.fault) or not annotation.classes.isdisjoint(classes)


def _classes_of_all_splits(layout: VocLayout, own: Classes, known: Collection[str], encoding: str | None) -> Classes:
    """Class numbers that agree across splits. A set without lists may be one split, beside a training folder."""
    if layout.lists:
        return numbered([*own, *_classes_elsewhere(layout, known, encoding)])

    def classes_at(path: str) -> Classes:
        other = layout_of(existing_folder(path), "train", has_masks=False)
        return numbered(each for name in other.annotated() for each in parse(other.annotation(name), encoding).classes)

    return aligned_with_train(layout.root, own, train_sibling(layout.root, classes_at))


def _classes_elsewhere(layout: VocLayout, known: Collection[str], encoding: str | None) -> set[str]:
    """The classes of the images in the other lists. A damaged file is an error only for the usage that lists it."""
    names: set[str] = set()
    classes: set[str] = set()
    failures = []
    for listing in layout.list_files():
        try:
            names.update(layout.listed(listing))
        except (OSError, ValueError) as error:
            failures.append(str(error))
    for name in names.difference(known):
        try:
            with contextlib.suppress(FileNotFoundError):  # A test set comes without annotations.
                classes |= parse(layout.annotation(name), encoding).classes
        except ValueError as error:
            failures.append(str(error))
    if failures:
        cause = f"numbering the classes without {len(failures):,} file(s) of other lists, such as {min(failures)}"
        warnings.warn(f"VOCDataset: {cause}", stacklevel=4)
    return classes


def _columns(objects: list[_Object], classes: Mapping[str, int]) -> Values:
    objects = [each for each in objects if each.name in classes]
    counts = np.array([(classes[each.name], each.difficult, each.truncated) for each in objects], np.uint32)
    return np.array([each.box for each in objects], np.float32), *counts.T[:, :, None].copy()
