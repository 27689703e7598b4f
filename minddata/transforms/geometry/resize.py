"""Change an image's size, by OpenCV's rules or by Pillow's."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import cv2
import numpy as np
from PIL import Image

from minddata.core.arguments import FillValue, SideOrSize, pair
from minddata.core.composite import Composite, RandomTransform
from minddata.core.each import any_of, at_least, at_most, in_float32, pick, truncated
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Resampling
from minddata.core.tensor import spec_of, to_pil
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import INDICES
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.padding import PadToSize
from minddata.transforms.specs import spec_after
from minddata.transforms.values.pil import by_array_rules
from minddata.transforms.values.rounding import rounded_to

OPENCV_FLAGS = {Inter.BILINEAR: cv2.INTER_LINEAR, Inter.BICUBIC: cv2.INTER_CUBIC, Inter.AREA: cv2.INTER_AREA}
RANDOM_INTERPOLATIONS = Inter.NEAREST, Inter.BILINEAR, Inter.BICUBIC, Inter.AREA
PILLOW_FILTERS = {
    Inter.NEAREST: Image.Resampling.NEAREST,
    Inter.ANTIALIAS: Image.Resampling.LANCZOS,
    Inter.BILINEAR: Image.Resampling.BILINEAR,
    Inter.BICUBIC: Image.Resampling.BICUBIC,
    Inter.AREA: Image.Resampling.BOX,
    Inter.PILCUBIC: Image.Resampling.BICUBIC,
}
PILLOW_ONLY = Inter.ANTIALIAS, Inter.PILCUBIC
OPENCV_METHODS = {inter: f"OpenCV {inter.name}" for inter in Inter}
PILLOW_METHODS = {inter: f"Pillow {method.name}" for inter, method in PILLOW_FILTERS.items()}
MAX_ASPECT, PIXELS_OF_ANY_ASPECT = 100, 1 << 24
BLENDED_DTYPES = tuple(map(np.dtype, ("uint8", "int8", "uint16", "int16", "float16", "float32", "float64")))
OPENCV_CHANNELS = 4
"""The most channels that every interpolation of every OpenCV version takes at once."""


class Resize(ImageTransform):
    """Resize to `size` (height, width), or so that the short side is `size`.

    Arrays get OpenCV's pixels. `antialias=True`, and any PIL image, gets Pillow's.

    >>> Resize(256)(np.zeros((375, 500, 3), np.uint8)).shape
    (256, 341, 3)
    """

    _takes_draft = True

    size: SideOrSize
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False

    def compute(self, x: Array) -> Array:
        spec = spec_of(x)
        height, width = self._target(spec)
        if spec.pil and spec.pil.name not in ("L", "RGB"):  # Palettes and alpha have rules of their own.
            return np.asarray(to_pil(x).resize((width, height), PILLOW_FILTERS[self.interpolation]))
        if self.interpolation != Inter.NEAREST and not blends(self.interpolation, spec):
            return _resize_by_pillow(np.asarray(x), height, width, Image.Resampling.NEAREST)
        if self._by_pillow(spec):
            method, pixels = PILLOW_FILTERS[self.interpolation], np.asarray(x)
            if self._swaps_passes(spec):
                pixels = _resize_by_pillow(pixels, len(x), width, method)
            return _resize_by_pillow(pixels, height, width, method)
        return _resize_by_opencv(np.asarray(x), height, width, self.interpolation)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if 0 in (x.height, x.width, x.channels):
            raise ValueError(f"cannot resize {x}, which is empty")
        if blends(self.interpolation, x) and x.dtype not in BLENDED_DTYPES and not x.pil:
            raise ValueError(f"cannot blend the values of {x}. Use Inter.NEAREST, or cast to float32 first")
        if isinstance(self.size, int) and None in (x.height, x.width):
            return x.with_size(None, None)
        return x.with_size(*self._target(x))

    def _by_pillow(self, x: Picture) -> bool:
        return self.antialias or x.pil is not None or self.interpolation in PILLOW_ONLY

    def _swaps_passes(self, x: Picture) -> bool:
        """Whether to resize the width first, as MindSpore's PILCUBIC does, though Pillow starts with the height."""
        own = self.interpolation == Inter.PILCUBIC and not (self.antialias or x.pil)
        return own and _rows_first(x.size, self._target(x))

    def _target(self, x: Picture) -> tuple[int, int]:
        if not isinstance(self.size, int):
            return self.size[0], self.size[1]
        height, width = x.size
        short, long = at_most(height, width), at_least(height, width)
        if self.antialias or x.pil or self.interpolation == Inter.ANTIALIAS:
            long = self.size * long // short
        else:  # MindSpore works this out in float32, which now and then comes out one pixel short.
            long = truncated(in_float32(in_float32(long / short) * np.float32(self.size)))
        is_wide = height <= width
        return not_too_thin((height, width), (pick(is_wide, self.size, long), pick(is_wide, long, self.size)))

    def _stage(self, x: Picture) -> Resampling:
        height, width = self._target(x)
        if not self._by_pillow(x):
            return Resampling(height, width, OPENCV_METHODS[self.interpolation])
        return Resampling(height, width, None if self._swaps_passes(x) else PILLOW_METHODS[self.interpolation])

    def _for_mask(self, x: TensorSpec, fill: float) -> Transform:
        # OpenCV's nearest pixel lies half a pixel to one side, which only suits an image resized in that same way.
        centred = self.interpolation != Inter.NEAREST or self._by_pillow(x)
        return Resize._of(size=self._target(x), interpolation=Inter.NEAREST, antialias=centred)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        return self._with(size=tuple(factor * side for side in self._target(x)))


