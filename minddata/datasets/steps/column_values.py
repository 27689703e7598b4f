"""The values that one column has in all rows. They are looked up where the source knows them, so no image is read."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from minddata.core.composite import RandomTransform
from minddata.core.errors import DataError
from minddata.core.ops import apply_all, parts
from minddata.core.random import RandomStream
from minddata.core.tensor import read_only
from minddata.core.types import Array
from minddata.datasets.iteration.node import Node
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.cache import Cache
from minddata.datasets.steps.classes import Renumbered
from minddata.datasets.steps.columns import Rename
from minddata.datasets.steps.indexed import Indexed
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.origins import Origins, SpansOf
from minddata.datasets.steps.paths import WithPath
from minddata.engine.plan.values import to_array
from minddata.engine.run.rows import Row, finished


class Coded(NamedTuple):
    """Row i has the value `values[codes[i]]`. So a map on the column runs once for each class, not for each row."""

    values: list[Array | DataError]
    codes: Array


_BySource = dict[Indexed, Coded]


def column_values(node: Node, column: str, rows: SpansOf, origins: Origins) -> Coded:
    """The column's value in every row. If the rows have to be read, a bad row's value is its error."""

    @functools.cache
    def known(step: Node, name: str) -> _BySource:
        return _looked_up(step, name, known)

    if not (by_source := node.indexed and known(node, column)):
        return Coded(values := list(_read(node, column, rows)), np.arange(len(values)))
    whole = Coded([], np.zeros_like(origins.indices))
    for leaf, own in by_source.items():
        places, indices = origins.of(leaf)
        whole.codes[places] = own.codes[indices] + len(whole.values)
        whole.values.extend(own.values)
    return whole


def _looked_up(node: Node, column: str, known: Callable[[Node, str], _BySource]) -> _BySource:
    """The values at this step for all rows of each source, or nothing if only reading the rows can tell."""
    if isinstance(node, Indexed):
        return _of_source(node, column)
    if isinstance(node, Rename):
        return known(node.input, node.input.columns[node.columns.index(column)])
    if not node.inputs or column not in node.input.columns:
        return {}
    before = known(node.input, column)
    if isinstance(node, Map) and column in node.wiring.outputs:
        ops = node.chain.ops
        is_by_class = node.wiring.inputs == node.wiring.outputs == (column,) and not any(
            isinstance(op, RandomTransform) for op in parts(ops)
        )
        return _changed(before, lambda x: apply_all(ops, (x,), RandomStream(0))[0]) if is_by_class else {}
    if isinstance(node, Renumbered) and node.columns.index(column) in node.places_of_labels:
        return _changed(before, node.renumbered)
    if node.only_selects or node.pairs_rows or isinstance(node, Map | Cache | WithPath | Renumbered):
        return before
    if node.images_mixed and node.roles and column not in node.roles.columns:
        return before
    if len(node.inputs) == 1:
        return {}
    inputs = [known(each, column) for each in node.inputs]
    joined = {leaf: own for each in inputs for leaf, own in each.items()}
    agree = all(each and all(joined[leaf] is own for leaf, own in each.items()) for each in inputs)
    return joined if agree else {}


def _of_source(leaf: Indexed, column: str) -> _BySource:
    source, place = leaf.source, leaf.columns.index(column)
    if isinstance(source, FileSource) and place and (found := source.other_columns(np.arange(len(source)))):
        table = found[place - 1]
    elif column == "label" and leaf.specs[place].shape == () and source.catalog.labels:
        table = source.catalog.labels(column).astype(leaf.specs[place].dtype or None, copy=False)
    else:
        return {}
    values, codes = np.unique(table, return_inverse=True) if table.ndim == 1 else (table, np.arange(len(table)))
    return {leaf: Coded([read_only(values[code, ...]) for code in range(len(values))], codes)}


def _changed(by_source: _BySource, change: Callable[[Array], Array]) -> _BySource:
    def changed(value: Array | DataError) -> Array | DataError:
        try:
            return value if isinstance(value, DataError) else change(value)
        except DataError as error:
            return error

    return {leaf: own._replace(values=list(map(changed, own.values))) for leaf, own in by_source.items()}


def _read(node: Node, column: str, rows: SpansOf) -> Iterator[Array | DataError]:
    place = node.columns.index(column)
    for span in rows(node):
        for row in map(finished, span.load(range(span.length), [0] * span.length)):
            yield to_array(row.values[place]) if isinstance(row, Row) else row
