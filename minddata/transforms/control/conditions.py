"""Conditions for `If` and `While`. Any other op that gives one true or false value can serve as a condition too."""

import operator
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

import numpy as np

from minddata.core.arguments import DType, number
from minddata.core.composite import Op, infer_all
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.control.choices import SomeOps
from minddata.transforms.control.outcomes import Nesting, OpList

TRUTH = TensorSpec("bool", ())
COMPARISONS = {
    "equal_to": operator.eq,
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}

Bound = Annotated[float, lambda value: value if type(value) is int else number()(value)]


def answer(op: Transform, values: Values, rng: RandomStream) -> float:
    """The one number that a condition or a selector gives."""
    results = op._apply(values, rng)
    try:
        _check_one_number(tuple(map(spec_of, results)))
    except ValueError as error:
        raise DataError(str(error), op=type(op).__name__) from None
    return results[0].item()  # type: ignore[no-any-return]


def check_answer(op: Transform, specs: Specs) -> None:
    """Raise ValueError if the op cannot give one number for such inputs."""
    if results := infer_all([op], specs):
        try:
            _check_one_number(results)
        except ValueError as error:
            raise ValueError(f"{type(op).__name__}: {error}") from None


def _check_one_number(specs: Specs) -> None:
    x = specs[0] if len(specs) == 1 else None
    if x is None or set(x.shape or ()) - {1, None} or (x.dtype is not None and x.dtype.kind not in "biuf"):
        given = " and ".join(map(str, specs)) or "nothing"
        raise ValueError(f"a condition or selector must give one number, or true or false, but this gives {given}")


def settled(condition: Transform, x: TensorSpec) -> bool | None:
    """The condition's answer if the spec of its first input settles it, and otherwise None."""
    return condition._settled(x) if isinstance(condition, _Condition) else None


class _Condition(Nesting, register=False):
    def _settled(self, x: TensorSpec) -> bool | None:
        raise NotImplementedError

    def _parts(self) -> OpList:
        return ()

    def _infer(self, specs: Specs) -> Specs:
        if self._settled(specs[0]) is None:
            for part in self._parts():
                check_answer(part, specs)
        return (TRUTH,)


class _BySpec(_Condition, register=False):
    """A condition that reads only the spec of its first input. It needs no pixels, so the ops around it still fuse."""

    def compute(self, x: Array, *others: Array) -> Array:
        return np.asarray(bool(self._settled(spec_of(x))))


class _Measure(_BySpec, register=False):
    equal_to: Bound | None = None
    _: KW_ONLY
    above: Bound | None = None
    at_least: Bound | None = None
    below: Bound | None = None
    at_most: Bound | None = None

    def _check(self) -> None:
        if all(bound is None for bound in self._fields().values()):
            raise ValueError(f"give one or more of {', '.join(COMPARISONS)}")

    def _measure(self, x: TensorSpec) -> float | None:
        raise NotImplementedError

    def _settled(self, x: TensorSpec) -> bool | None:
        if x.shape is None or (value := self._measure(x)) is None:
            return None
        return all(
            test(value, bound) for name, test in COMPARISONS.items() if (bound := getattr(self, name)) is not None
        )


class HasHeight(_Measure):
    """Whether the image's height is within every bound that is given.

    >>> bool(HasHeight(above=2, at_most=4)(np.zeros((4, 6))))
    True
    """

    def _measure(self, x: TensorSpec) -> float | None:
        return x.height


class HasWidth(_Measure):
    """Whether the image's width is within every bound that is given.

    >>> bool(HasWidth(below=6)(np.zeros((4, 6))))
    False
    """

    def _measure(self, x: TensorSpec) -> float | None:
        return x.width


class HasAspect(_Measure):
    """Whether width over height is within every bound that is given. A portrait is below 1.

    >>> bool(HasAspect(1.5)(np.zeros((4, 6))))
    True
    """

    def _measure(self, x: TensorSpec) -> float | None:
        return None if x.width is None or not x.height else x.width / x.height


class HasChannels(_Measure):
    """Whether the number of channels is within every bound that is given. A 2-D image has one.

    >>> bool(HasChannels(1)(np.zeros((4, 6))))
    True
    """

    def _measure(self, x: TensorSpec) -> float | None:
        return x.channels


class HasDType(_BySpec):
    """Whether the tensor has this dtype.

    >>> bool(HasDType("uint8")(np.zeros(3)))
    False
    """

    dtype: DType

    def _settled(self, x: TensorSpec) -> bool | None:
        return None if x.dtype is None else ("str" if x.dtype.kind == "U" else x.dtype.name) == self.dtype


class _Joined(_Condition, register=False):
    _deciding: ClassVar[bool]
    """The answer that short-circuits: once one condition gives it, it is the result."""

    conditions: SomeOps

    def _parts(self) -> OpList:
        return self.conditions

    def _settled(self, x: TensorSpec) -> bool | None:
        for condition in self.conditions:
            if (holds := settled(condition, x)) in (None, self._deciding):
                return holds
        return not self._deciding

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        combined = any if self._deciding else all
        return (np.asarray(combined(answer(condition, values, rng) for condition in self.conditions)),)


class And(_Joined):
    """Whether all conditions hold. Testing stops at the first that does not.

    >>> bool(And([HasHeight(4), HasWidth(5)])(np.zeros((4, 6))))
    False
    """

    _deciding: ClassVar[bool] = False


class Or(_Joined):
    """Whether any condition holds. Testing stops at the first that does.

    >>> bool(Or([HasHeight(4), HasWidth(5)])(np.zeros((4, 6))))
    True
    """

    _deciding: ClassVar[bool] = True


class Not(_Condition):
    """Whether the condition does not hold.

    >>> bool(Not(HasChannels(3))(np.zeros((4, 6))))
    True
    """

    condition: Op

    def _parts(self) -> OpList:
        return (self.condition,)

    def _settled(self, x: TensorSpec) -> bool | None:
        return None if (holds := settled(self.condition, x)) is None else not holds

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return (np.asarray(not answer(self.condition, values, rng)),)
