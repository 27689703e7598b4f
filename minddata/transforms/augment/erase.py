"""Paint over rectangles."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, Literal

import numpy as np

from minddata.core.arguments import Count, FillValue, Probability, check_for, integer, one_of
from minddata.core.composite import Composite, RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Covering, Picture
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.arguments import Ratio, Rules, Scale
from minddata.transforms.specs import in_layout
from minddata.transforms.values.fill import stored_colour


def _fill_or_random(value: Any) -> Any:
    return (one_of(("random", "random_colour")) if isinstance(value, str) else check_for(FillValue))(value)


class Cover(Transform, register=False):
    """The plain op that the erasing ops choose. It fills `boxes` with `value`, or with noise if there is a `seed`.

    Each box is (top, left, bottom, right).
    """

    boxes: Sequence[Sequence[int]]
    value: float | Sequence[float]
    is_hwc: bool
    seed: int | None = None
    is_flat: bool = False
    """Whether the noise is one colour for the whole box."""

    def compute(self, x: Array) -> Array:
        paint = self._painter(spec_of(x))
        paint(result := np.array(x, order="C"))
        return result

    def _stage(self, x: Picture) -> Covering:
        return Covering(self._painter)

    def _painter(self, x: TensorSpec) -> Callable[[Array], None]:
        return functools.partial(self._paint, stored_colour(self.value, in_layout(x, self.is_hwc)))

    def _paint(self, fill: Array, image: Array) -> None:
        pixels = np.atleast_3d(image) if self.is_hwc or image.ndim == 2 else np.moveaxis(image, -3, -1)
        for top, left, bottom, right in self.boxes:
            patch = pixels[..., top:bottom, left:right, :]
            drawn = patch[..., :1, :1, :] if self.is_flat else patch
            patch[...] = fill if self.seed is None else _noise(drawn, np.random.default_rng(self.seed))

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        stored_colour(self.value, in_layout(x, self.is_hwc))
        return x


class Erase(Composite):
    """Paint `height` x `width` pixels from (`top`, `left`) with `value`. The input never changes, even with `inplace`.

    >>> Erase(0, 1, 1, 2, 9)([[1, 2, 3, 4]])
    array([[1, 9, 9, 4]])
    """

    top: Annotated[int, integer(0)]
    left: Annotated[int, integer(0)]
    height: Count
    width: Count
    value: FillValue = 0.0
    inplace: bool = False

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        self.output_spec(x)
        box = (self.top, self.left, self.top + self.height, self.left + self.width)
        return [Cover._of(boxes=(box,), value=self.value, is_hwc=x.layout != "CHW")]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if (x.height is not None and self.top >= x.height) or (x.width is not None and self.left >= x.width):
            raise ValueError(f"the corner ({self.top}, {self.left}) lies outside {x}")
        stored_colour(self.value, x)
        return x


class CutOut(RandomTransform):
    """Zero `num_patches` squares of side `length` at random places. They may reach over the edges.

    With `centered`, each has its middle inside the image, as in the paper, and an odd `length` is rounded down to even.

    >>> int(CutOut(2)(np.ones((9, 9), np.uint8)).sum()) >= 77
    True
    """

    length: Count
    num_patches: Annotated[int, integer(1, 1 << 16)] = 1
    is_hwc: bool = True
    _: KW_ONLY
    centered: bool = False

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        image = in_layout(x, self.is_hwc)
        if self.centered:
            overhang = self.length // 2
            length = 2 * overhang
        else:
            overhang = length = self.length
        first_end = length - overhang  # Where a square ends if it reaches over the top or left edge as far as it may.
        ends = [
            [first_end + rng.integer(side + overhang - first_end + 1) for side in image.size]
            for _ in range(self.num_patches)
        ]
        boxes = tuple((max(bottom - length, 0), max(right - length, 0), bottom, right) for bottom, right in ends)
        return [Cover._of(boxes=boxes, value=(0,) * (image.channels or 1), is_hwc=self.is_hwc)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        in_layout(x, self.is_hwc)
        return x


class RandomErasing(RandomTransform):
    """With probability `prob`, paint a rectangle that has a share `scale` of the area and an aspect within `ratio`.

    `value="random"` paints noise: standard normal for floats, and uniform for integers. The image may be CHW or HWC.
    `"random_colour"` paints one noise colour. Up to `max_count` rectangles share the area, as in timm. With
    `rules="torchvision"`, `ratio` is height over width and is drawn on a log scale, as in torchvision and timm.

    >>> int(RandomErasing(1.0, (0.25, 0.25), (1, 1))(np.ones((1, 4, 4))).sum())
    12
    """

    prob: Probability = 0.5
    scale: Scale = (0.02, 0.33)
    ratio: Ratio = (0.3, 3.3)
    value: Annotated[float | Sequence[float] | Literal["random", "random_colour"], _fill_or_random] = 0
    inplace: bool = False
    max_attempts: Count = 10
    _: KW_ONLY
    rules: Rules = "mindspore"
    max_count: Annotated[int, integer(1, 1 << 16)] = 1

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        image = _with_layout(x)
        if not rng.chance(self.prob):
            return []
        count = 1 + rng.integer(self.max_count) if self.max_count > 1 else 1
        boxes = filter(None, (self._box(*image.size, count, rng) for _ in range(count)))
        return [Cover._of(boxes=(box,), is_hwc=image.layout != "CHW", **self._paint(rng)) for box in boxes]

    def _box(self, height: int, width: int, count: int, rng: RandomStream) -> tuple[int, int, int, int] | None:
        for _ in range(self.max_attempts):
            box_height, box_width = self._sides(height * width * rng.uniform(*self.scale) / count, rng)
            if box_height < height and box_width < width:
                top, left = rng.integer(height - box_height + 1), rng.integer(width - box_width + 1)
                return top, left, top + box_height, left + box_width
        return None

    def _sides(self, area: float, rng: RandomStream) -> tuple[int, int]:
        if self.rules == "torchvision":
            tallness = math.exp(rng.uniform(*map(math.log, self.ratio)))
            return round(math.sqrt(area * tallness)), round(math.sqrt(area / tallness))
        aspect = rng.uniform(*self.ratio)
        width = round(math.sqrt(area * aspect))
        return round(width / aspect), width

    def _paint(self, rng: RandomStream) -> dict[str, Any]:
        if isinstance(self.value, str):
            return {"value": 0, "seed": rng.bits(), "is_flat": self.value == "random_colour"}
        return {"value": self.value}

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        image = _with_layout(x)
        stored_colour(0 if isinstance(self.value, str) else self.value, image.with_size(image.height, image.width))
        return x


def _with_layout(x: TensorSpec) -> TensorSpec:
    """The spec with a layout, which is guessed for an unmarked array: the channels are at the shorter end.

    MindSpore's op takes only CHW, so an unmarked array cannot be assumed to be HWC as elsewhere.
    """
    shape = x.shape or ()
    if x.layout or x.pil or len(shape) < 3:
        return x
    return replace(x, layout="CHW" if (shape[-3] or math.inf) <= (shape[-1] or math.inf) else "HWC")


def _noise(like: Array, generator: np.random.Generator) -> Array:
    if like.dtype.kind in "iu":
        limits = np.iinfo(like.dtype.name)
        return generator.integers(limits.min, limits.max, like.shape, like.dtype, endpoint=True)
    return generator.standard_normal(like.shape)
