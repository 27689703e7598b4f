import random

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.datasets.source_files import voc
from tests.pipelines import as_bytes, numbers, values


def image_of(x):
    return np.arange(x, x + 10_000).reshape(100, 100)


def test_later_epochs_read_nothing_and_stay_fresh():
    md.config.set_seed(0)
    reads = []
    cached = numbers(20, reads=reads, shuffle=True).map(image_of).cache().map(T.RandomCrop(2))
    plain = numbers(20, shuffle=True).map(image_of).map(T.RandomCrop(2))
    epochs = [as_bytes(cached) for _ in range(3)]
    assert sorted(reads) == list(range(20))
    assert epochs == [as_bytes(plain) for _ in range(3)]
    assert epochs[0] != epochs[1]


def test_the_budget_holds():
    reads = []
    data = numbers(20, reads=reads).map(image_of).cache(max_bytes=500_000)
    assert as_bytes(data) == as_bytes(data)
    assert len(reads) == 40 - 500_000 // 80_000


def test_writing_to_a_row_does_not_change_the_cache():
    def spoil(x):
        x += 1
        return x

    data = numbers(2).map(lambda x: np.array([x]), cache=md.DatasetCache(1))
    for (row,) in data:
        row += 10
    assert values(data.map(spoil)) == values(data.map(spoil)) == [[1], [2]]


def sometimes_negated(x):
    return -x if random.random() < 0.5 else x


class Noisy:
    rng = np.random.default_rng(0)

    def __len__(self):
        return 20

    def __getitem__(self, index):
        return self.rng.normal()


@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize(
    "build",
    [
        lambda: numbers(20).map([image_of, T.RandomCrop(2)]),
        lambda: numbers(20).map([image_of, T.Compose([T.RandomApply([T.HorizontalFlip()])])]).rename("x", "y"),
        lambda: numbers(20).map(lambda x: x + 1).map(sometimes_negated),
        lambda: numbers(20).map(lambda x: T.RandomCrop(2)(np.arange(81).reshape(9, 9))),
        lambda: md.GeneratorDataset(Noisy(), "x"),
    ],
)
def test_what_is_random_is_frozen_only_when_asked(build, seed):
    md.config.set_seed(seed)
    random.seed(0)
    with pytest.raises(ValueError, match=r"is random.*cache\(freeze=True\)"):
        list(build().cache())
    frozen = build().cache(freeze=True)
    assert sorted(as_bytes(frozen)) == sorted(as_bytes(frozen))


def test_a_mosaic_is_not_cached(tmp_path):
    with pytest.raises(ValueError, match="mosaic is random"):
        md.VOCDataset(voc(tmp_path), "Detection").mosaic(8).cache()


def test_code_that_could_draw_but_does_not_is_cached():
    assert values(numbers(3).map(lambda x, train=False: x + (random.random() if train else 1)).cache()) == [1, 2, 3]


def test_what_cannot_work_is_said():
    for data in numbers(2).filter(bool), numbers(2).batch(2):
        with pytest.raises(ValueError, match="cache: "):
            data.cache()
