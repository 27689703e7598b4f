"""A rule for each of torchvision's ops, by the name that it has in v1 and v2."""

from typing import Any

from minddata import transforms as T
from minddata.core.composite import Function
from minddata.core.transform import Transform
from minddata.recipes.torchvision.arguments import (
    fill,
    for_image,
    levels,
    numbers,
    ratio,
    resize_filter,
    sides,
    warp_filter,
)
from minddata.recipes.torchvision.conversion import Conversion, Form, Rule, is_v2
from minddata.recipes.torchvision.lambdas import Lambda
from minddata.transforms.augment.policy_tables import POLICIES

Converted = list[Transform]

PIL, BYTES, FLOATS = (Form.PIL,), (Form.BYTES,), (Form.FLOATS,)
TENSORS = BYTES + FLOATS
THEIRS: dict[str, Any] = {"rules": "torchvision"}


def _resize(op: Any, at: Conversion) -> Transform:
    if at.form is Form.BYTES and not is_v2(op):
        raise ValueError("v1 resizes a uint8 tensor through floats, which is not converted. Make the tensor after it")
    if at.form is Form.PIL and op.max_size is None:
        return T.Resize(op.size, resize_filter(op, at), antialias=True)
    return T.TorchvisionResize(op.size, resize_filter(op, at), op.max_size, as_tensor=at.form is not Form.PIL)


def _random_resize(op: Any, at: Conversion) -> Transform:
    method = resize_filter(op, at)
    return T.RandomChoice([T.Resize(size, method, antialias=True) for size in range(op.min_size, op.max_size)])


def _scale_jitter(op: Any, at: Conversion) -> Transform:
    return T.ScaleJitter(op.target_size, op.scale_range, resize_filter(op, at))


def _iou_crop(op: Any, at: Conversion) -> Transform:
    limits = op.min_scale, op.max_scale, op.min_aspect_ratio, op.max_aspect_ratio
    return T.RandomIoUCrop(*limits, op.options, op.trials)


def _sanitize(op: Any, at: Conversion) -> Converted:
    """No op is needed, because `Together` drops the boxes that have nothing left."""
    if op.min_size > 1 or op.min_area > 1:
        raise ValueError("only its default limits are converted. Leave it out, and pass min_size to augment")
    return []


def _resized_crop(op: Any, at: Conversion) -> Transform:
    return T.RandomResizedCrop(op.size, op.scale, ratio(op), resize_filter(op, at), antialias=True, **THEIRS)


def _random_crop(op: Any, at: Conversion) -> Transform:
    padding = sides(op.padding)
    if is_v2(op) and padding:
        if op.pad_if_needed and op.padding_mode in ("reflect", "symmetric"):
            raise ValueError("v2 mirrors padding and pad_if_needed in one go, which is not converted. Put Pad first")
        left, right, top, bottom = padding
        padding = left, top, right, bottom
    return T.RandomCrop(op.size, padding, op.pad_if_needed, fill(op, at), op.padding_mode)


def _crops(op: Any, at: Conversion) -> Transform:
    at.form = Form.OTHER
    return T.TenCrop(op.size, op.vertical_flip) if hasattr(op, "vertical_flip") else T.FiveCrop(op.size)


def _rotation(op: Any, at: Conversion) -> Transform:
    if op.expand and at.form is not Form.PIL:
        raise ValueError("with expand, a tensor comes to another size than a PIL image. Make the tensor after it")
    # On an array, our op puts the first pixel's centre at 0, and torchvision puts it at 0.5.
    offset = 0.5 if at.form is Form.FLOATS else 0.0
    centre = op.center and [place - offset for place in op.center]
    return T.RandomRotation(op.degrees, warp_filter(op), op.expand, centre, fill(op, at))


def _affine(op: Any, at: Conversion) -> Transform:
    amounts = op.degrees, op.translate, op.scale, op.shear
    return T.RandomAffine(*amounts, warp_filter(op), fill(op, at), center=op.center, **THEIRS)


def _perspective(op: Any, at: Conversion) -> Transform:
    return T.RandomPerspective(op.distortion_scale, op.p, warp_filter(op), fill_value=fill(op, at), **THEIRS)


def _jitter(op: Any, at: Conversion) -> Transform:
    return T.RandomColorAdjust(op.brightness or 0, op.contrast or 0, op.saturation or 0, op.hue or 0, **THEIRS)


def _photometric(op: Any, at: Conversion) -> Transform:
    return T.RandomPhotometricDistort(op.brightness, op.contrast, op.saturation, op.hue, op.p)


def _noise(op: Any, at: Conversion) -> Converted:
    """torchvision's sigma is in the units of the values themselves, whatever their range."""
    if op.mean:
        raise ValueError("only a mean of 0 is converted")
    return [T.IgnoreRange(), T.GaussianNoise(op.sigma), *[T.Clip(0, 1), T.AssumeRange(0, 1)] * bool(op.clip)]


def _invert(op: Any, at: Conversion) -> Transform:
    return T.RandomApply([T.Rescale(-1, 1)], op.p) if at.form is Form.FLOATS else T.RandomInvert(op.p)


