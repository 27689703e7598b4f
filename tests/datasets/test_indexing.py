"""`data[i]`, and the other looks at a dataset that must leave its loops alone."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import minddata as md
from minddata import vision

RAMPS = np.arange(6 * 2 * 200, dtype=np.float32).reshape(6, 2, 200)
CROP = vision.RandomCrop((2, 4))


def numbers(count=6, **options):
    return md.NumpySlicesDataset({"label": np.arange(count)}, **options)


def cropped(**options):
    return md.NumpySlicesDataset({"image": RAMPS, "label": np.arange(6)}, **options).map(CROP)


def by_index(data):
    return [data[index][-1].tolist() for index in range(len(data))]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (numbers(), [0, 1, 2, 3, 4, 5]),
        (cropped().shuffle(4).project("label").map(np.negative).cache(freeze=True), [0, -1, -2, -3, -4, -5]),
        ((numbers(2) + numbers(1)).repeat(2), [0, 1, 0, 0, 1, 0]),
        (numbers(2).repeat(), [0, 1]),
        (md.zip([numbers(3).rename("label", "x"), numbers(3)]), [0, 1, 2]),
        (numbers(sampler=md.SubsetRandomSampler([4, 1, 3])), [4, 1, 3]),
        (numbers(shuffle=False).skip(1).batch(2), [[1, 2], [3, 4], [5]]),
        (numbers(shuffle=False, num_shards=2, shard_id=1), [1, 3, 5]),
    ],
    ids=range(8),
)
def test_an_index_counts_the_rows_before_any_shuffle(data, expected):
    assert by_index(data) == expected
    assert data[np.int64(-1)][-1].tolist() == expected[-1]
    for outside in len(expected), -len(expected) - 1:
        with pytest.raises(IndexError, match=f"length is {len(expected)}"):
            data[outside]


def test_a_part_keeps_its_rows_and_their_order():
    train, validation = numbers(20).split([15, 5])
    first = by_index(validation)
    assert sorted(first) == sorted(label.item() for (label,) in validation)
    md.config.set_seed(7)
    assert by_index(validation) == first == validation.labels().tolist()
    assert sorted(first + by_index(train)) == list(range(20))


def test_a_new_sampler_counts():
    data = numbers()
    assert data[0][0] == 0
    data.use_sampler([5, 2])
    assert by_index(data) == [5, 2]


def test_a_row_is_the_users_own():
    data = md.NumpySlicesDataset({"image": RAMPS})
    (image,) = data[1]
    assert isinstance(image, md.Tensor)
    image[:] = -1
    assert data[1][0][0, 0] == 400


def test_each_call_draws_anew_and_follows_the_seed():
    def draws():
        md.config.set_seed(1)
        data = cropped().map(lambda x: x + random.random())
        return [data[2][0][0, 0].item() for _ in range(8)]

    first = draws()
    assert len(set(first)) == 8
    assert all(800 <= value < 1000 for value in first)
    assert draws() == first


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (numbers().batch(2), "anew"),
        (numbers().take(2), "anew"),
        (numbers(num_samples=2), "anew"),
        (numbers().balanced(), "anew"),
        (numbers(num_shards=2, shard_id=0), "anew"),
        (md.zip([numbers(3).rename("label", "x"), numbers(4)]), "anew"),
        (numbers().filter(bool), "only reading"),
        (md.GeneratorDataset(lambda: iter([1]), "x"), "only reading"),
    ],
    ids=range(8),
)
def test_rows_without_a_fixed_place_are_refused(data, cause):
    with pytest.raises(TypeError, match=rf"{cause}.*next\(iter\(data\)\)"):
        data[0]


@pytest.mark.parametrize("index", [slice(2), "label", 1.0, np.array([0, 1])], ids=str)
def test_an_index_is_one_integer(index):
    with pytest.raises(TypeError, match="one integer"):
        numbers()[index]


def test_a_bad_sample_raises_in_every_mode(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/empty.jpg").touch()
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    with pytest.raises(md.DataError, match=r"empty\.jpg"):
        md.ImageFolderDataset(tmp_path, decode=True)[0]


class CountsItsEpochs:
    def __init__(self):
        self.epoch = 0

    def __iter__(self):
        self.epoch += 1
        return iter(np.roll(np.arange(6), self.epoch).tolist())

    def __len__(self):
        return 6


def noisy(x):
    return x + np.random.rand()  # noqa: NPY002


def looks(data):
    return repr(data), data._repr_html_(), data.preview(1, draws=2), md.stats(data)


@pytest.mark.parametrize(
    ("build", "look"),
    [
        (lambda: cropped().map(noisy), looks),
        (lambda: cropped(sampler=CountsItsEpochs()), looks),
        (lambda: cropped().cache(freeze=True), looks),
        (lambda: cropped().cache(freeze=True), by_index),
        (lambda: cropped().map(noisy), by_index),
    ],
    ids=range(5),
)
def test_a_look_disturbs_no_loop_and_no_state(build, look):
    def history(look):
        md.config.set_seed(3)
        data, seen = build(), []
        look(data)
        rows = data.create_tuple_iterator()
        for _ in range(2):
            seen.append(next(rows)[0].tolist())
            look(data)
            seen += [rows.state_dict(), [image.tolist() for image, _ in rows]]
        return seen, [image.tolist() for image, _ in data.take(2)]

    assert history(look) == history(lambda data: None)


def test_showing_uses_up_no_draw():
    md.config.set_seed(3)
    expected = CROP(RAMPS[0]), pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    md.config.set_seed(3)
    looks(cropped().map(noisy))
    looks(md.ImageFolderDataset(Path(__file__).parents[2] / "datasets/tiny/images").take(1))
    assert (CROP(RAMPS[0]) == expected[0]).all()
    assert pickle.dumps((np.random.get_state(), random.getstate())) == expected[1]  # noqa: NPY002


def test_numpy_does_not_take_it_for_a_list():
    for convert in np.array, np.stack, md.NumpySlicesDataset:
        with pytest.raises(TypeError):
            convert(numbers())


def test_a_generator_dataset_loops_over_it():
    md.config.set_seed(0)
    data = md.GeneratorDataset(numbers(8).batch(4), "label")
    first, second = ([batch.tolist() for (batch,) in data] for _ in range(2))
    assert sorted(np.ravel(first)) == sorted(np.ravel(second)) == list(range(8))
    assert sorted(map(sorted, first)) != sorted(map(sorted, second))


class Wrapped:
    def __init__(self, data):
        self.data = data

    def __getitem__(self, index):
        return tuple(np.asarray(x) for x in self.data[index])

    def __len__(self):
        return len(self.data)


def assert_fresh(loader):
    epochs = [sorted(float(np.asarray(image).min()) for image, _ in loader) for _ in range(3)]
    assert [[int(corner // 400) for corner in epoch] for epoch in epochs] == [list(range(6))] * 3
    assert len(set(map(tuple, epochs))) == 3


def test_a_wrapper_gets_fresh_draws():
    md.config.set_seed(0)
    assert_fresh(md.GeneratorDataset(Wrapped(cropped()), ["image", "label"]))


@pytest.mark.peers
def test_pytorch_is_pointed_to_to_torch():
    from torch.utils.data import DataLoader, Subset

    for data in cropped(), Subset(cropped(), [0, 1]):
        with pytest.raises(TypeError, match="to_torch"):
            next(iter(DataLoader(data, 2)))
    with pytest.raises(TypeError, match="anew"):
        next(iter(DataLoader(cropped().batch(2), None)))


@pytest.mark.peers
@pytest.mark.parametrize("workers", [0, 1, 2])
@pytest.mark.parametrize("is_seeded", [False, True])
def test_a_wrapper_in_a_data_loader_gets_fresh_draws(workers, is_seeded):
    from torch.utils.data import DataLoader

    if is_seeded:
        md.config.set_seed(0)
    assert_fresh(DataLoader(Wrapped(cropped()), num_workers=workers))


@pytest.mark.mindspore
def test_mindspore_loops_over_it():
    import mindspore.dataset

    md.config.set_seed(0)
    data = mindspore.dataset.GeneratorDataset(cropped(), ["image", "label"], shuffle=False)
    rows = data.create_tuple_iterator(output_numpy=True)
    assert_fresh(rows)
    assert len({tuple(label.item() for _, label in rows) for _ in range(3)}) > 1
