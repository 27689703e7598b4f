"""Cut one image into several."""

from collections.abc import Sequence

from minddata.core.arguments import Count, FillValue, SideOrSize, pair
from minddata.core.random import current_stream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.enums import SliceMode
from minddata.transforms.geometry.crop import Crop
from minddata.transforms.geometry.flip import HorizontalFlip, VerticalFlip
from minddata.transforms.geometry.padding import Pad
from minddata.transforms.values.fill import stored_colour

MAX_PATCHES = 1 << 16


class FiveCrop(Transform):
    """Five crops of `size` (height, width): top left, top right, bottom left, bottom right and centre.

    >>> [int(crop[0, 0]) for crop in FiveCrop(1)(np.arange(9).reshape(3, 3))]
    [0, 2, 6, 8, 4]
    """

    size: SideOrSize

    def compute(self, x: Array) -> Values:
        size = pair(self.size)
        bottom, right = (side - kept for side, kept in zip(spec_of(x).size, size, strict=True))
        centre = round(bottom / 2), round(right / 2)
        return _crops(x, [(0, 0), (0, right), (bottom, 0), (bottom, right), centre], size)

    def output_spec(self, x: TensorSpec) -> Specs:
        return (Crop._of(coordinates=(0, 0), size=self.size).output_spec(x),) * 5

    def one_to_one(self) -> bool:
        return False


class TenCrop(FiveCrop):
    """`FiveCrop` of the image, and then of its mirror image.

    >>> [int(crop[0, 0]) for crop in TenCrop(1)(np.arange(9).reshape(3, 3))]
    [0, 2, 6, 8, 4, 2, 0, 8, 6, 4]
    """

    use_vertical_flip: bool = False

    def compute(self, x: Array) -> Values:
        flip = VerticalFlip() if self.use_vertical_flip else HorizontalFlip()
        return (*super().compute(x), *super().compute(_after(flip, x)))

    def output_spec(self, x: TensorSpec) -> Specs:
        return super().output_spec(x) * 2


class SlicePatches(Transform):
    """Cut a grid of `num_height` x `num_width` equal patches, row by row. What is left over is padded or dropped.

    >>> SlicePatches(1, 2, fill_value=9)([[1, 2, 3]])
    (array([[1, 2]]), array([[3, 9]]))
    """

    num_height: Count = 1
    num_width: Count = 1
    slice_mode: SliceMode = SliceMode.PAD
    fill_value: FillValue = 0

    def _check(self) -> None:
        if self.num_height * self.num_width > MAX_PATCHES:
            raise ValueError(f"num_height times num_width must be at most {MAX_PATCHES}")

    def compute(self, x: Array) -> Values:
        spec = spec_of(x)
        (height, width), size = spec.size, self._patch(spec).size
        if self.slice_mode == SliceMode.PAD:
            sides = (0, 0, size[1] * self.num_width - width, size[0] * self.num_height - height)
            x = _after(Pad(sides, self.fill_value), x)
        grid = [(row * size[0], column * size[1]) for row in range(self.num_height) for column in range(self.num_width)]
        return _crops(x, grid, size)

    def output_spec(self, x: TensorSpec) -> Specs | TensorSpec:
        if self.slice_mode == SliceMode.PAD:
            stored_colour(self.fill_value, x)
        return self._patch(x) if self.one_to_one() else (self._patch(x),) * (self.num_height * self.num_width)

    def one_to_one(self) -> bool:
        return self.num_height == self.num_width == 1

    def _patch(self, x: TensorSpec) -> TensorSpec:
        def side(length: int | None, count: int) -> int | None:
            if length is not None and length < count:
                raise ValueError(f"{x} is too small for {self.num_height} x {self.num_width} patches")
            return length and (-(-length // count) if self.slice_mode == SliceMode.PAD else length // count)

        return x.with_size(side(x.height, self.num_height), side(x.width, self.num_width))


def _after(op: Transform, x: Array) -> Array:
    return op._apply((x,), current_stream())[0]


def _crops(x: Array, corners: Sequence[tuple[int, int]], size: tuple[int, int]) -> Values:
    return tuple(_after(Crop._of(coordinates=corner, size=size), x) for corner in corners)
