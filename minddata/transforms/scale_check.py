"""Following the scale of an image's values through ops, to notice a mean and std that are meant for the other one."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minddata.core.composite import Composite
from minddata.core.image_op import ImageTransform
from minddata.core.transform import Specs, Transform
from minddata.core.users_ops import is_ours
from minddata.transforms.calls import Call
from minddata.transforms.compose import Compose
from minddata.transforms.conditions import _Condition
from minddata.transforms.crop import RandomCropDecodeResize
from minddata.transforms.decode import Decode
from minddata.transforms.draft import DraftResize
from minddata.transforms.fit import PadWithMask, RescaleExactly
from minddata.transforms.flow import Switch
from minddata.transforms.layout import HWC2CHW, TypeCast
from minddata.transforms.normalize import Normalize, NormalizePad, Rescale, ToTensor
from minddata.transforms.padding import PadEnd
from minddata.transforms.patches import FiveCrop, SlicePatches
from minddata.transforms.pil import ToNumpy, ToPIL
from minddata.transforms.together import Together
from minddata.transforms.with_bbox import BoundingBoxAugment, _WithBBox

KEEP_THE_SCALE = (
    *(ImageTransform, Composite, HWC2CHW, ToPIL, ToNumpy, Switch, _Condition),
    *(PadEnd, PadWithMask, FiveCrop, SlicePatches, _WithBBox, BoundingBoxAugment),
)
TOO_LARGE_FOR_UNIT = 5
"""No mean or std of values within 0..1 is above 1, but a script may scale its values a little on purpose."""


class Scale(NamedTuple):
    """The values that black and white have come to: one for all channels, or one for each."""

    black: tuple[float, ...]
    white: tuple[float, ...]

    def reaches_to(self, white: float) -> bool:
        """Whether the values run from 0 to about `white`, as they do after dividing by 255 or by 256."""
        return all(abs(end) <= white / 100 for end in (*self.black, *(end - white for end in self.white)))


PIXELS = Scale((0.0,), (255.0,))


def scale_of(specs: Specs | None) -> Scale | None:
    """What the first spec alone says: that an image of uint8 runs from 0 to 255."""
    if not specs or specs[0].dtype != np.uint8 or specs[0].quantization or len(specs[0].shape or ()) < 2:
        return None
    return PIXELS


def check_scale(ops: Sequence[Transform], scale: Scale | None) -> Scale | None:
    """Warn of each `Normalize`, `NormalizePad` or `ToTensor` that is plainly meant for the other scale.

    `scale` is that of the first input, from `scale_of` or from the check of the ops before. Returns that of the result.

    >>> check_scale([Rescale(0.5, 1), Normalize([1], [127.5])], PIXELS)
    Scale(black=(0.0,), white=(1.0,))
    """
    for op in ops:
        if is_ours(type(op)) and (isinstance(op, Compose) or (isinstance(op, Together) and op.roles[0] == "image")):
            scale = check_scale(op.transforms, scale)
            continue
        if scale and type(op) in (Normalize, NormalizePad, ToTensor) and (complaint := _complaint(op, scale)):
            warnings.warn(f"{type(op).__name__}: {complaint}", UserWarning, stacklevel=_level_of_user())
        scale = scale_after(op, scale)
    return scale


def scale_after(op: Transform, scale: Scale | None) -> Scale | None:
    """The scale of the op's first result, or None where that cannot be known."""
    if not is_ours(type(op)):
        return None
    op = op.decode if isinstance(op, DraftResize) else op
    if isinstance(op, Decode):
        return None if op.mode in ("unchanged", "index") else PIXELS
    if isinstance(op, RandomCropDecodeResize):
        return PIXELS
    if scale is None:
        return None
    if isinstance(op, Normalize | NormalizePad):
        return _shifted_and_divided(scale, op.mean, op.std)
    if isinstance(op, RescaleExactly):
        op = Rescale._of(rescale=op.factor, shift=0)
    if isinstance(op, Rescale):
        return Scale(*(tuple(end * op.rescale + op.shift for end in ends) for ends in scale))
    if isinstance(op, ToTensor):
        return _cast(_shifted_and_divided(scale, [0], [255]), op.output_type)
    if isinstance(op, TypeCast):
        return _cast(scale, op.data_type)
    return scale if all(map(_keeps_the_scale, op._walk())) else None


def _keeps_the_scale(op: Transform) -> bool:
    """Leaving aside the ops inside it. Those of a `Call` that no recipe has linked are not known."""
    return is_ours(type(op)) and isinstance(op, KEEP_THE_SCALE) and not isinstance(op, Call)


def _shifted_and_divided(scale: Scale, mean: Sequence[float], std: Sequence[float]) -> Scale | None:
    if len({len(scale.black), len(mean), 1}) > 2:  # The channels have changed since the last such op.
        return None
    return Scale(*(tuple(((np.array(ends) - mean) / std).tolist()) for ends in scale))


def _cast(scale: Scale | None, name: Any) -> Scale | None:
    dtype = np.dtype(name)
    return scale if dtype.kind == "f" or (scale and scale.reaches_to(255) and np.can_cast("uint8", dtype)) else None


def _complaint(op: Any, scale: Scale) -> str | None:
    if isinstance(op, ToTensor):
        twice = "it divides by 255, but an earlier op has scaled the image to 0..1. Leave out that scaling."
        return twice if scale.reaches_to(1) else None
    mean, std = op.mean, op.std
    given = f"mean {_listed(mean)} and std {_listed(std)}"
    white = 255 if scale.reaches_to(255) else 1 if scale.reaches_to(1) else None
    if white and max(mean) > 255:
        return f'{given} are for more than 8 bits, but the image has 0..{white}. Decode(mode="unchanged") keeps them.'
    if white and min(max(mean), max(std)) < 1 and max(*mean, *std) > TOO_LARGE_FOR_UNIT and max(mean) > 0:
        mean, std = (_listed(values, white / (1 if max(values) < 1 else 255)) for values in (mean, std))
        return f"{given} are one for values of 0..1 and one for 0..255. Use mean={mean}, std={std}."
    if scale.reaches_to(255) and max(*mean, *std) <= 1 and any(0 < value < 1 for value in (*mean, *std)):
        return (
            f"{given} are for values of 0..1, but the image has 0..255. "
            f"Use mean={_listed(mean, 255)}, std={_listed(std, 255)}, or put Rescale(1 / 255, 0) first."
        )
    if scale.reaches_to(1) and max(*mean, *std) > TOO_LARGE_FOR_UNIT:
        return (
            f"{given} are for values of 0..255, but an earlier op has scaled the image to 0..1. "
            f"Use mean={_listed(mean, 1 / 255)}, std={_listed(std, 1 / 255)}, or leave out that scaling."
        )
    return None


def _listed(values: Sequence[float], factor: float = 1) -> str:
    return f"[{', '.join(f'{value * factor:.6g}' for value in values)}]"


def _level_of_user() -> int:
    """The `stacklevel`, for this function's caller, of the nearest code outside the package."""
    frame, level = inspect.currentframe(), 0
    # A dataclass's `__init__` runs with the globals of its class, and `replace` stands between it and its caller.
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("minddata", "dataclasses", "functools"):
        frame, level = frame.f_back, level + 1
    return level
