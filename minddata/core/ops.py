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

Way = Sequence[tuple[Transform, RandomStream]]
"""Ops, each with its draws."""


class Runner:
    """Tensors on their way through ops. This one runs each plain op as it comes, and subclasses do more with it."""

    __slots__ = ("values",)

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values = values

    def run(self, ops: Iterable[Transform], rng: RandomStream) -> None:
        """Take the plain ops that these come to, in order. Each choice sees what the ops before it have left."""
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
        """For a choice that looks at them: the corners of the image's boxes, or its mask, as they now are."""
        return None

    def beside(self, value: Any) -> "Runner":
        """One of the same kind for this value alone, such as an image's mask."""
        return Runner((value,))

    def fanned_out(self, ways: Sequence[Way]) -> tuple[Any, ...]:
        """What these values come to on each of the ways. Users' code gets copies of what is read-only."""
        values = tuple(map(read_only, self.values))
        return in_step([Runner(values) for _ in ways], ways)

    def file(self) -> Array | None:
        """The bytes that a draft may look at, or None to do without one."""
        data: Array = self.values[0]
        return data


def in_step(runners: Sequence[Runner], ways: Sequence[Way]) -> tuple[Any, ...]:
    """Take each sample its way, all by one op at a time: when one needs pixels, the others' crops are known too."""
    for steps in itertools.zip_longest(*ways):
        for runner, step in zip(runners, steps, strict=True):
            if step:
                runner.run(step[:1], step[1])
    return tuple([value for runner in runners for value in runner.values])


def apply_all(ops: Sequence[Transform], values: Values, rng: RandomStream = NO_DRAWS) -> Values:
    """The plain path."""
    for op in ops:
        values = op._apply(values, rng)
    return values


def unchecked(op: Transform, image: Array) -> Array:
    """The result of an op that is known to take this (height, width, channels) array."""
    result: Array = type(op)._compute(op, image)
    return result


def stage_of(op: Transform, x: Picture) -> Stage | None:
    """None if the op declares none, or cannot take this input."""
    try:
        return op._stage(x)
    except ValueError:
        return None


def may_refuse(op: Transform, levels: Array) -> bool:
    """Whether the op looks at values, and could refuse some image that is made of these."""
    return any(evidence.may_be_in(np.asarray(levels)) for evidence, _ in op._doubts(spec_of(levels)))


def takes_runs(op: Transform) -> bool:
    """Whether it may be planned for a run of rows at once."""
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
    """What tells a user's op from an equal one: their `Gain(2)` need not compute what their `Gain(2.0)` does."""
    return None if op._is_ours else id(op)
