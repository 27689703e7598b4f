"""The image processors of transformers 5 as ops, with the pixels of its Pillow backend."""

import re
from typing import Any

from minddata.codecs.conversion import WHITE
from minddata.core.arguments import boolean, checked, integer, number, one_or, optional, pair
from minddata.core.transform import Transform
from minddata.core.value_range import PIXELS
from minddata.recipes.names import shown
from minddata.recipes.pretrained.processors import CAPPED, FITTED, LONG_SIDE, PROCESSORS, STRETCH
from minddata.recipes.pretrained.steps import FILTERS, normalize, refuse_others
from minddata.transforms.colour.spaces import ConvertColor
from minddata.transforms.enums import ConvertMode, Inter
from minddata.transforms.geometry.crop import CenterCrop
from minddata.transforms.geometry.fit import PadWithMask, ResizeCapped, ResizeLeast, ResizeToFit
from minddata.transforms.geometry.padding import PadToMultiple, PadToSize
from minddata.transforms.geometry.resize import Resize
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.labels import ReduceLabels
from minddata.transforms.values.layout import HWC2CHW
from minddata.transforms.values.normalize import Rescale, RescaleExactly
from minddata.transforms.values.objections import objection_to_mean_and_std

WITHOUT_EFFECT = {
    *("image_processor_type", "feature_extractor_type", "processor_class", "_processor_class", "auto_map"),
    *("_valid_processor_keys", "transformers_version", "device", "disable_grouping", "return_tensors"),
    *("input_data_format", "image_seq_length", "format", "do_convert_annotations"),
}
STRETCHED_FROM = 384
"""From this size up, ConvNeXt's processor stretches and does not crop."""
RESIZES_FLOATS = "DINOv3ViT"
"""The one processor with no Pillow backend. It rescales first, and then resizes the floats with torch."""
TORCH_FILTERS = 2, 3
"""Bilinear and bicubic, the filters in which torch matches Pillow. Its nearest filter picks other pixels."""

_side = integer(1)


def named_processor(fields: dict[str, Any]) -> str | None:
    """The key in `PROCESSORS` for the class that a configuration names, if it names one."""
    if re.search("AutoImageProcessor|AutoFeatureExtractor", str(fields.get("auto_map"))):
        raise ValueError("the field auto_map names a processor in the model's own code, which is not reproduced")
    name = fields.get("image_processor_type") or fields.get("feature_extractor_type")
    if name is None:
        return None
    stem = re.sub("(ImageProcessor(Fast|Pil)?|FeatureExtractor)$", "", str(name))
    if stem not in PROCESSORS:
        raise ValueError(f"the processor {shown(name)} is not reproduced. These are: {', '.join(PROCESSORS)} and timm")
    return stem


def processor_for_model(config: dict[str, Any]) -> str:
    kind = config.get("model_type")
    name = named_processor(config) or next((name for name, row in PROCESSORS.items() if kind in row.model_types), None)
    if name is None:
        cause = f"that of the model type {shown(kind)} is not reproduced" if kind else "config.json names no model_type"
        raise ValueError(f"preprocessor_config.json names no processor, and {cause}")
    return name


def ops_for(name: str, given: dict[str, Any], mask: bool) -> list[Transform]:
    fields = _fields(name, given)
    ops: list[Transform] = [Decode(background=WHITE if fields["do_convert_rgb"] else None)]
    if fields.get("do_reduce_labels"):
        ops.append(ReduceLabels())
    geometry = _resize(name, fields) if fields["do_resize"] else []
    if fields["do_center_crop"]:
        geometry.append(CenterCrop(_height_and_width("crop_size", fields["crop_size"])))
    flip = [ConvertColor(ConvertMode.COLOR_RGB2BGR)] if fields.get("do_flip_channel_order") else []
    rescale = _rescale(name, fields) if fields["do_rescale"] else []
    ops += [*rescale, *geometry] if name == RESIZES_FLOATS else [*geometry, *flip, *rescale]
    pad = _pad(name, fields, mask) if fields["do_pad"] else []
    if fields["do_normalize"]:
        ops.append(_normalize(fields))
    if fields.get("include_top"):  # EfficientNet's processor then divides by the deviations once more.
        ops.append(normalize(0, fields["image_std"]))
    return [*ops, HWC2CHW(), *pad]


