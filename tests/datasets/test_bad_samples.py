import gc

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.engine.plan.canvas import Encoded
from tests.jobs.folders import write
from tests.pipelines import as_bytes, encoded, numbers, picture, values


@pytest.fixture
def folder(tmp_path):
    """Seven files, each its own class. Those numbered 0, 3 and 6 are bad."""
    good = encoded(picture(np.random.default_rng(0), 64, 64)).tobytes()
    contents = [b"<!DOCTYPE html><html>", good, good, good[:-300], good, good, b""]
    for number, content in enumerate(contents):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "a.jpg").write_bytes(content)
    return tmp_path


def labels(rows):
    return [label.tolist() for _, label in rows]


def test_by_default_the_error_names_file_op_and_cause(folder):
    with pytest.raises(md.DataError, match=r"0.a\.jpg: Decode: .*HTML") as raised:
        list(md.ImageFolderDataset(folder, shuffle=False, decode=True).batch(2))
    assert raised.value.file == str(folder / "0" / "a.jpg")


@pytest.mark.parametrize("optimize", ["off", "always"])
@pytest.mark.parametrize(("mode", "expected"), [("skip", [[1, 2, 4], [5]]), ("replace", [[1, 1, 2], [2, 4, 5], [5]])])
def test_modes(folder, optimize, mode, expected):
    md.config.set_optimize(optimize)
    md.config.set_error_samples_mode(mode)
    source = md.ImageFolderDataset(folder, shuffle=False, decode=True).map(T.CenterCrop(8))
    assert labels(source) == [label for batch in expected for label in batch]
    rows = source.batch(3).create_tuple_iterator()
    for _ in range(2):
        assert labels(rows) == expected
        assert [error.file for error in rows.dropped] == [str(folder / name / "a.jpg") for name in "036"]
    assert "truncated" in rows.dropped[1].cause


def test_any_op_can_be_skipped_also_before_a_filter():
    md.config.set_error_samples_mode(md.ErrorSamplesMode.SKIP)
    data = numbers(6).map(lambda x: 12 // int(x - 2))
    assert values(data) == [-6, -12, 12, 6, 4]
    assert values(data.filter(lambda x: x > 0).batch(2)) == [[12, 6], [4]]


def test_skip_is_refused_where_lengths_must_be_equal():
    md.config.set_error_samples_mode("skip")
    for data in numbers(4, num_shards=2, shard_id=0), numbers(4).zip(numbers(4, column="y")):
        with pytest.raises(ValueError, match="REPLACE"):
            iter(data)


@pytest.mark.parametrize("mode", ["skip", "replace"])
def test_a_mistake_in_the_pipeline_is_not_skipped_away(mode):
    md.config.set_error_samples_mode(mode)
    for data in numbers(5), numbers(5).repeat():
        with pytest.raises(md.DataError, match=r"AttributeError.*Not skipped"):
            next(iter(data.map(lambda x: x.nothing).batch(2)))
    with pytest.raises(md.DataError, match="NameError"):
        list(numbers(5).map(lambda x: x if x < 3 else misspelt))  # noqa: F821
    with pytest.raises(md.DataError, match="Resize or crop"):
        list(numbers(9).map(lambda x: np.zeros(1 + (x == 7))).batch(2))


def test_a_mistake_in_one_branch_is_not_skipped_away():
    md.config.set_error_samples_mode("skip")
    with pytest.raises(md.DataError, match="in a row"):
        list(numbers(5) + numbers(500).map(lambda x: x.nothing))


@pytest.mark.parametrize("mode", ["skip", "replace"])
@pytest.mark.parametrize("seed", range(8))
def test_batches_are_the_rows_that_survive_in_every_epoch(tmp_path, mode, seed):
    rng = np.random.default_rng(seed)
    good = [encoded(picture(rng, 64, 64)).tobytes() for _ in range(2)]
    for number in range(60):
        content = rng.choice([0, 1, 2, 3], p=[0.42, 0.42, 0.08, 0.08])
        (tmp_path / f"{'x' * (number % 3)}{number}.jpg").write_bytes([*good, b"<html>", good[0][:-300]][content])
    md.config.set_error_samples_mode(mode), md.config.set_seed(seed), md.config.set_optimize("always")
    rows = md.ImageFolderDataset(tmp_path).map([T.Decode(), T.RandomResizedCrop(3), T.ToTensor()]).with_path()
    rows, size = rows.shuffle(25) if seed % 2 else rows, [1, 4, 7, 16][seed // 2]
    # A function for the size makes the rows go one by one.
    stacked, plain = (rows.batch(each).create_tuple_iterator() for each in (size, lambda _: size))
    for _ in range(3):
        for batch, expected in zip(stacked, plain, strict=True):
            assert (as_bytes([batch]), batch[0].layout) == (as_bytes([expected]), expected[0].layout)
            assert stacked.state_dict()["cursor"] == plain.state_dict()["cursor"]
            batch[0][:] = 0  # The next batch may have to begin with this one's last row.
        assert sorted(map(str, stacked.dropped)) == sorted(map(str, plain.dropped))


def test_a_row_that_fails_only_once_does_not_join_another_size(tmp_path):
    md.config.set_error_samples_mode("skip")
    images = [encoded(picture(np.random.default_rng(0), 8 + number, 8)).tobytes() for number in range(3)]
    write(tmp_path, {"0.jpg": images[0], "1.jpg": b"", "2.jpg": images[2]})
    data = md.ImageFolderDataset(tmp_path, shuffle=False, decode=True).batch(1)
    assert [batch.shape[1] for batch, _ in data] == [8, 10]
    write(tmp_path, {"1.jpg": images[1]})
    assert [batch.shape[1] for batch, _ in data] == [8, 9, 10]


def test_on_a_shard_a_skipped_row_leaves_its_batch_shorter(folder):
    md.config.set_error_samples_mode("skip")
    shards = (md.ImageFolderDataset(folder, shuffle=False, decode=True, num_shards=2, shard_id=n) for n in range(2))
    assert [labels(shard.batch(2)) for shard in shards] == [[[2], [4]], [[1], [5]]]


@pytest.mark.parametrize("mode", ["skip", "replace"])
@pytest.mark.parametrize("step", ["batch", "padded_batch", "take"])
def test_bad_samples_do_not_wait_for_the_garbage_collector(folder, mode, step, request):
    md.config.set_error_samples_mode(mode), md.config.set_optimize("always")
    data = getattr(md.ImageFolderDataset(folder, decode=True), step)(7).repeat(10)
    list(data), gc.collect(), gc.disable(), request.addfinalizer(gc.enable)
    list(data)
    assert sum(type(each) is Encoded for each in gc.get_objects()) < 10
