"""The changes of colour in SSD's recipe."""

from collections.abc import Sequence

from minddata.core.arguments import Probability
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.augment.random_colour import HueJitter, Jitter, RandomColorAdjust, RandomColourOp
from minddata.transforms.colour.adjust import AdjustHue
from minddata.transforms.colour.base import ColourOp

RGB = 0, 1, 2


class _ReorderChannels(ColourOp):
    order: tuple[int, ...]

    def _recolour(self, x: Array) -> Array:
        return x.take(self.order, 2) if x.shape[2] == len(RGB) else x


class RandomPhotometricDistort(RandomColourOp):
    """Change brightness, contrast, saturation and hue, and shuffle the channels, each with probability `prob`.

    The amounts are as for `RandomColorAdjust`. Half of the time, contrast comes after hue.

    >>> RandomPhotometricDistort((2, 2), 0, 0, 0, prob=1.0)(np.uint8([[[10, 10, 10]]])).tolist()
    [[[20, 20, 20]]]
    """

    _plain = AdjustHue

    brightness: Jitter = (0.875, 1.125)
    contrast: Jitter = (0.5, 1.5)
    saturation: Jitter = (0.5, 1.5)
    hue: HueJitter = (-0.05, 0.05)
    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        rest = ("contrast", "saturation", "hue") if rng.chance(0.5) else ("saturation", "hue", "contrast")
        ops: list[Transform] = []
        for name in "brightness", *rest:
            if rng.chance(self.prob):
                ops += RandomColorAdjust._of(**{name: getattr(self, name)}, rules="torchvision").choose(x, rng)
        if rng.chance(self.prob) and (order := tuple(rng.shuffled(RGB))) != RGB:
            ops.append(_ReorderChannels._of(order=order))
        return ops
