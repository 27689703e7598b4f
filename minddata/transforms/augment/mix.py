"""Mix the images of a batch with each other, and their one-hot labels in the same proportion."""

import math
from typing import Annotated

import numpy as np

from minddata.core.arguments import Count, Probability, number
from minddata.core.random import current_stream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.enums import ImageBatchFormat
from minddata.transforms.specs import brightness_values, real_values
from minddata.transforms.values.rounding import rounded_to

Alpha = Annotated[float, number(0, above=True)]


class _Mix(Transform):
    def output_spec(self, images: TensorSpec, labels: TensorSpec) -> Specs:
        if len(images.shape or ()) != 4:
            raise ValueError(f"needs a batch of images with 4 dimensions, but got {images}. Map it after batch")
        if len(labels.shape or ()) < 2:
            raise ValueError(f"needs a row of classes for each image, but the labels are {labels}. Put OneHot first")
        if len({(spec.shape or ())[0] for spec in (images, labels)} - {None}) > 1:
            raise ValueError(f"the images, {images}, and the labels, {labels}, differ in number")
        return images, real_values(labels).with_dtype("float32")

    def _draws(self) -> bool:
        return True


class MixUp(_Mix):
    """Blend each image with the next of its batch, by a weight of its own from Beta(`alpha`, `alpha`), in float64.

    With `is_single=False` the partner is a random image of the batch. A batch may be shorter than `batch_size`.

    >>> images, labels = MixUp(2, 0.2)(np.zeros((2, 4, 4, 3)), np.eye(2))
    >>> labels.sum(1).round(6)
    array([1., 1.])
    """

    batch_size: Count
    alpha: Alpha
    is_single: bool = True

    def compute(self, images: Array, labels: Array) -> Values:
        generator, count = current_stream().generator(), len(images)
        weights = generator.beta(self.alpha, self.alpha, count)
        partners = np.roll(np.arange(count), -1) if self.is_single else generator.permutation(count)
        return _blend(images, partners, weights, np.float64), _blend(labels, partners, weights, np.float64)

    def output_spec(self, images: TensorSpec, labels: TensorSpec) -> Specs:
        images, labels = super().output_spec(images, labels)
        return brightness_values(images).cast_to("float64"), labels.with_dtype("float64")


class MixUpBatch(_Mix):
    """Blend a batch with a shuffled copy of itself, by one weight from Beta(`alpha`, `alpha`). Labels become float32.

    >>> images, labels = MixUpBatch()(np.full((2, 4, 4, 3), 7, np.uint8), np.eye(2))
    >>> int(images.max()), labels.dtype
    (7, dtype('float32'))
    """

    alpha: Alpha = 1.0

    def compute(self, images: Array, labels: Array) -> Values:
        generator = current_stream().generator()
        weights = np.full(len(images), generator.beta(self.alpha, self.alpha))
        partners = generator.permutation(len(images))
        return _blend(images, partners, weights, images.dtype.type), _blend(labels, partners, weights, np.float32)


class CutMixBatch(_Mix):
    """With probability `prob`, paste into each image a rectangle of a random other. Labels mix by area, as float32.

    >>> images, labels = CutMixBatch("NHWC")(np.zeros((2, 4, 4, 3), np.uint8), np.eye(2))
    >>> labels.sum(1).round(6)
    array([1., 1.], dtype=float32)
    """

    image_batch_format: ImageBatchFormat
    alpha: Alpha = 1.0
    prob: Probability = 1.0

    def compute(self, images: Array, labels: Array) -> Values:
        generator, mixed = current_stream().generator(), np.array(images)
        partners, weights = generator.permutation(len(images)), np.ones(len(images))
        axis = 1 if self.image_batch_format == ImageBatchFormat.NCHW else 3
        source, target = np.moveaxis(np.asarray(images), axis, 1), np.moveaxis(mixed, axis, 1)
        for index in np.flatnonzero(generator.random(len(images)) < self.prob):
            share = math.sqrt(1 - generator.beta(self.alpha, self.alpha))
            rows, columns = (_span(side, share, generator) for side in source.shape[2:])
            patch = target[index, :, rows, columns] = source[partners[index], :, rows, columns]
            weights[index] = 1 - patch.size / max(source[index].size, 1)
        return mixed, _blend(labels, partners, weights, np.float32)

    def output_spec(self, images: TensorSpec, labels: TensorSpec) -> Specs:
        specs, claimed = super().output_spec(images, labels), self.image_batch_format.name
        _, first, _, last = images.shape or ()
        named, other = (first, last) if claimed == "NCHW" else (last, first)
        looks_otherwise = named and other and other <= 4 < named  # Images seldom have over four channels.
        if images.layout != claimed.removeprefix("N") and (images.layout or looks_otherwise):
            raise ValueError(f"{images} is not {claimed}. Pass the other ImageBatchFormat")
        return specs


def _span(length: int, share: float, generator: np.random.Generator) -> slice:
    """About `share` of `length` around a random place, cut off at the ends as MindSpore does it."""
    middle, half = int(generator.integers(length + 1)), int(length * share) // 2
    start, stop = (max(min(place, length - 1), 0) for place in (middle - half, middle + half))
    return slice(start, max(stop, start + 1))


def _blend(x: Array, partners: Array, weights: Array, dtype: type[np.generic]) -> Array:
    x, mixed = np.asarray(x), np.empty(x.shape, dtype)
    working = np.result_type(x, dtype, np.float32)
    for index, (partner, weight) in enumerate(zip(partners, weights.astype(working), strict=True)):
        # Blending one image at a time keeps the intermediate arrays in the CPU cache.
        mixed[index] = rounded_to(mixed.dtype, weight * x[index] + (1 - weight) * x[partner])
    return mixed
