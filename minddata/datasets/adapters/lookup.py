"""Leaving a pipeline's last lookup table to a device: uint8 pixels are a quarter of float32's bytes to send there."""

from collections.abc import Sequence
from typing import NamedTuple

from minddata.core.composite import infer_all
from minddata.core.ops import draws
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.datasets.iteration.node import Node
from minddata.datasets.steps.batch import Batch
from minddata.datasets.steps.columns import Rename
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.paths import WithPath
from minddata.engine.plan.table import LookupTable, extended, identity


class Shortened(NamedTuple):
    node: Node
    table: LookupTable


def without_tables(node: Node) -> tuple[Node, dict[str, LookupTable]]:
    """The pipeline without the last ops of each column where a lookup table can replace them, and those tables."""
    tables = {}
    for column in node.columns:
        if shortened := _shortened(node, column, []):
            node, tables[column] = shortened
    return node, tables


def _shortened(node: Node, column: str, later: list[Sequence[Transform]]) -> Shortened | None:
    """The pipeline with this column left as uint8, and the lookup table that finishes it, or None if there is none.

    `later` has the ops of each later map on this column, all of which go into the table.
    """
    if isinstance(node, Map) and column in (*node.wiring.inputs, *node.wiring.outputs):
        return _shortened_map(node, column, later) if node.wiring.inputs == node.wiring.outputs == (column,) else None
    if isinstance(node, Rename):
        column = node.input.columns[node.columns.index(column)]
    stacks = type(node) is Batch and node.specs[node.columns.index(column)].dtype != object
    hands_on = stacks or node.only_selects or isinstance(node, Map | Rename | WithPath)
    shortened = _shortened(node.input, column, later) if hands_on and column in node.input.columns else None
    return shortened and shortened._replace(node=node.with_inputs(shortened.node))


def _shortened_map(node: Map, column: str, later: list[Sequence[Transform]]) -> Shortened | None:
    if node.has_user_code or node.batches:
        return None
    ops = node.chain.ops
    kept = max((number for number, op in enumerate(ops, 1) if draws(op) or not op.pointwise), default=0)
    if not kept and (earlier := _shortened(node.input, column, [ops, *later])):
        return earlier
    specs = infer_all(ops[:kept], node.wiring.take(node.input.specs))
    table = _table(specs[0], [ops[kept:], *later]) if specs else None
    return Shortened(Map(node.input, ops[:kept], column) if kept else node.input, table) if table else None


def _table(image: TensorSpec, maps: list[Sequence[Transform]]) -> LookupTable | None:
    if image.dtype != "uint8" or len(image.shape or ()) != 3 or image.layout == "CHW" or not image.channels:
        return None
    table = identity((image.channels,), image.quantization, image.pil)
    for ops in maps:
        for op in ops:
            if (longer := extended(table, op)) is None:
                return None
            table = longer
        table = table.without_pil_mark
    return table if table.levels.dtype.kind == "f" and table.ramp.ndim == 3 else None
