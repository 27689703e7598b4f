"""timm's training transform, around the size, filter and scaling of a model's evaluation recipe."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from minddata import transforms as T
from minddata.core.arguments import (
    MAX_SIDE,
    checked,
    integer,
    is_sequence,
    number,
    one_of,
    one_or,
    optional,
    pair,
    sequence,
)
from minddata.core.composite import infer_all
from minddata.core.transform import Transform
from minddata.recipes.pretrained.steps import FILTERS
from minddata.recipes.specs import FILE_BYTES
from minddata.transforms.augment.timm_policy import checked_config

WHOLE_IMAGE_PROCESSORS = {
    *("ViT", "DeiT", "ConvNext", "Bit", "CLIP", "Siglip", "Blip", "Beit"),
    *("MobileNetV2", "MobileViT", "EfficientNet", "DINOv3ViT"),
}
"""The Hugging Face processors whose models learn a label for the whole image, which stays true after a random crop."""
ERASING_MODES = {"const": 0, "rand": "random_colour", "pixel": "random"}
ERASED_SHARE, ERASED_RATIO = (0.02, 1 / 3), (0.3, 1 / 0.3)
BLUR_KERNEL = 23

_probability = number(0, 1)


def training_ops(
    evaluation: Sequence[Transform],
    *,
    size: int | Sequence[int] | None = None,
    scale: Sequence[float] | None = None,
    ratio: Sequence[float] | None = None,
    interpolation: str | None = None,
    hflip: float = 0.5,
    vflip: float = 0.0,
    auto_augment: str | None = None,
    color_jitter: float | Sequence[float] | None = 0.4,
    color_jitter_prob: float | None = None,
    grayscale_prob: float = 0.0,
    gaussian_blur_prob: float = 0.0,
    re_prob: float = 0.0,
    re_mode: str = "const",
    re_count: int = 1,
) -> list[Transform]:
    """The keywords and their defaults are those of timm's `create_transform`, but the filter is the model's own.

    `size` stands for timm's `input_size`, as one side or (height, width).
    """
    size = pair(checked("size", size, one_or(integer(1, MAX_SIDE), 2))) if size is not None else _size(evaluation)
    method: T.Inter | None = next(
        (op.interpolation for op in evaluation if hasattr(op, "interpolation")), T.Inter.BILINEAR
    )
    if checked("interpolation", interpolation, optional(one_of([*FILTERS, "random"]))):
        method = FILTERS.get(str(interpolation))  # None stands for "random".
    values = [op for op in evaluation if op.pointwise or isinstance(op, T.ConvertColor)]

    geometry = [_random_crop(size, scale or (0.08, 1.0), ratio or (3 / 4, 4 / 3), method)]
    if checked("hflip", hflip, _probability):
        geometry.append(T.RandomHorizontalFlip(hflip))
    if checked("vflip", vflip, _probability):
        geometry.append(T.RandomVerticalFlip(vflip))

    colour: list[Transform] = []
    if auto_augment:  # As in timm, a policy replaces the colour jitter.
        config = checked("auto_augment", auto_augment, checked_config)
        colour.append(T.TimmRandAugment(config, method, _mean_colour(values)))
    elif amounts := _jitter_amounts(color_jitter):
        jitter = T.RandomColorAdjust(*amounts, rules="torchvision")
        prob = checked("color_jitter_prob", color_jitter_prob, optional(_probability))
        colour.append(jitter if prob is None else T.RandomApply([jitter], prob))
    if checked("grayscale_prob", grayscale_prob, _probability):
        colour.append(T.RandomGrayscale(grayscale_prob))
    if checked("gaussian_blur_prob", gaussian_blur_prob, _probability):
        colour.append(T.RandomApply([T.RandomGaussianBlur(kernel_size=BLUR_KERNEL)], gaussian_blur_prob))

    decode = replace(evaluation[0], to_pil=bool(colour))  # timm changes colours by Pillow's rules.
    ops = [decode, *geometry, *colour, *values]
    paint: Any = ERASING_MODES[checked("re_mode", re_mode, one_of(ERASING_MODES))]
    if checked("re_prob", re_prob, _probability):
        ops.append(T.RandomErasing(re_prob, ERASED_SHARE, ERASED_RATIO, paint, rules="torchvision", max_count=re_count))
    return ops


OPTIONS = list(inspect.signature(training_ops).parameters)[1:]


def _size(evaluation: Sequence[Transform]) -> tuple[int, int]:
    (result,) = infer_all(evaluation, (FILE_BYTES,)) or ()
    resizes = any(hasattr(op, "interpolation") for op in evaluation)
    if not resizes or None in (result.height, result.width) or isinstance(evaluation[-1], T.PadToSize):
        raise ValueError(
            "train=True crops to the model's size, but this processor does not resize every image to one. Pass size="
        )
    return result.size


def _random_crop(
    size: tuple[int, int], scale: Sequence[float], ratio: Sequence[float], method: T.Inter | None
) -> Transform:
    if method is None:
        return T.RandomChoice([_random_crop(size, scale, ratio, each) for each in (T.Inter.BILINEAR, T.Inter.BICUBIC)])
    return T.RandomResizedCrop(size, scale, ratio, method, antialias=True, rules="torchvision")


def _jitter_amounts(given: Any) -> Sequence[Any]:
    """Brightness, contrast, saturation and maybe hue. Empty if they change nothing."""
    if is_sequence(given):
        amounts = checked("color_jitter", given, sequence(lambda amount: amount, 3, 4))
    else:
        amounts = [checked("color_jitter", given or 0, number(0))] * 3
    return amounts if any(amounts) else ()


def _mean_colour(values: Sequence[Transform]) -> list[int]:
    """The mean that the image is normalized by, in 8-bit levels."""
    levels_per_unit, shift = 1.0, 0.0
    for op in values:
        if isinstance(op, T.RescaleExactly):
            levels_per_unit, shift = levels_per_unit / op.factor, shift * op.factor
        elif isinstance(op, T.Rescale):
            levels_per_unit, shift = levels_per_unit / op.rescale, shift * op.rescale + op.shift
        elif isinstance(op, T.Normalize):
            return [min(max(round(levels_per_unit * (mean - shift)), 0), 255) for mean in op.mean]
    return [0, 0, 0]
