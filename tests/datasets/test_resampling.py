import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata import transforms, vision
from minddata.datasets.steps.shard import sharded

CLASSES = np.repeat([0, 1, 2], [20, 7, 4])


class Draw(transforms.RandomTransform):
    def choose(self, x, rng):
        return [transforms.Rescale(1, rng.uniform())]


def numbers(**options):
    columns = {"x": np.arange(31), "label": CLASSES, "patient": np.arange(31) // 2}
    return md.NumpySlicesDataset(columns, **options)


def column(data, name="x"):
    return [row[name].item() for row in data.create_dict_iterator(1, output_numpy=True)]


def unreadable(root, **counts):
    """Any step that decodes these files fails."""
    for name, count in counts.items():
        (root / name).mkdir(parents=True)
        for number in range(count):
            (root / name / f"{number}.jpg").write_text(name)
    return md.ImageFolderDataset(root, decode=True)


@pytest.mark.parametrize(
    "options", [{}, {"num_shards": 2, "shard_id": 1}, {"num_samples": 5}, {"sampler": md.RandomSampler(True)}]
)
def test_labels_come_in_index_order_whatever_the_sampler(options):
    assert numbers(**options).shuffle(8).labels().tolist() == CLASSES.tolist()


def test_labels_follow_the_steps_and_read_no_image(tmp_path):
    both = unreadable(tmp_path / "a", cat=2, fox=1) + unreadable(tmp_path / "b", dog=2)
    assert both.labels().tolist() == [0, 0, 2, 1, 1]
    later = both.map(vision.Resize(8)).map(lambda label: label * 10, "label").rename("label", "y").with_path()
    assert later.labels("y").tolist() == [0, 0, 20, 10, 10]
    assert both.map(transforms.OneHot(3), "label").labels().tolist() == np.eye(3)[[0, 0, 2, 1, 1]].tolist()
    assert sorted(np.concatenate([part.labels() for part in both.split([3, 2])])) == [0, 0, 1, 1, 2]


def test_one_source_with_two_kinds_of_label_keeps_both():
    data = numbers()
    assert (data + data.map(lambda label: label + 5, "label")).labels().tolist() == [*CLASSES, *CLASSES + 5]


def test_a_random_change_of_labels_is_drawn_for_each_row():
    md.config.set_seed(1)
    noisy = numbers().map(transforms.RandomApply([lambda label: label + 10]), "label").labels()
    assert set(noisy[CLASSES == 0].tolist()) == {0, 10}


def test_labels_of_a_stream_are_read():
    assert numbers(shuffle=False).filter(lambda x: x > 25, "x").labels().tolist() == [1, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ("build", "method"),
    [
        (numbers, "use_sampler"),
        (lambda: numbers().split([0.8, 0.2], stratify="label")[0], "use_sampler"),
        (lambda: numbers().split([0.8, 0.2], stratify="label")[0].map(Draw()), "add_sampler"),
        (lambda: numbers() + numbers(), "use_sampler"),
    ],
)
def test_weights_refer_to_the_labels(build, method):
    data = build()
    getattr(data, method)(md.WeightedRandomSampler(data.labels() == 1))
    assert set(column(data, "label") + column(data, "label")) == {1}


def test_balanced_gives_each_class_and_each_of_its_rows_equally_often():
    data, seen = numbers(shuffle=False).balanced(), set()
    for _ in range(12):
        seen.update(drawn := column(data))
        assert len(drawn) == len(data) == 31
        assert sorted(np.bincount(CLASSES[drawn])) == [10, 10, 11]
        assert all(np.ptp(np.bincount(drawn, minlength=31)[label == CLASSES]) <= 1 for label in range(3))
        assert CLASSES[drawn].tolist() != sorted(CLASSES[drawn])
    assert len(seen) == 31


def test_balanced_keeps_to_its_part_or_subset():
    train, validation = numbers().split([0.8, 0.2], stratify="label")
    smoothed = train.map(transforms.OneHot(3, 0.1), "label").balanced()
    assert not set(drawn := column(smoothed.project("x"))) & set(column(validation))
    assert np.ptp(np.bincount(CLASSES[drawn])) <= 1
    assert Counter(column(numbers(sampler=md.SubsetRandomSampler([0, 1, 2, 30])).balanced()))[30] == 2


def test_the_shards_of_a_source_make_one_balanced_epoch():
    drawn = []
    for shard in range(2):
        md.config.set_seed(shard)
        drawn += column(numbers(num_shards=2, shard_id=shard).balanced(), "label")
    assert len(drawn) == 32
    assert np.ptp(np.bincount(drawn)) <= 2


@pytest.mark.parametrize("build", [lambda x: x.repeat_augment(3).map(Draw()), lambda x: x.map(Draw()).repeat_augment()])
def test_repeats_follow_one_another_with_other_draws(build):
    data = build(numbers(shuffle=False))
    first, second = np.array(column(data)), np.array(column(data))
    rows = first.astype(int)
    assert rows.tolist() == rows[::3].repeat(3)[:31].tolist()
    assert (len(set(rows)), len(set(first))) == (11, 31)
    assert set(rows) != set(second.astype(int))


def test_repeats_go_to_different_ranks():
    md.config.set_seed(0)
    whole = numbers().repeat_augment(3).map(Draw())
    for ranks in (
        [md.Dataset(sharded(whole._node, rank, 3, False)) for rank in range(3)],
        [numbers(num_shards=3, shard_id=rank).repeat_augment(3).map(Draw()) for rank in range(3)],
    ):
        steps = np.array([column(data) for data in ranks]).T[:10]
        assert (steps.astype(int) == steps.astype(int)[:, :1]).all()
        assert len(set(steps.ravel())) == 30


@pytest.mark.peers
def test_the_repeats_are_dealt_as_timm_deals_them():
    from timm.data.distributed_sampler import RepeatAugSampler

    def pattern(ranks):
        dealt = np.array(ranks).T.ravel().tolist()
        return [dealt.index(row) for row in dealt]

    theirs = [list(RepeatAugSampler(range(32), 4, rank, selected_round=0)) for rank in range(4)]
    sources = (md.NumpySlicesDataset({"x": np.arange(32)}, num_shards=4, shard_id=rank) for rank in range(4))
    assert pattern([column(source.repeat_augment(3)) for source in sources]) == pattern(theirs)


def test_a_resampled_pipeline_resumes_and_pickles():
    md.config.set_seed(3)
    data = numbers().folds(3)[1][0].balanced().repeat_augment(2).map(Draw()).project("x")
    rows = data.create_tuple_iterator(num_epochs=1)
    next(rows)
    state, rest = json.dumps(rows.state_dict()), [x.item() for (x,) in rows]
    resumed = pickle.loads(pickle.dumps(data)).create_tuple_iterator()
    resumed.load_state_dict(json.loads(state))
    assert [x.item() for (x,) in resumed] == rest
    assert len(rest) == 20


@pytest.mark.parametrize("options", [{}, {"stratify": "label"}, {"group": "patient"}])
def test_folds_validate_every_row_once(options):
    folds = [tuple(map(column, pair)) for pair in numbers().map(transforms.TypeCast("int32")).folds(4, **options)]
    assert sorted(row for _, validation in folds for row in validation) == list(range(31))
    for train, validation in folds:
        assert sorted(train + validation) == list(range(31))
        if "group" in options:
            assert not {row // 2 for row in train} & {row // 2 for row in validation}
        else:
            assert len(validation) in (7, 8)
        if "stratify" in options:
            assert np.bincount(CLASSES[validation]).tolist() in ([5, 2, 1], [5, 1, 1])


def test_folds_follow_their_seed_alone():
    def held_out(data, seed):
        return [sorted(Path(path).name for path in column(part, "path")) for _, part in data.folds(3, seed=seed)]

    photos = md.ImageFolderDataset("samples").with_path().project("path")
    first = held_out(photos, 0)
    md.config.set_seed(9)
    assert held_out(photos, 0) == first != held_out(photos, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: numbers().labels("y"), 'labels: there is no column "y"'),
        (lambda: numbers().batch(2).labels(), "before batch"),
        (lambda: numbers().take(5).labels(), "the same rows in every epoch"),
        (lambda: numbers(num_samples=5).balanced(), "Put balanced first"),
        (lambda: numbers().filter(lambda *_: True).balanced(), "before the filter"),
        (lambda: numbers().map(transforms.Rescale(0.5, 0), "label").balanced(), "holds fractions"),
        (lambda: md.NumpySlicesDataset({"label": [[1, 1], [0, 1]]}).balanced(), "several labels"),
        (lambda: md.NumpySlicesDataset({"label": [[1, 1], [0]]}).labels(), "different numbers of values"),
        (lambda: numbers(sampler=[0, 1]).balanced(), "no classes to balance"),
        (lambda: (numbers(num_shards=2, shard_id=0) + numbers()).repeat_augment(), "only one shard's"),
        (lambda: numbers().balanced().use_sampler(md.DistributedSampler(2, 0)), "Use add_sampler"),
        (lambda: numbers().balanced().folds(2), "folds: rows occur more than once"),
        (lambda: numbers().folds(32), "cannot fill 32 folds"),
        (lambda: numbers().folds(4, group="label"), "folds: 3 file"),
        (lambda: numbers().folds(1), "count"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
