"""Turning what a user names as the source into `Inputs`."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minddata.core.arguments import checked
from minddata.core.names import without_secrets
from minddata.datasets.dataset import Dataset
from minddata.datasets.listing.archived_folders import ArchivedFolder, archive_around, archived_folder
from minddata.datasets.listing.classes import Classes
from minddata.datasets.listing.files import FileList, NoImagesError
from minddata.datasets.listing.picked import names_files
from minddata.datasets.listing.tables.reach import DOWNLOAD_SECONDS, REQUESTS_PER_HOST
from minddata.datasets.listing.tar_index import find_shards, names_shards
from minddata.datasets.listing.trees import tree_of
from minddata.datasets.sources.image_folder import ArchivedClasses, checked_encoding
from minddata.datasets.sources.openers import opener_for
from minddata.datasets.sources.table import text_encoding
from minddata.datasets.steps.indexed import Indexed
from minddata.formats.locations import open_folder, split_query
from minddata.formats.storage import Folder, Location
from minddata.jobs.inputs.annotated_sets import check_is_plain
from minddata.jobs.inputs.arrays import arrays_in
from minddata.jobs.inputs.base import Inputs
from minddata.jobs.inputs.datasets import DatasetInputs
from minddata.jobs.inputs.files import FileInputs, in_folder, in_tars, with_classes
from minddata.jobs.inputs.list_labels import Numbering
from minddata.jobs.inputs.lists import in_pattern, in_python_list, in_text_file

AnySource = Location | Sequence[Location] | Dataset


def list_inputs(
    src: AnySource,
    options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    out: Folder | None = None,
    out_holds_job: bool = False,
) -> Inputs:
    """Open and list `src`. `options` are the command line's source options, by their names in Python.

    If `out` holds a job, its files are left out of the listing.
    """
    if isinstance(src, Dataset):
        return DatasetInputs(src._node, seed)
    if not isinstance(src, str | os.PathLike):
        return in_python_list(src, Numbering(out))
    path, options = os.fspath(src), dict(options or {})
    flip_pairs = options.pop("flip_pairs", None)
    opener = opener_for(path, options)
    kind, read = _reader_for(path)
    kind, flags = (opener.kind, opener.open) if opener else (kind, read)
    if unknown := sorted(set(options).difference(inspect.signature(flags).parameters)):
        raise ValueError(f"--{unknown[0].replace('_', '-')} does not go with {without_secrets(path)}, which is {kind}.")
    if opener:
        inputs: Inputs = DatasetInputs(opener.open(path, **options)._node, seed)
    else:
        inputs = read(path, out, out_holds_job, **options)
    if options.get("task") == "obb" and "corners" not in inputs.schema.roles.values():
        raise ValueError("--task obb is for a YOLO set. Other sources have no oriented boxes.")
    if flip_pairs is not None:
        if "keypoints" not in inputs.schema.roles.values():
            raise ValueError("--flip-pairs is for keypoints, which a YOLO set or a COCO file gives with --task pose.")
        inputs.schema = inputs.schema._replace(flip_pairs=flip_pairs)
    return inputs


def _reader_for(path: str) -> tuple[str, Callable[..., Inputs]]:
    """For a source that has no dataset class: what messages call it, and a reader whose keywords are its flags."""
    if split_query(path)[0].lower().endswith(".txt") and not os.path.isdir(path):
        return "a list of files", _listed
    if not (names_shards(path) or archive_around(path)) and names_files(path):
        return "an image or a pattern for some", _picked
    return "a folder or an archive of images", _pictures


def _listed(
    path: str,
    out: Folder | None,
    out_holds_job: bool,
    as_pictures: bool = False,
    class_indexing: Classes | None = None,
    encoding: str = "utf-8-sig",
    images: str | None = None,
    allow_private: bool = False,
    download_timeout: float = DOWNLOAD_SECONDS,
    requests_per_host: int = REQUESTS_PER_HOST,
) -> Inputs:
    return in_text_file(
        path,
        images,
        checked("encoding", encoding, text_encoding),
        Numbering(out, class_indexing, as_pictures),
        allow_private=allow_private,
        download_timeout=download_timeout,
        requests_per_host=requests_per_host,
    )


def _picked(
    path: str, out: Folder | None, out_holds_job: bool, as_pictures: bool = False, class_indexing: Classes | None = None
) -> Inputs:
    return in_pattern(path, Numbering(out, class_indexing, as_pictures))


def _pictures(
    path: str,
    out: Folder | None,
    out_holds_job: bool,
    as_pictures: bool = False,
    class_indexing: Classes | None = None,
    encoding: str | None = None,
) -> Inputs:
    numbering = Numbering(out, class_indexing, as_pictures)
    is_tar, encoding = names_shards(path), checked_encoding(path, encoding)
    if archive_around(path) and (packed := _packed(path, is_tar, encoding)):
        if not as_pictures:
            check_is_plain(packed.files, packed.tree)
        if not is_tar or len(packed.files.classes) > 1:  # A tar without class folders is a WebDataset shard.
            is_given = as_pictures or bool(class_indexing)
            source = ArchivedClasses(packed, numbering.classes_of(path, packed.files, packed.tree), is_given=is_given)
            source.has_given_classes = bool(class_indexing)
            return DatasetInputs(Indexed(source), 0)
    if encoding:
        raise ValueError(f"--encoding does not go with {path}, which is a WebDataset shard.")
    if is_tar:
        inputs = in_tars(*find_shards(path), as_pictures=as_pictures)
    else:
        inputs = _in_folder(open_folder(path), out if out_holds_job else None, as_pictures=as_pictures)
    if isinstance(files := inputs.paths, FileList):
        tree = tree_of(inputs.folder)
        if not as_pictures:
            check_is_plain(files, tree)
        return with_classes(
            inputs, files, numbering.classes_of(path, files, tree, inputs.folder), is_given=bool(class_indexing)
        )
    if class_indexing:
        raise ValueError(f"class_indexing does not go with the shards in {inputs.location}, which hold no class names.")
    return inputs


def _in_folder(folder: Folder, out: Folder | None, *, as_pictures: bool) -> FileInputs:
    try:
        return in_folder(folder, out, as_pictures=as_pictures)
    except NoImagesError:
        if arrays := arrays_in(folder, out):
            return arrays
        raise


def _packed(path: str, is_tar: bool, encoding: str | None) -> ArchivedFolder | None:
    """The archive as a packed folder, or None for a tar file that is surely a WebDataset shard."""
    if not is_tar:
        return archived_folder(path, None, encoding)
    try:
        packed = archived_folder(path, None, encoding)
    except NoImagesError:
        return None  # A shard without images may hold arrays.
    signs = (".cls",) if len(packed.files.classes) > 1 else (".cls", ".seg.png", ".mask.png")
    return None if any(name.lower().endswith(signs) for name in packed.tree.contents.members) else packed
