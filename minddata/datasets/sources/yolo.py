"""Images with a text file of labels each, as Ultralytics and Roboflow lay them out."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.arguments import checked, one_of, text
from minddata.core.errors import BadFileError
from minddata.core.stages import Size
from minddata.core.types import Array, Values
from minddata.datasets.listing.yolo_layout import Description, Pair, describe, pairs_in
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import BOXES, INSTANCES, LABELS, decoded_size, keypoints_spec
from minddata.datasets.sources.base import FILE_BYTES, IndexedDataset, Path, decoded, names_checksum
from minddata.datasets.sources.openers import Flags, opens
from minddata.datasets.sources.polygons import instance_masks, on_fine_grid, polygon_turns
from minddata.datasets.sources.source import FileSource, read_file
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value

TASKS = "detect", "segment", "pose"
MAX_LABEL_BYTES = 16 << 20
LOWEST, HIGHEST = -1, 2
"""A share of the image may reach outside it. Beyond this it is surely a number of pixels."""
VISIBLE = 2
YAML_ENDINGS = ".yaml", ".yml"


class _Object(NamedTuple):
    """In shares of the image. A box is a polygon of its four corners."""

    label: int
    polygon: list[float]
    keypoints: list[float]


class YoloDataset(IndexedDataset):
    """Columns `image`, `boxes` (xyxy pixels) and `labels`. Task "segment" adds `instances`, and "pose" `keypoints`.

    `data` is the set's data.yaml. An image without a label file has no objects.
    """

    def __init__(
        self,
        data: Path,
        split: str = "train",
        *,
        task: str = "detect",
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        path, task = os.fspath(data), checked("task", task, one_of(TASKS))
        file = os.path.join(path, "data.yaml") if os.path.isdir(path) else path
        description = describe(file, checked("split", split, text))
        if task == "pose" and not description.keypoint_shape:
            raise ValueError(f'{path}: task "pose" needs kpt_shape in it, such as [17, 3]')
        pairs = pairs_in(description)
        if not any(pair.labels for pair in pairs):
            raise ValueError(
                f'{path}: no image of "{split}" has a label file, which for images/a.jpg is labels/a.txt or '
                "images/a.txt. Move the files there, or add an empty one if all the images are background. Images "
                "that were never labelled are read by ImageFolderDataset"
            )
        rows = decoded(Indexed(_Yolo(description, pairs, task)), decode)
        super().__init__(rows, num_samples, None, shuffle, sampler, num_shards, shard_id)


def _is_its_folder(path: str, flags: Flags) -> bool:
    return ("split" in flags or "task" in flags) and os.path.isfile(os.path.join(path, "data.yaml"))


@opens("a YOLO set", *YAML_ENDINGS, is_asked_for=_is_its_folder)
def _from_flags(path: str, split: str = "train", task: str = "detect") -> YoloDataset:
    return YoloDataset(path, split, task=task, shuffle=False)


class _Yolo(FileSource):
    def __init__(self, description: Description, pairs: list[Pair], task: str) -> None:
        self._pairs, self._task, self.class_indexing = pairs, task, description.classes
        self._labels, self._keypoint_shape = (
            frozenset(description.classes.values()),
            description.keypoint_shape or (0, 0),
        )
        self._settings = task, hash(self._labels), self._keypoint_shape
        joints, _ = self._keypoint_shape
        more = {"segment": {"instances": INSTANCES}, "pose": {"keypoints": keypoints_spec(joints)}}
        self.columns = {"image": FILE_BYTES, "boxes": BOXES, "labels": LABELS, **more.get(task, {})}
        self.roles, self.root = Roles.by_name(self.columns, description.flip_pairs), os.path.normpath(description.root)
        names = (os.path.basename(self.path(index)) for index in range(len(pairs)))
        self.fingerprint = f"YoloDataset({task}, listing {names_checksum(names)})"

    def __len__(self) -> int:
        return len(self._pairs)

    def path(self, index: int) -> str:
        image, labels = self._pairs[index]
        return image or labels or ""

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        return list(filter(None, self._pairs[index])), self._settings

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        image, labels = self._pairs[index]
        if not image:
            raise BadFileError("this label file has no image of its name", file=labels)
        objects = []
        for number, line in enumerate(_lines(labels) if labels else (), 1):
            try:
                if words := line.split():
                    objects.append(self._object(words))
            except ValueError as error:
                raise BadFileError(f"line {number}: {error}", file=labels) from None
        try:
            return content, *self._columns(objects, decoded_size(content))
        except ValueError as error:
            raise BadFileError(str(error), file=labels) from None

    def _object(self, words: list[str]) -> _Object:
        try:
            label, *values = map(float, words)
        except ValueError:
            raise ValueError(f"expected numbers with spaces between them, but got {' '.join(words)[:60]!r}") from None
        if label not in self._labels:
            raise ValueError(f"class {words[0]} is not one of the {len(self._labels)} in names, which count from 0")
        joints, dimensions = self._keypoint_shape
        is_pose = joints and len(values) == 4 + joints * dimensions
        if not is_pose and (self._task == "pose" or len(values) < 4 or len(values) % 2):
            pose = f"a box and {joints} x {dimensions} for keypoints"
            wanted = pose if joints else "a box of 4, or a polygon of 6 or more"
            raise ValueError(f"after the class come {len(values)} numbers, which is not {wanted}")
        shape, points = (values[:4], values[4:]) if is_pose else (values, [])
        places = shape + (points[0::dimensions] + points[1::dimensions] if points else [])
        if (odd := next((value for value in places if not LOWEST <= value <= HIGHEST), None)) is not None:
            raise ValueError(f"{odd:g} is no share of the image. Divide pixels by its width and height")
        if len(shape) > 4:
            return _Object(int(label), shape, points)
        x, y, width, height = shape
        if min(width, height) < 0:
            raise ValueError("the box has a negative width or height")
        left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return _Object(int(label), [left, top, right, top, right, bottom, left, bottom], points)

    def _columns(self, objects: Sequence[_Object], size: Size) -> Values:
        height, width = size
        frames = np.array([_frame(each.polygon) for each in objects]).reshape(-1, 4)
        boxes = (frames * (width, height, width, height)).astype(np.float32)
        labels = np.array([each.label for each in objects], np.int32)
        if self._task == "segment":
            polygons = (on_fine_grid((np.reshape(each.polygon, (-1, 2)) * (width, height)).ravel()) for each in objects)
            return boxes, labels, instance_masks([[polygon_turns(polygon, size)] for polygon in polygons], size)
        if self._task == "pose":
            points = np.array([each.keypoints for each in objects]).reshape(len(objects), *self._keypoint_shape)
            return boxes, labels, _keypoints(points, size)
        return boxes, labels


def _frame(polygon: list[float]) -> tuple[float, float, float, float]:
    xs, ys = polygon[0::2], polygon[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def _keypoints(points: Array, size: Size) -> Array:
    """Without a visibility, a point at (0, 0) or outside the image is one that was not marked."""
    places = points[..., :2]
    if points.shape[-1] == 3:
        visibility = points[..., 2]
    else:
        visibility = np.where(places.any(-1) & (abs(places - 0.5) <= 0.5).all(-1), VISIBLE, 0)
    return np.concatenate([places * size[::-1], visibility[..., None]], -1).astype(np.float32)


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            is_large = os.fstat(file.fileno()).st_size > MAX_LABEL_BYTES
            content = file.read(MAX_LABEL_BYTES + 1 if is_large else -1)  # A limit is allocated in full.
    except OSError:
        content = read_file(path).tobytes()  # It words the error.
    if len(content) > MAX_LABEL_BYTES:
        raise BadFileError(f"it is over {MAX_LABEL_BYTES >> 20} MiB, too large for a label file", file=path)
    try:
        return content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise BadFileError(f"byte {error.start} is not UTF-8 text. Save the file as UTF-8", file=path) from None