def _solarize(op: Any, at: Conversion) -> Converted:
    return [T.RandomApply([T.Solarize(max(op.threshold, 0))], op.p)] if op.threshold <= 255 else []


def _erasing(op: Any, at: Conversion) -> Transform:
    is_noise = op.value is None or isinstance(op.value, str)
    if is_noise and at.form is not Form.FLOATS:
        raise ValueError('value="random" casts normal noise to uint8, which is not converted. Put it after Normalize')
    return T.RandomErasing(op.p, op.scale, ratio(op), "random" if is_noise else levels(op.value, at), **THEIRS)


def _policy_style(op: Any, at: Conversion) -> dict[str, Any]:
    rules = "torchvision.v2" if is_v2(op) else "torchvision"
    return {"interpolation": warp_filter(op), "fill_value": fill(op, at), "rules": rules}


def _auto_augment(op: Any, at: Conversion) -> Transform:
    rows = op._policies if is_v2(op) else op.policies
    given = [tuple((name, prob, level or 0) for name, prob, level in row) for row in rows]
    for policy, table in POLICIES.items():
        if table == given:
            return T.AutoAugment(policy=policy, **_policy_style(op, at))
    raise ValueError("its table of policies is none of the three that torchvision comes with")


def _rand_augment(op: Any, at: Conversion) -> Transform:
    return T.RandAugment(op.num_ops, op.magnitude, op.num_magnitude_bins, **_policy_style(op, at))


def _trivial_augment(op: Any, at: Conversion) -> Transform:
    return T.TrivialAugmentWide(op.num_magnitude_bins, **_policy_style(op, at))


def _to_tensor(op: Any, at: Conversion) -> Converted:
    """v2 lets a tensor pass, and v1 fails on one."""
    if at.form is not Form.PIL:
        return []
    at.form = Form.FLOATS
    return [T.PILToTensor(), T.RescaleExactly(1 / 255)]


def _to_bytes(op: Any, at: Conversion) -> Converted:
    if at.form is Form.PIL:
        at.form = Form.BYTES
    at.is_tv_image |= type(op).__name__ == "ToImage"
    return []


def _to_pure_tensor(op: Any, at: Conversion) -> Converted:
    at.is_tv_image = False
    return []


def _to_pil(op: Any, at: Conversion) -> Converted:
    if op.mode not in (None, "RGB", "L"):
        raise ValueError(f"the mode {op.mode} is not converted")
    at.form, at.is_tv_image = Form.PIL, False
    return []


def _to_dtype(op: Any, at: Conversion) -> Converted:
    dtype = for_image(op.dtype, at) if isinstance(op.dtype, dict) else op.dtype
    before, name = at.form, str(dtype).removeprefix("torch.")
    if dtype is None or name == ("uint8" if before is Form.BYTES else "float32"):
        return []
    if before is Form.FLOATS and name in ("float16", "float64"):
        at.form = Form.OTHER
        return [T.TypeCast(name)]
    if name != "float32":
        raise ValueError(f"from {before.value} to {name} is not converted")
    at.form = Form.FLOATS
    if not getattr(op, "scale", True):
        return [T.PILToTensor(), T.TypeCast(name)]
    return [T.PILToTensor(), T.Rescale(1 / 255, 0) if is_v2(op) else T.RescaleExactly(1 / 255)]


def _normalize(op: Any, at: Conversion) -> Transform:
    mean, std = numbers(op.mean), numbers(op.std)
    if len(mean) == 1:
        mean *= len(std)
    elif len(std) == 1:
        std *= len(mean)
    return T.Normalize(mean, std, is_hwc=False)


def _linear(op: Any, at: Conversion) -> Transform:
    return T.LinearTransformation(*(x.float().numpy(force=True) for x in (op.transformation_matrix, op.mean_vector)))


def _preset(op: Any, at: Conversion) -> Converted:
    """Convert `weights.transforms()`. For classification that resizes and crops, and for segmentation it may resize."""
    ops: Converted = [T.Resize(op.resize_size, resize_filter(op, at), antialias=True)] if op.resize_size else []
    if hasattr(op, "crop_size"):
        ops.append(T.CenterCrop(op.crop_size, rounding="torchvision"))
    return [*ops, *_to_tensor(op, at), _normalize(op, at)]


def _lambda(op: Any, at: Conversion) -> Transform:
    function = Lambda(op, at.form, at.is_tv_image, at.is_last)
    if at.is_last:
        at.form = Form.OTHER
    return Function(function)


def _one_each(branches: list[Converted]) -> Converted:
    return [ops[0] if len(ops) == 1 else T.Compose(ops) for ops in branches]


def _random_apply(op: Any, at: Conversion) -> Converted:
    ops = [step for steps in at.branches(op.transforms) for step in steps]
    return [T.RandomApply(ops, op.p)] if ops else []


