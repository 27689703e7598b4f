"""Scale values for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np

from minddata.core.arguments import DType, dtype_name, number, one_of, sequence
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import ValueRange
from minddata.transforms.geometry.padding import pad_constant
from minddata.transforms.specs import brightness_values, in_layout
from minddata.transforms.values.layout import channels_first, channels_first_spec, finite_cast
from minddata.transforms.values.objections import objection_to_dividing_by_255, objection_to_mean_and_std

FLOAT32_MAX = float(np.finfo(np.float32).max)

Mean = Annotated[Sequence[float], sequence(number(-FLOAT32_MAX, FLOAT32_MAX))]
Std = Annotated[Sequence[float], sequence(number(0, FLOAT32_MAX, above=True))]


def _float_type(value: Any) -> Any:
    try:
        value = dtype_name(value)
    except TypeError:
        if not isinstance(value, str):
            raise
    return one_of(("float32", "float16"))(value)


class Normalize(Transform):
    """Compute `(x - mean) / std` per channel in float32. One mean and std serve every channel.

    >>> Normalize([1, 2], [2, 4])([[[3, 4]]])
    array([[[1. , 0.5]]], dtype=float32)
    """

    pointwise: ClassVar[bool] = True

    mean: Mean
    std: Std
    is_hwc: bool = True

    def _check(self) -> None:
        if len(self.mean) != len(self.std):
            raise ValueError(f"mean has {len(self.mean)} values, but std has {len(self.std)}")

    def compute(self, x: Array) -> Array:
        mean, std = np.array([self.mean, self.std], np.float32)
        if len(self.mean) == 1:
            mean, std = mean[0], std[0]
        elif not self.is_hwc:
            mean, std = mean[:, None, None], std[:, None, None]
        else:  # Tile mean and std to a whole row, because NumPy is slow to broadcast three values.
            mean, std = np.tile(mean, (x.shape[-2], 1)), np.tile(std, (x.shape[-2], 1))
        result = np.array(x, np.float32, order="C")
        result -= mean
        result /= std
        return result

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        return objection_to_mean_and_std(self.mean, self.std, given, is_guess=not x.known_range)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if len(self.mean) > 1 or not x.layout:
            x = in_layout(x, self.is_hwc)
        if len(self.mean) > 1 and x.channels not in (None, len(self.mean)):
            hint = ". For a channels-first image, pass is_hwc=False" if self.is_hwc else ""
            raise ValueError(f"mean has {len(self.mean)} values, but {x} has {x.channels} channels{hint}")
        normalized = (brightness_values(x).known_range or ValueRange()).normalized(self.mean, self.std)
        return x.with_dtype("float32").with_range(normalized)


class NormalizePad(Transform):
    """`Normalize`, then append one channel of zeros. float16 is the float32 result, rounded once.

    >>> NormalizePad([1, 2], [2, 4], "float16")([[[3, 4]]])
    array([[[1. , 0.5, 0. ]]], dtype=float16)
    """

    pointwise: ClassVar[bool] = True

    mean: Mean
    std: Std
    dtype: Annotated[Any, _float_type] = "float32"
    is_hwc: bool = True

    _check = Normalize._check
    _objection = Normalize._objection

    def compute(self, x: Array) -> Array:
        normalized = self._normalize()._compute(x)
        axis = -1 if self.is_hwc else -3
        if x.ndim == 2:
            normalized = np.expand_dims(normalized, axis)
        pairs = [(0, 0)] * normalized.ndim
        pairs[axis] = (0, 1)
        return pad_constant(finite_cast(normalized, self.dtype, spec_of(x)), pairs, np.zeros((), self.dtype))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        x = self._normalize().output_spec(in_layout(x, self.is_hwc)).cast_to(self.dtype)
        if (channels := x.channels) is None:
            return x
        if (ends := x.value_range) and len(ends.white) > 1:
            x = x.with_range(ends._replace(black=(*ends.black, ends.low), white=(*ends.white, ends.high)))
        return replace(x, layout="HWC" if self.is_hwc else "CHW").with_channels(channels + 1)

    def _normalize(self) -> Normalize:
        return Normalize._of(mean=self.mean, std=self.std, is_hwc=self.is_hwc)


class Rescale(Transform):
    """Compute `x * rescale + shift` in float32, rounded once.

    >>> Rescale(0.5, 1.0)(np.array([2, 4], np.uint8))
    array([2., 3.], dtype=float32)
    """

    pointwise: ClassVar[bool] = True

    rescale: float
    shift: float

    def compute(self, x: Array) -> Array:
        # The product of two float32 is exact in float64, so this is the fused multiply-add that MindSpore does.
        rescale, shift = np.array([self.rescale, self.shift], np.float32).astype(np.float64)
        return np.asarray(_as_float(x) * rescale + shift, np.float32)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return _rescaled(x, self.rescale, self.shift)


class RescaleExactly(Transform):
    """Multiply by `factor` in float64 and round once to float32, as transformers does.

    With 1/255 that is also torchvision's division by 255, from which `ToTensor` and `Rescale` can be one bit off.

    >>> bool(RescaleExactly(1 / 255)(3) == np.float32(3) / np.float32(255))
    True
    """

    pointwise: ClassVar[bool] = True

    factor: float

    def compute(self, x: Array) -> Array:
        return np.asarray(np.multiply(x, self.factor, dtype=np.float64), np.float32)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return _rescaled(x, self.factor, 0)


class ToTensor(Transform):
    """Turn an HWC image into a CHW one and multiply by 1/255.

    >>> ToTensor()(np.array([[0, 255]], np.uint8)).tolist()
    [[[0.0, 1.0]]]
    """

    pointwise: ClassVar[bool] = True

    output_type: DType = "float32"

    def compute(self, x: Array) -> Array:
        scaled = _as_float(channels_first(x[..., None] if x.ndim == 2 else x)) * np.float32(1 / 255)
        return finite_cast(scaled.astype(np.float32, copy=False), self.output_type, spec_of(x))

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        return objection_to_dividing_by_255(given)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return channels_first_spec(_rescaled(x, 1 / 255, 0)).cast_to(self.output_type)


def _rescaled(x: TensorSpec, factor: float, shift: float) -> TensorSpec:
    given = brightness_values(x).known_range
    return x.with_dtype("float32").with_range(given and given.rescaled(factor, shift))


def _as_float(x: Array) -> Array:
    """The array as float32, except that float64 keeps its precision until the result is rounded."""
    return x if x.dtype == np.float64 else x.astype(np.float32)
