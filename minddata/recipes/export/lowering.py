"""From a recipe's stages to the graph's operators.

As in the kernels, pointwise ops only extend a lookup table, which the plain ops fill. The graph crops, flips and pads
uint8 levels, and applies the table at the end or before a resize. So every op but a resize gives exactly the bytes that
it gives in Python.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from minddata.core.each import Each, at_least, at_most, pick
from minddata.core.ops import draws
from minddata.core.spec import UNKNOWN, TensorSpec, fits
from minddata.core.stages import ChannelOrder, Decoding, Flip, Margins, MarginsWithMask, Resampling, Window
from minddata.core.transform import Specs, Transform
from minddata.core.version import __version__
from minddata.engine.plan.table import LEVELS, identity
from minddata.recipes.export.graph import Graph, declared
from minddata.recipes.export.numbers import GraphNumber, Untraceable, as_tensor, counting, vector
from minddata.recipes.export.resampling import COLUMNS, ROWS, picked, resampled
from minddata.recipes.export.tracing import Image, Traced, TracedOp, size_after, table_after
from minddata.recipes.specs import is_file

OPSET, IR_VERSION = 13, 7
"""The graph's nodes are valid in every later opset too, so a model that follows the recipe can keep its own opset."""
INPUT = "image"
RGB = TensorSpec("uint8", (None, None, 3))


def lowered(ops: Sequence[Transform], inputs: Sequence[TensorSpec] | None, outputs: Specs | None) -> onnx.ModelProto:
    """The model that runs these ops, which hold no `Compose`. A ValueError names one that cannot be exported."""
    if inputs and not (len(inputs) == 1 and (is_file(inputs[0]) or fits(RGB, inputs[0]))):
        raise ValueError(f"the graph takes one image of {RGB}, but the recipe takes {' and '.join(map(str, inputs))}")
    lowering = _Lowering()
    for op in ops:
        try:
            lowering.add(op)
        except Untraceable as error:
            raise ValueError(f"{op!r} cannot be exported to ONNX: {error}") from None
    return helper.make_model(
        lowering.finished(outputs or ()),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="minddata",
        producer_version=__version__,
    )


