"""Branches and loops. The tensors flow as a tuple, and a condition or a selector is an op on that same tuple."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated

from minddata.core.arguments import integer, sequence
from minddata.core.composite import Composite, Op, Ops, as_ops
from minddata.core.errors import DataError
from minddata.core.ops import apply_all, fingerprint
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.core.types import Values
from minddata.transforms.control.choices import SomeOps
from minddata.transforms.control.conditions import _Condition, answer, check_answer, settled
from minddata.transforms.control.outcomes import (
    DeadEndError,
    Nesting,
    OpList,
    after,
    after_any,
    after_rounds,
    limited_effort,
)
from minddata.transforms.control.rounds import MAX_ROUNDS, check_rounds, rounds_in

ROUNDS_FOLLOWED = 100
"""Specs are inferred round by round up to this count. A longer loop gets the specs that hold after any number."""


class _Flow(Nesting, register=False):
    def _walk(self) -> Iterator[Transform]:
        """Skip the built-in conditions, so that `Together` accepts this op. They neither draw nor touch a pixel."""
        return (op for op in super()._walk() if not isinstance(op, _Condition))


class _ByValue(_Flow):
    """A plain op that runs an `If` or `While` whose condition cannot be answered from the specs alone."""

    op: "If | While"

    def _parts(self) -> OpList:
        return (self.op,)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return self.op._by_value(values, rng)

    def _infer(self, specs: Specs) -> Specs | None:
        return self.op._infer(specs)

    def _fingerprint(self) -> str:
        return fingerprint(self.op)


class If(_Flow, Composite):
    """Run the ops of `then` if the condition holds, and those of `otherwise` if not.

    >>> If(np.any, np.negative)([0, 2]).tolist()
    [0, -2]
    """

    condition: Op
    then: Ops
    otherwise: Ops = ()

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        holds = settled(self.condition, x)
        return [_ByValue._of(op=self)] if holds is None else self._branch(holds)

    def _parts(self) -> OpList:
        return self.condition, *self.then, *self.otherwise

    def _branch(self, holds: object) -> OpList:
        return self.then if holds else self.otherwise

    def _by_value(self, values: Values, rng: RandomStream) -> Values:
        return apply_all(self._branch(answer(self.condition, values, rng)), values, rng)

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        check_answer(self.condition, specs)
        holds = settled(self.condition, specs[0])
        return after_any([self.then, self.otherwise] if holds is None else [self._branch(holds)], specs)


class Switch(_Flow):
    """Run the branch, an op or a list of ops, whose index `selector` gives. A negative index counts from the end.

    >>> Switch(np.min, [abs, np.negative, np.square])([-1, 3]).tolist()
    [1, 9]
    """

    selector: Op
    branches: Annotated[Sequence[Sequence[Transform]], sequence(as_ops)]

    def _parts(self) -> OpList:
        return self.selector, *(op for branch in self.branches for op in branch)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        index, count = answer(self.selector, values, rng), len(self.branches)
        if not isinstance(index, int) or not -count <= index < count:
            raise DataError(f"the selector gave {index}, not an integer of {-count} to {count - 1}", op="Switch")
        return apply_all(self.branches[index], values, rng)

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        check_answer(self.selector, specs)
        return after_any(self.branches, specs)


class Repeat(_Flow, Composite):
    """Run the ops `count` times.

    >>> Repeat(np.square, 3)([2]).tolist()
    [256]
    """

    transforms: SomeOps
    count: Annotated[int, integer(0, MAX_ROUNDS)]

    def _check(self) -> None:
        check_rounds(rounds_in(self))

    def _rounds(self, inner: int) -> int:
        return self.count * max(inner, 1)

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        if self.count > ROUNDS_FOLLOWED:  # Nest shorter loops, so that the list of ops stays short.
            runs, rest = divmod(self.count, ROUNDS_FOLLOWED)
            return [self._times(runs)] * ROUNDS_FOLLOWED + [self._times(rest)]
        return tuple(self.transforms) * self.count

    def _times(self, count: int) -> "Repeat":
        return Repeat._of(transforms=self.transforms, count=count)

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        for _ in range(min(self.count, ROUNDS_FOLLOWED)):
            if (following := after(self.transforms, specs)) is None or following == specs:
                return following
            specs = following
        return specs if self.count <= ROUNDS_FOLLOWED else after_rounds(self.transforms, specs)


class While(_Flow, Composite):
    """Run the ops for as long as the condition holds. A sample that needs more than `max_rounds` fails.

    >>> While(lambda x: x < 100, np.square)([2]).tolist()
    [256]
    """

    condition: Op
    transforms: SomeOps
    max_rounds: Annotated[int, integer(1, MAX_ROUNDS)] = 100

    def _check(self) -> None:
        check_rounds(rounds_in(self))

    def _rounds(self, inner: int) -> int:
        """Count only the inner loops' rounds. The `While`'s own depend on the sample, and `max_rounds` limits them."""
        return self.max_rounds * inner

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        if self.one_to_one() and settled(self.condition, x) is not None:
            with suppress(ValueError, DeadEndError):  # Running the loop raises the proper error.
                rounds, _, ended = self._follow((x,))
                if ended:
                    return tuple(self.transforms) * rounds
        return [_ByValue._of(op=self)]

    def _parts(self) -> OpList:
        return self.condition, *self.transforms

    def _by_value(self, values: Values, rng: RandomStream) -> Values:
        rounds = 0
        while answer(self.condition, values, rng):
            if rounds == self.max_rounds:
                raise DataError(self._endless(), op="While")
            values, rounds = apply_all(self.transforms, values, rng), rounds + 1
        return values

    @limited_effort()
    def _follow(self, start: Specs) -> tuple[int, Specs | None, bool]:
        """The rounds that the specs alone settle, the specs after them, and whether the loop ends there."""
        rounds, specs = 0, start or None
        while specs and rounds < ROUNDS_FOLLOWED:
            holds = settled(self.condition, specs[0])
            if holds is None:
                break
            if not holds:
                return rounds, specs, True
            if rounds == self.max_rounds:
                raise ValueError(self._endless())
            rounds, specs = rounds + 1, after(self.transforms, specs)
        return rounds, specs, False

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        check_answer(self.condition, specs)
        _, reached, ended = self._follow(specs)
        return reached if ended or reached is None else after_rounds(self.transforms, reached)

    def _endless(self) -> str:
        return f"{self.condition!r} still holds after {self.max_rounds:,} rounds. If it takes more, raise max_rounds"
