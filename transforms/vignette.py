"""An op of your own. Once this module is imported, recipes and `--op` know it by its class name."""

import numpy as np

from minddata.transforms import ImageTransform


class Vignette(ImageTransform):
    """Darken an image towards its corners, which lose `strength` of their brightness."""

    # The annotated fields are the op's arguments. Their checks, its repr and its place in a recipe follow from them.
    strength: float = 0.5

    # An ImageTransform always gets one (height, width, channels) array, which is its own copy.
    # If the result had another shape or dtype, an `output_spec` method would have to say so.
    def compute(self, x: np.ndarray) -> np.ndarray:
        rows, columns = (np.linspace(-1, 1, length) ** 2 for length in x.shape[:2])
        gain = (1 - self.strength * (rows[:, None] + columns) / 2).clip(0, 1)
        return (x * gain[..., None]).astype(x.dtype)
