import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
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


def test_what_cannot_work_is_said():
    with pytest.warns(UserWarning, match="random ops before it"):
        numbers(2).map([image_of, T.RandomCrop(2)]).cache()
    for data in numbers(2).filter(bool), numbers(2).batch(2):
        with pytest.raises(ValueError, match="cache: "):
            data.cache()
