"""Chains of ops."""

import functools
from collections.abc import Sequence

from minddata.core.composite import Composite, Ops, infer_all
from minddata.core.ops import apply_all, parts
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.core.types import Values
from minddata.transforms.control.draft import link_drafts
from minddata.transforms.control.outcomes import Nesting
from minddata.transforms.geometry.crop import RandomCropDecodeResize
from minddata.transforms.values.decode import Decode


class Compose(Nesting, Composite):
    """Run ops and callables one after another.

    >>> from minddata.transforms import Rescale
    >>> Compose([Rescale(2, 0), abs])(np.array([-1, 2]))
    array([2., 4.], dtype=float32)
    """

    transforms: Ops

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        return self._steps

    @functools.cached_property
    def _steps(self) -> tuple[Transform, ...]:
        return flatten(self.transforms)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return apply_all(self._steps, values, rng)

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_all(self.transforms, specs)


def decodes(ops: Sequence[Transform]) -> bool:
    return any(isinstance(part, Decode | RandomCropDecodeResize) for part in parts(ops))


def flatten(ops: Sequence[Transform]) -> tuple[Transform, ...]:
    """The ops with every `Compose` expanded, and each draft `Decode` joined to the resize after it."""
    return link_drafts([step for op in ops for step in (op._steps if isinstance(op, Compose) else (op,))])
