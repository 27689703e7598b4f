"""Turning what each step makes back into something to look at."""

import numpy as np
from PIL import Image

from minddata.core.ops import user_id
from minddata.core.spec import TensorSpec, looks_channels_first
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.core.value_range import PIXELS, ValueRange
from minddata.datasets.preview.sheet import Tile
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.quantize import Dequantize

NOT_FINITE = (255, 0, 255)
VALUES_AT_ONCE = 1 << 20
LOOKS_LIKE_PIXELS = 32


class Viewer:
    """Follows one image through the steps. Where the ops do not give its range, that is guessed from its values."""

    def __init__(self) -> None:
        self._results: Values = ()
        self._scale: ValueRange | None = None

    def follow(self, op: Transform | None, results: Values) -> None:
        before, self._results = self._results, results
        if not results or not _is_image(x := results[0]):
            self._scale = None
            return
        if isinstance(op, Decode) and op.mode == "index":
            self._scale = ValueRange((0,), (max(int(x.max()), 1),))
        # Quantized and dequantized images keep the scale of the real numbers.
        elif not (isinstance(op, Dequantize) or spec_of(x).quantization):
            self._scale = _followed(op, before[0], self._scale) if op and before else None
        stated = spec_of(x).value_range
        if not self._scale and stated and stated.white:
            self._scale = stated
        self._scale = self._scale or _guessed_scale(Dequantize()(x) if spec_of(x).quantization else x)

    def tile(self, size: int) -> Tile:
        """The tile for the latest step's result."""
        if not self._results:
            return Tile(None, ("no result", ""))
        x, scale = self._results[0], self._scale
        spec, count = spec_of(x), len(self._results)
        if scale is None:
            return Tile(None, (str(spec), ""))
        if spec.quantization:
            step, zero_point = spec.quantization
            scale = scale.rescaled(1 / step, zero_point) or scale
        span = " to ".join(map(_short, _finite_range(x)))
        if count > 1:
            span += f", first of {count}"
        return Tile(_fitted(_as_pixels(_channels_last(x), scale), size), (str(spec), span))


def _followed(op: Transform, before: Array, scale: ValueRange | None) -> ValueRange | None:
    """The black and white levels after the op, if it can tell.

    `scale` is used in place of the range that `before` states, because it may be narrower, or a guess where none is
    stated.
    """
    if scale is None or user_id(op) or not op.one_to_one() or spec_of(before).quantization:
        return None
    try:
        result: TensorSpec = op.output_spec(spec_of(before).with_range(scale))
    except ValueError:
        return None
    return result.value_range if result.value_range and result.value_range.white else None


def _is_image(x: Array) -> bool:
    return x.dtype.kind in "biuf" and x.ndim >= 2 and x.size > 0


def _short(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _finite_range(x: Array) -> tuple[float, float]:
    low, high = float(x.min()), float(x.max())
    if np.isfinite([low, high]).all():
        return low, high
    finite = x[np.isfinite(x)]
    return _finite_range(finite) if finite.size else (np.nan, np.nan)


def _guessed_scale(x: Array) -> ValueRange:
    if x.dtype == np.uint8:
        return PIXELS
    low, high = _finite_range(x)
    if low >= 0 and x.dtype.kind in "iu":  # A camera's 10 or 12 bits are stored in 16.
        return ValueRange((0,), (2 ** max(int(high).bit_length(), 8) - 1,))
    if low >= 0 and high <= 255:
        return PIXELS if high > LOOKS_LIKE_PIXELS else ValueRange((0,), (max(high, 1),))
    return ValueRange((low,), (high,))


def _channels_last(x: Array) -> Array:
    """The first image's first three channels, or its first one if it has fewer."""
    spec = spec_of(x)
    image: Array = np.asarray(x)[(0,) * max(x.ndim - 3, 0)]
    if image.ndim == 2:
        return image[..., None]
    if spec.layout == "CHW" or (spec.layout is None and looks_channels_first(image.shape)):
        image = np.moveaxis(image, 0, -1)
    return image[..., : 3 if image.shape[2] >= 3 else 1]


def _as_pixels(image: Array, scale: ValueRange) -> Array:
    if image.dtype == np.uint8 and scale == PIXELS:
        return np.broadcast_to(image, (*image.shape[:2], 3))
    black, white = (np.resize(np.array(ends, np.float64), image.shape[2]) for ends in (scale.black, scale.white))
    gain = 255 / np.where(white == black, 1, white - black)
    pixels = np.empty((*image.shape[:2], 3), np.uint8)
    rows = max(1, VALUES_AT_ONCE // image[0].size)
    for top in range(0, len(image), rows):
        with np.errstate(all="ignore"):
            levels = (image[top : top + rows] - black) * gain
            pixels[top : top + rows] = np.rint(levels.clip(0, 255))
        if image.dtype.kind == "f":
            pixels[top : top + rows][~np.isfinite(levels).all(axis=2)] = NOT_FINITE
    return pixels


def _fitted(pixels: Array, size: int) -> Image.Image:
    """The picture scaled to fit `size`. A small image is enlarged without smoothing."""
    factor = size / max(pixels.shape[:2])
    height, width = (max(1, round(side * factor)) for side in pixels.shape[:2])
    method = Image.Resampling.NEAREST if factor > 1 else Image.Resampling.BILINEAR
    return Image.fromarray(pixels).resize((width, height), method)
