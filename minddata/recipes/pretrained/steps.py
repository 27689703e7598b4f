"""What the processors have in common."""

from collections.abc import Collection
from typing import Any

from minddata.core.arguments import is_sequence
from minddata.recipes.names import shown
from minddata.transforms.enums import Inter
from minddata.transforms.values.normalize import Normalize

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

FILTERS = {
    "nearest": Inter.NEAREST,
    "lanczos": Inter.ANTIALIAS,
    "bilinear": Inter.BILINEAR,
    "bicubic": Inter.BICUBIC,
    "box": Inter.AREA,
}
"""Pillow's filters, in the order of their numbers."""


def normalize(mean: Any, std: Any) -> Normalize:
    return Normalize(per_channel(mean), per_channel(std))


def per_channel(given: Any) -> list[Any]:
    """One number stands for all three channels."""
    values = list(given) if is_sequence(given) else [given]
    return values * 3 if len(values) == 1 else values


def refuse_others(owner: str, fields: dict[str, Any], known: Collection[str]) -> None:
    for name, value in fields.items():
        if name not in known and value is not None:
            raise ValueError(f"the field {shown(name)} of {owner} is not reproduced (it is {shown(value)})")
