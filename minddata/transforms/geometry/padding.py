"""Add a border to an image, or to any tensor."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal

import numpy as np

from minddata.core.arguments import (
    FillValue,
    SideOrSize,
    checked,
    integer,
    is_sequence,
    one_of,
    one_or,
    optional,
    pair,
    sequence,
)
from minddata.core.composite import Composite
from minddata.core.each import Symbol
from minddata.core.errors import DataError
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Margins, Picture
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.enums import Border
from minddata.transforms.values.fill import Scalar, stored_colour, stored_value

MAX_DIMENSIONS = 8
CONSTANT = Border.CONSTANT

_NUMBERS = int, Symbol
_amount = integer(0, 2**31 - 1)
_sides = one_or(_amount, 2, 4)
Sides = Annotated[int | Sequence[int], _sides]
Pairs = Sequence[Sequence[int]]


def _pairs(value: Any) -> tuple[tuple[int, int], ...]:
    if len(value) > MAX_DIMENSIONS:
        raise ValueError(f"must have a pair for each of at most {MAX_DIMENSIONS} dimensions")
    return tuple(map(sequence(_amount, 2), value))


def _is_pairs(value: Any) -> bool:
    return is_sequence(value) and (not len(value) or is_sequence(value[0]))


def sides_of(padding: int | Sequence[int]) -> tuple[int, ...]:
    """(left, top, right, bottom) of `Sides`."""
    return (padding,) * 4 if isinstance(padding, int) else tuple(padding) * (4 // len(padding))


class Pad(ImageTransform):
    """Pad an image's sides, or each axis of any tensor.

    For an image, `padding` is one number for all sides, two for (left and right, top and bottom), or four for
    (left, top, right, bottom). A list of (before, after) pairs pads each axis of a tensor of up to 8 dimensions.

    >>> Pad((1, 0), fill_value=9)([[1, 2]]), Pad([(1, 2)])([2, 3])
    (array([[9, 1, 2, 9]]), array([0, 2, 3, 0, 0]))
    """

    padding: Annotated[int | Sequence[int] | Pairs, lambda value: (_pairs if _is_pairs(value) else _sides)(value)]
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT

    def _check(self) -> None:
        if self._sides() is None and isinstance(self.fill_value, tuple):
            raise ValueError("with a pair for each axis, fill_value must be one number")

    def compute(self, x: Array) -> Array:
        if sides := self._sides():
            left, top, right, bottom = sides
            return self._padded(x, [(top, bottom), (left, right), (0, 0)], stored_colour)
        return self._padded(x, self.padding, stored_value)  # type: ignore[arg-type]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        sides = self._sides()
        if self.padding_mode == Border.CONSTANT:
            (stored_colour if sides else stored_value)(self.fill_value, x)
        if sides:
            left, top, right, bottom = sides
            return x.with_size(_grown(x.height, (top, bottom)), _grown(x.width, (left, right)))
        pairs: Pairs = self.padding  # type: ignore[assignment]
        if len(pairs) != len(x.shape or ()):
            raise ValueError(f"padding has {len(pairs)} pairs, but {x} needs one for each of its dimensions")
        shape = tuple(map(_grown, x.shape or (), pairs))
        return replace(x, shape=shape, pil=None if any(map(any, pairs[2:])) else x.pil)

    def _sides(self) -> tuple[int, ...] | None:
        """(left, top, right, bottom), or None if `padding` has a pair for each axis."""
        padding: Any = self.padding
        return sides_of(padding) if type(padding) is int or (padding and isinstance(padding[0], _NUMBERS)) else None

    def _stage(self, x: Picture) -> Margins:
        sides = self._sides()
        fill = _one_pixel(repr(self.fill_value), self.fill_value) if sides and self.padding_mode is CONSTANT else None
        left, top, right, bottom = sides or self._image_sides(x)
        border = self.padding_mode.value if sides and self.padding_mode is not CONSTANT else None
        return Margins(left, top, right, bottom, fill, border)

    def _for_mask(self, x: TensorSpec, fill: float) -> Transform:
        return Pad._of(padding=self._image_sides(x), fill_value=fill, padding_mode=self.padding_mode)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        return self._with(padding=tuple(factor * side for side in self._image_sides(x)))

    def _image_sides(self, x: Picture) -> tuple[int, ...]:
        if sides := self._sides():
            return sides
        pairs: Pairs = self.padding  # type: ignore[assignment]
        (top, bottom), (left, right) = pairs[-2:] if x.layout == "CHW" else pairs[:2]
        return left, top, right, bottom

    def _padded(self, x: Array, pairs: Pairs, store: Callable[[Any, TensorSpec], Array]) -> Array:
        if self.padding_mode == Border.CONSTANT:
            return pad_constant(x, pairs, store(self.fill_value, spec_of(x)))
        return np.pad(x, pairs, self.padding_mode.value) if x.ndim else x  # type: ignore[call-overload]

    def _results(self, compute: Callable[..., Any], values: Values, specs: Specs) -> Values:
        return (ImageTransform if self._sides() else Transform)._results(self, compute, values, specs)


@functools.lru_cache(64)
def _one_pixel(_: str, fill: Any) -> Pad:
    """A one-pixel `Pad`, which the planner runs to learn a margin's colour.

    The first argument is the fill's repr, so that the cache tells 0.0 from -0.0.
    """
    return Pad._of(padding=(0, 0, 1, 0), fill_value=fill)


class DynamicPad(Transform):
    """`Pad` with its (before, after) pairs, and optionally the fill value, as further inputs.

    >>> DynamicPad()([2, 3], [[1, 2]], 5)
    array([5, 2, 3, 5, 5])
    """

    def compute(self, x: Array, paddings: Array, value: Array | None = None) -> Array:
        fill = 0
        if value is not None:
            if value.size != 1:
                raise ValueError(f"the fill value must be one number, but has shape {value.shape}")
            stored = spec_of(value).quantization
            fill = (value.item() - stored.zero_point) * stored.scale if stored else value.item()
        try:
            return Pad(checked("padding", paddings.tolist(), _pairs), fill)._apply((x,), RandomStream(0))[0]
        except DataError as error:
            raise DataError(error.cause) from error  # Drop the name "Pad", so that the error names this op.

    def output_spec(self, x: TensorSpec, paddings: TensorSpec, value: TensorSpec | None = None) -> TensorSpec:
        return replace(x, shape=(None,) * len(x.shape or ()), pil=None)


class PadEnd(Transform):
    """Pad the end of each axis up to `pad_shape`, where None keeps an axis. A longer tensor is refused, never cut.

    >>> PadEnd([4], 9)([1, 2])
    array([1, 2, 9, 9])
    """

    pad_shape: Annotated[Sequence[int | None], sequence(optional(_amount), *range(MAX_DIMENSIONS + 1))]
    pad_value: Scalar | None = None

    def compute(self, x: Array) -> Array:
        if not x.ndim:
            return x
        pairs = [(0, 0 if new is None else new - old) for old, new in zip(x.shape, self.pad_shape, strict=False)]
        return pad_constant(x, pairs, stored_value(self.pad_value or 0, spec_of(x)))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if not x.shape:
            return x
        fill = stored_value(self.pad_value or 0, x)
        if len(x.shape) != len(self.pad_shape):
            raise ValueError(f"pad_shape {list(self.pad_shape)} must have as many dimensions as {x}")
        shape = tuple(old if new is None else new for old, new in zip(x.shape, self.pad_shape, strict=True))
        if any((old or 0) > (new or 0) for old, new in zip(x.shape, shape, strict=True)):
            raise ValueError(f"{x} is larger than pad_shape {list(self.pad_shape)}. Use Slice to cut it")
        return replace(x, dtype=np.result_type(x.dtype, fill), shape=shape, pil=None)


class _PadBySize(Composite):
    """One `Pad`, which `_pad` works out from the image's size."""

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._pad(*x.size)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return self._pad(x.height or 0, x.width or 0).output_spec(x)

    def _pad(self, height: int, width: int) -> Pad:
        raise NotImplementedError


