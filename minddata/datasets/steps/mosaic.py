"""The step that joins four rows in one image, with their masks, boxes and keypoints."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minddata.core.composite import infer_all
from minddata.core.config import ErrorSamplesMode
from minddata.core.errors import DataError
from minddata.core.random import RandomStream, derive
from minddata.core.spec import merged
from minddata.core.stages import Window
from minddata.core.tensor import mark, spec_of
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span, join
from minddata.datasets.roles import FOR_EACH_OBJECT, with_any_count
from minddata.datasets.steps.augment import together
from minddata.datasets.steps.columns import Wiring
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import Value, to_array
from minddata.engine.run.rows import Row, finished, named, unwrapped
from minddata.transforms import Crop, Letterbox, Pad, RandomCrop, ResizeToFit, Together

PARTNER_TRIES = 10


class Mosaic(Node):
    """A row's three partners, and all else that it draws, follow from its key."""

    computes = runs_ops = True

    def __init__(self, node: Node, size: tuple[int, int], prob: float, fill_value: Any, **options: Any) -> None:
        if not node.indexed or node.endless:
            raise ValueError("mosaic needs rows that can be read in any order, so it goes before filter and repeat()")
        super().__init__(node)
        self._size, self._prob = size, prob
        self._alone, columns = together("mosaic", node, [Letterbox(size, fill_value)], **options)
        self._wiring = Wiring("mosaic", node, columns, None)
        roles = node.roles.columns if node.roles else {}
        self._roles = [roles.get(name) for name in node.columns]
        specs = self._wiring.put(node.specs, infer_all([self._alone], self._wiring.take(node.specs)) or ())
        self.specs = tuple(
            with_any_count(replace(x, pil=None), role) for x, role in zip(specs, self._roles, strict=True)
        )
        self.streams += 1

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        rows = join(list(context.spans_of(self.input, None)))

        def step(row: Row, key: int) -> Row:
            rng = RandomStream(derive(key, self.streams - 1))
            if not rng.chance(self._prob):
                return Row(self._moved(row, self._alone, context, rng), row.origin)
            quarters = self._quarters(rng)
            tiles = [self._tile(row, quarters[0], context, rng)]
            tiles += [self._partner(rows, quarter, context, RandomStream(rng.bits())) for quarter in quarters[1:]]
            columns = zip(self._roles, zip(*tiles, strict=True), strict=True)
            return Row(tuple(self._joined(role, parts, quarters) for role, parts in columns), row.origin)

        yield rows.then(step, draws=True)._replace(after=lambda place: place + 1).cut(cursor or 0)

    def _quarters(self, rng: RandomStream) -> list[Window]:
        """In a random order, around a point in the middle half of each axis."""
        height, width = self._size
        y, x = (min(max(round(rng.uniform(0.25, 0.75) * side), 1), side - 1) for side in self._size)
        downs, acrosses = ((0, y), (y, height - y)), ((0, x), (x, width - x))
        return rng.shuffled([Window(top, left, rows, columns) for top, rows in downs for left, columns in acrosses])

    def _partner(self, rows: Span, quarter: Window, context: Context, rng: RandomStream) -> list[Array]:
        """Where bad samples are skipped or replaced, a bad partner gives way to another."""
        tries_left = 1 if context.on_error == ErrorSamplesMode.RETURN else PARTNER_TRIES
        while True:
            try:
                row = finished(next(rows.load([rng.integer(rows.length)], [rng.bits()])))
                return self._tile(unwrapped(row), quarter, context, rng)
            except DataError:
                if not (tries_left := tries_left - 1):
                    raise

    def _tile(self, row: Row, quarter: Window, context: Context, rng: RandomStream) -> list[Array]:
        """Its objects where they lie in the mosaic, and of its pictures only the quarter."""
        size, corner = (quarter.height, quarter.width), (quarter.top, quarter.left)
        right, bottom = self._size[1] - quarter.left - quarter.width, self._size[0] - quarter.top - quarter.height
        fit = (
            ResizeToFit._of(size=size, cover=True),
            RandomCrop._of(size=size),
            Pad._of(padding=(quarter.left, quarter.top, right, bottom)),
        )
        # They take the place of the Letterbox, and keep the Decode before it.
        op = Together._of(**self._alone._fields() | {"transforms": (*self._alone.transforms[:-1], *fit)})
        try:
            tile = []
            for role, value in zip(self._roles, self._moved(row, op, context, rng), strict=True):
                planner = Planner((value,), context.runtime.backend and context.runtime.backend.for_single_rows())
                planner.run([Crop._of(coordinates=corner, size=size)] * (role in ("image", "mask")), rng)
                tile.append(to_array(planner.values[0]))
        except DataError as error:
            raise named(error, row.origin) from error.__cause__
        return tile

    def _moved(self, row: Row, op: Together, context: Context, rng: RandomStream) -> tuple[Value, ...]:
        runtime = context.runtime
        planner = Planner(
            self._wiring.take(row.values), runtime.backend and runtime.backend.for_single_rows(), runtime.on_plain
        )
        planner.run([op], rng)
        return self._wiring.put(row.values, planner.results())

    def _joined(self, role: str | None, parts: Sequence[Array], quarters: list[Window]) -> Array:
        if role is None:
            return parts[0]
        if role in FOR_EACH_OBJECT:
            if len({part.shape[1:] for part in parts}) > 1:
                raise DataError(f"its {role} differ in shape: {[part.shape for part in parts]}", op="mosaic")
            return np.concatenate(parts)
        specs = {spec_of(part).with_size(*self._size) for part in parts}
        if len({spec.with_range(None) for spec in specs}) > 1:
            raise DataError(f"its {role}s are not of one kind: {' and '.join(map(str, specs))}", op="mosaic")
        spec: Any = merged(*specs)
        mosaic, leading = np.empty(spec.shape, spec.dtype), (slice(None),) * (spec.layout == "CHW")
        for part, at in zip(parts, quarters, strict=True):
            mosaic[*leading, at.top : at.top + at.height, at.left : at.left + at.width] = part
        return mark(mosaic, spec)

    def fingerprint(self) -> str:
        return f"mosaic({self._size}, {self._prob}): {self._alone._fingerprint()}"
