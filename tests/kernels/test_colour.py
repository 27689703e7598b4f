"""The changes of colour and the warp, against the plain ops."""

import numpy as np
import pytest

from minddata import transforms as T
from minddata.core.ops import NO_DRAWS, apply_all
from minddata.engine.backends.compiled import Compiled
from minddata.engine.plan.planner import Planner
from minddata.engine.plan.values import to_array
from minddata.transforms.augment.random_colour import _BrightenOnce
from minddata.transforms.colour.blur import PillowSharpness
from tests.kernels.steps import assert_fused_and_equal
from tests.pipelines import picture

BLENDS = _BrightenOnce, T.AdjustContrast, T.AdjustSaturation, PillowSharpness
RULES = pytest.mark.parametrize("rules", [[], [T.ToPIL()]], ids=["OpenCV", "Pillow"])


@RULES
@pytest.mark.exhaustive
def test_the_hue_of_every_colour(rules):
    """The way back from HSV meets each triple that the way there gives, at two turns."""
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    for turn in 0.0, -0.37:
        assert_fused_and_equal(colours, rules, T.AdjustHue(turn))


@RULES
@pytest.mark.parametrize("blend", BLENDS)
def test_blends(rules, blend):
    rng = np.random.default_rng(0)
    for factor in [
        0,
        0.5,
        1,
        1.5,
        2,
        255,
        1e4,
        1 << 24,
        *(np.arange(30) / 10).tolist(),
        *rng.uniform(0, 3, 60).tolist(),
    ]:
        assert_fused_and_equal(rng.integers(0, 256, (*rng.integers(1, 70, 2), 3), np.uint8), rules, blend(factor))


@RULES
def test_a_mean_that_lies_between_two_levels(rules):
    for half in range(1, 60):
        for level in 0, 7, 100, 201:
            image = np.full((2, half, 3), level, np.uint8) + np.uint8([0, 1])[:, None, None]
            assert_fused_and_equal(image, rules, T.AdjustContrast(0))


@RULES
@pytest.mark.parametrize("op", [T.AutoContrast(), T.Equalize()])
def test_tables_from_the_levels(rules, op):
    rng = np.random.default_rng(0)
    for _ in range(300):
        low, high = np.sort(rng.integers(0, 256, (2, 3)) >> rng.integers(8), 0)
        assert_fused_and_equal(rng.integers(low, high + 1, (*rng.integers(1, 70, 2), 3)).astype(np.uint8), rules, op)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_warps(channels, method):
    rng = np.random.default_rng(0)
    for _ in range(100):
        image = rng.integers(0, 256, (*rng.integers(5, 70, 2), channels), np.uint8)
        angle, shear, scale = (
            rng.choice([0, 45, 90, rng.uniform(-180, 180)]),
            rng.uniform(-60, 60),
            rng.choice([1, 0.001, 3]),
        )
        warp = T.Affine(angle.item(), rng.uniform(-1, 1, 2).tolist(), scale.item(), shear, method, fill_value=9)
        assert_fused_and_equal(image, [], warp, T.Rotate(angle.item(), method, expand=True), T.Crop((1, 2), 2))
        turn = T.Rotate(angle.item(), method, fill_value=rng.choice([5, 6]).item())
        assert_fused_and_equal(image, [], *[T.HorizontalFlip()][: rng.integers(2)], T.Pad((1, 22, 33, 0), 5), turn)


@pytest.mark.parametrize("method", ["nearest", "bilinear"])
def test_warps_that_only_scale_and_shift(method):
    rng = np.random.default_rng(0)
    for _ in range(150):
        image = rng.integers(0, 256, (*rng.integers(5, 70, 2), rng.integers(1, 5)), np.uint8)
        scale = rng.choice([1, 0.5, 2, 0.001, 300, *np.exp(rng.normal(0, 1, 9))]).item()
        shift, fill = rng.uniform(-1, 1, 2) ** 3, rng.integers(0, 256, 3 if image.shape[2] == 3 else ())
        warp = T.Affine(0, shift.tolist(), scale, 0, method, fill_value=fill.tolist())
        others = [T.Resize((9, 40)), T.Crop((1, 2), 3), T.Pad((1, 22, 33, 0), fill.tolist()), T.Invert(), warp]
        before, after = (others[number : number + 1] for number in rng.integers(0, 8, 2))
        assert_fused_and_equal(image, [], *before, warp, *after[: T.Crop not in map(type, before)])


@pytest.mark.parametrize("antialias", [False, True], ids=["OpenCV", "Pillow"])
def test_resizes_to_the_nearest_pixel(antialias):
    rng = np.random.default_rng(0)
    for _ in range(400):
        image = rng.integers(0, 256, (*rng.integers(5, 300, 2), rng.choice([1, 3])), np.uint8)
        size = rng.integers(1, 300, 2)
        corner = rng.integers(size)
        crop = T.Crop(corner.tolist(), (1 + rng.integers(size - corner)).tolist())
        assert_fused_and_equal(image, [], T.Resize(size.tolist(), "nearest", antialias=antialias), crop)


@RULES
def test_a_crop_after_a_change_sees_the_whole_image(rules):
    image, crop = picture(np.random.default_rng(0), 60, 90), T.Crop((3, 41), (20, 33))
    for blend in BLENDS:
        assert_fused_and_equal(image, rules, blend(1.4), crop, T.AdjustHue(0.1), blend(0.5), T.Resize(9))


def test_a_chain_of_any_length():
    image, ops = picture(np.random.default_rng(0), 9, 9), [T.AdjustSaturation(1.01), T.AdjustContrast(0.99)] * 600
    (planner := Planner((image,), Compiled())).run(ops, NO_DRAWS)
    assert np.array_equal(to_array(planner.values[0]), apply_all(ops, (image,))[0])
