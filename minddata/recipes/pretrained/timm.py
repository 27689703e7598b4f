"""timm's evaluation transform."""

import math
from typing import Any

from minddata.core.arguments import checked, integer, number, one_of, one_or, pair, sequence
from minddata.core.transform import Transform
from minddata.recipes.pretrained.steps import FILTERS, IMAGENET, normalize, per_channel, refuse_others
from minddata.transforms.geometry.crop import CenterCrop, CenterCropOrPad
from minddata.transforms.geometry.fit import ResizeToFit
from minddata.transforms.geometry.resize import Resize
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.layout import HWC2CHW
from minddata.transforms.values.normalize import RescaleExactly

DEFAULTS = {
    "input_size": (3, 224, 224),
    "interpolation": "bicubic",
    "crop_pct": 0.875,
    "crop_mode": "center",
    "mean": IMAGENET[0],
    "std": IMAGENET[1],
}
WITHOUT_EFFECT = {
    *("url", "file", "state_dict", "hf_hub_id", "hf_hub_filename", "source", "architecture", "tag", "custom_load"),
    *("test_input_size", "min_input_size", "fixed_input_size", "test_crop_pct", "pool_size", "test_pool_size"),
    *("num_classes", "num_features", "label_offset", "labels", "label_names", "label_descriptions", "first_conv"),
    *("classifier", "license", "description", "origin_url", "paper_name", "paper_ids", "notes"),
}


def is_timm(config: dict[str, Any]) -> bool:
    """Older files hold the fields of `pretrained_cfg` at their top."""
    return "pretrained_cfg" in config or {"architecture", "input_size"} <= config.keys()


def ops_for(config: dict[str, Any]) -> list[Transform]:
    given, model = config.get("pretrained_cfg", config), config.get("model_args") or {}
    if not isinstance(given, dict) or not isinstance(model, dict):
        raise ValueError("pretrained_cfg and model_args in config.json must be mappings")
    refuse_others("timm", given, {*DEFAULTS, *WITHOUT_EFFECT})
    fields = {name: given.get(name) or default for name, default in DEFAULTS.items()}
    geometry = _resize_and_crop(_input_size(fields, given, model), fields)
    decode = Decode(background=None)  # timm drops alpha.
    return [decode, *geometry, RescaleExactly(1 / 255), normalize(fields["mean"], fields["std"]), HWC2CHW()]


def _input_size(fields: dict[str, Any], given: dict[str, Any], model: dict[str, Any]) -> tuple[int, int]:
    """The arguments that the model was built with can overrule its configuration."""
    channels, height, width = checked("input_size", fields["input_size"], sequence(integer(1), 3))
    if (channels := model.get("in_chans") or channels) != 3:
        raise ValueError(f"input_size has {channels} channels, and only RGB is reproduced")
    if model.get("use_naflex"):
        raise ValueError("the field use_naflex of timm is not reproduced")
    takes_any_size = model.get("dynamic_img_size") or model.get("strict_img_size") is False
    if model.get("img_size") and given.get("fixed_input_size") and not takes_any_size:
        return pair(checked("img_size", model["img_size"], one_or(integer(1), 2)))
    return height, width


def _resize_and_crop(size: tuple[int, int], fields: dict[str, Any]) -> list[Transform]:
    method = FILTERS[checked("interpolation", fields["interpolation"], one_of(FILTERS))]
    share = checked("crop_pct", fields["crop_pct"], number(0.001))
    mode = checked("crop_mode", fields["crop_mode"], one_of(("center", "squash", "border")))
    mean = checked("mean", fields["mean"], sequence(number(), 1, 3))
    height, width = (math.floor(side / share) for side in size)
    crop = CenterCrop(size, rounding="torchvision")
    if mode == "border":
        fill = [round(255 * value) for value in per_channel(mean)]
        return [ResizeToFit((height, width), method, antialias=True), CenterCropOrPad(size, fill)]
    if mode == "squash":
        return [Resize((height, width), method, antialias=True), crop]
    if height == width:
        return [Resize(height, method, antialias=True), crop]
    return [ResizeToFit((height, width), method, antialias=True, cover=True), crop]
