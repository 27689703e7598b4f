"""Every loop gets fresh rows, and processes still agree on their shards."""

import itertools

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.datasets.adapters.loaders import Loader
from tests.pipelines import as_bytes, numbers, values


@pytest.fixture(params=[None, 0], autouse=True)
def seed(request):
    md.config.set_seed(request.param)
    return request.param


def image_of(x):
    return np.full((4, 4, 3), 100 + x, np.uint8)


def first(rows, count):
    return [row[0].item() for row in itertools.islice(rows, count)]


@pytest.mark.parametrize("count", [1, 40])
def test_loops_that_break_early_come_to_see_other_rows(count):
    data = numbers(200, shuffle=True)
    assert len({row for _ in range(8) for row in first(data, count)}) > 3 * count


def test_the_longer_side_of_pythons_zip_comes_to_see_other_rows():
    short, long = numbers(40, shuffle=True), numbers(200, shuffle=True)
    assert len({row.item() for _ in range(8) for _, (row,) in zip(short, long, strict=False)}) > 120


def test_a_loop_after_a_break_has_new_draws():
    data = numbers(4).map([image_of, T.GaussianNoise()])
    assert len({next(iter(data))[0].tobytes() for _ in range(4)}) == 4


@pytest.mark.parametrize("loader", [iter, Loader])
def test_a_pipeline_that_is_built_anew_in_each_epoch_has_a_new_order(loader):
    source = numbers(60, shuffle=True)
    orders = {tuple(x for (batch,) in loader(source.map(abs).batch(size)) for x in batch) for size in (2, 2, 3, 4)}
    assert len(orders) == 4


def test_pipelines_that_are_built_before_any_loop_have_the_same_order():
    source = numbers(60, shuffle=True)
    one, other = source.map(abs), source.project("x")
    assert values(one) == values(other)


def test_set_epoch_and_set_seed_replay_an_order():
    source = numbers(60, shuffle=True)
    md.config.set_seed(1)
    expected = values(source.map(abs))
    source.set_epoch(0)
    assert values(source.map(abs)) == expected
    first(source, 5)
    md.config.set_seed(1)
    assert values(source.map(abs)) == expected


def test_a_state_that_was_saved_after_a_break_resumes_exactly():
    data, twin = (numbers(20, shuffle=True).map([image_of, T.GaussianNoise()]) for _ in range(2))
    next(iter(data))
    rows, resumed = data.create_tuple_iterator(), twin.create_tuple_iterator()
    next(rows)
    resumed.load_state_dict(rows.state_dict())
    assert [as_bytes(resumed), as_bytes(resumed)] == [as_bytes(rows), as_bytes(rows)]


@pytest.mark.parametrize("rows", [200, 203])
def test_shards_cover_all_rows_under_different_seeds(rows):
    seen = []
    for rank in range(4):
        md.config.set_seed(100 + rank)
        shard = numbers(rows, shuffle=True, num_shards=4, shard_id=rank)
        seen.append([values(shard), values(shard)])
    for epoch in zip(*seen, strict=True):
        assert (len({*itertools.chain(*epoch)}), {*map(len, epoch)}) == (rows, {-(-rows // 4)})
    assert {*seen[0][0]} != {*seen[0][1]}


def test_the_seed_orders_the_rows_of_a_shard():
    one, other = (md.config.set_seed(n) or values(numbers(60, shuffle=True, num_shards=2, shard_id=0)) for n in (1, 2))
    assert one != other
    assert sorted(one) == sorted(other)


def test_shards_still_cover_all_rows_when_one_rank_has_looped_more_often():
    sources = [numbers(200, shuffle=True, num_shards=2, shard_id=rank) for rank in range(2)]
    assert first(sources[0], 20) != first(sources[0], 20)
    values(sources[0].map(abs))
    assert sorted(row for source in sources for row in values(source.map(abs))) == list(range(200))


def test_zipped_sources_of_one_length_stay_in_step():
    pairs = md.zip([numbers(50, shuffle=True), numbers(50, shuffle=True).rename("x", "y")])
    for _ in range(2):
        left, right = zip(*((x.item(), y.item()) for x, y in pairs), strict=True)
        assert left == right != tuple(range(50))
