"""Set options on every `Decode` among some ops."""

from dataclasses import replace
from typing import Any, TypeVar

from minddata.core.ops import fields_of, parts
from minddata.core.transform import Transform
from minddata.transforms.control.compose import Compose
from minddata.transforms.control.rewrite import rewritten
from minddata.transforms.geometry.crop import RandomCropDecodeResize, RandomResizedCrop
from minddata.transforms.values.decode import CHANNELS, Decode

Op = TypeVar("Op", bound=Transform)


def with_decode_options(ops: Op, **options: Any) -> Op:
    """Set the options on every `Decode` inside `ops`, such as a `Recipe`. Raises ValueError if one refuses them."""

    def change(op: Transform) -> Transform:
        if type(op) is RandomCropDecodeResize:
            return Compose([Decode(**options), RandomResizedCrop(**fields_of(op))])
        return replace(op, **options) if isinstance(op, Decode) else op

    changed: Op = rewritten(ops, change)
    return changed


def with_profiles_applied(ops: Op) -> Op:
    """Make every `Decode` convert to sRGB, unless one of them gives the stored values.

    This is for results that are written as pictures without a profile, which viewers take for sRGB.

    >>> with_profiles_applied(Compose([Decode()])), with_profiles_applied(Compose([Decode(mode="index")]))
    (Compose([Decode(to_srgb=True)]), Compose([Decode(mode='index')]))
    """
    gives_stored_values = any(isinstance(op, Decode) and op.mode not in CHANNELS for op in parts([ops]))
    return ops if gives_stored_values else with_decode_options(ops, to_srgb=True)
