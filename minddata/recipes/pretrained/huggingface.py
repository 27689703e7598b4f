"""The image processors of transformers 5, with its Pillow backend."""

import re
from typing import Any

from minddata.core.arguments import boolean, checked, integer, number, one_or, optional, pair
from minddata.core.transform import Transform
from minddata.recipes.names import shown
from minddata.recipes.pretrained.steps import FILTERS, IMAGENET, refuse_others, to_floats
from minddata.transforms.enums import Inter
from minddata.transforms.geometry.crop import CenterCrop
from minddata.transforms.geometry.fit import PadWithMask, ResizeCapped, ResizeToFit
from minddata.transforms.geometry.padding import PadToSize
from minddata.transforms.geometry.resize import Resize
from minddata.transforms.values.decode import Decode

_ANY = {
    **dict.fromkeys(["do_resize", "do_rescale", "do_normalize", "default_to_square"], True),
    **dict.fromkeys(["do_convert_rgb", "do_center_crop", "do_pad"], False),
    **dict.fromkeys(["crop_size", "pad_size"]),
    **dict.fromkeys(["image_mean", "image_std"], 0.5),
    "resample": 3,
    "rescale_factor": 1 / 255,
}
_CLIP = {
    **_ANY,
    "default_to_square": False,
    "do_convert_rgb": True,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
PROCESSORS: dict[str, dict[str, Any]] = {
    "ViT": {**_ANY, "resample": 2, "size": (224, 224)},
    "DeiT": {**_ANY, "size": (256, 256), "do_center_crop": True, "crop_size": 224},
    "ConvNext": {**_ANY, "size": {"shortest_edge": 384}, "default_to_square": False, "crop_pct": 0.875},
    "Bit": {**_CLIP, "size": {"shortest_edge": 224}},
    "CLIP": {**_CLIP, "size": {"shortest_edge": 224}, "use_square_size": False},
    "Siglip": {**_ANY, "size": (224, 224), "default_to_square": False, "do_convert_rgb": True},
    "Detr": {
        **_ANY,
        "size": {"shortest_edge": 800, "longest_edge": 1333},
        "max_size": 1333,
        "default_to_square": False,
        "resample": 2,
        "image_mean": IMAGENET[0],
        "image_std": IMAGENET[1],
        "do_pad": True,
        "pad_and_return_pixel_mask": True,
    },
}
"""Each processor's fields and their defaults."""

MODEL_TYPES = {
    "ViT": ("vit", "vit_mae", "vit_msn", "swin", "swinv2", "swiftformer", "dinat", "ijepa"),
    "DeiT": ("deit",),
    "ConvNext": ("convnext", "convnextv2", "resnet", "regnet", "cvt"),
    "Bit": ("bit", "dinov2", "focalnet", "hiera"),
    "CLIP": ("clip",),
    "Siglip": ("siglip",),
    "Detr": ("detr", "table-transformer"),
}
WITHOUT_EFFECT = {
    *("image_processor_type", "feature_extractor_type", "processor_class", "_processor_class", "auto_map"),
    *("_valid_processor_keys", "transformers_version", "device", "disable_grouping", "return_tensors"),
    *("input_data_format", "image_seq_length", "format", "do_convert_annotations"),
}
STRETCHED_FROM = 384
"""From this size up, ConvNeXt's processor stretches and does not crop."""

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
    name = named_processor(config) or next((name for name, kinds in MODEL_TYPES.items() if kind in kinds), None)
    if name is None:
        cause = f"that of the model type {shown(kind)} is not reproduced" if kind else "config.json names no model_type"
        raise ValueError(f"preprocessor_config.json names no processor, and {cause}")
    return name


def ops_for(name: str, given: dict[str, Any], mask: bool) -> list[Transform]:
    fields = _fields(name, given)
    ops: list[Transform] = [Decode(background=(255, 255, 255) if fields["do_convert_rgb"] else None)]
    if fields["do_resize"]:
        ops += _resize(name, fields)
    if fields["do_center_crop"]:
        ops.append(CenterCrop(_height_and_width("crop_size", fields["crop_size"])))
    factor = checked("rescale_factor", fields["rescale_factor"], number()) if fields["do_rescale"] else None
    ops += to_floats(factor, (fields["image_mean"], fields["image_std"]) if fields["do_normalize"] else None)
    if fields["do_pad"]:
        size = None if fields["pad_size"] is None else _height_and_width("pad_size", fields["pad_size"])
        if name == "Detr" and mask:
            ops.append(PadWithMask(size))
        elif size:
            ops.append(PadToSize(size, offset=0))
    return ops


def _fields(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """Every field of the processor. A null does not bring back the default: a switch that is null is off."""
    defaults, owner = PROCESSORS[name], f"{name}ImageProcessor"
    given = {key: value for key, value in given.items() if (key, value) != ("data_format", "channels_first")}
    # transformers accepts these, and then ignores them or does not do what they say.
    broken = {"CLIP": "use_square_size", "ConvNext": "do_pad", "Detr": "do_center_crop"}.get(name, "")
    refuse_others(owner, given, {*defaults, *WITHOUT_EFFECT} - ({broken} if given.get(broken) else set()))
    fields = defaults | given
    if "pad_and_return_pixel_mask" in given and "do_pad" not in given:
        fields["do_pad"] = given["pad_and_return_pixel_mask"]
    for key, default in defaults.items():
        if isinstance(default, bool):
            fields[key] = checked(key, fields[key], optional(boolean)) or False
    if name == "Detr" and fields["size"] is None:
        fields["size"] = defaults["size"]
    return fields


def _resize(name: str, fields: dict[str, Any]) -> list[Transform]:
    methods = list(FILTERS.values())
    method: Inter = methods[checked("resample", fields["resample"], integer(0, len(methods) - 1))]
    size = fields["size"]
    if type(size) is int and name == "Detr":
        size = {"shortest_edge": size, "longest_edge": fields["max_size"]}
    elif type(size) is int and not fields["default_to_square"]:
        size = {"shortest_edge": size}
    elif not isinstance(size, dict):
        size = dict(zip(("height", "width"), _height_and_width("size", size), strict=True))
    sides = {key: checked(f"size: {key}", side, _side) for key, side in size.items() if side is not None}
    keys = sides.keys()
    if name == "ConvNext":
        if keys == {"shortest_edge"}:
            return _convnext_resize(sides["shortest_edge"], fields["crop_pct"], method)
    elif keys == {"height", "width"}:
        return [Resize((sides["height"], sides["width"]), method, antialias=True)]
    elif keys == {"shortest_edge"} and name != "Detr":
        return [Resize(sides["shortest_edge"], method, antialias=True)]
    elif keys == {"shortest_edge", "longest_edge"}:
        return [ResizeCapped(sides["shortest_edge"], sides["longest_edge"], method, antialias=True)]
    elif keys == {"max_height", "max_width"}:
        return [ResizeToFit((sides["max_height"], sides["max_width"]), method, antialias=True, rounding="transformers")]
    raise ValueError(f"a size of {shown(size)} is not reproduced for {name}ImageProcessor")


def _convnext_resize(side: int, share: Any, method: Inter) -> list[Transform]:
    if side >= STRETCHED_FROM:
        return [Resize((side, side), method, antialias=True)]
    return [Resize(int(side / checked("crop_pct", share, number(0.001))), method, antialias=True), CenterCrop(side)]


def _height_and_width(field: str, size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        if {key for key, side in size.items() if side is not None} != {"height", "width"}:
            raise ValueError(f"{field} must have a height and a width, but is {shown(size)}")
        size = size["height"], size["width"]
    return pair(checked(field, size, one_or(_side, 2)))
