import pytest

from tests.datasets.source_files import image_folder
from tests.mindspore.sources_peer import assert_same, both, numbered, rows_of

pytestmark = pytest.mark.mindspore


def chained(parent, child):
    parent.add_child(child)
    return parent


def own(ds, num_samples=None):
    class Backwards(ds.Sampler):
        def __iter__(self):
            return iter(range(9, -1, -2))

    return Backwards(num_samples)


class Plain:
    def __iter__(self):
        return iter([3, 3, 1])

    def __len__(self):
        return 3


@pytest.mark.parametrize(
    "make",
    [
        lambda ds: ds.SequentialSampler(),
        lambda ds: ds.SequentialSampler(3, 20),
        lambda ds: ds.SequentialSampler(3, 2),
        lambda ds: ds.SubsetSampler([1, 1, 9]),
        lambda ds: ds.SubsetSampler([4, 1, 9], 2),
        lambda ds: chained(ds.SequentialSampler(1, 2), ds.DistributedSampler(2, 1, False)),
        lambda ds: chained(ds.DistributedSampler(2, 1, False), ds.SubsetSampler([7, 5, 3, 1])),
        lambda ds: [5, 2, 2],
        lambda ds: range(2, 6),
        lambda ds: Plain(),
        own,
        lambda ds: own(ds, 2),
    ],
)
def test_fixed_orders(make):
    assert_same(lambda ds: numbered(ds, sampler=make(ds)))


@pytest.mark.parametrize("offset", [-1, 0, 1, 3])
@pytest.mark.parametrize("shard", range(3))
@pytest.mark.parametrize("num_samples", [None, 2])
def test_shards(shard, offset, num_samples):
    assert_same(lambda ds: numbered(ds, sampler=ds.DistributedSampler(3, shard, False, num_samples, offset)))


@pytest.mark.parametrize(
    "make",
    [
        lambda ds: ds.RandomSampler(),
        lambda ds: ds.RandomSampler(False, 20),
        lambda ds: ds.SubsetRandomSampler([8, 2, 2, 5]),
        lambda ds: ds.DistributedSampler(1, 0),
        lambda ds: ds.WeightedRandomSampler([1, 2, 3] + [0] * 7, 3, False),
        lambda ds: ds.WeightedRandomSampler([0, 0, 1.5] + [0] * 7),
        lambda ds: ds.WeightedRandomSampler([0, 1] + [0] * 8, 20),
    ],
)
def test_the_same_rows_in_any_order(make):
    assert_same(lambda ds: numbered(ds, sampler=make(ds)), any_order=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda ds: ds.RandomSampler(True),
        lambda ds: ds.RandomSampler(True, 20),
        lambda ds: ds.RandomSampler(False, 4),
        lambda ds: ds.DistributedSampler(4, 3),
        lambda ds: ds.SubsetRandomSampler([8, 2, 5], 2),
    ],
)
def test_lengths(make):
    ours, theirs = both(lambda ds: numbered(ds, sampler=make(ds)))
    assert len(rows_of(ours)) == ours.get_dataset_size() == len(rows_of(theirs))


@pytest.mark.parametrize("options", [{"num_val": 2}, {"num_val": 5}, {"num_val": 2, "num_samples": 3}])
def test_classes(tmp_path, options):
    root = image_folder(tmp_path)
    assert_same(lambda ds: ds.ImageFolderDataset(root, sampler=ds.PKSampler(**options)).project("label"))


@pytest.mark.parametrize("method", ["add_sampler", "use_sampler"])
def test_later_samplers(method):
    def build(ds):
        data = numbered(ds, sampler=chained(ds.SequentialSampler(1), ds.SequentialSampler(2)))
        getattr(data, method)(ds.SequentialSampler(1, 3))
        return data

    assert_same(build)
