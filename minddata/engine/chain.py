"""A list of ops, ready to run on one sample after another."""

import time
from collections.abc import Sequence

from minddata.core.composite import Function, draws
from minddata.core.random import RandomStream, derive
from minddata.core.tensor import without_pil_mark
from minddata.core.transform import Transform
from minddata.core.users_ops import is_ours
from minddata.engine import fusion, tail
from minddata.engine.canvas import Canvas, Value, to_array
from minddata.engine.profile import timed
from minddata.engine.runtime import Runtime
from minddata.engine.usercode import OpOnTrial, UserCode
from minddata.transforms.compose import flatten

NO_DRAWS = RandomStream(0)


class Chain:
    """The ops that draw are numbered from `first_stream` on, so adding a plain op changes no draw.

    `workers` and `processes` say how the users' callables among the ops may run.
    """

    def __init__(
        self, ops: Sequence[Transform], first_stream: int = 0, workers: int | None = None, processes: bool = False
    ) -> None:
        self.ops = flatten(ops)
        self.streams = first_stream
        self._steps: list[tuple[Transform, int | None, UserCode | None]] = []
        for op in self.ops:
            user_code = None
            if any(isinstance(part, Function) for part in op._walk()):
                user_code = UserCode(op._apply, workers, processes)
            elif not all(is_ours(type(part)) for part in op._walk()):
                user_code = OpOnTrial(op)
            self._steps.append((op, derive(0, self.streams) if draws(op) else None, user_code))
            self.streams += draws(op)
        self.draws = self.streams > first_stream
        self.workers = max((code.workers for _, _, code in self._steps if code), default=1)

    def run(self, values: tuple[Value, ...], key: int, runtime: Runtime) -> tuple[Value, ...]:
        """The results for the sample with this key. A result may be a `Canvas`, which can raise when it is painted."""
        run = fusion.run
        for op, op_key, user_code in self._steps:
            rng = NO_DRAWS if op_key is None else RandomStream(key ^ op_key)
            if user_code and user_code.is_needed(runtime):
                name = fusion.stage_name(op) if isinstance(user_code, OpOnTrial) else repr(op)
                values = timed(name, user_code.call, runtime, rng.key, tuple(map(to_array, values)), rng)
            elif runtime.fast:
                values = run(op, values, rng)
            else:
                start = time.thread_time()
                values = timed(fusion.stage_name(op), op._apply, tuple(map(to_array, values)), rng)
                if fusion.may_fuse(op):
                    runtime.count_plain_time(time.thread_time() - start)
        return (_without_pil_mark(values[0]),) if len(values) == 1 else tuple(map(_without_pil_mark, values))


def _without_pil_mark(value: Value) -> Value:
    """The mark ends with its chain, as it ends with its `map` in MindSpore."""
    if not isinstance(value, Canvas):
        return without_pil_mark(value)
    if value.tail.spec.pil:
        value.tail = tail.unmarked(value.tail)
    return value
