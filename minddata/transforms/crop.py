"""Cut a rectangle out of an image."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Literal

from minddata.core.arguments import Count, Fill, Size, integer, interval, number, pair, sequence
from minddata.core.composite import Composite, RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.decode import Decode
from minddata.transforms.enums import Border, Inter
from minddata.transforms.mapping import scale_and_shift
from minddata.transforms.padding import Pad, Sides, sides_of
from minddata.transforms.pil import by_array_rules
from minddata.transforms.resize import Resize, spec_after

Scale = Annotated[Sequence[float], interval(number(0))]
Ratio = Annotated[Sequence[float], interval(number(0, above=True))]


class Crop(ImageTransform):
    """Keep the rectangle of `size` (height, width) whose corner is at `coordinates` (top, left).

    >>> Crop((0, 1), (1, 2))([[1, 2, 3], [4, 5, 6]])
    array([[2, 3]])
    """

    coordinates: Annotated[Sequence[int], sequence(integer(0), 2)]
    size: Size

    def compute(self, x: Array) -> Array:
        top, left, height, width = self._window()
        return x[top : top + height, left : left + width]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        top, left, height, width = self._window()
        if (x.height is not None and top + height > x.height) or (x.width is not None and left + width > x.width):
            raise ValueError(f"a crop of {height} x {width} at ({top}, {left}) does not fit into {x}")
        return x.with_size(height, width)

    def _window(self) -> tuple[int, int, int, int]:
        return self.coordinates[0], self.coordinates[1], *pair(self.size)

    def _mapping(self, x: TensorSpec) -> Array:
        return scale_and_shift(1, 1, -self.coordinates[1], -self.coordinates[0])

    def _for_mask(self, x: TensorSpec, fill: float) -> Transform:
        return self


class CenterCrop(Composite):
    """Keep the middle `size` (height, width), padding a smaller image with zeros.

    With an odd margin MindSpore rounds the offset down for arrays, and half to even for PIL images.
    `rounding="torchvision"` places it as torchvision and timm do.

    >>> CenterCrop((1, 2))([[1, 2, 3, 4, 5]]), CenterCrop((1, 2), rounding="torchvision")([[1, 2, 3, 4, 5]])
    (array([[2, 3]]), array([[3, 4]]))
    """

    size: Size
    _: KW_ONLY
    rounding: Literal["mindspore", "torchvision"] = "mindspore"

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        (height, width), size = x.size, pair(self.size)
        top, left = self._offset(height - size[0], x), self._offset(width - size[1], x)
        crop = Crop._of(coordinates=(max(top, 0), max(left, 0)), size=size)
        if height >= size[0] and width >= size[1]:
            return [crop]
        missing = (-left, -top, size[1] + left - width, size[0] + top - height)
        return [Pad([max(side, 0) for side in missing], [0] * (x.channels or 1)), crop]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_size(*pair(self.size))

    def _offset(self, margin: int, x: TensorSpec) -> int:
        if self.rounding == "torchvision":
            return round(margin / 2) if margin >= 0 else -(-margin // 2)
        return round(margin / 2) if x.pil else margin // 2


class RandomCrop(RandomTransform):
    """Keep `size` (height, width) at a random place, after `padding` as `Pad` does it.

    With `pad_if_needed`, a side that is still too short gains what it lacks at both ends.

    >>> RandomCrop(2, padding=1)(np.ones((3, 3), np.uint8)).shape
    (2, 2)
    """

    size: Size
    padding: Sides | None = None
    pad_if_needed: bool = False
    fill_value: Fill = 0
    padding_mode: Border = Border.CONSTANT

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        size = pair(self.size)
        pads, spare_height, spare_width = self._pads(*x.size)
        corner = rng.integer(spare_height + 1), rng.integer(spare_width + 1)
        return [*pads, Crop._of(coordinates=corner, size=size)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.height is not None and x.width is not None:
            self._pads(x.height, x.width)
        if self.padding or self.pad_if_needed:
            self._pad((0, 0, 0, 0)).output_spec(x)
        return x.with_size(*pair(self.size))

    def _pads(self, height: int, width: int) -> tuple[list[Transform], int, int]:
        """The pads to run, and how much of the height and the width the crop then leaves."""
        size, sides = pair(self.size), sides_of(self.padding or 0)
        spare_height, spare_width = height + sides[1] + sides[3] - size[0], width + sides[0] + sides[2] - size[1]
        pads: list[Transform] = [self._pad(sides)] if any(sides) else []
        if spare_height < 0 or spare_width < 0:
            if not self.pad_if_needed:
                raise ValueError(f"a crop of {size} does not fit into {height} x {width}. Pass pad_if_needed=True")
            pads.append(self._pad((max(-spare_width, 0), max(-spare_height, 0)) * 2))
        return pads, abs(spare_height), abs(spare_width)

    def _pad(self, sides: tuple[int, ...]) -> Pad:
        return Pad._of(padding=sides, fill_value=self.fill_value, padding_mode=self.padding_mode)


class ResizedCrop(Composite):
    """Keep `height` x `width` pixels from (`top`, `left`), and resize them to `size`. One number means a square.

    >>> ResizedCrop(0, 1, 1, 1, 2, "nearest")([[1, 2, 3]]).tolist()
    [[2, 2], [2, 2]]
    """

    top: Annotated[int, integer(0)]
    left: Annotated[int, integer(0)]
    height: Count
    width: Count
    size: Size
    interpolation: Inter = Inter.BILINEAR

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return self._steps(x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return spec_after(self._steps(x), x)

    def _steps(self, x: TensorSpec) -> Sequence[Transform]:
        crop = Crop._of(coordinates=(self.top, self.left), size=(self.height, self.width))
        return by_array_rules([crop, Resize._of(size=pair(self.size), interpolation=self.interpolation)], x)


class RandomResizedCrop(RandomTransform):
    """Crop a random share `scale` of the area with a random aspect `ratio`, and resize it to `size`.

    After `max_attempts` boxes that do not fit, it takes the largest centred box within `ratio`.

    >>> RandomResizedCrop(4)(np.ones((9, 7, 3), np.uint8)).shape
    (4, 4, 3)
    """

    size: Size
    scale: Scale = (0.08, 1.0)
    ratio: Ratio = (3 / 4, 4 / 3)
    interpolation: Inter = Inter.BILINEAR
    max_attempts: Count = 10
    _: KW_ONLY
    antialias: bool = False

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._crop(x, rng), _resize_to(pair(self.size), self.interpolation, self.antialias)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return _resize_to(pair(self.size), self.interpolation, self.antialias).output_spec(x)

    def _crop(self, x: TensorSpec, rng: RandomStream) -> Crop:
        (height, width), (narrowest, widest) = x.size, self.ratio
        for _ in range(self.max_attempts):
            area = height * width * rng.uniform(*self.scale)
            aspect = narrowest * (widest / narrowest) ** rng.uniform()
            box_width = int(math.sqrt(area * aspect) + 0.5)
            box_height = int(box_width / aspect + 0.5)
            if 0 < box_width <= width and 0 < box_height <= height:
                left, top = rng.integer(width - box_width + 1), rng.integer(height - box_height + 1)
                return Crop._of(coordinates=(top, left), size=(box_height, box_width))
        box_height = max(1, min(height, int(width / narrowest + 0.5)))
        box_width = max(1, min(width, int(height * widest + 0.5)))
        up = not (x.pil or self.antialias)  # An odd margin is rounded up for arrays, and down by Pillow's rules.
        return Crop(((height - box_height + up) // 2, (width - box_width + up) // 2), (box_height, box_width))


@functools.lru_cache(256)
def _resize_to(size: tuple[int, int], interpolation: Inter, antialias: bool) -> Resize:
    """The same object for every sample, which the planner then knows at a glance."""
    return Resize(size, interpolation, antialias=antialias)


class RandomCropDecodeResize(RandomResizedCrop):
    """`Decode`, then `RandomResizedCrop`. The two on their own are just as fast, and give the same pixels.

    >>> RandomCropDecodeResize(4)(b"P6 2 1 255 abcdef").shape
    (4, 4, 3)
    """

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [Decode._of(), RandomResizedCrop._of(**self.__getstate__())]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return super().output_spec(Decode().output_spec(x))
