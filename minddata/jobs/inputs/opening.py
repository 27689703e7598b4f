"""From what a user names as the source to its inputs."""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from minddata.core.names import without_secrets
from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.archived_folders import ArchivedFolder, archive_around, archived_folder
from minddata.datasets.listing.classes import Classes, folder_classes, numbered
from minddata.datasets.listing.files import FileList, NoImagesError
from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.datasets.listing.texts import Texts
from minddata.datasets.listing.trees import Tree, tree_of
from minddata.datasets.sources.base import FILE_BYTES, names_checksum
from minddata.datasets.sources.image_folder import ArchivedClasses, checked_encoding
from minddata.datasets.sources.openers import opener_for
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value
from minddata.formats.locations import is_within, open_folder, real_location
from minddata.formats.storage import Folder, Location
from minddata.jobs.inputs.annotated_sets import check_is_plain
from minddata.jobs.inputs.base import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.inputs.files import in_folder, in_tars, with_classes

AnySource = Location | Sequence[Location] | Dataset


def list_inputs(
    src: AnySource,
    options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    out: Folder | None = None,
    out_holds_job: bool = False,
) -> Inputs:
    """`options` are the command line's, by their names in Python. `out` is left out if it holds a job."""
    if isinstance(src, Dataset):
        return DatasetInputs(src._node, seed)
    if not isinstance(src, str | os.PathLike):
        return DatasetInputs(Indexed(_Paths(src)), seed)
    path, options = os.fspath(src), dict(options or {})
    flip_pairs = options.pop("flip_pairs", None)
    opener = opener_for(path, options)
    flags = inspect.signature(opener.open if opener else _pictures).parameters
    if unknown := sorted(set(options).difference(flags)):
        kind = opener.kind if opener else "a folder or an archive of images"
        raise ValueError(f"--{unknown[0].replace('_', '-')} does not go with {without_secrets(path)}, which is {kind}.")
    if opener:
        inputs: Inputs = DatasetInputs(opener.open(path, **options)._node, seed)
    else:
        inputs = _pictures(path, out, out_holds_job, seed, **options)
    if options.get("task") == "obb" and "corners" not in inputs.schema.roles.values():
        raise ValueError("--task obb is for a YOLO set. Other sources have no oriented boxes.")
    if flip_pairs is not None:
        if "keypoints" not in inputs.schema.roles.values():
            raise ValueError("--flip-pairs is for keypoints, which a YOLO set or a COCO file gives with --task pose.")
        inputs.schema = inputs.schema._replace(flip_pairs=flip_pairs)
    return inputs


def _pictures(
    path: str,
    out: Folder | None,
    out_holds_job: bool,
    seed: int,
    as_pictures: bool = False,
    class_indexing: Classes | None = None,
    encoding: str | None = None,
) -> Inputs:
    """`as_pictures` takes the folders that hold images for the classes, whatever they are called and lie beside."""

    def classes_of(files: FileList, tree: Tree, no_class: str = "") -> Classes:
        if as_pictures and not class_indexing:
            return numbered(files.classes, os.fsencode)
        return folder_classes(path, files, tree, class_indexing or {}, no_class=no_class)

    is_tar, encoding = names_shards(path), checked_encoding(path, encoding)
    if archive_around(path) and (packed := _packed(path, is_tar, encoding)):
        if not as_pictures:
            check_is_plain(packed.files, packed.tree)
        if not is_tar or len(packed.files.classes) > 1:  # A tar without class folders is a WebDataset shard.
            is_given = as_pictures or bool(class_indexing)
            source = ArchivedClasses(packed, classes_of(packed.files, packed.tree), is_given=is_given)
            source.has_given_classes = bool(class_indexing)
            return DatasetInputs(Indexed(source), seed)
    if encoding:
        raise ValueError(f"--encoding does not go with {path}, which is a WebDataset shard.")
    if is_tar:
        inputs = in_tars(*find_shards(path), as_pictures=as_pictures)
    else:
        inputs = in_folder(open_folder(path), out if out_holds_job else None, as_pictures=as_pictures)
    if isinstance(files := inputs.paths, FileList):
        tree = tree_of(inputs.folder)
        if not as_pictures:
            check_is_plain(files, tree)
        return with_classes(
            inputs, files, classes_of(files, tree, _leading_to(out, inputs.folder)), is_given=bool(class_indexing)
        )
    if class_indexing:
        raise ValueError(f"class_indexing does not go with the shards in {inputs.location}, which hold no class names.")
    return inputs


def _packed(path: str, is_tar: bool, encoding: str | None) -> ArchivedFolder | None:
    """None for a tar file that is surely a WebDataset shard, rather than a packed folder."""
    if not is_tar:
        return archived_folder(path, None, encoding)
    try:
        packed = archived_folder(path, None, encoding)
    except NoImagesError:
        return None  # It may hold arrays.
    return None if any(name.lower().endswith(".cls") for name in packed.tree.contents.members) else packed


def _leading_to(out: Folder | None, source: Folder) -> str:
    """The source's subfolder that is or holds `out`, if any."""
    if not (out and is_within(out, "", source)):
        return ""
    return real_location(out, "").removeprefix(f"{real_location(source, '')}/").partition("/")[0]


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
