"""Which ops move pixels, and how such an op runs on a mask.

Both follow from the stages that ops declare, so they hold for any op, a user's own `RandomTransform` too.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from minddata.core.composite import Composite, infer_all
from minddata.core.errors import DataError
from minddata.core.ops import Runner, fields_of, parts, stage_of
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Distortion, Projection, Resampling, Stage
from minddata.core.transform import Specs, Transform
from minddata.transforms.control.rewrite import rewritten
from minddata.transforms.specs import inferred_after

TRIAL_SIZES = (37, 53), (9001, 7001)
"""Ops are tried on a size that any op would pad or enlarge, and one that any would crop or shrink, without pixels."""
TRIAL_DRAWS = 24
BLENDING_STAGES = Resampling, Projection, Distortion


def moves_pixels(op: Transform) -> bool:
    """Whether the op, or one inside it, may move a point or cut it off. Padding the bottom and right does neither."""
    return any(has_moved for part in parts([op]) for _, has_moved in _trials(part))


def blends_pixels(op: Transform) -> bool:
    return any(isinstance(stage, BLENDING_STAGES) for part in parts([op]) for stage, _ in _trials(part))


def for_labels(ops: Sequence[Transform]) -> Sequence[Transform]:
    """These ops, with the nearest pixel wherever they would blend several."""
    changed: Sequence[Transform] = rewritten(
        tuple(ops), lambda op: _OnLabels(op) if _is_innermost(op) and blends_pixels(op) else op
    )
    return changed


class _OnLabels(Composite):
    op: Transform

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        if isinstance(self.op, Composite):
            return list(map(_OnLabels, self.op._chosen(runner, rng)))
        x = runner.spec()
        is_blending = isinstance(stage_of(self.op, x), BLENDING_STAGES)
        return [self.op._for_mask(x, fields_of(self.op).get("fill_value", 0)) if is_blending else self.op]

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_all([self.op], specs)

    def _fingerprint(self) -> str:
        return f"{self.op!r} by nearest pixel"


def _is_innermost(op: Transform) -> bool:
    return len(list(parts([op]))) == 1


def _trials(op: Transform) -> Iterator[tuple[Stage | None, bool]]:
    """Try the op on several sizes and draws. Yield each plain op's stage, and whether that op moves pixels."""
    if not _is_innermost(op):
        return
    if fields_of(op).get("prob"):
        op = op._of(**fields_of(op) | {"prob": 1.0})
    for size in TRIAL_SIZES:
        for key in range(TRIAL_DRAWS if op._draws() and isinstance(op, Composite) else 1):
            trial = _Trial(TensorSpec("uint8", (*size, 3)))
            with suppress(DataError, ValueError):  # The op does not take such an image.
                trial.run([op], RandomStream(key))
            yield from trial.steps


class _Trial(Runner):
    """A dry run on a spec. It records each plain op's stage, and whether that op moves pixels."""

    def __init__(self, x: TensorSpec) -> None:
        super().__init__((x,))
        self.steps: list[tuple[Stage | None, bool]] = []

    def spec(self) -> TensorSpec:
        x: TensorSpec = self.values[0]
        return x

    def file(self) -> None:
        return None

    def take(self, op: Transform, rng: RandomStream) -> None:
        x = self.spec()
        result, stage = inferred_after([op], x), stage_of(op, x)
        matrix = stage.matrix(x.size) if stage else None
        is_shifted = matrix is not None and not np.array_equal(matrix, np.eye(3))
        is_cut = result.layout != "CHW" and any(now < was for now, was in zip(result.size, x.size, strict=True))
        self.values = (result,)
        self.steps.append((stage, is_shifted or is_cut or isinstance(stage, Distortion)))
