"""Images with a text file of labels each, as Ultralytics and Roboflow lay them out."""

import itertools
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import boolean, checked, one_of, text
from minddata.core.errors import BadFileError
from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.listing.yolo_description import YoloDescription, describe, splits_in
from minddata.datasets.listing.yolo_layout import ImageAndLabels, Split, split_of
from minddata.datasets.roles import Roles
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.annotated import BOXES, CORNERS, INSTANCES, LABELS, decoded_size, keypoints_spec
from minddata.datasets.sources.base import FILE_BYTES, TEXT, IndexedDataset, Path, names_checksum
from minddata.datasets.sources.former import Relisted
from minddata.datasets.sources.openers import Flags, opens
from minddata.datasets.sources.polygons import on_fine_grid, outlined
from minddata.datasets.sources.source import FileSource
from minddata.datasets.sources.yolo_labels import LabelFormat, YoloObject
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.engine.plan.values import File, Value

TASKS = "detect", "segment", "pose", "obb"
VISIBLE = 2
ALL = "all"
YAML_ENDINGS = ".yaml", ".yml"


class YoloDataset(IndexedDataset):
    """Columns `image`, `boxes` (xyxy pixels) and `labels`. Task "segment" adds `instances`, and "pose" `keypoints`.

    Task "obb" adds `corners`, the (n, 4, 2) points of oriented boxes.
    `data` is the set's data.yaml. An image without a label file has no objects. `split="all"` gives the rows of
    train, val and test, with that name in a last column, `split`.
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
        splits = _labelled_splits(file, path, checked("split", split, text))
        description, files = next(iter(splits.values()))
        if task == "pose" and not description.keypoint_shape:
            raise ValueError(f'{path}: task "pose" needs kpt_shape in it, such as [17, 3]')
        if split in splits:
            source = _Yolo(description, files.pairs, task)
            rows: Node = _rows_of(source, task, files)
        else:
            rows = Indexed(
                source := _AllSplits(description, {name: own.pairs for name, (_, own) in splits.items()}, task)
            )
        if checked("decode", decode, boolean):
            rows = Map(rows, [source.roles.decode], "image")
        super().__init__(rows, num_samples, None, shuffle, sampler, num_shards, shard_id)


def _labelled_splits(file: str, path: str, split: str) -> dict[str, tuple[YoloDescription, Split]]:
    def labelled(name: str) -> tuple[YoloDescription, Split]:
        files = split_of(description := describe(file, name))
        _check_labelled(files, f'{path}: "{name}"')
        return description, files

    names = splits_in(file) if split == ALL else [split]
    splits = {name: labelled(name) for name in names if name != "test" or len(names) == 1}
    if "test" in names and "test" not in splits:
        try:
            splits["test"] = labelled("test")
        except ValueError as error:  # Many sets name a test split, but withhold its images or its labels.
            warnings.warn(f'leaving out the split "test": {error}', stacklevel=3)
    return splits


def _check_labelled(files: Split, where: str) -> None:
    """Refuse a split whose label files seem misplaced or misnamed, since its images would pass for background."""
    unlabelled = [pair.image for pair in files.pairs if not pair.labels]
    if min(len(unlabelled), len(files.orphans)) > len(files.pairs) - len(unlabelled):
        raise ValueError(
            f"{where}: most images have no label file, such as {unlabelled[0]}, and most label files have no image, "
            f"such as {files.orphans[0]}. Name each label file after its image, or delete those that are left over"
        )
    if len(unlabelled) == len(files.pairs):
        raise ValueError(
            f"{where}: no image has a label file, which for images/a.jpg is labels/a.txt or images/a.txt. Move the "
            "files there, or add an empty one if all the images are background. Images that were never labelled are "
            "read by ImageFolderDataset"
        )


def _is_its_folder(path: str, flags: Flags) -> bool:
    return ("split" in flags or "task" in flags) and os.path.isfile(os.path.join(path, "data.yaml"))


@opens("a YOLO set", *YAML_ENDINGS, is_asked_for=_is_its_folder, for_all_splits={"split": ALL})
def _from_flags(path: str, split: str = "train", task: str = "detect") -> YoloDataset:
    return YoloDataset(path, split, task=task, shuffle=False)


def _fingerprint(task: str, paths: Iterable[str]) -> str:
    return f"YoloDataset({task}, listing {names_checksum(map(os.path.basename, paths))})"


def _rows_of(source: "_Yolo", task: str, files: Split) -> Indexed:
    """The source's node. Saved states of version 1 count each label file without an image as a row."""
    if not files.former_rows:
        return Indexed(source)
    paths = [*(pair.image for pair in files.pairs), *files.former_rows]
    source.changed_in = 2
    return Relisted(source, (_fingerprint(task, paths), len(paths)))


