"""Each row's file as one more column."""

from collections.abc import Iterator

import numpy as np

from minddata.core.spec import TensorSpec
from minddata.datasets.iteration.node import Context, Node, column_names
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits
from minddata.datasets.sources.source import FileSource
from minddata.datasets.steps.indexed import Indexed
from minddata.engine.run.rows import Block, Row


class WithPath(Node):
    def __init__(self, node: Node) -> None:
        if node.batches:
            raise ValueError("with_path goes before batch")
        if "path" in node.columns:
            raise ValueError('with_path: there is a column "path" already')
        sources = (each for each in node.walk() if not each.inputs)
        if not all(isinstance(each, Indexed) and isinstance(each.source, FileSource) for each in sources):
            raise ValueError("with_path needs a source with a file for each row")
        super().__init__(node)
        self.columns = column_names("with_path", [*node.columns, "path"])
        self.specs = *node.specs, TensorSpec("str", ())

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return map(_with_paths, context.spans_of(self.input, cursor))

    def fingerprint(self) -> str:
        return "with_path()"


def _with_paths(span: Span) -> Span:
    def load_block(indices: Indices, visits: Visits) -> Block | None:
        if not (block := span.load_block and span.load_block(indices, visits)):
            return None
        paths = np.array(list(map(block.origin, block.places.tolist())))
        return Block((*block.values, paths), block.places, block.origin)

    rows = span.then(lambda row, _: Row((*row.values, np.array(row.origin)), row.origin))
    return rows._replace(load_block=load_block if span.load_block else None)
