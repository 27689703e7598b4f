"""A torchvision transform as our ops. It only reads the objects that it is given, and imports no PyTorch."""

import warnings
from typing import Any

from minddata.core.transform import Transform
from minddata.recipes.torchvision.conversion import Conversion, Form
from minddata.recipes.torchvision.table import RULES
from minddata.transforms.values.decode import Decode
from minddata.transforms.values.pil import PILToTensor, ToPIL


def torchvision_ops(transform: Any, decode: bool) -> list[Transform]:
    conversion = Conversion(RULES)
    ops = conversion.all_of(transform)
    if conversion.refusals:
        raise ValueError(
            "\n  ".join(["from_torchvision cannot convert:", *conversion.refusals])
            + "\nInside Lambda(...), any step runs as it is, but is not fused and cannot be saved."
        )
    if conversion.inexact:
        warnings.warn(
            f"from_torchvision: {', '.join(dict.fromkeys(conversion.inexact))}: on a tensor the draws are "
            "torchvision's, but pixels can differ by rounding, and at the edges of a warp. For torchvision's own "
            "pixels, make the tensor after these steps.",
            stacklevel=3,
        )
    if conversion.form is Form.BYTES:
        ops.append(PILToTensor())
    if decode:  # Decode as torchvision's ImageFolder does.
        return [Decode(conversion.needs_pillow, apply_orientation=False, background=None), *ops]
    return [ToPIL(), *ops] if conversion.needs_pillow else ops
