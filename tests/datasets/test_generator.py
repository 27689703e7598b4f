import json
import random
import time

import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import vision
from minddata.datasets.sources import stream
from tests.pipelines import as_bytes, values

# ruff: noqa: NPY002


def count_to_forty():
    yield from range(40)


class Iterable:
    def __iter__(self):
        return count_to_forty()


class NeverStartsOver:
    place = 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.place == 40:
            raise StopIteration
        self.place += 1
        return self.place - 1


class StartsOver(NeverStartsOver):
    def __iter__(self):
        self.place = 0
        return self


class Noisy:
    def __len__(self):
        return 40

    def __getitem__(self, index):
        cropped = vision.RandomCrop(1)(np.arange(10_000).reshape(100, 100))
        return np.array([index, random.random(), np.random.normal(), cropped.item()])


def noisy_stream():
    return map(Noisy().__getitem__, range(40))


REPEATABLE = [
    lambda: list(range(40)),
    lambda: np.arange(40),
    lambda: count_to_forty,
    Iterable,
    StartsOver,
    count_to_forty,
    lambda: iter(range(40)),
]


@pytest.mark.parametrize("source", [*REPEATABLE, NeverStartsOver])
@pytest.mark.parametrize(
    "question",
    [
        len,
        md.Dataset.output_shapes,
        lambda data: next(iter(data)),
        lambda data: values(data.take(3)),
        lambda data: None,
    ],
)
def test_no_question_loses_a_row(source, question):
    data = md.GeneratorDataset(source(), "x", shuffle=False)
    question(data)
    assert values(list(data)) == list(range(40))


@pytest.mark.parametrize("source", REPEATABLE)
def test_epochs_and_a_count_in_the_middle_of_one(source):
    data = md.GeneratorDataset(source(), "x", shuffle=False)
    for _ in range(2):
        assert [(x.item(), len(data.take(50))) for (x,) in data] == [(x, 40) for x in range(40)]
    assert values(data.repeat(2)) == 2 * list(range(40))


def test_an_iterator_that_is_used_up_says_so(monkeypatch):
    data = md.GeneratorDataset(NeverStartsOver(), "x")
    assert len(values(data)) == 40
    with pytest.raises(ValueError, match="used up"):
        values(data)
    once = count_to_forty()
    with pytest.raises(ValueError, match="used up"):
        list(md.GeneratorDataset(lambda: once, "x"))
    monkeypatch.setattr(stream, "KEPT_BYTES_OF_ONE_SHOT", 5000)
    data = md.GeneratorDataset(count_to_forty(), "x")
    assert values(data) == list(range(40))
    with pytest.raises(ValueError, match="runs only once"):
        values(data)


def test_a_loop_goes_on_after_a_break_in_an_unseeded_stream():
    rows = md.GeneratorDataset(lambda: iter(np.random.permutation(100)), "x").create_tuple_iterator()
    for (first,) in rows:  # noqa: B007
        break
    assert sorted([first.item(), *values(rows)]) == list(range(100))


@pytest.mark.parametrize("source", [Noisy(), noisy_stream])
@pytest.mark.parametrize("kept_bytes", [0, stream.KEPT_BYTES])
def test_seeded_draws_repeat_and_resume(source, kept_bytes, monkeypatch):
    def iterator():
        return md.GeneratorDataset(source, "x").batch(3).create_tuple_iterator()

    md.config.set_seed(5)
    monkeypatch.setattr(stream, "KEPT_BYTES", kept_bytes)
    rows = iterator()
    first, second = list(rows), list(rows)
    assert len(np.unique(np.concatenate([x for (x,) in first + second])[:, 1:3])) == 160
    monkeypatch.setattr(stream, "ROWS_IN_A_SPAN", 3)
    rows = iterator()
    assert as_bytes(rows) == as_bytes(first)
    assert as_bytes(next(rows) for _ in range(7)) == as_bytes(second[:7])
    resumed = iterator()
    resumed.load_state_dict(json.loads(json.dumps(rows.state_dict())))
    assert as_bytes(resumed) == as_bytes(second[7:])


