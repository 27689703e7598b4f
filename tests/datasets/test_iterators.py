import itertools
import json

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.pipelines import as_bytes, numbers, values


def test_rows_are_tensors_unless_numpy_is_asked_for():
    data = numbers(2).zip(numbers(2, column="y")).batch(2)
    assert type(next(iter(data))[0]) is md.Tensor
    assert next(data.create_dict_iterator())["y"].asnumpy().tolist() == [0, 1]
    assert [type(column) for column in next(data.create_tuple_iterator(["y"], output_numpy=True))] == [np.ndarray]


def test_only_a_full_pass_or_set_epoch_moves_the_epoch():
    md.config.set_seed(0)
    data, twin = (numbers(20, shuffle=True).map(lambda x: x) for _ in range(2))
    data.output_shapes()
    first = values(data)
    next(iter(twin))
    assert values(twin) != first
    assert values(twin) == (second := values(data)) != first
    data.set_epoch(1)
    assert values(data) == second


def test_without_a_seed_two_datasets_differ():
    assert values(numbers(30, shuffle=True)) != values(numbers(30, shuffle=True))


def test_an_iterator_goes_on_after_a_break_and_counts_its_epochs():
    data = numbers(4)
    rows = data.create_tuple_iterator(num_epochs=2)
    assert values(itertools.islice(rows, 1)) == [0]
    assert values(rows) == [1, 2, 3]
    next(rows)
    data.set_epoch(7)
    assert values(rows) == [0, 1, 2, 3]
    for _ in range(2):
        with pytest.raises(RuntimeError, match="num_epochs"):
            next(rows)


def image_or_failure(x):
    if x % 11 == 5 and md.config.get_error_samples_mode():
        raise ValueError("bad")
    return np.arange(100).reshape(10, 10) + 100 * x


def random_pipeline(seed, may_zip):
    rng = np.random.default_rng(seed)

    def source(column="x"):
        count = int(rng.integers(8, 30))
        data = numbers(count, column=column, shuffle=rng.random() < 0.7)
        if rng.random() < 0.3:
            data = md.GeneratorDataset(lambda: ((x,) for x in range(count)), [column])
        return data.map([image_or_failure, T.RandomCrop(2)])

    steps = [
        lambda d: d.shuffle(int(rng.integers(2, 12))),
        lambda d: d.skip(int(rng.integers(3))),
        lambda d: d.take(int(rng.integers(8, 40))),
        lambda d: d.repeat(2),
        lambda d: d.repeat().take(35),
        lambda d: d.filter(lambda x: x.flat[0] % 3 > 0),
        lambda d: d.map(T.RandomHorizontalFlip()),
        lambda d: d + source(),
        lambda d: d.zip(source("y")).map(np.add, ["x", "y"], "x") if may_zip else d,
    ]
    data = source()
    for _ in range(rng.integers(5)):
        data = steps[rng.integers(len(steps))](data)
    if rng.random() < 0.7:
        data = data.batch(int(rng.integers(1, 6)), rng.random() < 0.5)
        data = steps[rng.integers(5)](data) if rng.random() < 0.5 else data
    return data


@pytest.mark.parametrize("mode", ["return", "skip", "replace"])
@pytest.mark.exhaustive
def test_random_pipelines_resume_anywhere_to_the_same_bytes(mode):
    md.config.set_error_samples_mode(mode)
    resumed_rows = 0
    for seed in range(40):
        md.config.set_seed(seed if seed % 2 else None)
        data = random_pipeline(seed, mode != "skip")
        data.set_epoch(seed % 3)
        rows = data.create_tuple_iterator()
        states, expected = [json.dumps(rows.state_dict())], []
        for row in rows:
            expected += as_bytes([row])
            states.append(json.dumps(rows.state_dict()))
        next_epoch = as_bytes(rows)
        md.config.set_seed(None)
        for stop in np.random.default_rng(seed).integers(len(states), size=2):
            fresh = random_pipeline(seed, mode != "skip").create_tuple_iterator()
            fresh.load_state_dict(json.loads(states[stop]))
            assert as_bytes(fresh) == expected[stop:], (seed, stop)
            resumed_rows += len(expected[stop:])
        assert as_bytes(fresh) == next_epoch, seed
        assert max(map(len, states)) < 300
    assert resumed_rows > 300


def test_resuming_reads_nothing_that_came_before():
    def build(reads):
        return numbers(100, reads=reads, shuffle=True).filter(lambda x: x % 7 > 0).batch(10).create_tuple_iterator()

    rows = build(None)
    before = {x for _ in range(4) for x in next(rows)[0].tolist()}
    reads = []
    resumed = build(reads)
    resumed.load_state_dict(rows.state_dict())
    assert values(resumed) == values(rows)
    assert not before & set(reads)


def test_a_state_that_does_not_belong_is_refused():
    state = iter(numbers(10, num_shards=2, shard_id=0).batch(2)).state_dict()
    others = numbers(11, num_shards=2, shard_id=0).batch(2), numbers(10, num_shards=2, shard_id=1).batch(2)
    for other in *others, numbers(10, num_shards=2, shard_id=0).batch(3):
        with pytest.raises(ValueError, match="another pipeline"):
            iter(other).load_state_dict(state)
    for spoilt, message in ({**state, "version": 3}, "newer"), ({**state, "cursor": [9]}, "changed"), ({}, "not an"):
        with pytest.raises(ValueError, match=message):
            iter(numbers(10)).load_state_dict(spoilt)


def test_a_pass_that_handed_out_every_row_counts():
    md.config.set_seed(0)
    left, right = numbers(6, shuffle=True), numbers(6, shuffle=True)
    epochs = [[(int(a[0]), int(b[0])) for a, b in zip(left, right, strict=False)] for _ in range(3)]
    assert all(a == b for epoch in epochs for a, b in epoch)
    assert epochs[0] != epochs[1]


def test_iter_gives_an_ordinary_iterator():
    rows = iter(numbers(5))
    assert iter(rows) is rows
    assert [len(list(itertools.islice(rows, 3))) for _ in range(3)] == [3, 2, 0]


def test_a_resumed_loop_may_set_its_epoch_and_a_new_seed_counts_again():
    md.config.set_seed(1)
    data = numbers(9, shuffle=True)
    rows = iter(data)
    next(rows)
    state, rest = rows.state_dict(), values(rows)
    resumed = data.create_tuple_iterator()
    resumed.load_state_dict(state)
    data.set_epoch(state["epoch"])
    assert values(resumed) == rest
    md.config.set_seed(2)
    data.set_epoch(0)
    assert values(data) == values(numbers(9, shuffle=True))


def test_a_dropped_sample_is_listed_once_however_often_the_loop_breaks():
    md.config.set_error_samples_mode("skip")
    rows = numbers(12).map(image_or_failure).create_tuple_iterator()
    for count in 1, 1, None:
        list(itertools.islice(rows, count))
    assert [error.file for error in rows.dropped] == ["row 5"]
