"""Random ops that are called in other processes, as a DataLoader calls its `transform=`."""

import multiprocessing
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import minddata as md
from minddata import transforms as T

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning"),
]
PLACES = np.arange(10**6, dtype=np.int32).reshape(1000, 1000)


def crops(count=4):
    return [T.RandomCrop(1)(PLACES).item() for _ in range(count)]


def send_crops(pipe, set_up):
    if set_up:
        set_up()
    pipe.send(crops())


def childs_crops(set_up=None, method="fork"):
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_crops, args=(theirs, set_up))
    child.start()
    theirs.close()
    child.join()
    return ours.recv()


@pytest.mark.parametrize("seed", [None, 3])
def test_each_child_has_draws_of_its_own_which_a_seed_repeats(seed):
    def run():
        md.config.set_seed(seed)
        return [place for _ in range(4) for place in childs_crops()]

    first = run()
    assert len(set(first)) > 14
    assert (run() == first) == (seed is not None)


def test_the_seed_reaches_a_spawned_child():
    def second_child(method):
        md.config.set_seed(3)
        return childs_crops(), childs_crops(method=method)

    first, second = second_child("spawn")
    assert first != second
    assert (first, second) == second_child("fork")


def test_a_lone_child_and_one_that_sets_a_seed_draw_as_the_parent_would():
    md.config.set_seed(3)
    expected = crops(8)
    md.config.set_seed(3)
    assert crops() + childs_crops() == expected
    assert childs_crops(lambda: md.config.set_seed(3)) == expected[:4]


def test_children_that_a_source_starts_do_not_share_its_samples_draws():
    data = md.GeneratorDataset(lambda: [(childs_crops(), childs_crops())], ["first", "second"])
    [(first, second)] = data
    assert first.tolist() != second.tolist()


def test_without_our_seed_a_worker_follows_the_one_from_torch():
    def worker(seed):
        data = SimpleNamespace(get_worker_info=lambda: SimpleNamespace(seed=seed))
        return childs_crops(lambda: sys.modules.update({"torch.utils.data": data}))

    md.config.set_seed(None)
    first = worker(1)
    crops()
    assert first == worker(1) != worker(2)


class Crops:
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return crops(1)[0]


@pytest.mark.peers
@pytest.mark.parametrize("seeded_by", ["torch", "minddata"])
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_under_a_dataloader(method, persistent, seeded_by):
    import torch

    def two_epochs(seed):
        md.config.set_seed(None)
        torch.seed()
        {"torch": torch.manual_seed, "minddata": md.config.set_seed}[seeded_by](seed)
        options = {"num_workers": 2, "multiprocessing_context": method, "persistent_workers": persistent}
        loader = torch.utils.data.DataLoader(Crops(), **options)
        return [place.item() for _ in range(2) for place in loader]

    first = two_epochs(0)
    assert len(set(first)) == 16
    assert two_epochs(0) == first
    if method == "fork":
        assert not set(two_epochs(1)) & set(first)
