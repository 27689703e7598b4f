"""The policies, and the ops that choose among other ops, against the real MindSpore."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image

import minddata
from minddata import vision
from tests.transforms.colour_images import photo

pytestmark = pytest.mark.mindspore

COUNT = 6000
IMAGE = photo(size=(40, 36))
BLANK = bytes(IMAGE.size)


@pytest.fixture
def dataset(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    import mindspore.dataset

    mindspore.dataset.config.set_seed(1)
    minddata.config.set_seed(1)
    return mindspore.dataset


def their_results(dataset, op, pil):
    """How often each image comes out of a pipeline."""
    rows = dataset.NumpySlicesDataset({"image": np.stack([IMAGE] * COUNT)}, shuffle=False)
    rows = rows.map([dataset.vision.ToPIL(), op] if pil else op, num_parallel_workers=1)
    return Counter(row[0].tobytes() for row in rows.create_tuple_iterator(output_numpy=True))


def our_results(op, pil):
    return Counter(op(Image.fromarray(IMAGE) if pil else IMAGE).tobytes() for _ in range(COUNT))


def assert_as_often(first, second):
    assert abs(first - second) <= 5 * (first + second) ** 0.5


def is_shifted(result):
    """Whether a whole outer row or column is fill."""
    blank = ~np.frombuffer(result, np.uint8).reshape(IMAGE.shape).any(2)
    return blank[[0, -1]].all(1).any() or blank[:, [0, -1]].all(0).any()


@pytest.mark.parametrize("pil", [False, True])
@pytest.mark.parametrize("policy", ["IMAGENET", "CIFAR10", "SVHN"])
def test_auto_augment(dataset, policy, pil):
    expected = their_results(dataset, dataset.vision.AutoAugment(dataset.vision.AutoAugmentPolicy[policy]), pil)
    results = our_results(vision.AutoAugment(policy), pil)
    # MindSpore takes a shift in pixels for one in image widths, so all that is left is the fill.
    shifted = [result for result in results if is_shifted(result) and result not in expected]
    assert_as_often(expected.pop(BLANK, 0), sum(map(results.pop, shifted)))
    assert len(expected) > 50
    assert all(results[result] for result, count in expected.items() if count > 8)
    for result in results | expected:
        assert_as_often(results[result], expected[result])


@pytest.mark.parametrize("pil", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments", "shifts"),
    [
        ("RandAugment", (1,), 4),
        ("RandAugment", (1, 30), 4),
        ("RandAugment", (1, 4, 10), 4),
        ("TrivialAugmentWide", (4,), 12),
    ],
)
def test_the_same_changes(dataset, name, arguments, shifts, pil):
    expected = their_results(dataset, getattr(dataset.vision, name)(*arguments), pil)
    results = our_results(getattr(vision, name)(*arguments), pil)
    assert expected.keys() - results.keys() <= {BLANK}
    assert [is_shifted(result) for result in results.keys() - expected.keys()] == [True] * shifts


@pytest.mark.parametrize("interpolation", ["BILINEAR", "BICUBIC"])
def test_interpolation_and_fill(dataset, interpolation):
    op = dataset.vision.RandAugment(1, 20, 31, dataset.vision.Inter[interpolation], 128)
    expected = their_results(dataset, op, False).keys() - {bytes([128]) * IMAGE.size}
    results = np.array(
        [list(result) for result in our_results(vision.RandAugment(1, 20, 31, interpolation, 128), False)]
    )
    assert len(expected) == 19
    assert all(abs(results - list(result)).max(1).min() <= 1 for result in expected)


def test_rand_augment_has_mindspores_frequencies_without_their_bias(dataset):
    """MindSpore draws from one number too many and wraps it round, so its first choice comes up twice as often."""
    expected = their_results(dataset, dataset.vision.RandAugment(1), False)
    results = our_results(vision.RandAugment(1), False)
    sides = {
        (vision.AutoContrast(),): [2],
        (vision.Equalize(),): [1],
        (vision.Posterize(7),): [1],
        (vision.Rotate(9), vision.Rotate(-9)): [2 / 3, 1 / 3],
    }
    for ops, weights in sides.items():
        for op, weight in zip(ops, weights, strict=True):
            assert_as_often(expected[op(IMAGE).tobytes()], COUNT * weight / 15)
            assert_as_often(results[op(IMAGE).tobytes()], COUNT / len(ops) / 14)


def three_ops(md):
    return [md.vision.Invert(), md.vision.AdjustGamma(2), md.vision.AdjustBrightness(0.6)]


@pytest.mark.parametrize("pil", [False, True])
@pytest.mark.parametrize(
    "build",
    [
        lambda md: md.transforms.RandomApply(three_ops(md), 0.3),
        lambda md: md.transforms.RandomChoice(three_ops(md)),
        lambda md: md.transforms.RandomOrder(three_ops(md)),
        lambda md: md.vision.UniformAugment(three_ops(md), 2),
        lambda md: md.vision.RandomSelectSubpolicy(
            [[(md.vision.Invert(), 0.7), (md.vision.AdjustGamma(2), 0.2)], [(md.vision.Posterize(3), 1)]]
        ),
    ],
    ids=["apply", "choice", "order", "uniform", "subpolicy"],
)
def test_choosing(dataset, build, pil):
    expected, results = their_results(dataset, build(dataset), pil), our_results(build(minddata), pil)
    assert results.keys() == expected.keys()
    for result in results:
        assert_as_often(results[result], expected[result])
