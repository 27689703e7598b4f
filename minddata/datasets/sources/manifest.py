"""Images listed in a ModelArts manifest: one line of JSON for each."""

import io
import itertools
import json
import os
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core.arguments import checked, one_of, text
from minddata.core.spec import TensorSpec
from minddata.datasets.listing.classes import (
    Classes,
    Sibling,
    aligned_with_train,
    check_spellings,
    numbered,
    train_sibling,
    without_train,
)
from minddata.datasets.listing.splits import TRAIN_WORDS, VALIDATION_WORDS
from minddata.datasets.options import DatasetCache
from minddata.datasets.roles import LABEL
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import (
    FILE_BYTES,
    IndexedDataset,
    Path,
    by_label,
    check_class_indexing,
    decoded,
    names_checksum,
    read_text,
)
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import File, Value

USAGES = ("train", "eval", "inference")
SPELLINGS = {"train": TRAIN_WORDS, "eval": VALIDATION_WORDS, "inference": ("inference",)}


class ManifestDataset(IndexedDataset):
    """Columns `image` and `label` (int32): one number, or several for an image with several classes.

    Classes are numbered in sorted order, and every `usage` takes the numbers of "train", in this file or in its `train`
    sibling. `class_indexing` picks and labels them instead.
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
        usage = checked("usage", checked("usage", usage, text).lower(), one_of(USAGES))
        entries, usages = _entries(manifest, usage)
        _check_usages(manifest, usage, usages)
        given = check_class_indexing(class_indexing)
        own = given or _classes_in(manifest, entries)
        labelled = [(path, known) for path, names in entries if (known := [name for name in names if name in own])]
        if not labelled:
            raise ValueError(f'{manifest}: no line has usage "{usage}" and one of the classes asked for')
        classes = given or aligned_with_train(f'{manifest}, usage "{usage}"', own, _train(manifest, usage, usages))
        source = _ManifestImages(os.path.dirname(manifest), _with_labels(labelled, classes), classes)
        # Saved states hold this checksum, which numbers only this usage's classes.
        listing = names_checksum(f"{os.path.basename(path)}{labels}" for path, labels in _with_labels(labelled, own))
        source.fingerprint = f"ManifestDataset (listing {listing})"
        source.has_given_classes, source.changed_in = bool(given), 0 if own.items() <= classes.items() else 2
        rows = decoded(Indexed(source), decode)
        super().__init__(rows, num_samples, num_parallel_workers, shuffle, sampler, num_shards, shard_id, cache)


class _ManifestImages(FileSource):
    def __init__(self, folder: str, labelled: Sequence[tuple[str, list[int]]], classes: dict[str, int]) -> None:
        self._folder, self._labelled, self.class_indexing = folder, labelled, classes
        has_several = any(len(labels) > 1 for _, labels in labelled)
        self.columns = {"image": FILE_BYTES, "label": TensorSpec("int32") if has_several else LABEL}
        self.catalog = by_label(np.array([labels[0] for _, labels in labelled]))

    def __len__(self) -> int:
        return len(self._labelled)

    def path(self, index: int) -> str:
        path = self._labelled[index][0]
        return path if os.path.isabs(path) or os.path.exists(path) else os.path.join(self._folder, path)

    def row_with(self, index: int, content: File) -> tuple[Value, ...]:
        labels = self._labelled[index][1]
        return content, np.array(labels if len(labels) > 1 else labels[0], np.int32)


def _classes_in(manifest: str, entries: Iterable[tuple[str, list[str]]]) -> Classes:
    classes = numbered(name for _, names in entries for name in names)
    if not all(map(str.strip, classes)):
        raise ValueError(f"{manifest}: a class has an empty name. Mend it, or list the classes in class_indexing.")
    check_spellings(manifest, classes)
    return classes


def _with_labels(entries: Iterable[tuple[str, list[str]]], classes: Classes) -> list[tuple[str, list[int]]]:
    return [(path, [classes[name] for name in names]) for path, names in entries]


def _train(manifest: str, usage: str, usages: set[str]) -> Sibling | None:
    def classes_at(path: str) -> Classes:
        return _classes_in(path, _entries(path, "train")[0])

    if usage == "train" or "train" not in usages:
        return train_sibling(manifest, classes_at)
    try:
        return Sibling('the usage "train"', classes_at(manifest))
    except ValueError as error:
        raise without_train(f'{manifest}, usage "{usage}"', error) from None


def _check_usages(manifest: str, usage: str, usages: set[str]) -> None:
    unknown = sorted(usages.difference(USAGES, ["test"]))  # ModelArts writes "test" too.
    for other, meant in itertools.product(unknown, (usage, "train")):  # The lines of "train" decide the numbers.
        if "".join(filter(str.isalpha, unicodedata.normalize("NFKC", other))) in SPELLINGS[meant]:
            raise ValueError(f'{manifest}: the lines with usage {other!r} would be left out. Write "{meant}" there')
    if unknown:
        warnings.warn(f"{manifest}: ignoring the lines with usage {', '.join(map(repr, unknown))}", stacklevel=3)


def _entries(manifest: str, usage: str) -> tuple[list[tuple[str, list[str]]], set[str]]:
    """The path and classes of each line of this usage, and all the usages that there are."""
    entries, usages = [], set()
    for number, line in enumerate(io.StringIO(read_text(manifest), newline=None), 1):
        try:
            if not line.strip():
                continue
            entry = json.loads(line)
            usages.add(own_usage := entry["usage"].lower())
            if own_usage == usage:
                names = [checked("a name", label["name"], text) for label in entry.get("annotation", ())]
                entries.append((checked("source", entry["source"], text), names))
        except KeyError as error:
            raise ValueError(f"{manifest}, line {number}: {error} is missing") from None
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"{manifest}, line {number}: this is not a manifest's line of JSON: {error}") from None
    return entries, usages
