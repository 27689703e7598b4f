import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import minddata as md
from minddata import vision
from minddata.datasets.steps.shard import is_sharded, sharded

SIZES = [(16, 16), (12, 24), (24, 12)]
SHAPES = [(30, 32), (20, 50), (21, 40), (64, 30), (40, 40), (25, 45), (33, 30), (20, 44), (26, 48), (31, 31), (9, 19)]
BUCKETS = [0, 1, 1, 2, 0, 1, 0, 1, 1, 0, 1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each image is its own class. The tall one is stored wide, with an orientation tag."""
    root = tmp_path_factory.mktemp("aspects") / "set"
    for number, (height, width) in enumerate(SHAPES):
        (root / f"{number:02}").mkdir(parents=True)
        pixels, tags = np.random.default_rng(number).integers(0, 256, (height, width, 3), np.uint8), Image.Exif()
        if number == 3:
            pixels, tags[0x0112] = pixels.swapaxes(0, 1), 6
        Image.fromarray(pixels).save(
            root / f"{number:02}" / f"a.{('png', 'jpg', 'webp', 'jpg')[number % 4]}", exif=tags
        )
    return root


def labels(data):
    """Of each batch, whose images must have the size of their bucket."""
    found = []
    for images, own in data:
        assert {SIZES[BUCKETS[label]] for label in own} == {images.shape[1:3]}
        found.append(own.tolist())
    return found


def content(batches):
    return [(images.shape, images.tobytes(), own.tolist()) for images, own in batches]


@pytest.mark.parametrize("kind", [None, "tar", "zip"])
def test_rows_in_order_fill_the_batches_of_their_size(folder, kind):
    path = shutil.make_archive(folder, kind, folder) if kind else folder
    data = md.ImageFolderDataset(path, shuffle=False).batch_by_aspect(3, SIZES)
    assert labels(data) == [[0, 4, 6], [1, 2, 5], [3], [7, 8, 10], [9]]
    assert (len(data), data.output_shapes()) == (5, [[3, 16, 16, 3], [3]])


def test_each_epoch_has_every_row_in_other_batches(folder):
    md.config.set_seed(0)
    data = md.ImageFolderDataset(folder).batch_by_aspect(3, SIZES)
    epochs = [labels(data) for _ in range(4)]
    assert all(len(batches) == 5 and sorted(np.concatenate(batches)) == list(range(11)) for batches in epochs)
    assert len({frozenset(map(frozenset, batches)) for batches in epochs}) > 2
    assert len({BUCKETS[batches[0][0]] for batches in epochs}) > 1


def test_short_batches_can_be_dropped(folder):
    data = md.ImageFolderDataset(folder).batch_by_aspect(3, SIZES, drop_remainder=True)
    assert list(map(len, labels(data))) == [3] * len(data) == [3] * 3


def test_a_crop_is_pillows(folder):
    images, _ = next(iter(md.ImageFolderDataset(folder, sampler=[8]).batch_by_aspect(1, SIZES)))
    expected = np.asarray(Image.open(folder / "08/a.png").resize((24, 13), Image.BILINEAR))[:12]
    assert images[0].tolist() == expected.tolist()


def test_parts_joined_sources_and_arrays(folder):
    train, validation = md.ImageFolderDataset(folder, decode=True).split([7, 4])
    assert sorted(np.concatenate(labels((validation + train).batch_by_aspect(2, SIZES)))) == list(range(11))
    arrays = {"image": [np.zeros((*shape, 3), np.uint8) for shape in SHAPES], "label": list(range(11))}
    assert len(labels(md.NumpySlicesDataset(arrays).batch_by_aspect(3, SIZES))) == 5


@pytest.mark.parametrize("fit", [None, "crop"])
def test_annotations_move_along_and_come_ragged(fit):
    image = np.zeros((30, 25, 3), np.uint8)
    image[3:15, 3:15] = 255
    columns = {"image": [image, image[:, :24]], "boxes": [[[3, 3, 15, 15]], np.zeros((0, 4))]}
    rows = md.NumpySlicesDataset(columns, shuffle=False).with_roles(boxes="boxes")
    ((images, boxes),) = rows.batch_by_aspect(2, [(10, 12), (4, 12)], fit=fit, fill_value=0)
    ys, xs = np.nonzero(images[0, ..., 0] > 127)
    assert_allclose(boxes[0], [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]], atol=0.6)
    assert (len(boxes[1]), images.shape) == (0, (2, 10, 12, 3))


@pytest.mark.parametrize("ranks", [2, 3, 7])
def test_all_ranks_take_as_many_steps(folder, ranks):
    md.config.set_seed(1)
    node = md.ImageFolderDataset(folder).batch_by_aspect(3, SIZES)._node
    dealt = [md.Dataset(sharded(node, rank, ranks, False)) for rank in range(ranks)]
    own = [
        md.ImageFolderDataset(folder, num_shards=ranks, shard_id=rank).batch_by_aspect(3, SIZES)
        for rank in range(ranks)
    ]
    assert is_sharded(own[0]._node)
    assert not is_sharded(node)
    for shards in dealt, own:
        epochs = []
        for rank, data in enumerate(shards):
            md.config.set_seed(rank if shards is own else 1)
            epochs.append(labels(data))
        assert {*map(len, epochs), *map(len, shards)} == {-(-5 // ranks)}
        assert {label for batches in epochs for batch in batches for label in batch} == set(range(11))
    exact = [batch for rank in range(ranks) for batch in labels(md.Dataset(sharded(node, rank, ranks, True)))]
    assert sorted(np.concatenate(exact)) == list(range(11))


@pytest.mark.peers
def test_a_frameworks_sampler_gives_equal_steps_where_only_the_rows_divide_evenly(folder):
    from torch.utils.data import DistributedSampler

    for rank in range(2):
        loader = md.ImageFolderDataset(folder, sampler=range(10)).batch_by_aspect(3, SIZES).to_torch()
        rebuilt = type(loader)(loader.dataset, sampler=DistributedSampler(loader.dataset, 2, rank))
        assert len(rebuilt) == len(list(rebuilt)) == 3  # There are five batches.


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("SKIP", [[0, 4, 6], [2, 5], [7, 8, 10], [9]]), ("REPLACE", [[0, 4, 6], [2, 5, 2], [5], [7, 8, 10], [9]])],
)
def test_bad_samples_never_mix_sizes_and_resume(folder, tmp_path, mode, expected):
    data = md.ImageFolderDataset(shutil.copytree(folder, tmp_path / "set"), shuffle=False).batch_by_aspect(3, SIZES)
    for name in "01", "03":
        (tmp_path / "set" / name / "a.jpg").write_text("broken")
    md.config.set_error_samples_mode(md.ErrorSamplesMode[mode])
    rows = data.create_tuple_iterator(num_epochs=1)
    states = [rows.state_dict() for _ in rows]
    assert labels(data) == expected
    assert len(rows.dropped) == 2
    for done, state in enumerate(states[:-1], 1):
        rows = data.create_tuple_iterator()
        rows.load_state_dict(state)
        assert labels(rows) == expected[done:]


def test_a_file_without_a_header_fails_only_in_its_batch(folder, tmp_path):
    (shutil.copytree(folder, tmp_path / "set") / "01/a.jpg").write_text("broken")
    data = md.ImageFolderDataset(tmp_path / "set").batch_by_aspect(3, SIZES)
    with pytest.raises(md.DataError, match=r"01/a\.jpg"):
        list(data)


def test_every_path_gives_the_same_bytes_and_resumes(folder):
    def batches(**state):
        ops = [vision.RandomHorizontalFlip(), vision.ToTensor()]
        rows = (
            md.ImageFolderDataset(folder)
            .batch_by_aspect(3, SIZES, fit="random_crop", operations=ops)
            .create_tuple_iterator()
        )
        if state:
            rows.load_state_dict(state)
        return rows

    md.config.set_seed(2)
    md.config.set_optimize("off")
    expected, rows = content(batches()), batches()
    assert content([next(rows), next(rows)]) == expected[:2]
    md.config.set_optimize("always")
    assert content(batches()) == expected
    assert content(batches(**json.loads(json.dumps(rows.state_dict())))) == expected[2:]
    md.config.set_optimize("off")
    md.config.set_worker_kind("processes")
    md.config.set_num_parallel_workers(1)
    assert content(batches()) == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda data: data.balanced().batch_by_aspect(2, SIZES), ValueError, "the same rows in every epoch"),
        (lambda data: data.batch(2).batch_by_aspect(2, SIZES), ValueError, "before batch"),
        (lambda data: data.rename("image", "x").batch_by_aspect(2, SIZES), ValueError, "with_roles"),
        (
            lambda data: data.map([vision.Decode(), vision.Resize((8, 8))]).batch_by_aspect(2, SIZES),
            ValueError,
            "one size",
        ),
        (
            lambda data: data.map([vision.Decode(), vision.Rotate(90, expand=True)]).batch_by_aspect(2, SIZES),
            ValueError,
            "before Rotate",
        ),
        (lambda data: data.batch_by_aspect(2, (8, 8)), TypeError, "pairs"),
        (lambda data: data.batch_by_aspect(2, SIZES, fit="stretch"), ValueError, "fit"),
        (lambda data: data.batch_by_aspect(2, SIZES, colour=1), TypeError, "colour"),
    ],
)
def test_refusals(folder, call, error, message):
    with pytest.raises(error, match=message):
        call(md.ImageFolderDataset(folder))
