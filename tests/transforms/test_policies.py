"""The policies, and the ops that choose among other ops."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image

from minddata import DataError, TensorSpec, config
from minddata import transforms as T
from minddata.core.random import RandomStream
from tests.transforms.colour_images import gap, noise, photo

SPEC = TensorSpec("uint8", (100, 200, 3))
COUNT = 4000
A, B, C = T.Invert(), T.Posterize(2), T.Equalize()


def shares(op):
    counts = Counter(tuple(op.choose(SPEC, RandomStream(key))) for key in range(COUNT))
    return {ops: count / COUNT for ops, count in counts.items()}


def described(op):
    """An op's name and the amounts that a policy sets, rounded."""
    if isinstance(op, T.Affine):
        return "Affine", *np.round([*np.multiply(op.translate, (200, 100)), *np.broadcast_to(op.shear, 2)], 1).tolist()
    return type(op).__name__, *(round(float(np.ravel(value)[0]), 3) for value in list(op._fields().values())[:1])


def changes(shift_x, shift_y, shear, degrees, factor, bits, threshold):
    """Each change of one strength, with its share of the draws."""
    expected = {(): 2, (("Posterize", bits),): 2, (("Solarize", threshold),): 2}
    expected |= {(("AutoContrast", 0),): 2, (("Equalize",),): 2}
    for sign in -1, 1:
        expected |= {(("Affine", *row),): 1 for row in (sign * np.diag([shift_x, shift_y, shear, shear])).tolist()}
        expected[("Rotate", sign * degrees),] = 1
        for name in "Brightness", "Saturation", "Contrast", "Sharpness":
            expected[(f"Adjust{name}", round(1 + sign * factor, 3)),] = 1
    return {ops: count / 28 for ops, count in expected.items()}


def described_shares(op):
    total = Counter()
    for ops, share in shares(op).items():
        total[tuple(map(described, ops))] += share
    return total


def test_rand_augment_draws_every_change_and_direction_equally_often():
    assert described_shares(T.RandAugment(1)) == pytest.approx(changes(27, 13, 5.2, 9, 0.27, 7, 178.5), abs=0.015)
    assert described_shares(T.RandAugment(1, 30)) == pytest.approx(changes(90, 45, 17.2, 30, 0.9, 4, 0), abs=0.015)


def test_rand_augment_makes_num_ops_changes():
    assert shares(T.RandAugment(0)) == {(): 1}
    assert sum(len(ops) * share for ops, share in shares(T.RandAugment(3)).items()) == pytest.approx(3 * 13 / 14, 0.02)


def test_trivial_augment_reaches_further():
    found = described_shares(T.TrivialAugmentWide(2))
    strongest = changes(32, 32, 56.7, 135, 0.99, 2, 0)
    assert found.keys() == strongest.keys() | changes(0, 0, 0, 0, 0, 8, 255).keys()
    assert found[("Rotate", 135),] == pytest.approx(1 / 56, abs=0.008)


def test_auto_augment_follows_the_published_pairs():
    imagenet, cifar, svhn = (described_shares(T.AutoAugment(policy)) for policy in T.AutoAugmentPolicy)
    assert imagenet[("Invert",), ("Equalize",)] == pytest.approx(2 * 0.6 / 25, abs=0.012)
    assert imagenet[("Posterize", 4), ("Rotate", -30)] > 0
    assert imagenet[("Solarize", 113.778), ("AutoContrast", 0)] > 0
    assert cifar[("Affine", 0, 45, 0, 0), ("Affine", 0, -45, 0, 0)] > 0
    assert svhn[("Equalize",), ("Rotate", 10)] == pytest.approx(0.6 * 0.9 / 25, abs=0.008)


def test_a_shift_moves_the_image_by_pixels_and_fills_in_rgb_order():
    config.set_seed(0)
    image, op = photo(size=(20, 20)), T.RandAugment(1, 30, fill_value=(1, 2, 3))
    expected = np.concatenate([np.full((20, 9, 3), (1, 2, 3)), image[:, :-9]], axis=1)
    assert any(gap(op(image), expected) == 0 for _ in range(200))


@pytest.mark.parametrize("op", [T.AutoAugment(), T.RandAugment(), T.TrivialAugmentWide()], ids=repr)
def test_a_pil_image_gets_the_pixels_of_an_array(op):
    for seed in range(30):
        config.set_seed(seed)
        expected = Image.fromarray(op(photo()))
        config.set_seed(seed)
        assert op(Image.fromarray(photo())) == expected


