"""Ops that choose among the ops they are given."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

from minddata.core.arguments import Count, Probability, is_sequence, number, sequence
from minddata.core.composite import RandomTransform, as_op, as_ops
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.transforms.control.outcomes import Nesting, OpList, after, after_any, limited_effort

MAX_CHAINS = 720
"""An op with more possible outcomes than this has an unknown result, unless none of its ops changes the spec."""


def _some_ops(value: Any) -> tuple[Transform, ...]:
    if not (ops := as_ops(value)):
        raise ValueError("must not be empty")
    return ops


def _op_with_probability(value: Any) -> tuple[Transform, float]:
    if not is_sequence(value) or len(value) != 2 or not callable(value[0]):
        raise TypeError("must be a list of lists of (op, probability) pairs")
    try:
        return as_op(value[0]), number(0, 1)(value[1])
    except ValueError:
        raise ValueError("must have probabilities of 0 to 1") from None


SomeOps = Annotated[Sequence[Transform], _some_ops]


class _Chooser(Nesting, RandomTransform, register=False):
    """A random choice among ops. Its `output_spec` has only the facts that hold for every possible choice."""

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        """Everything that `choose` can return."""
        raise NotImplementedError

    @limited_effort()
    def _infer(self, specs: Specs) -> Specs | None:
        chains = list(itertools.islice(self._chains(specs[0]), MAX_CHAINS + 1))
        if len(chains) > MAX_CHAINS:
            return specs if all(after([op], specs) == specs for op in self._parts()) else None
        return after_any(chains, specs)


class RandomApply(_Chooser):
    """Run all of the ops with probability `prob`, and otherwise none.

    >>> RandomApply([abs, np.sqrt], prob=1.0)([-4]).tolist()
    [2.0]
    """

    transforms: SomeOps
    prob: Probability = 0.5

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        return self.transforms if rng.chance(self.prob) else ()

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        return _maybe(self.transforms, self.prob)


class RandomChoice(_Chooser):
    """Run one of the ops: each as likely as any other, or in proportion to its entry in `weights`.

    >>> RandomChoice([abs, np.negative])([-4]).tolist()
    [4]
    """

    transforms: SomeOps
    _: KW_ONLY
    weights: Annotated[Sequence[float], sequence(number(0, 1e30))] | None = None

    def _check(self) -> None:
        if self.weights and not (len(self.weights) == len(self.transforms) and any(self.weights)):
            raise ValueError(f"weights must have a number for each of the {len(self.transforms)} ops, not all 0")

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        if not self.weights:
            return [rng.choice(self.transforms)]
        ends = list(itertools.accumulate(self.weights))
        return [self.transforms[bisect.bisect(ends, rng.uniform(), key=lambda end: end / ends[-1])]]

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        return [[op] for op in itertools.compress(self.transforms, self.weights or itertools.repeat(1))]


class RandomOrder(_Chooser):
    """Run all of the ops, in a random order.

    >>> RandomOrder([abs, np.square])([-4]).tolist()
    [16]
    """

    transforms: SomeOps

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        return rng.shuffled(self.transforms)

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        return itertools.permutations(self.transforms)


class UniformAugment(_Chooser):
    """Pick `num_ops` of the ops, and run each with probability 0.5: in the list's order, or shuffled for a PIL image.

    >>> abs(UniformAugment([abs, np.negative], 1)([4])).tolist()
    [4]
    """

    transforms: SomeOps
    num_ops: Count = 2

    def _check(self) -> None:
        if self.num_ops > len(self.transforms):
            raise ValueError(f"num_ops is {self.num_ops}, but there are only {len(self.transforms)} transforms")

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        picked = rng.shuffled(range(len(self.transforms)))[: self.num_ops]
        return [self.transforms[index] for index in (picked if x.pil else sorted(picked)) if rng.chance(0.5)]

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        pick = itertools.permutations if x.pil else itertools.combinations
        return (chain for count in range(self.num_ops + 1) for chain in pick(self.transforms, count))


class RandomSelectSubpolicy(_Chooser):
    """Pick one list of (op, probability) pairs, and run each of its ops with its probability.

    >>> RandomSelectSubpolicy([[(abs, 1.0), (np.negative, 0.0)]])([-4]).tolist()
    [4]
    """

    policy: Annotated[Sequence[Sequence[tuple[Transform, float]]], sequence(sequence(_op_with_probability))]

    def choose(self, x: TensorSpec, rng: RandomStream) -> OpList:
        return [op for op, prob in rng.choice(self.policy) if rng.chance(prob)]

    def _parts(self) -> OpList:
        return [op for steps in self.policy for op, _ in steps]

    def _chains(self, x: TensorSpec) -> Iterable[OpList]:
        for steps in self.policy:
            for parts in itertools.product(*(_maybe([op], prob) for op, prob in steps)):
                yield [op for part in parts for op in part]


def _maybe(ops: OpList, prob: float) -> list[OpList]:
    """The chains that may run if the ops run with this probability."""
    if prob == 0:
        return [()]
    return [ops] if prob == 1 else [ops, ()]
