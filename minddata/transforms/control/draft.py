"""`Decode(draft=True)`: a JPEG shrinks while it decodes, as far as the resize after it allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.composite import Composite, infer_all
from minddata.core.errors import DataError
from minddata.core.ops import Runner, fingerprint
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.stages import Decoding, Picture, Resampling, Stage, Window
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array
from minddata.transforms.geometry.crop import Crop, RandomResizedCrop
from minddata.transforms.geometry.resize import Letterbox, Resize
from minddata.transforms.values.decode import Decode

LEFT_TO_RESIZE = 2
"""The resize still shrinks by this factor or more, so that its filter, not the JPEG's, shapes the result."""


def is_draft(op: Transform) -> bool:
    return isinstance(op, Decode) and op.draft


def takes_draft(op: Transform) -> bool:
    """Whether the op is a resize that allows a draft. A user's subclass does not, since it may do more than resize."""
    return op._is_ours and getattr(op, "_takes_draft", False)


def had_no_draft(op: Transform) -> bool:
    """Whether the op allows a draft, but did not in release 0.1.0. Old recipes and saved states depend on that."""
    return takes_draft(op) and type(op) not in (Resize, RandomResizedCrop, Letterbox)


def link_drafts(ops: Sequence[Transform]) -> tuple[Transform, ...]:
    """Join each draft `Decode` and the resize right after it into one `DraftResize`."""
    linked: list[Transform] = []
    for op in ops:
        if linked and is_draft(linked[-1]) and takes_draft(op):
            op = DraftResize._of(decode=linked.pop(), resize=op)
        linked.append(op)
    return tuple(linked)


class DraftResize(Composite, register=False):
    """A draft `Decode` and its resize. The size in the file's header decides how far the JPEG shrinks as it decodes.

    The result has the same size as without draft.
    """

    decode: Decode
    resize: Transform

    def _chosen(self, runner: Runner, rng: RandomStream) -> Sequence[Transform]:
        image = self._full_size(runner.file())
        if image is None:
            return [self.decode, self.resize]
        trial = _Trial(image)
        trial.run([self.resize], rng)
        size, stage = next((size, stage) for _, size, stage in trial.steps if isinstance(stage, Resampling))
        room = min(size[0] / stage.height, size[1] / stage.width) / LEFT_TO_RESIZE
        reduction = next((factor for factor in (8, 4, 2) if factor <= room), 1)
        if reduction == 1:
            return [self.decode, *(op for op, _, _ in trial.steps)]
        ops = [_shrunk(op, stage, reduction) for op, _, stage in trial.steps]
        return [reduced(self.decode, reduction), *ops]

    def _full_size(self, data: Array | None) -> TensorSpec | None:
        """The spec of the image decoded at full size, or None if this file cannot be drafted."""
        if data is None or self.decode.mode not in ("rgb", "bgr", "gray"):
            return None
        try:
            image = self.decode.output_spec(TensorSpec(data.dtype, data.shape))
            header = codecs.probe(np.ascontiguousarray(data).view(np.uint8))
            size = upright_size(header.height, header.width, header.orientation if self.decode.apply_orientation else 1)
            image = image.with_size(*size)
            self.resize.output_spec(image)
        except (DataError, ValueError):
            return None  # Running the ops without draft raises the proper error.
        return image if header.format == "jpeg" else None

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_all([self.decode, self.resize], specs)

    def _fingerprint(self) -> str:
        """Saved states hash this text. A resize that took no draft in 0.1.0 is written as two ops, to match them."""
        return (", " if had_no_draft(self.resize) else " with ").join(map(fingerprint, (self.decode, self.resize)))


class _Trial(Runner):
    """A dry run on a spec. It records each plain op with the size of its input and its stage."""

    def __init__(self, x: TensorSpec) -> None:
        super().__init__((x,))
        self.steps: list[tuple[Transform, tuple[int, int], Stage | None]] = []

    def spec(self) -> TensorSpec:
        x: TensorSpec = self.values[0]
        return x

    def take(self, op: Transform, rng: RandomStream) -> None:
        self.steps.append((op, self.spec().size, op._stage(self.spec())))
        self.values = (op.output_spec(self.spec()),)


class _ReducedDecode(Transform):
    decode: Decode
    reduction: int

    def compute(self, x: Array) -> Array:
        return self.decode._decode(x, self.reduction)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return self.decode.output_spec(x)

    def _stage(self, x: Picture) -> Decoding:
        return self.decode._stage(x, self.reduction)


_ReducedDecode.__name__ = "Decode"  # Errors and profiles show this name.


def reduced(decode: Decode, reduction: int) -> Transform:
    return _ReducedDecode._of(decode=decode, reduction=reduction)


def _shrunk(op: Transform, stage: Stage | None, reduction: int) -> Transform:
    if isinstance(stage, Resampling):
        return replace(op, size=(stage.height, stage.width))
    if not isinstance(stage, Window):
        return op
    edges = stage.top, stage.left, stage.top + stage.height, stage.left + stage.width
    top, left, bottom, right = (round(edge / reduction) for edge in edges)
    return Crop((top, left), (bottom - top, right - left))
