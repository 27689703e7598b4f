"""Say what an image's values stand for. No value changes: only what the ops that follow make of them."""

from typing import ClassVar

from minddata.core.image_op import infer_each
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.core.value_range import IGNORED, between


class Relabelling(Transform, register=False):
    """An op that changes only the spec, of each of any number of inputs."""

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        return x

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return tuple(Transform._apply(self, (x,), rng)[0] for x in values)

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_each(super()._infer, specs)


class AssumeRange(Relabelling):
    """Tell the ops that follow which values are black and white, as for floats from your own code or 12-bit data.

    >>> from minddata.transforms import Compose, Invert
    >>> Compose([AssumeRange(0, 4095), Invert()])(np.uint16([[0, 4000]])).tolist()
    [[4095, 95]]
    """

    _states_range = True

    black: float
    white: float

    def _check(self) -> None:
        if not (self.black < self.white and between([self.black], [self.white])):
            raise ValueError(f"black must be below white, but they are {self.black:g} and {self.white:g}")

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_range(between([self.black], [self.white]))


class IgnoreRange(Relabelling):
    """Let the ops that follow take the values as mere numbers: none is refused for their range, and none uses it.

    >>> from minddata.transforms import Compose, Normalize
    >>> Compose([IgnoreRange(), Normalize([0.5], [0.5])])(np.uint8([[0, 200]])).tolist()
    [[-1.0, 399.0]]
    """

    _states_range = True

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_range(IGNORED)
