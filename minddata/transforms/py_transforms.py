"""MindSpore 1.x's Python ops for any tensor."""

from typing import TYPE_CHECKING, Any

from minddata import transforms as today
from minddata.core.absent import no_attribute
from minddata.core.transform import Transform
from minddata.transforms import RandomApply, RandomChoice, RandomOrder

__all__ = [
    "Compose",
    "OneHotOp",
    "RandomApply",
    "RandomChoice",
    "RandomOrder",
]


class Compose(today.Compose, register=False):
    """A `Compose` whose direct call gives a tuple even for one result, since scripts write `compose(image)[0]`.

    >>> Compose([abs])([-1, 2])
    (array([1, 2]),)
    """

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        results = super().__call__(*inputs)
        return results if isinstance(results, tuple) else (results,)


def OneHotOp(num_classes: int, smoothing_rate: float = 0.0) -> Transform:
    """`OneHot` in float64.

    >>> OneHotOp(3)(1)
    array([0., 1., 0.])
    """
    return today.Compose([today.OneHot(num_classes, smoothing_rate), today.TypeCast("float64")])


__path__: list[str] = []  # With a `__path__`, a failed `from ... import` reaches the finder in core/absent.py.

if not TYPE_CHECKING:

    def __getattr__(name):
        no_attribute(__name__, name)
