"""Steps that choose and name columns."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from minddata.core.errors import DataError
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node, column_names
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.engine.plan.canvas import Canvas
from minddata.engine.plan.values import Value, to_array
from minddata.engine.run.rows import Row
from minddata.transforms.annotations.instances import Instances

Item = TypeVar("Item")
Columns = str | Sequence[str]


class Project(Node):
    only_selects = True

    def __init__(self, node: Node, columns: Columns) -> None:
        super().__init__(node)
        self._places = node.places("project", columns)
        self.columns = tuple(node.columns[place] for place in self._places)
        self.specs = tuple(node.specs[place] for place in self._places)

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        for span in context.spans_of(self.input, cursor):
            yield span.then(self._project, self._project_block)

    def _project(self, row: Row, _: int) -> Row:
        # Compute the dropped columns too. Otherwise a bad file would fail on the plain path but pass on the fast one.
        values = [
            value if place in self._places or type(value) is Instances else to_array(value)
            for place, value in enumerate(row.values)
        ]
        return Row(tuple(values[place] for place in self._places), row.origin)

    def _project_block(self, values: tuple[Value, ...], _: Array) -> tuple[Value, ...] | None:
        drops_plans = any(isinstance(value, Canvas) and place not in self._places for place, value in enumerate(values))
        return None if drops_plans else tuple(values[place] for place in self._places)

    def fingerprint(self) -> str:
        return f"project({', '.join(self.columns)})"


class Rename(Node):
    def __init__(self, node: Node, old: Columns, new: Columns) -> None:
        super().__init__(node)
        places, names = node.places("rename", old), column_names("rename", new)
        if len(places) != len(names):
            raise ValueError(f"rename: {len(places)} column(s) cannot take {len(names)} name(s)")
        renamed = dict(zip(places, names, strict=True))
        self.columns = column_names("rename", [renamed.get(place, name) for place, name in enumerate(node.columns)])
        self.roles = node.roles and node.roles.renamed(dict(zip(node.columns, self.columns, strict=True)))

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return context.spans_of(self.input, cursor)

    def fingerprint(self) -> str:
        return f"rename({', '.join(self.columns)})"


class Wiring:
    """Which columns a step reads, and where its results go.

    As in MindSpore, results take the places of the inputs if there are equally many. Otherwise the results come first,
    and then the other columns.
    """

    def __init__(self, step: str, node: Node, inputs: Columns, outputs: Columns | None) -> None:
        self._step = step
        self.places = node.places(step, inputs)
        self.inputs = tuple(node.columns[place] for place in self.places)
        self.outputs = self.inputs if outputs is None else column_names(step, outputs)
        self._first_only = self.places == [0] and len(self.outputs) == 1
        self.columns = column_names(step, self.put(node.columns, self.outputs))

    def take(self, items: Sequence[Item]) -> tuple[Item, ...]:
        places = self.places
        return (items[places[0]],) if len(places) == 1 else tuple(items[place] for place in places)

    def put(self, items: Sequence[Item], results: Sequence[Item]) -> tuple[Item, ...]:
        if self._first_only and len(results) == 1:  # The usual case, and it runs once per sample.
            return (results[0], *items[1:])
        if len(results) != len(self.outputs):
            raise DataError(self.mismatch(len(results)), op=self._step)
        if len(results) != len(self.places):
            return (*results, *(item for place, item in enumerate(items) if place not in self.places))
        merged = list(items)
        for number, place in enumerate(self.places):
            merged[place] = results[number]
        return tuple(merged)

    def mismatch(self, results: int) -> str:
        return f"there are {results} result(s) for the column(s) {list(self.outputs)}. Name one each in output_columns"

    def __str__(self) -> str:
        return ", ".join(self.inputs) + ("" if self.inputs == self.outputs else f" -> {', '.join(self.outputs)}")
