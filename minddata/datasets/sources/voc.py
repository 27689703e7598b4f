"""Images with boxes or masks in PASCAL VOC's folders."""

import glob
import os
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from minddata.core.arguments import boolean, checked, one_of, optional, text
from minddata.core.stages import Size
from minddata.core.types import Values
from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.classes import numbered
from minddata.datasets.listing.files import IMAGE_EXTENSIONS, existing_folder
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
    read_required,
    read_text,
)
from minddata.datasets.sources.openers import Flags, opens
from minddata.datasets.sources.source import Decrypt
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
FLAGS = {"": 0, "0": 0, "false": 0, "unspecified": 0, "1": 1, "true": 1}
DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
FLAGGED_NAME = re.compile(r"(.+?)\s+(?:-1|0|1)")
"""A line of a list such as cat_train.txt, which says after each name whether that image shows a cat."""


class _Object(NamedTuple):
    """Jobs store a hash of its pickle (`made_from`), so its name and its fields stay."""

    name: str
    box: tuple[float, ...]
    difficult: int
    truncated: int


class _Annotation(NamedTuple):
    size: Size | None
    objects: list[_Object]


class VOCDataset(IndexedDataset):
    """Column `image`, then `target` (the mask) or, for "Detection", `bbox`, `label`, `difficult` and `truncate`.

    Boxes are (x, y, width, height), and images without one are left out. Classes are numbered in sorted order among the
    images of all lists, so alike for every `usage`. `apply_orientation` says whether photos were annotated upright or
    as stored; by default the sizes of the annotations tell. `encoding` overrides the one that the XML files declare.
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
        named, classes = checked("extra_metadata", extra_metadata, boolean), check_class_indexing(class_indexing, 0)
        if classes and has_masks:
            raise ValueError('class_indexing is only for task "Detection"')
        listing = os.path.join(root, "ImageSets", task if has_masks else "Main", checked("usage", usage, text) + ".txt")
        names, encoding = _listed(root, listing), checked("encoding", encoding, optional(text))
        parsed, own_classes = {}, classes
        if not has_masks:
            parsed = {name: _parse(_xml_path(root, name), encoding) for name in names}
            own_classes = classes or numbered(each.name for own in parsed.values() for each in own.objects)
            names = [name for name in names if any(each.name in own_classes for each in parsed[name].objects)]
        if not names:
            wanted = "image" if has_masks else "image with an object of the classes asked for"
            raise ValueError(f"{listing}: it names no {wanted}")
        has_given_classes = bool(classes)
        if not (classes or has_masks):
            classes = numbered([*own_classes, *_classes_elsewhere(root, parsed, encoding)])
        annotations = None if has_masks else [parsed[name] for name in names]
        source = _Voc(root, names, annotations, classes, named, decrypt, apply_orientation)
        source.has_given_classes = has_given_classes
        # Stored iterator states hold this checksum, which knows only this list's classes.
        source.fingerprint = f"VOCDataset({task}, listing {names_checksum([*names, str(own_classes)])})"
        rows = decoded(Indexed(source), decode, ("image", "target") if has_masks else ("image",))
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _is_its_folder(path: str, flags: Flags) -> bool:
    return ("split" in flags or "task" in flags) and os.path.isdir(os.path.join(path, "JPEGImages"))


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
    """Without `annotations`, it has masks."""

    roles = ROLES

    def __init__(
        self,
        root: str,
        names: list[str],
        annotations: list[_Annotation] | None,
        classes: dict[str, int],
        named: bool,
        decrypt: Decrypt | None,
        upright: bool | None,
    ) -> None:
        super().__init__([own.size for own in annotations] if annotations else [None] * len(names), decrypt, upright)
        self.root, self._names, self._named, self.class_indexing = root, names, named, classes
        self._objects = [own.objects for own in annotations or ()]
        self.columns = {"image": FILE_BYTES, **TASKS["Detection" if annotations else "Segmentation"]}
        self.columns |= FILE_NAME if named else {}

    def path(self, index: int) -> str:
        return _photo_path(self.root, self._names[index])

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        return ([], (self._objects[index], self.class_indexing)) if self._objects else ([self._mask_path(index)], None)

    def _mask_path(self, index: int) -> str:
        return os.path.join(self.root, "SegmentationClass", f"{self._names[index]}.png")

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        name = [np.array(self._names[index])] if self._named else []
        if self._objects:
            return self.photo(index, content), *_columns(self._objects[index], self.class_indexing or {}), *name
        return *self.photo_and_mask(index, content, self._mask_path(index)), *name


def _photo_path(root: str, name: str) -> str:
    stem = os.path.join(root, "JPEGImages", name)
    paths = (f"{stem}.{spelling}" for extension in IMAGE_EXTENSIONS for spelling in (extension, extension.upper()))
    return next(filter(os.path.exists, paths), f"{stem}.jpg")


def _xml_path(root: str, name: str) -> str:
    return os.path.join(root, "Annotations", f"{name}.xml")


def _listed(root: str, listing: str) -> list[str]:
    lines = list(filter(None, map(str.strip, read_text(listing).splitlines())))
    names = [flagged[1] for flagged in map(FLAGGED_NAME.fullmatch, lines) if flagged]
    # "photo 1" may also be a whole name.
    has_flags = lines and len(names) == len(lines) and not os.path.exists(_photo_path(root, lines[0]))
    return names if has_flags else lines


def _classes_elsewhere(root: str, known: Collection[str], encoding: str | None) -> set[str]:
    """Those of the images in the other lists. A damaged file is an error only for the usage that lists it."""
    names: set[str] = set()
    classes: set[str] = set()
    failures = []
    for listing in glob.glob(os.path.join(glob.escape(root), "ImageSets", "Main", "*.txt")):
        try:
            names.update(_listed(root, listing))
        except (OSError, ValueError) as error:
            failures.append(str(error))
    for path in (_xml_path(root, name) for name in names.difference(known)):
        try:
            classes.update((tag.text or "").strip() for tag in _xml(path, encoding).findall("object/name"))
        except FileNotFoundError:
            continue  # A test set comes without annotations.
        except ValueError as error:
            failures.append(str(error))
    if failures:
        cause = f"numbering the classes without {len(failures):,} file(s) of other lists, such as {min(failures)}"
        warnings.warn(f"VOCDataset: {cause}", stacklevel=3)
    return classes - {""}


def _xml(path: str, encoding: str | None) -> ElementTree.Element:
    data = read_required(path).tobytes()
    if not encoding and (declared := DECLARED_ENCODING.match(data)):
        encoding = declared[1].decode()  # The parser itself knows no Chinese, Japanese or Korean encoding.
    try:
        return ElementTree.fromstring(data.decode(encoding) if encoding else data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(
            f"{path}: this is not valid XML, or not in {encoding or 'UTF-8'}: {error}. For files in another encoding, "
            'pass its name, such as encoding="gbk"'
        ) from None


def _parse(path: str, encoding: str | None) -> _Annotation:
    root = _xml(path, encoding)
    try:
        objects = list(map(_object, root.findall("object")))
        height, width = (int(float((root.findtext(f"size/{side}") or "").strip() or 0)) for side in ("height", "width"))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None
    return _Annotation((height, width) if height and width else None, objects)


def _object(element: ElementTree.Element) -> _Object:
    def field(name: str, required: bool = True) -> str:
        if not (value := (element.findtext(name) or "").strip()) and required:
            raise ValueError(f"an object has no <{name}>")
        return value

    left, top, right, bottom = (np.float32(field(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax"))
    if not (left <= right and top <= bottom):
        raise ValueError(f'the box of a "{field("name")}" ends before it starts: {left}, {top} to {right}, {bottom}')
    flags = [field(name, required=False).lower() for name in ("difficult", "truncated")]
    box = tuple(map(float, (left, top, right - left, bottom - top)))
    return _Object(field("name"), box, *(FLAGS[flag] if flag in FLAGS else abs(int(flag)) for flag in flags))


def _columns(objects: list[_Object], classes: Mapping[str, int]) -> Values:
    objects = [each for each in objects if each.name in classes]
    counts = np.array([(classes[each.name], each.difficult, each.truncated) for each in objects], np.uint32)
    return np.array([each.box for each in objects], np.float32), *counts.T[:, :, None].copy()
