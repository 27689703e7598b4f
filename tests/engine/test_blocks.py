"""Planning a run at once gives what planning its rows one by one does."""

import re

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T
from minddata.core.ops import stage_of, takes_runs
from minddata.core.random import RandomStream, RandomStreams, derive
from minddata.core.spec import PIL_MODES
from minddata.core.transform import registry
from minddata.engine.backends.compiled import Compiled
from minddata.engine.run.collate import Collator
from minddata.engine.workers import pace
from tests.engine.test_plan import outcome, random_op, random_tail
from tests.pipelines import encoded, picture

CHOOSERS = [
    T.CenterCrop((20, 31)),
    T.CenterCrop(21, rounding="torchvision"),
    T.RandomCrop(30, (1, 2, 3, 4)),
    T.RandomHorizontalFlip(0.3),
    T.RandomVerticalFlip(),
    T.RandomColorAdjust(0.4, 0.4, 0.4, 0.1),
    T.RandomColorAdjust(contrast=0.2),
    T.RandomColorAdjust(),
    T.RandomResizedCrop(9),
    T.RandomResizedCrop(9, (0.9, 1), (0.5, 3), max_attempts=2, antialias=True),
    T.RandomResizedCrop(9, (2, 3)),
]


class Sizes:
    layout, channels = "HWC", 3

    def __init__(self, size, pil):
        self.size, self.pil = size, pil


def numbers(stages, row=0):
    fields = [[getattr(stage, name) for name in stage.__slots__] for stage in stages]
    fields = [[value[row] if isinstance(value, np.ndarray) else value for value in own] for own in fields]
    return [own for own in fields if own != [False, False]]


def stages(op, x, rng):
    return [stage_of(plain, x) for plain in (op.choose(x, rng) if op._chooses else [op])]


def test_every_op_that_chooses_for_runs_is_tried():
    choosers = {op for op in registry.values() if op._chooses and takes_runs(op._of())}
    assert choosers == {*map(type, CHOOSERS), T.RandomCropDecodeResize}