RULES = {
    # Size and place
    "Resize": Rule(_resize),
    "RandomResize": Rule(_random_resize, PIL, TENSORS),
    "ScaleJitter": Rule(_scale_jitter, PIL, TENSORS),
    "RandomShortestSize": Rule(
        lambda op, at: T.RandomShortestSize(op.min_size, op.max_size, resize_filter(op, at)), PIL, TENSORS
    ),
    "RandomZoomOut": Rule(lambda op, at: T.RandomZoomOut(fill(op, at), op.side_range, op.p)),
    "RandomIoUCrop": Rule(_iou_crop),
    "SanitizeBoundingBoxes": Rule(_sanitize),
    "ClampBoundingBoxes": Rule(lambda op, at: []),
    "CenterCrop": Rule(lambda op, at: T.CenterCrop(op.size, rounding="torchvision")),
    "RandomCrop": Rule(_random_crop),
    "RandomResizedCrop": Rule(_resized_crop, PIL, TENSORS),
    "FiveCrop": Rule(_crops, PIL + FLOATS),
    "TenCrop": Rule(_crops, PIL + FLOATS),
    "Pad": Rule(lambda op, at: T.Pad(sides(op.padding), fill(op, at), op.padding_mode)),
    "RandomHorizontalFlip": Rule(lambda op, at: T.RandomHorizontalFlip(op.p)),
    "RandomVerticalFlip": Rule(lambda op, at: T.RandomVerticalFlip(op.p)),
    "RandomRotation": Rule(_rotation, PIL, TENSORS, needs_pillow=True),
    "RandomAffine": Rule(_affine, PIL, TENSORS, needs_pillow=True),
    "RandomPerspective": Rule(_perspective, PIL, TENSORS, needs_pillow=True),
    # Colour
    "ColorJitter": Rule(_jitter, PIL, TENSORS, needs_pillow=True),
    "RandomPhotometricDistort": Rule(_photometric, PIL, TENSORS, needs_pillow=True),
    "Grayscale": Rule(lambda op, at: T.Grayscale(op.num_output_channels), PIL, TENSORS, needs_pillow=True),
    "RandomGrayscale": Rule(lambda op, at: T.RandomGrayscale(op.p), PIL, TENSORS, needs_pillow=True),
    "RGB": Rule(lambda op, at: T.If(T.HasChannels(1), [T.ConvertColor(T.ConvertMode.COLOR_GRAY2RGB)])),
    "GaussianBlur": Rule(lambda op, at: T.RandomGaussianBlur(op.sigma, kernel_size=op.kernel_size)),
    "RandomAdjustSharpness": Rule(
        lambda op, at: T.RandomAdjustSharpness(op.sharpness_factor, op.p, **THEIRS), PIL, BYTES, needs_pillow=True
    ),
    "RandomAutocontrast": Rule(lambda op, at: T.RandomApply([T.AutoContrast()], op.p), PIL, BYTES, needs_pillow=True),
    "RandomEqualize": Rule(lambda op, at: T.RandomApply([T.Equalize()], op.p), PIL + BYTES, needs_pillow=True),
    "RandomInvert": Rule(_invert),
    "RandomPosterize": Rule(lambda op, at: T.RandomApply([T.Posterize(op.bits)], op.p), PIL + BYTES),
    "RandomSolarize": Rule(_solarize, PIL + BYTES),
    "JPEG": Rule(lambda op, at: T.JpegCompression(op.quality), PIL + BYTES),
    "GaussianNoise": Rule(_noise, FLOATS),
    "RandomErasing": Rule(_erasing, needs_pillow=True),
    "AutoAugment": Rule(_auto_augment, PIL, BYTES, needs_pillow=True),
    "RandAugment": Rule(_rand_augment, PIL, BYTES, needs_pillow=True),
    "TrivialAugmentWide": Rule(_trivial_augment, PIL, BYTES, needs_pillow=True),
    # Types and values
    "ToTensor": Rule(_to_tensor),
    "PILToTensor": Rule(_to_bytes),
    "ToImage": Rule(_to_bytes),
    "ToPureTensor": Rule(_to_pure_tensor, tuple(Form)),
    "ToPILImage": Rule(_to_pil, PIL + BYTES),
    "ToDtype": Rule(_to_dtype, TENSORS),
    "ConvertImageDtype": Rule(_to_dtype, TENSORS),
    "Normalize": Rule(_normalize, FLOATS),
    "LinearTransformation": Rule(_linear, FLOATS),
    # Other ops, and users' code
    "RandomApply": Rule(_random_apply),
    "RandomChoice": Rule(lambda op, at: T.RandomChoice(_one_each(at.branches(op.transforms)), weights=op.p)),
    "RandomOrder": Rule(lambda op, at: T.RandomOrder(_one_each(at.branches(op.transforms)))),
    "Identity": Rule(lambda op, at: [], tuple(Form)),
    "Lambda": Rule(_lambda, needs_pillow=True),
    "function": Rule(_lambda, needs_pillow=True),
    # weights.transforms()
    "ImageClassification": Rule(_preset, PIL),
    "SemanticSegmentation": Rule(_preset, PIL),
    "ObjectDetection": Rule(_to_tensor, PIL),
}
