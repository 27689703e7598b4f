"""What the layers above may ask of an op.

An op's hooks begin with an underscore, because every other name on it is free for a user's own parameters.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Picture, Stage
from minddata.core.tensor import read_only, spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array, Values

NO_DRAWS = RandomStream(0)

Branch = Sequence[tuple[Transform, RandomStream]]
"""One branch of a fan-out: its ops, each with its random stream."""


class Runner:
    """Takes the `values` of one row through ops.

    This class computes each plain op at once. Subclasses override `take` to plan, trace or follow the ops instead.
    """

    __slots__ = ("values",)

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values

    def run(self, ops: Iterable[Transform], rng: RandomStream) -> None:
        """Expand the ops into plain ops, and `take` each. An op that chooses sees the result of the ops before it."""
        for op in ops:
            if op._chooses and len(self.values) == 1:
                self.run(op._chosen(self, rng), rng)  # type: ignore[attr-defined]
            elif op._leads:
                self.values = op._led(self, rng)  # type: ignore[attr-defined]
            else:
                self.take(op, rng)

    def take(self, op: Transform, rng: RandomStream) -> None:
        self.values = op._apply(self.values, rng)

    def spec(self) -> TensorSpec:
        return spec_of(self.values[0])

    def array(self) -> Array:
        """The first value, computed."""
        array: Array = self.values[0]
        return array

    def annotation(self, role: Literal["boxes", "mask"]) -> Array | None:
        """The current corners of the image's boxes, or its mask, for an op whose choice depends on them."""
        return None

    def beside(self, value: Any) -> "Runner":
        """A runner of the same kind for one other value, such as the image's mask."""
        return Runner((value,))

    def fanned_out(self, branches: Sequence[Branch]) -> tuple[Any, ...]:
        """The results of running the values down each branch. They are made read-only, so users' code gets copies."""
        values = tuple(map(read_only, self.values))
        return in_step([Runner(values) for _ in branches], branches)

    def file(self) -> Array | None:
        """The file's bytes, from which a draft `Decode` reads the size. None turns the draft off."""
        data: Array = self.values[0]
        return data


def in_step(runners: Sequence[Runner], branches: Sequence[Branch]) -> tuple[Any, ...]:
    """Advance all branches one op at a time, so that when one needs pixels, the others' crops are already known."""
    for steps in itertools.zip_longest(*branches):
        for runner, step in zip(runners, steps, strict=True):
            if step:
                runner.run(step[:1], step[1])
    return tuple([value for runner in runners for value in runner.values])


def apply_all(ops: Sequence[Transform], values: Values, rng: RandomStream = NO_DRAWS) -> Values:
    """Run the ops on the plain path: each computes its own result."""
    for op in ops:
        values = op._apply(values, rng)
    return values


def unchecked(op: Transform, image: Array) -> Array:
    """Compute an op without its checks, on a (height, width, channels) array that it is known to accept."""
    result: Array = type(op)._compute(op, image)
    return result


def stage_of(op: Transform, x: Picture) -> Stage | None:
    """The op's stage, or None if it declares none or cannot take this input."""
    try:
        return op._stage(x)
    except ValueError:
        return None


def may_refuse(op: Transform, levels: Array) -> bool:
    """Whether the op inspects values, and could refuse some image that is made of these `levels`."""
    return any(evidence.may_be_in(np.asarray(levels)) for evidence, _ in op._doubts(spec_of(levels)))


def takes_runs(op: Transform) -> bool:
    """Whether the op can be planned for a whole run of rows at once."""
    return op._is_ours and not op._leads and (not op._chooses or bool(vars(type(op)).get("_chooses_for_runs")))


def parts(ops: Iterable[Transform]) -> Iterator[Transform]:
    """These ops, and every op inside them."""
    return (part for op in ops for part in op._walk())


def draws(op: Transform) -> bool:
    return any(part._draws() for part in op._walk())


def fields_of(op: Transform) -> dict[str, Any]:
    return op._fields()


def fingerprint(op: Transform) -> str:
    return op._fingerprint() if op._is_ours else repr(op)


def user_id(op: Transform) -> int | None:
    """A key that tells equal user ops apart: a user's `Gain(2)` need not compute what `Gain(2.0)` does."""
    return None if op._is_ours else id(op)
