"""Images listed in a ModelArts manifest: one line of JSON for each."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minddata.core.arguments import checked, one_of, text
from minddata.core.spec import TensorSpec
from minddata.datasets.indexed import Indexed
from minddata.datasets.options import DatasetCache
from minddata.datasets.samplers import Shuffle
from minddata.datasets.sources.base import (
    FILE_BYTES,
    LABEL,
    IndexedDataset,
    Path,
    by_label,
    check_class_indexing,
    decoded,
    names_checksum,
    read_file,
    read_text,
)
from minddata.datasets.spans import Row


class ManifestDataset(IndexedDataset):
    """Columns `image` and `label` (int32): one number, or several for an image with several classes.

    Classes are numbered in sorted order among the lines of this `usage`, unless `class_indexing` picks and labels them.
    """

    def __init__(
        self,
        dataset_file: Path,
        usage: str = "train",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
    ) -> None:
        manifest = os.fspath(dataset_file)
        usage = checked("usage", checked("usage", usage, text).lower(), one_of(("train", "eval", "inference")))
        entries = list(_entries(manifest, usage))
        found = sorted({name for _, names in entries for name in names})
        classes = check_class_indexing(class_indexing) or {name: label for label, name in enumerate(found)}
        labelled = [(path, own) for path, names in entries if (own := [classes[n] for n in names if n in classes])]
        if not labelled:
            raise ValueError(f'{manifest}: no line has usage "{usage}" and one of the classes asked for')

        def read(index: int) -> Row:
            path, labels = labelled[index]
            if not os.path.isabs(path) and not os.path.exists(path):
                path = os.path.join(os.path.dirname(manifest), path)
            return Row((read_file(path), np.array(labels if len(labels) > 1 else labels[0], np.int32)), path)

        has_several = any(len(labels) > 1 for _, labels in labelled)
        columns = {"image": FILE_BYTES, "label": TensorSpec("int32") if has_several else LABEL}
        listing = names_checksum(f"{os.path.basename(path)}{labels}" for path, labels in labelled)
        catalog = by_label(np.array([labels[0] for _, labels in labelled]))
        encoded = Indexed(f"ManifestDataset (listing {listing})", columns, len(labelled), read, classes, catalog)
        rows = decoded(encoded, decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


def _entries(manifest: str, usage: str) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(read_text(manifest).split("\n"), 1):
        try:
            if line.strip() and (entry := json.loads(line))["usage"].lower() == usage:
                names = [checked("a name", label["name"], text) for label in entry.get("annotation", ())]
                yield checked("source", entry["source"], text), names
        except KeyError as error:
            raise ValueError(f"{manifest}, line {number}: {error} is missing") from None
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"{manifest}, line {number}: this is not a manifest's line of JSON: {error}") from None
