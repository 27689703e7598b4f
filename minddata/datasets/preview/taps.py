"""Looking at a row between two ops, and naming the op that made it."""

from collections.abc import Callable

from minddata.core.random import RandomStream
from minddata.core.transform import Transform
from minddata.core.types import Values
from minddata.datasets.preview.sheet import Heading


class Tap(Transform):
    """Shows the values that pass through it to `look`. It is not random, so it changes no other op's draws."""

    look: Callable[[Values], None]

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        self.look(values)
        return values


def heading_of(op: Transform) -> Heading:
    decode, _, shown = repr(op).rpartition(") with ")
    title, _, arguments = shown.partition("(")
    return Heading(title, ("with a draft Decode: " if decode else "") + arguments.removesuffix(")"))