class _Lowering:
    def __init__(self) -> None:
        self._graph = graph = Graph()
        sides = graph.cast(graph.add("Shape", INPUT), float)
        height, width = (GraphNumber(graph, graph.add("Gather", sides, graph.constant(n, np.int64))) for n in (0, 1))
        self._image = Image(height, width, identity((3,), None, None))
        self._levels = graph.add("Unsqueeze", graph.add("Transpose", INPUT, perm=[2, 0, 1]), graph.integers(0))
        """The image before the lookup: (1, channels, height, width) of uint8, or of int32 after a constant pad."""
        self._channels = 3
        self._mask: str | None = None
        self._refusals: list[tuple[Each, str]] = []

    def add(self, op: Transform) -> None:
        if draws(op) and not op.pointwise:
            raise Untraceable("it is random, or code of your own")
        if self._mask:
            raise Untraceable("it follows an op that gives a mask")
        traced = Traced(op, self._image)
        self._refuse(traced.is_refused(), f"{op!r}: {traced.refusal}")
        for place, step in enumerate(traced.steps):
            numbers = traced.numbers(place, self._image)
            self._move(step, numbers, op)
            self._image = Image(*size_after(step.stage, numbers, self._image), table_after(step, self._image.table))

    def finished(self, outputs: Sequence[TensorSpec]) -> onnx.GraphProto:
        """The finished graph. The recipe's `outputs` give the names to declare, and any sizes that are fixed."""
        graph, table = self._graph, self._image.table
        first, second, *_ = *outputs, UNKNOWN, UNKNOWN
        known = (first.height, first.width) if first.shape else (None, None)
        height, width = known[0] or "rows", known[1] or "columns"
        result, shape = self._looked_up(), [1, table.channels, height, width]
        if not table.channels_first:
            result, shape = graph.add("Transpose", result, perm=[0, 2, 3, 1]), [1, height, width, table.channels]
        results = [(result, declared(first.name or "output", table.levels.dtype, shape))]
        if self._mask:
            results.append((self._mask, declared(second.name or "mask", np.int64, [1, height, width])))
        return graph.finished(declared(INPUT, np.uint8, ["height", "width", 3]), results)

    def _move(self, step: TracedOp, numbers: Sequence[Each], op: Transform) -> None:
        graph, (height, width) = self._graph, self._image.size
        match stage := step.stage:
            case Decoding(mode="bgr"):
                self._reorder([2, 1, 0])
            case ChannelOrder():
                self._reorder(stage.order)
            case Flip():
                for axis in [ROWS] * stage.rows + [COLUMNS] * stage.columns:
                    ends = (graph.integers(each) for each in (-1, np.iinfo(np.int64).min, axis, -1))
                    self._levels = graph.add("Slice", self._levels, *ends)
            case Window():
                top, left, rows, columns = numbers
                is_outside = (top < 0) | (left < 0) | (top + rows > height) | (left + columns > width)
                self._refuse(is_outside, f"{op!r}: the crop does not fit into the image")
                corners = vector(graph, top, left), vector(graph, top + rows, left + columns)
                self._levels = graph.add("Slice", self._levels, *corners, graph.integers(ROWS, COLUMNS))
            case Margins():
                is_negative = functools.reduce(lambda so_far, side: so_far | (side < 0), numbers, False)
                self._refuse(is_negative, f"{op!r}: the image is larger than that")
                self._pad(stage, *numbers)
            case Resampling():
                if not self._image.table.is_image:
                    raise Untraceable("a resize must come before the ops that make floats or put the channels first")
                self._levels = resampled(graph, self._looked_up(), stage.method, (height, width), tuple(numbers))
                self._channels = self._image.table.channels
                self._image = replace(self._image, table=self._image.table.identity)

    def _reorder(self, order: Sequence[int]) -> None:
        self._levels = self._graph.add("Gather", self._levels, self._graph.integers(*order), axis=1)
        self._channels = len(order)

    def _pad(self, stage: Margins, top: Each, left: Each, bottom: Each, right: Each) -> None:
        graph, (height, width) = self._graph, self._image.size
        if stage.border:
            for axis, before, side, after in (ROWS, top, height, bottom), (COLUMNS, left, width, right):
                places = counting(graph, before + side + after) - before
                self._levels = picked(graph, self._levels, axis, _inside(places, side, stage.border))
            return
        if not stage.fill:
            raise Untraceable("it pads each axis of a tensor. Give it the image's four sides")
        entry = graph.constant(LEVELS + len(self._image.table.fills), np.int32)
        sides = vector(graph, 0, 0, top, left, 0, 0, bottom, right)
        self._levels = graph.add("Pad", graph.cast(self._levels, np.int32), sides, entry)
        if isinstance(stage, MarginsWithMask):
            ones = graph.add("Expand", graph.integers(1), vector(graph, 1, height, width))
            self._mask = graph.add("Pad", ones, vector(graph, 0, top, left, 0, bottom, right))

    def _looked_up(self) -> str:
        graph, table = self._graph, self._image.table
        if self._refusals:
            self._levels = self._unless_refused()
        if table.keeps_levels and not len(table.fills):
            return self._levels
        if table.channels > self._channels:  # A channel that an op has added is the same for every level.
            self._reorder([min(channel, self._channels - 1) for channel in range(table.channels)])
        entries = np.hstack([table.levels, table.fills.T])
        starts = graph.constant(np.arange(0, entries.size, entries.shape[1]).reshape(-1, 1, 1), np.int32)
        places = graph.add("Add", graph.cast(self._levels, np.int32), starts)
        return graph.add("Gather", graph.constant(entries.ravel()), places)

    def _refuse(self, condition: Each, message: str) -> None:
        if isinstance(condition, GraphNumber):
            self._refusals.append((condition, message))
        elif condition:
            raise Untraceable(message.rpartition("): ")[2])

    def _unless_refused(self) -> str:
        """The levels, passed through nodes that fail on any image which the recipe would refuse in Python.

        ONNX has no assert. So each check indexes the array [0] by its condition, which is out of bounds if the
        condition holds. The node's name is the error message.
        """
        graph, shape = self._graph, self._graph.add("Shape", self._levels)
        for condition, message in self._refusals:
            zero = graph.add("Gather", graph.integers(0), as_tensor(graph, condition, np.int64), label=message)
            shape = graph.add("Add", shape, zero)
        self._refusals = []
        return graph.add("Reshape", self._levels, shape)


def _inside(places: Each, side: Each, border: str) -> Each:
    """Map indices that may lie in a margin to those of the image's pixels that `numpy.pad` repeats there."""
    if border == "edge":
        return at_least(0, at_most(side - 1, places))
    repeats_edge = int(border == "symmetric")
    period = at_least(1, 2 * (side - 1 + repeats_edge))
    return pick(places % period < side, places % period, period - repeats_edge - places % period)
