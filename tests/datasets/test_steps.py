import copy
import pickle

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from tests.pipelines import SAMPLES, arrays, numbers, values


@pytest.fixture(params=["indexed", "stream"])
def ten(request):
    return numbers(10) if request.param == "indexed" else numbers(10).filter(lambda x: True)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (lambda d: d.take(3), [0, 1, 2]),
        (lambda d: d.take(30).take(), list(range(10))),
        (lambda d: d.skip(7), [7, 8, 9]),
        (lambda d: d.skip(11), []),
        (lambda d: d.skip(11).repeat(), []),
        (lambda d: d.take(2).repeat(3), [0, 1] * 3),
        (lambda d: d.take(2).repeat().take(5), [0, 1, 0, 1, 0]),
        (lambda d: d.batch(4), [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]),
        (lambda d: d.batch(4, drop_remainder=True).skip(1), [[4, 5, 6, 7]]),
        (lambda d: d.take(3).repeat(2).batch(4), [[0, 1, 2, 0], [1, 2]]),
        (lambda d: d.take(4).batch(2).batch(2), [[[0, 1], [2, 3]]]),
        (lambda d: d.take(6).batch(lambda info: info.get_batch_num() + 1), [[0], [1, 2], [3, 4, 5]]),
        (lambda d: d.filter(lambda x: x % 3 == 0).batch(3), [[0, 3, 6], [9]]),
        (lambda d: d.skip(8) + d.take(1), [8, 9, 0]),
        (lambda d: d.take(3).flat_map(lambda x: numbers(int(x) + 1)), [0, 0, 1, 0, 1, 2]),
        (lambda d: d.apply(lambda e: e.take(2)).map(lambda x: x * 5), [0, 5]),
        (lambda d: d.take(4).batch(2).map(lambda x: x.sum()), [1, 5]),
    ],
)
def test_rows_and_length(ten, steps, expected):
    data = steps(ten)
    assert values(data) == expected
    assert len(data) == data.get_dataset_size() == len(expected)


def test_rearranging_reads_only_what_is_left():
    reads = []
    data = numbers(10**6, reads=reads).map(lambda x: x).shuffle(10**6).repeat(3).batch(1000).skip(2500).take(1)
    assert (len(data), reads) == (1, [])
    assert sorted(values(data)[0]) == sorted(reads)


def test_shuffle_is_new_in_each_epoch_and_round(ten):
    md.config.set_seed(0)
    data = ten.shuffle(10).repeat(2).batch(10)
    orders = values(data) + values(data)
    assert all(sorted(order) == list(range(10)) for order in orders)
    assert len(set(map(tuple, orders))) == 4


def test_zip_ends_with_the_shortest(ten):
    other = numbers(3, column="y").repeat()
    data = md.zip((ten.skip(5), other))
    assert [[x.item(), y.item()] for x, y in data] == [[5, 0], [6, 1], [7, 2], [8, 0], [9, 1]]
    assert len(data) == 5
    assert [y.tolist() for _, y in ten.batch(4).zip(other.batch(2))] == [[0, 1], [2, 0], [1, 2]]
    with pytest.raises(ValueError, match="distinct"):
        ten.zip(ten)


def test_map_places_columns_as_mindspore_does():
    data = numbers(2, column="a").zip([numbers(2, column="b"), numbers(2, column="c")])
    assert data.map(lambda c, b: (c, b), ["c", "b"], ["p", "q"]).get_col_names() == ["a", "q", "p"]
    summed = data.map(lambda b, c: b + c + 1, ["b", "c"], "sum")
    assert list(summed.create_dict_iterator(output_numpy=True))[1] == {"sum": 3, "a": 1}
    assert summed.rename("a", "z").project(["z", "sum"]).get_col_names() == ["z", "sum"]
    with pytest.raises(md.DataError, match=r"2 result.* output_columns"):
        list(data.map(lambda a: (a, a)))
    with pytest.raises(ValueError, match='no column "d"'):
        data.map(abs, "d")


def test_ops_that_cannot_fit_are_refused_before_anything_runs():
    data = md.ImageFolderDataset(SAMPLES)
    with pytest.raises(ValueError, match=r"Resize: .*put Decode first"):
        data.map(T.Resize(8))
    with pytest.raises(ValueError, match=r"Normalize: .*is_hwc=False"):
        data.map([T.Decode(), T.ToTensor()]).map(T.Normalize([0.5] * 3, [0.2] * 3))


