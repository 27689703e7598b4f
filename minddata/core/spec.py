"""What is known about a tensor without its data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from minddata.core.value_range import IMPLIED, ValueRange

Layout = Literal["HWC", "CHW"]
Shape = tuple[int | None, ...]


class Quantization(NamedTuple):
    """A stored integer q stands for the real number `(q - zero_point) * scale`."""

    scale: float
    zero_point: int


class PilMode(NamedTuple):
    """Marks an array as a PIL image's pixels, with what it takes to build that image again."""

    name: str
    palette: bytes | None = None


PIL_MODES = {1: PilMode("L"), 2: PilMode("LA"), 3: PilMode("RGB"), 4: PilMode("RGBA")}


@dataclass(frozen=True, init=False, repr=False)
class TensorSpec:
    """A tensor's dtype, shape and meaning. `None` stands for an unknown dtype, rank, length or layout.

    >>> TensorSpec("uint8", (None, None, 3)).with_size(2, 5).nbytes
    30
    """

    dtype: np.dtype[Any] | None
    shape: Shape | None
    name: str | None
    layout: Layout | None
    quantization: Quantization | None
    pil: PilMode | None
    value_range: ValueRange | None
    """The range is stored only where the dtype does not imply it. `known_range` covers both cases."""

    def __init__(
        self,
        dtype: DTypeLike | None = None,
        shape: Shape | list[int | None] | None = None,
        *,
        name: str | None = None,
        layout: Layout | None = None,
        quantization: Quantization | None = None,
        pil: PilMode | None = None,
        value_range: ValueRange | None = None,
    ) -> None:
        if layout not in (None, "HWC", "CHW"):
            raise ValueError(f'layout must be "HWC", "CHW" or None, not {layout!r}')
        self.__dict__.update(
            dtype=None if dtype is None else np.dtype(dtype),
            shape=None if shape is None else tuple(shape),
            name=name,
            layout=layout,
            quantization=quantization,
            pil=pil,
            value_range=value_range,
        )

    def __repr__(self) -> str:
        facts = {**self.__dict__, "dtype": None if self.dtype is None else self.dtype.name}
        return f"TensorSpec({', '.join(f'{key}={value!r}' for key, value in facts.items() if value is not None)})"

    def __str__(self) -> str:
        if self.dtype == object and self.shape == ():
            return "a dict"
        shape = "of unknown shape" if self.shape is None else str(self.shape).replace("None", "?")
        return f"{dtype_text(self) or 'a tensor'} {shape}"

    @property
    def nbytes(self) -> int | None:
        """The size of the data, if dtype and every length are known."""
        if self.dtype is None or self.shape is None or None in self.shape:
            return None
        return math.prod(length or 0 for length in self.shape) * self.dtype.itemsize

    @property
    def height(self) -> int | None:
        return self._image_shape()[0]

    @property
    def width(self) -> int | None:
        return self._image_shape()[1]

    @property
    def channels(self) -> int | None:
        return self._image_shape()[2]

    @property
    def size(self) -> tuple[int, int]:
        """Height and width, which must be known. They always are in `choose` and `compute`."""
        height, width, _ = self._image_shape()
        if height is None or width is None:
            raise ValueError(f"the size of {self} is not known")
        return height, width

    @property
    def known_range(self) -> ValueRange | None:
        """The range that an earlier op has stated, or else the one that an image's dtype implies."""
        return self.value_range or self._implied_range()

    def _implied_range(self) -> ValueRange | None:
        return IMPLIED.get(self.dtype) if len(self.shape or ()) > 1 and not self.quantization else None

    def with_range(self, value_range: ValueRange | None) -> "TensorSpec":
        stated = None if value_range == self._implied_range() else value_range
        return self if stated == self.value_range else replace(self, value_range=stated)

    def cast_to(self, dtype: DTypeLike) -> "TensorSpec":
        """The same numbers in another dtype."""
        given = self.known_range
        return self.with_dtype(dtype).with_range(given and given.cast(np.dtype(dtype)))

    def with_dtype(self, dtype: DTypeLike) -> "TensorSpec":
        """The same shape with new values. Their range is unknown, and they are neither quantized nor a PIL image."""
        return TensorSpec(dtype, self.shape, name=self.name, layout=self.layout)

    def with_shape(self, shape: Shape | None) -> "TensorSpec":
        """The same values arranged in another way: the layout is no longer known."""
        return TensorSpec(self.dtype, shape, name=self.name, quantization=self.quantization)

    def with_size(self, height: int | None, width: int | None) -> "TensorSpec":
        return self._with_image_shape(height, width, self.channels)

    def with_channels(self, channels: int) -> "TensorSpec":
        """The spec with that many channels. A 2-D image gains a channel axis if it gets more than one."""
        if channels == self.channels:
            return self
        return replace(self._with_image_shape(self.height, self.width, channels), pil=self.pil and PIL_MODES[channels])

    def _with_image_shape(self, height: int | None, width: int | None, channels: int | None) -> "TensorSpec":
        old = self.shape or ()
        shape = (channels, height, width) if self.layout == "CHW" else (height, width, channels)
        shape = (height, width) if len(old) == 2 and channels == 1 else (*old[:-3], *shape)  # type: ignore[assignment]
        layout = self.layout or ("HWC" if looks_channels_first(shape) else None)
        return TensorSpec(
            self.dtype,
            shape,
            name=self.name,
            layout=layout,
            quantization=self.quantization,
            pil=self.pil,
            value_range=self.value_range,
        )

    def _image_shape(self) -> tuple[int | None, int | None, int | None]:
        shape = self.shape
        if shape is None or len(shape) < 2:
            hint = " (put Decode first)" if self.dtype == np.uint8 and shape else ""
            raise ValueError(f"needs an image, but got {self}{hint}")
        if len(shape) == 2:
            return shape[0], shape[1], 1
        if self.layout == "CHW":
            return shape[-2], shape[-1], shape[-3]
        if self.layout is None and looks_channels_first(shape):
            raise ValueError(
                f"{self} looks channels-first, but its layout is not known. "
                'Apply this op before the layout changes, or wrap the array: minddata.Tensor(x, layout="CHW") or "HWC"'
            )
        return shape[-3], shape[-2], shape[-1]


