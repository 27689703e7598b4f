import itertools
import json
from collections import Counter

import numpy as np
import pytest

import minddata as md
from tests.datasets.source_files import image_folder
from tests.pipelines import numbers, values


def sampled(sampler, count=10):
    return numbers(count, shuffle=None, sampler=sampler)


def chained(parent, child):
    parent.add_child(child)
    return parent


class Backwards(md.Sampler):
    def __init__(self):
        self._order = self._length = "names that are the user's to take"

    def __iter__(self):
        return iter(range(self.dataset_size - 1, -1, -3))


class CountsEpochs:
    def __init__(self):
        self.epoch = 0

    def __iter__(self):
        self.epoch += 1
        return iter(np.roll(np.arange(10), -self.epoch).tolist())


class Shuffling:
    def __iter__(self):
        return iter(np.random.permutation(10))  # noqa: NPY002


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (md.SequentialSampler(7), [7, 8, 9]),
        (md.SequentialSampler(3, 2), [3, 4]),
        (md.SubsetSampler([1, 1, 9, 4], 3), [1, 1, 9]),
        (md.DistributedSampler(3, 1, False), [1, 4, 7, 0]),
        (md.DistributedSampler(3, 1, md.Shuffle.FALSE, 2), [1, 4]),
        (md.DistributedSampler(3, 0, False, offset=1), [2, 5, 8]),
        (md.WeightedRandomSampler([0, 0, 3] + [0] * 7, 4), [2, 2, 2, 2]),
        (chained(md.SequentialSampler(1, 2), md.DistributedSampler(2, 1, False)), [3, 5]),
        (chained(Backwards(), md.SequentialSampler(5)), [9, 6]),
        (Backwards(), [9, 6, 3, 0]),
        ([5, 2, 2], [5, 2, 2]),
        (np.array([3, 1], np.uint8), [3, 1]),
        ((index for index in (8, 6)), [8, 6]),
        (4, [4]),
        ([], []),
    ],
)
def test_fixed_orders(sampler, expected):
    data = sampled(sampler)
    assert len(data) == len(expected)
    assert values(data) == values(data) == expected


@pytest.mark.parametrize(
    "sampler",
    [
        md.RandomSampler(),
        md.RandomSampler(True),
        md.RandomSampler(shuffle=md.Shuffle.PARTIAL),
        md.DistributedSampler(2, 1),
        md.SubsetRandomSampler(range(2, 30)),
        md.WeightedRandomSampler([1] * 30),
        md.WeightedRandomSampler(np.ones(30), replacement=False),
        Shuffling(),
    ],
)
def test_the_seed_and_the_epoch_fix_a_random_order(sampler):
    md.config.set_seed(3)
    data = sampled(sampler, 30)
    first, second = values(data), values(data)
    assert first != second
    assert len(first) == len(data)
    assert values(sampled(sampler, 30)) == first


def test_num_samples_draws_without_replacement():
    assert len(set(values(numbers(50, shuffle=True, num_samples=40)))) == 40


def test_weights_are_proportions():
    order = md.WeightedRandomSampler([1, 0, 3] * 7000, 20_000)._order(21_000, 1)
    assert np.bincount(order % 3) / 20_000 == pytest.approx([0.25, 0, 0.75], abs=0.01)
    firsts = [md.WeightedRandomSampler([1, 0, 3], replacement=False)._order(3, key).tolist() for key in range(1000)]
    assert firsts.count([2, 0, 1]) == pytest.approx(750, abs=50)
    assert firsts.count([2, 0, 1]) + firsts.count([0, 2, 1]) == 1000


def test_unseeded_shards_of_a_shuffled_child_cover_the_data():
    shards = [values(sampled(chained(md.DistributedSampler(4, k), md.RandomSampler()), 20)) for k in range(4)]
    assert sorted(itertools.chain(*shards)) == list(range(20))


def test_classes(tmp_path):
    md.config.set_seed(0)
    data = md.ImageFolderDataset(image_folder(tmp_path, (6, 1, 3)), sampler=md.PKSampler(3))
    epochs = [[(label.item(), image.tobytes()) for image, label in data] for _ in range(4)]
    assert [label for label, _ in epochs[0]] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert Counter(label for label, _ in set(epochs[0])) == {0: 3, 1: 1, 2: 3}
    assert len(set(itertools.chain(*epochs))) > 7


def test_shuffled_classes_stay_together():
    md.config.set_seed(0)
    data = md.NumpySlicesDataset({"kind": list("abcdefgh" * 2)}, sampler=md.PKSampler(2, None, True, "kind"))
    kinds = values(data)
    assert kinds[::2] == kinds[1::2] != sorted(kinds[::2]) == list("abcdefgh")


