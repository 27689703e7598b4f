"""The step that keeps the rows which a user's predicate accepts."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from minddata.core.composite import Function
from minddata.core.errors import DataError
from minddata.core.ops import apply_all, fingerprint
from minddata.core.random import RandomStream, derive
from minddata.datasets.iteration.bad_samples import REJECTED, error_mode, surviving
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.columns import Columns
from minddata.engine.profile import timed
from minddata.engine.run.rows import Row
from minddata.engine.usercode.calls import UserCode


class Filter(Node):
    picks_rows = computes = has_user_code = True

    def __init__(self, node: Node, predicate: Callable[..., Any], columns: Columns | None, workers: int | None) -> None:
        super().__init__(node)
        self._places = node.places("filter", node.columns if columns is None else columns)
        self._predicate = Function(predicate)
        self._code = UserCode(functools.partial(apply_all, [self._predicate]), workers)
        self.indexed = False
        self.streams += 1
        self.workers = self._code.workers

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        def feed(start: Cursor) -> Iterator[Span]:
            return (self._tested(span, context) for span in context.spans_of(self.input, start))

        return surviving(feed, error_mode(self.input, context), context, cursor, keeps_outlines=True)

    def _tested(self, span: Span, context: Context) -> Span:
        def test(row: Row, key: int) -> Row:
            row, rng = row.painted(), RandomStream(derive(key, self.streams - 1))
            inputs = Row(tuple(row.values[place] for place in self._places), row.origin).arrays()
            verdict = timed("filter", self._code.call, context.runtime, rng.key, inputs, rng)
            if len(verdict) != 1 or verdict[0].size != 1 or verdict[0].dtype != np.bool_:
                raise DataError("the predicate must return True or False", op="filter")
            return row if verdict[0] else REJECTED

        return span.then(test, draws=True)

    def length(self) -> None:
        return None

    def fingerprint(self) -> str:
        return f"filter({fingerprint(self._predicate)})"
