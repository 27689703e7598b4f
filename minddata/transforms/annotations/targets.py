"""Move a target with its image. A target is what a model should predict, such as a sharper picture or a depth map.

A target is either a picture or measurements. A picture is resampled, filled and scaled as the image is. Measurements
are treated as a mask is, and keep their values.
"""

from collections.abc import Sequence

import numpy as np

from minddata.core.ops import NO_DRAWS, Runner, parts
from minddata.core.spec import UNKNOWN, TensorSpec, is_encoded
from minddata.core.stages import Size
from minddata.core.transform import Transform
from minddata.core.value_range import IGNORED
from minddata.transforms.control.compose import flatten
from minddata.transforms.geometry.warp import Warp
from minddata.transforms.specs import inferred_after
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.fill import stored_value
from minddata.transforms.values.layout import HWC2CHW, TypeCast
from minddata.transforms.values.normalize import Normalize, NormalizePad, Rescale, RescaleExactly, ToTensor
from minddata.transforms.values.pil import PILToTensor, ToPIL
from minddata.transforms.values.ranges import Relabelling

SCALINGS = Normalize, NormalizePad, Rescale, RescaleExactly, ToTensor
CONVERSIONS = *SCALINGS, HWC2CHW, PILToTensor, Relabelling, ToPIL, TypeCast
"""The ops that change a picture's scale, dtype or layout, but not what it shows."""


class Target:
    """One input of the role "target", beside an image that has been decoded."""

    def __init__(self, track: Runner, image: TensorSpec, fill: float) -> None:
        self._track, self._fill = track, fill
        if is_encoded(track.spec()):
            track.take(Decode(), NO_DRAWS)
        x = track.spec()
        self._is_picture, self._factor = _is_picture(x, image), factor_between(image.size, x.size)
        if not self._factor:
            raise ValueError(f"the image is {image}, but its target is {x}, which is no whole multiple of that")
        track.run(_first_ops(x, self._is_picture), NO_DRAWS)

    def convert(self, op: Transform, image: TensorSpec) -> None:
        """Apply the op to a picture target if it is a conversion. `image` is the spec of the image before the op."""
        if self._is_picture and isinstance(op, CONVERSIONS):
            self._track.run(_conversion(op, self._track.spec(), image), NO_DRAWS)

    def move(self, op: Transform, image: TensorSpec) -> None:
        op = op if self._factor == 1 else op._enlarged(image, self._factor)
        large = image.with_size(*self._track.spec().size)
        if not self._is_picture:
            op = op._for_mask(large, self._fill)
        elif isinstance(op, Warp) and op.by_pillow and not self._track.spec().pil:
            op = op._for_mask(large, op.fill_value)  # type: ignore[arg-type]  # Pillow blends only PIL images.
        self._track.take(op, NO_DRAWS)

    def finish(self, image: TensorSpec) -> None:
        self._track.run(_last_ops(self._track.spec(), image), NO_DRAWS)


def target_spec(x: TensorSpec, image: TensorSpec, ops: Sequence[Transform], fill: float) -> TensorSpec:
    """The spec of the target `x` after its image has gone through `ops`."""
    steps = flatten(ops)
    if steps and isinstance(steps[0], Decode):
        x, image = (steps[0].output_spec(each) if is_encoded(each) else each for each in (x, image))
        steps = steps[1:]
    x = Decode().output_spec(x) if is_encoded(x) else x
    inner = [part for op in steps for part in list(parts([op]))[1:]]
    if is_encoded(image) or x.shape is None or any(isinstance(op, CONVERSIONS) for op in inner):
        return UNKNOWN
    if x.value_range != IGNORED and None in (x.dtype, x.channels, image.dtype, image.channels):
        return UNKNOWN
    is_picture = _is_picture(x, image)
    x = inferred_after(_first_ops(x, is_picture), x)
    if not is_picture:
        stored_value(fill, x)
    for op in steps:
        if is_picture and isinstance(op, CONVERSIONS):
            x = inferred_after(_conversion(op, x, image), x)
        if (image := inferred_after([op], image)).shape is None:
            return UNKNOWN
    return inferred_after(_last_ops(x, image), x.with_size(None, None))


def factor_between(image: Size, target: Size) -> int:
    """How many times as large the target is along both axes, or 0 if that is no whole number."""
    factor = target[0] // max(image[0], 1)
    return factor if target == (image[0] * factor, image[1] * factor) else 0


def _is_picture(x: TensorSpec, image: TensorSpec) -> bool:
    if x.value_range == IGNORED or (x.channels or 1) < (image.channels or 1):
        return False
    return x.dtype == image.dtype or x.known_range is not None


def _first_ops(x: TensorSpec, is_picture: bool) -> list[Transform]:
    """A cast to float32, unless the target holds floats or is a uint8 picture.

    PyTorch computes with few integer types, and only floats can be filled with NaN.
    """
    stays = x.dtype is not None and (x.dtype.kind == "f" or (is_picture and x.dtype == np.uint8))
    return [] if stays else [TypeCast("float32")]


def _conversion(op: Transform, x: TensorSpec, image: TensorSpec) -> list[Transform]:
    """The ops that convert a picture as `op` converts the image.

    A 16-bit picture is first scaled to the image's white, because the op's numbers are meant for that range.
    """
    own, wanted = x.known_range, image.known_range
    if isinstance(op, SCALINGS) and own and wanted and own.kind == "capacity" != wanted.kind and wanted.white:
        return [RescaleExactly(wanted.high / own.high), op]
    return [op]


def _last_ops(x: TensorSpec, image: TensorSpec) -> list[Transform]:
    return [PILToTensor()] if image.layout == "CHW" != x.layout else []
