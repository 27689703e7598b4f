"""Infer the specs after ops that may run in more than one way, such as random choices, branches and loops."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from minddata.core.composite import as_output_spec, infer_all
from minddata.core.spec import TensorSpec, merged
from minddata.core.transform import Specs, Transform

OpList = Sequence[Transform]

MAX_EFFORT = 20_000
"""Nested choices multiply the paths to infer. After this many steps of inference, the result counts as unknown."""

_effort_left: ContextVar[list[int] | None] = ContextVar("effort_left", default=None)


class Nesting(Transform, register=False):
    """An op that runs other ops, its `_parts`. Its specs follow from theirs, in `_infer`."""

    def _parts(self) -> OpList:
        return self.transforms  # type: ignore[attr-defined, no-any-return]

    def one_to_one(self) -> bool:
        return all(op.one_to_one() for op in self._parts())

    def output_spec(self, *specs: TensorSpec) -> TensorSpec | Specs:
        return as_output_spec(self._infer(specs))


class DeadEndError(Exception):
    """This path through the ops exceeds a `Call`'s `max_depth`, so it has no result."""


@contextmanager
def limited_effort() -> Iterator[None]:
    """Inside this context, all calls of `after` share one budget of `MAX_EFFORT` steps."""
    token = _effort_left.set(_effort_left.get() or [MAX_EFFORT])
    try:
        yield
    finally:
        _effort_left.reset(token)


def after(chain: OpList, specs: Specs) -> Specs | None:
    """`infer_all`, or None once the effort is spent."""
    if left := _effort_left.get():
        left[0] -= 1 + len(chain)
        if left[0] < 0:
            return None
    return infer_all(chain, specs)


@limited_effort()
def after_any(chains: Iterable[OpList], specs: Specs) -> Specs | None:
    """The specs that hold whichever of the chains runs."""
    outcomes = []
    for chain in chains:
        with suppress(DeadEndError):
            if (outcome := after(chain, specs)) is None:
                return None
            outcomes.append(outcome)
    if not outcomes:
        raise DeadEndError
    return tuple(map(merged, *outcomes)) if len(set(map(len, outcomes))) == 1 else None


@limited_effort()
def after_rounds(chain: OpList, specs: Specs) -> Specs | None:
    """The specs that hold however often the chain runs. Each round can only take facts away, so the loop ends."""
    while True:
        wider = after_any([(), chain], specs)
        if wider is None or wider == specs:
            return wider
        specs = wider
