"""A chain's plan in words, worked out from the specs alone."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from minddata.core.composite import infer_all
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.engine import fusion
from minddata.engine.tail import MAX_ITEM_BYTES
from minddata.transforms.decode import Decode
from minddata.transforms.draft import DraftResize
from minddata.transforms.enums import Border
from minddata.transforms.padding import Pad
from minddata.transforms.resize import Resize

TYPICAL_SIZE = 375, 500
TRIAL_DRAWS, TRIAL_OPS = 8, 100


class PlannedStep(NamedTuple):
    op: Transform
    outputs: Specs | None
    fused: bool
    """Whether the kernels take this step, for a typical image, once they are in use."""


def plan(ops: Sequence[Transform], inputs: Specs | None, fused: bool = False) -> Iterator[PlannedStep]:
    """`fused` says whether the input comes from a fused step."""
    for op in ops:
        fused = inputs is not None and len(inputs) == 1 and _is_fused(op, inputs[0], fused)
        inputs = None if inputs is None else infer_all([op], inputs)
        yield PlannedStep(op, inputs, fused)


def table(steps: Sequence[PlannedStep]) -> list[str]:
    """One line for each step: the op, its result, and "fused" or "plain"."""
    cells = [(repr(step.op), ", ".join(map(str, step.outputs or ["unknown"]))) for step in steps]
    widths = [min(max(len(cell[column]) for cell in cells), 56) for column in range(2)] if cells else []
    return [
        f"{op:<{widths[0]}}  -> {result:<{widths[1]}}  {'fused' if step.fused else 'plain'}"
        for (op, result), step in zip(cells, steps, strict=True)
    ]


def _is_fused(op: Transform, x: TensorSpec, after_fused: bool) -> bool:
    if isinstance(op, DraftResize):
        return all(step.fused for step in plan([op.decode, op.resize], (x,), after_fused))
    if not op.one_to_one() or x.dtype is None or x.shape is None:
        return False
    try:
        for key in range(TRIAL_DRAWS):
            lazy = after_fused
            for plain, spec in itertools.islice(_plain_ops(op, _typical(x), RandomStream(key)), TRIAL_OPS):
                if not (lazy := _takes(plain, spec, lazy)):
                    return False
    except (DataError, ValueError):
        return False
    return after_fused or lazy


def _plain_ops(op: Transform, x: TensorSpec, rng: RandomStream) -> Iterator[tuple[Transform, TensorSpec]]:
    """As `plain_ops`, with a typical size for what a `Decode` gives."""
    steps = op._chosen(x, rng) if hasattr(op, "_chosen") else None
    if steps is None:
        yield op, x
    for step in steps or ():
        yield from _plain_ops(step, x, rng)
        x = _typical(step.output_spec(x))


def _typical(x: TensorSpec) -> TensorSpec:
    if len(x.shape or ()) < 2:
        return x
    return x.with_size(x.height or TYPICAL_SIZE[0], x.width or TYPICAL_SIZE[1])


def _takes(op: Transform, x: TensorSpec, after_fused: bool) -> bool:
    if type(op) is Decode:
        return fusion.decodes_windows(op)
    fresh = x.dtype == np.uint8 and len(x.shape or ()) in (2, 3) and x.layout != "CHW"
    if not (fresh or after_fused) or not fusion.may_fuse(op):
        return False
    if isinstance(op, Resize):
        return fresh and fusion.resize_method(op, op._by_pillow(x)) is not None
    if isinstance(op, Pad):
        return op._sides() is not None and op.padding_mode == Border.CONSTANT
    dtype = op.output_spec(x).dtype
    return dtype is not None and dtype.kind in "biuf" and dtype.itemsize <= MAX_ITEM_BYTES
