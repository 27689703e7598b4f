"""What a plain op does to an image, as its `_stage` declares it.

The planner folds stages into a canvas, and `Together` moves boxes by them. A stage's `matrix` maps a point (x, y, 1)
of an input of the given size to its place in the result. The first pixel reaches from (0, 0) to (1, 1).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from minddata.core.each import Each
from minddata.core.spec import Layout, PilMode, TensorSpec
from minddata.core.types import Array

Size = tuple[int, int]


class Picture(Protocol):
    """What an op may ask of its input to declare its stage. A `TensorSpec` is one."""

    @property
    def size(self) -> Size: ...
    @property
    def layout(self) -> Layout | None: ...
    @property
    def pil(self) -> PilMode | None: ...


class Stage:
    """The base class. A bare `Stage` says that the op moves no pixel, and nothing about the new values."""

    __slots__ = ()

    def matrix(self, size: Size) -> Array | None:
        return None


@dataclass(slots=True)
class Decoding(Stage):
    is_plain_rgb: bool
    """Whether a sound JPEG gives just its RGB pixels."""
    reduction: int
    is_upright: bool
    max_pixels: int
    pil: PilMode | None
    is_exception: Callable[[Array], bool] | None
    """Given a file's bytes, this says whether the op gives other pixels for it despite `is_plain_rgb`."""
    mode: str
    background: tuple[int, int, int] | None


@dataclass(slots=True)
class Window(Stage):
    top: int
    left: int
    height: int
    width: int

    def matrix(self, size: Size) -> Array:
        return scale_and_shift(1, 1, -self.left, -self.top)


@dataclass(slots=True)
class Flip(Stage):
    rows: bool
    columns: bool

    def matrix(self, size: Size) -> Array:
        return scale_and_shift(1 - 2 * self.columns, 1 - 2 * self.rows, size[1] * self.columns, size[0] * self.rows)


@dataclass(slots=True)
class Margins(Stage):
    left: int
    top: int
    right: int
    bottom: int
    fill: Any
    """For margins of one colour, an op that adds one pixel of that colour on the right. Otherwise None."""
    border: str | None = None
    """For margins that repeat the image's pixels, the matching mode of `numpy.pad`."""

    def matrix(self, size: Size) -> Array:
        return scale_and_shift(1, 1, self.left, self.top)


class MarginsWithMask(Margins):
    """The op also gives a mask, which is 1 on the image and 0 in the margins."""

    __slots__ = ()


@dataclass(slots=True)
class Resampling(Stage):
    height: int
    width: int
    method: str | None
    """The library call that gives the same pixels, such as "Pillow BICUBIC", or None if no single call does."""

    def matrix(self, size: Size) -> Array:
        return scale_and_shift(self.width / size[1], self.height / size[0])


@dataclass(slots=True)
class Projection(Stage):
    inverse: Sequence[float]
    """The 3 x 3 matrix from a pixel of the result to its place in the input, row after row."""
    centre: float
    """The coordinate of the first pixel's centre in that matrix's convention, on both axes."""
    height: int
    width: int
    fill: float | Sequence[float]
    method: str | None

    def matrix(self, size: Size) -> Array:
        forward, half = np.linalg.inv(np.reshape(self.inverse, (3, 3))), 0.5 - self.centre
        matrix: Array = scale_and_shift(1, 1, half, half) @ forward @ scale_and_shift(1, 1, -half, -half)
        return matrix


@dataclass(slots=True)
class Distortion(Stage):
    """The op bends straight lines, and so has no matrix."""

    move: Callable[[Array], Array]
    """Maps points of the input, an array of (..., 2), to their places in the result."""


class Marking(Stage):
    """The op leaves the pixels of an 8-bit RGB image as they are, and changes only its spec."""

    __slots__ = ()


@dataclass(slots=True)
class ChannelOrder(Stage):
    order: Sequence[int]
    """For each channel of the result, the input channel that it copies."""


@dataclass(slots=True)
class Recolouring(Stage):
    method: Each
    """The library operation that gives the same pixels on 8-bit RGB, such as "Pillow hue"."""
    amount: Each = 0.0


@dataclass(slots=True)
class Blurring(Stage):
    """A weighted sum along each axis, with the edges mirrored. The weights are float32, symmetric and odd in number."""

    across: Array
    down: Array
    method: str


@dataclass(slots=True)
class Covering(Stage):
    """The op paints over a part of the image, without reading any pixel."""

    painter: Callable[[TensorSpec], Callable[[Array], None]]
    """Returns a function that paints in place on an image of the given spec. Raises ValueError if it cannot."""


def in_place(op: Any, x: Picture) -> Stage:
    """The `_stage` of an op that moves no pixel."""
    return Stage()


def scale_and_shift(scale_x: float, scale_y: float, shift_x: float = 0, shift_y: float = 0) -> Array:
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y], [0, 0, 1]], float)
