"""A pretrained model's preprocessing as ops, from the configuration files that come with the model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from minddata.core.arguments import checked, integer, one_or, optional, pair
from minddata.core.transform import Transform
from minddata.recipes.names import check_keys
from minddata.recipes.pretrained import huggingface, timm
from minddata.recipes.pretrained.source import ModelFiles
from minddata.recipes.pretrained.training import OPTIONS, WHOLE_IMAGE_PROCESSORS, training_ops


def pretrained_ops(
    model: str | os.PathLike[str],
    revision: str | None,
    pad_size: int | Sequence[int] | None,
    mask: bool,
    training: Mapping[str, Any] | None,
) -> list[Transform]:
    """`training` holds the keywords for timm's training recipe, and is None for the evaluation recipe."""
    check_keys("training option", training or {}, OPTIONS)
    name, ops = _evaluation_ops(model, revision, pad_size, mask)
    if training is None:
        return ops
    if name not in ("timm", *WHOLE_IMAGE_PROCESSORS):
        raise ValueError(
            f"train=True crops and flips the image alone, which would not suit the boxes or masks that a model with "
            f"{name}ImageProcessor learns. Use the dataset's augment"
        )
    return training_ops(ops, **training)


def _evaluation_ops(
    model: str | os.PathLike[str], revision: str | None, pad_size: int | Sequence[int] | None, mask: bool
) -> tuple[str, list[Transform]]:
    """The name of the model's processor, which is a key of `PROCESSORS` or "timm", and its evaluation ops."""
    pad_size = checked("pad_size", pad_size, optional(one_or(integer(1), 2)))
    files = ModelFiles(model, revision)
    # Try the files in the same order as transformers.
    fields = files.read("processor_config.json").get("image_processor") or files.read("preprocessor_config.json")
    if not fields:
        if not timm.is_timm(config := files.read("config.json")):
            raise files.nothing_found()
        if pad_size:
            raise ValueError("a timm model has no pad_size")
        return "timm", timm.ops_for(config)
    if not isinstance(fields, dict):
        raise ValueError("image_processor in processor_config.json is not a mapping")
    name = huggingface.named_processor(fields) or huggingface.processor_for_model(files.read("config.json"))
    padding = {"do_pad": True, "pad_size": list(pair(pad_size))} if pad_size else {}
    return name, huggingface.ops_for(name, fields | padding, mask)
