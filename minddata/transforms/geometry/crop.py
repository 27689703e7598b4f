"""Cut a rectangle out of an image."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Literal

import numpy as np

from minddata.core.arguments import Count, FillValue, SideOrSize, integer, number, pair, sequence
from minddata.core.composite import Composite, RandomTransform
from minddata.core.each import Each, any_of, at_least, pick, power, square_root, truncated
from minddata.core.image_op import ImageTransform
from minddata.core.misuse import MisuseError, op_failure
from minddata.core.ops import Runner
from minddata.core.random import LOCKED_VALUES, RandomStream, RandomStreams
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Window
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.arguments import Ratio, Rules, Scale
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.padding import Pad, Sides, sides_of
from minddata.transforms.geometry.resize import Resize
from minddata.transforms.specs import spec_after
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.fill import stored_colour
from minddata.transforms.values.pil import by_array_rules

MIXED_CROP_RETRIES = 10


class Crop(ImageTransform):
    """Keep the rectangle of `size` (height, width) whose corner is at `coordinates` (top, left).

    >>> Crop((0, 1), (1, 2))([[1, 2, 3], [4, 5, 6]])
    array([[2, 3]])
    """

    coordinates: Annotated[Sequence[int], sequence(integer(0), 2)]
    size: SideOrSize

    def compute(self, x: Array) -> Array:
        (top, left), (height, width) = self.coordinates, pair(self.size)
        return x[top : top + height, left : left + width]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        (top, left), (height, width) = self.coordinates, pair(self.size)
        if (x.height is not None and top + height > x.height) or (x.width is not None and left + width > x.width):
            raise ValueError(f"a crop of {height} x {width} at ({top}, {left}) does not fit into {x}")
        return x.with_size(height, width)

    def _stage(self, x: Picture) -> Window:
        (top, left), (height, width) = self.coordinates, pair(self.size)
        return Window(top, left, height, width)

    def _enlarged(self, x: TensorSpec, factor: int) -> Transform:
        top, left, height, width = (factor * length for length in (*self.coordinates, *pair(self.size)))
        return Crop._of(coordinates=(top, left), size=(height, width))


class CenterCrop(Composite):
    """Keep the middle `size` (height, width), padding a smaller image with zeros.

    With an odd margin MindSpore rounds the offset down for arrays, and half to even for PIL images.
    `rounding="torchvision"` places it as torchvision and timm do.

    >>> CenterCrop((1, 2))([[1, 2, 3, 4, 5]]), CenterCrop((1, 2), rounding="torchvision")([[1, 2, 3, 4, 5]])
    (array([[2, 3]]), array([[3, 4]]))
    """

    _chooses_for_runs = True

    size: SideOrSize
    _: KW_ONLY
    rounding: Literal["mindspore", "torchvision"] = "mindspore"

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        (height, width), (rows, columns) = x.size, pair(self.size)
        top, left = self._offset(height - rows, x), self._offset(width - columns, x)
        crop = Crop._of(coordinates=(at_least(0, top), at_least(0, left)), size=(rows, columns))
        if not any_of((height < rows) | (width < columns)):
            return [crop]
        missing = (-left, -top, columns + left - width, rows + top - height)
        return [Pad([max(side, 0) for side in missing], [0] * (x.channels or 1)), crop]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_size(*pair(self.size))

    def _offset(self, margin: Each, x: TensorSpec) -> Each:
        half_to_even = margin // 2 + pick(margin % 4 == 3, 1, 0)
        if self.rounding == "torchvision":
            return pick(margin >= 0, half_to_even, -(-margin // 2))
        return half_to_even if x.pil else margin // 2


class CenterCropOrPad(Composite):
    """`CenterCrop` with torchvision's rounding, where a side that is too short is padded with `fill_value`.

    >>> CenterCropOrPad((2, 1), 9)([[1, 2, 3]]).tolist()
    [[2], [9]]
    """

    size: SideOrSize
    fill_value: FillValue = 0

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        steps = CenterCrop._of(size=self.size, rounding="torchvision").choose(x, rng)
        return [replace(op, fill_value=self.fill_value) if isinstance(op, Pad) else op for op in steps]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        stored_colour(self.fill_value, x)
        return x.with_size(*pair(self.size))


class RandomCrop(RandomTransform):
    """Keep `size` (height, width) at a random place, after `padding` as `Pad` does it.

    With `pad_if_needed`, a side that is still too short gets the missing amount at each end. `RandomCrop(224, 224)`
    is refused: give height and width as one pair, or so large a padding by keyword.
    With `cat_max_ratio` below 1, which needs `augment`, it tries up to ten more places to find a crop in which each
    class has less than that share of the mask. Pixels of `ignore_index` do not count.

    >>> RandomCrop(2, padding=1)(np.ones((3, 3), np.uint8)).shape
    (2, 2)
    """

    _chooses_for_runs = True

    size: SideOrSize
    padding: Sides | None = None
    pad_if_needed: bool = False
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT
    _: KW_ONLY
    cat_max_ratio: Annotated[float, number(0, 1, above=True)] = 1.0
    ignore_index: int | None = 255

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        size = pair(self.size)
        pads, spare_height, spare_width = self._pads(*x.size)
        if self.cat_max_ratio < 1:
            return [*pads, _MixedCrop._of(size=size, ratio=self.cat_max_ratio, ignored=self.ignore_index)]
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
        rows, columns = size = pair(self.size)
        left, top, right, bottom = sides = sides_of(self.padding or 0)
        spare_height, spare_width = top + height + bottom - rows, left + width + right - columns
        pads: list[Transform] = [self._pad(sides)] if any(sides) else []
        if any_of((spare_height < 0) | (spare_width < 0)):
            if not self.pad_if_needed:
                raise ValueError(f"a crop of {size} does not fit into {height} x {width}. Pass pad_if_needed=True")
            pads.append(self._pad((max(-spare_width, 0), max(-spare_height, 0)) * 2))
        return pads, abs(spare_height), abs(spare_width)

    def _pad(self, sides: tuple[int, ...]) -> Pad:
        return Pad._of(padding=sides, fill_value=self.fill_value, padding_mode=self.padding_mode)


class _MixedCrop(RandomTransform):
    """`RandomCrop`'s search for a crop with mixed classes. As a separate op, it sees the mask after the padding."""

    size: tuple[int, int]
    ratio: float
    ignored: int | None

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        mask = annotation_for("RandomCrop with cat_max_ratio", runner, "mask")
        (height, width), (rows, columns) = runner.spec().size, self.size
        for _ in range(1 + MIXED_CROP_RETRIES):
            top, left = rng.integer(height - rows + 1), rng.integer(width - columns + 1)
            if self._is_mixed(mask[top : top + rows, left : left + columns]):
                break
        return [Crop._of(coordinates=(top, left), size=self.size)]

    def _is_mixed(self, mask: Array) -> bool:
        if mask.dtype == np.uint8:  # Counting is several times quicker than sorting.
            labels, counts = np.arange(256), np.bincount(mask.ravel(), minlength=256)
        else:
            labels, counts = np.unique(mask, return_counts=True)
        counts = counts[labels != self.ignored]
        return bool(counts.max(initial=0) < self.ratio * counts.sum())


