"""Images with boxes or masks in PASCAL VOC's folders."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from minddata.core.arguments import boolean, checked, one_of, text
from minddata.core.types import Values
from minddata.datasets.files import IMAGE_EXTENSIONS
from minddata.datasets.indexed import Indexed
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers import Shuffle
from minddata.datasets.sources.annotated import AnnotatedPhotos, Size
from minddata.datasets.sources.base import (
    FILE_BYTES,
    IndexedDataset,
    Path,
    check_class_indexing,
    decoded,
    existing_folder,
    names_checksum,
    read_index,
    read_text,
)
from minddata.datasets.sources.coco import BOXES, COUNTS, FILE_NAME
from minddata.datasets.spans import Row

TASKS = {
    "Segmentation": {"target": FILE_BYTES},
    "Detection": {"bbox": BOXES, "label": COUNTS, "difficult": COUNTS, "truncate": COUNTS},
}
FLAGS = {"": 0, "0": 0, "false": 0, "unspecified": 0, "1": 1, "true": 1}


class _Object(NamedTuple):
    name: str
    box: tuple[float, ...]
    difficult: int
    truncated: int


class VOCDataset(IndexedDataset):
    """Column `image`, then `target` (the mask) or, for "Detection", `bbox`, `label`, `difficult` and `truncate`.

    Boxes are (x, y, width, height), and images without one are left out. `apply_orientation` says whether photos were
    annotated upright or as stored; by default the sizes of the annotations tell.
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
        decrypt: Callable[[str], bytes] | None = None,
        *,
        apply_orientation: bool | None = None,
    ) -> None:
        root, has_masks = existing_folder(dataset_dir), checked("task", task, one_of(TASKS)) == "Segmentation"
        named, classes = checked("extra_metadata", extra_metadata, boolean), check_class_indexing(class_indexing, 0)
        if classes and has_masks:
            raise ValueError('class_indexing is only for task "Detection"')
        listing = os.path.join(root, "ImageSets", task if has_masks else "Main", checked("usage", usage, text) + ".txt")
        names = list(filter(None, map(str.strip, read_text(listing).splitlines())))
        parsed = {} if has_masks else {name: _parse(os.path.join(root, "Annotations", f"{name}.xml")) for name in names}
        found = sorted({thing.name for _, things in parsed.values() for thing in things})
        classes = classes or {name: label for label, name in enumerate(found)}
        names = [name for name in names if has_masks or any(thing.name in classes for thing in parsed[name][1])]
        if not names:
            raise ValueError(
                f"{listing}: it names no image{'' if has_masks else ' with an object of the classes asked for'}"
            )
        photos = AnnotatedPhotos(decrypt, apply_orientation)

        def read(index: int) -> Row:
            name = names[index]
            path = _photo_path(os.path.join(root, "JPEGImages", name))
            if has_masks:
                values: Values = photos.read_with_mask(path, os.path.join(root, "SegmentationClass", f"{name}.png"))
            else:
                values = photos.read(path, parsed[name][0]), *_columns(parsed[name][1], classes)
            return Row((*values, np.array(name)) if named else values, path)

        columns = {"image": FILE_BYTES, **TASKS[task], **(FILE_NAME if named else {})}
        description = f"VOCDataset({task}, listing {names_checksum([*names, str(classes)])})"
        encoded = Indexed(description, columns, len(names), read, classes)
        rows = decoded(encoded, decode, ("image", "target") if has_masks else ("image",))
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _photo_path(stem: str) -> str:
    paths = (f"{stem}.{spelling}" for extension in IMAGE_EXTENSIONS for spelling in (extension, extension.upper()))
    return next(filter(os.path.exists, paths), f"{stem}.jpg")


def _parse(path: str) -> tuple[Size | None, list[_Object]]:
    data = read_index(path).tobytes()
    try:
        root = ElementTree.fromstring(data)
        things = list(map(_object, root.findall("object")))
        height, width = (int(float((root.findtext(f"size/{side}") or "").strip() or 0)) for side in ("height", "width"))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{path}: this is not valid XML, or not in the encoding that it names: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None
    return (height, width) if height and width else None, things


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


def _columns(things: list[_Object], classes: Mapping[str, int]) -> Values:
    things = [thing for thing in things if thing.name in classes]
    counts = np.array([(classes[thing.name], thing.difficult, thing.truncated) for thing in things], np.uint32)
    return np.array([thing.box for thing in things], np.float32), *counts.T[:, :, None].copy()
