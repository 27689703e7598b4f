"""timm's RandAugment, which has other changes than torchvision's, and draws them in another way."""

import functools
import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from minddata.core.arguments import FillValue, text
from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.transforms.augment.pillow_changes import pillow_change, side_along
from minddata.transforms.augment.policies import MAX_OPS, check_policy_input
from minddata.transforms.augment.random_colour import RandomColourOp
from minddata.transforms.enums import Inter

CHANGES = (
    *("AutoContrast", "Equalize", "Invert", "Rotate", "Posterize", "Solarize", "SolarizeAdd", "Color"),
    *("Contrast", "Brightness", "Sharpness", "ShearX", "ShearY", "TranslateX", "TranslateY"),
)
FULL_MAGNITUDE = 10
UNIFORM_ABOVE = 100
"""A larger `mstd` stands for a magnitude that is uniform from 0 to `m`."""

_SECTION = r"(m|n|mmax|inc)(\d{1,4})|(mstd|p)(\d{1,4}(?:\.\d*)?)"
"""A name and a whole number, or else a name and any number."""


class Settings(NamedTuple):
    m: float = FULL_MAGNITUDE
    n: float = 2
    p: float = 0.5
    mstd: float = 0
    mmax: float = FULL_MAGNITUDE
    inc: float = 0


@functools.lru_cache(64)
def settings_of(config: str) -> Settings:
    kind, *sections = config.split("-")
    matches = [re.fullmatch(_SECTION, section) for section in sections]
    given = {match[1] or match[3]: float(match[2] or match[4]) for match in matches if match}
    if kind != "rand" or len(given) < len(sections) or given.get("n", 0) > MAX_OPS:
        raise ValueError(
            'must be a RandAugment string such as "rand-m9-mstd0.5-inc1", '
            f"with each of {', '.join(Settings._fields)} at most once and n at most {MAX_OPS}"
        )
    return Settings(**given)


def checked_config(value: Any) -> Any:
    settings_of(text(value))
    return value


class TimmRandAugment(RandomColourOp):
    """timm's RandAugment for a string such as "rand-m9-mstd0.5-inc1". On a PIL image each change gives timm's pixels.

    It draws `n` changes, and makes each with probability `p`, at magnitude `m` with noise `mstd`, up to `mmax`. With
    `inc1` every change grows with the magnitude. Without an `interpolation`, each warp draws bilinear or bicubic.

    >>> TimmRandAugment("rand-m9-mstd0.5-inc1")(np.zeros((32, 32, 3), np.uint8)).shape
    (32, 32, 3)
    """

    config: Annotated[str, checked_config]
    interpolation: Inter | None = None
    fill_value: FillValue = 128

    def _check(self) -> None:
        if self.interpolation in (Inter.ANTIALIAS, Inter.AREA):
            raise ValueError("Pillow warps only with nearest, bilinear or bicubic interpolation")

    def choose(self, x: TensorSpec, rng: RandomStream) -> Sequence[Transform]:
        settings, ops = settings_of(self.config), []
        for name in [rng.choice(CHANGES) for _ in range(int(settings.n)) if rng.chance(settings.p)]:
            amount = _amount(name, _strength(settings, rng), rng.choice((-1, 1)), bool(settings.inc), x.size)
            method = rng.choice((Inter.BILINEAR, Inter.BICUBIC)) if self.interpolation is None else self.interpolation
            ops += pillow_change(name, amount, x, method, self.fill_value)
        return ops

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        check_policy_input(x, Inter.BILINEAR, self.fill_value)
        return x


def _strength(settings: Settings, rng: RandomStream) -> float:
    """Draw a magnitude, and return it as a share of the full magnitude."""
    magnitude = rng.uniform(0, settings.m) if settings.mstd > UNIFORM_ABOVE else rng.normal(settings.m, settings.mstd)
    return max(0, min(magnitude, settings.mmax or FULL_MAGNITUDE)) / FULL_MAGNITUDE


def _amount(name: str, strength: float, sign: int, increasing: bool, size: tuple[int, int]) -> float:
    match name:
        case "Rotate":
            return sign * strength * 30
        case "ShearX" | "ShearY":
            return sign * strength * 0.3
        case "TranslateX" | "TranslateY":
            return sign * strength * 0.45 * side_along(name, size)
        case "Posterize":
            return 4 - int(strength * 4) if increasing else int(strength * 4)
        case "Solarize":
            level = min(int(strength * 256), 256)
            return 256 - level if increasing else level
        case "SolarizeAdd":
            return min(int(strength * 110), 128)
    return max(1 + sign * strength * 0.9, 0.1) if increasing else strength * 1.8 + 0.1
