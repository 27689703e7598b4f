"""Planning a run of rows at once: the same ops and folds as for one row, with an array in place of each number."""

import copy
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.ops import takes_runs
from minddata.core.random import RandomStream, RandomStreams
from minddata.core.spec import TensorSpec, looks_channels_first
from minddata.core.tensor import Tensor, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.plan.canvas import Backend, Canvas, Encoded
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import Painter, to_array


class RowByRowError(Exception):
    """This block cannot be planned at once."""


class BlockPlanner(Planner):
    """Plans several rows at once, from their files or from a stack of images."""

    __slots__ = ()

    def run_for_each(self, ops: Sequence[Transform], keys: Array) -> None:
        """Plan the ops for the whole block.

        Failing that, run them image by image, so that later ops still get a block.
        """
        before = self.values[0]
        try:
            # Folding changes the canvas, and `before` is needed if a later op fails to fold.
            if type(before) is Canvas:
                self.values = (copy.copy(before),)
            self.run(ops, RandomStreams(keys))
        except (RowByRowError, DataError, ValueError, TypeError):
            self.values = (self._each(ops, _stack_of(before, len(keys)), keys.tolist()),)

    def _each(self, ops: Sequence[Transform], images: Array, keys: list[int]) -> Array:
        """Run the ops on each image, and return the stack of results. Where it can, this overwrites `images`."""
        backend = self.backend and self.backend.for_single_rows()
        painter, results = Painter(math.inf), images
        for place, key in enumerate(keys):
            row = Planner((images[place],), backend, self.on_plain)
            row.run(ops, RandomStream(key))
            result, *others = row.values
            spec: Any = result.spec() if type(result) is Canvas else spec_of(result := to_array(result))
            if not place and (backend or spec.shape != images.shape[1:] or not images.flags.writeable):
                results = np.empty((len(keys), *spec.shape), np.uint8)  # The kernels cannot paint over their source.
            if others or spec.shape != results.shape[1:] or not _is_plain(spec) or isinstance(result, Tensor):
                raise RowByRowError
            if type(result) is Canvas:
                painter.add(place, result, results, place)
            else:
                results[place] = result
        painter.finish()
        return results

    def run(self, ops: Iterable[Transform], rng: RandomStream) -> None:
        for op in ops:
            if not takes_runs(op):
                raise RowByRowError
            super().run([op], rng)

    def spec(self) -> Any:
        value = self.values[0]
        return value if type(value) is Canvas else self.backend and self.canvas_of(value, self.backend)

    def compute(self, op: Transform, rng: RandomStream) -> None:
        raise RowByRowError

    def canvas_of(self, image: Any, backend: Backend) -> Canvas | None:
        if type(image) is Encoded:
            return None
        if canvas := super().canvas_of(image[0], backend):
            canvas.source = image.reshape(*image.shape[:3], -1)
        return canvas


def _is_plain(x: TensorSpec) -> bool:
    """Whether a bare uint8 array can stand for this spec, with no layout, quantization or PIL mark lost."""
    has_marks = x.pil or x.quantization or x.layout == "CHW" or looks_channels_first(x.shape or ())
    return x.dtype == np.uint8 and not has_marks


def _stack_of(value: Any, count: int) -> Array:
    """The block's images as one array. Raises `RowByRowError` unless they are plain uint8 and of one size."""
    if type(value) is np.ndarray and value.dtype == np.uint8:
        return value
    spec: Any = value.common_spec() if type(value) is Canvas and value.table.is_image else None
    if spec:
        images = np.empty((count, *spec.shape), np.uint8)
        if _is_plain(spec) and not value.backend.paint([(value, images, np.arange(count))]):
            return images
    raise RowByRowError
