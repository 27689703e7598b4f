"""SSD's crop, which looks at the boxes to choose its place."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from minddata.core.arguments import integer, number, sequence
from minddata.core.composite import RandomTransform
from minddata.core.ops import Runner
from minddata.core.random import RandomStream, RandomStreams
from minddata.core.spec import TensorSpec
from minddata.core.stages import Size
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.geometry.crop import Crop, annotation_for

SSD_OVERLAPS = 0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0
MAX_ROUNDS = 100
"""The image is left whole after this many drawn overlaps. Without an overlap of 1, the search might never end."""
DRAWS_PER_TRIAL = 4

Proportion = Annotated[float, number(0, 1)]
Aspect = Annotated[float, number(0, above=True)]


class CropByCentres(Crop, register=False):
    """A crop that also drops each object whose box has its centre outside."""


class RandomIoUCrop(RandomTransform):
    """Crop where some box overlaps the crop enough, and drop the objects whose centres lie outside. Use `augment`.

    It draws a minimum intersection over union from `sampler_options`, by default 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1, and
    draws again if none of `trials` crops reaches it. With 1, or without any box, the image stays whole.
    Each side keeps a share from `min_scale` to `max_scale`.

    >>> from minddata.transforms import Together
    >>> crop = Together([RandomIoUCrop(0.5, 0.5, sampler_options=[0])], ["image", "boxes"], box_format="xyxy")
    >>> crop(np.zeros((8, 8)), [[0, 0, 7, 7]])[0].shape
    (4, 4)
    """

    min_scale: Proportion = 0.3
    max_scale: Proportion = 1.0
    min_aspect_ratio: Aspect = 0.5
    max_aspect_ratio: Aspect = 2.0
    sampler_options: Annotated[Sequence[float], sequence(number(0))] | None = None
    trials: Annotated[int, integer(1, 10_000)] = 40

    def _check(self) -> None:
        if self.min_scale > self.max_scale or self.min_aspect_ratio > self.max_aspect_ratio:
            raise ValueError("min_scale and min_aspect_ratio must not be above max_scale and max_aspect_ratio")

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_size(None, None)

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        boxes = annotation_for("RandomIoUCrop", runner, "boxes")
        for _ in range(MAX_ROUNDS if len(boxes) else 0):
            if (least := rng.choice(self.sampler_options or SSD_OVERLAPS)) >= 1:
                break
            crops = self._candidates(runner.spec().size, rng)
            is_enough = has_centres_in(boxes, crops) & (_overlaps(boxes, crops) >= least)
            for left, top, right, bottom in crops[is_enough.any(1)][:1].tolist():
                return [CropByCentres._of(coordinates=(top, left), size=(bottom - top, right - left))]
        return []

    def _candidates(self, size: Size, rng: RandomStream) -> Array:
        """The left, top, right and bottom of each trial whose shape is allowed."""
        draws = RandomStreams(np.array([rng.bits()], np.uint64), DRAWS_PER_TRIAL * np.arange(self.trials))
        height, width = (np.array(side * draws.uniform(self.min_scale, self.max_scale), int) for side in size)
        top, left = draws.integer(size[0] - height), draws.integer(size[1] - width)
        is_allowed = (self.min_aspect_ratio * height <= width) & (width <= self.max_aspect_ratio * height)
        crops: Array = np.stack([left, top, left + width, top + height], 1)[is_allowed & (width > 0)]
        return crops


def has_centres_in(boxes: Array, crops: Array) -> Array:
    """For each crop and each box, whether the box's centre lies inside the crop. Both are given by their corners."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.asarray(((crops[:, None, :2] < centres) & (centres < crops[:, None, 2:])).all(2))


def _overlaps(boxes: Array, crops: Array) -> Array:
    """Intersection over union, for each crop and each box."""
    sides = np.minimum(crops[:, None, 2:], boxes[:, 2:]) - np.maximum(crops[:, None, :2], boxes[:, :2])
    shared = sides.clip(0).prod(2)
    box_areas, crop_areas = ((corners[:, 2:] - corners[:, :2]).prod(1) for corners in (boxes, crops))
    return np.asarray(shared / (crop_areas[:, None] + box_areas - shared))
