"""The automatic augmentation policies. All three draw from one set of changes."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np

from minddata.core.arguments import FillValue, integer
from minddata.core.composite import RandomTransform
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.transforms.augment.pillow_changes import WITHOUT_AMOUNT, pillow_change, side_along
from minddata.transforms.augment.policy_tables import POLICIES
from minddata.transforms.augment.random_colour import check_input
from minddata.transforms.colour.adjust import AdjustBrightness, AdjustContrast, AdjustSaturation
from minddata.transforms.colour.blur import AdjustSharpness
from minddata.transforms.colour.tone import Equalize, Posterize, Solarize
from minddata.transforms.enums import AutoAugmentPolicy, Inter
from minddata.transforms.geometry.affine import Affine
from minddata.transforms.geometry.rotate import Rotate
from minddata.transforms.geometry.warp import check_warp
from minddata.transforms.values.pil import by_array_rules

MAX_OPS = 1000
CHANGES = (
    *("Identity", "ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate"),
    *("Brightness", "Color", "Contrast", "Sharpness", "Posterize", "Solarize", "AutoContrast", "Equalize"),
)

Bins = Annotated[int, integer(2)]
PolicyRules = Literal["mindspore", "torchvision", "torchvision.v2"]


class FullStrength(NamedTuple):
    """How far each change goes at full strength."""

    shear_radians: float = 0.3
    shift_pixels: int | None = None  # None means 150/331 of the side.
    degrees: float = 30
    factor: float = 0.9
    dropped_bits: int = 4
    solarized_levels: int = 255


class _Policy(RandomTransform, register=False):
    _full_strength: ClassVar[FullStrength] = FullStrength()

    if TYPE_CHECKING:  # Each policy declares these as fields, in its own order.
        num_magnitude_bins: Any = field(init=False)
        interpolation: Any = field(init=False)
        fill_value: Any = field(init=False)
        rules: Any = field(init=False)

    def _draw(self, rng: RandomStream) -> Iterable[tuple[str, int]]:
        """The changes to make, each with its level in range(num_magnitude_bins)."""
        raise NotImplementedError

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        check_input(self, x)  # An image that only some of the changes take must fail on every draw.
        changes = [(name, level, rng.choice((-1, 1))) for name, level in self._draw(rng) if name != "Identity"]
        if self.rules == "mindspore":
            return by_array_rules([_mindspore_op(self, *change, x.size) for change in changes], x)
        ops = []
        for name, level, sign in changes:
            amount = self._torchvision_amount(name, level, sign, x.size)
            ops += pillow_change(name, amount, x, self.interpolation, self.fill_value)
        return ops

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_policy_input(x, self.interpolation, self.fill_value)
        return x

    def _mindspore_op(self, name: str, level: int, sign: int, size: tuple[int, int]) -> Transform:
        full, steps = self._full_strength, self.num_magnitude_bins - 1
        strength, amount = level / steps, sign * level / steps
        style = {"resample": self.interpolation, "fill_value": self.fill_value}
        factor = 1 + sign * float(np.float32(full.factor) / np.float32(steps) * level)  # Rounds as in MindSpore.
        match name:
            case "ShearX" | "ShearY":
                shear = _along(name, math.degrees(amount * full.shear_radians))
                return Affine._of(degrees=0, translate=(0, 0), scale=1, shear=shear, **style)
            case "TranslateX" | "TranslateY":
                side = side_along(name, size)
                pixels = int(amount * (full.shift_pixels or side * 150 / 331))
                return Affine._of(degrees=0, translate=_along(name, pixels / side), scale=1, shear=0, **style)
            case "Rotate":
                return Rotate._of(degrees=amount * full.degrees, expand=False, center=None, **style)
            case "Brightness":
                return AdjustBrightness._of(brightness_factor=factor)
            case "Color":
                return AdjustSaturation._of(saturation_factor=factor)
            case "Contrast":
                return AdjustContrast._of(contrast_factor=factor)
            case "Sharpness":
                return AdjustSharpness._of(sharpness_factor=factor)
            case "Posterize":
                return Posterize._of(bits=round(8 - strength * full.dropped_bits))
            case "Solarize":
                # Rounded, so that a threshold that should be a whole level does not end up just above it.
                return Solarize._of(threshold=(round(full.solarized_levels * (1 - strength), 6),) * 2)
        return WITHOUT_AMOUNT[name]

    def _torchvision_amount(self, name: str, level: int, sign: int, size: tuple[int, int]) -> float:
        full, steps = self._full_strength, self.num_magnitude_bins - 1
        match name:
            case "ShearX" | "ShearY":
                return sign * _linspace(0, full.shear_radians, steps, level)
            case "TranslateX" | "TranslateY":
                pixels = full.shift_pixels or 150 / 331 * side_along(name, size)
                return sign * int(_linspace(0, pixels, steps, level))
            case "Rotate":
                return sign * _linspace(0, full.degrees, steps, level)
            case "Posterize":
                return 8 - float(round(level / (steps / full.dropped_bits)))
            case "Solarize" if self.rules == "torchvision":
                return _linspace(255, 0, steps, level)
            case "Solarize":  # v2 rounds in another way, and some thresholds come out one level apart.
                return 255 * _linspace(1, 0, steps, level)
        return 1 + sign * _linspace(0, full.factor, steps, level)


# Cache the ops: a policy has few distinct changes, and building one takes longer than the kernels take to run it.
_mindspore_op = functools.lru_cache(2048)(_Policy._mindspore_op)


def check_policy_input(x: TensorSpec, interpolation: Inter, fill_value: float | Sequence[float]) -> None:
    AdjustSaturation.output_spec(Equalize.output_spec(x))
    check_warp(x, interpolation, fill_value)


def _linspace(start: float, end: float, steps: int, level: int) -> float:
    """One value of `torch.linspace`, with its rounding, which can move a shift by a whole pixel.

    PyTorch counts from the nearer end, in float32.
    """
    first, last = np.float32(start), np.float32(end)
    step = float((last - first) / np.float32(steps))
    value = float(first) + step * level if level < (steps + 1) // 2 else float(last) - step * (steps - level)
    return float(np.float32(value))


def _along(name: str, amount: float) -> tuple[float, float]:
    return (amount, 0) if name.endswith("X") else (0, amount)


class AutoAugment(_Policy):
    """Make one of the 25 pairs of changes that were learned for a data set, each change with its own probability.

    `rules="torchvision"` or `"torchvision.v2"` makes the changes as that library does.

    >>> AutoAugment(AutoAugmentPolicy.CIFAR10)(np.zeros((32, 32, 3), np.uint8)).shape
    (32, 32, 3)
    """

    _full_strength = FullStrength(solarized_levels=256)
    num_magnitude_bins = 10

    policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET
    interpolation: Inter = Inter.NEAREST
    fill_value: FillValue = 0
    _: KW_ONLY
    rules: PolicyRules = "mindspore"

    def _draw(self, rng: RandomStream) -> Iterable[tuple[str, int]]:
        return [(name, level) for name, prob, level in rng.choice(POLICIES[self.policy]) if rng.chance(prob)]


class RandAugment(_Policy):
    """Make `num_ops` random changes, all of strength `magnitude`, on a scale of `num_magnitude_bins` steps.

    `rules="torchvision"` or `"torchvision.v2"` makes the changes as that library does.

    >>> RandAugment()(np.zeros((32, 32, 3), np.uint8)).shape
    (32, 32, 3)
    """

    num_ops: Annotated[int, integer(0, MAX_OPS)] = 2
    magnitude: Annotated[int, integer(0)] = 9
    num_magnitude_bins: Bins = 31
    interpolation: Inter = Inter.NEAREST
    fill_value: FillValue = 0
    _: KW_ONLY
    rules: PolicyRules = "mindspore"

    def _check(self) -> None:
        if self.magnitude >= self.num_magnitude_bins:
            raise ValueError(f"magnitude {self.magnitude} must be below num_magnitude_bins, {self.num_magnitude_bins}")

    def _draw(self, rng: RandomStream) -> Iterable[tuple[str, int]]:
        return [(rng.choice(CHANGES), self.magnitude) for _ in range(self.num_ops)]


class TrivialAugmentWide(_Policy):
    """Make one random change at a random strength, from wider ranges than `RandAugment` has.

    `rules="torchvision"` or `"torchvision.v2"` makes the changes as that library does.

    >>> TrivialAugmentWide()(np.zeros((32, 32, 3), np.uint8)).shape
    (32, 32, 3)
    """

    _full_strength = FullStrength(shear_radians=0.99, shift_pixels=32, degrees=135, factor=0.99, dropped_bits=6)

    num_magnitude_bins: Bins = 31
    interpolation: Inter = Inter.NEAREST
    fill_value: FillValue = 0
    _: KW_ONLY
    rules: PolicyRules = "mindspore"

    def _draw(self, rng: RandomStream) -> Iterable[tuple[str, int]]:
        return [(rng.choice(CHANGES), rng.integer(self.num_magnitude_bins))]
