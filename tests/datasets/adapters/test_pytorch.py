import inspect
import itertools
import pickle
from unittest import mock

import numpy as np
import pytest

import minddata as md
from minddata import vision
from tests.datasets.adapters.lookups import PIPELINES
from tests.jobs.folders import wait_for
from tests.pipelines import SAMPLES, numbers, our_threads, values

pytestmark = pytest.mark.peers
torch = pytest.importorskip("torch")


def photos():
    return md.ImageFolderDataset(SAMPLES).map([vision.Decode(), vision.RandomResizedCrop(8), vision.ToTensor()])


def test_batches_are_the_plain_loops_as_tensors():
    md.config.set_seed(0)
    loader = photos().with_path().batch(5).to_torch()
    assert (len(loader), len(loader.dataset), loader.batch_size) == (3, 12, 5)
    for batch, (images, labels, paths) in zip(loader, photos().with_path().batch(5), strict=True):
        assert type(batch) is tuple
        assert (batch[0].dtype, batch[1].dtype) == (torch.float32, torch.int64)
        assert (batch[0].tolist(), batch[1].tolist(), batch[2]) == (images.tolist(), labels.tolist(), paths.tolist())


def test_the_length_follows_batch_sizes_that_follow_the_epoch():
    loader = numbers(12).batch(lambda info: 2 + info.get_epoch_num()).to_torch()
    assert [(len(loader), [len(loader) for _ in loader]) for _ in range(3)] == [(n, [n] * n) for n in (6, 4, 3)]


def test_nothing_is_copied():
    made = []
    data = photos().batch(4).map(lambda images: made.append(images) or images)
    tensors = [images for images, _ in data.to_torch()]
    assert {tensor.data_ptr() for tensor in tensors} == {array.ctypes.data for array in made}


def test_dicts_and_ragged_columns():
    data = md.YoloDataset(SAMPLES.parent / "datasets/tiny/data.yaml").augment([vision.Letterbox(32)])
    batch = next(iter(data.batch(3, ragged=True).to_torch(as_dict=True)))
    assert (list(batch), batch["image"].shape, batch["image"].dtype) == (
        ["image", "boxes", "labels"],
        (3, 32, 32, 3),
        torch.uint8,
    )
    assert [(boxes.dtype, boxes.shape[1]) for boxes in batch["boxes"]] == [(torch.float32, 4)] * 3
    assert [labels.dtype for labels in batch["labels"]] == [torch.int64] * 3


def test_a_dict_column_and_narrow_labels():
    rows = [({"boxes": np.ones((n, 4), np.float32), "name": "a"}, np.uint8(n), np.uint8(n)) for n in range(2)]
    data = md.GeneratorDataset(rows, ["target", "label", "mask"], shuffle=False).batch(2, ragged="target")
    ((targets, labels, masks),) = data.to_torch()
    assert [(target["boxes"].size(0), target["name"]) for target in targets] == [(0, "a"), (1, "a")]
    assert (labels.dtype, masks.dtype) == (torch.int64, torch.uint8)


def test_masks_in_a_dict_called_labels_stay_narrow():
    rows = [({"masks": np.ones((1, 2, 2), np.uint8), "labels": np.uint8([3])},)]
    (((target,),),) = md.GeneratorDataset(rows, ["labels"]).batch(1, ragged="labels").to_torch()
    assert (target["masks"].dtype, target["labels"].dtype) == (torch.uint8, torch.int64)


def test_without_our_seed_it_follows_torchs():
    def order(seed):
        torch.manual_seed(seed)
        return [values(numbers(30, shuffle=True).to_torch()) for _ in range(2)]

    assert order(1) == order(1) != order(2)
    assert order(1)[0] != order(1)[1]


def test_torch_may_be_seeded_after_the_loader_is_made():
    def order(before):
        torch.manual_seed(before)
        loader = numbers(30, shuffle=True).to_torch()
        torch.manual_seed(9)
        return values(loader)

    assert order(1) == order(2)


def test_a_second_torch_seed_counts_too():
    def second_epoch(seed):
        torch.manual_seed(0)
        loader = numbers(30, shuffle=True).to_torch()
        values(loader)
        torch.manual_seed(seed)
        return values(loader)

    assert second_epoch(1) == second_epoch(1) != second_epoch(2)


def test_it_is_a_data_loader_whose_dataset_is_not_for_other_loaders():
    loader = numbers(10).batch(4, drop_remainder=True).to_torch()
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert (loader.batch_size, loader.drop_last, list(loader.batch_sampler)) == (4, True, [[0, 1, 2, 3], [4, 5, 6, 7]])
    with pytest.raises(TypeError, match="takes the place of a DataLoader"):
        list(torch.utils.data.DataLoader(numbers(10).batch(4).to_torch().dataset, 4))


PICKED = {
    "mapped batches": lambda: photos().batch(5).map(lambda x: x * 2),
    "padded": lambda: numbers(23, shuffle=True).padded_batch(4),
    "shuffled twice": lambda: numbers(23, shuffle=True).shuffle(5).batch(3),
    "filtered": lambda: numbers(40, shuffle=True).filter(lambda x: bool(x % 3)).batch(4),
    "stream": lambda: md.GeneratorDataset(lambda: ((n,) for n in range(41)), "x").batch(4),
    "repeated batches": lambda: numbers(7, shuffle=True).batch(2).repeat(3),
    "endless": lambda: numbers(7, shuffle=True).repeat().batch(4),
    "rows": lambda: numbers(9, shuffle=True),
}


