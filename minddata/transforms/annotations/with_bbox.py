"""MindSpore's ops for an image and its boxes: rows of (x, y, width, height), and any further values."""

import functools
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from minddata.core.arguments import Count, FillValue, Probability, SideOrSize
from minddata.core.composite import Composite, Op
from minddata.core.ops import Runner, draws
from minddata.core.random import RandomStream, current_stream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.annotations.boxes import to_corners
from minddata.transforms.annotations.together import Together
from minddata.transforms.arguments import Ratio, Scale
from minddata.transforms.enums import Border, Inter
from minddata.transforms.geometry.crop import Crop, RandomCrop, RandomResizedCrop
from minddata.transforms.geometry.flip import RandomHorizontalFlip, RandomVerticalFlip
from minddata.transforms.geometry.padding import Sides
from minddata.transforms.geometry.resize import RandomResize, Resize
from minddata.transforms.specs import spec_after
from minddata.transforms.values.pil import by_array_rules


class _ByArrayRules(Composite):
    op: Transform

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return by_array_rules([self.op], x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return spec_after(by_array_rules([self.op], x), x)


class _WithBBox(Transform):
    """A `Together` that runs `_op` on an image and its boxes. A subclass's fields are passed on to `_op`."""

    _leads = True

    _op: ClassVar[type[Transform]]

    def output_spec(self, image: TensorSpec, boxes: TensorSpec) -> Specs:
        return self._infer((image, boxes))

    def one_to_one(self) -> bool:
        return False

    @functools.cached_property
    def _together(self) -> Together:
        return Together([_ByArrayRules(self._op(**self._fields()))], ["image", "boxes"], box_format="xywh")

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return self._together._apply(values, rng)

    def _led(self, runner: Runner, rng: RandomStream) -> Values:
        return self._together._led(runner, rng)

    def _infer(self, specs: Specs) -> Specs:
        return self._together._infer(specs)

    def _draws(self) -> bool:
        return draws(self._together)


class RandomCropWithBBox(_WithBBox):
    """`RandomCrop` of an image and its boxes.

    >>> RandomCropWithBBox(2)(np.zeros((3, 3)), [[0, 0, 3, 3]])[1].tolist()
    [[0.0, 0.0, 2.0, 2.0]]
    """

    _op = RandomCrop

    size: SideOrSize
    padding: Sides | None = None
    pad_if_needed: bool = False
    fill_value: FillValue = 0
    padding_mode: Border = Border.CONSTANT


class RandomHorizontalFlipWithBBox(_WithBBox):
    """`RandomHorizontalFlip` of an image and its boxes.

    >>> RandomHorizontalFlipWithBBox(1.0)(np.zeros((3, 3)), [[0, 0, 1, 1]])[1].tolist()
    [[2.0, 0.0, 1.0, 1.0]]
    """

    _op = RandomHorizontalFlip

    prob: Probability = 0.5


class RandomVerticalFlipWithBBox(_WithBBox):
    """`RandomVerticalFlip` of an image and its boxes.

    >>> RandomVerticalFlipWithBBox(1.0)(np.zeros((3, 3)), [[0, 0, 1, 1]])[1].tolist()
    [[0.0, 2.0, 1.0, 1.0]]
    """

    _op = RandomVerticalFlip

    prob: Probability = 0.5


class ResizeWithBBox(_WithBBox):
    """`Resize` of an image and its boxes.

    >>> ResizeWithBBox(6)(np.zeros((3, 3)), [[1, 0, 1, 1]])[1].tolist()
    [[2.0, 0.0, 2.0, 2.0]]
    """

    _op = Resize

    size: SideOrSize
    interpolation: Inter = Inter.BILINEAR


class RandomResizeWithBBox(_WithBBox):
    """`RandomResize` of an image and its boxes.

    >>> RandomResizeWithBBox(6)(np.zeros((3, 3)), [[1, 0, 1, 1]])[1].tolist()
    [[2.0, 0.0, 2.0, 2.0]]
    """

    _op = RandomResize

    size: SideOrSize


class RandomResizedCropWithBBox(_WithBBox):
    """`RandomResizedCrop` of an image and its boxes.

    >>> RandomResizedCropWithBBox(4)(np.zeros((8, 8)), [[0, 0, 8, 8]])[1].tolist()
    [[0.0, 0.0, 4.0, 4.0]]
    """

    _op = RandomResizedCrop

    size: SideOrSize
    scale: Scale = (0.08, 1.0)
    ratio: Ratio = (3 / 4, 4 / 3)
    interpolation: Inter = Inter.BILINEAR
    max_attempts: Count = 10


class BoundingBoxAugment(Transform):
    """Apply `transform` inside each box with probability `ratio`. A result of another size is resized to fit.

    >>> from minddata.transforms import HorizontalFlip
    >>> BoundingBoxAugment(HorizontalFlip(), 1.0)([[1, 2, 3]], [[0, 0, 2, 1]])[0]
    array([[2, 1, 3]])
    """

    transform: Op
    ratio: Probability = 0.3

    def compute(self, image: Array, boxes: Array) -> Values:
        rng, image = current_stream(), image.copy()
        spec = spec_of(image)
        corners = to_corners(boxes if boxes.ndim > 1 else np.empty((0, 4)), "xywh", spec.size)
        corners = corners.clip(0, spec.size[::-1] * 2)
        for left, top, right, bottom in corners.tolist():
            size = int(bottom - top), int(right - left)
            if not rng.chance(self.ratio) or 0 in size:
                continue
            inside = Crop._of(coordinates=(int(top), int(left)), size=size)._apply((image,), rng)
            (patch,) = _ByArrayRules._of(op=self.transform)._apply(inside, rng)
            if spec_of(patch).size != size:
                (patch,) = _ByArrayRules(Resize(size))._apply((patch,), rng)
            if (patch.dtype, patch.shape) != (image.dtype, inside[0].shape):
                raise ValueError(f"{self.transform!r} gives {spec_of(patch)}, which cannot go back into {spec}")
            inside[0][...] = patch  # A crop is a view.
        return image, boxes

    def output_spec(self, image: TensorSpec, boxes: TensorSpec) -> Specs:
        Together._of(transforms=(), roles=("image", "boxes"))._infer((image, boxes))
        return image, boxes

    def _draws(self) -> bool:
        return True
