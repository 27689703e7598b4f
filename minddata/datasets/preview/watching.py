"""A dataset's steps, made to draw each row as it passes.

The tiles are stored on the row's `origin`. So they follow the row through shuffles, filters and joins, and are
discarded with a row that is dropped or that is only another row's partner.
"""

import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from minddata.core.display import fit_to_show
from minddata.core.ops import apply_all
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.datasets.description import augmenting_op, step_title
from minddata.datasets.inspection import rebuilt
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor
from minddata.datasets.iteration.spans import Span
from minddata.datasets.preview.marks import with_marks
from minddata.datasets.preview.sheet import Heading, Tile
from minddata.datasets.preview.taps import Tap, heading_of
from minddata.datasets.preview.tiles import Viewer
from minddata.datasets.steps.image_column import decoder_of, image_column
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.meaning import WithRoles
from minddata.datasets.steps.mixing import Mixing
from minddata.engine.plan.values import is_file, to_array
from minddata.engine.run.chain import Chain
from minddata.engine.run.rows import Row
from minddata.engine.runtime import Runtime
from minddata.transforms import Decode


class Trail(str):
    """A row's origin, with a tile for each step so far."""

    tiles: tuple[tuple[Heading, Tile], ...] = ()
    viewer = Viewer()
    image: Array | None = None
    """What the last tile shows."""

    @classmethod
    def of(cls, row: Row) -> Self:
        return row.origin if isinstance(row.origin, cls) else cls(row.origin)


class TileRecorder:
    """Draws tiles of `size`, with the class `names` on their boxes."""

    def __init__(self, size: int, names: Mapping[int, str]) -> None:
        self._size, self._names = size, names

    def watched(self, node: Node) -> Node:
        """The same rows, with a `Trail` whose last tile shows their image."""
        return _Watched(rebuilt(node, self._watched_step), self, None)

    def _watched_step(self, step: Node) -> Node:
        if isinstance(step, Map) and image_column(step) in step.wiring.outputs:
            return _WatchedMap(step, self)
        if step.inputs and (isinstance(step, Map) or not (step.runs_ops or isinstance(step, WithRoles))):
            return step
        title, _, details = step_title(step).partition("(")
        return _Watched(
            step, self, Heading(title.partition(" in ")[0].partition(",")[0].strip(), details.rpartition(")")[0])
        )

    def extended(
        self, trail: Trail, heading: Heading, op: Transform | None, node: Node, values: Sequence[Any]
    ) -> Trail:
        """The trail with one more tile, which shows `values`. `op` has made their image from the previous tile's."""
        longer = Trail(trail)
        longer.image = to_array(values[node.columns.index(image_column(node))])
        longer.viewer = copy.copy(trail.viewer) if op else Viewer()
        longer.viewer.follow(op, (longer.image,))
        shown = Heading(fit_to_show(heading.title, 40), fit_to_show(heading.details, 120))
        longer.tiles = (*trail.tiles, (shown, self._tile(longer, node, values)))
        return longer

    def redrawn(self, trail: Trail, node: Node, values: Sequence[Any]) -> Trail:
        """The trail with its last tile redrawn, for a step that may have changed the annotations but not the image."""
        (*earlier, (heading, _)), again = trail.tiles, Trail(trail)
        again.image, again.viewer = trail.image, trail.viewer
        again.tiles = (*earlier, (heading, self._tile(trail, node, values)))
        return again

    def _tile(self, trail: Trail, node: Node, values: Sequence[Any]) -> Tile:
        picture, caption = trail.viewer.tile(self._size)
        if picture and trail.image is not None and node.roles and (marks := _marks(node, values)):
            picture = with_marks(picture, spec_of(trail.image).size, marks, node.roles.box_format, self._names)
        return Tile(picture, caption)


class _Watched(Node):
    """Draws what a step gives, in a new tile if the image has changed. Without a `heading`, it ends the pipeline."""

    def __init__(self, step: Node, recorder: TileRecorder, heading: Heading | None) -> None:
        super().__init__(step)
        self._recorder, self._heading = recorder, heading

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        return (span.then(self._drawn) for span in self.input.spans(context, cursor))

    def _drawn(self, row: Row, _: int) -> Row:
        trail, place, values = Trail.of(row), self.columns.index(image_column(self)), list(row.values)
        heading, image = self._heading or Heading("Result", ""), to_array(values[place])
        if is_file(image):
            if self._heading:
                return row
            heading, (values[place],) = heading_of(decoder_of(self)), apply_all([decoder_of(self)], (image,))
        # A mixing step always gets a tile, although it leaves some rows unchanged.
        elif _are_same(image, trail.image) and not isinstance(self.input, Mixing):
            return Row(row.values, self._recorder.redrawn(trail, self, values))
        return Row(row.values, self._recorder.extended(trail, heading, None, self, values))


class _WatchedMap(Node):
    """Stands in for a `Map` on the image, and draws the result of each of its ops."""

    def __init__(self, step: Map, recorder: TileRecorder) -> None:
        super().__init__(step)
        self._step, self._recorder = step, recorder

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        mapped = functools.partial(self._mapped, context.runtime)
        return (span.then(mapped, draws=True) for span in self._step.input.spans(context, cursor))

    def _mapped(self, runtime: Runtime, row: Row, key: int) -> Row:
        step, trail = self._step, Trail.of(row)

        def run(ops: Sequence[Transform]) -> tuple[Any, ...]:
            return Chain(ops, step.input.streams).run(step.wiring.take(row.values), key, runtime)

        def look(op: Transform, results: Values) -> None:
            nonlocal trail
            if not results or is_file(results[0]):
                return
            outputs = (*results, *results[-1:] * len(step.wiring.outputs))[: len(step.wiring.outputs)]
            trail = self._recorder.extended(trail, heading_of(op), op, step, step.wiring.put(row.values, outputs))

        if together := augmenting_op(step):  # Boxes are framed after the last op, so each tile has a run of its own.
            for count, op in enumerate(together.transforms, 1):
                look(op, run([together._with(transforms=together.transforms[:count])]))
            results = run([together])
        else:
            results = run([part for op in step.chain.ops for part in (op, Tap(functools.partial(look, op)))])
        return Row(step.wiring.put(row.values, results), trail)


def _are_same(image: Array, other: Array | None) -> bool:
    return other is not None and np.array_equal(image, other, equal_nan=image.dtype.kind == other.dtype.kind == "f")


def _marks(node: Node, values: Sequence[Any]) -> dict[str, Array]:
    """The row's annotations by their roles, apart from those that a `map` has turned into something else."""
    roles = node.moving_roles()
    columns = reversed(list(zip(node.columns, values, strict=True)))  # Of several with one role, the first counts.
    marks = {roles[name]: x for name, x in columns if name in roles}
    if "instances" in marks and len(marks["instances"].shape) == 2:  # Drawn as a map.
        marks["mask"] = marks.pop("instances")
    if "mask" in marks:
        mask = to_array(marks["mask"])
        mask = Decode(mode="index")(mask) if is_file(mask) else mask
        marks["mask"] = np.squeeze(mask) if mask.ndim > 2 else mask
    if "labels" in marks and (marks["labels"].dtype.kind not in "iu" or marks["labels"].size != len(marks["boxes"])):
        del marks["labels"]
    if "boxes" in marks and marks["boxes"].shape[-1:] < (4,):
        del marks["boxes"]
    axes = {"mask": (2,), "boxes": (2,), "labels": (1, 2), "keypoints": (2, 3), "instances": (3,), "corners": (3,)}
    return {role: x for role, x in marks.items() if len(x.shape) in axes.get(role, ())}
