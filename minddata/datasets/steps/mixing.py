"""The base of `mosaic`, `mixup` and `copy_paste`, which make one annotated row out of several."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from minddata.core.arguments import checked, number
from minddata.core.composite import infer_all
from minddata.core.errors import DataError
from minddata.core.random import RandomStream, derive
from minddata.core.spec import TensorSpec, merged
from minddata.core.stages import Size
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Indices, Span, Visits, join
from minddata.datasets.roles import FOR_EACH_OBJECT, with_any_count
from minddata.datasets.steps.augment import together
from minddata.datasets.steps.columns import Wiring
from minddata.datasets.steps.partners import Partners
from minddata.engine.plan.planner import Planner
from minddata.engine.run.rows import Outcome, Row, finished, named, unwrapped
from minddata.transforms import CenterCrop, ResizeToFit, Together
from minddata.transforms.annotations.instances import Instances

PICTURES = "image", "mask"


class Mixing(Node):
    """Mixes a row with others, or else runs `ops` on it. A column without a role keeps the row's own value."""

    name: ClassVar[str]
    computes = runs_ops = True

    def __init__(self, node: Node, prob: float, ops: Sequence[Transform] = (), **options: Any) -> None:
        if not node.indexed or node.endless:
            raise ValueError(
                f"{self.name} needs rows that can be read in any order, so it goes before filter and repeat()"
            )
        super().__init__(node)
        self._prob = checked("prob", prob, number(0, 1))
        self._op, columns = together(self.name, node, ops, **options)
        self._decode = self._op.transforms[: len(self._op.transforms) - len(ops)]
        self._fields, self._min_visibility = self._op._fields(), self._op.min_visibility
        self._wiring = Wiring(self.name, node, columns, None)
        roles = node.column_roles()
        self._roles = [roles.get(name) for name in node.columns]
        for name, role in zip(node.columns, self._roles, strict=True):
            if role not in (None, *PICTURES, *FOR_EACH_OBJECT):
                raise ValueError(f'{self.name} cannot mix "{name}", which is a {role}. Leave it out with project')
        specs = self._wiring.put(node.specs, infer_all([self._op], self._wiring.take(node.specs)) or ())
        self.specs = tuple(
            with_any_count(replace(x, pil=None), role) for x, role in zip(specs, self._roles, strict=True)
        )
        self.streams += 1

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        rows = join(list(context.spans_of(self.input, None)))
        partners = Partners(self.input, rows.length, context, self.streams)

        def load(places: Indices, visits: Visits) -> Iterator[Outcome]:
            steps = self._steps(rows, partners, context, places, visits)
            for step, key, visit in zip(steps, rows.keys(places), visits, strict=True):
                try:
                    yield step(RandomStream(derive(key ^ visit, self.streams - 1)))
                except DataError as error:
                    yield error

        mixed = Span(rows.length, load, rows.keys, rows.identity, lambda place: place + 1)
        yield mixed.cut(cursor or 0)

    def _steps(
        self, rows: Span, partners: Partners, context: Context, places: Indices, visits: Visits
    ) -> Iterator[Callable[[RandomStream], Row]]:
        """For each row of a run, a function that makes the row from its random stream."""
        raise NotImplementedError

    def _moved(self, row: Row, ops: Sequence[Transform], context: Context) -> Row:
        """The row after `ops`, which must not be random. Its image and masks may still be canvases."""
        changes = {"transforms": tuple(ops), "min_visibility": self._min_visibility}
        op, runtime = Together._of(**self._fields | changes), context.runtime
        backend = runtime.backend and runtime.backend.for_single_rows()
        planner = Planner(self._wiring.take(row.values), backend, runtime.on_plain)
        try:
            planner.run([op], RandomStream(0))
        except DataError as error:
            raise named(error, row.origin) from error.__cause__
        return Row(self._wiring.put(row.values, planner.results()), row.origin)

    def _size_of(self, row: Row) -> Size:
        return Planner((row.values[self._roles.index("image")],), None).spec().size

    def _all_objects(self, role: str, parts: Sequence[Any], row: Row) -> Array | Instances:
        """Concatenate the objects that several rows have in one column."""
        parts = [part for part in parts if len(part)] or parts[:1]
        if len({part.shape[1:] for part in parts}) > 1:
            shapes = [part.shape for part in parts]
            raise DataError(f"its {role} differ in shape: {shapes}", op=self.name, file=row.origin)
        if any(isinstance(part, Instances) for part in parts):
            return Instances.joined(list(map(Instances.of, parts)))
        return np.concatenate(parts)

    def _common_spec(self, role: str, parts: Sequence[Array], size: Size, row: Row) -> TensorSpec:
        """The spec of an image or mask of `size` that is made of `parts`. Raises if they are not of one kind."""
        specs = {spec_of(part).with_size(*size) for part in parts}
        if len(specs) == 1:
            return specs.pop()
        if len({spec.with_range(None) for spec in specs}) > 1:
            kinds = " and ".join(sorted(map(str, specs)))
            raise DataError(f"its {role}s are not of one kind: {kinds}", op=self.name, file=row.origin)
        return merged(*specs)

    def fingerprint(self) -> str:
        return f"{self.name}({self._prob})"


class WithOnePartner(Mixing):
    """Mixes a row with one partner. If their sizes differ, the partner is scaled and cropped to cover the row."""

    def _steps(
        self, rows: Span, partners: Partners, context: Context, places: Indices, visits: Visits
    ) -> Iterator[Callable[[RandomStream], Row]]:
        def step(place: int, loading: Any, rng: RandomStream) -> Row:
            row = self._moved(unwrapped(finished(loading)), self._decode, context)
            if not rng.chance(self._prob):
                return row
            row, visit = row.painted(), rng.bits()  # With a visit of its own, a partner's mosaic is drawn anew.
            load = functools.partial(partner, visit, self._size_of(row))
            return self._mixed(row, partners.first_good(partners.next_door(place, rng), load), rng)

        def partner(visit: int, size: Size, place: int) -> Row:
            row = self._moved(row_at(rows, place, visit), self._decode, context)
            if self._size_of(row) != size:
                row = self._moved(row, [ResizeToFit._of(size=size, cover=True), CenterCrop._of(size=size)], context)
            return row.painted()

        for place, loading in zip(places, rows.load(places, visits), strict=True):
            yield functools.partial(step, place, loading)

    def _mixed(self, row: Row, partner: Row, rng: RandomStream) -> Row:
        """Mix the two rows, which are both painted and of one size."""
        raise NotImplementedError


def channels_last(picture: Array) -> Array:
    """A view of the picture with its channels last."""
    return np.moveaxis(np.asarray(picture), 0, -1) if spec_of(picture).layout == "CHW" else np.asarray(picture)


def row_at(rows: Span, place: int, visit: int) -> Row:
    (row,) = rows.load([place], [visit])
    return unwrapped(finished(row))


def counting_cuts(node: Node, min_visibility: float) -> Node:
    """The pipeline with a later `augment`'s `min_visibility` applied in its mixing steps, which cut objects too."""
    if not min_visibility or node.keeps_rows or not any(isinstance(step, Mixing) for step in node.walk()):
        return node
    step = node.with_inputs(*(counting_cuts(each, min_visibility) for each in node.inputs))
    if isinstance(step, Mixing):
        step._min_visibility = max(step._min_visibility, min_visibility)
    return step
