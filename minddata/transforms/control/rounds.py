"""A limit on the rounds of nested loops, which multiply."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from minddata.core.ops import fields_of
from minddata.core.transform import Transform

MAX_ROUNDS = 1_000_000


@runtime_checkable
class Looping(Protocol):
    def _rounds(self, inner: int) -> int:
        """The loop's total rounds, given that the ops inside it take `inner` rounds."""


def rounds_in(value: Any, of_op: Callable[[Transform], int | None] = lambda op: None) -> int:
    """How many rounds of `Repeat` one sample may take in an op or a tuple of ops.

    `of_op` overrides the count for each op for which it does not return None.
    """
    if isinstance(value, tuple):
        return sum(rounds_in(item, of_op) for item in value)
    if not isinstance(value, Transform):
        return 0
    if (answer := of_op(value)) is not None:
        return answer
    inner = rounds_in(tuple(fields_of(value).values()), of_op)
    return value._rounds(inner) if isinstance(value, Looping) else inner


def check_rounds(rounds: int) -> None:
    if rounds > MAX_ROUNDS:
        raise ValueError(f"its loops and calls come to more than {MAX_ROUNDS:,} rounds for one sample. Use fewer")
