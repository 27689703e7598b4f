"""The kernel for Pillow's affine warp, against `Image.transform`."""

import numpy as np
import pytest
from PIL import Image

from minddata import transforms as T
from minddata.core.ops import apply_all
from minddata.kernels.program import PILLOW_BICUBIC, PILLOW_BILINEAR, PILLOW_NEAREST
from minddata.transforms.geometry.warp import Warp
from tests.kernels.steps import assert_fused_and_equal, is_fused, result_of

METHODS = {"NEAREST": PILLOW_NEAREST, "BILINEAR": PILLOW_BILINEAR, "BICUBIC": PILLOW_BICUBIC}


def random_matrix(rng):
    """Often in tenths, so that places and blends come to all but whole numbers, and often with an axis that stays."""
    matrix = (rng.uniform(-1, 1, 6) * [1.5, 1.5, 20, 1.5, 1.5, 20]).round(rng.choice([0, 1, 1, 15]))
    return np.where(rng.random(6) < rng.choice([0, 0.7]), [1, 0, 0, 0, 1, 0], matrix).tolist()


@pytest.mark.parametrize("name", METHODS)
def test_a_window_of_any_warp(name):
    rng = np.random.default_rng(0)
    for _ in range(150):
        image = rng.integers(0, 256, (*rng.integers(1, 50, 2), rng.choice([1, 3])), np.uint8)
        matrix, fill = random_matrix(rng), rng.bytes(image.shape[2])
        top, left, height, width = window = *rng.integers(0, 9, 2).tolist(), *rng.integers(1, 50, 2).tolist()
        whole = Image.fromarray(image if len(fill) == 3 else image[..., 0]).transform(
            (left + width, top + height), Image.Transform.AFFINE, matrix, Image.Resampling[name], fillcolor=tuple(fill)
        )
        steps = METHODS[name], matrix, fill, window
        ours = result_of(image, (height, width, len(fill)), lambda program, steps=steps: program.pillow_warp(*steps))
        assert np.array_equal(ours, np.atleast_3d(whole)[top:, left:]), steps


@pytest.mark.parametrize("method", T.Inter)
def test_margins_are_part_of_the_image(method):
    """Pillow repeats the outermost pixels for a blend, so a margin of the fill's colour is not the same as none."""
    image = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    turn = Warp((0.8, -0.6, 9, 0.6, 0.8, -7, 0, 0, 1), (25, 40), method, 5, by_pillow=True)
    assert_fused_and_equal(image, [T.ToPIL()], T.Pad((1, 2, 3, 0), 5), turn, T.Crop((1, 2), 19))


def test_a_mask_that_follows_a_pil_image():
    mask = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    turn = Warp((0.8, -0.6, 9, 0.6, 0.8, -7, 0, 0, 1), (25, 40), T.Inter.NEAREST, 255, by_pillow=True)
    assert_fused_and_equal(mask, [], turn)


@pytest.mark.parametrize(("matrix", "fused"), [((1, 0.1, 32700), True), ((1, 0.1, 32760), False)])
def test_far_places_are_left_to_pillow(matrix, fused):
    (image,) = apply_all([T.ToPIL()], (np.zeros((9, 9, 3), np.uint8),))
    assert is_fused(image, Warp((*matrix, 0, 1, 0, 0, 0, 1), (9, 9), T.Inter.NEAREST, 0, by_pillow=True)) == fused
