import itertools
import json

import pytest

import minddata as md
from tests.datasets.adapters.loaders import Loader
from tests.pipelines import numbers, our_threads, values


@pytest.fixture
def epochs():
    """The first four, from a plain loop."""
    md.config.set_seed(7)
    data = numbers(12, shuffle=True).batch(2)
    return [values(data) for _ in range(4)]


def test_each_loop_is_a_new_epoch_even_after_a_break(epochs):
    loader = Loader()
    iter(loader)
    assert [values(itertools.islice(loader, 2)) for _ in range(3)] == [epoch[:2] for epoch in epochs[:3]]
    assert our_threads() == []


def test_a_new_loader_goes_on_with_its_datasets_epochs(epochs):
    data = numbers(12, shuffle=True).batch(2)
    assert [values(Loader(data)) for _ in range(2)] == epochs[:2]


def test_set_epoch_holds_for_a_loop_that_has_not_begun(epochs):
    loader = Loader()
    loop = iter(loader)
    loader.set_epoch(2)
    assert [values(loop), values(loader)] == epochs[2:]


@pytest.mark.parametrize("taken", [1, 4, 6])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_state_resumes_in_mid_epoch(epochs, taken, sets_epoch):
    loader = Loader()
    list(loader), list(itertools.islice(loader, taken))
    state = json.loads(json.dumps(loader.state_dict()))
    md.config.set_seed(None)
    resumed = Loader()
    resumed.load_state_dict(state)
    if sets_epoch:
        resumed.set_epoch(1)
    assert resumed.state_dict() == state
    assert [values(resumed), values(resumed)] == [epochs[1][taken:], epochs[2]]


def test_a_state_between_epochs_gives_the_next(epochs):
    loader, resumed = Loader(), Loader()
    list(loader)
    resumed.load_state_dict(loader.state_dict())
    assert values(resumed) == epochs[1]


def test_another_epoch_discards_the_loaded_place(epochs):
    loader, resumed = Loader(), Loader()
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(1)
    assert values(resumed) == epochs[1]


def test_one_shards_state_resumes_another_but_no_other_pipeline():
    md.config.set_seed(0)
    first, second = (Loader(numbers(12, shuffle=True, num_shards=2, shard_id=rank)) for rank in range(2))
    expected = values(second)
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert values(second) == expected[1:]
    with pytest.raises(ValueError, match="from another pipeline"):
        Loader().load_state_dict(first.state_dict())


class EverySecond:
    def __init__(self, name, first):
        vars(self)[name], self.order = first, list(range(first, 12, 2))

    def __iter__(self):
        return iter(self.order)


@pytest.mark.parametrize("name", ["rank", "rank_id", "shard_id"])
def test_so_does_the_state_of_a_users_sampler_with_shards(name):
    samplers = [EverySecond(name, rank) for rank in range(2)]
    first, second = (Loader(numbers(12, shuffle=None, sampler=sampler)) for sampler in samplers)
    next(iter(first))
    second.load_state_dict(state := json.loads(json.dumps(first.state_dict())))
    assert values(second) == [3, 5, 7, 9, 11]

    samplers[0].order.reverse()
    changed = Loader(numbers(12, shuffle=None, sampler=samplers[0]))
    changed.load_state_dict(state)
    with pytest.raises(ValueError, match="your sampler now gives another order"):
        values(changed)
