"""A matrix applied to a whole image at once."""

import math
from typing import Annotated, Any

import numpy as np

from minddata.core.arguments import frozen
from minddata.core.spec import TensorSpec
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.transforms.specs import brightness_values


def _floats(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise TypeError("must be an array of numbers")
    return frozen(array if array.dtype.kind == "f" else array.astype(np.float64))


class LinearTransformation(Transform):
    """Flatten an image, subtract a mean, multiply by a square matrix and restore the shape, as whitening does.

    >>> LinearTransformation([[0, 1], [2, 0]], [1, 1])([[3, 5]]).tolist()
    [[8.0, 2.0]]
    """

    transformation_matrix: Annotated[Any, _floats]
    mean_vector: Annotated[Any, _floats]

    def _check(self) -> None:
        matrix, mean = self.transformation_matrix.shape, self.mean_vector.shape
        if len(mean) != 1 or matrix != mean * 2:
            raise ValueError(f"needs an (n, n) transformation_matrix and an (n,) mean_vector, not {matrix} and {mean}")

    def compute(self, x: Array) -> Array:
        return np.reshape((x.ravel() - self.mean_vector) @ self.transformation_matrix, x.shape)

    def output_spec(self, x: TensorSpec) -> TensorSpec:
        if x.shape is not None and None not in x.shape and math.prod(n or 0 for n in x.shape) != len(self.mean_vector):
            raise ValueError(f"the matrix is for {len(self.mean_vector)} values, which {x} does not have")
        return brightness_values(x).with_dtype(np.result_type(x.dtype, self.mean_vector, self.transformation_matrix))