def test_passes_that_run_at_once_keep_their_own_draws():
    def two_draws(x):
        first = np.random.rand()
        time.sleep(0.001)
        return first + np.random.rand()

    md.config.set_seed(1)
    one, other, alone = (md.NumpySlicesDataset(range(20)).map(two_draws) for _ in range(3))
    assert [values(pair) for pair in zip(one, other, strict=True)] == [[x, x] for x in values(alone)]


def test_a_generator_may_loop_over_a_dataset(monkeypatch):
    monkeypatch.setattr("minddata.engine.usercode.seeding.SECONDS_TO_WAIT", 0.05)
    md.config.set_seed(1)
    inner = md.GeneratorDataset(count_to_forty, "x").map(lambda x: -x)
    assert values(md.GeneratorDataset(lambda: iter(inner), "x")) == list(range(0, -40, -1))


def test_a_stream_may_seed_itself():
    def source():
        np.random.seed(0)
        return (np.random.normal() for _ in range(50))

    md.config.set_seed(1)
    assert values(md.GeneratorDataset(source, "x")) == np.random.RandomState(0).normal(size=50).tolist()


@pytest.mark.parametrize("source", [Noisy(), noisy_stream])
def test_the_programs_own_draws_are_left_alone(source):
    def draws(between):
        md.config.set_seed(2)
        before = np.random.normal()  # Leaves a spare one behind.
        between()
        return before, np.random.normal(), np.random.rand(), random.random()

    assert draws(lambda: values(md.GeneratorDataset(source, "x"))) == draws(lambda: None)


def test_a_row_drawn_twice_gets_new_draws():
    md.config.set_seed(0)
    one, other = values(md.GeneratorDataset(Noisy(), "x", sampler=[3, 3]))
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, False, False, False]


def test_plain_values():
    row = 1, 2.5, True, "é", b"a\0", [[1, 2]], np.float16(1), Image.new("L", (2, 1), 7), np.array([1], ">i2")
    (got,) = md.GeneratorDataset([row], list("abcdefghi"))
    assert [(x.dtype.name, x.tolist()) for x in got] == [
        ("int64", 1),
        ("float64", 2.5),
        ("bool", True),
        ("str32", "é"),
        ("uint8", [97, 0]),
        ("int64", [[1, 2]]),
        ("float16", 1),
        ("uint8", [[7, 7]]),
        ("int16", [1]),
    ]
    assert got[-1].dtype.isnative


def test_column_types():
    data = md.GeneratorDataset([(1, 0.1, np.uint8(2))], list("abc"), [np.int32, "float32", np.uint8])
    assert data.output_types() == [x.dtype for x in next(iter(data))] == [np.int32, np.float32, np.uint8]
    for value in (np.int64(1), 1.5, 300):
        with pytest.raises(md.DataError, match="column_types says uint8"):
            values(md.GeneratorDataset([value], "a", ["uint8"]))


@pytest.mark.parametrize("as_stream", [False, True])
def test_a_source_may_fill_one_array_again(as_stream):
    class Reusing:
        buffer = np.zeros(2)

        def __len__(self):
            return 40

        def __getitem__(self, index):
            self.buffer[:] = range(40)[index]
            return self.buffer

    source = (lambda: iter(Reusing())) if as_stream else Reusing()
    assert values(md.GeneratorDataset(source, "x", shuffle=False).batch(40)) == [[[i, i] for i in range(40)]]


@pytest.mark.parametrize(
    "make",
    [
        lambda kept: md.GeneratorDataset(kept, "x"),
        lambda kept: md.GeneratorDataset(iter(kept), "x"),
        md.NumpySlicesDataset,
        lambda kept: md.NumpySlicesDataset(list(kept)),
        lambda kept: md.PaddedDataset([{"x": x} for x in kept]),
    ],
)
def test_nobody_writes_to_what_a_source_keeps(make):
    def add_in_place(x):
        x += 1
        return x

    kept = np.zeros((3, 2))
    data = make(kept)
    for (x,) in data:
        x += 5
    assert values(data.map(add_in_place).repeat(2)) == [[1, 1]] * 6
    assert not kept.any()


