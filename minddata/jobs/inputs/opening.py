"""From what a user names as the source to its inputs."""

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.archives import Archive, is_archive
from minddata.datasets.listing.table_rows import PARQUET_ENDINGS
from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.base import FILE_BYTES, names_checksum
from minddata.datasets.sources.coco import CocoDataset
from minddata.datasets.sources.image_folder import ArchivedClasses
from minddata.datasets.sources.segmentation import SegmentationDataset
from minddata.datasets.sources.source import FileSource
from minddata.datasets.sources.table import TableDataset
from minddata.datasets.sources.yolo import YoloDataset
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.formats.locations import open_folder, split_query
from minddata.formats.manifest import Manifest
from minddata.formats.storage import Folder, Location, folders_of
from minddata.jobs.inputs.base import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.inputs.files import in_folder, in_shards

AnySource = Location | Sequence[Location] | Dataset

TABLE_ENDINGS = ".csv", ".tsv", ".jsonl", ".ndjson", *PARQUET_ENDINGS
YAML_ENDINGS = ".yaml", ".yml"
IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages"}
MASK_FOLDERS = {"mask", "masks", "label", "labels", "annotations", "gt", "segmentationclass"}


def list_inputs(
    src: AnySource,
    options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    out: Folder | None = None,
    old: Manifest | None = None,
) -> Inputs:
    """`options` are the command line's, by their names in Python. `out` is left out, and `old` is the job in it."""
    if isinstance(src, Dataset):
        return DatasetInputs(src._node, seed)
    if not isinstance(src, str | os.PathLike):
        return DatasetInputs(Indexed(_Paths(src)), seed)
    path, options = os.fspath(src), options or {}
    opener = _opener(path, options)
    if unknown := sorted(set(options).difference(inspect.signature(opener).parameters if opener else ())):
        raise ValueError(f"--{unknown[0].replace('_', '-')} does not go with {path}, which is {_KINDS[opener]}.")
    if opener:
        return DatasetInputs(opener(path, **options)._node, seed)
    is_tar = names_shards(path)
    # The first release took every tar file for a shard, and its jobs go on that way.
    if is_archive(path) and not (is_tar and old and not old.classes) and (archive := _of_classes(path, is_tar)):
        return DatasetInputs(Indexed(ArchivedClasses(archive, None)), seed)
    if is_tar:
        return in_shards(*find_shards(path))
    inputs = in_folder(open_folder(path), out)
    _warn_of_masks(inputs)
    return inputs


def _opener(path: str, options: Mapping[str, Any]) -> Callable[..., Dataset] | None:
    name = "" if os.path.isdir(path) else split_query(path)[0].lower().rstrip("}")
    if "masks" in options:
        return _segmentation
    if name.endswith(TABLE_ENDINGS) or (name and "image_column" in options):
        return _table
    if name.endswith(".json"):
        return _coco
    is_yolo_folder = os.path.isfile(os.path.join(path, "data.yaml")) and options.keys() & {"split", "task"}
    return _yolo if name.endswith(YAML_ENDINGS) or is_yolo_folder else None


def _table(
    path: str,
    images: str | None = None,
    image_column: str = "image",
    label_column: Sequence[str] = (),
    label_separator: str | None = None,
    column: Sequence[str] = (),
    encoding: str = "utf-8-sig",
) -> Dataset:
    label = label_column[0] if len(label_column) == 1 else label_column
    more: dict[str, Any] = {"label_separator": label_separator, "columns": column, "encoding": encoding}
    return TableDataset(path, images, image=image_column, label=label, shuffle=False, **more)


def _segmentation(path: str, masks: str, mask_suffix: str = "", colors: Any = None) -> Dataset:
    return SegmentationDataset(path, masks, mask_suffix=mask_suffix, colors=colors, shuffle=False)


def _yolo(path: str, split: str = "train", task: str = "detect") -> Dataset:
    return YoloDataset(path, split, task=task, shuffle=False)


def _coco(path: str, images: str | None = None, task: str = "detect") -> Dataset:
    root = images or os.path.dirname(path) or "."
    data = CocoDataset(root, path, "Instances", shuffle=False, keypoints=task == "pose")
    return data.project([name for name in data.get_col_names() if name != "instances" or task == "segment"])


_KINDS: dict[Any, str] = {
    _table: "a table",
    _segmentation: "a folder of images with masks",
    _yolo: "a YOLO set",
    _coco: "a COCO file",
    None: "a folder or an archive of images",
}


def _of_classes(path: str, is_tar: bool) -> Archive | None:
    """None for a tar file that is a WebDataset shard, rather than a packed folder of classes."""
    if not is_tar:
        return Archive(path, None)
    try:
        archive = Archive(path, None)
    except ValueError:
        return None  # It may hold arrays. Reading it as a shard words any error.
    return archive if len(archive.files.classes) > 1 and not archive.has_label_members else None


def _warn_of_masks(inputs: Inputs) -> None:
    folders = {name.lower(): name for name in sorted(folders_of(inputs.paths))}
    for key, masks in folders.items():
        parent, slash, name = key.rpartition("/")
        siblings = (folders.get(parent + slash + other) for other in sorted(IMAGE_FOLDERS))
        if name in MASK_FOLDERS and (images := next(filter(None, siblings), None)):
            images, masks = (f"{inputs.location.rstrip('/')}/{folder}" for folder in (images, masks))
            warnings.warn(
                f"{masks} is taken for a folder of photos, and resizing will blend its labels. If it holds masks, "
                f"name {images} as the source, with --masks {masks}.",
                stacklevel=1,
            )
            return


class _Paths(FileSource):
    def __init__(self, paths: Iterable[Location]) -> None:
        self.columns, self._paths = {"image": FILE_BYTES}, Texts()
        try:
            for path in paths:
                self._paths.append(os.fspath(path))
        except TypeError:
            raise TypeError(
                "the source must be a path, a list of paths or a dataset. Give rows of your own to GeneratorDataset"
            ) from None
        self.fingerprint = f"files (listing {names_checksum(self._paths)})"

    def __len__(self) -> int:
        return len(self._paths)

    def path(self, index: int) -> str:
        return self._paths[index]

    def made_from(self, index: int) -> tuple[Sequence[str], object]:
        return [self.path(index)], None

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        return (content,)
