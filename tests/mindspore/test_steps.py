import numpy as np
import pytest

from tests.mindspore.sources_peer import assert_same, both, facts, numbered, rows_of

pytestmark = pytest.mark.mindspore


def three(ds):
    return numbered(ds, names="abc")


def ragged(ds):
    rows = [(np.ones((i % 3 + 1, i % 2 + 1), np.float32), np.full(i % 2 + 1, i, np.int32)) for i in range(7)]
    return ds.GeneratorDataset(rows, ["x", "y"], shuffle=False)


def array(value):
    return np.array(value)


STEPS = {
    "map the first column": lambda ds: three(ds).map(lambda a: array(a + 1)),
    "map a list": lambda ds: three(ds).map([lambda b: array(b + 1), ds.transforms.TypeCast(np.float32)], "b"),
    "map two": lambda ds: three(ds).map(lambda c, a: (array(c + 1), a), ["c", "a"]),
    "map and rename": lambda ds: three(ds).map(lambda c, a: (c, a), ["c", "a"], ["x", "y"]),
    "map two to one": lambda ds: three(ds).map(lambda b, c: array(b * c), ["b", "c"], ["x"]),
    "map one to two": lambda ds: three(ds).map(lambda b: (b, array(-b)), "b", ["x", "y"]),
    "map widening in between": lambda ds: three(ds).map([lambda b: (b, b), lambda x, y: array(x + y)], "b"),
    "map to a number": lambda ds: three(ds).map(lambda a: a + 1.5),
    "map in processes": lambda ds: three(ds).map(lambda a: array(a * 2), "a", None, 2, python_multiprocessing=True),
    "map a batch": lambda ds: three(ds).batch(4).map(lambda a: a[::-1].copy()),
    "batch": lambda ds: three(ds).batch(4),
    "batch, dropping": lambda ds: three(ds).batch(4, True),
    "batch of more than all": lambda ds: three(ds).batch(40),
    "batch twice": lambda ds: three(ds).batch(2).batch(2, True),
    "batch by a function": lambda ds: three(ds).batch(lambda info: info.get_batch_num() + 1),
    "per_batch_map": lambda ds: three(ds).batch(
        4, per_batch_map=lambda b, info: ([array(x + info.get_batch_num()) for x in b],), input_columns=["b"]
    ),
    "per_batch_map of all": lambda ds: three(ds).batch(4, per_batch_map=lambda a, b, c, info: (c, a, b)),
    # With one column left over: MindSpore puts several in the order of a hash table.
    "per_batch_map to more": lambda ds: numbered(ds, names="ab").batch(
        4, per_batch_map=lambda b, info: (b, b[::-1]), input_columns=["b"], output_columns=["x", "y"]
    ),
    "per_batch_map to fewer": lambda ds: three(ds).batch(
        4, per_batch_map=lambda c, b, info: (b,), input_columns=["c", "b"], output_columns=["x"]
    ),
    "per_batch_map to arrays": lambda ds: three(ds).batch(
        4, per_batch_map=lambda a, b, info: (np.stack(a), np.ones((3, 2))), input_columns=["a", "b"]
    ),
    "padded_batch to the largest": lambda ds: ragged(ds).padded_batch(3, pad_info={}),
    "padded_batch to a shape": lambda ds: ragged(ds).padded_batch(
        3, True, pad_info={"x": ([4, None], -1.0), "y": (None, 9)}
    ),
    "filter": lambda ds: three(ds).filter(lambda a, b, c: a % 3 == 0),
    "filter by a column": lambda ds: three(ds).filter(lambda b: b > 14, ["b"]).batch(2),
    "flat_map": lambda ds: numbered(ds, 3, "ab").flat_map(lambda a, b: numbered(ds, int(b - 2 * a) - 7)),
    "concat": lambda ds: three(ds).take(2).concat([three(ds), three(ds).skip(8)]),
    "plus": lambda ds: (three(ds) + three(ds)).batch(3),
    "zip": lambda ds: three(ds).zip(numbered(ds, 4, "d")),
    "zip of several": lambda ds: ds.zip((numbered(ds, 5, "d"), three(ds), numbered(ds, 7, "e"))),
    "project": lambda ds: three(ds).project(["c", "a"]),
    "rename": lambda ds: three(ds).rename(["c", "a"], ["x", "y"]),
    "repeat, then batch": lambda ds: three(ds).repeat(2).batch(4),
    "batch, then repeat": lambda ds: three(ds).batch(4).repeat(2),
    "repeat twice": lambda ds: three(ds).take(2).repeat(2).repeat(3),
    "skip and take": lambda ds: three(ds).skip(3).take(4),
    "take more than all": lambda ds: three(ds).take(40),
    "take all": lambda ds: three(ds).take(),
    "apply": lambda ds: three(ds).apply(lambda data: data.batch(5)),
    "split by fractions": lambda ds: three(ds).split([0.35, 0.35, 0.3], randomize=False)[1],
    "split into thirds": lambda ds: three(ds).split([1 / 3] * 3, randomize=False)[0],
    "split by counts": lambda ds: three(ds).map(lambda a: array(-a)).split([3, 7], randomize=False)[1],
}


@pytest.mark.parametrize("name", STEPS)
def test_rows_and_what_is_said_of_them(name):
    ours, theirs = assert_same(STEPS[name])
    for question in ("output_shapes", "output_types", "get_batch_size", "get_repeat_count"):
        assert getattr(ours, question)() == getattr(theirs, question)(), question


@pytest.mark.parametrize("buffer_size", [2, 100])
def test_shuffle(buffer_size):
    assert_same(lambda ds: three(ds).shuffle(buffer_size), any_order=True)


@pytest.mark.parametrize("sizes", [[0.25, 0.75], [0.45, 0.55], [0.15, 0.15, 0.7], [2, 8]])
def test_sizes_of_a_random_split(sizes):
    ours, theirs = both(lambda ds: three(ds).split(sizes))
    assert [len(rows_of(part)) for part in ours] == [len(rows_of(part)) for part in theirs]


def test_estimated_shapes():
    ours, theirs = both(ragged)
    assert ours.output_shapes(estimate=True) == theirs.output_shapes(estimate=True)


def test_iterators_over_several_epochs():
    def epochs(ds):
        data = three(ds).batch(4, per_batch_map=lambda a, b, c, info: ([array(info.get_epoch_num())] * len(a), b, c))
        rows = data.create_tuple_iterator(["c", "a"], num_epochs=2)
        return [[facts(dict(enumerate(x.asnumpy() for x in row))) for row in rows] for _ in range(2)]

    ours, theirs = both(epochs)
    assert ours == theirs
