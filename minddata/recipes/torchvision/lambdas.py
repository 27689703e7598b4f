"""A `Lambda`'s function, given what torchvision would give it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from minddata.core.tensor import Tensor
from minddata.recipes.torchvision.conversion import Form


@dataclass(frozen=True, eq=False)
class Lambda:
    function: Callable[[Any], Any]
    form: Form
    is_tv_image: bool
    is_last: bool
    """Whether this is the last step. Any other must return the form that it gets, which the later steps expect."""

    def __call__(self, image: Any) -> Any:
        result = self.function(image if self.form is Form.PIL else self._tensor(np.asarray(image)))
        if not self.is_last and _form_of(result) is not self.form:
            kind = f"{type(result).__name__} {getattr(result, 'dtype', '')}".strip()
            raise TypeError(
                f"it got {self.form.value} and returned a {kind}. "
                "Only the last step may change what the image is: move the later steps into it"
            )
        if not self.is_last and self.form is Form.BYTES:
            return Image.fromarray(result.permute(1, 2, 0).squeeze(2).numpy())
        return tuple(map(_as_ours, result)) if isinstance(result, tuple | list) else _as_ours(result)

    def _tensor(self, pixels: Any) -> Any:
        import torch
        from torchvision import tv_tensors

        planes = np.atleast_3d(pixels).transpose(2, 0, 1) if self.form is Form.BYTES else pixels
        tensor = torch.from_numpy(planes.copy())
        return tv_tensors.Image(tensor) if self.is_tv_image else tensor


def _form_of(value: Any) -> Form | None:
    if isinstance(value, Image.Image):
        return Form.PIL
    forms = {"torch.uint8": Form.BYTES, "torch.float32": Form.FLOATS}
    return forms.get(str(value.dtype)) if getattr(value, "ndim", None) == 3 else None


def _as_ours(value: Any) -> Any:
    if not hasattr(value, "detach"):
        return value
    return Tensor(value.numpy(force=True), layout="CHW" if value.ndim >= 3 else None)