@pytest.mark.parametrize("image", [noise((1, 1, 3)), noise((5, 4)), noise((5, 4, 3), "uint16")])
def test_policies_take_small_grey_and_deep_images(image):
    config.set_seed(0)
    for op in [T.AutoAugment("svhn"), T.RandAugment(), T.TrivialAugmentWide()] * 40:
        result = op(image)
        assert (result.shape, result.dtype) == (image.shape, image.dtype)


def test_a_policy_refuses_an_image_on_every_draw():
    for _ in range(20):
        with pytest.raises(DataError, match=r"RandAugment: .* has 4 channels"):
            T.RandAugment(1)(noise((5, 5, 4)))


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (T.RandomApply([A, B], 0.3), {(A, B): 0.3, (): 0.7}),
        (T.RandomChoice([A, B, C]), {(A,): 1 / 3, (B,): 1 / 3, (C,): 1 / 3}),
        (T.RandomOrder([A, B]), {(A, B): 0.5, (B, A): 0.5}),
        (
            T.UniformAugment([A, B, C]),
            {(): 1 / 4} | dict.fromkeys([(A,), (B,), (C,)], 1 / 6) | dict.fromkeys([(A, B), (A, C), (B, C)], 1 / 12),
        ),
        (T.RandomSelectSubpolicy([[(A, 1), (B, 0.4)], [(C, 0)]]), {(A, B): 0.2, (A,): 0.3, (): 0.5}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_choices(op, expected):
    assert shares(op) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(
    ("op", "dtype", "shape"),
    [
        (T.RandomApply([T.Resize((100, 50))]), "uint8", (100, None, 3)),
        (T.RandomApply([T.Resize((8, 9))], 1), "uint8", (8, 9, 3)),
        (T.RandomApply([T.TypeCast("float32")]), None, (100, 200, 3)),
        (T.RandomChoice([T.Resize((8, 9)), T.CenterCrop((8, 9))]), "uint8", (8, 9, 3)),
        (T.RandomChoice([A, T.Grayscale()]), "uint8", None),
        (T.RandomChoice([A, abs]), None, None),
        (T.RandomOrder([T.Resize((8, 9)), A]), "uint8", (8, 9, 3)),
        (T.RandomOrder([T.Resize((8, 9)), T.Pad((0, 1))]), "uint8", (None, 9, 3)),
        (T.RandomOrder([A] * 30), "uint8", (100, 200, 3)),
        (T.RandomOrder([A] * 30 + [T.Pad(1)]), None, None),
        (T.UniformAugment([A, T.Pad((1, 0))]), "uint8", (100, None, 3)),
        (T.RandomSelectSubpolicy([[(T.Resize((8, 9)), 1), (A, 0.5)]]), "uint8", (8, 9, 3)),
    ],
)
def test_the_spec_is_what_all_outcomes_share(op, dtype, shape):
    spec = op.output_spec(SPEC)
    assert (spec.dtype and spec.dtype.name, spec.shape) == (dtype, shape)


def test_a_branch_that_cannot_run_is_found_without_data():
    with pytest.raises(ValueError, match="Equalize: takes uint8 or uint16"):
        T.RandomOrder([T.Rescale(1, 0), C]).output_spec(SPEC)


def test_several_inputs_get_one_choice():
    config.set_seed(0)
    pairs = {tuple(x.item() for x in T.RandomApply([A])(np.uint8([[1]]), np.uint8([[2]]))) for _ in range(30)}
    assert pairs == {(1, 2), (254, 253)}
    assert T.RandomChoice([lambda x, y: x + y])(1, 2) == 3


@pytest.mark.parametrize(
    ("op", "arguments", "error"),
    [
        (T.RandAugment, [2, 31], ValueError),
        (T.TrivialAugmentWide, [1], ValueError),
        (T.AutoAugment, ["mnist"], ValueError),
        (T.RandomChoice, [[]], ValueError),
        (T.RandomApply, [[T.Invert]], TypeError),
        (T.UniformAugment, [[A], 2], ValueError),
        (T.RandomSelectSubpolicy, [[[]]], ValueError),
        (T.RandomSelectSubpolicy, [[(A, 0.5)]], TypeError),
        (T.RandomSelectSubpolicy, [[[(A, 2)]]], ValueError),
    ],
)
def test_bad_arguments(op, arguments, error):
    with pytest.raises(error, match=f"^{op.__name__}: "):
        op(*arguments)
