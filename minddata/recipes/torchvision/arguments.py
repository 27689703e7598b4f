"""torchvision's arguments in our terms."""

import math
from collections.abc import Sequence
from typing import Any

from minddata.core.arguments import is_sequence
from minddata.recipes.torchvision.conversion import Conversion, Form, is_v2
from minddata.transforms.enums import Inter

FILTERS = {
    "nearest": Inter.NEAREST,
    "nearest-exact": Inter.NEAREST,
    "bilinear": Inter.BILINEAR,
    "bicubic": Inter.BICUBIC,
    "lanczos": Inter.ANTIALIAS,
    "box": Inter.AREA,
}
PILLOW_NUMBERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


def interpolation(op: Any, allowed: Sequence[str] = tuple(FILTERS)) -> Inter:
    given = op.interpolation
    name = str(PILLOW_NUMBERS.get(given) if isinstance(given, int) else getattr(given, "value", given))
    if name not in allowed:
        raise ValueError(f"its interpolation is {name}, and here only these are converted: {', '.join(allowed)}")
    return FILTERS[name]


def resize_filter(op: Any, at: Conversion) -> Inter:
    if at.form is Form.PIL:  # Pillow always antialiases.
        return interpolation(op)
    if not op.antialias:
        raise ValueError("on a tensor it is converted only with antialias=True")
    return interpolation(op, ("bilinear", "bicubic"))


def warp_filter(op: Any) -> Inter:
    return interpolation(op, ("nearest", "nearest-exact", "bilinear", "bicubic"))


def fill(op: Any, at: Conversion) -> Any:
    given = for_image(op._fill, at) if is_v2(op) else op.fill
    return levels(0 if given is None else given, at)


def levels(value: Any, at: Conversion) -> Any:
    """A fill value for all channels, or a list of one for each. Pillow and uint8 tensors truncate fractions."""
    kind = float if at.form is Form.FLOATS else int
    return list(map(kind, value)) if is_sequence(value) else kind(value)


def for_image(by_type: dict[Any, Any], at: Conversion) -> Any:
    """The entry that applies to the current image. v2 takes a fill or a dtype as a mapping by the type of input."""
    tensor = "torchvision.Image" if at.is_tv_image else "torch.Tensor"
    by_name = {
        key if isinstance(key, str) else f"{key.__module__.partition('.')[0]}.{key.__name__}": value
        for key, value in by_type.items()
    }
    for name in "PIL.Image" if at.form is Form.PIL else tensor, "others":
        if name in by_name:
            return by_name[name]
    raise ValueError(f"its mapping by type has no entry for {at.form.value}")


def ratio(op: Any) -> Any:
    """The op's range of aspect ratios. v2 draws from logarithms taken when it was built, so those must still match."""
    if is_v2(op) and not all(
        math.isclose(math.exp(log), end, rel_tol=1e-5) for log, end in zip(op._log_ratio, op.ratio, strict=True)
    ):
        raise ValueError("its ratio was set after it was built, which torchvision ignores. Build it again")
    return op.ratio


def sides(padding: Any) -> Any:
    return padding[0] if is_sequence(padding) and len(padding) == 1 else padding


def numbers(values: Any) -> list[float]:
    """A number, a list or a tensor as a list of floats."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(map(float, values if is_sequence(values) else [values]))