def test_the_pil_mark_ends_with_its_map():
    kinds = []

    def note(image):
        kinds.append(type(image).__name__)
        return image

    list(md.ImageFolderDataset(SAMPLES, 1).map([T.Decode(True), T.Resize(8), note]).map(note))
    assert kinds[:2] == ["Image", "ndarray"]


def test_shapes_and_types_come_from_the_ops(tmp_path):
    (tmp_path / "broken.jpg").write_text("never read")
    ops = [T.Decode(), T.Resize(256), T.CenterCrop(224), T.NormalizePad([1] * 3, [1] * 3, "float16")]
    data = md.ImageFolderDataset(tmp_path).map(ops).repeat(64).batch(32)
    assert data.output_shapes() == [[32, 224, 224, 4], [32]]
    assert data.output_types() == [np.float16, np.int32]
    assert (data.get_batch_size(), data.get_repeat_count()) == (32, 64)


def test_shapes_that_the_ops_cannot_tell_come_from_the_rows():
    data = numbers(3).map(lambda x: np.zeros((x + 1, 2), np.int8))
    assert (data.output_shapes(), data.output_types()) == ([[1, 2]], [np.int8])
    assert data.output_shapes(estimate=True) == [[None, 2]]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (np.zeros(3), r'batch: "x" is \(2,\) in row 0 but \(3,\) in row 1. Resize or crop first'),
        (np.zeros(2, np.int8), "is float64 in row 0 but int8 in row 1"),
    ],
)
def test_rows_that_differ_are_named(second, message):
    with pytest.raises(md.DataError, match=message):
        list(arrays([np.zeros(2), second]).batch(2))


def test_text_and_quantization_survive_batching():
    assert values(arrays([np.array("a"), np.array("abc")]).batch(2)) == [["a", "abc"]]
    data = arrays([np.ones((2, 2))] * 2).map(T.Quantize("int8", scale=0.5, zero_point=3)).batch(2)
    assert next(iter(data))[0].quantization == (0.5, 3)
    assert values(data.map(T.Dequantize())) == [np.ones((2, 2, 2)).tolist()]


def test_per_batch_map_gets_lists_and_the_batch_number():
    def both(xs, info):
        return [x * 2 for x in xs], np.full(len(xs), info.get_batch_num())

    data = numbers(3).batch(2, per_batch_map=both, input_columns="x", output_columns=["double", "number"])
    assert [[column.tolist() for column in row] for row in data] == [[[0, 2], [0, 0]], [[4], [1]]]


def test_padded_batch_pads_and_never_cuts():
    data = arrays([np.array([1]), np.array([2, 3])])
    assert values(data.padded_batch(2, pad_info={})) == [[[1, 0], [2, 3]]]
    assert values(data.padded_batch(2, pad_info={"x": ([3], -1)})) == [[[1, -1, -1], [2, 3, -1]]]
    assert values(data.padded_batch(2, pad_info={"x": ([None], 9)})) == [[[1, 9], [2, 3]]]
    with pytest.raises(md.DataError, match="larger than"):
        list(data.padded_batch(2, pad_info={"x": ([1], 0)}))


@pytest.mark.parametrize("seed", [None, 1])
def test_split_never_leaks(seed):
    md.config.set_seed(seed)
    parts = numbers(40, shuffle=True).map(lambda x: x).shuffle(7).split([0.75, 0.25])
    (train, again), (test, _) = ((values(part), values(part)) for part in parts)
    assert sorted(train + test) == list(range(40))
    assert sorted(again) == sorted(train)
    assert again != train


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([0.25, 0.75], [2, 8]), ([0.35, 0.35, 0.3], [3, 4, 3]), ([1 / 3] * 3, [4, 3, 3]), ([9, 1], [9, 1])],
)
def test_split_sizes(ten, sizes, expected):
    parts = ten.split(sizes, randomize=False)
    assert list(map(len, parts)) == expected
    assert [x for part in parts for x in values(part)] == list(range(10))


def test_a_split_that_would_leak_or_be_empty_is_refused():
    for data, sizes in (numbers(4).repeat(2), [4, 4]), (numbers(4), [0.99, 0.01]), (numbers(4), [1, 1]):
        with pytest.raises(ValueError, match="split: "):
            data.split(sizes)


