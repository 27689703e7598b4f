"""The plain op behind every warp: each output pixel reads the input where a matrix says."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from minddata.core.arguments import number
from minddata.core.image_op import ImageTransform
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Projection, scale_and_shift
from minddata.core.tensor import spec_of, to_pil
from minddata.core.types import Array
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.resize import BLENDED_DTYPES, OPENCV_CHANNELS, blends
from minddata.transforms.values.fill import stored_colour
from minddata.transforms.values.rounding import rounded_to

MAX_WARP_SIDE = 32766
"""OpenCV holds a pixel's coordinates in 16 bits."""
SUM_BITS, FRACTION_BITS = 10, 5
"""OpenCV 4.11, which MindSpore uses, adds up coordinates in 1/1024 of a pixel and then keeps 1/32."""
MAX_FIXED_POINT = 2**24
"""While a matrix's entries add up to less than this, the fixed-point sums are as exact in float64 as in int64."""
MAX_CACHED_PIXELS = 384 * 384
LINEAR = (Inter.BILINEAR, Inter.AREA)
OPENCV_METHODS = {Inter.NEAREST: "OpenCV NEAREST warp", **dict.fromkeys(LINEAR, "OpenCV BILINEAR warp")}
PILLOW_METHODS = {Inter.NEAREST: "Pillow NEAREST warp", **dict.fromkeys(LINEAR, "Pillow BILINEAR warp")}
MAX_PILLOW_PLACE = 32767
"""Beyond this coordinate, Pillow finds the nearest pixel in another way."""
OPENCV_BORDERS = {
    Border.CONSTANT: cv2.BORDER_CONSTANT,
    Border.EDGE: cv2.BORDER_REPLICATE,
    Border.REFLECT: cv2.BORDER_REFLECT_101,
    Border.SYMMETRIC: cv2.BORDER_REFLECT,
}

coordinate = number(-(2**24), 2**24)


class Warp(ImageTransform, register=False):
    """`inverse` is the 3 x 3 matrix from output (x, y, 1) to input, row after row.

    For OpenCV the first pixel's centre is at (0, 0), and for Pillow at (0.5, 0.5).
    """

    inverse: Sequence[float]
    size: tuple[int, int]
    interpolation: Inter
    fill_value: float | Sequence[float]
    by_pillow: bool
    padding_mode: Border = Border.CONSTANT

    def compute(self, x: Array) -> Array:
        spec = spec_of(x)
        fill = np.full(x.shape[2], stored_colour(self.fill_value, spec))
        nearest = not blends(self.interpolation, spec) or (spec.pil is not None and spec.pil.name in ("1", "P"))
        if self.by_pillow and spec.pil and x.dtype == np.uint8:
            return self._by_pillow(to_pil(x), fill, nearest)
        if nearest and (self.by_pillow or x.dtype != np.uint8):
            return self._picked(np.asarray(x), fill)
        return self._by_opencv(np.asarray(x), fill, nearest)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_warp(x, self.interpolation, self.fill_value)
        if max(self.size) > MAX_WARP_SIDE:
            raise ValueError(f"the result would be {self.size}, but a warp takes at most {MAX_WARP_SIDE} pixels a side")
        return x.with_size(*self.size)

    def _stage(self, x: Picture) -> Projection:
        is_affine = not any(self.inverse[6:8])
        is_within_limits = sum(map(abs, self.inverse)) < MAX_FIXED_POINT and max(*self.size, *x.size) <= MAX_WARP_SIDE
        is_fused = is_affine and is_within_limits and self.padding_mode is Border.CONSTANT
        method = self._method(x) if is_fused else None
        return Projection(self.inverse, 0.5 if self.by_pillow else 0.0, *self.size, self.fill_value, method)

    def _method(self, x: Picture) -> str | None:
        if not self.by_pillow:
            return OPENCV_METHODS.get(self.interpolation)
        if self.interpolation == Inter.NEAREST:
            (a, b, c, d, e, f), (height, width) = map(abs, self.inverse[:6]), self.size
            if max(a * width + b * height + c, d * width + e * height + f) > MAX_PILLOW_PLACE:
                return None
        elif not x.pil:
            return None
        return PILLOW_METHODS.get(self.interpolation, "Pillow BICUBIC warp")

    def _for_mask(self, x: TensorSpec, fill: float) -> "Warp":
        return self._with(interpolation=Inter.NEAREST, fill_value=fill)

    def _enlarged(self, x: TensorSpec, factor: int) -> "Warp":
        shift = 0 if self.by_pillow else (factor - 1) / 2  # Where the first pixel's centre lies in the larger image.
        enlarge = scale_and_shift(factor, factor, shift, shift)
        inverse = enlarge @ np.reshape(self.inverse, (3, 3)) @ np.linalg.inv(enlarge)
        size = factor * self.size[0], factor * self.size[1]
        return self._with(inverse=tuple((inverse / inverse[2, 2]).ravel().tolist()), size=size)

    def _picked(self, x: Array, fill: Array) -> Array:
        """Warp by nearest pixel for any dtype: warp an image of pixel indices, and look the pixels up."""
        numbers = np.arange(x.shape[0] * x.shape[1], dtype=np.int32).reshape(x.shape[:2])
        outside = np.array([-1])
        if self.by_pillow:
            picks = self._by_pillow(Image.fromarray(numbers), outside, True)
        else:
            picks = self._by_opencv(numbers[..., None], outside, True)
        return np.vstack([x.reshape(-1, x.shape[2]), fill]).take(picks, 0)

    def _by_pillow(self, image: Image.Image, fill: Array, nearest: bool) -> Array:
        blend = Image.Resampling.BILINEAR if self.interpolation in LINEAR else Image.Resampling.BICUBIC
        method = Image.Transform.PERSPECTIVE if any(self.inverse[6:8]) else Image.Transform.AFFINE
        resample = Image.Resampling.NEAREST if nearest else blend
        colour = fill.item() if len(fill) == 1 else tuple(fill.tolist())
        return np.asarray(image.transform(self.size[::-1], method, self.inverse[:8], resample, fillcolor=colour))

    def _by_opencv(self, x: Array, fill: Array, nearest: bool) -> Array:
        blend = cv2.INTER_LINEAR if self.interpolation in LINEAR else cv2.INTER_CUBIC
        pixels, fractions = self._places(0 if nearest else FRACTION_BITS)
        source = x.astype(np.float32) if x.dtype in (np.int8, np.float16) else x
        groups = [
            cv2.remap(
                source[..., start : start + OPENCV_CHANNELS],
                pixels,
                fractions,
                cv2.INTER_NEAREST if nearest else blend,
                borderMode=OPENCV_BORDERS[self.padding_mode],
                borderValue=fill[start : start + OPENCV_CHANNELS].tolist(),
            )
            for start in range(0, x.shape[2], OPENCV_CHANNELS)
        ]
        return rounded_to(x.dtype, groups[0] if len(groups) == 1 else np.dstack(groups))

    def _places(self, bits: int) -> tuple[Array, Array | None]:
        places = _cached_places if self.size[0] * self.size[1] <= MAX_CACHED_PIXELS else _places
        return places(self.inverse, *self.size, bits)


