"""Opening a recipe of version 1. Its old defaults are written out, so that a served model gets the same tensors."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np

from minddata import transforms as T
from minddata.core.composite import infer_all
from minddata.core.ops import fields_of, parts, user_id
from minddata.core.spec import TensorSpec
from minddata.core.transform import Specs, Transform
from minddata.transforms.control.compose import flatten
from minddata.transforms.control.draft import had_no_draft, is_draft
from minddata.transforms.control.rewrite import rewritten

OLD_DEFAULTS: dict[type[Transform], dict[str, Any]] = {
    T.Decode: {"background": None, "strict": False, "all_pages": False, "force_8_bits": True},
    T.Together: {"frame_once": False, "flip_pairs": ()},
}
SCALING = T.Normalize, T.NormalizePad, T.ToTensor, T.Quantize, T.TypeCast, T.Rescale, T.RescaleExactly, T.Mask
"""The ops that, unlike in version 1, may refuse an input's range, or give their result a range that a later op uses."""
USING_WHITE = (
    *(T.Invert, T.RandomInvert, T.Solarize, T.RandomSolarize),
    *(T.AdjustGamma, T.GaussianNoise, T.RandomColorAdjust),
)
"""The ops whose result depends on which value the input's range calls white."""
BLIND_TO_RANGE = T.HWC2CHW, T.PILToTensor, T.PadWithMask, T.Pad, T.PadToSize, T.PadToMultiple, T.RandomErasing
"""Ops that often follow a scaling. A range never changes their result: at most it makes them refuse a fill value."""

is_migrating: ContextVar[bool] = ContextVar("is_migrating", default=False)


@contextmanager
def reading_version(version: int) -> Iterator[None]:
    """Set `is_migrating` while a file is read. An op is checked as it is built, so it needs its old defaults then."""
    token = is_migrating.set(version == 1)
    try:
        yield
    finally:
        is_migrating.reset(token)


def with_old_defaults(kind: type[Transform], keywords: dict[str, Any]) -> dict[str, Any]:
    old = OLD_DEFAULTS.get(kind, {})
    return keywords | {name: value for name, value in old.items() if keywords.get(name) is None}


def as_they_ran(ops: Sequence[Transform], inputs: Specs, closed: type) -> Sequence[Transform]:
    """One recipe's steps, rewritten to act as in version 1. Nested recipes, of class `closed`, are migrated already."""
    ops = rewritten(tuple(ops), _with_old_decoding, closed)
    ops = _without_idle_drafts(_with_old_translate(ops, closed))
    # `IgnoreRange` keeps an op out of the lookup table, so it is left out where it would change nothing.
    if not _is_blind_to_ranges(flatten(ops), inputs):
        ops = rewritten(ops, _ignoring_range, closed)
    return ops


def _with_old_decoding(op: Transform) -> Transform:
    if type(op) is not T.RandomCropDecodeResize:
        return op
    return T.Compose([T.Decode(**OLD_DEFAULTS[T.Decode]), T.RandomResizedCrop(**fields_of(op))])


def _without_idle_drafts(ops: Sequence[Transform]) -> Sequence[Transform]:
    """Turn off each draft `Decode` that stands before a resize which ignored drafts in version 1."""
    written: list[Transform] = []

    def note(op: Transform) -> Transform:
        written.extend([] if isinstance(op, T.Compose) else [op])
        return op

    rewritten(tuple(ops), note)
    idle = {id(op) for op, following in itertools.pairwise(written) if is_draft(op) and had_no_draft(following)}
    changed: Sequence[Transform] = rewritten(tuple(ops), lambda op: replace(op, draft=False) if id(op) in idle else op)
    return changed


def _ignoring_range(op: Transform) -> Transform:
    return T.Compose([T.IgnoreRange(), op]) if isinstance(op, (*SCALING, *USING_WHITE)) else op


def _with_old_translate(ops: Sequence[Transform], closed: type) -> Sequence[Transform]:
    """Spell out a `RandomAffine`'s `translate` of two numbers as four, where an array would refuse the two.

    On an array, version 1 read them as a range along x. On a PIL image they mean the same in both versions.
    """
    is_pil = False

    def spell_out(op: Transform) -> Transform:  # `rewritten` visits ops in the order in which they are written.
        nonlocal is_pil
        if isinstance(op, (T.Decode, T.ToPIL, T.ToNumpy, T.HWC2CHW, T.PILToTensor, *SCALING)):
            is_pil = isinstance(op, T.ToPIL) or getattr(op, "to_pil", False)
        if type(op) is not T.RandomAffine or op.rules != "mindspore" or is_pil:
            return op
        shifts = op.translate or ()
        return replace(op, translate=(*shifts, 0, 0)) if len(shifts) == 2 and min(shifts) >= 0 < max(shifts) else op

    changed: Sequence[Transform] = rewritten(tuple(ops), spell_out, closed)
    return changed


def _is_blind_to_ranges(ops: Sequence[Transform], specs: Specs | None) -> bool:
    """Whether the specs alone prove that value ranges neither make a step refuse its input nor change its result."""
    if not any(isinstance(part, (*SCALING, *USING_WHITE, T.Call)) for part in parts(ops)):
        return True
    for op in ops:
        if not (specs and _is_as_before(op, specs[0])):
            return False
        try:
            specs = infer_all([op], specs)
        except ValueError:
            return False
        if specs and specs[0].dtype == np.float16 and not _fits_float16(specs[0]):
            return False
    return True


def _is_as_before(op: Transform, x: TensorSpec) -> bool:
    """Whether the op treats an input of spec `x` as in version 1, provided that its `output_spec` accepts `x`."""
    if x.dtype is None or x.shape is None:
        return False
    if type(op) in (*SCALING, T.ToType):  # If the range is unknown, the op judges each image by its values.
        return bool(x.known_range and x.known_range.white)
    if any(isinstance(part, (*SCALING, T.Call)) or user_id(part) for part in parts([op])):
        return False
    return (x.dtype.itemsize == 1 and x.dtype.kind in "iu" and not x.value_range) or type(op) in BLIND_TO_RANGE


def _fits_float16(x: TensorSpec) -> bool:
    ends = x.value_range
    return bool(ends and ends.white and max(-ends.low, ends.high) < np.finfo(np.float16).max)
