"""Convert between arrays and PIL images. In a pipeline no pixel is copied: only the rules of later ops change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from minddata.core.spec import PIL_MODES, UNKNOWN, PilMode, TensorSpec
from minddata.core.stages import Marking, Picture
from minddata.core.tensor import spec_of
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.specs import real_values
from minddata.transforms.values.layout import TypeCast, channels_first, channels_first_spec
from minddata.transforms.values.ranges import Relabelling

# For each dtype that Pillow takes only as one channel: the mode, and the dtype that it is stored in.
GREY_MODES = {
    "bool": ("1", "bool"),
    "uint16": ("I;16", "uint16"),
    **dict.fromkeys(["int8", "int16", "int32", "uint32"], ("I", "int32")),
    **dict.fromkeys(["float16", "float32", "float64"], ("F", "float32")),
}


class ToPIL(Transform):
    """Make an array a PIL image, so that the ops after it in the same `map` follow Pillow's rules.

    >>> ToPIL()(np.zeros((4, 5, 3), np.uint8)).mode
    'RGB'
    """

    def _stage(self, x: Picture) -> Marking:
        return Marking()

    def compute(self, x: Array) -> Array:
        return np.asarray(x[..., 0] if x.shape[2:] == (1,) else x, self.output_spec(spec_of(x)).dtype)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        channels = real_values(x).channels
        if x.pil:
            return x
        if x.layout == "CHW" or len(x.shape or ()) > 3:
            raise ValueError(f"needs one image with its channels last, but got {x}")
        if channels is None or x.dtype is None:
            return UNKNOWN  # The mode and the rank depend on them.
        if channels == 1:
            x = replace(x, shape=(x.height, x.width))
        if x.dtype == np.uint8 and channels in PIL_MODES:
            return replace(x, pil=PIL_MODES[channels])
        if channels != 1 or str(x.dtype) not in GREY_MODES:
            raise ValueError(f"a PIL image has 1 to 4 channels of uint8 or one of up to 32 bits, but got {x}")
        mode, dtype = GREY_MODES[str(x.dtype)]
        return replace(x.cast_to(dtype), pil=PilMode(mode))


class ToNumpy(Relabelling):
    """Make a PIL image an array, so that the ops after it follow the rules for arrays.

    >>> ToNumpy()(ToPIL()(np.uint8([[1, 2]])))
    array([[1, 2]], dtype=uint8)
    """

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return replace(x, pil=None)


class PILToTensor(Transform):
    """Turn an image into a CHW one without scaling it. Unlike with `HWC2CHW`, a 2-D image gains a channel axis.

    >>> PILToTensor()(np.uint8([[1, 2]])).tolist()
    [[[1, 2]]]
    """

    pointwise: ClassVar[bool] = True

    def compute(self, x: Array) -> Array:
        return channels_first(x[..., None] if x.ndim == 2 else x)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return channels_first_spec(real_values(x))


class ToType(TypeCast):
    """`TypeCast` by its other name.

    >>> ToType("float32")([1, 2])
    array([1., 2.], dtype=float32)
    """


def by_array_rules(ops: Sequence[Transform], x: TensorSpec) -> Sequence[Transform]:
    """Wrap ops that MindSpore computes on an array even when given a PIL image. The result is still a PIL image."""
    return [ToNumpy._of(), *ops, ToPIL._of()] if ops and x.pil and x.pil.name in ("L", "RGB") else ops