def _fields(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """Every field of the processor. A null does not bring back the default: a switch that is null is off."""
    processor = PROCESSORS[name]
    fields = processor.defaults | given
    known = {*processor.defaults, *WITHOUT_EFFECT} - {key for key in processor.refused if given.get(key)}
    if given.get("data_format") == "channels_first":
        known.add("data_format")
    # MobileViT's checkpoints hold do_flip_channels, which transformers ignores. Accept that field only if it agrees
    # with do_flip_channel_order, which transformers reads.
    if given.get("do_flip_channels") == fields.get("do_flip_channel_order"):
        known.add("do_flip_channels")
    refuse_others(f"{name}ImageProcessor", given, known)
    if "pad_and_return_pixel_mask" in given and "do_pad" not in given:
        fields["do_pad"] = given["pad_and_return_pixel_mask"]
    if "reduce_labels" in given and "do_reduce_labels" not in given and "reduce_labels" in processor.defaults:
        fields["do_reduce_labels"] = given["reduce_labels"]  # Such checkpoints were trained on reduced labels.
    for key, default in processor.defaults.items():
        if isinstance(default, bool):
            fields[key] = checked(key, fields[key], optional(boolean)) or False
    if "max_size" in processor.defaults and fields["size"] is None:
        fields["size"] = processor.defaults["size"]
    return fields


def _resize(name: str, fields: dict[str, Any]) -> list[Transform]:
    methods = list(FILTERS.values())
    allowed = integer(*TORCH_FILTERS) if name == RESIZES_FLOATS else integer(0, len(methods) - 1)
    method: Inter = methods[checked("resample", fields["resample"], allowed)]
    sides = _sides(name, fields)
    if name == "ConvNext":
        return _convnext_resize(sides["shortest_edge"], fields["crop_pct"], method)
    if name == "DPT":
        return [_dpt_resize((sides["height"], sides["width"]), fields, method)]
    if sides.keys() == STRETCH:
        return [Resize((sides["height"], sides["width"]), method, antialias=True)]
    if sides.keys() == CAPPED:
        rounding: Any = "yolos" if name == "Yolos" else "detr"
        return [ResizeCapped(sides["shortest_edge"], sides["longest_edge"], method, antialias=True, rounding=rounding)]
    if sides.keys() == FITTED:
        return [ResizeToFit((sides["max_height"], sides["max_width"]), method, antialias=True, rounding="transformers")]
    if sides.keys() == LONG_SIDE:
        return [ResizeToFit(sides["longest_edge"], method, antialias=True, rounding="sam")]
    return [Resize(sides["shortest_edge"], method, antialias=True)]


def _sides(name: str, fields: dict[str, Any]) -> dict[str, int]:
    """`size` in the newer spelling, as a mapping."""
    size = fields["size"]
    if type(size) is int and "max_size" in PROCESSORS[name].defaults:
        size = {"shortest_edge": size, "longest_edge": fields["max_size"]}
    elif type(size) is int and not fields["default_to_square"]:
        size = {"shortest_edge": size}
    elif not isinstance(size, dict):
        size = dict(zip(("height", "width"), _height_and_width("size", size), strict=True))
    sides = {key: checked(f"size: {key}", side, _side) for key, side in size.items() if side is not None}
    if set(sides) not in PROCESSORS[name].sizes:
        raise ValueError(f"a size of {shown(size)} is not reproduced for {name}ImageProcessor")
    return sides


def _convnext_resize(side: int, share: Any, method: Inter) -> list[Transform]:
    if side >= STRETCHED_FROM:
        return [Resize((side, side), method, antialias=True)]
    return [Resize(int(side / checked("crop_pct", share, number(0.001))), method, antialias=True), CenterCrop(side)]


def _dpt_resize(size: tuple[int, int], fields: dict[str, Any], method: Inter) -> Transform:
    multiple = checked("ensure_multiple_of", fields["ensure_multiple_of"], _side)
    if fields["keep_aspect_ratio"]:
        return ResizeLeast(size, multiple, method, antialias=True)
    if any(2 * (side % multiple) == multiple for side in size):  # Rounding such a tie depends on a float's last bit.
        raise ValueError(f"a size of {size}, halfway between two multiples of ensure_multiple_of, is not reproduced")
    return Resize([round(side / multiple) * multiple for side in size], method, antialias=True)


def _rescale(name: str, fields: dict[str, Any]) -> list[Transform]:
    factor = checked("rescale_factor", fields["rescale_factor"], number())
    if name == RESIZES_FLOATS:
        return [Rescale(factor, 0)]
    offset = [Rescale(1, -1)] if fields.get("rescale_offset") else []
    return [RescaleExactly(factor), *offset]


def _normalize(fields: dict[str, Any]) -> Transform:
    op = normalize(fields["image_mean"], fields["image_std"])
    # People turn `do_rescale` off when they scale the images themselves, and the file does not say whether they did.
    if not fields["do_rescale"] and objection_to_mean_and_std(op.mean, op.std, PIXELS, is_guess=False):
        raise ValueError(
            "do_rescale is off, but image_mean and image_std are not for values of 0..255. If the model was trained "
            "on images that were scaled beforehand, turn do_rescale on in a copy of the file. If it really takes these "
            "values, turn do_normalize off there, and add IgnoreRange() and Normalize to the recipe's ops"
        )
    return op


def _pad(name: str, fields: dict[str, Any], mask: bool) -> list[Transform]:
    if name == "DPT":
        multiple = checked("size_divisor", fields["size_divisor"], optional(_side))
        return [PadToMultiple(multiple, centered=True)] if multiple else []
    size = None if fields["pad_size"] is None else _height_and_width("pad_size", fields["pad_size"])
    if mask and PROCESSORS[name].has_mask:
        return [PadWithMask(size)]
    return [PadToSize(size, offset=0)] if size else []


def _height_and_width(field: str, size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        if {key for key, side in size.items() if side is not None} != {"height", "width"}:
            raise ValueError(f"{field} must have a height and a width, but is {shown(size)}")
        size = size["height"], size["width"]
    return pair(checked(field, size, one_or(_side, 2)))
