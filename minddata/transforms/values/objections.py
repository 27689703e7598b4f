"""Detect that an op's numbers are plainly meant for another value range.

Each function returns an *objection*, a message that says what to write instead, or None if the numbers suit the range.
"""

from collections.abc import Sequence

from minddata.core.spec import TensorSpec
from minddata.core.value_range import ValueRange, subtracts

TOO_LARGE = 5
"""A mean, std or fill is refused above this many times the values' size. Scripts may scale a little on purpose."""
WIDE = 32
"""A span that separates scaled values from raw ones: 0..1 and normalized values span less, and 8 bits far more."""

OR_SAY_SO = "If the values have another range, put AssumeRange(black, white) first, or IgnoreRange() if this is meant"


def objection_to_mean_and_std(
    mean: Sequence[float], std: Sequence[float], given: ValueRange, *, is_guess: bool
) -> str | None:
    if given.kind == "normalized" and subtracts(mean):
        return "the image is normalized already. Leave one out or, if both are meant, put IgnoreRange() first"
    if not given.white or not (objection := _objection_to_scale(mean, std, given, is_guess)):
        return None
    return f"mean {_listed(mean)} and std {_listed(std)} are {objection}. {OR_SAY_SO}"


def _objection_to_scale(mean: Sequence[float], std: Sequence[float], given: ValueRange, is_guess: bool) -> str | None:
    sure_whites = (1,) if is_guess else (1, 255)  # Values that look like bytes may have more bits.
    largest, white = max(*mean, *std), next(filter(given.reaches_to, sure_whites), None)
    if white and max(mean) > 255:
        return f'for more than 8 bits, but the image has {given}. Decode(mode="unchanged") keeps them'
    # A sparse image has a mean below 1 and a larger std, but not one as large as a photograph's.
    if white and ((0 < max(mean) < 1 and max(std) > WIDE) or (max(std) < 1 and max(mean) > TOO_LARGE)):
        means, stds = (_listed(values, white / (1 if max(values) < 1 else 255)) for values in (mean, std))
        return f"one for values of 0..1 and one for 0..255. Use mean={means}, std={stds}"
    if given.span > WIDE and largest <= 1 and any(0 < value < 1 for value in (*mean, *std)):
        return (
            f"for values of 0..1, but the image has {given}. Use mean={_listed(mean, given.high)}, "
            f"std={_listed(std, given.high)}, or put Rescale(1 / {given.high:g}, 0) first"
        )
    if given.span < WIDE and max(*mean, *(value for value in std if value != 1), 0) > TOO_LARGE * _magnitude(given):
        if white:
            return (
                f"for values of 0..255, but the image has {given}. "
                f"Use mean={_listed(mean, 1 / 255)}, std={_listed(std, 1 / 255)}, or leave out the earlier scaling"
            )
        return f"for far larger values than the image's {given}. Leave out an earlier scaling"
    return None


def objection_to_dividing_by_255(given: ValueRange) -> str | None:
    if given.kind == "normalized" and not (given.white and given.span > WIDE):
        return (
            "it divides by 255, but the image is normalized already. Use HWC2CHW in its place, or put it before "
            "Normalize. If both are meant, put IgnoreRange() first"
        )
    if given.white and given.span < WIDE:
        return f"it divides by 255, but the image has {given}. Use HWC2CHW in its place. {OR_SAY_SO}"
    if given.white and given.span > 2 * 255:
        return (
            f"it divides by 255, but the image has {given}. "
            f"Use Rescale(1 / {given.high:g}, 0) and HWC2CHW in its place. {OR_SAY_SO}"
        )
    return None


def objection_to_quantizing(low: float, high: float, step: float, given: ValueRange, x: TensorSpec) -> str | None:
    """Object if the stored range `low` to `high` is far too narrow for the values, or its `step` far too coarse."""
    if not given.white:
        return None
    if high - low < WIDE < given.span and given.span > WIDE * (high - low):
        cause = f"it holds only {low:.5g}..{high:.5g}, but the image has {given}"
    # Integers pass, because a mask of only 0 and 1 has a small span too.
    elif given.span < min(2 * step, WIDE) and x.dtype is not None and x.dtype.kind == "f":
        cause = f"its steps of {step:.5g} leave next to nothing of an image that has {given}"
    else:
        return None
    return f"{cause}. Use min={min(given.low, 0):g}, max={max(given.high, 0):g}, or Rescale first. {OR_SAY_SO}"


def objection_to_whole_numbers(given: ValueRange) -> str | None:
    if given.kind == "normalized" and given.white and given.span < WIDE:
        return (
            f"integers would keep next to nothing of a normalized image of {given}. Use a float dtype, or Quantize. "
            "If this is meant, put IgnoreRange() first"
        )
    return None


def objection_to_fill(colour: Sequence[float], given: ValueRange) -> str | None:
    """Object to a fill in levels of 255 on a scaled-down image. Other outlying fills may mean "no data", and pass."""
    if given.white and given.span < WIDE and TOO_LARGE * _magnitude(given) < max(colour) <= 255:
        return (
            f"the fill value {max(colour):g} is for values of 0..255, but the image has {given}. Put this op before "
            f"the scaling, or scale the fill too. {OR_SAY_SO}"
        )
    return None


def _magnitude(given: ValueRange) -> float:
    return max(given.span, abs(given.low), abs(given.high))


def _listed(values: Sequence[float], factor: float = 1) -> str:
    return f"[{', '.join(f'{value * factor:.6g}' for value in values)}]"