def test_a_part_can_be_sharded_without_a_seed():
    seen = []
    for shard in range(2):
        part, _ = numbers(20, shuffle=True).split([12, 8])
        part.use_sampler(md.DistributedSampler(2, shard))
        seen += values(part)
    assert len(set(seen)) == len(seen) == 12


def test_a_row_drawn_twice_gets_other_draws():
    md.config.set_seed(0)
    data = arrays([np.arange(900).reshape(30, 30)])
    data.use_sampler([0, 0, 0])
    crops = values((data + data).map(T.RandomCrop(1)))
    assert len(set(np.ravel(crops))) == 6


def test_what_a_callable_keeps_is_never_shared_with_rows():
    buffer, table = np.zeros(1, int), np.eye(2)

    def refill(x):
        buffer[0] = x
        return buffer

    def double(x):
        x *= 2
        return x

    assert values(numbers(3).map(refill).batch(3)) == [[[0], [1], [2]]]
    assert values(numbers(2).map(lambda i: table[int(i)]).map(double)) == [[2, 0], [0, 2]]
    assert table.max() == 1
    first, second = next(iter(arrays([table]).map(lambda x: (x, x), "x", ["a", "b"])))
    assert not np.shares_memory(first, second)


def test_a_split_of_a_stream_that_changes_is_refused():
    rng = np.random.default_rng(0)
    shuffling = md.GeneratorDataset(lambda: ((x,) for x in rng.permutation(20)), ["x"])
    for data in shuffling, numbers(200).filter(lambda x: rng.random() < 0.5):
        with pytest.raises(ValueError, match="other rows from pass to pass"):
            list(data.split([0.5, 0.5])[0])
    steady = md.GeneratorDataset(lambda: ((x,) for x in range(20)), ["x"]).shuffle(5).split([np.int64(12), 8])
    assert sorted(values(steady[0]) + values(steady[1])) == list(range(20))


def test_a_replaced_row_does_not_cross_a_split():
    md.config.set_error_samples_mode("replace")
    first, second = numbers(10).map(lambda x: [x][x % 2]).filter(lambda x: True).split([3, 2], False)
    assert (values(first), values(second)) == ([0, 2, 4], [6, 8])


def test_joined_parts_can_be_split_but_a_doubled_source_cannot():
    data = numbers(10)
    assert list(map(len, (data.take(4) + data.skip(4)).split([5, 5]))) == [5, 5]
    with pytest.raises(ValueError, match="more than once"):
        (data + data.map(abs)).split([10, 10])


def test_a_sampler_after_a_map_still_gets_fresh_draws():
    md.config.set_seed(0)
    part, _ = arrays([np.arange(900).reshape(30, 30)] * 2).map(T.RandomCrop(1)).split([1, 1])
    part.use_sampler([0, 0, 0])
    assert len(set(np.ravel(values(part)))) == 3
    with pytest.raises(ValueError, match="on the source"):
        numbers(4).map(abs).use_sampler([0])


def test_an_op_without_a_spec_may_have_several_results():
    class WithNext(md.Transform):
        def compute(self, x):
            return x, x + 1

    assert [int(x) for x in next(iter(numbers(1).map(WithNext(), "x", ["a", "b"])))] == [0, 1]


def test_shapes_and_lengths_with_uneven_batches():
    assert numbers(10).batch(4).skip(2).output_shapes() == [[2]]
    assert numbers(10).batch(4).output_shapes(estimate=True) == [[None]]
    growing = numbers(20).batch(lambda info: info.get_epoch_num() + 1)
    assert [len(list(growing)), len(growing)] == [20, 10]


@pytest.mark.exhaustive
def test_many_datasets_can_be_added_up():
    assert len(sum((numbers(1) for _ in range(1100)), numbers(1))) == 1101


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda data: pickle.loads(pickle.dumps(data))])
def test_a_copy_is_a_dataset_of_its_own(duplicate):
    md.config.set_seed(0)
    folder = md.ImageFolderDataset(SAMPLES).map([T.Decode(), T.CenterCrop(2)]).cache().map(np.negative).batch(3)
    for data in folder, md.NumpySlicesDataset(np.arange(9)).filter(bool):
        twin = duplicate(data)
        assert values(twin) == values(data)


def test_slices_keep_their_quantization():
    stored = T.Quantize("uint8", min=-1, max=1)(np.ones((2, 1, 1)))
    assert values(md.NumpySlicesDataset(stored).map(T.Pad((1, 0)))) == [[[128, 255, 128]]] * 2
