"""A batch of tiny images, such as CIFAR's, which runs the maps before it once for all its rows."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from minddata.core.config import ErrorSamplesMode
from minddata.core.tensor import mark
from minddata.datasets.node import Node, Run, with_leading_axis
from minddata.datasets.spans import Cursor, Row, Span
from minddata.datasets.steps.batch import Batch, BatchInfo, _batch_origin
from minddata.datasets.steps.map import Map
from minddata.datasets.steps.order import Repeat, Shuffle, Skip, Take
from minddata.engine.buffers import Buffers
from minddata.engine.chain import NO_DRAWS, Chain
from minddata.engine.pool import whole
from minddata.engine.profile import timed
from minddata.engine.small import SmallImages
from minddata.transforms.layout import TypeCast


def batch_of(node: Node, size: int | Callable[[BatchInfo], int], drop_remainder: bool) -> Batch:
    """A `Batch`, or a faster one that gives the same bytes and the same cursors."""
    steps, source = [], node
    while isinstance(source, Repeat | Shuffle | Skip | Take) or _keeps_its_column(source):
        steps.append(source)
        source = source.input
    images, casts = {}, {}
    for place, spec in enumerate(source.specs):
        chains = [step.chain for step in reversed(steps) if isinstance(step, Map) and step.wiring.places == [place]]
        if chains and (plan := SmallImages.plan(chains, spec)):
            images[place] = plan
        elif spec.shape == () and spec.dtype is not None and all(map(_only_casts, chains)):
            casts[place] = [op for chain in chains for op in chain.ops]
    bare = source
    for step in reversed(steps):
        if not (isinstance(step, Map) and step.wiring.places[0] in images | casts):
            bare, before = copy.copy(step), bare
            bare.inputs = (before,)
    # One thread loads all of a batch's rows, so they must be cheap.
    is_cheap = not bare.batches and all(earlier.workers == 1 and _has_no_images(earlier) for earlier in bare.walk())
    if not (images and is_cheap):
        return Batch(node, size, drop_remainder)
    return _SmallBatch(node, size, drop_remainder, _Unmapped(bare, size, drop_remainder, images, casts))


def _keeps_its_column(node: Node) -> bool:
    return isinstance(node, Map) and len(node.wiring.inputs) == 1 and node.wiring.inputs == node.wiring.outputs


def _only_casts(chain: Chain) -> bool:
    return all(type(op) is TypeCast and op.data_type != "str" for op in chain.ops)


def _has_no_images(node: Node) -> bool:
    return not isinstance(node, Map) or all(spec.shape == () for spec in node.wiring.take(node.input.specs))


class _SmallBatch(Batch):
    def __init__(self, node: Node, size: Any, drop_remainder: bool, faster: Batch) -> None:
        super().__init__(node, size, drop_remainder)
        self._faster = faster

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        if run.runtime.optimize == "off" or run.on_error != ErrorSamplesMode.RETURN:
            return super().spans(run, cursor)
        return self._faster.spans(run, cursor)


class _Unmapped(Batch):
    """Gets the rows without the maps that `images` and `casts`, by column, stand for."""

    def __init__(
        self, node: Node, size: Any, drop_remainder: bool, images: dict[int, SmallImages], casts: dict[int, Any]
    ) -> None:
        super().__init__(node, size, drop_remainder)
        self._images = images
        self._casts = casts

    def _load(self, rows: Span, run: Run, info: BatchInfo) -> Any:
        count = rows.length
        # This part holds the interpreter lock, so two threads in it would only slow each other.
        with run.runtime.user_code_lock:
            loaded = [whole(rows.load(index)) for index in range(count)]
            columns: list[Any] = list(zip(*(row.arrays() for row in loaded), strict=True))
            for place, plan in self._images.items():
                keys = [rows.tag(index).key for index in range(count)] if plan.draws else [0] * count
                columns[place] = timed("crops, flips and resizes", plan.moved, columns[place], keys)
        origins = [row.origin for row in loaded]
        return Row(tuple(self._column(*each, origins) for each in enumerate(columns)), _batch_origin(origins))

    def _column(self, place: int, arrays: Any, origins: list[str]) -> Any:
        name = self.columns[place]
        if plan := self._images.get(place):
            spec: Any = with_leading_axis(plan.spec, len(arrays))
            batch = self._buffers.setdefault(name, Buffers()).empty(spec.shape, spec.dtype)
            timed("pointwise ops", plan.paint, arrays, batch)
            return mark(batch, spec)
        batch = self._stacked(origins, name, arrays)
        for op in self._casts.get(place, ()):
            (batch,) = op._apply((batch,), NO_DRAWS)
        return batch