def pillow_warp(
    x: TensorSpec,
    coefficients: Sequence[float],
    interpolation: Inter,
    fill_value: float | Sequence[float],
    padding_mode: Border = Border.CONSTANT,
) -> Warp:
    """The warp of `Image.transform` with these 6 or 8 numbers. Where Pillow cannot, OpenCV reads the same points."""
    inverse = (*coefficients, *(0.0,) * (8 - len(coefficients)), 1.0)
    by_pillow = pillow_can_warp(x, padding_mode)
    if not by_pillow:
        centred = scale_and_shift(1, 1, -0.5, -0.5) @ np.reshape(inverse, (3, 3)) @ scale_and_shift(1, 1, 0.5, 0.5)
        inverse = tuple(centred.ravel().tolist())
    style = {"interpolation": interpolation, "fill_value": fill_value, "padding_mode": padding_mode}
    return Warp._of(inverse=inverse, size=x.size, by_pillow=by_pillow, **style)


def pillow_can_warp(x: TensorSpec, padding_mode: Border) -> bool:
    """Whether Pillow can do the warp: it needs an 8-bit PIL image, and fills only with a constant."""
    return x.pil is not None and x.dtype == np.uint8 and padding_mode is Border.CONSTANT


def check_warp(x: TensorSpec, interpolation: Inter, fill_value: float | Sequence[float]) -> None:
    sides = x.height, x.width
    if 0 in (*sides, x.channels):
        raise ValueError(f"cannot warp {x}, which is empty")
    if any(side and side > MAX_WARP_SIDE for side in sides):
        raise ValueError(f"cannot warp {x}: the limit is {MAX_WARP_SIDE} pixels a side")
    if blends(interpolation, x) and x.dtype not in BLENDED_DTYPES and not (x.pil and x.pil.name == "1"):
        raise ValueError(f"cannot blend the values of {x}. Use Inter.NEAREST, or cast to float32 first")
    stored_colour(fill_value, x)


def _places(matrix: Sequence[float], height: int, width: int, bits: int) -> tuple[Array, Array | None]:
    """The maps for `cv2.remap`: each output pixel's input pixel, and the fraction to the next one in `bits` bits.

    `cv2.warpAffine` rounds these differently from one version to the next, so we work them out here.
    """
    inverse = np.reshape(matrix, (3, 3))
    xs, ys = np.arange(width, dtype=float), np.arange(height, dtype=float)
    across, down = inverse[:, :1] * xs, inverse[:, 1:2] * ys + inverse[:, 2:]
    if inverse[2, :2].any():
        sums = down[:, :, None] + across[:, None]
        places = sums[:2] * np.divide(1 << bits, sums[2], out=np.zeros_like(sums[2]), where=sums[2] != 0)
        places = np.rint(places.clip(-MAX_WARP_SIDE << bits, (MAX_WARP_SIDE + 1) << bits)).astype(np.int32)
    else:
        dropped = SUM_BITS - bits
        across = np.rint(across[:2] * (1 << SUM_BITS))
        down = np.rint(down[:2] * (1 << SUM_BITS)) + (1 << (dropped - 1))
        limit = (MAX_WARP_SIDE + 1) << SUM_BITS
        if abs(across).max() + abs(down).max() <= limit:
            places = down.astype(np.int32)[:, :, None] + across.astype(np.int32)[:, None]
        else:
            places = (down[:, :, None] + across[:, None]).clip(-limit, limit).astype(np.int32)
        places >>= dropped
    return for_remap(places, bits)


def for_remap(places: Array, bits: int) -> tuple[Array, Array | None]:
    """The two maps for `cv2.remap`, from fixed-point x and y: (2, height, width) int32 with `bits` fraction bits."""
    fractions = None
    if bits:
        across, down = places.astype(np.uint16) & ((1 << bits) - 1)
        fractions = (down << bits) | across
        places >>= bits
    return cv2.merge(list(places.astype(np.int16))), fractions


_cached_places = functools.lru_cache(16)(_places)
"""The maps are cached: a policy such as `RandAugment` has only ten warps, and a map costs as much as using it."""
