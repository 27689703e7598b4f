"""The one place that lowers ops: each plain op is folded into a canvas by the stage that it declares, or else runs.

A fold declines whatever it is not sure of, errors included. The plain op then defines the answer.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minddata.codecs.orientation import upright_size
from minddata.core.each import any_of
from minddata.core.ops import Branch, Runner, apply_all, in_step, stage_of
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec, looks_channels_first
from minddata.core.stages import (
    Blurring,
    Covering,
    Decoding,
    Flip,
    Margins,
    Projection,
    Recolouring,
    Resampling,
    Window,
)
from minddata.core.tensor import spec_of, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.plan.canvas import Backend, Canvas, Decoded, Encoded
from minddata.engine.plan.table import identity
from minddata.engine.plan.values import Undecoded, Value, bytes_of, forked, to_array, to_arrays
from minddata.engine.profile import timed
from minddata.transforms.annotations.instances import Instances

FILE = TensorSpec("uint8", (None,))
FOLDS: dict[type, Callable[[Canvas, Any, Transform], Canvas | None]] = {
    Window: Canvas.crop,
    Flip: Canvas.flip,
    Margins: Canvas.pad,
    Resampling: Canvas.resize,
    Recolouring: Canvas.recolour,
    Blurring: Canvas.blur,
    Covering: Canvas.cover,
    Projection: Canvas.warp,
}


class Planner(Runner):
    """Takes one row through ops, and folds as many as it can. Without a back end, every op runs plain.

    `on_plain` is called with the CPU seconds of each op that ran plain but that the kernels might have fused.
    """

    __slots__ = ("backend", "on_plain")

    def __init__(
        self, values: tuple[Value, ...], backend: Backend | None, on_plain: Callable[[float], None] | None = None
    ) -> None:
        self.values = values
        self.backend = backend
        self.on_plain = on_plain

    def spec(self) -> TensorSpec:
        value = self.values[0]
        if type(value) is Canvas or type(value) is Instances:
            return value.spec()
        return spec_of(bytes_of(value))

    def file(self) -> Array | None:
        return None if isinstance(self.values[0], Canvas | Instances) else bytes_of(self.values[0])

    def array(self) -> Array:
        return to_array(self.values[0])

    def arrays(self) -> tuple[Array, ...]:
        return to_arrays(self.values)

    def beside(self, value: Value) -> "Planner":
        if type(value) is Instances and self.backend and self.backend.draws_outlines:
            value = value.for_kernels()
        return Planner((to_array(value) if type(value) is Undecoded else value,), self.backend, self.on_plain)

    def fanned_out(self, branches: Sequence[Branch]) -> tuple[Value, ...]:
        forks: list[_Fork] = []
        forks += (_Fork(self, forks) for _ in branches)
        try:
            return in_step(list(forks), branches)
        finally:
            forks.clear()  # The list and its forks form a cycle, which would keep the run's files alive.

    def take(self, op: Transform, rng: RandomStream) -> None:
        value, canvas = self.values[0], None
        if self.backend and len(self.values) == 1 and type(value) is not Instances:
            canvas = value if type(value) is Canvas else self.canvas_of(value, self.backend)
            if canvas is None:
                canvas = opened(value, op, self.backend)
            elif canvas.covers and type(stage_of(op, canvas)) is not Covering:
                canvas = None
            elif op.pointwise:
                canvas = canvas.look_up(op)
            else:
                fold = FOLDS.get(type(stage := stage_of(op, canvas)))
                canvas = fold(canvas, stage, op) if fold else None
        if canvas is None:
            self.compute(op, rng)
        else:
            self.values = (canvas,)

    def compute(self, op: Transform, rng: RandomStream) -> None:
        arrays, start = self.arrays(), time.thread_time() if self.on_plain else 0
        self.values = timed(type(op).__name__, apply_all, (op,), arrays, rng)
        if self.on_plain and (op.pointwise or type(stage_of(op, spec_of(arrays[0]))) in (Decoding, *FOLDS)):
            self.on_plain(time.thread_time() - start)

    def canvas_of(self, image: Any, backend: Backend) -> Canvas | None:
        if type(image) is Encoded or image.dtype != np.uint8 or image.ndim not in (2, 3) or not image.size:
            return None
        shape, layout, quantization, pil = image.shape, None, None, None
        if type(image) is not np.ndarray:
            spec = spec_of(image)
            layout, quantization, pil = spec.layout, spec.quantization, spec.pil
            # Alpha, palettes and bytes of another range than 0..255 have rules of their own.
            if layout == "CHW" or (pil and pil.name not in ("L", "RGB")) or spec.value_range:
                return None
        if (layout is None and looks_channels_first(shape)) or not backend.takes(shape[0], shape[1]):
            return None
        return Canvas(image, shape[0], shape[1], identity(shape[2:], quantization, pil), backend, image.nbytes)

    def results(self) -> tuple[Value, ...]:
        """The values without the PIL mark.

        The mark ends with the chain, as a PIL image ends with its `map` in MindSpore.
        """
        for value in self.values:
            if type(value) is Canvas and value.table.spec.pil:
                value.table = value.table.without_pil_mark
        return tuple([without_pil_mark(value) if isinstance(value, np.ndarray) else value for value in self.values])


class _Fork(Planner):
    """Plans one branch of a fan-out. When the first branch needs its pixels, all branches are painted in one call."""

    __slots__ = ("_waiting",)

    def __init__(self, planner: Planner, waiting: list["_Fork"]) -> None:
        super().__init__(tuple(map(forked, planner.values)), planner.backend, planner.on_plain)
        self._waiting = waiting

    def arrays(self) -> tuple[Array, ...]:
        if self._waiting and type(self.values[0]) is Canvas:
            forks = [fork for fork in self._waiting if type(fork.values[0]) is Canvas]
            for fork, array in zip(forks, to_arrays([fork.values[0] for fork in forks]), strict=True):
                fork.values = (array, *fork.values[1:])
            self._waiting.clear()
        return super().arrays()


def opened(file: Any, op: Transform, backend: Backend) -> Canvas | None:
    """The canvas of a JPEG or a PNG that `op` decodes."""
    stage = stage_of(op, FILE)
    if type(stage) is not Decoding:
        return None
    if type(file) is not Encoded:
        is_file = file.ndim == 1 and file.dtype in (np.uint8, np.int8)
        file = backend.probe(np.ascontiguousarray(file).view(np.uint8)) if is_file else None
    if file is None:
        return None
    is_block = isinstance(file.start, np.ndarray)
    canvas = (_of_jpeg if is_block or file.height else _of_png)(file, stage, op, backend)
    return None if canvas and stage.is_exception and (is_block or stage.is_exception(file.view())) else canvas


def _of_jpeg(file: Encoded, stage: Decoding, op: Transform, backend: Backend) -> Canvas | None:
    if not (stage.is_plain_rgb and backend.decodes(stage.reduction)) or any_of(
        file.height * file.width > stage.max_pixels
    ):
        return None
    reduction, orientation = stage.reduction, file.orientation if stage.is_upright else 1
    size = upright_size(-(-file.height // reduction), -(-file.width // reduction), orientation)
    source = Decoded(file, reduction, orientation, size, op)
    return Canvas(source, size[0], size[1], identity((3,), None, stage.pil), backend, 0)


def _of_png(file: Encoded, stage: Decoding, op: Transform, backend: Backend) -> Canvas | None:
    if stage.reduction > 1 or not (png := timed("Decode", backend.open_png, file.view(), stage)):
        return None
    size = upright_size(png.height, png.width, orientation := png.orientation if stage.is_upright else 1)
    is_flat = stage.mode == "index" or (stage.pil and png.channels == 1)
    table = identity(() if is_flat else (png.channels,), None, stage.pil)
    return Canvas(Decoded(file, 1, orientation, size, op, png), *size, table, backend, png.inflated_bytes)