@pytest.mark.parametrize("name", PICKED)
def test_a_loader_built_of_its_pieces_gives_the_same_epochs(name):
    md.config.set_seed(0)
    ours, pieces = PICKED[name]().to_torch(), PICKED[name]().to_torch()
    rebuilt = torch.utils.data.DataLoader(
        pieces.dataset, batch_sampler=pieces.batch_sampler, collate_fn=pieces.collate_fn
    )
    assert len(rebuilt) == len(ours)
    for _ in range(2):
        assert values(itertools.islice(rebuilt, 20)) == values(itertools.islice(ours, 20))
    assert not our_threads()


def test_such_a_loader_loads_ahead_and_only_the_rows_that_it_asks_for():
    pieces = numbers(80, reads=(reads := [])).batch(2).to_torch()
    every_fourth = itertools.islice(pieces.batch_sampler, 1, None, 4)
    batches = iter(
        torch.utils.data.DataLoader(pieces.dataset, batch_sampler=every_fourth, collate_fn=pieces.collate_fn)
    )
    assert values(itertools.islice(batches, 2)) == [[2, 3], [10, 11]]
    wait_for(lambda: 19 in reads, 10)
    assert len(values(batches)) == 8
    assert sorted(reads) == [row for row in range(80) if row % 8 in (2, 3)]


def test_shards_stay_apart_with_a_torch_seed_for_each():
    rows = []
    for rank in range(2):
        torch.manual_seed(rank)
        rows += values(numbers(20, shuffle=True, num_shards=2, shard_id=rank).to_torch())
    assert sorted(rows) == list(range(20))


@pytest.mark.parametrize("device", [None, "cpu"])
def test_an_unseeded_run_resumes_from_what_torch_saved(device, tmp_path):
    loader = numbers(20, shuffle=True).batch(2).to_torch(device=device)
    loop = iter(loader)
    list(itertools.islice(loop, 3))
    torch.save(loader.state_dict(), tmp_path / "state.pt")
    resumed = pickle.loads(pickle.dumps(numbers(20, shuffle=True).batch(2).to_torch()))
    resumed.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    assert [values(resumed), values(resumed)] == [values(loop), values(loader)]


@pytest.mark.parametrize("name", PIPELINES)
def test_the_lookup_on_a_device_gives_the_same_bytes(name, monkeypatch):
    monkeypatch.setattr("minddata.datasets.adapters.torch_epochs.DEVICES_WITHOUT_TRANSFER", ())
    md.config.set_seed(0)
    build, columns = PIPELINES[name]
    with mock.patch.object(torch, "index_select", wraps=torch.index_select) as look_up:
        found = list(build().to_torch(device="cpu", as_dict=True))
    assert look_up.call_count == len(found) * len(columns)
    for batch, expected in zip(found, build().to_torch(as_dict=True), strict=True):
        assert batch.pop("path", None) == expected.pop("path", None)
        torch.testing.assert_close(batch, expected, rtol=0, atol=0, check_stride=True)


def test_batches_arrive_on_the_device():
    images, labels = next(iter(photos().batch(4).to_torch(device="meta")))
    assert [(x.device.type, x.dtype, x.shape) for x in (images, labels)] == [
        ("meta", torch.float32, (4, 3, 8, 8)),
        ("meta", torch.int64, (4,)),
    ]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", PIPELINES)
def test_a_gpu_gets_the_same_bytes(name):
    md.config.set_seed(0)
    build, _ = PIPELINES[name]
    for batch, expected in zip(build().to_torch(device="cuda"), build().to_torch(), strict=True):
        torch.testing.assert_close(batch[::2], expected[::2], rtol=0, atol=0, check_device=False)


def test_the_batches_before_a_failure_reach_the_device():
    got = []
    with pytest.raises(md.DataError, match="ZeroDivisionError"):
        got.extend(x.item() for (x,) in numbers(5).map(lambda x: 6 // (3 - int(x))).to_torch(device="cpu"))
    assert got == [2, 3, 6]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: numbers(5).batch(2, True).to_torch(exact=True), ValueError, "drop_remainder"),
        (lambda: numbers(5, num_shards=2, shard_id=0).to_torch(exact=True), ValueError, "Leave out num_shards"),
        (lambda: numbers(5).to_torch(as_dict="yes"), TypeError, "as_dict"),
        (lambda: list(torch.utils.data.DataLoader(numbers(5).to_torch())), TypeError, "takes the place of a Data"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_loader_keeps_its_public_members():
    """`public_api.txt` cannot list them, because it is written without PyTorch."""
    loader = md.NumpySlicesDataset({"x": np.arange(4)}).batch(2).to_torch()
    expected = {"set_epoch": ["epoch"], "state_dict": [], "load_state_dict": ["state"]}
    assert {name: list(inspect.signature(getattr(loader, name)).parameters) for name in expected} == expected
    assert loader.dropped == []