def looks_channels_first(shape: Shape) -> bool:
    """Whether reading this shape as HWC would give a sliver with many channels, which is nearly always a mistake."""
    return len(shape) >= 3 and shape[-3] in (1, 3, 4) and (shape[-2] or 0) > 8 and (shape[-1] or 0) > 8


UNKNOWN = TensorSpec()


def is_encoded(image: TensorSpec) -> bool:
    """Whether an image's column holds a file's bytes, which have one axis, and not yet pixels."""
    return len(image.shape or ()) == 1


def merged(*specs: TensorSpec) -> TensorSpec:
    """The spec that keeps only the facts on which all of these agree."""

    def common(values: Iterable[Any]) -> Any:
        first, *others = values
        return first if all(other is not None and other == first for other in others) else None

    facts = {name: common(vars(spec)[name] for spec in specs) for name in vars(UNKNOWN)}
    if common(None if spec.shape is None else len(spec.shape) for spec in specs) is not None:
        facts["shape"] = tuple(map(common, zip(*(spec.shape or () for spec in specs), strict=True)))
    return TensorSpec(**facts)


def fits(given: TensorSpec, declared: TensorSpec) -> bool:
    """Whether the two specs agree on every fact that both know."""
    facts: list[tuple[Any, Any]] = [
        (dtype_text(given), dtype_text(declared)),
        (given.layout, declared.layout),
        (given.quantization, declared.quantization),
    ]
    if given.shape is not None and declared.shape is not None:
        facts += [(len(given.shape), len(declared.shape)), *zip(given.shape, declared.shape, strict=False)]
    return all(one is None or other is None or one == other for one, other in facts)


def dtype_text(spec: TensorSpec) -> str | None:
    """The dtype's name, without the length that NumPy puts into that of text."""
    return None if spec.dtype is None else {"U": "str", "S": "bytes"}.get(spec.dtype.kind) or spec.dtype.name


def with_leading_axis(spec: TensorSpec, length: int | None) -> TensorSpec:
    """The spec of a batch of such tensors."""
    if spec.shape is None:
        return spec
    return replace(spec, shape=(length, *spec.shape), layout=spec.layout if len(spec.shape) > 2 else None)
