"""What a column holds on its way through a pipeline, and how it becomes an array."""

import copy
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minddata.core.errors import DataError
from minddata.core.ops import apply_all
from minddata.core.tensor import mark, read_only, without_pil_mark
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.engine.plan.canvas import Canvas, Decoded, Encoded, Painting
from minddata.engine.profile import timed
from minddata.transforms.annotations.instances import Instances

MAX_HELD_BYTES = 1 << 20
"""Paint once the waiting canvases hold this many bytes of pixels.

A larger group no longer fits the CPU cache; a smaller one switches between planning and painting too often.
"""


@dataclass(slots=True)
class Undecoded:
    """A file whose draft `Decode` was the last op of a `map`. Decoding waits to see whether the next op is a resize."""

    file: Array | Encoded
    decode: Transform


File = Array | Encoded
Value = File | Undecoded | Canvas | Instances


class Painter:
    """Collects canvases, so that one call of their back end paints them all."""

    def __init__(self, max_held_bytes: float = MAX_HELD_BYTES) -> None:
        self._max_held_bytes = max_held_bytes
        self._errors: dict[int, DataError] = {}
        self._paintings: list[Painting] = []
        self._rows: list[int] = []
        self._held_bytes = 0

    def add(self, row: int, canvas: Canvas, out: Array, place: int | None) -> None:
        self._paintings.append((canvas, out, place))
        self._rows.append(row)
        self._held_bytes += canvas.held_bytes
        if self._held_bytes > self._max_held_bytes:
            self._paint()

    def array(self, row: int, value: Value) -> Array:
        """The value as an array. For a canvas, the array may stay unfilled until `finish`."""
        if isinstance(value, Instances):
            return value.masks()
        if not isinstance(value, Canvas):
            return value if isinstance(value, np.ndarray) else _from_file(value)
        if isinstance(value.source, np.ndarray) and value.is_window():
            (top, height, _, _), (left, width, _, _) = value.rows, value.columns
            pixels = value.source[top : top + height, left : left + width]
        else:
            self.add(row, value, pixels := value.backend.empty(value), None)
        spec: Any = value.spec()
        return mark(pixels.reshape(spec.shape), spec)

    def finish(self) -> dict[int, DataError]:
        """Paint what is left. Returns the errors since the last call, by the row that each canvas was added for."""
        self._paint()
        errors, self._errors = self._errors, {}
        return errors

    def _paint(self) -> None:
        paintings, rows = self._paintings, self._rows
        self._paintings, self._rows, self._held_bytes = [], [], 0
        if not paintings:
            return
        declined = paintings[0][0].backend.paint(paintings)
        for _, group in itertools.groupby(declined, lambda place: id(paintings[place][0].innermost().source)):
            places = list(group)
            try:
                _paint_declined([paintings[place] for place in places])
            except DataError as error:
                for place in places:
                    self._errors.setdefault(rows[place], error)


def to_array(value: Value) -> Array:
    return value if isinstance(value, np.ndarray) else to_arrays([value])[0]


def to_arrays(values: Sequence[Value]) -> tuple[Array, ...]:
    """The values as arrays. They are painted in one call, so that several views of one file decode it once."""
    painter = Painter(math.inf)
    arrays = tuple([painter.array(0, value) for value in values])
    if errors := painter.finish():
        raise errors[0]
    return arrays


def forked(value: Value) -> Value:
    """The value for one branch of a fan-out. Nothing that the branch does to it affects the other branches."""
    if isinstance(value, Canvas):
        value = copy.copy(value)
        if isinstance(value.source, np.ndarray):  # The user may be given a view of this array.
            value.source = read_only(value.source)
    return read_only(value) if isinstance(value, np.ndarray) else value


def bytes_of(file: File) -> Array:
    """The file's bytes. Do not keep them: they may be a view that holds a whole block of files in memory."""
    return file.view() if isinstance(file, Encoded) else file


def _from_file(value: Encoded | Undecoded) -> Array:
    if isinstance(value, Encoded):
        return value.view().copy()
    return without_pil_mark(timed("Decode", apply_all, [value.decode], (bytes_of(value.file),))[0])


def _paint_declined(paintings: Sequence[Painting]) -> None:
    """Paint the canvases of one JPEG that the kernels have declined. The plain `Decode` decodes it, or raises."""
    canvases = [painting[0].innermost() for painting in paintings]
    source = canvases[0].source
    assert isinstance(source, Decoded)
    pixels = np.asarray(timed("Decode", apply_all, [source.op], (source.file.view(),))[0])
    for canvas in canvases:
        canvas.source = pixels
    canvases[0].backend.paint(paintings)
    for canvas in canvases:
        canvas.source = source  # The run holds its canvases, but need not hold these pixels.


def is_file(image: Value) -> bool:
    """Whether the value is a file that has yet to be decoded, and not pixels."""
    return isinstance(image, Encoded) or (isinstance(image, np.ndarray) and image.ndim == 1 and image.dtype == np.uint8)
