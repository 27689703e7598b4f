"""`Decode(draft=True)`: a JPEG shrinks while it decodes, as far as the resize after it allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.composite import apply_all, infer_all, plain_ops
from minddata.core.errors import DataError
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import spec_of
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values
from minddata.transforms.crop import Crop, RandomResizedCrop
from minddata.transforms.decode import Decode
from minddata.transforms.resize import Letterbox, Resize

RESIZES = (Resize, RandomResizedCrop, Letterbox)
LEFT_TO_RESIZE = 2
"""The resize still shrinks by this factor or more, so that its filter, not the JPEG's, shapes the result."""


class DraftResize(Transform, register=False):
    """A draft `Decode` and the resize that follows it. The result has the size that it would have without draft."""

    decode: Decode
    resize: Transform

    def steps(self, data: Array, rng: RandomStream) -> list[Transform]:
        """The plain ops for this file."""
        try:
            image = self.decode.output_spec(spec_of(data))
            header = codecs.probe(np.ascontiguousarray(data).view(np.uint8))
        except (DataError, ValueError):
            return [self.decode, self.resize]  # Decode words the error.
        if (
            header.format != "jpeg"
            or self.decode.mode not in ("rgb", "bgr", "gray")
            or not header.height * header.width
        ):
            return [self.decode, self.resize]
        size = upright_size(header.height, header.width, header.orientation if self.decode.apply_orientation else 1)
        chosen = list(plain_ops(self.resize, image.with_size(*size), rng))
        resize, before = next((op, spec) for op, spec in chosen if isinstance(op, Resize))
        target = resize._target(before)
        room = min(side / wanted for side, wanted in zip(before.size, target, strict=True)) / LEFT_TO_RESIZE
        reduction = next((factor for factor in (8, 4, 2) if factor <= room), 1)
        if reduction == 1:
            return [self.decode, *(op for op, _ in chosen)]
        ops = [replace(op, size=target) if op is resize else _shrunk(op, reduction) for op, _ in chosen]
        return [_ReducedDecode(self.decode, reduction), *ops]

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return apply_all(self.steps(values[0], rng), values, rng)

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_all([self.decode, self.resize], specs)

    def __repr__(self) -> str:
        return f"{self.decode!r} with {self.resize!r}"


class _ReducedDecode(Transform):
    decode: Decode
    reduction: int

    def compute(self, x: Array) -> Array:
        try:
            return self.decode._decode(x, self.reduction)
        except DataError as error:
            error.op = "Decode"
            raise

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return self.decode.output_spec(x)


def _shrunk(op: Transform, reduction: int) -> Transform:
    if not isinstance(op, Crop):
        return op
    top, left, height, width = op._window()
    top, left, bottom, right = (round(edge / reduction) for edge in (top, left, top + height, left + width))
    return Crop((top, left), (bottom - top, right - left))


def link_drafts(ops: Sequence[Transform]) -> tuple[Transform, ...]:
    linked: list[Transform] = []
    for op in ops:
        if linked and isinstance(decode := linked[-1], Decode) and decode.draft and type(op) in RESIZES:
            linked[-1] = DraftResize(decode, op)
        else:
            linked.append(op)
    return tuple(linked)
