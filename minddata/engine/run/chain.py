"""A list of ops, ready to run on one sample after another."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.composite import Function
from minddata.core.errors import DataError
from minddata.core.ops import NO_DRAWS, apply_all, draws, parts, user_id
from minddata.core.random import RandomStream, derive
from minddata.core.tensor import read_only
from minddata.core.transform import Transform
from minddata.core.types import Array, Values
from minddata.engine.plan.blocks import BlockPlanner, RowByRowError
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import Undecoded, Value, to_array
from minddata.engine.profile import timed
from minddata.engine.runtime import Runtime
from minddata.engine.usercode.calls import OpOnTrial, UserCode
from minddata.transforms.control.compose import flatten
from minddata.transforms.control.draft import is_draft, link_drafts

REMEMBERED_BYTES, BYTES_PER_LABEL = 8 << 20, 500


class _Step(NamedTuple):
    ops: tuple[Transform, ...]
    key: int | None
    """Mixed into the sample's key, so that each op gets its own draws. None if the op draws nothing."""
    user_code: UserCode | None


class Chain:
    """The ops that draw are numbered from `first_stream` on, so adding a plain op changes no draw.

    `workers` and `processes` say how the users' callables among the ops may run.
    """

    def __init__(
        self, ops: Sequence[Transform], first_stream: int = 0, workers: int | None = None, processes: bool = False
    ) -> None:
        self.ops = flatten(ops)
        self.streams = first_stream
        self._steps: list[_Step] = []
        for op in self.ops:
            user_code = None
            if any(isinstance(part, Function) for part in parts([op])):
                user_code = UserCode(functools.partial(apply_all, [op]), workers, processes)
            elif any(map(user_id, parts([op]))):
                user_code = OpOnTrial(op)
            self._steps.append(_Step((op,), derive(0, self.streams) if draws(op) else None, user_code))
            self.streams += draws(op)
        self.draws = self.streams > first_stream
        self.workers = max((step.user_code.workers for step in self._steps if step.user_code), default=1)
        self.has_user_code = any(step.user_code for step in self._steps)
        self._last_draft = self.ops[-1] if self.ops and is_draft(self.ops[-1]) else None
        """A final draft `Decode` is put off, as an `Undecoded`, until the next chain's first op is known."""
        if self._last_draft:
            self._steps.pop()
        self._by_label: dict[tuple[Any, int], Values] = {}
        self._free_bytes = REMEMBERED_BYTES

    @property
    def can_move(self) -> bool:
        """Whether worker processes may run the chain.

        Users' code may have side effects, so it moves only on request.
        """
        return all(step.user_code.can_move for step in self._steps if step.user_code)

    def run(self, values: tuple[Value, ...], key: int, runtime: Runtime) -> tuple[Value, ...]:
        """The results for the sample with this key.

        A result that is only planned can still fail later, in `to_array`.
        """
        first, steps = values[0], self._steps
        if type(first) is np.ndarray and not first.ndim and len(values) == 1 and first.dtype.kind in "iu":
            if runtime.backend and not self.draws:
                return self._by_label.get((first.dtype, first.item())) or self._remember(first, runtime)
        elif type(first) is Undecoded and len(values) == 1 and steps:
            *decode, op = link_drafts([first.decode, *steps[0].ops])
            values, steps = (first.file,), [_Step(tuple(decode), None, None), steps[0]._replace(ops=(op,)), *steps[1:]]
        return self._planned(steps, values, key, runtime)

    def run_block(self, value: Value, keys: Array, runtime: Runtime) -> Value | None:
        """The result for a `Block`'s column, or None if its rows must go one by one."""
        if self._last_draft:
            return None
        try:
            if isinstance(value, np.ndarray) and value.ndim == 1:
                return None if self.draws else self._run_labels(value, runtime)
            planner = BlockPlanner((value,), runtime.backend, runtime.on_plain)
            for ops, op_key, _ in self._steps:
                planner.run_for_each(ops, keys if op_key is None else keys ^ op_key)
            return planner.results()[0]
        except (RowByRowError, DataError, ValueError):  # Row by row, each error will name its own file.
            return None

    def _run_labels(self, labels: Array, runtime: Runtime) -> Array | None:
        if all(op.pointwise for op in self.ops):
            (cast,) = apply_all(self.ops, (labels,))
            return cast if type(cast) is np.ndarray and cast.dtype.kind in "biuf" else None
        results = [self.run((labels[row, ...],), 0, runtime) for row in range(len(labels))]
        arrays = [result for (result,) in results if type(result) is np.ndarray and result.dtype.kind in "biuf"]
        return np.array(arrays) if len(arrays) == len(labels) and len({x.dtype for x in arrays}) == 1 else None

    def _planned(self, steps: list[_Step], values: tuple[Value, ...], key: int, runtime: Runtime) -> tuple[Value, ...]:
        planner = Planner(values, runtime.backend and runtime.backend.for_single_rows(), runtime.on_plain)
        for ops, op_key, user_code in steps:
            rng = NO_DRAWS if op_key is None else RandomStream(key ^ op_key)
            if user_code and user_code.is_needed(runtime):
                name = type(ops[0]).__name__ if isinstance(user_code, OpOnTrial) else repr(ops[0])
                planner.values = timed(name, user_code.call, runtime, rng.key, planner.arrays(), rng)
            else:
                planner.run(ops, rng)
        if self._last_draft:
            if len(planner.values) == 1 and (file := planner.file()) is not None and file.ndim == 1:
                return (Undecoded(planner.values[0], self._last_draft),)
            planner.take(self._last_draft, NO_DRAWS)
        return planner.results()

    def _remember(self, label: Any, runtime: Runtime) -> tuple[Value, ...]:
        """Compute and cache a label's results.

        Labels repeat, and an op's checks take longer than the rest of planning.
        """
        results = tuple(map(to_array, self._planned(self._steps, (label,), 0, runtime)))
        if self._free_bytes > 0:
            self._free_bytes -= BYTES_PER_LABEL + sum(result.nbytes for result in results)
            self._by_label[label.dtype, label.item()] = tuple(read_only(result.copy()) for result in results)
        return results
