"""Random changes of colour."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

import cv2
import numpy as np

from minddata.core.arguments import Probability, integer, interval, is_sequence, number
from minddata.core.composite import RandomTransform
from minddata.core.errors import DataError
from minddata.core.ops import Runner
from minddata.core.random import RandomStream, RandomStreams
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Recolouring, Stage
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.core.value_range import UNIT
from minddata.transforms.arguments import Rules, one_or_interval
from minddata.transforms.colour.adjust import (
    MAX_FACTOR,
    AdjustBrightness,
    AdjustContrast,
    AdjustHue,
    AdjustSaturation,
    Factor,
)
from minddata.transforms.colour.base import FLOATS, INTEGERS, ColourOp, LevelOp, as_rows, white
from minddata.transforms.colour.blur import AdjustSharpness, PillowSharpness
from minddata.transforms.colour.tone import AutoContrast, Cutoff, Equalize, Invert, Levels, Posterize, Solarize
from minddata.transforms.values.pil import by_array_rules

# The principal components of ImageNet's RGB values, one in each column, times their eigenvalues in 8-bit levels.
LIGHTING = np.multiply(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]], [55.46, 4.794, 1.148]
)


def _around(centre: float, low: float, high: float) -> Callable[[Any], Any]:
    """The check for a (low, high) pair, or for one number that says how far it reaches from `centre`."""

    def check(value: Any) -> Any:
        if is_sequence(value):
            return interval(number(low, high))(value)
        reach = number(0, high - centre)(value)
        return max(centre - reach, low), centre + reach

    return check


Jitter = Annotated[Any, _around(1.0, 0.0, MAX_FACTOR)]
HueJitter = Annotated[Any, _around(0.0, -0.5, 0.5)]
Factors = Annotated[Sequence[float], interval(number(0, MAX_FACTOR))]


@functools.lru_cache(64)
def check_input(op: Transform, x: TensorSpec) -> None:
    """Raise ValueError if the op does not take this image. It is cached, since most images share a few specs."""
    op.output_spec(x)


class RandomColourOp(RandomTransform, register=False):
    _plain: ClassVar[type[ColourOp]]
    """The plain op that this op chooses. Its `output_spec` decides which images this op takes."""

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return self._plain.output_spec(x)

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        try:  # Check first, so that an unsuitable image fails on every draw, and under this op's name.
            if type(rng) is not RandomStreams:  # A block is not checked: if it does not fit, it is planned row by row.
                check_input(self, runner.spec())
        except ValueError as error:
            raise DataError(str(error), op=type(self).__name__) from error
        return super()._chosen(runner, rng)


class _BrightenOnce(AdjustBrightness):
    """`AdjustBrightness` without a lookup table. For a factor that is used once, multiplying is quicker."""

    pointwise: ClassVar[bool] = False


class _Clip(LevelOp):
    _usual_range = UNIT

    def _on_floats(self, x: Array, black: Any, white: Any) -> Array:
        return x.clip(black, white)


_Clip.__name__ = "RandomColorAdjust"  # Errors and profiles show this name.


class _OneForEach(ColourOp):
    """One step of `RandomColorAdjust` for a block of rows.

    `choices` holds, for each row, the index of the op that it gets. Each of the `ops` holds an amount for every row.
    """

    ops: Any
    choices: Any

    def _stage(self, x: Picture) -> Stage:
        stages = [op._stage(x) for op in self.ops]
        methods = np.array([stage.method for stage in stages])
        return Recolouring(methods[self.choices], self.choices.choose([stage.amount for stage in stages]))


class RandomColorAdjust(RandomColourOp):
    """Change brightness, contrast, saturation and hue by random amounts, in a random order.

    Each takes a (low, high) range, or one number: 0.4 means (0.6, 1.4), and for `hue` (-0.4, 0.4).
    With `rules="torchvision"` it is `ColorJitter`: floats are clipped to their range, and a `hue` of 0 changes nothing.

    >>> RandomColorAdjust(brightness=(2, 2))(np.uint8([[[10, 20, 30]]])).tolist()
    [[[20, 40, 60]]]
    """

    _chooses_for_runs = True

    brightness: Jitter = (1, 1)
    contrast: Jitter = (1, 1)
    saturation: Jitter = (1, 1)
    hue: HueJitter = (0, 0)
    _: KW_ONLY
    rules: Rules = "mindspore"

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        ops: list[Transform] = []
        if self.brightness != (1, 1):
            ops.append(_BrightenOnce._of(brightness_factor=rng.uniform(*self.brightness)))
        if self.contrast != (1, 1):
            ops.append(AdjustContrast._of(contrast_factor=rng.uniform(*self.contrast)))
        if self.saturation != (1, 1):
            ops.append(AdjustSaturation._of(saturation_factor=rng.uniform(*self.saturation)))
        # MindSpore takes every PIL image through 8-bit HSV, which changes pixels.
        if self.hue != (0, 0) or (x.pil and self.rules == "mindspore"):
            ops.append(AdjustHue._of(hue_factor=rng.uniform(*self.hue)))
        if type(rng) is RandomStreams:
            return [_OneForEach._of(ops=ops, choices=choices) for choices in rng.orders(len(ops))]
        if self.rules == "torchvision" and x.dtype in FLOATS:
            return [step for op in rng.shuffled(ops) for step in (op, _Clip._of())]
        return rng.shuffled(ops)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        only_brightness = self.contrast == self.saturation == (1, 1) and self.hue == (0, 0)
        return (AdjustBrightness if only_brightness else AdjustHue).output_spec(x)


class RandomColor(RandomColourOp):
    """`AdjustSaturation` by a factor from the range `degrees`.

    >>> RandomColor((0, 0))(np.uint8([[[255, 0, 0]]])).tolist()
    [[[76, 76, 76]]]
    """

    _plain = AdjustSaturation

    degrees: Factors = (0.1, 1.9)

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [AdjustSaturation._of(saturation_factor=rng.uniform(*self.degrees))]


class RandomSharpness(RandomColourOp):
    """`AdjustSharpness` by a factor from the range `degrees`.

    >>> RandomSharpness((0, 0))(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]]))[1].tolist()
    [0, 50, 0]
    """

    _plain = AdjustSharpness

    degrees: Factors = (0.1, 1.9)

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [AdjustSharpness._of(sharpness_factor=rng.uniform(*self.degrees))]


class RandomAdjustSharpness(RandomColourOp):
    """`AdjustSharpness(degree)` with probability `prob`. `rules="torchvision"` gives a PIL image Pillow's pixels.

    >>> RandomAdjustSharpness(0, 1.0)(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]]))[1].tolist()
    [0, 50, 0]
    """

    _plain = AdjustSharpness

    degree: Factor
    prob: Probability = 0.5
    _: KW_ONLY
    rules: Rules = "mindspore"

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        kind = PillowSharpness if self.rules == "torchvision" else AdjustSharpness
        return [kind._of(sharpness_factor=self.degree)] if rng.chance(self.prob) else []


class RandomAutoContrast(RandomColourOp):
    """`AutoContrast(cutoff, ignore)` with probability `prob`.

    >>> RandomAutoContrast(prob=1.0)(np.uint8([[100, 151]])).tolist()
    [[0, 255]]
    """

    _plain = AutoContrast

    cutoff: Cutoff = 0.0
    ignore: Levels = None
    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        op = AutoContrast._of(cutoff=self.cutoff, ignore=self.ignore)
        return by_array_rules([op], x) if rng.chance(self.prob) else []


class RandomEqualize(RandomColourOp):
    """`Equalize` with probability `prob`.

    >>> RandomEqualize(1.0)(np.uint8([[10, 11, 12, 90]])).tolist()
    [[0, 85, 170, 255]]
    """

    _plain = Equalize

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return by_array_rules([Equalize._of()], x) if rng.chance(self.prob) else []


class RandomInvert(RandomColourOp):
    """`Invert` with probability `prob`.

    >>> RandomInvert(1.0)(np.uint8([[0, 200]])).tolist()
    [[255, 55]]
    """

    _plain = Invert

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [Invert._of()] if rng.chance(self.prob) else []


class RandomGrayscale(RandomColourOp):
    """Take the colour out of an image with probability `prob`. It keeps its channels.

    >>> RandomGrayscale(1.0)(np.uint8([[[255, 0, 0]]])).tolist()
    [[[76, 76, 76]]]
    """

    _plain = AdjustSaturation

    prob: Probability = 0.1

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [AdjustSaturation._of(saturation_factor=0.0)] if rng.chance(self.prob) else []


class RandomPosterize(RandomColourOp):
    """`Posterize` to a number of bits from the range `bits`, both ends included.

    >>> RandomPosterize(2)(np.uint8([[63, 200]])).tolist()
    [[0, 192]]
    """

    _plain = Posterize

    bits: Annotated[Any, one_or_interval(integer(1, 8))] = (8, 8)

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        low, high = self.bits
        return [Posterize._of(bits=low + rng.integer(high - low + 1))]


class RandomSolarize(RandomColourOp):
    """`Solarize` between two levels, each drawn from the range `threshold`.

    >>> RandomSolarize((128, 128))(np.uint8([[100, 200]])).tolist()
    [[100, 55]]
    """

    _plain = Solarize

    threshold: Annotated[Sequence[int], interval(integer(0, 255))] = (0, 255)

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        low, high = self.threshold
        return [Solarize._of(threshold=tuple(sorted(low + rng.integer(high - low + 1) for _ in range(2))))]


class _AddLight(ColourOp):
    """Add a number of 8-bit levels to each of red, green and blue."""

    _dtypes = INTEGERS
    _uses_white = True
    _needs_rgb = True

    levels: Sequence[float]

    def _recolour(self, x: Array) -> Array:
        levels = self.levels if x.shape[2] == 3 else [np.dot(self.levels, [0.299, 0.587, 0.114])]
        steps = np.tile(np.rint(np.multiply(levels, white(x) // 255)), x.shape[1])
        up, down = (np.full(as_rows(x).shape, part.clip(0, white(x)).astype(x.dtype)) for part in (steps, -steps))
        return cv2.subtract(cv2.add(as_rows(x), up), down).reshape(x.shape)


class RandomLighting(RandomColourOp):
    """Add AlexNet's lighting noise: ImageNet's principal colours, each weighted by a normal draw of deviation `alpha`.

    >>> RandomLighting(0)(np.uint8([[[10, 20, 30]]])).tolist()
    [[[10, 20, 30]]]
    """

    _plain = _AddLight

    alpha: Factor = 0.05

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [_AddLight._of(levels=tuple((LIGHTING @ [rng.normal(0, self.alpha) for _ in range(3)]).tolist()))]
