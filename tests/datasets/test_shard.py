"""Sharing out a pipeline that was built without shards."""

from dataclasses import replace

import numpy as np
import pytest

import minddata as md
from minddata import vision
from minddata.datasets.steps.shard import is_sharded, sharded
from tests.pipelines import SAMPLES, numbers, values


def shares(data, ranks, exact=False):
    return [md.Dataset(sharded(data._node, rank, ranks, exact)) for rank in range(ranks)]


def stream(count):
    return md.GeneratorDataset(lambda: ((number,) for number in range(count)), "x")


def test_rows_are_dealt_before_they_are_batched():
    assert list(map(values, shares(numbers(7).batch(2), 2))) == [[[0, 2], [4, 6]], [[1, 3], [5, 6]]]
    assert list(map(values, shares(numbers(7).batch(2), 2, exact=True))) == [[[0, 2], [4, 6]], [[1, 3], [5]]]
    assert list(map(values, shares(numbers(1), 3))) == [[0], [0], [0]]


def test_a_rank_reads_only_its_own_rows():
    reads = []
    values(shares(numbers(6, reads=reads).batch(2), 3)[1])
    assert sorted(reads) == [1, 4]


def test_whole_batches_are_dealt_after_a_step_that_picks_among_them():
    assert list(map(values, shares(numbers(20).batch(2).take(3), 2))) == [[[0, 1], [4, 5]], [[2, 3], [4, 5]]]


PIPELINES = {
    "shuffled": lambda: numbers(23, shuffle=True).batch(3),
    "repeated": lambda: numbers(5, shuffle=True).repeat(5).batch(2),
    "repeated batches": lambda: numbers(11, shuffle=True).batch(2).repeat(2).shuffle(3),
    "joined": lambda: (numbers(2) + numbers(1) + numbers(9, shuffle=True)).batch(2),
    "joined batches": lambda: numbers(5).batch(2) + numbers(7, shuffle=True).batch(2),
    "filtered": lambda: numbers(30, shuffle=True).filter(lambda x: bool(x % 3)).batch(3),
    "stream": lambda: stream(41).shuffle(7).batch(4),
    "part": lambda: numbers(30).split([0.7, 0.3])[0].batch(2),
}


@pytest.mark.parametrize("ranks", [2, 3, 5])
@pytest.mark.parametrize("name", PIPELINES)
def test_the_shares_cover_the_rows_and_resume_from_any_ranks_cursor(name, ranks):
    md.config.set_seed(1)
    data = PIPELINES[name]()
    everything = sorted(np.concatenate(values(data)))
    exact, even = (list(map(values, shares(data, ranks, exact))) for exact in (True, False))
    assert sorted(row for share in exact for batch in share for row in batch) == everything
    assert len({tuple(map(len, share)) for share in even}) == 1
    assert {row for share in even for batch in share for row in batch} == set(everything)
    assert list(map(len, shares(data, ranks, True))) == list(map(len, exact))
    assert list(map(len, shares(data, ranks))) == list(map(len, even))

    first, *others = shares(data, ranks)
    for done, (_, span, index) in enumerate(first._pass().rows(), 1):
        for other, expected in zip(others, even[1:], strict=True):
            resumed = replace(other._pass(), position=other._pass().position._replace(cursor=span.after(index)))
            assert [row.arrays()[0].tolist() for row, _, _ in resumed.rows()] == expected[done:]


def test_a_row_has_the_same_draws_on_whichever_rank():
    md.config.set_seed(0)
    data = md.ImageFolderDataset(SAMPLES).map([vision.Decode(), vision.RandomResizedCrop(4)]).batch(12)
    np.testing.assert_array_equal(values(shares(data, 3)[1])[0], np.array(values(data)[0])[1::3])


def test_sources_with_shards_of_their_own_are_recognized():
    class OwnSampler:
        rank = 0

        def __iter__(self):
            return iter([0, 2])

    assert not is_sharded(numbers(4).batch(2)._node)
    assert is_sharded(numbers(4, num_shards=2, shard_id=1).batch(2)._node)
    assert is_sharded(numbers(4, shuffle=None, sampler=OwnSampler()).batch(2)._node)
    with pytest.raises(ValueError, match="some of the sources have shards"):
        is_sharded((numbers(4, num_shards=2, shard_id=1) + numbers(4))._node)
