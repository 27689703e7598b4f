"""The base class of ops that work on one image at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minddata.core.random import RandomStream
from minddata.core.spec import TensorSpec
from minddata.core.tensor import from_user, mark
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array, Values


class ImageTransform(Transform, register=False):
    """An op whose `compute` always gets one (height, width, channels) array, and returns one.

    Callers may pass 2-D images, CHW ones, batches, or several images, which are all treated alike. Unless
    `output_spec` says otherwise, the result must have the input's shape and dtype.
    """

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        return x.with_size(x.height, x.width)

    def _apply(self, values: Values, rng: RandomStream) -> Values:
        return tuple(self._run(type(self)._compute, (x,), rng)[0] for x in values)

    def _infer(self, specs: Specs) -> Specs | None:
        return infer_each(super()._infer, specs)

    def _results(self, compute: Callable[..., Any], values: Values, specs: Specs) -> Values:
        (x,), (spec,) = values, specs
        if 0 in x.shape[:-3]:
            empty = self.output_spec(spec)
            return (np.empty([length or 0 for length in empty.shape or ()], empty.dtype),)
        facts = TensorSpec(layout="HWC", quantization=spec.quantization, pil=spec.pil, value_range=spec.value_range)

        def on_each(images: Array) -> Array:
            if images.ndim > 3:
                return np.stack([on_each(image) for image in images])
            result = np.asarray(from_user(compute(self, mark(images, facts))))
            return result[..., None] if result.ndim == 2 else result  # OpenCV and Pillow drop a lone channel.

        if x.ndim == 2:
            result = on_each(x[..., None])
            return (result[..., 0] if result.shape[2] == 1 else result,)
        if spec.layout == "CHW":
            return (np.moveaxis(on_each(np.moveaxis(x, -3, -1)), -1, -3),)
        return (on_each(x),)


def infer_each(infer: Callable[[Specs], Specs | None], specs: Specs) -> Specs:
    """The specs of a one-to-one op's results when it is applied to each of several inputs."""
    return tuple((infer((spec,)) or (TensorSpec(),))[0] for spec in specs)
