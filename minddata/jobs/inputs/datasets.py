"""Inputs that are the rows of a dataset."""

import functools
import json
import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from minddata.core.errors import DataError
from minddata.core.names import distinct
from minddata.core.spec import is_encoded
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.listing.texts import Texts
from minddata.datasets.names import Root
from minddata.datasets.roles import LABEL
from minddata.datasets.sources.source import Source
from minddata.datasets.steps.classes import class_indexing_of
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.plan.values import Value
from minddata.engine.run.rows import Outcome, Row
from minddata.engine.runtime import Runtime
from minddata.formats.locations import real_path
from minddata.formats.schema import CLASS, PLAIN, Schema
from minddata.formats.storage import NO_STAMP, Status, input_status
from minddata.jobs.inputs.base import Inputs, Statuses, changed_meanwhile
from minddata.jobs.inputs.steps import DatasetRows
from minddata.transforms.annotations.instances import Instances


class DatasetInputs(Inputs):
    """A dataset's rows in the order of its sources, however it shuffles. `seed` decides what it picks and draws."""

    def __init__(self, node: Node, seed: int) -> None:
        if node.batches or node.endless or not node.indexed:
            raise ValueError(
                "a job needs single rows that can be read in any order, so the dataset must be no stream, and have no "
                "batch, filter or endless repeat"
            )
        leaves = list(dict.fromkeys(each for each in node.walk() if isinstance(each, Indexed)))
        sources, dataset_rows = [leaf.source for leaf in leaves], DatasetRows(node, seed)
        if not len(dataset_rows):
            raise ValueError("the dataset is empty")
        source_numbers, source_indices = dataset_rows.origins(leaves)
        order = np.lexsort((source_indices, source_numbers))
        self._sources = sources
        self._source_numbers, self._source_indices = source_numbers[order], source_indices[order]

        # Where the steps only select rows, the source is read directly, and so its files can take the fast path.
        self._is_direct = all(each.only_selects for each in node.walk() if each.inputs) and not sources[0].is_users
        self._rows: Source = sources[0] if self._is_direct else dataset_rows
        self._row_indices = self._source_indices if self._is_direct else order
        self.workers, self.is_downloaded = self._rows.workers, self._rows.is_downloaded

        labels = _labels(node, sources)
        self.labels = np.full(len(order), -1, np.int32) if labels is None else labels[self._source_indices]
        self.classes = class_indexing_of(node)
        self.has_given_classes = any(source.has_given_classes for source in sources)
        self.schema = _schema(node, has_labels=labels is not None)
        is_file = is_encoded(node.specs[node.columns.index(self.schema.image)])
        self.channels = node.roles.channels if node.roles and is_file else 3
        self.columns = {name: self._rows.columns[name] for name in (self.schema.image, *self.schema.others)}
        self._column_numbers = [list(self._rows.columns).index(name) for name in self.columns]

        self._root = Root(sources)
        self.location, self.paths = self._root.location, Texts()
        for name in distinct(self._root.name_of(*self._origin(index)) for index in range(len(self))):
            self.paths.append(name)

    @property
    def can_move(self) -> bool:
        return self._rows.can_move

    def full_path(self, index: int) -> str:
        source, own_index = self._origin(index)
        return source.path(own_index)

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        source, own_index = self._origin(index)
        return source.made_from(own_index)

    def files_of(self, index: int) -> Sequence[str]:
        """The row's own file, and those of its labels or mask."""
        files, _ = self.made_from(index) or ([self.full_path(index)], None)
        return files

    @functools.cached_property
    def statuses(self) -> Statuses:  # type: ignore[override]
        return Statuses.of(map(self._status, range(len(self))))

    def files_read(self) -> Iterator[str]:
        for index in range(len(self)):
            yield from self.files_of(index)

    def folders_read(self) -> set[str]:
        return set(map(real_path, set(map(os.path.dirname, self.files_read())) - {""}))

    def would_list(self, folder: str) -> bool:
        images = filter(os.path.isfile, map(self.full_path, range(len(self))))
        return real_path(folder) in map(real_path, set(map(os.path.dirname, images)))

    def read(self, indices: Sequence[int], runtime: Runtime, keys: Sequence[int] = ()) -> Iterator[Outcome]:
        rows = self._rows.read(self._row_indices[list(indices)].tolist(), runtime)
        for index, row in zip(indices, rows, strict=True):
            if isinstance(row, Row):
                yield Row(tuple(self._marked(row.values[n]) for n in self._column_numbers), self.paths[index])
                continue
            has_statuses = "statuses" in vars(self)  # Only a job asks for them. `check` and `stats` do not.
            if has_statuses and self._status(index).size != self.statuses.sizes[index]:
                raise changed_meanwhile(self.full_path(index))
            yield self._reworded(row, index)

    def _marked(self, value: Value) -> Value:
        return replace(value, keeps_corners=self.keeps_corners) if type(value) is Instances else value

    def _origin(self, index: int) -> tuple[Source, int]:
        return self._sources[self._source_numbers.item(index)], self._source_indices.item(index)

    def _reworded(self, error: DataError, index: int) -> DataError:
        """Name the error after the row. If another file is at fault, such as the mask, the cause names that file."""
        if error.file not in (None, self.full_path(index)):
            error.cause = ": ".join(filter(None, (self.name_for(error.file or ""), error.op, error.cause)))
            error.op = None
        error.file = self.paths[index]
        return error

    def name_for(self, path: str) -> str:
        return self._root.name_for(path)

    def _status(self, index: int) -> Status:
        if not (made_from := self.made_from(index)):
            return Status(0, NO_STAMP)
        files, facts = made_from
        statuses = list(map(input_status, files))
        stamp = xxhash.xxh3_64_intdigest(pickle.dumps((list(map(tuple, statuses)), facts), 4)) >> 1
        return Status(statuses[0].size if statuses else 0, stamp if self._is_direct else NO_STAMP)

    def _digest(self) -> xxhash.xxh3_64:
        digest = super()._digest()
        digest.update(json.dumps(self.classes).encode())
        return digest


def _labels(node: Node, sources: Sequence[Source]) -> Array | None:
    """The labels of the source's rows, or None unless they are known in advance and no step changes them.

    A step that leaves a column alone hands on the very same spec object, which is how that shows.
    """
    spec, source = dict(zip(node.columns, node.specs, strict=True)).get("label"), sources[0]
    if len(sources) > 1 or spec != LABEL or spec is not source.columns.get("label") or not source.catalog.labels:
        return None
    return np.asarray(source.catalog.labels("label"), np.int32)


def _schema(node: Node, *, has_labels: bool) -> Schema:
    if node.columns == ("image",):
        return PLAIN
    if nested := [name for name, spec in zip(node.columns, node.specs, strict=True) if spec.dtype == object]:
        raise ValueError(
            f'the column "{nested[0]}" holds dicts, but a job writes numbers and text. Leave it out or, if it holds '
            "boxes, make it the table's label."
        )
    roles: dict[str, Any] = dict.fromkeys(node.columns) | ({"label": CLASS} if has_labels else {})
    moving = node.moving_roles()
    if node.roles and "image" in moving.values():
        return Schema(roles | moving, node.roles.box_format, node.roles.flip_pairs)
    image_column = "image" if "image" in roles else node.columns[0]
    return Schema(roles | {image_column: "image"})