class RandomResize(RandomTransform):
    """`Resize` with NEAREST, BILINEAR, BICUBIC or AREA, each as likely as the others.

    >>> RandomResize(2)(np.zeros((4, 6), np.uint8)).shape
    (2, 3)
    """

    _takes_draft = True

    size: SideOrSize

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return by_array_rules([Resize._of(size=self.size, interpolation=rng.choice(RANDOM_INTERPOLATIONS))], x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return spec_after(by_array_rules([Resize._of(size=self.size)], x), x)


class Letterbox(Composite):
    """Scale to fit into `size` (height, width) with the aspect kept, and fill the rest equally on both sides.

    >>> Letterbox(3, 9)(np.ones((2, 6), np.uint8)).tolist()
    [[9, 9, 9], [1, 1, 1], [9, 9, 9]]
    """

    _takes_draft = True

    size: SideOrSize
    fill_value: FillValue = 0
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        (height, width), size = x.size, pair(self.size)
        scale = min(size[0] / max(height, 1), size[1] / max(width, 1))
        return self._steps((max(1, round(height * scale)), max(1, round(width * scale))))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return spec_after(self._steps(pair(self.size)), x)

    def _steps(self, fitted: tuple[int, int]) -> list[Transform]:
        resize = Resize._of(size=fitted, interpolation=self.interpolation, antialias=self.antialias)
        return [resize, PadToSize._of(size=self.size, fill_value=self.fill_value)]


def blends(interpolation: Inter, x: TensorSpec) -> bool:
    """Whether the interpolation blends pixels. A palette's indices always take the nearest pixel, as in Pillow."""
    return interpolation != Inter.NEAREST and x.value_range != INDICES


def not_too_thin(old: tuple[int, int], new: tuple[int, int]) -> tuple[int, int]:
    """Return the new size, or refuse it if resizing a very thin image by its short side would take gigabytes."""
    (height, width), (new_height, new_width) = old, new
    is_thin = (height > MAX_ASPECT * width) | (width > MAX_ASPECT * height)
    pixels = new_height * new_width
    if any_of(is_thin & (pixels > PIXELS_OF_ANY_ASPECT) & (pixels > 2 * height * width)):
        raise ValueError(
            f"{height:,} x {width:,} would grow to {new_height:,} x {new_width:,}, which is too large: an image over "
            f"{MAX_ASPECT} times as long as wide may grow to {PIXELS_OF_ANY_ASPECT:,} pixels. Crop it first"
        )
    return new


def _resize_by_opencv(x: Array, height: int, width: int, interpolation: Inter) -> Array:
    if interpolation == Inter.NEAREST:  # Pick the pixels that OpenCV would, but for any dtype.
        rows, columns = (
            np.minimum((np.arange(new) * (1 / (new / old))).astype(np.intp), old - 1)
            for old, new in zip(x.shape, (height, width), strict=False)
        )
        return _picked(x, rows, columns)
    if x.dtype in (np.int8, np.float16):
        return rounded_to(x.dtype, _resize_by_opencv(x.astype(np.float32), height, width, interpolation))
    if x.shape[2] > OPENCV_CHANNELS:
        groups = np.split(x, range(OPENCV_CHANNELS, x.shape[2], OPENCV_CHANNELS), axis=2)
        return np.dstack([_resize_by_opencv(group, height, width, interpolation) for group in groups])
    # Intel's IPP rounds in its own way, and MindSpore is built without it. The switch is per thread.
    used_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        return cv2.resize(x, (width, height), interpolation=OPENCV_FLAGS[interpolation])
    finally:
        cv2.ipp.setUseIPP(used_ipp)


def _rows_first(old: tuple[int, int], new: tuple[int, int]) -> bool:
    """Whether Pillow changes the height before the width."""
    return old[0] - new[0] > max(0, 2 * (old[1] - new[1]))


def _resize_by_pillow(x: Array, height: int, width: int, method: Image.Resampling) -> Array:
    def resized(pixels: Array) -> Array:
        image = Image.fromarray(pixels)
        # One call per axis, in Pillow 13's order, gives the same pixels under every version.
        rows_first = _rows_first((image.height, image.width), (height, width))
        halfway = (image.width, height) if rows_first else (width, image.height)
        return np.asarray(image.resize(halfway, method).resize((width, height), method))

    if method == Image.Resampling.NEAREST:
        rows = resized(np.arange(x.shape[0], dtype=np.int32)[:, None])[:, 0]
        columns = resized(np.arange(x.shape[1], dtype=np.int32)[None])[0]
        return _picked(x, rows, columns)
    if x.dtype == np.uint8 and x.shape[2] == 3:
        return resized(x)
    planes = np.moveaxis(x if x.dtype == np.uint8 else x.astype(np.float32), 2, 0)
    return rounded_to(x.dtype, np.dstack([resized(plane) for plane in planes]))


def _picked(x: Array, rows: Array, columns: Array) -> Array:
    picked: Array = x.take(rows, 0).take(columns, 1)
    return picked
