"""What the random colour ops choose."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageOps

from minddata import TensorSpec, config
from minddata import transforms as T
from minddata.core.random import RandomStream
from tests.transforms.colour_images import gap, photo

SPEC = TensorSpec("uint8", (20, 30, 3))
COUNT = 2000


def choices(op):
    return [op.choose(SPEC, RandomStream(key)) for key in range(COUNT)]


def assert_uniform(values, low, high):
    quantiles = np.linspace(0, 1, 5)
    np.testing.assert_allclose(np.quantile(values, quantiles), low + (high - low) * quantiles, atol=(high - low) / 25)
    assert low <= min(values) <= max(values) <= high


def test_jitter_draws_each_amount_from_its_range_in_any_order():
    drawn = choices(T.RandomColorAdjust(1.5, (0.2, 0.5), 0.4, 0.1))
    assert len({tuple(map(type, ops)) for ops in drawn}) == 24
    ranges = {"brightness": (0, 2.5), "contrast": (0.2, 0.5), "saturation": (0.6, 1.4), "hue": (-0.1, 0.1)}
    for name, ends in ranges.items():
        field = f"{name}_factor"
        assert_uniform([getattr(op, field) for ops in drawn for op in ops if hasattr(op, field)], *ends)


def test_jitter_leaves_out_what_is_not_asked_for():
    assert gap(T.RandomColorAdjust()(photo()), photo()) == 0
    assert T.RandomColorAdjust((2, 2))(np.uint8([[[1, 2, 3, 4, 5]]])).tolist() == [[[2, 4, 6, 8, 10]]]


def test_jitter_takes_a_pil_image_through_hsv_as_mindspore_does():
    image = Image.fromarray(photo())
    assert T.RandomColorAdjust()(image) == image.convert("HSV").convert("RGB")


def test_factors_are_uniform():
    assert_uniform([op.saturation_factor for (op,) in choices(T.RandomColor())], 0.1, 1.9)
    assert_uniform([op.sharpness_factor for (op,) in choices(T.RandomSharpness((1, 3)))], 1, 3)


@pytest.mark.parametrize(
    ("op", "plain", "prob"),
    [
        (T.RandomAdjustSharpness(2, 0.3), T.AdjustSharpness(2), 0.3),
        (T.RandomAutoContrast(3, 7), T.AutoContrast(3, 7), 0.5),
        (T.RandomEqualize(0.8), T.Equalize(), 0.8),
        (T.RandomGrayscale(), T.AdjustSaturation(0), 0.1),
        (T.RandomInvert(), T.Invert(), 0.5),
    ],
    ids=repr,
)
def test_probabilities(op, plain, prob):
    counts = Counter(map(tuple, choices(op)))
    assert counts.keys() == {(), (plain,)}
    assert counts[plain,] / COUNT == pytest.approx(prob, abs=0.04)


def test_integer_ranges_include_both_ends():
    assert {op.bits for (op,) in choices(T.RandomPosterize((2, 4)))} == {2, 3, 4}
    counts = Counter(op.threshold for (op,) in choices(T.RandomSolarize((7, 8))))
    shares = {ends: count / COUNT for ends, count in counts.items()}
    assert shares == pytest.approx({(7, 7): 0.25, (7, 8): 0.5, (8, 8): 0.25}, abs=0.04)


def test_random_equalize_follows_the_array_rule_on_a_pil_image_as_mindspore_does():
    image = Image.fromarray(photo())
    result = T.RandomEqualize(1)(image)
    assert result == Image.fromarray(T.Equalize()(photo()))
    assert result != ImageOps.equalize(image)


@pytest.mark.parametrize(("dtype", "scale"), [("uint8", 1), ("uint16", 257)])
def test_lighting_moves_all_pixels_along_the_principal_colours(dtype, scale):
    config.set_seed(0)
    op, grey = T.RandomLighting(0.5), np.full((1, 2, 3), 128 * scale, dtype)
    shifts = np.array([op(grey)[0] for _ in range(600)]) / scale - 128
    assert gap(shifts[:, 0], shifts[:, 1]) == 0
    assert abs(shifts.mean()) < 2
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(shifts[:, 0].T)))
    np.testing.assert_allclose(spreads, np.array([1.148, 4.794, 55.46]) * 0.5, rtol=0.2)


def test_lighting_clips():
    config.set_seed(0)
    assert {T.RandomLighting(1e6)(np.uint8([[128]])).item() for _ in range(20)} == {0, 255}
