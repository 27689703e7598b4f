"""Checks and helpers on specs that ops of several families share."""

from collections.abc import Sequence
from dataclasses import replace

from minddata.core.composite import infer_all
from minddata.core.misuse import MisuseError
from minddata.core.spec import UNKNOWN, TensorSpec
from minddata.core.transform import Transform
from minddata.core.value_range import INDICES


def real_values(x: TensorSpec) -> TensorSpec:
    """Refuse a tensor whose stored values are not the numbers it stands for."""
    if x.quantization:
        raise ValueError("the tensor is quantized. Put Dequantize first")
    if x.dtype is not None and x.dtype.kind not in "biuf":
        raise ValueError(f"needs numbers, but got {x}")
    return x


def brightness_values(x: TensorSpec) -> TensorSpec:
    """Like `real_values`, but also refuse a palette's indices, which make no sense once blended or scaled."""
    if x.value_range == INDICES:
        raise MisuseError(
            'the values are the indices of a palette PIL image. For a picture, call its convert("RGB") first. '
            "If the indices are grey levels, put AssumeRange(0, 255) first"
        )
    return real_values(x)


def in_layout(x: TensorSpec, is_hwc: bool) -> TensorSpec:
    """The image in the layout that an `is_hwc` argument claims, refused if it is known to have the other."""
    if len(x.shape or ()) < 3:
        return x.with_size(x.height, x.width)
    if x.layout == ("CHW" if is_hwc else "HWC"):
        raise ValueError(f"the image is {x.layout}, so pass is_hwc={not is_hwc}")
    return replace(x, layout="HWC" if is_hwc else "CHW")


def spec_after(ops: Sequence[Transform], x: TensorSpec) -> TensorSpec:
    for op in ops:
        x = op.output_spec(x)
    return x


def inferred_after(ops: Sequence[Transform], x: TensorSpec) -> TensorSpec:
    """The spec of the ops' first result, or `UNKNOWN`. Unlike `spec_after`, it takes any op and a partly known spec."""
    return (infer_all(ops, (x,)) or (UNKNOWN,))[0]
