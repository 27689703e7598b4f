"""Store real numbers as small integers, by TensorFlow Lite's rules."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, ClassVar

import numpy as np

from minddata.core.arguments import dtype_name, number, one_of
from minddata.core.spec import Quantization, TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import ValueRange
from minddata.transforms.specs import real_values
from minddata.transforms.values.objections import objection_to_quantizing
from minddata.transforms.values.rounding import round_half_away


class Quantize(Transform):
    """Store real numbers as uint8, int8 or int16. Give the range `min` and `max`, or `scale` and `zero_point`.

    The result is a `Tensor` whose `quantization` lasts through crops, flips, pads, layout changes and batching.

    >>> stored = Quantize("uint8", min=-1, max=1)([-0.5, 0, 2])
    >>> stored.tolist(), stored.quantization.zero_point
    ([64, 128, 255], 128)
    """

    pointwise: ClassVar[bool] = True

    dtype: Annotated[Any, lambda value: one_of(("uint8", "int8", "int16"))(dtype_name(value))]
    _: KW_ONLY
    min: float | None = None
    max: float | None = None
    scale: Annotated[float, number(0, above=True)] | None = None
    zero_point: int | None = None

    def _check(self) -> None:
        self._quantization()

    def compute(self, x: Array) -> Array:
        (scale, zero_point), limits = self._quantization(), np.iinfo(self.dtype)
        with np.errstate(over="ignore"):
            steps = x.astype(np.float32) / np.float32(scale)
        if np.isnan(steps).any():
            raise ValueError("NaN has no quantized value")
        return np.asarray(np.clip(round_half_away(steps) + zero_point, limits.min, limits.max), self.dtype)

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        (scale, zero_point), limits = self._quantization(), np.iinfo(self.dtype)
        return objection_to_quantizing(
            (limits.min - zero_point) * scale, (limits.max - zero_point) * scale, scale, given, x
        )

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return replace(real_values(x).with_dtype(self.dtype), quantization=self._quantization())

    def _quantization(self) -> Quantization:
        limits = np.iinfo(self.dtype)
        if self.scale is not None and self.zero_point is not None and self.min is None and self.max is None:
            if not limits.min <= self.zero_point <= limits.max:
                raise ValueError(f"{self.dtype} cannot hold the zero_point {self.zero_point}")
            return Quantization(self.scale, self.zero_point)
        if self.min is None or self.max is None or self.scale is not None or self.zero_point is not None:
            raise ValueError("give either min and max, or scale and zero_point")
        if not self.min <= 0 <= self.max or self.min == self.max:
            raise ValueError(f"the range must hold zero and more, but is {self.min} to {self.max}")
        scale = (self.max - self.min) / (limits.max - limits.min)
        # The zero point is worked out from the end of the range that has the smaller rounding error.
        ends = [(limits.max, self.max / scale), (limits.min, self.min / scale)]
        stored, steps = min(ends, key=lambda end: abs(end[0]) + abs(end[1]))
        return Quantization(scale, int(np.clip(round_half_away(np.array(stored - steps)), limits.min, limits.max)))


class Dequantize(Transform):
    """The float32 numbers that a quantized tensor stands for.

    >>> Dequantize()(Quantize("int8", scale=0.5, zero_point=3)([1.2]))
    array([1.], dtype=float32)
    """

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        scale, zero_point = _quantization_of(spec_of(x))
        return np.asarray((x.astype(np.float64) - zero_point) * scale, np.float32)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        _quantization_of(x)
        return x.with_dtype("float32")


def _quantization_of(x: TensorSpec) -> Quantization:
    if x.quantization is None:
        raise ValueError(f"{x} is not quantized. Wrap stored values: minddata.Tensor(x, quantization=...)")
    return x.quantization