@pytest.mark.parametrize("pil", [None, PIL_MODES[3]])
@pytest.mark.parametrize("op", [*CHOOSERS, T.Resize(224), T.Resize(37, antialias=True)], ids=repr)
def test_a_choice_for_a_run_is_that_for_each_row(op, pil):
    keys, sizes = [derive(1, row) for row in range(160)], np.random.default_rng(0).integers(200, 900, (2, 160))
    together = stages(op, Sizes(tuple(sizes), pil), RandomStreams(np.array(keys, np.uint64)))
    for row, key in enumerate(keys):
        x = md.TensorSpec("uint8", (*sizes[:, row].tolist(), 3), pil=pil)
        assert numbers(together, row) == numbers(stages(op, x, RandomStream(key)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Among its JPEGs are files that no block takes: mirrored or upside down, of other formats, and irregular."""
    root, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for number in range(48):
        kind, options = "PNG" if number == 20 else "JPEG", {"progressive": number % 5 == 0, "subsampling": number % 3}
        file = encoded(
            picture(rng, *rng.integers(61, 90, 2)), kind, max(number - 24, 1) if number < 33 else 1, **options
        ).tobytes()
        comment = b"\xff\xfe\0\2" * (number == 41)
        (root / "ab"[number % 2]).mkdir(exist_ok=True)
        (root / "ab"[number % 2] / f"{number}.jpg").write_bytes(file[:-2] + comment + file[-2:])
    return root


@pytest.fixture
def in_blocks(monkeypatch):
    """How many rows each block has put into its batch."""
    counts, put_block = [], Collator.put_block

    def counted(self, indices, block):
        counts.append(len(indices) - len(left := put_block(self, indices, block)))
        return left

    monkeypatch.setattr(Collator, "put_block", counted)
    monkeypatch.setattr(Compiled, "least_block", 1)
    return counts


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_chains_give_the_same_bytes_and_the_same_errors(folder, in_blocks):
    md.config.set_seed(0)
    with_blocks = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        last = [T.RandomResizedCrop((9, 20)), T.Resize((30, 17), antialias=True), T.RandomCrop(24, 20), T.CenterCrop(1)]
        ops = [T.Decode(rng.random() < 0.3), *(random_op(rng) for _ in range(rng.integers(3))), rng.choice(last)]
        data = md.ImageFolderDataset(folder, sampler=md.RandomSampler(rng.random() < 0.3, 24))
        data = data.map(rng.choice([T.OneHot(2), T.TypeCast("int8")]), "label")
        try:
            data = data.map(ops[:2]).map(ops[2:]).map(random_tail(rng)).batch(12)
        except ValueError:
            continue
        in_blocks.clear()
        assert outcome(data, "always") == outcome(data, "off"), (seed, ops)
        with_blocks += any(in_blocks)
    assert with_blocks > 15


def test_a_block_of_several_sizes_is_blurred(folder, in_blocks):
    ops = [T.Decode(to_pil=True), T.GaussianBlur(3), T.Resize((20, 32)), T.GaussianBlur((5, 7)), T.CenterCrop(9)]
    data = md.ImageFolderDataset(folder, shuffle=False).map(ops).batch(12)
    assert outcome(data, "always") == outcome(data, "off")
    assert any(in_blocks)


def test_only_the_odd_files_go_one_by_one(folder, in_blocks):
    md.config.set_seed(0)
    data = md.ImageFolderDataset(folder).map([T.RandomCropDecodeResize(8), T.RandomHorizontalFlip(), T.ToTensor()])
    assert outcome(data.project("image").batch(16), "always") == outcome(data.project("image").batch(16), "off")
    assert sum(in_blocks) == 48 - 3 - 2


@pytest.mark.parametrize("mode", ["return", "skip"])
def test_small_batches_share_a_block(folder, in_blocks, monkeypatch, mode):
    monkeypatch.setattr(pace, "SECONDS_FOR_A_RUN", 1e6)
    md.config.set_seed(0), md.config.set_num_parallel_workers(1), md.config.set_error_samples_mode(mode)
    ops = [T.Decode(), T.RandomResizedCrop(8), T.RandomHorizontalFlip(), T.ToTensor()]
    rows = md.ImageFolderDataset(folder).map(ops).with_path().repeat(2)
    # A function for the size keeps each batch to itself.
    assert outcome(rows.batch(5), "always") == outcome(rows.batch(lambda _: 5), "off")
    assert max(in_blocks) > 10


@pytest.mark.parametrize("bad", [12, 13, 15])
def test_the_batches_before_a_bad_file_in_their_block_still_come(in_blocks, monkeypatch, tmp_path, bad):
    monkeypatch.setattr(pace, "SECONDS_FOR_A_RUN", 1e6)
    md.config.set_optimize("always"), md.config.set_num_parallel_workers(1)
    for number in range(32):
        file = encoded(np.full((16, 16, 3), 8 * number, np.uint8))
        file[: -9 if number in (bad, 15) else None].tofile(tmp_path / f"{number:02}.jpg")
    data = md.ImageFolderDataset(tmp_path, shuffle=False).map([T.Decode(), T.Resize((1, 1))]).batch(2)
    levels = []
    with pytest.raises(md.DataError, match=f"{bad}.jpg: Decode: truncated"):
        levels.extend(level for images, _ in data for level in images[:, 0, 0, 0].tolist())
    assert levels == list(range(0, 8 * (bad - bad % 2), 8))
    assert max(in_blocks) > 2


def test_rows_of_another_size_are_named(in_blocks, tmp_path):
    for number in range(24):
        encoded(np.zeros((8 + (number >= 18), 8, 3), np.uint8)).tofile(tmp_path / f"{number:02}.jpg")
    data = md.ImageFolderDataset(tmp_path, shuffle=False, decode=True).batch(24)
    assert re.search(r"in .*00.jpg but .* in .*18.jpg", outcome(data, "always"))
    assert any(in_blocks)


def test_the_first_bad_file_is_named(folder, in_blocks, tmp_path):
    for number, file in enumerate(sorted(folder.glob("b/*"))):
        (tmp_path / f"{number:02}.jpg").write_bytes(file.read_bytes()[: -100 if number in (17, 20) else None])
    data = md.ImageFolderDataset(tmp_path, shuffle=False).map([T.Decode(), T.Resize((8, 8))]).batch(12)
    assert "17.jpg: Decode: truncated" in outcome(data, "always")


@pytest.mark.parametrize("optimize", ["off", "auto", "always"])
def test_a_sampler_after_a_batch_draws_each_visit_anew(optimize):
    md.config.set_optimize(optimize)
    data = md.NumpySlicesDataset(np.arange(3600).reshape(1, 60, 60).astype(np.uint8)).map(T.RandomCrop(4)).batch(1)
    data.add_sampler([0] * 12)
    assert len({crop.tobytes() for (crop,) in data}) > 8
