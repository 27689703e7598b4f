"""From what a user names as the source to its inputs."""

import inspect
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.archives import Archive, is_archive
from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.datasets.listing.texts import Texts
from minddata.datasets.sources.base import FILE_BYTES, names_checksum
from minddata.datasets.sources.image_folder import ArchivedClasses
from minddata.datasets.sources.openers import opener_for
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.formats.locations import open_folder
from minddata.formats.storage import Folder, Location, folders_of
from minddata.jobs.inputs.base import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.inputs.files import in_folder, in_tars

AnySource = Location | Sequence[Location] | Dataset

IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages"}
MASK_FOLDERS = {"mask", "masks", "label", "labels", "annotations", "gt", "segmentationclass"}


def list_inputs(
    src: AnySource,
    options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    out: Folder | None = None,
) -> Inputs:
    """`options` are the command line's, by their names in Python. `out` is left out."""
    if isinstance(src, Dataset):
        return DatasetInputs(src._node, seed)
    if not isinstance(src, str | os.PathLike):
        return DatasetInputs(Indexed(_Paths(src)), seed)
    path, options = os.fspath(src), options or {}
    opener = opener_for(path, options)
    if unknown := sorted(set(options).difference(inspect.signature(opener.open).parameters if opener else ())):
        kind = opener.kind if opener else "a folder or an archive of images"
        raise ValueError(f"--{unknown[0].replace('_', '-')} does not go with {path}, which is {kind}.")
    if opener:
        return DatasetInputs(opener.open(path, **options)._node, seed)
    is_tar = names_shards(path)
    if is_archive(path) and (archive := _of_classes(path, is_tar)):
        return DatasetInputs(Indexed(ArchivedClasses(archive, None)), seed)
    if is_tar:
        return in_tars(*find_shards(path))
    inputs = in_folder(open_folder(path), out)
    _warn_of_masks(inputs)
    return inputs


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
