"""Mirror images."""

from collections.abc import Sequence

from minddata.core.arguments import Probability
from minddata.core.composite import RandomTransform
from minddata.core.image_op import ImageTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array


class HorizontalFlip(ImageTransform):
    """Swap left and right.

    >>> HorizontalFlip()([[1, 2]])
    array([[2, 1]])
    """

    def compute(self, x: Array) -> Array:
        return x[:, ::-1]


class VerticalFlip(ImageTransform):
    """Swap top and bottom.

    >>> VerticalFlip()([[1], [2]]).tolist()
    [[2], [1]]
    """

    def compute(self, x: Array) -> Array:
        return x[::-1]


class RandomHorizontalFlip(RandomTransform):
    """Swap left and right with probability `prob`.

    >>> RandomHorizontalFlip(1.0)([[1, 2]])
    array([[2, 1]])
    """

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [HorizontalFlip._of()] if rng.chance(self.prob) else []

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return HorizontalFlip().output_spec(x)


class RandomVerticalFlip(RandomTransform):
    """Swap top and bottom with probability `prob`.

    >>> RandomVerticalFlip(0.0)([[1], [2]]).tolist()
    [[1], [2]]
    """

    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return [VerticalFlip._of()] if rng.chance(self.prob) else []

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return VerticalFlip().output_spec(x)
