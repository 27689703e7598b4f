"""MindSpore 1.x's C++ ops for any tensor. None has changed its meaning, so they are today's ops."""

from typing import TYPE_CHECKING

from minddata.core.absent import no_attribute
from minddata.transforms import (
    Compose,
    Concatenate,
    Duplicate,
    Fill,
    Mask,
    OneHot,
    PadEnd,
    RandomApply,
    RandomChoice,
    Relational,
    Slice,
    TypeCast,
    Unique,
)

__all__ = [
    "Compose",
    "Concatenate",
    "Duplicate",
    "Fill",
    "Mask",
    "OneHot",
    "PadEnd",
    "RandomApply",
    "RandomChoice",
    "Relational",
    "Slice",
    "TypeCast",
    "Unique",
]


__path__: list[str] = []  # With a `__path__`, a failed `from ... import` reaches the finder in core/absent.py.

if not TYPE_CHECKING:

    def __getattr__(name):
        no_attribute(__name__, name)