@pytest.mark.parametrize("count", [2, 11])
def test_weights_must_be_one_for_each_row(count):
    with pytest.raises(ValueError, match=r"weights for 10 rows.*class_weights\[labels\]"):
        sampled(md.WeightedRandomSampler([1] * count))


def test_a_users_sampler_is_asked_again_after_a_break():
    data = md.GeneratorDataset(list(range(10)), "x", sampler=CountsEpochs())
    assert [next(iter(data))[0] for _ in range(3)] == [1, 2, 3]


def test_questions_peeks_and_breaks_do_not_advance_a_users_sampler_that_has_a_rank():
    sampler = CountsEpochs()
    sampler.rank = 0
    data = md.GeneratorDataset(list(range(10)), "x", sampler=sampler)
    assert (len(data), data.output_shapes(), next(iter(data))[0]) == (10, [[]], 1)
    rows = data.create_tuple_iterator()
    for _ in rows:
        break
    assert values(rows) == [2, 3, 4, 5, 6, 7, 8, 9, 0]
    assert values(rows)[0] == 2


def test_a_users_sampler_resumes_or_says_that_it_cannot():
    def state_in_second_epoch(make):
        rows = sampled(make()).create_tuple_iterator()
        values(rows), next(rows)
        return json.loads(json.dumps(rows.state_dict())), values(rows), sampled(make()).create_tuple_iterator()

    md.config.set_seed(1)
    state, rest, fresh = state_in_second_epoch(Shuffling)
    fresh.load_state_dict(state)
    assert values(fresh) == rest
    state, _, fresh = state_in_second_epoch(CountsEpochs)
    fresh.load_state_dict(state)
    with pytest.raises(ValueError, match="another order"):
        next(fresh)


def test_descriptions_tell_orders_apart():
    def samplers():
        return [
            *(md.SequentialSampler(*arguments) for arguments in [(), (1,), (None, 1)]),
            *(md.RandomSampler(*arguments) for arguments in [(), (True,), (False, 3), (False, None, "partial")]),
            *(md.DistributedSampler(*a) for a in [(2, 0), (2, 1), (3, 0), (2, 0, False), (2, 0, True, None, 0)]),
            *(kind(order) for kind in (md.SubsetSampler, md.SubsetRandomSampler) for order in ([1, 2], [2, 1])),
            *(md.WeightedRandomSampler(w * 5, *more) for w, *more in [([1, 2],), ([2, 1],), ([1, 2], None, False)]),
            Backwards(),
            CountsEpochs(),
        ]

    first, second = ([sampled(sampler)._node.fingerprint() for sampler in samplers()] for _ in range(2))
    assert first == second
    assert len(set(first)) == len(first)


@pytest.mark.parametrize("sampler", [[1, 1], md.RandomSampler(True), md.WeightedRandomSampler([1] * 10), Shuffling()])
def test_rows_that_may_repeat_are_not_split(sampler):
    with pytest.raises(ValueError, match="leak"):
        sampled(sampler).split([0.5, 0.5])


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: sampled([3, 10]), ValueError, "asks for row 10"),
        (lambda: sampled([-1]), ValueError, "asks for row -1"),
        (lambda: values(sampled(Shuffling(), 5)), ValueError, "asks for row"),
        (lambda: sampled([0.5]), TypeError, "integers"),
        (lambda: sampled([[0, 1], [2]]), TypeError, "batch_sampler"),
        (lambda: sampled("012"), TypeError, "sampler must be"),
        (lambda: sampled(md.SequentialSampler(10)), ValueError, "only 10 rows"),
        (lambda: sampled(md.WeightedRandomSampler([1] * 11)), ValueError, "11 weights"),
        (lambda: sampled(md.PKSampler(2)), ValueError, "labels"),
        (lambda: sampled(md.Sampler()), NotImplementedError, "__iter__"),
        (lambda: md.WeightedRandomSampler([0, 0]), ValueError, "not all 0"),
        (lambda: md.WeightedRandomSampler([1, float("nan")]), ValueError, "finite"),
        (lambda: md.DistributedSampler(2, 2), ValueError, "shard_id"),
        (lambda: numbers(3, shuffle=1), TypeError, "shuffle"),
        (lambda: numbers(3, shuffle=md.Shuffle.FILES), ValueError, "only for MindDataset"),
        (lambda: numbers(3, shuffle=True, sampler=[0]), ValueError, "cannot go with"),
        (lambda: numbers(3, num_shards=2), ValueError, "go together"),
    ],
)
def test_mistakes(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


def test_an_endless_sampler_needs_a_length(monkeypatch):
    class Endless(md.Sampler):
        def __iter__(self):
            return itertools.cycle([1, 2])

    monkeypatch.setattr("minddata.datasets.samplers.base.MAX_INDICES", 1000)
    assert values(sampled(Endless(3))) == [1, 2, 1]
    with pytest.raises(ValueError, match="endless"):
        sampled(Endless())
