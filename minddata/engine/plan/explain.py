"""A chain's plan in words. The real planner makes it, on a sample of typical size whose pixels are never computed."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from minddata.core.composite import infer_all
from minddata.core.errors import DataError
from minddata.core.ops import Branch, in_step, stage_of
from minddata.core.random import RandomStream, derive
from minddata.core.spec import TensorSpec
from minddata.core.tensor import mark, spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array
from minddata.engine.plan.canvas import Backend, Canvas, Encoded
from minddata.engine.plan.planner import FILE, Planner
from minddata.engine.plan.values import Value, forked

TYPICAL_SIZE = 375, 500
TRIAL_DRAWS, TRIAL_OPS = 16, 200


class PlannedStep(NamedTuple):
    op: Transform
    outputs: Specs | None
    stages: dict[str, bool]
    """For each kind of stage that the op led to in the trials, whether it was fused every time."""

    def verdict(self) -> str:
        fused, plain = ([name for name, verdict in self.stages.items() if verdict == kind] for kind in (True, False))
        if fused and plain:
            return f"{', '.join(fused)}: partly fused"
        return f"{', '.join(fused)}: fused" if fused else "plain" if plain else "undecided"


def plan(chains: Sequence[Sequence[Transform]], inputs: Specs | None, backend: Backend) -> list[PlannedStep]:
    """The steps of the last chain, for an image that has come through the others."""
    steps, specs = [], inputs
    for op in (op for chain in chains for op in chain):
        specs = specs and infer_all([op], specs)
        steps.append(PlannedStep(op, specs, {}))
    for key in range(TRIAL_DRAWS if inputs else 0):
        with suppress(DataError, ValueError):  # The plan for the remaining ops depends on real data.
            trial, pending = _Trial(tuple(map(_typical, inputs or ())), backend), iter(steps)
            for chain in chains:
                for place, op in enumerate(chain):
                    trial.stages = next(pending).stages
                    trial.run([op], RandomStream(derive(key, place)))
                trial.values = trial.results()
    return steps[len(steps) - len(chains[-1]) :]


def table(steps: Sequence[PlannedStep]) -> list[str]:
    """One line for each step: the op, its result, and what is fused."""
    cells = [(repr(step.op), ", ".join(map(str, step.outputs or ["unknown"]))) for step in steps]
    widths = [min(max(len(cell[column]) for cell in cells), 56) for column in range(2)] if cells else []
    return [
        f"{op:<{widths[0]}}  -> {result:<{widths[1]}}  {step.verdict()}"
        for (op, result), step in zip(cells, steps, strict=True)
    ]


class _Trial(Planner):
    """A planner that computes nothing. Where an op would run plain, it makes up a value from the op's output spec."""

    stages: dict[str, bool]
    stage_name: str
    """The kind of stage of the op that is being planned."""
    taken = 0

    def file(self) -> Array | None:
        return None

    def spec(self) -> TensorSpec:
        return _spec(self.values[0])

    def array(self) -> Array:
        """An empty array. Only boxes and other annotations are asked for, and the typical sample has none."""
        return np.asarray(_typical(self.spec()))[:0]

    def beside(self, value: Value) -> "_Trial":
        return self._another((value,))

    def fanned_out(self, branches: Sequence[Branch]) -> tuple[Value, ...]:
        return in_step([self._another(tuple(map(forked, self.values))) for _ in branches], branches)

    def _another(self, values: tuple[Value, ...]) -> "_Trial":
        trial = _Trial(values, self.backend)
        trial.stages = self.stages
        return trial

    def take(self, op: Transform, rng: RandomStream) -> None:
        self.taken += 1
        if self.taken > TRIAL_OPS:
            raise ValueError
        self.stage_name = "lookup" if op.pointwise else type(stage_of(op, self.spec())).__name__.lower()
        self.stages.setdefault(self.stage_name, True)
        super().take(op, rng)

    def compute(self, op: Transform, rng: RandomStream) -> None:
        self.stages[self.stage_name] = False
        self.values = tuple(map(_typical, infer_all([op], tuple(map(_spec, self.values))) or [TensorSpec()]))


def _spec(value: Value) -> TensorSpec:
    if isinstance(value, Canvas):
        return value.spec()
    return spec_of(value) if isinstance(value, np.ndarray) else FILE


def _typical(x: TensorSpec) -> Value:
    if x.shape is None:
        raise ValueError
    x = x if x.dtype else x.with_dtype("uint8")  # A mask's dtype depends on its file, so assume 8 bits.
    if (x.dtype, x.shape) == (FILE.dtype, FILE.shape):
        return Encoded(np.empty(0, np.uint8), 0, 0, 0, *TYPICAL_SIZE, 1)
    if len(x.shape or ()) > 1 and None in (x.height, x.width):
        x = x.with_size(x.height or TYPICAL_SIZE[0], x.width or TYPICAL_SIZE[1])
    return mark(np.broadcast_to(np.zeros((), x.dtype), [3 if n is None else n for n in x.shape or ()]), x)
