"""What the ops that change values, and move no pixel, have in common."""

from collections.abc import Callable
from typing import Any, ClassVar

import cv2
import numpy as np
from PIL import Image

from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Recolouring, in_place
from minddata.core.tensor import spec_of, to_pil
from minddata.core.types import Array, Values
from minddata.core.value_range import PIXELS, ValueRange
from minddata.transforms.specs import brightness_values, real_values
from minddata.transforms.values.rounding import rounded_to

INTEGERS = (np.dtype("uint8"), np.dtype("uint16"))
FLOATS = (np.dtype("float16"), np.dtype("float32"), np.dtype("float64"))
ALPHA_MODES = ("LA", "RGBA")
GREY_OR_RGB_MODES = ("L", "RGB", "I;16", "F", *ALPHA_MODES)


class ColourOp(ImageTransform, register=False):
    """An op that gives an image new values of the same dtype. A PIL image's alpha is left alone."""

    _dtypes: ClassVar[tuple[np.dtype[Any], ...]] = INTEGERS + FLOATS
    _needs_rgb: ClassVar[bool] = False
    """Whether the image must be RGB or grey. Other ops treat any number of channels alike."""

    _by_pillow: ClassVar[Callable[[Any, Image.Image], Image.Image] | None] = None
    """Computes the op on an 8-bit PIL image. It is defined where MindSpore uses Pillow and the pixels differ."""

    _uses_white: ClassVar[bool] = False
    """Whether the op's result depends on which values are black and white."""

    def _recolour(self, x: Array) -> Array:
        """Compute the op on a contiguous HWC array of uint8, uint16 or float32. Integers span their whole dtype."""
        raise NotImplementedError

    def _recolour_within(self, x: Array, ends: ValueRange) -> Array:
        """Compute the op given this black and white. Integers are stretched over their whole dtype, and back."""
        black, step = np.array(ends.black), np.subtract(ends.white, ends.black) / white(x)
        return rounded_to(x.dtype, self._recolour(rounded_to(x.dtype, (x - black) / step)) * step + black)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        # Every colour op takes plain 8-bit RGB, and the checks would cost as much as the quicker ops do.
        if type(self)._compute is ColourOp._compute and len(values) == 1 and _is_plain_rgb(values[0]):
            return (self._recolour(np.ascontiguousarray(values[0])),)
        return super()._apply(values, rng)

    _stage = in_place

    def _recolouring(self, x: Picture, name: str, amount: float = 0.0) -> Recolouring:
        """The `_stage` of an op that the kernels know by this name."""
        return Recolouring(f"{'Pillow' if x.pil and self._by_pillow else 'OpenCV'} {name}", amount)

    def compute(self, x: Array) -> Array:
        spec = spec_of(x)
        pil, x = spec.pil, np.asarray(x)
        has_alpha = pil is not None and pil.name in ALPHA_MODES
        colours = x[..., :-1] if has_alpha else x
        if self._uses_white and spec.value_range and spec.value_range.white:
            ends = spec.value_range.for_channels(colours.shape[2])
            result = self._recolour_within(for_opencv(colours), ends).astype(x.dtype, copy=False)
        elif pil and self._by_pillow and x.dtype == np.uint8:
            result = np.asarray(self._by_pillow(to_pil(colours)))
        else:
            result = self._recolour(for_opencv(colours)).astype(x.dtype, copy=False)
        return np.dstack([result, x[..., -1]]) if has_alpha else result

    @classmethod
    def output_spec(cls, x: TensorSpec) -> TensorSpec:
        channels = x.channels
        if 0 in (x.shape or ()):
            raise ValueError(f"the image, {x}, is empty")
        check_pil_mode(brightness_values(x))
        check_dtype(x, cls._dtypes)
        if cls._needs_rgb and not x.pil and channels not in (None, 1, 3):
            raise ValueError(f"needs a grey or RGB image, but {x} has {channels} channels")
        return x


