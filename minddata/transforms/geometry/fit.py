"""Fit an image to a size that follows from its own, as pretrained models' processors do."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import numpy as np

from minddata.core.arguments import MAX_SIDE, SideOrSize, integer, interval, number, pair
from minddata.core.composite import Composite, RandomTransform
from minddata.core.each import truncated
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec, merged
from minddata.core.stages import MarginsWithMask, Picture
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.padding import Pad
from minddata.transforms.geometry.resize import Resize, not_too_thin

Side = Annotated[int, integer(1, MAX_SIDE)]
YOLOS_PATCH = 16


class _ResizeTo(Composite, register=False):
    """`Resize` to a size that `_target` works out. Subclasses have the fields `interpolation` and `antialias`."""

    _takes_draft = True

    def _target(self, height: int, width: int) -> tuple[int, int]:
        raise NotImplementedError

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._resize(*x.size)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        resized = self._resize(x.height or 1, x.width or 1).output_spec(x)
        return resized.with_size(None, None) if None in (x.height, x.width) else resized

    def _resize(self: Any, height: int, width: int) -> Resize:
        size = tuple(max(side, 1) for side in self._target(max(height, 1), max(width, 1)))
        return Resize._of(size=size, interpolation=self.interpolation, antialias=self.antialias)


class ResizeBy(_ResizeTo):
    """Multiply height and width by `factor`, rounded to the nearest pixel and at least 1.

    >>> ResizeBy(0.5)(np.zeros((4, 7), np.uint8)).shape
    (2, 4)
    """

    factor: Annotated[float, number(0, MAX_SIDE, above=True)]
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False

    def _target(self, height: int, width: int) -> tuple[int, int]:
        return truncated(height * self.factor + 0.5), truncated(width * self.factor + 0.5)


class RandomScale(RandomTransform):
    """`ResizeBy` a factor from the range `scale`.

    >>> RandomScale((2, 2))(np.zeros((4, 7), np.uint8)).shape
    (8, 14)
    """

    _takes_draft = True

    scale: Annotated[Sequence[float], interval(number(0, MAX_SIDE, above=True))] = (0.9, 1.1)
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._resize(rng.uniform(*self.scale))]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return merged(*(self._resize(factor).output_spec(x) for factor in self.scale))

    def _resize(self, factor: float) -> ResizeBy:
        return ResizeBy._of(factor=factor, interpolation=self.interpolation, antialias=self.antialias)


class ResizeToFit(_ResizeTo):
    """Keep the aspect, and just fit into `size` (height, width) or, with `cover`, just cover it.

    `rounding` takes the other side to the nearest pixel, with halves to even ("timm") or up ("sam"), or rounds it
    down ("transformers"). Without `enlarge`, an image that would grow stays as it is.

    >>> image = np.zeros((30, 40), np.uint8)
    >>> ResizeToFit(12)(image).shape, ResizeToFit(12, cover=True)(image).shape
    ((9, 12), (12, 16))
    """

    size: SideOrSize
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False
    cover: bool = False
    rounding: Literal["timm", "transformers", "sam"] = "timm"
    enlarge: bool = True

    def _target(self, height: int, width: int) -> tuple[int, int]:
        rows, columns = pair(self.size)
        if self.rounding == "timm":
            shrink = (min if self.cover else max)(height / rows, width / columns)
            size = round(height / shrink), round(width / shrink)
        else:
            scale = (max if self.cover else min)(rows / height, columns / width)
            half = 0.5 if self.rounding == "sam" else 0
            size = truncated(height * scale + half), truncated(width * scale + half)
        if not self.enlarge and (size[0] > height or size[1] > width):
            return height, width
        return not_too_thin((height, width), size) if self.cover else size


class ResizeCapped(_ResizeTo):
    """Resize so that the short side is `size`, unless the long one would be over `max_size`. It rounds as DETR does.

    With `rounding="yolos"`, both sides are then rounded down to multiples of 16.

    >>> ResizeCapped(8, 12)(np.zeros((30, 40), np.uint8)).shape, ResizeCapped(8, 12)(np.zeros((10, 40), np.uint8)).shape
    ((8, 10), (3, 12))
    """

    size: Side
    max_size: Side
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False
    rounding: Literal["detr", "yolos"] = "detr"

    def _target(self, height: int, width: int) -> tuple[int, int]:
        (short, long), is_yolos = sorted((height, width)), self.rounding == "yolos"
        wanted = self.max_size * short / long if long / short * self.size > self.max_size else self.size
        # An image whose short side is right already keeps its size, but YOLOS leaves portraits out of that rule.
        if round(wanted) != short or (is_yolos and width < height):
            short, long = round(wanted), truncated(wanted * long / short)
        if is_yolos:
            short, long = (max(side - side % YOLOS_PATCH, YOLOS_PATCH) for side in (short, long))
        return (short, long) if height <= width else (long, short)


class ResizeLeast(_ResizeTo):
    """Keep the aspect, and take the height or the width of `size`: whichever changes the image less, as DPT does.

    Both sides are then rounded to the nearest multiple of `multiple`.

    >>> image = np.zeros((30, 40), np.uint8)
    >>> ResizeLeast(12)(image).shape, ResizeLeast(60)(image).shape, ResizeLeast(60, 14)(image).shape
    ((12, 16), (45, 60), (42, 56))
    """

    size: SideOrSize
    multiple: Side = 1
    interpolation: Inter = Inter.BILINEAR
    _: KW_ONLY
    antialias: bool = False

    def _target(self, height: int, width: int) -> tuple[int, int]:
        rows, columns = pair(self.size)
        scale = min(rows / height, columns / width, key=lambda factor: abs(1 - factor))
        rows, columns = (max(round(scale * side / self.multiple), 1) * self.multiple for side in (height, width))
        return rows, columns


class PadWithMask(Transform):
    """Pad the bottom and right with zeros up to `size`, and also give an int64 mask: 1 on the image, 0 on the pad.

    Without `size` the mask is all ones, ready for `padded_batch` to pad both alike.

    >>> [part.tolist() for part in PadWithMask((1, 3))([[7, 8]])]
    [[[7, 8, 0]], [[1, 1, 0]]]
    """

    size: SideOrSize | None = None

    def compute(self, x: Array) -> Values:
        height, width = spec_of(x).size
        rows, columns = pair(self.size or (height, width))
        mask = np.zeros((rows, columns), np.int64)
        mask[:height, :width] = 1
        if (rows, columns) == (height, width):
            return x, mask
        return *Pad((0, 0, columns - width, rows - height))._apply((x,), RandomStream(0)), mask

    def output_spec(self, x: TensorSpec) -> Specs:
        rows, columns = pair(self.size) if self.size else (x.height, x.width)
        if len(x.shape or ()) > 3:
            raise ValueError(f"needs one image, but got {x}")
        if (x.height or 0) > (rows or 0) or (x.width or 0) > (columns or 0):
            raise ValueError(f"{x} is larger than {rows} x {columns}")
        return x.with_size(rows, columns), TensorSpec("int64", (rows, columns), name="mask")

    def one_to_one(self) -> bool:
        return False

    def _stage(self, x: Picture) -> MarginsWithMask:
        rows, columns = pair(self.size or x.size)
        return MarginsWithMask(0, 0, columns - x.size[1], rows - x.size[0], Pad._of(padding=(0, 0, 1, 0)))