def test_batch_sampler_and_collate_fn():
    class Batches:
        epoch = 0

        def __iter__(self):
            self.epoch += 1
            return iter([range(self.epoch), [9, 8]])

    rows = [(i, -i) for i in range(10)]
    data = md.GeneratorDataset(rows, ["a", "b"], batch_sampler=Batches())
    assert (len(data), values(data), values(data)) == (2, [[0], [9, 8]], [[0, 1], [9, 8]])
    data = md.GeneratorDataset(rows, ["a", "b"], batch_sampler=[[1, 2], [3]], collate_fn=lambda a, b: (b, np.stack(a)))
    batches = data.create_tuple_iterator()
    assert next(batches)[0].tolist() == [-1, -2]
    resumed = data.create_tuple_iterator()
    resumed.load_state_dict(batches.state_dict())
    assert values(resumed) == [[-3]]


def test_bad_rows_can_be_skipped_but_a_broken_generator_cannot():
    def breaks():
        yield from (1, None, 3)
        raise KeyError("gone")

    md.config.set_error_samples_mode("skip")
    assert values(md.GeneratorDataset([1, None, (2, 2), 3], "x", shuffle=False)) == [1, 3]
    seen = []
    with pytest.raises(md.DataError, match="row 3: GeneratorDataset: KeyError: 'gone'") as caught:
        seen.extend(x.item() for (x,) in md.GeneratorDataset(breaks, "x"))
    assert seen == [1, 3]
    assert isinstance(caught.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (([1],), {}, ValueError, "column_names"),
        ((5, "x"), {}, TypeError, "source must"),
        ((Noisy, "x"), {}, TypeError, "source must"),
        (({"x": [1]}, "x"), {}, TypeError, "NumpySlicesDataset"),
        ((count_to_forty, "x"), {"num_shards": 2, "shard_id": 0}, ValueError, "__getitem__"),
        (([1], "x"), {"collate_fn": list}, ValueError, "batch_sampler"),
        (([1], "x"), {"batch_sampler": [0]}, TypeError, "lists of indices"),
        (([(1, 2)], "x"), {}, md.DataError, r"row 0: .*2 value\(s\)"),
        (([{"x": 1}], ["x", "y"]), {}, md.DataError, 'a dict without "y"'),
    ],
)
def test_mistakes(arguments, options, error, message):
    with pytest.raises(error, match=message):
        values(md.GeneratorDataset(*arguments, **options))


def test_options_that_would_do_nothing_are_refused():
    with pytest.raises(ValueError, match=r"\.shuffle\(buffer_size\)"):
        md.GeneratorDataset(count_to_forty, "x", shuffle=True)
    with pytest.raises(ValueError, match="every shard would get the same"):
        md.GeneratorDataset([5, 6], "x", sampler=[1], shuffle=True, num_shards=2, shard_id=0)


def test_num_shards_may_stand_beside_a_sampler_that_has_a_rank():
    sampler = type("Own", (), {"rank": 1, "__iter__": lambda self: iter([1])})()
    assert values(md.GeneratorDataset([5, 6], "x", sampler=sampler, shuffle=True, num_shards=2, shard_id=1)) == [6]


def test_slices():
    data = md.NumpySlicesDataset(([1, 2.5], ["a", "bc"], [[1], [2, 3]], np.eye(2, dtype=np.uint8)), shuffle=False)
    assert data.get_col_names() == ["column_0", "column_1", "column_2", "column_3"]
    assert [[x.tolist() for x in row] for row in data] == [[1, "a", [1], [1, 0]], [2.5, "bc", [2, 3], [0, 1]]]
    with pytest.raises(ValueError, match="one length"):
        md.NumpySlicesDataset({"a": [1], "b": [1, 2]})
    with pytest.raises(ValueError, match="same keys"):
        md.PaddedDataset([{"a": 1}, {"b": 1}])