class LevelOp(ColourOp, register=False):
    """A colour op that uses black and white, and also takes floats, whose dtype implies neither."""

    _uses_white = True
    _usual_range: ClassVar[ValueRange] = PIXELS
    """The range that is assumed for floats of unknown range, as in MindSpore."""

    def _on_integers(self, x: Array) -> Array:
        raise NotImplementedError

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        """`black` and `white` are numbers, or arrays with one for each channel."""
        raise NotImplementedError

    def _recolour(self, x: Array) -> Array:
        return self._recolour_within(x, self._usual_range) if x.dtype.kind == "f" else self._on_integers(x)

    def _recolour_within(self, x: Array, ends: ValueRange) -> Array:
        if x.dtype.kind != "f":
            return super()._recolour_within(x, ends)
        if len(ends.white) == 1:
            return self._on_floats(x, ends.low, ends.high)
        return self._on_floats(x, np.array(ends.black, np.float32), np.array(ends.white, np.float32))

    def _objection(self, x: TensorSpec, given: ValueRange) -> str | None:
        if given.kind == "normalized" and not given.white:
            return "it is not known what black and white have come to. Put it before Normalize, or AssumeRange first"
        if x.known_range or given == self._usual_range:
            return None
        return (
            f"it takes floats of unknown range for {self._usual_range}, but these look like {given}. "
            f"Put AssumeRange(0, {given.high:g}) first, or whichever range they have"
        )


def _is_plain_rgb(x: Array) -> bool:
    return type(x) is np.ndarray and x.dtype == np.uint8 and x.shape[2:] == (3,) and x.size > 0


def check_pil_mode(x: TensorSpec) -> None:
    if x.pil and x.pil.name not in GREY_OR_RGB_MODES:
        raise ValueError(f'needs a grey or RGB image, but got a PIL image of mode "{x.pil.name}". Convert it first')


def check_dtype(x: TensorSpec, dtypes: tuple[np.dtype[Any], ...] = INTEGERS + FLOATS) -> None:
    if real_values(x).dtype is None or x.dtype in dtypes:
        return
    way_out = "Put it before ToTensor, Normalize and Rescale" if x.dtype in FLOATS else "Put TypeCast first"
    *others, last = map(str, dtypes)
    taken = f"{', '.join(others)} or {last}" if others else last
    raise ValueError(f"takes {taken} pixels, not {x.dtype}. {way_out}")


def for_opencv(x: Array) -> Array:
    return np.ascontiguousarray(x, np.float32 if x.dtype.kind == "f" else None)


def white(x: Array) -> int:
    return 65535 if x.dtype == np.uint16 else 255


def as_rows(x: Array) -> Array:
    """The image as one wide channel. OpenCV limits the number of channels, and NumPy is slow on a short last axis."""
    return x.reshape(len(x), -1)


def each_channel(function: Callable[[Array], Array], x: Array) -> Array:
    if x.shape[2] == 3:  # Several times faster than NumPy's strided copies.
        return cv2.merge([function(plane) for plane in cv2.split(x)])
    return np.dstack([function(np.ascontiguousarray(x[..., channel])) for channel in range(x.shape[2])])


def look_up(table: Array, x: Array) -> Array:
    """`table[x]`, for a table with an entry for every value of the dtype."""
    table = table.clip(0, white(x)).astype(x.dtype)
    return cv2.LUT(as_rows(x), table).reshape(x.shape) if x.dtype == np.uint8 else table[x]


def blend(base: Array, x: Array, factor: float, *, base_last: bool = False) -> Array:
    """`base` at factor 0, `x` at 1, and further from `base` above 1. Integers are rounded and clipped.

    The order of the two terms decides how a tie rounds, and MindSpore's ops differ in it.
    """
    # OpenCV rounds through int32, so a larger factor would turn white to black.
    factor = float(np.float32(factor if x.dtype.kind == "f" else min(factor, 2**30 // white(x))))
    first, second = (as_rows(base), 1 - factor), (as_rows(x), factor)
    if base_last:
        first, second = second, first
    return cv2.addWeighted(*first, *second, 0).reshape(x.shape)


def grey(x: Array) -> Array:
    return x if x.shape[2] == 1 else cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)
