"""Arrays that carry their spec's facts, and the conversions between them and what users hold."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from PIL import Image

from minddata.core.dicts import boxed, copied, holds_dict
from minddata.core.spec import PIL_MODES, Layout, PilMode, Quantization, TensorSpec, looks_channels_first
from minddata.core.types import Array, Values
from minddata.core.value_range import INDICES, ValueRange


class Tensor(np.ndarray[Any, np.dtype[Any]]):
    """An `ndarray` with MindSpore's `asnumpy()`, which may know its `quantization`, `layout` and `value_range`.

    Arithmetic, casts and reductions give plain arrays, so no such fact is ever stale.

    >>> stored = Tensor([3, 5], "uint8", quantization=Quantization(0.5, 3))
    >>> stored[:1].quantization, stored + 1
    (Quantization(scale=0.5, zero_point=3), array([4, 6], dtype=uint8))
    """

    quantization: Quantization | None = None
    layout: Layout | None = None
    value_range: ValueRange | None = None
    _pil: PilMode | None = None

    def __new__(
        cls,
        data: ArrayLike,
        dtype: DTypeLike | None = None,
        *,
        quantization: Quantization | None = None,
        layout: Layout | None = None,
    ) -> "Tensor":
        tensor = np.asarray(data, dtype).view(cls)
        tensor.quantization, tensor.layout = quantization, layout
        return tensor

    def asnumpy(self) -> Array:
        """The same memory as a plain array."""
        return self.view(np.ndarray)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if written := options.get("out"):
            for target in written:
                if isinstance(target, Tensor):
                    target.quantization = target.value_range = None
            options["out"] = tuple(map(_plain, written))
        if "where" in options:
            options["where"] = _plain(options["where"])
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        return written[0] if written and len(written) == 1 else result

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return self.asnumpy().astype(*arguments, **options)

    def copy(self, order: Any = "C") -> "Tensor":
        duplicate = super().copy(order)
        duplicate.__dict__.update(self.__dict__)
        return duplicate

    def __copy__(self) -> "Tensor":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Tensor":
        return self.copy()

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if isinstance(part, Tensor):
            part.quantization = self.quantization
            if self.value_range:  # Any index but one into a batch may have picked or reordered channels.
                is_of_batch = self.ndim > 3 and type(index) in (int, slice)
                part.value_range = self.value_range if is_of_batch else self.value_range.for_channels(None)
            if part.ndim >= 3 and part.shape[-3:] == self.shape[-3:]:
                part.layout = self.layout
        return part

    def __setitem__(self, index: Any, values: Any) -> None:
        self.value_range = None
        super().__setitem__(index, values)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Tensor, (self.asnumpy(),), self.__dict__

    def __setstate__(self, state: Any) -> None:
        self.__dict__.update(state)


def _plain(value: Any) -> Any:
    return value.asnumpy() if isinstance(value, Tensor) else value


def spec_of(array: Array) -> TensorSpec:
    if isinstance(array, Tensor):
        return TensorSpec(
            array.dtype,
            array.shape,
            layout=array.layout,
            quantization=array.quantization,
            pil=array._pil,
            value_range=array.value_range,
        )
    return TensorSpec(array.dtype, array.shape)


def mark(array: Array, spec: TensorSpec) -> Array:
    """Attach the spec's facts to the array. The result is a `Tensor` only if a plain array would not imply them."""
    plain = np.asarray(array)
    layout = spec.layout if spec.layout == "CHW" or looks_channels_first(plain.shape) else None
    if layout is None and spec.quantization is None and spec.pil is None and spec.value_range is None:
        return plain
    tensor = plain.view(Tensor)
    tensor.quantization, tensor.layout, tensor._pil = spec.quantization, layout, spec.pil
    tensor.value_range = spec.value_range
    return tensor


def keep_layout(results: Values, inputs: Values) -> Values:
    """Give the first input's layout to each result of the same shape. This serves code without an `output_spec`."""
    layout = spec_of(inputs[0]).layout if inputs else None
    if layout is None:
        return results
    same = TensorSpec(layout=layout)
    return tuple(mark(x, same) if type(x) is np.ndarray and x.shape == inputs[0].shape else x for x in results)


def without_pil_mark(array: Array) -> Array:
    if isinstance(array, Tensor) and array._pil:
        return mark(array, replace(spec_of(array), pil=None))
    return array


def states_range(value: object) -> bool:
    return isinstance(value, Tensor) and value.value_range is not None


def without_range(array: Array) -> Array:
    """Drop the range before users' code gets the array, since that code may do anything to the values."""
    return mark(array, replace(spec_of(array), value_range=None)) if states_range(array) else array


def from_user(value: Any) -> Array:
    """An array for what a user hands in: a PIL image, a file's bytes, a path, a number, a list, any tensor."""
    if isinstance(value, np.ndarray):
        return _native(value)
    if isinstance(value, Image.Image):
        palette, meaning = (bytes(value.getpalette() or ()), INDICES) if value.mode == "P" else (None, None)
        return mark(_native(np.asarray(value)), TensorSpec(pil=PilMode(value.mode, palette), value_range=meaning))
    if isinstance(value, bytes | bytearray | memoryview):
        return np.frombuffer(value, np.uint8)
    if isinstance(value, os.PathLike):
        return np.array(os.fsdecode(value))
    array = np.asarray(value.asnumpy() if hasattr(value, "asnumpy") else value)
    if array.dtype == object:
        raise TypeError(f"expected an array, a PIL image, a number or text, but got {type(value).__name__}")
    return array


def as_column(value: Any) -> Array:
    """Like `from_user`, for a value that users' code has returned, which may also be a dict."""
    return boxed(copied(value)) if isinstance(value, Mapping) else from_user(value)


def _native(array: Array) -> Array:
    """Convert to native byte order. FITS and some TIFF readers give the other, which OpenCV and the kernels misread."""
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def to_user(array: Array, *, keep_range: bool = False) -> Any:
    """A PIL image if the array is marked as one, or else an array or a dict that is safe to write to.

    An array that knows only its range comes back as a plain array, unless `keep_range` is set.
    """
    if isinstance(array, Tensor):
        if array._pil:
            return to_pil(array)
        if not (keep_range or array.layout or array.quantization):
            array = without_range(array)
    if holds_dict(array):
        return array.item() if array.flags.writeable else copied(array.item())
    return array if array.flags.writeable and array.flags.c_contiguous else array.copy()


def to_callable(array: Array) -> Any:
    """Like `to_user`, but a single text becomes `np.str_`: a `str` that also has an array's `item` and `tolist`."""
    return np.str_(array.item()) if array.dtype.kind == "U" and not array.ndim else to_user(array)


def to_pil(array: Array) -> Image.Image:
    """A PIL image of a 2-D or HWC array, in the mode it is marked with, or else the one its shape and dtype imply."""
    mode = spec_of(array).pil
    pixels = np.asarray(array[..., 0] if array.shape[2:] == (1,) else array)
    if mode is None or mode in PIL_MODES.values() or pixels.dtype != np.uint8:
        return Image.fromarray(pixels)
    image = Image.frombytes(mode.name, pixels.shape[1::-1], pixels.tobytes())
    if mode.palette:
        image.putpalette(mode.palette)
    return image


def read_only(array: Array) -> Array:
    view = array.view()
    if hasattr(array, "__dict__"):
        view.__dict__.update(array.__dict__)
    view.flags.writeable = False
    return view