def annotation_for(op: str, runner: Runner, role: Literal["boxes", "mask"]) -> Array:
    """The boxes or the mask, for an op that needs them to choose. Raises an error if there are none."""
    if (annotation := runner.annotation(role)) is None:
        misuse = MisuseError(
            f'it looks at the {role}, so it needs augment or Together, and a column of the role "{role}"'
        )
        raise op_failure(misuse, op)
    return annotation


class ResizedCrop(Composite):
    """Keep `height` x `width` pixels from (`top`, `left`), and resize them to `size`. One number means a square.

    >>> ResizedCrop(0, 1, 1, 1, 2, "nearest")([[1, 2, 3]]).tolist()
    [[2, 2], [2, 2]]
    """

    _takes_draft = True

    top: Annotated[int, integer(0)]
    left: Annotated[int, integer(0)]
    height: Count
    width: Count
    size: SideOrSize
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
    `rules="torchvision"` rounds the box as torchvision and timm do.

    >>> RandomResizedCrop(4)(np.ones((9, 7, 3), np.uint8)).shape
    (4, 4, 3)
    """

    _takes_draft = _chooses_for_runs = True

    size: SideOrSize
    scale: Scale = (0.08, 1.0)
    ratio: Ratio = (3 / 4, 4 / 3)
    interpolation: Inter = Inter.BILINEAR
    max_attempts: Count = 10
    _: KW_ONLY
    antialias: bool = False
    rules: Rules = "mindspore"

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [self._crop(x, rng), _resize_to(pair(self.size), self.interpolation, self.antialias)]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return _resize_to(pair(self.size), self.interpolation, self.antialias).output_spec(x)

    def _crop(self, x: TensorSpec, rng: RandomStream) -> Crop:
        # `rounds_up` says how the centred fallback box rounds its offset when the margin is odd.
        rounds_up = not (x.pil or self.antialias or self.rules == "torchvision")
        if isinstance(rng, RandomStreams):
            top, left, height, width = self._boxes(*x.size, rounds_up, rng.key)
        else:
            top, left, height, width = self._box(*x.size, rounds_up, rng)
        return Crop._of(coordinates=(top, left), size=(height, width))

    def _box(self, height: int, width: int, rounds_up: bool, rng: RandomStream) -> tuple[int, int, int, int]:
        for _ in range(self.max_attempts):
            box_height, box_width = self._attempt(height * width, rng)
            if 0 < box_width <= width and 0 < box_height <= height:
                left, top = rng.integer(width - box_width + 1), rng.integer(height - box_height + 1)
                return top, left, box_height, box_width
        return self._centred_box(height, width, rounds_up)

    def _centred_box(self, height: int, width: int, rounds_up: bool) -> tuple[int, int, int, int]:
        tallest, widest = (
            round(side) if self.rules == "torchvision" else int(side + 0.5)
            for side in (width / self.ratio[0], height * self.ratio[1])
        )
        box_height, box_width = max(1, min(height, tallest)), max(1, min(width, widest))
        rounded = math.ceil if rounds_up else math.floor
        return rounded((height - box_height) / 2), rounded((width - box_width) / 2), box_height, box_width

    def _boxes(self, heights: Each, widths: Each, rounds_up: bool, keys: Each) -> tuple[Each, Each, Each, Each]:
        """`_box` for a block of rows. The first few attempts are vectorised, and rows that need more go one by one."""
        rows = np.arange(len(keys))
        attempts = np.arange(max(min(LOCKED_VALUES // len(keys), self.max_attempts), 1))[:, None]
        height, width = self._attempt(heights * widths, RandomStreams(keys, 2 * attempts))
        fits = (width * height > 0) & (width <= widths) & (height <= heights)
        first = fits.argmax(axis=0)
        height, width = height[first, rows], width[first, rows]
        rng = RandomStreams(keys, 2 * first + 2)  # Each attempt has taken two draws.
        left, top = rng.integer(widths - width + 1), rng.integer(heights - height + 1)
        for row in (~fits[first, rows]).nonzero()[0].tolist():
            row_height, row_width = (int(side[row]) if np.ndim(side) else side for side in (heights, widths))
            box = self._box(row_height, row_width, rounds_up, RandomStream(int(keys[row])))
            top[row], left[row], height[row], width[row] = box
        return top, left, height, width

    def _attempt(self, pixels: Each, rng: RandomStream) -> tuple[Each, Each]:
        area, (narrowest, widest) = pixels * rng.uniform(*self.scale), self.ratio
        aspect = narrowest * power(widest / narrowest, rng.uniform())
        width = truncated(square_root(area * aspect) + 0.5)
        height = square_root(area / aspect) if self.rules == "torchvision" else width / aspect
        return truncated(height + 0.5), width


@functools.lru_cache(256)
def _resize_to(size: tuple[int, int], interpolation: Inter, antialias: bool) -> Resize:
    """A cached `Resize`. Every sample gets the same object, which the planner recognises quickly."""
    return Resize(size, interpolation, antialias=antialias)


class RandomCropDecodeResize(RandomResizedCrop):
    """`Decode`, then `RandomResizedCrop`. The two on their own are just as fast, and give the same pixels.

    >>> RandomCropDecodeResize(4)(b"P6 2 1 255 abcdef").shape
    (4, 4, 3)
    """

    _takes_draft, _chooses_for_runs = False, True

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [Decode._of(), RandomResizedCrop._of(**self.__getstate__())]

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return super().output_spec(Decode().output_spec(x))
