"""Convert a fill value to what a given tensor stores."""

import numbers
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from minddata.core.arguments import frozen
from minddata.core.misuse import MisuseError
from minddata.core.spec import TensorSpec
from minddata.core.types import Array
from minddata.transforms.values.objections import objection_to_fill
from minddata.transforms.values.rounding import round_half_away

OPAQUE = 255


def _scalar(value: Any) -> Any:
    if not isinstance(value, numbers.Real | np.bool_ | str | bytes):
        raise TypeError("must be one number, or text")
    return frozen(value)


Scalar = Annotated[float | str | bytes, _scalar]


def stored_value(value: Any, x: TensorSpec) -> Array:
    """`value` in the tensor's dtype, refused if that cannot hold it. For a quantized tensor, `value` is quantized."""
    if type(value) is int and 0 <= value <= 255 and x.dtype == np.uint8 and not x.quantization:
        return np.array(value, np.uint8)  # A shortcut for the commonest case, ten times as quick as the checks.
    wanted = np.asarray(value)
    if x.dtype is None or x.dtype.kind in "US":
        if wanted.dtype.kind not in "US" and wanted.any():
            raise ValueError(f"{x} holds text, so it cannot be filled with {value!r}")
        if wanted.dtype.kind not in "US":
            return np.zeros((), x.dtype)
        return wanted if x.dtype is None else wanted.astype(x.dtype.kind)
    if wanted.dtype.kind not in "biuf":
        raise ValueError(f"{x.dtype.name} cannot hold the fill value {value!r}")
    if x.quantization:
        steps = wanted / x.quantization.scale
        # The ends of the range given to `Quantize` may lie up to half a step outside the stored range.
        limits = np.iinfo(x.dtype.name)
        nearest = np.clip(round_half_away(steps) + x.quantization.zero_point, limits.min, limits.max)
        if not np.all(abs(nearest - x.quantization.zero_point - steps) <= 0.501):
            raise ValueError(f"the fill value {value} is outside the range that this quantized tensor holds")
        return np.asarray(nearest, x.dtype)
    with np.errstate(all="ignore"):
        stored = wanted.astype(x.dtype)
    fits = np.isfinite(stored) == np.isfinite(wanted) if x.dtype.kind in "fc" else stored == wanted
    if not np.all(fits):
        raise ValueError(f"{x.dtype.name} cannot hold the fill value {value}")
    return stored


def stored_colour(value: float | Sequence[float], x: TensorSpec) -> Array:
    """The fill for an image: one value for all channels, or one for each. A grey image takes the first of three."""
    channels = x.channels
    colour = list(value) if isinstance(value, Sequence) else [value]
    # Only three channels are checked, since one channel may be a mask, whose fill of 255 is a label.
    if x.value_range and channels == 3 and (objection := objection_to_fill(colour, x.value_range)):
        raise MisuseError(objection)
    if x.pil and x.pil.name == "RGBA" and len(colour) in (1, 3):
        colour = [*colour * (3 // len(colour)), OPAQUE]
    if channels == 1 or len(colour) == 1:
        return stored_value(colour[0], x)
    if channels is not None and len(colour) != channels:
        raise ValueError(f"fill_value has {len(colour)} values, but the image has {channels} channels")
    return stored_value(colour, x)