class _Yolo(FileSource):
    roles: Roles

    def __init__(self, description: YoloDescription, pairs: list[ImageAndLabels], task: str) -> None:
        self._pairs, self._task, self.class_indexing = pairs, task, description.classes
        labels, self._keypoint_shape = frozenset(description.classes.values()), description.keypoint_shape or (0, 0)
        self._format = LabelFormat(task, labels, self._keypoint_shape)
        self._settings = task, hash(labels), self._keypoint_shape
        joints, _ = self._keypoint_shape
        more = {
            "segment": {"instances": INSTANCES},
            "pose": {"keypoints": keypoints_spec(joints)},
            "obb": {"corners": CORNERS},
        }
        self.columns = {"image": FILE_BYTES, "boxes": BOXES, "labels": LABELS, **more.get(task, {})}
        self.roles = Roles.by_name(self.columns, description.flip_pairs)._replace(channels=description.channels)
        self.root = os.path.normpath(description.root)
        if description.channels != 3:
            self.changed_in, self.former_words = 2, ((repr(self.roles.decode), "Decode()"),)
        self.fingerprint = _fingerprint(task, (pair.image for pair in pairs))

    def __len__(self) -> int:
        return len(self._pairs)

    def path(self, index: int) -> str:
        return self._pairs[index].image

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        return list(filter(None, self._pairs[index])), self._settings

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        labels = self._pairs[index].labels
        objects = self._format.read(labels) if labels else []
        try:
            return content, *self._columns(objects, decoded_size(content))
        except ValueError as error:
            raise BadFileError(str(error), file=labels) from None

    def _columns(self, objects: Sequence[YoloObject], size: Size) -> tuple[Value, ...]:
        height, width = size
        frames = np.array([_frame(each.polygon) for each in objects]).reshape(-1, 4)
        boxes = (frames * (width, height, width, height)).astype(np.float32)
        labels = np.array([each.label for each in objects], np.int32)
        if self._task == "segment":
            shares = np.array(list(itertools.chain.from_iterable(each.polygon for each in objects)))
            points = on_fine_grid((shares.reshape(-1, 2) * (width, height)).ravel())
            bounds = itertools.accumulate((len(each.polygon) // 2 for each in objects), initial=0)
            return boxes, labels, outlined([[points[start:stop]] for start, stop in itertools.pairwise(bounds)], size)
        if self._task == "pose":
            points = np.array([each.keypoints for each in objects]).reshape(len(objects), *self._keypoint_shape)
            return boxes, labels, _keypoints(points, size)
        if self._task == "obb":
            corners = np.reshape([each.polygon for each in objects], (-1, 4, 2)) * (width, height)
            return boxes, labels, corners.astype(np.float32)
        return boxes, labels


class _AllSplits(_Yolo):
    def __init__(self, description: YoloDescription, splits: dict[str, list[ImageAndLabels]], task: str) -> None:
        super().__init__(description, [pair for pairs in splits.values() for pair in pairs], task)
        self._splits = [name for name, pairs in splits.items() for _ in pairs]
        self.columns = {**self.columns, "split": TEXT}

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        files, settings = super().made_from(index)
        return files, (settings, self._splits[index])

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return *super().row_with(index, content), np.array(self._splits[index])


def _frame(polygon: list[float]) -> tuple[float, float, float, float]:
    xs, ys = polygon[0::2], polygon[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def _keypoints(points: Array, size: Size) -> Array:
    """Keypoints in pixels. If the file has no visibilities, a point at (0, 0) or outside the image is unmarked."""
    places = points[..., :2]
    if points.shape[-1] == 3:
        visibility = points[..., 2]
    else:
        visibility = np.where(places.any(-1) & (abs(places - 0.5) <= 0.5).all(-1), VISIBLE, 0)
    return np.concatenate([places * size[::-1], visibility[..., None]], -1).astype(np.float32)
