"""Images in one folder per class."""

import functools
import os
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.datasets.files import FileList, list_images
from minddata.datasets.indexed import Indexed
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers import Shuffle
from minddata.datasets.sources.base import (
    FILE_BYTES,
    LABEL,
    IndexedDataset,
    by_label,
    check_class_indexing,
    decoded,
    read_file,
)
from minddata.datasets.spans import Row, read_only


class ImageFolderDataset(IndexedDataset):
    """Columns `image` (the file's bytes, or pixels with `decode`) and `label` (int32). Shuffles unless told not to.

    Classes are the first-level folders that hold images, at any depth, in sorted order. `class_indexing` picks and
    labels them instead. In a folder without classes every label is -1.
    """

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        files = list_images(dataset_dir, extensions or None)
        classes = _classes(files, class_indexing)
        places, labels = _labelled(files, classes)
        read = functools.partial(_read, os.path.join(files.root, ""), files, places, read_only(labels), decrypt)
        listing = zlib.crc32(files.paths.data, zlib.crc32(labels.astype("<i4").data))
        description = f"ImageFolderDataset (listing {listing:08x})"
        columns = {"image": FILE_BYTES, "label": LABEL}
        rows = decoded(Indexed(description, columns, len(places), read, classes, by_label(labels)), decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _read(prefix: str, files: FileList, places: Array, labels: Array, decrypt: Any, index: int) -> Row:
    path = prefix + files[places.item(index)]
    return Row((read_file(path, decrypt), labels[index, ...]), path)


def _classes(files: FileList, class_indexing: Mapping[str, int] | None) -> dict[str, int]:
    if not (chosen := check_class_indexing(class_indexing)):
        return {name: label for label, name in enumerate(files.classes)}
    if missing := sorted(set(chosen) - set(files.classes)):
        raise ValueError(
            f"class_indexing: {files.root} has no folder with images named {', '.join(map(repr, missing))}"
        )
    return chosen


def _labelled(files: FileList, classes: Mapping[str, int]) -> tuple[Array, Array]:
    """The places in the list of the files that are samples, and their labels."""
    if not files.classes:
        return np.arange(len(files), dtype=np.int32), files.labels
    if len(strays := np.flatnonzero(files.labels < 0)):
        warnings.warn(
            f"{files.root}: ignoring {len(strays):,} image(s) that lie beside the class folders, such as "
            f"{files[int(strays[0])]}. Move them into a class folder to use them.",
            stacklevel=3,
        )
    is_wanted = np.array([name in classes for name in files.classes] + [False])
    places = np.flatnonzero(is_wanted[files.labels]).astype(np.int32)
    return places, np.array([classes.get(name, -1) for name in files.classes], np.int32)[files.labels[places]]
