"""What the YOLO and the COCO format share: pictures under `images/`, and an entry with each one's split and objects."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from minddata.core.errors import DataError
from minddata.core.misuse import MisuseError
from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.formats.layouts.base import SampleInfo
from minddata.formats.layouts.encodings import PICTURES
from minddata.formats.layouts.mirrored import Mirrored
from minddata.formats.manifest import Manifest, Record
from minddata.formats.schema import SPLITS
from minddata.transforms.annotations.boxes import to_corners
from minddata.transforms.annotations.instances import Instances

_UNFIT_FOR_A_LIST = re.compile("[\\\\\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")


class RowObjects(NamedTuple):
    size: Size
    boxes: Array
    """The boxes as (left, top, right, bottom) in pixels, clipped to the image."""
    labels: list[int]
    crowds: list[bool]
    instances: Instances | None
    keypoints: Array | None
    corners: Array | None


class AnnotatedSet(Mirrored):
    encodings = PICTURES
    is_annotated_set = True
    name: ClassVar[str]

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self._split = manifest.split
        labels = ((label[0] if isinstance(label, list) else label, name) for name, label in self.classes.items())
        self.class_names: dict[int, str] = dict(sorted(pair for pair in labels if isinstance(pair[0], int)))

    def check(self) -> None:
        if self.schema.column_with("mask") or self.schema.column_with("target"):
            raise ValueError(f"the {self.name} format holds objects, and no mask of the whole image. Use png or jpg.")
        if not (self.schema.column_with("boxes") and self.schema.column_with("labels") and self.class_names):
            raise ValueError(
                f"the {self.name} format needs boxes with named classes, as a YOLO, COCO or VOC set has them. "
                "For pictures without boxes, use jpg, png or webp."
            )

    def below_folder(self, path: str) -> str:
        """Also drop folders named "images", because YOLO's tools swap the last such folder for "labels"."""
        *folders, name = _UNFIT_FOR_A_LIST.sub("_", super().below_folder(path)).split("/")
        return "/".join([*(folder for folder in folders if folder != "images"), name])

    def files_of(self, sample: SampleInfo) -> list[str]:
        return [f"images/{self.own_name(sample)}"]

    def entry(self, row: Sequence[Any]) -> str:
        values = dict(zip(self.schema.others, row[1:], strict=True))
        split = str(values.pop("split", self._split))
        if split not in SPLITS:
            cause = f'its split is "{split}", but the {self.name} format knows only {", ".join(SPLITS)}. Rename it'
            raise DataError(cause) from MisuseError(cause)
        return json.dumps({"split": split, **self.described(self._objects(values, row[0].shape[:2]), values)})

    def described(self, objects: RowObjects, further: Mapping[str, Array]) -> dict[str, Any]:
        """A row's entry. `further` are its columns that are not among the objects' fields."""
        raise NotImplementedError

    def entries(self, records: Iterable[Record]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each row's picture file and parsed entry."""
        for record in records:
            for extent, entry in zip(self.extents(record), record.entries, strict=True):
                yield record.files[extent.file].name, json.loads(entry)

    def _objects(self, values: dict[str, Any], size: Size) -> RowObjects:
        """The row's objects. Their columns are removed from `values`."""

        def take(role: str) -> Any:
            return values.pop(self.schema.column_with(role) or "", None)

        boxes = to_corners(take("boxes"), self.schema.box_format, size).clip(0, size[::-1] * 2)
        labels = take("labels").reshape(-1).tolist()
        if unnamed := set(labels).difference(self.class_names):
            raise DataError(f"an object has the label {min(unnamed)}, which no class has. Add that class to the set")
        crowds = (values.pop("iscrowd").reshape(-1) > 0).tolist() if "iscrowd" in values else [False] * len(labels)
        masks = take("instances")
        instances = None if masks is None else Instances.of(masks)
        return RowObjects(size, boxes, labels, crowds, instances, take("keypoints"), take("corners"))