class PadToSize(_PadBySize):
    """Pad an image to `size` (height, width): centred, or with its corner at `offset` (top, left).

    >>> PadToSize((1, 4))([[7]])
    array([[0, 7, 0, 0]])
    """

    size: SideOrSize
    offset: Annotated[int | Sequence[int], one_or(_amount, 0, 2)] | None = None
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        super().output_spec(x)
        return x.with_size(*pair(self.size))

    def _pad(self, height: int, width: int) -> Pad:
        size = pair(self.size)
        rows, columns = size[0] - height, size[1] - width
        top, left = (rows // 2, columns // 2) if self.offset in (None, ()) else pair(self.offset or 0)
        sides = (left, top, columns - left, rows - top)
        if min(sides) < 0:
            place = f" at offset {self.offset}" if self.offset else ""
            raise ValueError(f"an image of {height} x {width}{place} does not fit into {size}. Resize or crop first")
        return Pad._of(padding=sides, fill_value=self.fill_value, padding_mode=self.padding_mode)


class PadIfNeeded(_PadBySize):
    """Pad each axis that is shorter than in `size` (height, width), equally on both sides.

    >>> PadIfNeeded(3)([[1, 2, 3, 4]]).shape
    (3, 4)
    """

    size: SideOrSize
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT

    def _pad(self, height: int, width: int) -> Pad:
        rows, columns = (max(least - side, 0) for least, side in zip(pair(self.size), (height, width), strict=True))
        sides = columns // 2, rows // 2, columns - columns // 2, rows - rows // 2
        return Pad._of(padding=sides, fill_value=self.fill_value, padding_mode=self.padding_mode)


class PadToMultiple(_PadBySize):
    """Pad the bottom and the right until height and width are multiples of `multiple`, or with `centered` all sides.

    >>> PadToMultiple(32)(np.zeros((33, 64, 3))).shape
    (64, 64, 3)
    """

    multiple: SideOrSize
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT
    _: KW_ONLY
    centered: bool = False

    def _pad(self, height: int, width: int) -> Pad:
        rows, columns = (-side % multiple for side, multiple in zip((height, width), pair(self.multiple), strict=True))
        left, top = (columns // 2, rows // 2) if self.centered else (0, 0)
        return Pad((left, top, columns - left, rows - top), self.fill_value, self.padding_mode)


class PadToWindow(_PadBySize):
    """Pad an image as a convolution with this `window` and `stride` does in "same" or "valid" `mode`.

    >>> PadToWindow(3, stride=2)(np.zeros((4, 5))).shape
    (5, 7)
    """

    window: SideOrSize
    stride: SideOrSize = 1
    mode: Literal["same", "valid"] = "same"
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT

    def _pad(self, height: int, width: int) -> Pad:
        (top, bottom), (left, right) = make_padding((height, width), pair(self.window), pair(self.stride), self.mode)
        return Pad((left, top, right, bottom), self.fill_value, self.padding_mode)


def make_padding(
    sizes: Sequence[int], windows: Sequence[int], strides: Sequence[int], mode: Literal["same", "valid"]
) -> list[tuple[int, int]]:
    """One (before, after) pair per axis by XLA's rule: "same" makes room for ceil(size / stride) windows.

    >>> make_padding([10, 10], [6, 7], [1, 3], "same")
    [(2, 3), (3, 3)]
    """
    checked("mode", mode, one_of(("same", "valid")))
    sizes = checked("sizes", sizes, sequence(integer(0), *range(MAX_DIMENSIONS + 1)))
    windows = checked("windows", windows, sequence(integer(1), len(sizes)))
    strides = checked("strides", strides, sequence(integer(1), len(sizes)))
    totals = [
        max((-(-size // stride) - 1) * stride + window - size, 0) if mode == "same" else 0
        for size, window, stride in zip(sizes, windows, strides, strict=True)
    ]
    return [(total // 2, total - total // 2) for total in totals]


def pad_constant(x: Array, pairs: Pairs, fill: Array) -> Array:
    shape = [length + sum(amounts) for length, amounts in zip(x.shape, pairs, strict=True)]
    if fill.ndim:  # NumPy copies a whole row of colours far quicker than it repeats one.
        fill = np.tile(fill, (shape[-2], 1))
    padded = np.full(shape, fill, np.result_type(x, fill))
    padded[tuple(slice(before, before + length) for length, (before, _) in zip(x.shape, pairs, strict=True))] = x
    return padded


def _grown(length: int | None, amounts: Sequence[int]) -> int | None:
    return None if length is None else length + sum(amounts)
